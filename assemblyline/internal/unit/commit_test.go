package unit_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/loopline/loopline/assemblyline/internal/errs"
	"github.com/loopline/loopline/assemblyline/internal/unit"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/connector/sqlconn"
	"github.com/loopline/loopline/connector/sqlconn/sqlite"
	"github.com/loopline/loopline/internal/store"
)

// withWork has a write to each of two targets, a row for an appended file, a mark, and a file to move.
func withWork(t *testing.T) *rig {
	r := withState(t)
	share(t, &r.Resources, "log", &appended{notedFile{&r.journal, "log"}})
	part := r.Begin()
	must(t, errors.Join(r.target("a").add(r.Unit, "1"), r.target("b").add(r.Unit, "1"), r.Keep(part)))
	r.Ledger.Mark(position, mark("line", "1"))
	r.Ledger.Then(func() error { return r.note("move at " + r.committed()) })
	return r
}

func (r *rig) replace() {
	share(r.t, &r.Resources, "out", &replaced{notedFile: notedFile{&r.journal, "out"}})
}

func TestTheOrderOfACommit(t *testing.T) {
	order := []string{"sync rejects", "sync log", "flush output", "commit a", "commit b", "move at line=1"}
	r := withWork(t)
	must(t, r.Commit())
	equal(t, "events", r.take(), strings.Join(order, ", "))
	must(t, r.Commit())
	equal(t, "with no state to save", r.take(), "flush log, flush output, commit a, commit b")

	for _, failing := range order[:5] {
		t.Run("the state stays when this fails: "+failing, func(t *testing.T) {
			r := withWork(t)
			r.failing = failing
			err := r.Commit()
			equal(t, "fatal and lost", errs.IsFatal(err) && errors.Is(err, errBoom) && r.Lost(), true)
			must(t, r.Commit())
			equal(t, "moved", strings.Contains(r.take(), "move"), false)
			equal(t, "the state", r.committed(), "")
		})
	}
}

func TestTheStatesTransactionCommitsLastAndOnce(t *testing.T) {
	r := newRig(t, "")
	state := r.target("state").joined[0]
	r.target("a")
	must(t, r.Transactions().Commit(ctx, state.Transaction, r.noting("store")))
	equal(t, "events", r.take(), "commit a, store, commit state")
}

func TestOnlyTheStatesOwnTransactionCommitsWithIt(t *testing.T) {
	r := withState(t)
	host := &unit.Host{Resources: &r.Resources, Transactions: r.Transactions()}
	_, err := sqlconn.Config{DB: sqlite.File("state.db"), Table: "t", Create: true}.Open(ctx, connector.Env{Dir: r.dir, Mode: connector.Add, Host: host})
	must(t, err)
	equal(t, "a table beside the state", r.CommitsWithState(host.Joined[len(host.Joined)-1]), true)
	equal(t, "another target", r.CommitsWithState(r.target("a").joined[0]), false)
	r.OnLane = true
	equal(t, "on a lane", r.CommitsWithState(host.Joined[len(host.Joined)-1]), false)
}

func TestTheStateWaitsForAReplacedFile(t *testing.T) {
	r := withWork(t)
	r.replace()
	must(t, r.Commit())
	equal(t, "events", r.take(), "sync rejects, sync log, flush output, commit a, commit b")
	equal(t, "the state", r.committed(), "")
	equal(t, "stores at once", r.StoresAtOnce(), false)
	marks, err := r.Marks(ctx, position)
	must(t, err)
	equal(t, "the run's own view", show(marks), "line=1")

	must(t, errors.Join(r.Publish(), r.Commit()))
	equal(t, "events", r.take(), "prepare out, publish out, sync rejects, sync log, flush output, commit a, commit b, move at line=1")
}

func TestTheStateGoesWithAFileThatNeverAppears(t *testing.T) {
	r := withWork(t)
	r.replace()
	must(t, r.Commit())
	r.failing = "prepare out"
	equal(t, "failed", errors.Is(r.Publish(), errBoom), true)
	r.DropWaiting()
	r.failing = ""
	must(t, errors.Join(r.Publish(), r.Commit()))
	equal(t, "the state", r.committed(), "")
}

func TestADryRunStoresAndMovesNothingButReadsOn(t *testing.T) {
	r := withWork(t)
	r.replace()
	r.DryRun = true
	must(t, errors.Join(r.Commit(), r.Publish(), r.Commit()))
	events := r.take()
	equal(t, events, strings.Contains(events, "move") || strings.Contains(events, "publish"), false)
	equal(t, "the state", r.committed(), "")
	marks, err := r.Marks(ctx, position)
	must(t, err)
	equal(t, "the run's own view", show(marks), "line=1")
}

func TestMarksWaitForTheInferredDeletes(t *testing.T) {
	r := withState(t)
	r.Ledger.Mark(position, mark("a", "1"), mark("b", "1"))
	r.AwaitDeletes()
	r.AfterDeletes(func(l *unit.Ledger) { l.Mark(position, mark("a", "2"), connector.Mark{Key: "b"}) })
	must(t, r.Commit())
	marks, err := r.Marks(ctx, position)
	must(t, err)
	equal(t, "the run's own view", show(marks), "a=2")
	equal(t, "the state", r.committed(), "a=1 b=1")

	must(t, errors.Join(r.DeletesDone(), r.Commit()))
	equal(t, "the state", r.committed(), "a=2")

	r.AwaitDeletes()
	r.AfterDeletes(func(l *unit.Ledger) { l.Mark(position, mark("a", "dropped")) })
	r.DeletesDropped()
	r.AfterDeletes(func(l *unit.Ledger) { l.Mark(position, mark("c", "3")) })
	must(t, errors.Join(r.DeletesDone(), r.Commit()))
	equal(t, "the state", r.committed(), "a=2 c=3")
}

func TestALedgerStoresTheLastOfEachRow(t *testing.T) {
	r := withState(t)
	var first unit.Ledger
	want := map[int64]byte{}
	for i := range 5000 { // more than a chunk, and then some IDs again
		row := store.Row{ID: int64(i%2100 + 1), Content: store.Digest{byte(i/2100 + 1)}, Data: []byte("x"), Removed: i%11 == 0}
		must(t, first.Save(snapshot, row))
		want[row.ID] = row.Content[0]
		if row.Removed {
			delete(want, row.ID)
		}
	}
	must(t, errors.Join(first.Save(snapshot, store.Row{ID: 2100, Content: store.Digest{9}, Data: []byte("x")}), first.Save(snapshot, store.Row{ID: 2100, Removed: true})))
	delete(want, 2100)
	must(t, errors.Join(first.MoveTo(&r.Ledger), r.Commit()))
	equal(t, "both are empty", first.IsEmpty() && r.Ledger.IsEmpty(), true)
	got := map[int64]byte{}
	must(t, r.state().Scan(ctx, snapshot, func(row store.Row) { got[row.ID] = row.Content[0] }))
	equal(t, "rows", got, want)
}

func TestALedgerDropsASet(t *testing.T) {
	r := withState(t)
	r.Ledger.Mark(position, mark("a", "1"))
	must(t, r.Commit())
	var later unit.Ledger
	later.Drop(position)
	must(t, errors.Join(later.MoveTo(&r.Ledger), r.Commit()))
	equal(t, "the state", r.committed(), "")
}

func TestALedgerSettlesAllThoughOneFails(t *testing.T) {
	r := newRig(t, "")
	r.failing = "a"
	r.Ledger.Then(r.noting("a"))
	r.Ledger.Then(r.noting("b"))
	err := r.Commit()
	equal(t, "fatal, but not lost", errs.IsFatal(err) && errors.Is(err, errBoom) && !r.Lost(), true)
	equal(t, "events", r.take(), "sync rejects, flush output, a, b")
}

func withDoubts(t *testing.T, keys ...string) *rig {
	r := withState(t)
	must(t, r.state().Lock(ctx))
	r.Doubts.Start(r.state(), false)
	for _, key := range keys {
		r.Doubts.Add([]store.Doubt{{Of: snapshot, Entry: []byte(key)}})
	}
	return r
}

func (r *rig) logged() (keys string) {
	doubts, _, err := r.state().Doubts(ctx)
	must(r.t, err)
	for _, doubt := range doubts {
		keys += string(doubt.Entry)
	}
	return keys
}

func TestDoubtsStayUntilTheStateHasAllOutcomes(t *testing.T) {
	r := withDoubts(t, "a", "b", "c")
	r.Ledger.Resolve()
	must(t, errors.Join(r.Doubts.Flush(ctx), r.Commit()))
	equal(t, "with two open", r.logged(), "abc")
	r.Doubts.Withdraw()
	r.Ledger.Resolve()
	r.replace()
	must(t, r.Commit())
	equal(t, "while the state waits for a file", r.logged(), "abc")
	must(t, errors.Join(r.Publish(), r.Commit()))
	equal(t, "with none open", r.logged(), "")
}

func TestDoubtsAreLoggedBeforeATargetCommits(t *testing.T) {
	r := withDoubts(t, "a")
	r.target("a")
	r.Ledger.Resolve()
	r.failing = "commit a"
	equal(t, "failed", errors.Is(r.Commit(), errBoom), true)
	equal(t, "the log", r.logged(), "a")
}

func TestTheLogOfAnEarlierRunGoesWithTheNextCommit(t *testing.T) {
	r := withDoubts(t, "a")
	must(t, r.Doubts.Flush(ctx))
	r.Doubts.Stop()
	r.Ledger.Resolve()
	must(t, r.Commit())
	equal(t, "once stopped", r.logged(), "a")
	r.Doubts.Start(r.state(), true)
	must(t, r.Commit())
	equal(t, "once recovered", r.logged(), "")
}
