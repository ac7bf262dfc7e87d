package exec

import (
	"context"
	"errors"
	"fmt"

	"github.com/loopline/loopline/assemblyline/internal/program"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/hooks"
)

// looper is what differs between the kinds of loop: where the iterations come from.
type looper interface {
	// next sets up the coming iteration. Its errors have been offered to the loop's onError.
	next(ctx context.Context, frame *hooks.Loop) (progress, error)
	// atEnd reports whether it is known that no iteration is left.
	atEnd(ctx context.Context) bool
	// done is told what became of each call of next.
	done(result outcome)
}

// progress is what a looper's next came to.
type progress uint8

const (
	passed progress = iota // nothing to run, but there may be more
	ready
	ended
)

// loop runs any kind of loop.
func (f *fiber) loop(ctx context.Context, s *program.Step) (err error) {
	conn, current, matches, ahead := f.scope.Conn, f.scope.Current, f.scope.Matches, f.ahead
	defer func() { f.scope.Conn, f.scope.Current, f.scope.Matches, f.ahead = conn, current, matches, ahead }()
	if s.Loop.Locals != nil {
		restore, err := f.enterLocals(ctx, s)
		defer restore()
		if err != nil {
			return err
		}
	}
	complete := false
	switch s.Verb {
	case program.Loop:
		complete, err = f.connectorLoop(ctx, s)
	case program.Pages:
		complete, err = f.pages(ctx, s)
	case program.ForEach:
		complete, err = f.forEach(ctx, s)
	case program.ParallelForEach:
		complete, err = f.parallelForEach(ctx, s)
	default:
		f.ahead = nil
		complete, err = f.repeat(ctx, s, &whileLoop{f, s})
	}
	if !complete && s.RetriesRejects && !errors.Is(err, errReplay) {
		f.leftUnread.Store(true)
	}
	if !complete && len(s.Pruners) > 0 {
		f.withholdPrunes(s, leftBecause(s, err), f.Preview)
	}
	return err
}

func leftBecause(s *program.Step, err error) string {
	if err == nil {
		return s.Label + " was left before its end"
	}
	return s.Label + " was left before its end (" + err.Error() + ")"
}

// enterLocals sets a loop's own variables, and returns the function that brings back what they hid.
func (f *fiber) enterLocals(ctx context.Context, s *program.Step) (func(), error) {
	vars := f.scope.Vars
	var undo []func()
	err := f.evalMap(ctx, s.Loop.Locals, func(name string, value entry.Value) {
		if hidden, existed := vars.Load(name); existed {
			undo = append(undo, func() { vars.Store(name, hidden) })
		} else {
			undo = append(undo, func() { vars.Delete(name) })
		}
		vars.Set(name, value)
	})
	return func() {
		for _, restore := range undo {
			restore()
		}
	}, err
}

func (f *fiber) enterFrame(s *program.Step, itemName string) *hooks.Loop {
	frame := &hooks.Loop{Name: s.Name, ItemName: itemName, Outer: f.scope.Loop}
	f.scope.Loop, f.trail = frame, append(f.trail, spot{frame: frame})
	return frame
}

func (f *fiber) leaveFrame(frame *hooks.Loop) {
	f.scope.Loop, f.trail = frame.Outer, f.trail[:len(f.trail)-1]
}

// limitOf returns a loop's most iterations, or 0, and whether it just stops there.
func (r *run) limitOf(s *program.Step) (limit int, stops bool) {
	if r.Preview && (s.Loop.Limit == 0 || s.Loop.Limit > previewSize) {
		return previewSize, true
	}
	return s.Loop.Limit, s.Loop.StopAtLimit
}

func overLimit(s *program.Step) error {
	return broken{fmt.Errorf("the loop needs more than its limit of %d iterations; raise limit, or set onLimit: stop", s.Loop.Limit), s}
}

// repeat is the one mechanism under all loops. It reports whether the loop came to its own end.
func (f *fiber) repeat(ctx context.Context, s *program.Step, source looper) (complete bool, err error) {
	frame := f.enterFrame(s, s.Loop.ItemName)
	defer f.leaveFrame(frame)
	limit, stops := f.limitOf(s)
	for {
		if err := ctx.Err(); err != nil {
			return false, err
		}
		if stops && limit > 0 && frame.Times == limit && !source.atEnd(ctx) {
			return false, nil
		}
		state := passed
		result, err := f.iterate(ctx, s, func() (err error) {
			frame.Index, f.at = frame.Times, s
			if state, err = source.next(ctx, frame); state != ready {
				return err
			}
			if limit > 0 && frame.Times == limit {
				return overLimit(s)
			}
			frame.Times++
			return f.runBody(ctx, s)
		})
		source.done(result)
		if err != nil || state == ended {
			return state == ended && !isFailure(err), err
		}
	}
}

func (f *fiber) runBody(ctx context.Context, s *program.Step) error {
	counts := &f.tally.steps[s.ID]
	counts.Iterations++
	if f.tally.iterations++; f.Watch.Progress != nil {
		f.showProgress()
	}
	if f.Watch.Trace != nil {
		f.traceNote(s, fmt.Sprint("iteration ", f.scope.Loop.Index+1))
	}
	if len(f.window.logs) > maxHeldLogs {
		if err := f.barrier(ctx); err != nil {
			return err
		}
	}
	record := iterationRecord{index: f.scope.Loop.Index, place: f.trail[len(f.trail)-1].place}
	err := f.runSteps(ctx, s.Body)
	if isFailure(err) {
		record.failure = err
	}
	f.tally.steps[s.ID].remember(record)
	return err
}

// iterate runs one pass of a loop. With continueOnError it undoes and records a failure. Its error ends the loop.
func (f *fiber) iterate(ctx context.Context, s *program.Step, pass func() error) (outcome, error) {
	part, watch := 0, f.watchLinks(s)
	if s.Loop.ContinueOnError {
		part = f.begin()
	}
	err := f.blame(s, pass())
	if jumps(err, program.Continue, s) {
		err = nil
	}
	result := committed
	switch ended, isBroken := errors.AsType[broken](err); {
	case errors.Is(err, errReplay):
		return abandoned, err
	case !isFailure(err):
		if part > 0 {
			if kept := f.keep(part); kept != nil {
				return abandoned, kept
			}
		}
	case !f.mayHandle(ctx, err) || isBroken && ended.loop == s:
		return abandoned, err
	case part == 0:
		return stopping, err
	default:
		if err = f.dropIteration(ctx, s, part, err); err != nil {
			return abandoned, err
		}
		result = failed
	}
	f.checkLinks(s, watch)
	return result, err
}

func (f *fiber) dropIteration(ctx context.Context, s *program.Step, part int, cause error) error {
	if err := f.barrier(ctx); err != nil {
		return err
	}
	if err := f.undo(part); err != nil {
		return err
	}
	if failure, _ := errors.AsType[blamed](cause); failure.Step != s.Label {
		f.tally.steps[s.ID].Errors++
	}
	f.tally.failedIterations++
	f.this.tainted, f.this.irreversible = true, true
	return f.recordFailure(cause, false)
}

// whileLoop is while and doWhile.
type whileLoop struct {
	f *fiber
	s *program.Step
}

func (w *whileLoop) next(ctx context.Context, frame *hooks.Loop) (progress, error) {
	if w.s.Verb == program.DoWhile && frame.Times == 0 {
		return ready, nil
	}
	holds, err := w.f.holds(ctx, w.s)
	switch {
	case isFailure(err):
		return passed, broken{err, w.s}
	case err != nil:
		return passed, err
	case holds:
		return ready, nil
	default:
		return ended, nil
	}
}

func (*whileLoop) atEnd(context.Context) bool { return false }
func (*whileLoop) done(outcome)               {}
