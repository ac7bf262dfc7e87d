package gate

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/loopline/loopline/assemblyline/internal/dryrun"
	"github.com/loopline/loopline/assemblyline/internal/mapping"
	"github.com/loopline/loopline/assemblyline/internal/program"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/connector/fileconn"
	"github.com/loopline/loopline/connector/memconn"
	"github.com/loopline/loopline/connector/sqlconn"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/hooks"
	"github.com/loopline/loopline/parsers/csvparser"
)

func TestAFailureTakesBackOnlyTheCountsOfWhatItUndoes(t *testing.T) {
	r := start(t, withPeople(t), realRun, on(program.Update, people()), on(program.Update, newDirectory()))
	part := r.beginCycle()
	ok(t, r.add(r.c[0], "undone", "1"))
	same(t, "can be redone", r.CanRedo(), true)
	ok(t, r.add(r.c[1], "lasting", "1"))
	same(t, "can be redone", r.CanRedo(), false)
	ok(t, r.Parts.Fail(ctx, part), r.Commit())
	same(t, "counted", r.counted(), "1/0/0")
	same(t, "reported", r.reported(), `add uid = "lasting"`)
}

type uncommittable struct{ connector.Transaction }

func (uncommittable) Commit(context.Context) error { return errBoom }

func TestAFailedCommitTakesBackTheCountsOfWhatItLoses(t *testing.T) {
	r := start(t, withPeople(t), realRun, on(program.Update, people()), on(program.Update, memconn.Config{Name: "m"}))
	ok(t, r.add(r.c[1], "earlier", "1"), r.Commit(), r.add(r.c[0], "committed", "1"), r.add(r.c[1], "lost", "1"))
	same(t, "uncommitted", r.Parts.HasUncommitted(), true)
	tx := r.c[1].host.Joined[0]
	tx.Transaction = uncommittable{tx.Transaction}
	failsWith(t, r.Commit(), "boom")
	same(t, "counted", fmt.Sprint(r.tally.Steps[1].Added, r.tally.Steps[2].Added), "1 1")
}

func TestABatchThatIsRefusedCountsWhatLanded(t *testing.T) {
	r := start(t, withPeople(t), realRun, on(program.Add, people()), on(program.Add, newDirectory()))
	for i, want := range []string{"0/0/0", "1/0/0"} {
		part := r.beginCycle()
		_, err := r.ApplyAll(ctx, r.c[i], []connector.Change{addOf("b", "1"), addOf("c", "bad"), addOf("d", "1")})
		refused, _ := errors.AsType[*connector.BatchError](err)
		same(t, "the second is refused", refused != nil && refused.Index == 1, true)
		ok(t, r.Parts.Fail(ctx, part))
		same(t, "counted", r.counted(), want)
	}
}

func TestDeletingWhatHasGoneSucceeds(t *testing.T) {
	r := start(t, "", realRun, on(program.Delta, newDirectory()))
	ok(t, r.set(r.c[0], connector.Record{ID: "a", Entry: addOf("a", "1").Entry}, "", ""))
	same(t, "counted", r.counted(), "0/0/1")
}

func TestAnAddThatItsOwnFilterHidesFails(t *testing.T) {
	filtered := distantPeople()
	filtered.Where = "mail <> 'hidden'"
	r := start(t, withPeople(t), realRun, on(program.Update, filtered), on(program.Lookup, people()))
	part := r.beginCycle()
	failsWith(t, r.add(r.c[0], "b", "hidden"), `where does not find the new entry uid = "b"`)
	ok(t, r.Parts.Fail(ctx, part))
	r.runWindow([]drawnCycle{{[]drawnWrite{{0, "c", "1"}}, "keep"}, {[]drawnWrite{{0, "d", "hidden"}}, "keep"}})
	same(t, "held", r.held(r.c[1]), "a=0 c=1")
	same(t, "counted", r.counted(), "1/0/0")
}

func TestACallIsAChangeUnlessItIsReadOnly(t *testing.T) {
	for dry, want := range map[runKind]string{realRun: "a=1", dryRun: "a=0"} {
		writes := sqlconn.Config{DB: people().DB, Query: "UPDATE people SET mail = '1'"}
		reads := sqlconn.Config{DB: people().DB, Query: "SELECT * FROM people", ReadOnly: true}
		r := start(t, withPeople(t), dry, on(program.Call, writes), on(program.Call, reads))
		_, err := r.Call(ctx, r.c[0], entry.New())
		ok(t, err)
		answer, err := r.Call(ctx, r.c[1], entry.New())
		ok(t, err, r.Commit())
		same(t, "the answer", list([]connector.Record{{Entry: answer}}), want)
		same(t, "called", fmt.Sprint(r.tally.Steps[1].Called, r.tally.Steps[2].Called), "1 0")
		same(t, "reported", r.reported(), "call")
	}
}

func moveStep() *program.Step {
	return &program.Step{Verb: program.Move, Expr: mapping.NewSource(hooks.Work("from")), Second: mapping.NewSource(hooks.Work("to"))}
}

func TestAFileMovesOnceItsCycleHasCommitted(t *testing.T) {
	for dry, want := range map[runKind]string{realRun: "b d", dryRun: "a b"} {
		dir, s := t.TempDir(), moveStep()
		files := func() string {
			paths, err := filepath.Glob(filepath.Join(dir, "?"))
			ok(t, err)
			return strings.ReplaceAll(strings.Join(paths, " "), dir+string(filepath.Separator), "")
		}
		ok(t, os.WriteFile(filepath.Join(dir, "a"), nil, 0o600), os.WriteFile(filepath.Join(dir, "b"), nil, 0o600))
		r := start(t, dir, dry, s)
		ok(t, r.Mover.Move(ctx, s, "a", "c"), r.Mover.Move(ctx, s, "c", "d"))
		part := r.beginCycle()
		ok(t, r.Mover.Move(ctx, s, "b", "e"), r.Parts.Fail(ctx, part), r.Parts.Settle())
		same(t, "before the commit", files(), "a b")
		ok(t, r.Commit())
		same(t, "after it", files(), want)
		same(t, "moved", r.tally.Steps[1].Moved, 2)
		same(t, "reported", r.reported(), "move a, move c")
	}
}

func TestMovingAFileThatWillNotBeThereFailsItsOwnCycle(t *testing.T) {
	for _, commits := range []bool{true, false} {
		dir, s := t.TempDir(), moveStep()
		ok(t, os.WriteFile(filepath.Join(dir, "a"), nil, 0o600))
		r := start(t, dir, realRun, s)
		part := r.beginCycle()
		ok(t, r.Mover.Move(ctx, s, "a", "undone"), r.Parts.Fail(ctx, part), r.Mover.Move(ctx, s, "a", "b"), r.Mover.Move(ctx, s, "b", "c"))
		if commits {
			ok(t, r.Commit())
		}
		for _, from := range []string{"never there", "refused", "undone", "a", "b"} {
			failsWith(t, r.Mover.Move(ctx, s, from, "refused"), "there is no file "+filepath.Join(dir, from))
		}
		ok(t, r.Mover.Move(ctx, s, "c", dir+"/./a"), r.Mover.Move(ctx, s, "a", "d"), r.Commit())
		same(t, "paths remembered", len(r.moves.arrivals), 0)
	}
}

func TestALimitedRunReplacesNoFileThatItReads(t *testing.T) {
	for _, appends := range []bool{true, false} {
		dir := t.TempDir()
		ok(t, os.WriteFile(filepath.Join(dir, "out.csv"), []byte("uid\na\n"), 0o600))
		reader, writer := on(program.Lookup, fileconn.Config{FilePath: "./out.csv", Parser: csvparser.Config{}}), toFile(appends)
		r := start(t, dir, realRun, reader, writer)
		r.Limited = true
		ok(t, r.Conns.beforeOpen(ctx, r.c[0]))
		if err := r.Conns.beforeOpen(ctx, r.c[1]); appends {
			ok(t, err)
		} else {
			failsWith(t, err, "Run without --limit")
		}
	}
}

func TestADryRunSeesItsOwnWritesByAnyLink(t *testing.T) {
	for _, dry := range []runKind{realRun, dryRun} {
		r := start(t, withPeople(t), dry, on(program.Delta, people()), on(program.Lookup, people()))
		writer, reader := r.c[0], r.c[1]
		reader.Step.Link.IsKey = false
		scan := func() string {
			var all []connector.Record
			ok(t, r.Scan(ctx, writer, func(record connector.Record) error { all = append(all, record); return nil }))
			return list(all)
		}
		ok(t, r.set(writer, r.find(writer, where("uid", "a"))[0], "mail", "1"))
		same(t, "a scan", scan(), "a=1")
		ok(t, r.add(writer, "b", "1"), r.add(writer, "c", "2"), r.set(writer, r.find(writer, where("uid", "c"))[0], "uid", "d"))
		for want, link := range map[string]connector.Link{
			"":            slices.Concat(where("mail", "0"), where("uid", "c")),
			"a=1 b=1":     where("mail", "1"),
			"b=1":         {slices.Concat(where("mail", "1")[0], where("uid", "b")[0])},
			"a=1 b=1 d=2": slices.Concat(where("uid", "b"), where("mail", "1"), where("uid", "d")),
			"d=2":         {{{Attribute: "mail", Operator: connector.Greater, Values: entry.Text("1")}}},
		} {
			same(t, link.String(), list(r.find(reader, link)), want)
		}
		for _, uid := range []string{"a", "b", "d"} {
			ok(t, r.set(writer, r.find(writer, where("uid", uid))[0], "", ""))
		}
		same(t, "after the deletes", scan()+list(r.find(reader, where("mail", "1"))), "")
	}
}

func TestADryRunKeepsTheScopesOfOneStepApart(t *testing.T) {
	var s dryrun.Simulation
	s.Apply(dryrun.View{System: "ldap", Step: 1, Scope: "north"}, addOf("a", "1"))
	for v, want := range map[dryrun.View]string{
		{System: "ldap", Step: 1, Scope: "north"}: "a=1",
		{System: "ldap", Step: 1, Scope: "south"}: "",
		{System: "ldap", Step: 2}:                 "a=1",
		{System: "sql", Step: 2}:                  "",
	} {
		same(t, fmt.Sprint(v), list(s.Find(ctx, v, where("uid", "a"), nil)), want)
	}
}

func TestAConnectionMustDoWhatItsModesPromise(t *testing.T) {
	s := on(program.Update, newDirectory())
	r := start(t, "", realRun, s)
	s.Prune = &program.Prune{}
	_, err := r.Conns.Open(ctx, s, s.Connector, nil)
	failsWith(t, err, "is no connector.Iterable")
}
