package exec

import (
	"context"
	"errors"
	"fmt"

	"github.com/loopline/loopline/assemblyline/internal/errs"
	"github.com/loopline/loopline/assemblyline/internal/lanes"
	"github.com/loopline/loopline/assemblyline/internal/leavers"
	"github.com/loopline/loopline/assemblyline/internal/program"
	"github.com/loopline/loopline/assemblyline/internal/rejects"
	"github.com/loopline/loopline/assemblyline/internal/source"
	"github.com/loopline/loopline/assemblyline/internal/unit"
	"github.com/loopline/loopline/assemblyline/report"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/hooks"
)

// maxRepeats bounds the calls of retryEntry and restartEntry in one cycle.
const maxRepeats = 100

// cycle takes one entry through the Flow, and keeps or undoes its work. A fiber has one, which it uses for each entry in turn.
type cycle struct {
	fiber *fiber
	// item is nil for work that belongs to no entry, such as a prolog.
	item    *source.Item
	repeats int
	// redoable lets the cycle start over after a conflict, and tentative lets a delete wait for those in its way.
	redoable, tentative bool
	// lacksReply means that a dry run has had to do without what the target would have given a new entry, such as an id.
	lacksReply bool
	faults     *source.Faults
	// resuming has the loops in hand whose positions a commit step saves.
	resuming []*connectorLoop
}

// flow is the part of the Flow that a fiber runs for an item.
type flow func(ctx context.Context, c *cycle) error

// run takes an item through a flow. Its error ends the run, unless it is a control for the caller.
func (c *cycle) run(ctx context.Context, it *source.Item, steps flow, redoable bool, await func(context.Context) error) error {
	f := c.fiber
	c.begin(it, redoable, await)
	part := f.gate.Parts.Begin()

	err := f.protect(func() error { return steps(ctx, c) })

	jump := jumpOf(err)
	switch {
	case errs.IsControl(err):
		return err
	case jump != nil && jump.Kind == program.SkipCycle:
		err = c.skip(ctx, part, jump)
	case !errs.IsFailure(err):
		if err = f.blame(f.line.Root, f.gate.Unit.Verify(part)); err == nil {
			err = f.gate.Parts.Keep(part)
		}
	}
	if errs.IsFailure(err) {
		err = c.fail(ctx, part, err)
	}
	if errs.IsControl(err) {
		return err
	}
	if err == nil && jump != nil && jump.Kind == program.EndRun {
		err = errs.EndOfRun
	}
	return errs.First(c.end(), err)
}

func (c *cycle) begin(it *source.Item, redoable bool, await func(context.Context) error) {
	f := c.fiber
	// Field by field, since copying from literals shows in the benchmark.
	*c = cycle{}
	c.fiber, c.item, c.redoable, c.tentative = f, it, redoable, it.Late != nil && it.Late.Tentative
	f.trail = append(f.trail[:0], spot{})
	f.trail[0].place, f.trail[0].retried = it.Place, it.Retried()
	f.gate.StartCycle(c.tentative, await)
	f.inCycle.Forget()
	it.Outcome = source.Committed
	if it.From != nil && it.From.Outer != nil {
		f.tracker.Enter(it.From.Step)
	} else {
		f.tracker.Enter(f.line.Root)
	}
	if it.Late != nil {
		f.tracker.TakeInferred(it.Late.Inferred)
	}
}

// take says that the entry in hand, of the feed or of a loop, stands for an item's change.
func (f *fiber) take(it *source.Item) {
	if it.Change != nil {
		f.tracker.Take(leavers.Row{Change: it.Change, Source: it.From.Step})
	}
}

// wholeFlow is the flow of a line with one thread.
func wholeFlow(ctx context.Context, c *cycle) error {
	if ready, err := c.start(ctx); !ready {
		return err
	}
	return c.restartable(ctx, c.fiber.line.Root.Body)
}

// start makes work out of the feed's record, and reports whether the Flow is to run on it.
func (c *cycle) start(ctx context.Context) (ready bool, err error) {
	f, root := c.fiber, c.fiber.line.Root
	if ready, err := admit(ctx, f, c.item); !ready {
		return false, err
	}
	c.count()
	f.at = root
	f.columns.watch()
	if err = f.blame(root, f.hook(ctx, root, hooks.StartCycle)); jumps(err, program.Ignore, root) {
		f.tracker.PassedOver(root, err)
	} else if err != nil && !jumps(err, program.Restart, nil) { // the Flow is about to start anyway
		return false, err
	}
	return true, nil
}

// count counts the item as a cycle, once.
func (c *cycle) count() {
	if c.item.Number == 0 {
		c.fiber.tally.Cycles++
		c.item.Number = c.fiber.tally.Cycles
	}
}

func (c *cycle) restartable(ctx context.Context, steps []*program.Step) error {
	for {
		err := c.fiber.runSteps(ctx, steps)
		if !jumps(err, program.Restart, nil) {
			return err
		}
		if err := c.mayRepeat(jumpOf(err)); err != nil {
			return err
		}
	}
}

func (c *cycle) mayRepeat(jump *program.Jump) error {
	c.repeats++
	if c.repeats > maxRepeats {
		return c.fiber.blame(jump.From, fmt.Errorf("%s was called more than %d times in one cycle", jump.Signal.Error(), maxRepeats))
	}
	return nil
}

// triesAgain reports whether the cycle will be run again after an error, which then reaches no hook and is not counted.
func (c *cycle) triesAgain(err error) bool { return c.redoes(err) || c.postpones(err) }

func (c *cycle) redoes(err error) bool {
	return c.redoable && c.fiber.gate.CanRedo() && errs.Is[*connector.Conflict](err)
}

func (c *cycle) postpones(err error) bool {
	return c.tentative && !errs.IsFatal(err) && errs.Is[*connector.InUse](err)
}

func (c *cycle) skip(ctx context.Context, part unit.Part, jump *program.Jump) error {
	f, it := c.fiber, c.item
	if err := f.gate.Parts.Skip(ctx, part); err != nil {
		return err
	}
	f.tracker.PassedOver(jump.From, jump)
	if !it.IsEnd() {
		c.count()
		f.tally.Skipped++
	}
	it.Outcome = source.Skipped
	return nil
}

// fail undoes and records a failed cycle. It returns nil if the run goes on.
func (c *cycle) fail(ctx context.Context, part unit.Part, cause error) error {
	f, it := c.fiber, c.item
	if err := f.gate.Parts.Fail(ctx, part); errs.IsControl(err) {
		return err
	} else if err != nil {
		cause = errors.Join(cause, err)
	}
	it.Outcome = source.Abandoned
	switch {
	case ctx.Err() != nil || errs.IsFatal(cause) && errs.Is[loopEnder](cause) && !errs.Is[*errs.RefusedRow](cause):
		return cause
	case c.redoes(cause):
		return lanes.ErrRedo
	case c.postpones(cause):
		it.Outcome = source.Postponed
		return nil
	}
	isCycle := !c.standsForIteration()
	if isCycle {
		c.count()
	}
	if err := c.record(f.blame(f.line.Root, cause), isCycle); err != nil {
		if !errs.IsFatal(cause) || it.From != nil && errs.IsFaultOfEntry(cause, it.From.Step) {
			it.Outcome = source.Stopping
		}
		return err
	}
	it.Outcome = source.Failed
	return nil
}

// standsForIteration reports whether the item is a loop's, which would have gone on after its failure.
func (c *cycle) standsForIteration() bool {
	from := c.item.From
	return from != nil && from.Outer != nil && from.Step.Enclosing(func(s *program.Step) bool { return s.Loop.ContinueOnError }) != nil
}

// record counts and records a failed cycle or iteration. Its error ends the run.
func (c *cycle) record(cause error, isCycle bool) error {
	f := c.fiber
	reject := rejects.Reject{Retried: f.trail.retried()}
	reject.Error, _ = errors.AsType[*report.StepError](cause)
	blamed, _ := errors.AsType[errs.Blamed](cause)
	reject.Record, reject.Rows = blamed.Record, blamed.Rows
	if reject.Rows != nil && (isCycle || !f.trail.reads(reject.Rows)) {
		reject.Rows.FailsFile = true // the error has left the loop that read the row
	}
	if reject.Rows == nil && c.item != nil && f.line.Report != "" {
		reject.Rows = c.item.Rows()
	}
	if isCycle {
		f.tally.Failed++
	} else {
		f.tally.FailedIterations++
		reject.Record = f.trail.record()
		if rows := reject.Rows; rows != nil {
			rows.MayFailAgain = len(f.trail) > 0 && !f.trail.top().from.Gave(rows)
		}
	}
	if it := c.item; it != nil && it.From != nil && it.From.Outer != nil {
		reject.Entry, reject.Record = it.From.Outer.Fed, it.Unmapped()
	} else if it != nil {
		reject.Entry = it.Unmapped()
	}
	return f.failures.add(cause, reject, isCycle)
}

// fault notes a failed write or iteration that the cycle goes on after. The changes in hand must then come again.
func (c *cycle) fault(at *program.Step) {
	c.allFaults().Add(at)
	for _, row := range c.fiber.tracker.Rows() {
		row.Fault()
	}
}

func (c *cycle) allFaults() *source.Faults {
	if c.faults == nil {
		c.faults = &source.Faults{}
	}
	return c.faults
}

// end notes what follows from the item's outcome.
func (c *cycle) end() error {
	f, it, u := c.fiber, c.item, c.fiber.gate.Unit
	if it.Outcome == source.Handed {
		it.Lane.Troubles, it.Lane.Faults, it.Lane.Effects = f.tracker.Suspend(), c.faults, u.TakeEffects()
	} else {
		f.tracker.Leave(it.Outcome != source.Committed)
		f.tracker.Abandon() // a panic may have left loops unfinished
	}
	if it.Outcome == source.Postponed && it.Number != 0 {
		f.tally.Cycles--
	}
	f.tally.Show()
	switch {
	case it.Lane != nil:
		// The dispatcher has the items concluded in the feed's order.
	case it.HasSequel():
		ended := *it
		u.Then(unit.Effect{Done: func(u *unit.Unit) error { return ended.Conclude(u, false) }})
		u.Group.Add()
	case it.Number != 0:
		u.Group.Add()
	}
	return f.gate.Parts.Settle()
}

// commitNow is the commit step: it makes the work so far durable, with the positions of the loops in hand.
func (c *cycle) commitNow(ctx context.Context) error {
	return c.fiber.gate.CommitNow(ctx, func() {
		for _, loop := range c.resuming {
			loop.savePosition()
		}
	})
}

// apart runs work that belongs to no cycle, such as a prolog, as a part that is kept or undone whole. A tentative delete that
// must wait for others gives [errPostponed].
func (f *fiber) apart(ctx context.Context, s *program.Step, tentative bool, body func() error) error {
	f.cycle = cycle{fiber: f, tentative: tentative}
	f.at, f.trail, f.scope.Work = s, f.trail[:0], entry.New()
	f.gate.StartCycle(tentative, nil)
	f.inCycle.Forget()
	part := f.gate.Parts.Begin()
	err := f.blame(s, f.protect(body))
	f.tracker.Abandon()
	jump := jumpOf(err)
	if !errs.IsFailure(err) {
		err = f.blame(s, f.gate.Unit.Verify(part))
	}
	switch {
	case err != nil && f.cycle.postpones(err):
		return errs.First(f.gate.Parts.Fail(ctx, part), errPostponed)
	case err != nil:
		return errs.First(err, f.gate.Parts.Fail(ctx, part))
	case jump != nil && jump.Kind == program.SkipCycle:
		return f.gate.Parts.Skip(ctx, part)
	}
	if err = errs.First(f.gate.Parts.Keep(part), ctx.Err()); err == nil && jump != nil && jump.Kind == program.EndRun {
		return errs.EndOfRun
	}
	return err
}

const errPostponed errs.Control = "the delete must wait for others"
