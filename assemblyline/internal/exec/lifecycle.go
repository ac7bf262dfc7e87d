package exec

import (
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/loopline/loopline/assemblyline/internal/errs"
	"github.com/loopline/loopline/assemblyline/internal/leavers"
	"github.com/loopline/loopline/assemblyline/internal/program"
	"github.com/loopline/loopline/assemblyline/report"
	"github.com/loopline/loopline/hooks"
)

// lifecycle takes the main fiber through a run: it opens, processes and closes, with the line's own hooks in between.
type lifecycle struct {
	*fiber
	sweeper *sweeper
}

func newLifecycle(r *run) lifecycle {
	kept := r.Kept.take()
	f := r.newFiber(kept.txs, kept.scope)
	f.gate.Alone = true
	f.scope.Vars = f.vars.Of(r.line.Root.Home)
	for name, value := range r.Vars {
		f.scope.Vars.Set(name, value.Clone())
	}
	d := &driver{fiber: f}
	return lifecycle{f, &sweeper{driver: d, followUp: &followUp{driver: d}}}
}

// dispose ends the main fiber, or hands what it can reuse to the next run.
func (l lifecycle) dispose() {
	if l.Kept != nil {
		l.Kept.put(keptFiber{l.gate.Unit.Transactions(), l.scope})
		return
	}
	l.closeRuntime()
}

// open takes up the state and opens the connectors, between the line's first two hooks.
func (l lifecycle) open(ctx context.Context) error {
	// The journal begins even if the state is refused, since the closing hooks may write.
	if err := errs.First(l.unlessStopped(ctx, l.takeUpState), l.unlessStopped(ctx, l.beginJournal)); err != nil {
		return err
	}
	if l.Failed != nil {
		return l.Failed
	}
	if err := l.lineHook(ctx, hooks.BeforeInitialize); err != nil {
		return err
	}
	if err := l.connections().openAll(ctx, func(s *program.Step) bool { return !s.InFiber || !l.splits() }); err != nil {
		return err
	}
	if err := l.registerTestLeavers(ctx); err != nil {
		return err
	}
	return l.lineHook(ctx, hooks.Prolog)
}

// takeUpState keeps other runs of the line away, and makes sure that the state fits the line and the targets. A Go program that
// gives no state database keeps its runs apart itself.
func (l lifecycle) takeUpState(ctx context.Context) error {
	if !l.line.NeedsLock || l.line.State.IsZero() {
		return nil
	}
	u := l.gate.Unit
	state, err := u.Store(ctx)
	if err == nil {
		l.sweeper.state = state
		err = state.Lock(ctx)
	}
	if err == nil {
		err = l.snapshots.Recover(ctx, u)
	}
	if err == nil {
		err = l.snapshots.Bind(ctx, u)
	}
	if err == nil {
		l.registers, err = leavers.LoadRegisters(ctx, u, l.line)
	}
	if err != nil {
		u.Doubts.Stop()
		u.Ledger.Clear()
		return err
	}
	// What has been recovered can be read only once it is committed.
	if err := l.gate.Commit(); err != nil {
		return err
	}
	return l.supplies.load(ctx, l.gate)
}

// process drives the feed through the Flow, and then makes the inferred deletes. Whatever ends it, the finished cycles are
// committed.
func (l lifecycle) process(ctx context.Context) error {
	d := l.sweeper.driver
	err := l.protect(func() error {
		d.start(ctx)
		if err := (&feeder{driver: d, sweeper: l.sweeper}).run(ctx); err != nil {
			return err
		}
		return l.sweeper.run(ctx, true)
	})
	// A feed's rows may fail on the lanes after its reading has ended, so its report is complete only now.
	return l.alsoFailed(errs.UnlessEndOfRun(d.finish(ctx, err)), l.failures.reports.Publish(true))
}

// close runs the epilog and closes the connectors. If all went well, replaced files appear, and what waited for them follows.
func (l lifecycle) close(err error) error {
	err = errs.UnlessEndOfRun(err)
	if l.line.Root.Hooks[hooks.Epilog] != nil {
		err = l.alsoFailed(err, l.closingHook(hooks.Epilog, err))
	}
	err = l.release(errs.First(err, l.closeConnections()))
	return errs.First(err, l.failures.close(err == nil))
}

// runLastHooks runs afterClose, and then onSuccess or onFailure. Their steps open connectors anew, so that a failed run can still
// write its report.
func (l lifecycle) runLastHooks(err error) error {
	for _, point := range []hooks.Point{hooks.AfterClose, hooks.OnSuccess, hooks.OnFailure} {
		applies := point == hooks.AfterClose || (err == nil) == (point == hooks.OnSuccess)
		if applies && l.line.Root.Hooks[point] != nil {
			own := errs.First(l.closingHook(point, err), l.closeConnections())
			err = l.alsoFailed(err, errs.First(l.release(own), l.failures.close(false)))
		}
	}
	return err
}

// closingHook runs a hook that sees how the run went.
func (l lifecycle) closingHook(point hooks.Point, err error) error {
	l.scope.Summary, l.scope.Error, l.scope.ErrorStep = l.result(err).Summary(), l.secrets.Error(err), ""
	if failure, ok := errors.AsType[*report.StepError](err); ok {
		l.scope.ErrorStep = failure.Step
	}
	// A failed run's readings are no ground for any delete.
	l.ended.take()
	l.supplies.drop()
	l.units.DeletesDropped()
	return errs.UnlessEndOfRun(l.protect(func() error {
		if err := l.lineHook(l.units.Closing, point); err != nil {
			return err
		}
		return l.sweeper.run(l.units.Closing, false)
	}))
}

// lineHook runs one of the line's own hooks outside any cycle, and commits what its steps wrote.
func (l lifecycle) lineHook(ctx context.Context, point hooks.Point) error {
	root := l.line.Root
	if root.Hooks[point] == nil {
		return nil
	}
	return errs.First(l.apart(ctx, root, false, func() error { return l.hook(ctx, root, point) }), l.gate.Commit())
}

func (l lifecycle) closeConnections() error {
	return l.protect(func() error { return l.connections().closeAll(l.units.Closing) })
}

// alsoFailed keeps the run's first error, and logs a later one.
func (l lifecycle) alsoFailed(first, later error) error {
	if first != nil && later != nil {
		l.Logger.Error(later.Error())
	}
	return errs.First(first, later)
}

// release publishes the run's files unless it has failed, and closes its transactions and resources.
func (l lifecycle) release(err error) error {
	u := l.gate.Unit
	err = errs.First(err, l.protect(l.gate.Commit))
	err = errs.First(err, l.protect(func() error { return l.gate.Records.Publish(err == nil) }))
	l.tally.Publish(err == nil)
	if err == nil {
		err = l.protect(l.gate.Commit)
	}
	u.DropWaiting()
	l.gate.Mover.UncountUnmade()
	u.Doubts.Stop()
	l.sweeper.state = nil
	if l.Kept == nil || l.line.NeedsLock || u.Lost() {
		err = errs.First(err, l.protect(u.Close))
	}
	return errs.First(err, l.protect(l.units.Resources.Close))
}

// result describes the run as it stands, had it ended with err.
func (l lifecycle) result(err error) *report.Result {
	result := l.tally.Result(l.line, &l.secrets, err)
	result.DryRun, result.Duration, result.Withheld = l.DryRun, time.Since(l.began), l.sweeper.withheld
	if id := l.gates.RunID(); id != 0 {
		result.Run = strconv.FormatInt(id, 10)
	}
	if result.Status == report.Succeeded && (l.sweeper.partial || l.notWhole.Load()) {
		result.Status = report.Partial
	}
	return result
}
