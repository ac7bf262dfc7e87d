package exec

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/loopline/loopline/assemblyline/internal/code"
	"github.com/loopline/loopline/assemblyline/internal/errs"
	"github.com/loopline/loopline/assemblyline/internal/lanes"
	"github.com/loopline/loopline/assemblyline/internal/lanes/remote"
	"github.com/loopline/loopline/assemblyline/internal/leavers"
	"github.com/loopline/loopline/assemblyline/internal/program"
	"github.com/loopline/loopline/assemblyline/internal/rejects"
	"github.com/loopline/loopline/assemblyline/internal/source"
	"github.com/loopline/loopline/assemblyline/internal/unit"
	"github.com/loopline/loopline/assemblyline/internal/variables"
	"github.com/loopline/loopline/hooks"
)

// thread is a fiber that runs the steps after flowControl, in this process or in a worker.
type thread struct {
	*fiber
	saver  variables.Saver
	hasRun bool
	// coming has the rest of the batch in hand, and windowSize is the most of them that go together.
	coming                *forecast
	batchSize, windowSize int
}

var _ lanes.Fiber = (*thread)(nil)

func newThread(r *run, vars variables.Set, index int) *thread {
	f := r.newFiber(&unit.Transactions{}, &hooks.Scope{})
	f.vars, f.gate.Unit.OnLane = vars, true
	f.scope.Fiber, f.scope.Vars = index, vars.Of(r.line.Root.Home)
	return &thread{fiber: f, windowSize: firstWindowSize}
}

// newLanes returns the lanes of the line's flowControl, and the fibers that they have in this process.
func newLanes(main *fiber) (all []lanes.Lane, threads []*thread) {
	options := main.line.Split.Fibers
	var fibers []*remote.Fiber
	var pace *lanes.Pace
	if options.Paced {
		pace = &lanes.Pace{Most: main.line.CommitEvery}
	}
	count := max(options.Threads, options.Processes)
	if main.drawsInOrder(func(s *program.Step) bool { return s.InFiber }) {
		count = 1
	}
	for i := range count {
		t := newThread(main.run, main.vars.Clone(), i)
		t.gate.Keys.TakeTurns()
		all, threads, fibers = append(all, lanes.Thread{Fiber: t, Pace: pace}), append(threads, t), append(fibers, t.parts())
	}
	switch {
	case options.Processes == 0:
	case main.DryRun || main.watcher.WantsTraces():
		main.Logger.Info("a dry or traced run uses threads in place of flowControl's processes")
	case main.Review != nil:
		main.Logger.Warn("a run that keeps to a plan uses threads in place of flowControl's processes")
	case main.Workers == nil:
		main.Logger.Warn("flowControl's processes need a line file whose state is in PostgreSQL, so this run uses threads")
	default:
		all = main.Workers.Lanes(fibers)
	}
	return all, threads
}

// drawsInOrder reports whether some of the steps that could run side by side must not. Who gets which unique value or number
// depends on who comes first, and a run must give the values that its plan has.
func (r *run) drawsInOrder(isParallel func(*program.Step) bool) bool {
	return r.Review != nil && slices.ContainsFunc(r.line.Steps, func(s *program.Step) bool { return s.Supplied.Draws && isParallel(s) })
}

// NewWorker returns a worker for the batches of one run of a line.
func NewWorker(line *program.Line, options Options) *remote.Worker {
	return &remote.Worker{Start: func(ctx context.Context, stdout io.Writer, post func(rejects.Reject, bool)) (*remote.Fiber, func() error) {
		options.Stdout = stdout
		r, release := newRun(ctx, line, options)
		r.failures.post, r.gates.OnWorker, r.gates.Book = post, true, leavers.NewWorkerBook()
		t := newThread(r, variables.Set{}, 0)
		return t.parts(), func() error {
			defer release()
			return errs.First(t.protect(r.units.Resources.Close), r.leaveJournal())
		}
	}}
}

func (t *thread) parts() *remote.Fiber {
	return &remote.Fiber{
		Fiber: t, Line: t.line, Gate: t.gate, Tally: t.tally, Tracker: t.tracker, Vars: t.vars, Scope: t.scope, Budget: t.failures.budget,
		Out: t.out, Secrets: &t.secrets, Record: t.failures.record, Tolerate: t.failures.tolerate, WarnOnce: t.warnOnce,
	}
}

func (t *thread) Open(ctx context.Context) error {
	return t.protect(func() error {
		return errs.First(t.connections().openAll(ctx, func(s *program.Step) bool { return s.InFiber }), t.gate.Commit())
	})
}

func (t *thread) Close() error {
	defer t.closeRuntime()
	err := t.protect(func() error { return errs.First(t.connections().closeAll(t.units.Closing), t.gate.Commit()) })
	return errs.First(err, t.protect(t.gate.Unit.Close))
}

func (t *thread) Commit() (lost bool, err error) {
	err = t.protect(t.gate.Commit)
	if !t.gate.OnWorker {
		t.tracker.Checkpoint() // no cycle so far will be taken back
	}
	return t.gate.Unit.Lost(), err
}

func (t *thread) Cycle(ctx context.Context, it *source.Item, mayRedo bool, await func(context.Context) error) error {
	// Without a transaction there is no conflict, and the first cycle shows whether params bring one.
	mayRedo = mayRedo && (t.gate.Unit.Transactions().Any() || !t.hasRun)
	t.hasRun = true
	var vars *variables.Checkpoint
	if mayRedo && t.line.Usage.Effects&code.ChangesVars != 0 {
		t.saver.CountCycle()
		vars = t.saver.Save(t.vars)
		defer vars.Release()
		mayRedo = vars != nil
	}
	if !mayRedo {
		return t.cycle.run(ctx, it, laneFlow, false, await)
	}
	before, work, counted, evidence, mark := *it, it.Lane.Work, t.tally.Clone(), t.tracker.Mark(), it.Change.Mark()
	if t.line.ChangesWork {
		it.Lane.Work = work.Clone()
	}
	err := t.cycle.run(ctx, it, laneFlow, true, await)
	if errors.Is(err, lanes.ErrRedo) {
		*it, it.Lane.Work, *t.tally.Tally = before, work, counted
		t.tracker.RewindTo(evidence)
		it.Change.Rewind(mark)
		vars.Restore()
		t.gate.Lookups.Forget() // the winner may have changed what was looked up ahead
	}
	return err
}

func laneFlow(ctx context.Context, c *cycle) error {
	f, handover := c.fiber, c.item.Lane
	f.scope.Work, c.faults = handover.Work, handover.Faults
	f.take(c.item)
	f.tracker.Resume(handover.Troubles)
	cycleSecrets{f}.learn(handover.Secrets)
	if err := f.columns.follow(ctx, c.item); err != nil {
		return err
	}
	return c.restartable(ctx, f.line.After)
}
