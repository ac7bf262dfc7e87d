package assemblyline_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/loopline/loopline/assemblyline/report"
)

const fromFile = "feed: {name: Rows, iterate: {type: file, filePath: in.csv}}\n"

func TestEntriesWithOneKeyStayInOrderOnOneFiber(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, f *folder) {
		f.write("in.csv", people(120))
		r := f.run(database+fromFile+`
flow:
  - flowControl: {threads: 4, batch: 3, by: work.id % 10}
  - name: Save
    update: {use: db, create: true}
    link: {k: work.id % 10}
    map: {last: {from: work.id, as: int}, fiber: fiber.index}
    hooks: {beforeModify: 'if (current.last > conn.last || current.fiber != conn.fiber) throw new Error("out of order")'}`).is(report.Succeeded, "")
		same(t, r.Step("Save"), report.Counts{Found: 110, Added: 10, Modified: 110})
		same(t, r.Cycles, 120)
	})
}

func TestAFailingFiberStopsTheOthersAndThePosition(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, f *folder) {
		leavesNoGoroutine(t)
		f.exec("create table t (id int primary key, name text)")
		f.write("in.csv", people(300))
		line := database + strings.Replace(fromFile, "}}", "}, resume: true}", 1) + `
flow:
  - flowControl: {threads: 4, batch: 5}
  - {update: db, link: {id: work.id}}
  - script: if (work.id == %d) { system.sleep(0.05); throw new Error("no") }`
		f.run(fmt.Sprintf(line, 42)).is(report.Failed, "").says("in.csv:43")
		same(t, f.column("select id from t where id = 42"), "")
		f.run(fmt.Sprintf(line, 0)).is(report.Succeeded, "")
		same(t, f.column("select count(*) from t"), "300")
		same(t, f.run(fmt.Sprintf(line, 0)).Cycles, 0)
	})
}

func TestADeadlocksVictimStartsOver(t *testing.T) {
	f := newPostgresFolder(t)
	f.exec("create table t (id int primary key, n int); insert into t values (1, 0), (2, 0)")
	r := f.run(database+`
feed: {iterate: {type: memory, entries: [{a: 1, b: 2}, {a: 2, b: 1}]}}
flow:
  - flowControl: {threads: 2, batch: all}
  - {name: First, update: db, link: {id: work.a}, map: {n: work.a * 10}}
  - script: system.sleep(0.3)
  - {update: db, link: {id: work.b}, map: {n: work.a * 10}}`).is(report.Succeeded, "")
	same(t, r.Step("First").Modified, 2)
	same(t, f.column("select count(distinct n) from t"), "1")
}

func TestParallelElementsUpdateWhatTheirSiblingsWrote(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, f *folder) {
		f.exec("create table t (n int, v int)")
		f.run(database+`
flow:
  - parallelForEach: "[1, 1, 1, 2, 2, 2]"
    do:
      - update: db
        link: {n: item}
        map: {v: "(current?.v ?? 0) + 1"}
        hooks: {afterLookup: system.sleep(0.005)}`).is(report.Succeeded, "")
		same(t, f.column("select n * 10 + v from t order by n"), "13 23")
	})
}

func TestParallelElementsWriteWithTheirCycle(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, f *folder) {
		leavesNoGoroutine(t)
		f.exec("create table t (n int primary key)")
		r := f.run(database+three+`
flow:
  - name: Outer
    parallelForEach: "[1, 2, 3]"
    as: a
    continueOnError: true
    do:
      - parallelForEach: "[1, 2]"
        do:
          - {lookup: db, link: {n: 0}, hooks: {onNoMatch: "0"}}
          - {name: Save, add: db, map: {n: work.n * 100 + a * 10 + item}}
      - script: if (a == 2) throw new Error("no")
  - {if: work.n == 2, then: [skipEntry]}`).is(report.Partial, "")
		same(t, f.column("select n from t order by n"), "111 112 131 132 311 312 331 332")
		same(t, r.Step("Save").Added, 8)
		same(t, r.Step("Outer").Errors, 3)
	})
}

func TestWaitingForTheTransactionDoesNotCountTowardsTheTimeout(t *testing.T) {
	f := newFolder(t)
	f.exec("create table t (n int)")
	f.run(database+`
flow:
  - parallelForEach: Array.from(Array(8).keys())
    timeout: 1s
    do: [{add: db, map: {n: item}}, {script: system.sleep(0.2)}]`).is(report.Succeeded, "")
	same(t, f.column("select count(*) from t"), "8")
}

func TestAnElementThatASignalCancelsIsUndone(t *testing.T) {
	f := newFolder(t)
	f.exec("create table t (n int)")
	f.run(database+`
flow:
  - parallelForEach: "[1, 2]"
    do:
      - script: if (item == 2) { system.sleep(0.1); system.exitBranch() }
      - {add: db, map: {n: item}}
      - {while: "true", limit: 0, do: [{set: {a: 1}}]}`).is(report.Succeeded, "")
	same(t, f.column("select n from t"), "")
}

func TestAFailingElementCancelsTheRestAndLeavesFinishedCycles(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, f *folder) {
		leavesNoGoroutine(t)
		f.exec("create table t (n int)")
		f.run(database+three+`
flow:
  - parallelForEach: "[1, 2, 3]"
    do:
      - script: if (work.n == 2 && item == 3) { system.sleep(0.05); throw new Error("no") }
      - {add: db, map: {n: work.n}}
      - script: while (work.n == 2) {}`).is(report.Failed, "").says("item 3")
		same(t, f.column("select n from t"), "1 1 1")
	})
}

func TestTwoThreadsNeverAddOneKeyTwice(t *testing.T) {
	var rows strings.Builder
	for i := range 120 {
		fmt.Fprintf(&rows, "%d,%d\n", i/6, i)
	}
	for _, link := range []string{"work.id", "work.hidden"} {
		onBothDatabases(t, func(t *testing.T, f *folder) {
			f.exec("create table t (id int, n int)")
			f.write("in.csv", "id,n\n"+rows.String())
			f.run(database+fromFile+`flow:
  - flowControl: {threads: 4}
  - script: work.hidden = work.id
  - {update: db, link: {id: `+link+`}, map: {n: work.n}}`).is(report.Succeeded, "")
			same(t, f.column("select count(*) from t"), "20")
		})
	}
}
