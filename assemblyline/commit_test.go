package assemblyline_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/loopline/loopline/assemblyline"
	"github.com/loopline/loopline/assemblyline/report"
	"github.com/loopline/loopline/hooks"
)

const database = "connectors: {db: {type: sql, url: '${DB}', table: t}}\n"

func TestHandledWriteErrorLeavesTheRestOfTheCycle(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, f *folder) {
		f.exec("create table t (n int primary key check (n <> 12))")
		r := f.run(database+three+`
flow:
  - add: db
  - {name: Tens, add: db, map: {n: work.n + 10}, hooks: {onError: "0"}}
  - {add: db, map: {n: work.n + 20}}`).is(report.Succeeded, "")
		same(t, f.column("select n from t order by n"), "1 2 3 11 13 21 22 23")
		same(t, r.Step("Tens"), report.Counts{Added: 2, Errors: 1})
	})
}

func TestDeferredConstraintFailsItsOwnCycle(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, f *folder) {
		f.exec("create table t (n int primary key, boss int references t deferrable initially deferred)")
		f.run(database+`
errors: {max: 1}
feed: {iterate: {type: memory, entries: [{n: 1}, {n: 2, boss: 3}, {n: 3, boss: 1}]}}
flow: [{add: db}]`).is(report.Partial, "")
		same(t, f.column("select n from t order by n"), "1 3")
	})
}

func TestALoopSeesItsCyclesWrites(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, f *folder) {
		f.exec("create table t (n int primary key)")
		f.run(database+three+`
flow:
  - add: db
  - loop: {use: db, orderBy: n}
    map: {m: conn.n}
    do: [{script: 'work.all = (work.all ?? "") + work.m'}]
  - script: console.log(work.all)
  - {if: work.n == 2, then: [skipEntry]}`).is(report.Succeeded, "1|12|13")
	})
}

func TestAReplacedFileAppearsOnlyAfterAGoodRun(t *testing.T) {
	f := newFolder(t)
	f.write("in/a.csv", "n\n1\n")
	f.write("in/b.csv", "n\n2\n")
	f.write("out.csv", "old")
	line := `
feed: {iterate: {type: directory, path: in, moveTo: done}}
flow:
  - loop: {type: file}
    params: {filePath: work.path}
    do:
      - {add: {type: file, filePath: out.csv, append: false}, map: {n: work.n}}
      - script: if (work.n == %d) throw new Error("no")
commit: {every: 1}`
	f.run(fmt.Sprintf(line, 2)).is(report.Failed, "")
	same(t, f.read("out.csv")+f.read("done/a.csv"), "oldmissing")
	f.run(fmt.Sprintf(line, 0)).is(report.Succeeded, "")
	same(t, f.read("out.csv")+f.read("done/a.csv")+f.read("in/a.csv"), "n\n1\n2\nn\n1\nmissing")
}

func TestRejectsHoldTheEntryAsTheFeedGaveIt(t *testing.T) {
	f := newFolder(t)
	f.write("in.csv", "n\n1\n2\n")
	line := `
errors: {max: -1, rejects: out/rejects.jsonl}
feed: {iterate: {type: file, filePath: in.csv}}
flow: [{name: S, script: 'work.n *= 10; if (work.n == %d) throw "no"'}]`
	f.run(fmt.Sprintf(line, 20)).is(report.Partial, "")
	if got := f.read("out/rejects.jsonl"); !strings.HasPrefix(got, `{"step":"S","error":"no`) || !strings.HasSuffix(got, `"source":"in.csv:3","entry":{"n":"2"}}`+"\n") {
		t.Errorf("got %s", got)
	}
	f.run(fmt.Sprintf(line, 0)).is(report.Succeeded, "")
	same(t, f.read("out/rejects.jsonl"), "")
}

func TestDryRunLookupsSeeTheSimulatedWrites(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, f *folder) {
		f.exec("create table t (id int primary key, v text); insert into t values (1, 'a')")
		line := database + `
feed:
  iterate:
    type: memory
    entries: [{id: "01", v: b}, {id: 1, v: b}, {id: 2, v: skip}, {id: 2, v: c}, {id: "02", v: d}, {id: 2, v: drop}, {id: 2, v: e}]
flow:
  - if: work.v == "drop"
    then: [{delete: db, link: {id: work.id}}]
    else: [{update: db, link: {id: work.id}}]
  - {if: work.v == "skip", then: [skipEntry]}`
		var changes [2]string
		for i, dry := range []bool{true, false} {
			f.runWith(context.Background(), line, assemblyline.Options{DryRun: dry, Watch: report.Watch{Change: func(c report.Change) {
				last := c.Edits[len(c.Edits)-1]
				changes[i] += fmt.Sprintf("%s:%s>%s ", c.Operation, last.Old, last.New)
			}}}).is(report.Succeeded, "")
			same(t, changes[i], "modify:a>b add:>c modify:c>d delete:d> add:>e ")
			same(t, f.column("select v from t order by id"), []string{"a", "b e"}[i])
		}
	})
}

func TestStoppingCommitsTheCycleInHandAndCancellingUndoesIt(t *testing.T) {
	for how, want := range map[string]string{"stop": "1 2", "cancel": "1"} {
		t.Run(how, func(t *testing.T) {
			onBothDatabases(t, func(t *testing.T, f *folder) {
				leavesNoGoroutine(t)
				f.exec("create table t (n int primary key)")
				line, err := f.load(database + three + "flow: [{add: db}]")
				if err != nil {
					t.Fatal(err)
				}
				ctx, cancel := context.WithCancel(context.Background())
				defer cancel()
				stop := make(chan struct{})
				line.Flow = append(line.Flow, assemblyline.Func("Signal", func(ctx context.Context, s *hooks.Scope) error {
					if s.Work.String("n") == "2" {
						map[string]func(){"stop": func() { close(stop) }, "cancel": cancel}[how]()
					}
					return ctx.Err()
				}))
				result, err := line.Run(ctx, assemblyline.Options{Stop: stop})
				same(t, result.Status, report.Interrupted)
				same(t, errors.Is(err, context.Canceled), how == "cancel")
				same(t, f.column("select n from t order by n"), want)
			})
		})
	}
}

func TestFinishedCyclesAreCommittedWhenTheFeedWaits(t *testing.T) {
	f := newPostgresFolder(t)
	f.exec("create table t (n int primary key)")
	reader, writer := io.Pipe()
	done := make(chan ran)
	go func() {
		done <- f.runWith(context.Background(), database+"commit: {within: 1h}\nfeed: {iterate: {type: file, filePath: '-', parser: jsonl}}\nflow: [{add: db}]",
			assemblyline.Options{Stdin: reader})
	}()
	fmt.Fprintln(writer, `{"n": 1}`)
	for deadline := time.Now().Add(20 * time.Second); f.column("select n from t") != "1"; time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Error("the row did not appear while the feed waited")
			break
		}
	}
	writer.Close()
	(<-done).is(report.Succeeded, "")
}

func TestSecretsAppearNowhere(t *testing.T) {
	f := newFolder(t)
	f.env["PASSWORD"] = "open-sesame"
	var shown string
	r := f.runWith(context.Background(), `
vars: {password: "${PASSWORD}"}
flow:
  - {add: {type: memory}, map: {note: '"is " + vars.password', userPassword: '"hunter2"'}}
  - commit
  - script: task.logmsg(vars.password); throw new Error(vars.password)
  - if: "false"
    then: [{loop: {type: sql, url: "postgres://me:${PASSWORD}@127.0.0.1:1/x", table: t}, do: [commit]}]`,
		assemblyline.Options{Watch: report.Watch{Change: func(c report.Change) { shown += fmt.Sprint(c) }}})
	all := fmt.Sprint(r.err, r.Error, r.log, shown)
	same(t, strings.Count(all, "********"), 5)
	same(t, strings.Contains(all, "open-sesame") || strings.Contains(all, "hunter2"), false)
}
