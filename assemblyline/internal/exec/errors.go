package exec

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"

	"github.com/loopline/loopline/assemblyline/internal/errs"
	"github.com/loopline/loopline/assemblyline/internal/program"
	"github.com/loopline/loopline/assemblyline/report"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/hooks"
)

// loopEnder is an error after which a loop cannot go on, whatever its onError and continueOnError say.
type loopEnder struct {
	error
	loop *program.Step
}

func (e loopEnder) Unwrap() error { return e.error }

func endsLoop(err error, s *program.Step) bool {
	ender, ok := errors.AsType[loopEnder](err)
	return ok && ender.loop == s
}

// jumpOf returns the jump that err is, or nil.
func jumpOf(err error) *program.Jump {
	jump, _ := err.(*program.Jump) //nolint:errorlint // a jump is never wrapped
	return jump
}

func jumps(err error, kind program.JumpKind, target *program.Step) bool {
	jump := jumpOf(err)
	return jump != nil && jump.Kind == kind && jump.Target == target
}

// protect turns a panic in somebody's hook or connector into an error of this run.
func (f *fiber) protect(body func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			f.Logger.Debug("panic", "stack", string(debug.Stack()))
			err = f.blame(f.at, errs.Fatal(fmt.Errorf("panic: %v", cause)))
		}
	}()
	return body()
}

// blame turns a signal into a jump, and gives an error its step and its place, unless it has them. Every error passes here once,
// so this is where it is counted, and reported to the [leavers.Tracker].
func (f *fiber) blame(s *program.Step, err error) error {
	if !errs.IsFailure(err) {
		return err
	}
	if signal, ok := errors.AsType[hooks.Signal](err); ok {
		jump, wrong := f.line.Resolve(s, signal)
		if wrong == nil {
			return jump
		}
		err = errs.Fatal(wrong)
	}
	if errs.Is[errs.Blamed](err) {
		return err
	}
	if control, ok := errors.AsType[errs.Control](err); ok {
		return control // somebody's code has wrapped it
	}
	secrets, places := cycleSecrets{f}.all(), f.trail.places()
	if opening, ok := err.(*connector.SourceError); ok { //nolint:errorlint // one that is wrapped has said more
		places, err = append(places, connector.Place{Source: opening.Source}), opening.Err
	}
	for i := range places {
		places[i].Source = secrets.Text(places[i].Source)
	}
	failure := errs.Blamed{StepError: &report.StepError{Step: s.Label, Places: places, Err: secrets.Error(err)}}
	failure.Record, failure.Rows = f.trail.failing(f.line.Report != "")
	if !f.cycle.triesAgain(err) {
		f.counts(s).Errors++
		f.tracker.Failed(s, failure)
	}
	return failure
}

// offer hands a step's own error to its onError hook, and returns nil if that dealt with it.
func (f *fiber) offer(ctx context.Context, s *program.Step, err error) error {
	err = f.blame(s, err)
	if s.Hooks[hooks.OnError] == nil || !f.mayHandle(ctx, err) {
		return err
	}
	failure, _ := errors.AsType[*report.StepError](err)
	outerError, outerStep := f.scope.Error, f.scope.ErrorStep
	defer func() { f.scope.Error, f.scope.ErrorStep = outerError, outerStep }()
	f.scope.Error, f.scope.ErrorStep = f.secrets.Error(failure.Err), failure.Step
	handled := f.blame(s, f.hook(ctx, s, hooks.OnError))
	if endsLoop(err, s) && !errs.IsControl(handled) {
		return err
	}
	return handled
}

// mayHandle reports whether an error is one that the line may get over.
func (f *fiber) mayHandle(ctx context.Context, err error) bool {
	return errs.IsFailure(err) && !errs.IsFatal(err) && ctx.Err() == nil && !f.cycle.triesAgain(err)
}
