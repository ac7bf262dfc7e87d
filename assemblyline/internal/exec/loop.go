package exec

import (
	"context"
	"errors"
	"fmt"

	"github.com/loopline/loopline/assemblyline/internal/errs"
	"github.com/loopline/loopline/assemblyline/internal/program"
	"github.com/loopline/loopline/assemblyline/internal/source"
	"github.com/loopline/loopline/assemblyline/internal/tally"
	"github.com/loopline/loopline/assemblyline/internal/unit"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/hooks"
	"github.com/loopline/loopline/internal/scripting"
)

// loop is one visit of any kind of loop. It is the one mechanism under all of them.
type loop struct {
	*fiber
	step *program.Step
}

// looper is what differs between the kinds of loop: where the iterations come from.
type looper interface {
	// next sets up the coming iteration. Its errors have been offered to the loop's onError.
	next(ctx context.Context, frame *hooks.Loop) (progress, error)
	// atEnd reports whether it is known that no iteration is left.
	atEnd(ctx context.Context) bool
	// done is told what became of each call of next.
	done(result source.Outcome) error
}

// progress is what a looper's next came to.
type progress uint8

const (
	passed progress = iota // nothing to run, but there may be more
	ready
	ended
)

// looping returns the performer of a kind of loop, which reports whether it came to its own end.
func looping(kind func(loop, context.Context) (complete bool, err error)) func(context.Context, *fiber, *program.Step) error {
	return func(ctx context.Context, f *fiber, s *program.Step) error {
		conn, current, matches, forecast := f.scope.Conn, f.scope.Current, f.scope.Matches, f.gate.Lookups.Forecast
		defer func() {
			f.scope.Conn, f.scope.Current, f.scope.Matches, f.gate.Lookups.Forecast = conn, current, matches, forecast
		}()
		l, complete := loop{f, s}, false
		f.forgetSeen(s)
		restore, err := l.enterLocals(ctx)
		defer restore()
		if s.Verb != program.Loop {
			f.gate.Lookups.Forecast = nil // a Connector Loop sets its own, once its link has been looked up
		}
		if err == nil {
			complete, err = kind(l, ctx)
		}
		if err = f.blame(s, err); !complete && !f.cycle.triesAgain(err) {
			l.leftEarly(err)
		}
		return err
	}
}

func (l loop) leftEarly(err error) {
	l.tracker.LeftEarly(l.step, func() string {
		if err == nil {
			return l.step.Label + " was left before its end"
		}
		return l.step.Label + " was left before its end (" + err.Error() + ")"
	}, l.Preview)
}

// enterLocals sets a loop's own variables, and returns the function that brings back what they hid.
func (l loop) enterLocals(ctx context.Context) (restore func(), err error) {
	if l.step.Loop.Locals == nil {
		return func() {}, nil
	}
	hidden := shadow{vars: l.scope.Vars}
	err = l.evalMap(ctx, l.step.Loop.Locals, func(name string, value entry.Value) { hidden.set(name, scripting.Variable{Value: value}) })
	return hidden.restore, err
}

func (f *fiber) enterFrame(s *program.Step, itemName string) *hooks.Loop {
	frame := &hooks.Loop{Name: s.Name, ItemName: itemName, Outer: f.scope.Loop}
	f.scope.Loop, f.trail = frame, append(f.trail, spot{frame: frame})
	return frame
}

func (f *fiber) leaveFrame(frame *hooks.Loop) {
	f.scope.Loop, f.trail = frame.Outer, f.trail[:len(f.trail)-1]
}

// limit returns the loop's most iterations, or 0, and whether it just stops there.
func (l loop) limit() (limit int, stops bool) {
	options := &l.step.Loop
	if l.Preview && (options.Limit == 0 || options.Limit > previewSize) {
		return previewSize, true
	}
	return options.Limit, options.StopAtLimit
}

func (l loop) overLimit() error {
	return loopEnder{fmt.Errorf("the loop needs more than its limit of %d iterations; raise limit, or set onLimit: stop", l.step.Loop.Limit), l.step}
}

// repeat runs the iterations, and reports whether the loop came to its own end.
func (l loop) repeat(ctx context.Context, from looper) (complete bool, err error) {
	frame := l.enterFrame(l.step, l.step.Loop.ItemName)
	defer l.leaveFrame(frame)
	// An irreversible change in one iteration is no reason to keep the rows that another wrote to files.
	before := l.gate.Cycle.Irreversible()
	since := before
	defer func() { l.gate.Cycle.SetIrreversible(since) }()
	limit, stops := l.limit()
	for {
		if err := ctx.Err(); err != nil {
			return false, err
		}
		if stops && limit > 0 && frame.Times == limit && !from.atEnd(ctx) {
			return false, nil
		}
		l.gate.Cycle.SetIrreversible(before)
		state := passed
		result, err := l.iterate(ctx, func() (err error) {
			frame.Index, l.at = frame.Times, l.step
			state, err = from.next(ctx, frame)
			if state != ready {
				return err
			}
			if limit > 0 && frame.Times == limit {
				return l.overLimit()
			}
			frame.Times++
			return l.runBody(ctx)
		})
		since = since || l.gate.Cycle.Irreversible()
		if err = errs.First(from.done(result), err); err != nil || state == ended {
			return state == ended && !errs.IsFailure(err), err
		}
	}
}

func (l loop) runBody(ctx context.Context) error {
	s := l.step
	l.counts(s).Iterations++
	l.tally.Iterations++
	l.tally.Show()
	if l.watcher.WantsTraces() {
		tracer{l.fiber}.note(s, fmt.Sprint("iteration ", l.scope.Loop.Index+1))
	}
	iteration := tally.Iteration{Index: l.scope.Loop.Index, Place: l.trail.top().place}
	err := l.runSteps(ctx, s.Body)
	if errs.IsFailure(err) {
		iteration.Failure = err
	}
	l.counts(s).Remember(iteration)
	return err
}

// iterate runs one pass of the loop. With continueOnError it undoes and records a failure. Its error ends the loop.
func (l loop) iterate(ctx context.Context, pass func() error) (result source.Outcome, err error) {
	s := l.step
	var part unit.Part
	if s.Loop.ContinueOnError {
		part = l.gate.Parts.Begin()
	}
	l.tracker.Enter(s)
	if err = l.blame(s, pass()); jumps(err, program.Continue, s) {
		err = nil
	}
	l.tracker.Leave(errs.IsFailure(err))
	switch {
	case errs.IsControl(err):
		return source.Abandoned, err
	case !errs.IsFailure(err):
		if part > 0 {
			if kept := l.gate.Parts.Keep(part); kept != nil {
				return source.Abandoned, kept
			}
		}
		return source.Committed, err
	case errs.IsFaultOfEntry(err, s):
		return source.Stopping, err
	case !l.mayHandle(ctx, err) || endsLoop(err, s):
		return source.Abandoned, err
	case part == 0:
		return source.Stopping, err
	}
	if err = l.dropIteration(ctx, part, err); err != nil {
		return source.Abandoned, err
	}
	return source.Failed, nil
}

func (l loop) dropIteration(ctx context.Context, part unit.Part, cause error) error {
	if err := l.gate.Parts.Fail(ctx, part); err != nil {
		return err
	}
	if failure, _ := errors.AsType[errs.Blamed](cause); failure.Step != l.step.Label {
		l.counts(l.step).Errors++
	}
	l.gate.Cycle.NoRedo()
	l.cycle.fault(l.step)
	return l.cycle.record(cause, false)
}

// endVisit closes what a visit has opened, however it ends.
func (l loop) endVisit(ctx context.Context, r *source.Reading, err error) error {
	s, u := l.step, l.gate.Unit
	l.at = s
	var closed error
	if r != nil && s.Loop.Init != program.None {
		closed = u.InTurn(u.Closing, unit.Reads, r.Close)
	}
	if s.ReopensEachTime() {
		if ctx.Err() != nil {
			ctx = u.Closing
		}
		closed = errs.First(closed, l.connections().close(ctx, s, errs.IsControl(err) || u.Lost()))
	}
	if errs.IsControl(closed) || closed != nil && !errs.IsFailure(err) && !errs.IsControl(err) {
		return closed
	}
	return err
}
