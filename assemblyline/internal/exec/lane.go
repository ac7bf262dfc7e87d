package exec

import (
	"context"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/loopline/loopline/assemblyline/internal/code"
	"github.com/loopline/loopline/assemblyline/internal/commit"
	"github.com/loopline/loopline/assemblyline/internal/program"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/hooks"
)

// maxRedos bounds how often a cycle starts over after losing a conflict.
const maxRedos = 10

// threadLane is a lane on a goroutine of this process.
type threadLane struct{ *fiber }

func (f *fiber) newLanes() []lane {
	if lanes := f.remoteLanes(); lanes != nil {
		return lanes
	}
	fibers := f.line.Split.Fibers
	lanes := make([]lane, max(fibers.Threads, fibers.Processes))
	for i := range lanes {
		lanes[i] = threadLane{f.newLaneFiber(i)}
	}
	return lanes
}

func (f *fiber) newLaneFiber(index int) *fiber {
	other := f.newFiber(&commit.Transactions{}, &hooks.Scope{})
	other.isLane, other.vars = true, cloneVars(f.vars)
	other.scope.Fiber, other.scope.Vars = index, other.varsOf(f.line.Root.Home)
	return other
}

func (l threadLane) counts() *fiber { return l.fiber }

func (l threadLane) open(ctx context.Context) error {
	return l.protect(func() error {
		return firstOf(l.connectFirst(ctx, func(s *program.Step) bool { return s.InFiber }), l.commit())
	})
}

func (l threadLane) close(ctx context.Context) error {
	defer l.closeRuntime()
	err := l.protect(func() error { return firstOf(l.disconnectAll(ctx), l.commit()) })
	return firstOf(err, firstOf(l.unlock(), l.protect(l.txs.Close)))
}

func (l threadLane) run(ctx context.Context, batch []*item, halted func() bool) error {
	durable := 0
	commitUpTo := func(end int) error {
		err := l.protect(l.commit)
		if l.lost {
			for _, it := range batch[durable:end] {
				it.outcome = abandoned
			}
		}
		durable = end
		return err
	}
	var err error
	for i := 0; i < len(batch) && err == nil && !halted(); i++ {
		err = l.redoing(ctx, batch[i], func() error { return commitUpTo(i) })
	}
	return firstOf(err, commitUpTo(len(batch)))
}

// redoing runs an item's cycle, and starts it over if it loses a conflict with another fiber while all that it did can
// still be undone. It first commits the cycles before it, whose locks the other may be waiting for.
func (l threadLane) redoing(ctx context.Context, it *item, commitEarlier func() error) error {
	changesVars := l.line.Usage.Effects&code.ChangesVars != 0
	if !l.txs.Any() && l.hasRun || changesVars && l.largeVars {
		return l.cycle(ctx, it)
	}
	l.hasRun = true
	for redos := 0; ; redos++ {
		before, tally, vars := *it, l.tally.clone(), l.vars
		if l.line.ChangesWork {
			it.work = before.work.Clone()
		}
		if changesVars {
			vars = l.copyVars()
		}
		it.redoable = redos < maxRedos
		err := l.cycle(ctx, it)
		if !l.mayRedo(err) {
			return err
		}
		*it, l.tally = before, tally
		for home, saved := range vars {
			*l.vars[home] = *saved
		}
		if err := commitEarlier(); err != nil {
			return err
		}
		// The winner gets a head start, or the two would meet again.
		time.Sleep(rand.N(time.Duration(redos+1) * 10 * time.Millisecond))
	}
}

// mayRedo reports whether an error is a conflict after which the cycle starts over.
func (f *fiber) mayRedo(err error) bool {
	return f.this.redoable && isFailure(err) && !f.this.irreversible && !f.lost && is[*connector.Conflict](err)
}

// cutOff cancels the lanes' cycles in hand, if they do not finish soon.
func (r *run) cutOff(cancel context.CancelFunc) { time.AfterFunc(statementGrace, cancel) }

// looseKey is the same for keys that differ only in letter case, in spaces around them or in leading zeros.
func looseKey(key string) string {
	return strings.TrimLeft(strings.ToLower(strings.TrimSpace(key)), "0")
}
