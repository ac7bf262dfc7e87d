package assemblyline_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/loopline/loopline/assemblyline"
	"github.com/loopline/loopline/assemblyline/report"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/internal/testservers"
)

func people(count int) string {
	rows := "id,name\n"
	for id := 1; id <= count; id++ {
		rows += fmt.Sprintf("%d,P%d\n", id, id)
	}
	return rows
}

const deltaFeed = "feed: {name: People, iterate: {type: file, filePath: in.csv}, delta: {key: id}}\n"

func TestDeltaPassesOnOnlyChanges(t *testing.T) {
	onBothDatabases(t, func(_ *testing.T, f *folder) {
		line := "state: ${DB}\n" + strings.Replace(deltaFeed, "key: id", "key: id, ignore: [seen]", 1) +
			"flow: [{script: 'console.log(work.getOperation(), work.id, work.name)'}]"
		f.write("in.csv", "id,name,seen\n1,Al,x\n2,Bo,x\n3,Cy,x\n")
		f.run(line).is(report.Succeeded, "add 1 Al|add 2 Bo|add 3 Cy")
		f.write("in.csv", "Seen,NAME,id\ny,Al,1\ny,Cyd,3\ny,Di,4\n")
		for range 2 {
			f.runWith(context.Background(), line, assemblyline.Options{DryRun: true}).is(report.Succeeded, "modify 3 Cyd|add 4 Di|delete 2 Bo")
		}
		f.run(line).is(report.Succeeded, "modify 3 Cyd|add 4 Di|delete 2 Bo")
		f.run(line).is(report.Succeeded, "")
	})
}

// Both ways to delete must refuse the same inputs.
func TestDeletesNeedACompleteRead(t *testing.T) {
	const rest = `
  - script: |
      if (work.name == vars.stopAt) system.exitBranch("AssemblyLine")
`
	lines := map[string]string{
		"delta": deltaFeed + "flow:" + rest + "  - {delta: db, link: {id: work.id}}",
		"prune": "feed: {iterate: {type: file, filePath: in.csv}}\nflow:" + rest + "  - {update: db, link: {id: work.id}, prune: true}",
		"delta in a loop": "flow:\n  - {name: L, loop: {type: file, filePath: in.csv}, continueOnError: true, delta: {key: id}, do: [" +
			`{if: work.name == vars.stopAt, then: [{exitBranch: L}]}, {delta: db, link: {id: work.id}}]}`,
		"prune in a loop": "flow:\n  - {name: L, loop: {type: file, filePath: in.csv}, continueOnError: true, do: [" +
			`{if: work.name == vars.stopAt, then: [{exitBranch: L}]}, {update: db, link: {id: work.id}, prune: true}]}`,
		"delta on threads": deltaFeed + "flow:\n  - flowControl: {threads: 3, batch: 4}" + rest + "  - {delta: db, link: {id: work.id}}",
		"prune on threads": "feed: {iterate: {type: file, filePath: in.csv}}\nflow:\n  - flowControl: {threads: 3, batch: 4}" + rest +
			"  - {update: db, link: {id: work.id}, prune: true}",
	}
	for name, line := range lines {
		t.Run(name, func(t *testing.T) {
			f, line := newFolder(t), database+"vars: {stopAt: nobody}\nerrors: {max: -1}\n"+line
			f.exec("create table t (id int primary key, name text)")
			sync := func(rows string, options assemblyline.Options, status report.Status, left string) ran {
				t.Helper()
				f.write("in.csv", rows)
				r := f.runWith(context.Background(), line, options).is(status, "")
				same(t, f.column("select count(*) from t"), left)
				return r
			}
			var plain assemblyline.Options
			sync(people(40), plain, report.Succeeded, "40")
			sync(people(0), plain, report.Failed, "40").says("empty", "--allow-deletes", "maxDeletes")
			sync(people(29), plain, report.Failed, "40").says("11 of 40", "--allow-deletes", "maxDeletes")
			sync(people(38)+"39\n", plain, report.Partial, "40").says("withheld", "in.csv:40")
			sync(people(38)+"39,Last\n", assemblyline.Options{Vars: map[string]entry.Value{"stopAt": entry.Text("Last")}}, report.Partial, "40").says("withheld")
			if !strings.Contains(name, "loop") {
				sync(people(38), assemblyline.Options{Limit: 5}, report.Succeeded, "40").says("limited")
			}
			sync(people(30), plain, report.Succeeded, "30")
			same(t, sync(people(30), plain, report.Succeeded, "30").Changes(), 0)
			sync(people(0), assemblyline.Options{AllowDeletes: true}, report.Succeeded, "0")
		})
	}
}

func TestPruneIsWithheldByWhatKeptAnEntryFromLinking(t *testing.T) {
	for before, withheld := range map[string]bool{
		"{if: work.id == 2, then: [skipEntry]}": true,
		"{script: if (work.id == 2) throw 1}":   true,
		`{lookup: {type: memory, entries: [{id: 1}]}, link: {id: work.id}, map: {}, hooks: {onError: system.exitFlow()}}`: true,
		`{lookup: {type: memory, entries: [{id: 1}]}, link: {id: work.id}, map: {}, hooks: {onError: "0"}}`:               false,
		"{if: work.id == 2, then: [exitFlow]}": false,
	} {
		f := newFolder(t)
		f.exec("create table t (id int primary key, name text); insert into t values (9, 'gone')")
		f.write("in.csv", people(2))
		r := f.run(database + "errors: {max: -1}\nfeed: {iterate: {type: file, filePath: in.csv}}\nflow: [" + before + ", {update: db, link: {id: work.id}, prune: true}]")
		if kept := f.column("select name from t where id = 9") == "gone"; kept != withheld || (r.Status == report.Partial) != withheld {
			t.Errorf("%s: kept %v, %s", before, kept, r.Status)
		}
	}
}

func TestPruneTouchesOnlyTheScopesVisited(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, f *folder) {
		f.exec("create table t (team text, uid text, active boolean, primary key (team, uid))")
		f.exec("insert into t values ('a', 'al', true), ('a', 'bo', true), ('b', 'al', true), ('b', 'bo', true), ('c', 'cy', true)")
		line := database + `
feed: {iterate: {type: memory, entries: [{team: a, uid: al}, {team: b, uid: bo}]}}
flow:
  - name: Members
    update: {use: db, where: "team = :team"}
    params: {args.team: work.team}
    link: {uid: work.uid}
    prune: {set: {active: false}}`
		same(t, f.run(line).is(report.Succeeded, "").Step("Members").Modified, 2)
		same(t, f.column("select team || uid from t where active order by 1"), "aal bbo ccy")
		same(t, f.run(line).Changes(), 0)
	})
}

func TestTwoPrunesOfOneTableDeleteAnEntryOnce(t *testing.T) {
	f := newFolder(t)
	f.exec("create table t (n int primary key); insert into t values (9)")
	const update = "[{update: db, link: {n: work.n}, prune: true}]"
	same(t, f.run(database+three+"flow: [{if: work.n < 3, then: "+update+", else: "+update+"}]").is(report.Succeeded, "").Changes(), 3+1)
	same(t, f.column("select n from t order by n"), "1 2 3")
}

func TestEachPruneMarksALeaverInItsOwnWay(t *testing.T) {
	f := newFolder(t)
	f.exec("create table t (n int primary key, a int, b int); insert into t values (9, 1, 1)")
	f.run(database+three+`
flow:
  - {update: db, link: {n: work.n}, prune: {set: {a: 0}}}
  - {update: db, link: {n: work.n}, prune: {set: {b: 0}}}`).is(report.Succeeded, "")
	same(t, f.column("select a + b from t where n = 9"), "0")
}

func TestChildRowsArePrunedBeforeTheirParents(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, f *folder) {
		f.exec("create table t (n int primary key); create table child (n int primary key references t)")
		f.exec("insert into t values (9); insert into child values (9)")
		f.run(database+three+`
flow:
  - {update: db, link: {n: work.n}, prune: true}
  - {update: {use: db, table: child}, link: {n: work.n}, prune: true}`).is(report.Succeeded, "")
		same(t, f.column("select n from t order by n"), "1 2 3")
	})
}

// One run reads two exports, each in a cycle of its own or both in one.
func TestWhoJoinsAndLeavesWithinARunIsDeletedByTheNext(t *testing.T) {
	const loop = `{name: Rows, loop: {type: file}, params: {filePath: %s}, delta: {key: uid, store: "'hr'"}, do: [{delta: db, link: {number: work.number}, map: {uid: work.uid}}]}`
	for _, line := range []string{
		"feed: {iterate: {type: directory, path: ., pattern: '*.csv'}}\nflow: [" + fmt.Sprintf(loop, "work.path") + "]",
		`flow: [{forEach: [a.csv, b.csv], do: [` + fmt.Sprintf(loop, "item") + "]}]",
	} {
		f := newFolder(t)
		f.exec("create table t (number int primary key, uid text)")
		f.write("a.csv", "uid,number\nbrief,1\nold,2\n")
		f.write("b.csv", "uid,number\nnew,2\n")
		f.run(database+line).is(report.Succeeded, "")
		f.write("a.csv", "uid,number\nnew,2\n")
		f.run(database+line).is(report.Succeeded, "")
		same(t, f.column("select uid from t"), "new")
	}
}

func TestPruneSparesWhatAnotherStepAdded(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, f *folder) {
		f.exec("create table t (n int primary key); insert into t values (9)")
		f.run(database+three+"flow: [{add: db, map: {n: work.n + 10}}, {update: db, link: {n: work.n}, prune: true}]").is(report.Succeeded, "")
		same(t, f.column("select n from t order by n"), "1 2 3 11 12 13")
	})
}

// A key changes, and the old one's delete links to the same person: in that run, or in a later one if it was withheld.
func TestAnInferredDeleteSparesWhoTookOverTheEntry(t *testing.T) {
	for name, between := range map[string]string{"at once": "", "later": "uid,number\nnew,1\nbad\n"} {
		t.Run(name, func(t *testing.T) {
			f := newFolder(t)
			f.exec("create table t (number int primary key, uid text)")
			line := database + "errors: {max: 1}\n" + strings.Replace(deltaFeed, "key: id", "key: uid", 1) + "flow: [{delta: db, link: {number: work.number}}]"
			for _, rows := range []string{"uid,number\nold,1\nother,2\n", between, "uid,number\nnew,1\nother,2\n"} {
				if rows != "" {
					f.write("in.csv", rows)
					f.run(line)
				}
			}
			same(t, f.column("select uid from t order by number"), "new other")
			f.write("in.csv", "uid,number\nother,2\n")
			f.run(line).is(report.Succeeded, "")
			same(t, f.column("select uid from t"), "other")
		})
	}
}

func TestAKnownKeyCanTakeOverAnEntryToo(t *testing.T) {
	f := newFolder(t)
	f.exec("create table t (number int primary key, uid text)")
	line := database + "errors: {max: 1}\n" + strings.Replace(deltaFeed, "key: id", "key: uid", 1) + "flow: [{delta: db, link: {number: work.number}}]"
	for _, rows := range []string{"al,1\nbo,2\n", "bo,1\nbad\n", "bo,1\n"} {
		f.write("in.csv", "uid,number\n"+rows)
		f.run(line)
	}
	same(t, f.column("select uid from t where number = 1"), "bo")
}

func TestATakeoverOutlastsARestartOfTheTarget(t *testing.T) {
	server := testservers.PrivatePostgres(t)
	f := withDatabase(t, t.TempDir(), "postgres", server.URL, server.URL)
	f.db.SetMaxIdleConns(0)
	f.exec("create table t (number int primary key, uid text)")
	line := database + "errors: {max: 1}\n" + strings.Replace(deltaFeed, "key: id", "key: uid", 1) + "flow: [{delta: db, link: {number: work.number}}]"
	for _, rows := range []string{"old,1\n", "new,1\nbad\n"} {
		f.write("in.csv", "uid,number\n"+rows)
		f.run(line)
	}
	same(t, server.Restart(), nil)
	f.write("in.csv", "uid,number\nnew,1\n")
	f.run(line).is(report.Succeeded, "").says("stays")
	same(t, f.column("select uid from t"), "new")
}

// The target has the changes and the snapshot does not, since it waits for a replaced file. Then the source takes them back.
func TestAChangeThatOnlyTheTargetGotIsTakenBack(t *testing.T) {
	f := newFolder(t)
	f.exec("create table t (id int primary key, name text)")
	line := database + deltaFeed + `
flow: [{delta: db, link: {id: work.id}}, {add: {type: file, filePath: news.csv, append: false}}]
hooks: {epilog: if (%v) throw 1}`
	for _, run := range []struct {
		rows  string
		fails bool
		want  string
	}{{people(2), false, "P1 P2"}, {"id,name\n1,Other\n3,P3\n", true, "Other P3"}, {people(2), false, "P1 P2"}} {
		f.write("in.csv", run.rows)
		same(t, f.run(fmt.Sprintf(line, run.fails)).err != nil, run.fails)
		same(t, f.column("select name from t order by id"), run.want)
	}
	same(t, f.run(fmt.Sprintf(line, false)).Cycles, 0)
}

func TestAChangeWithAHandledWriteErrorComesAgain(t *testing.T) {
	f := newFolder(t)
	f.exec("create table t (id int primary key check (id <> 2), name text)")
	f.write("in.csv", people(3))
	line := database + deltaFeed + "flow: [{script: console.log(work.id)}, {delta: db, link: {id: work.id}, hooks: {onError: '0'}}]"
	f.run(line).is(report.Succeeded, "1|2|3")
	f.run(line).is(report.Succeeded, "2")
}

func TestAnIgnoredEntryHasNotLeft(t *testing.T) {
	f := newFolder(t)
	f.write("in.csv", people(2))
	const flow = "flow: [{script: 'console.log(work.getOperation(), work.id)'}]"
	f.run(deltaFeed+flow).is(report.Succeeded, "add 1|add 2")
	f.run(strings.Replace(deltaFeed, "delta:", "hooks: {afterGetNext: if (conn.id == 2) system.ignoreEntry()}, delta:", 1)+flow).is(report.Succeeded, "")
}

func TestALoopKeepsASnapshotForEachStore(t *testing.T) {
	f := newFolder(t)
	line := `
feed: {iterate: {type: memory, entries: [%s]}}
flow:
  - name: Members
    loop: {type: formEntry, parser: csv}
    params: {entryRawData: work.rows}
    delta: {key: u, store: work.team}
    do: [{script: 'console.log(work.team, work.getOperation(), work.u)'}]`
	f.run(fmt.Sprintf(line, `{team: a, rows: "u\nal\nbo"}, {team: b, rows: "u\nal"}, {team: a, rows: "u\nal\ncy"}`)).
		is(report.Succeeded, "a add al|a add bo|b add al|a add cy|a delete bo")
	f.run(fmt.Sprintf(line, `{team: a, rows: "u\nal"}`)).is(report.Succeeded, "a delete cy")
}

func TestAPositionPassesToleratedFailuresButNotTheOneThatStops(t *testing.T) {
	f := newFolder(t)
	f.write("in.csv", people(5))
	line := `
errors: {max: 1, rejects: rejects.jsonl}
feed: {name: Rows, iterate: {type: file, filePath: in.csv}, resume: true}
flow:
  - script: |
      if (work.id == 1) system.skipEntry()
      if (work.id == 2 || work.id == 4) throw new Error("no")
      console.log(work.id)`
	f.run(line).is(report.Failed, "3")
	f.run(line).is(report.Partial, "5")
	f.run(line).is(report.Succeeded, "")
	same(t, strings.Count(f.read("rejects.jsonl"), "\n"), 3)
}

func TestALoopSavesItsPositionOnlyAtACommit(t *testing.T) {
	f := newFolder(t)
	f.write("in.csv", people(3))
	line := "flow: [{name: Rows, loop: {type: file, filePath: in.csv}, resume: true, do: [{script: console.log(work.id)}, {if: work.id == %d, then: [commit]}]}]"
	f.run(fmt.Sprintf(line, 0)).is(report.Succeeded, "1|2|3")
	f.run(fmt.Sprintf(line, 2)).is(report.Succeeded, "1|2|3")
	f.run(fmt.Sprintf(line, 0)).is(report.Succeeded, "3")
}

func TestAPreviewIsSmallAndChangesNothing(t *testing.T) {
	f := newFolder(t)
	f.write("in.csv", people(9))
	var traced int
	r := f.runWith(context.Background(), database+deltaFeed+`
flow:
  - flowControl: {threads: 4}
  - {name: Each, forEach: "[1]", debugValues: [1, 2, 3, 4, 5, 6], do: [{name: Save, add: {use: db, create: true}}]}`,
		assemblyline.Options{Preview: true, Watch: report.Watch{Trace: func(event report.Trace) {
			if event.Step == "Save" && event.Note == "1 added" && event.Fiber == 0 {
				traced++
			}
		}}}).is(report.Succeeded, "")
	same(t, [3]int{r.Cycles, r.Step("Each").Iterations, traced}, [3]int{5, 25, 25})
	same(t, f.read("t.db")+f.read(".loopline/state.db"), "missingmissing")
}

func TestAMoveWaitsForItsCycle(t *testing.T) {
	f := newFolder(t)
	f.write("1.txt", "one")
	f.write("2.txt", "two")
	f.run("feed: {iterate: {type: memory, entries: [{n: 1}, {n: 2}]}}\n"+
		`flow: [{move: {from: work.n + ".txt", to: '"done/" + work.n'}}, {if: work.n == 2, then: [skipEntry]}]`).is(report.Succeeded, "")
	same(t, f.read("done/1")+f.read("2.txt")+f.read("done/2"), "onetwomissing")
}

func TestFilesAreMovedByTheirOutcome(t *testing.T) {
	f := newFolder(t)
	for _, name := range []string{"good", "bad", "skip"} {
		f.write("in/"+name, name)
	}
	f.run(`
errors: {max: -1}
feed: {iterate: {type: directory, path: in, moveTo: done, moveFailedTo: failed}}
flow: [{switch: work.name, cases: {bad: [{script: throw 1}], skip: [skipEntry]}}]`).is(report.Partial, "")
	same(t, f.read("done/good")+f.read("failed/bad")+f.read("in/skip"), "goodbadskip")
}
