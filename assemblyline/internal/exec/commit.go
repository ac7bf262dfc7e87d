package exec

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/loopline/loopline/assemblyline/internal/commit"
	"github.com/loopline/loopline/assemblyline/internal/program"
	"github.com/loopline/loopline/connector"
)

// group is the finished cycles that wait to be made durable.
type group struct {
	cycles int
	// overdue is set by the timer, since reading the clock after each cycle would cost as much as a step.
	overdue *atomic.Bool
	timer   *time.Timer
}

func (g *group) add(within time.Duration) {
	if g.cycles++; g.cycles == 1 {
		overdue := new(atomic.Bool)
		g.overdue, g.timer = overdue, time.AfterFunc(within, func() { overdue.Store(true) })
	}
}

// commitIfDue commits a group that is full, or has waited long enough.
func (f *fiber) commitIfDue(ctx context.Context) error {
	if f.group.cycles == 0 || f.group.cycles < f.line.CommitEvery && !f.group.overdue.Load() {
		return nil
	}
	return f.commitGroup(ctx)
}

func (f *fiber) commitGroup(ctx context.Context) error {
	if err := f.closeWindow(ctx); err != nil {
		return err
	}
	return f.commit()
}

// commitNow is the commit step: it commits in the middle of a cycle.
func (f *fiber) commitNow(ctx context.Context) error {
	if f.turn != nil {
		return program.ErrCommitInParallel
	}
	if err := f.barrier(ctx); err != nil {
		return err
	}
	if err := f.txs.Verify(f.statements, 1); err != nil {
		return err
	}
	f.this.irreversible = true
	for _, loop := range f.this.resuming {
		loop.savePosition(f, loop.frame == f.scope.Loop)
	}
	if f.outbox != nil {
		return f.putOffCommit()
	}
	return f.commit()
}

// commit makes all the fiber's work durable: the targets, then the state, and then what waits for both.
func (f *fiber) commit() error {
	if f.group.timer != nil {
		f.group.timer.Stop()
	}
	f.group = group{}
	if f.lost {
		f.dropWrites(0, func(*commit.Tx) bool { return true })
		f.journal = nil
		f.ledger.Clear()
		return nil
	}
	if err := f.finishEffects(); err != nil {
		return err
	}
	if f.DryRun {
		f.ledger.Clear()
	}
	uncommitted := map[*commit.Tx]int{}
	for _, level := range f.levels {
		for _, writes := range level.writes {
			uncommitted[writes.tx] = writes.tx.Commits
		}
	}
	err := f.commitInOrder(f.resources.Pending())
	f.dropWrites(0, func(tx *commit.Tx) bool { return tx.Commits == uncommitted[tx] })
	if err != nil {
		f.ledger.Clear()
		return f.lose(fmt.Errorf("commit: %w", err))
	}
	if err := f.ledger.Settle(); err != nil {
		return fatal{err}
	}
	return nil
}

// commitInOrder commits. With wait set, a file is being replaced, and the ledger is put by until that has appeared.
func (f *fiber) commitInOrder(wait bool) error {
	if err := f.storeDoubts(); err != nil {
		return err
	}
	durable := !f.ledger.IsEmpty()
	if durable {
		if err := f.failures.sync(); err != nil {
			return err
		}
	}
	if durable || !f.isLane {
		if err := firstOf(f.resources.Flush(f.closing, durable), f.out.Flush()); err != nil {
			return err
		}
	}
	var stateTx connector.Transaction
	if f.ledger.HasState() && !wait {
		if err := f.openStore(f.closing); err != nil {
			return err
		}
		stateTx = f.store.Transaction()
	}
	err := f.txs.Commit(f.closing, stateTx, func() error { return f.ledger.Store(f.closing, f.store) })
	if err == nil && wait {
		err = f.state.putBy(&f.ledger)
	}
	return err
}

// publish makes the replaced files appear, and then commits what waited for them.
func (f *fiber) publish() error {
	if err := f.commit(); err != nil {
		return err
	}
	if err := f.resources.Publish(f.closing); err != nil {
		return err
	}
	if f.state.waiting.IsEmpty() {
		return nil
	}
	if err := f.state.waiting.MoveTo(&f.ledger); err != nil {
		return err
	}
	if err := f.commitInOrder(false); err != nil {
		return f.lose(err)
	}
	return f.ledger.Settle()
}
