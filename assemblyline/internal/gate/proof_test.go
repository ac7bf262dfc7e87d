package gate

import (
	"context"
	"testing"

	"github.com/loopline/loopline/assemblyline/internal/code"
	"github.com/loopline/loopline/assemblyline/internal/delta"
	"github.com/loopline/loopline/assemblyline/internal/leavers"
	"github.com/loopline/loopline/assemblyline/internal/program"
	"github.com/loopline/loopline/assemblyline/internal/unit"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/connector/memconn"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/internal/store"
)

// withRow makes the line keep state, and takes a change feed's record in hand. logged counts the doubts in the log.
func (r *rig) withRow() (change *delta.Change, logged func() int) {
	r.Line.NeedsLock, r.Line.TracksLinks = true, true
	r.Units.OpenStore = func(ctx context.Context, txs *unit.Transactions) (*store.Store, error) {
		return store.Open(ctx, r.EnvOf(r.Line.Root, &unit.Host{Resources: &r.Units.Resources, Transactions: txs}), people().DB, "line")
	}
	state, err := r.Unit.Store(ctx)
	ok(r.t, err)
	ok(r.t, state.Lock(ctx), r.Commit())
	r.Units.Doubts.Start(state, false)
	progress := &connector.Progress{Doubt: []connector.Mark{{Key: "k", Value: []byte{1}}}}
	change = delta.OfFeed(store.Key{Kind: store.Position}, connector.Record{Entry: entry.New(), Progress: progress})
	r.tracker.Enter(r.Line.Root)
	r.tracker.Take(leavers.Row{Change: change, Source: r.Line.Root})
	return change, func() int {
		doubts, _, err := state.Doubts(ctx)
		ok(r.t, err)
		return len(doubts)
	}
}

func TestAChangeIsLoggedBeforeItCanOutliveTheState(t *testing.T) {
	for name, c := range map[string]struct {
		step             *program.Step
		atOnce, byCommit int
	}{
		"a table beside the state": {on(program.Update, people()), 0, 0},
		"another table":            {on(program.Update, memconn.Config{Name: "m"}), 0, 1},
		"a system without undo":    {on(program.Update, newDirectory()), 1, 1},
		"an appended file":         {toFile(true), 0, 1},
		"a replaced file":          {toFile(false), 0, 0},
	} {
		t.Run(name, func(t *testing.T) {
			r := start(t, withPeople(t), realRun, c.step)
			_, logged := r.withRow()
			ok(t, r.add(r.c[0], "b", "1"), r.add(r.c[0], "c", "1"))
			same(t, "logged at once", logged(), c.atOnce)
			ok(t, r.Commit())
			same(t, "logged by the commit", logged(), c.byCommit)
		})
	}
}

func TestWhatTheRunAddsIsKeptFromItsDeletes(t *testing.T) {
	for _, buffered := range []bool{false, true} {
		r := start(t, withPeople(t), realRun, on(program.Update, newDirectory()))
		change, _ := r.withRow()
		if buffered {
			r.Window.Open(true)
		}
		part := r.beginCycle()
		ok(t, r.add(r.c[0], "b", "1"), r.Parts.Keep(part), r.Admit(ctx, code.Impure))
		target, err := r.Conns.Target(ctx, r.c[0])
		ok(t, err)
		claims, err := leavers.LoadClaims(ctx, r.Unit, r.Line, r.Book, delta.NewSnapshots(r.Line))
		ok(t, err)
		for id, want := range map[string]bool{"b": true, "c": false} {
			same(t, id+" is linked", claims.Of(target.Identify(ctx, connector.Record{ID: id})).Linked, want)
		}
		same(t, "the row's claims", len(change.Outcome().Claims), 1)
	}
}
