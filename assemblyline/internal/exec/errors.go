package exec

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"strconv"

	"github.com/loopline/loopline/assemblyline/internal/delta"
	"github.com/loopline/loopline/assemblyline/internal/program"
	"github.com/loopline/loopline/assemblyline/report"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/hooks"
	"github.com/loopline/loopline/internal/redact"
)

// control is an error that only unwinds the stack, to where it is dealt with.
type control string

func (c control) Error() string { return string(c) }

const (
	errReplay   control = "a batch was refused"
	errEndOfRun control = "the line ended its run"
)

// fatal fails the run, whatever hooks and the line's tolerance say.
type fatal struct{ error }

func (e fatal) Unwrap() error { return e.error }

// broken is an error after which a loop cannot go on, whatever its onError and continueOnError say.
type broken struct {
	error
	loop *program.Step
}

func (e broken) Unwrap() error { return e.error }

// blamed is an error that has been given its step and counted.
type blamed struct{ *report.StepError }

func (e blamed) Unwrap() error { return e.StepError }

// interruption ends a run at its caller's wish.
type interruption struct{ cause error }

func (interruption) Error() string   { return "the run was interrupted" }
func (e interruption) Unwrap() error { return e.cause }

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}

// isFailure tells a real error from none, and from one that only steers.
func isFailure(err error) bool {
	switch err.(type) { //nolint:errorlint // these are never wrapped
	case nil, *program.Jump, control:
		return false
	default:
		return true
	}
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

func firstOf(first, second error) error {
	if first != nil {
		return first
	}
	return second
}

func unlessEndOfRun(err error) error {
	if errors.Is(err, errEndOfRun) {
		return nil
	}
	return err
}

// protect turns a panic in somebody's hook or connector into an error of this run.
func (f *fiber) protect(body func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			f.Logger.Debug("panic", "stack", string(debug.Stack()))
			err = f.blame(f.at, fatal{fmt.Errorf("panic: %v", cause)})
		}
	}()
	return body()
}

// blame turns a signal into a jump, and gives an error its step and its place, unless it has them.
func (f *fiber) blame(s *program.Step, err error) error {
	if !isFailure(err) {
		return err
	}
	if signal, ok := errors.AsType[hooks.Signal](err); ok {
		jump, wrong := f.line.Resolve(s, signal)
		if wrong == nil {
			return jump
		}
		err = fatal{wrong}
	}
	if is[blamed](err) {
		return err
	}
	if errors.Is(err, errReplay) {
		return errReplay
	}
	f.tally.steps[s.ID].Errors++
	var quotable redact.Secrets
	quotable.AddCredentials(f.scope.Work, f.scope.Conn)
	failure := blamed{&report.StepError{Step: s.Label, Places: f.places(), Err: quotable.Error(err)}}
	f.noteTrouble(failure)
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
	if ended, ok := errors.AsType[broken](err); ok && ended.loop == s && !errors.Is(handled, errReplay) {
		return err
	}
	return handled
}

// mayHandle reports whether an error is one that the line may get over.
func (f *fiber) mayHandle(ctx context.Context, err error) bool {
	return isFailure(err) && !is[fatal](err) && ctx.Err() == nil && !f.mayRedo(err)
}

// spot is where the feed or a loop stands.
type spot struct {
	place connector.Place
	// frame is set for a loop over items, which have no place of their own.
	frame *hooks.Loop
	// record is the entry in hand of a Connector Loop.
	record *entry.Entry
	// change is how the entry differs from its snapshot, if it has one.
	change *delta.Change
	// inferred marks a delete that a snapshot inferred, and takesOver any other change, which may link to another key's entry.
	inferred, takesOver bool
}

func (s spot) where() connector.Place {
	const longestItem = 60
	if s.frame == nil {
		return s.place
	}
	text := s.frame.ItemName + " " + strconv.Itoa(s.frame.Index+1)
	if item := s.frame.Item; s.frame.ItemName == "" {
		text = "iteration" + text
	} else if !item.IsNull() && item.Kind() != entry.KindNested && item.Size() < 2*longestItem && len(item.String()) <= longestItem {
		text += " (" + item.String() + ")"
	}
	return connector.Place{Source: text}
}

func (f *fiber) places() []connector.Place {
	places := make([]connector.Place, len(f.trail))
	for i, spot := range f.trail {
		places[i] = spot.where()
	}
	return slices.DeleteFunc(places, func(place connector.Place) bool { return place == connector.Place{} })
}
