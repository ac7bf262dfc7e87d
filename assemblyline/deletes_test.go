package assemblyline_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/loopline/loopline/assemblyline"
	"github.com/loopline/loopline/assemblyline/report"
	"github.com/loopline/loopline/internal/testservers"
)

const allIDs = "select id from t order by id"

func TestARunThatHasLostItsLockDeletesNobody(t *testing.T) {
	f := newPostgresFolder(t)
	f.exec("create table t (id int primary key, name text); insert into t values (9, 'Newcomer')")
	f.write("in.csv", people(1))
	f.run(database+fromFile+`state: ${DB}
flow:
  - {update: db, link: {id: work.id}, prune: true}
  - map: {}
    call:
      type: sql
      url: ${DB}
      query: select pg_terminate_backend(pid, 5000) from pg_locks where locktype = 'advisory' and database = (select oid from pg_database where datname = current_database())`).
		is(report.Failed, "").says("lock")
	same(t, f.column(allIDs), "1 9")
}

func TestTroubleThatReachesALinkThroughAVariableWithholds(t *testing.T) {
	f := newFolder(t)
	f.exec("create table t (id text primary key)")
	line := database + `vars: {ids: []}
flow:
  - {loop: {type: file, filePath: in.csv}, continueOnError: true, do: [{script: 'if (work.id == "%s") throw 1; vars.ids.push(work.id)'}]}
  - {forEach: vars.ids, do: [{update: db, link: {id: item}, map: {}, prune: true}]}`
	f.write("in.csv", people(3))
	f.run(fmt.Sprintf(line, "")).is(report.Succeeded, "")
	var withheld []string
	watch := report.Watch{Withheld: func(w report.WithheldDelete) { withheld = append(withheld, w.Key) }}
	f.runWith(t.Context(), fmt.Sprintf(line, "2"), assemblyline.Options{AllowDeletes: true, Watch: watch}).is(report.Partial, "").says("withheld")
	same(t, f.column(allIDs)+" "+strings.Join(withheld, "|"), "1 2 3 t id=2")
}

func TestAnEmptiedFeedIsRefusedOnce(t *testing.T) {
	f := newFolder(t)
	f.exec("create table t (id text primary key)")
	line := database + `feed: [{name: East, iterate: {type: file, filePath: east.csv}}, {name: West, iterate: {type: file, filePath: west.csv}}]
flow: [{update: db, link: {id: work.id}, map: {}, prune: true}]`
	f.write("east.csv", "id\n1\n2\n3\n")
	f.write("west.csv", "id\n9\n")
	f.run(line).is(report.Succeeded, "")
	f.write("west.csv", "id\n")
	for range 2 {
		f.run(line).is(report.Failed, "").says("West", "maxDeletes", "export is whole")
	}
	f.runWith(t.Context(), line, assemblyline.Options{AllowDeletes: true}).is(report.Succeeded, "")
	f.write("east.csv", "id\n1\n2\n")
	f.run(line).is(report.Succeeded, "")
	same(t, f.column(allIDs), "1 2")
}

func TestAllowDeletesFreesALeaversAddress(t *testing.T) {
	f := newFolder(t)
	f.exec("create table t (id text primary key, mail text unique)")
	line := database + fromFile + "errors: {max: 5}\nflow: [{update: db, link: {id: work.id}, prune: true}]"
	allowed := assemblyline.Options{AllowDeletes: true}
	f.write("in.csv", "id,mail\n1,a\n2,b\n")
	f.run(line).is(report.Succeeded, "")
	f.write("in.csv", "id,mail\n1,a\n3,b\n4,c,stray\n")
	f.runWith(t.Context(), line, allowed).is(report.Partial, "")
	f.write("in.csv", "id,mail\n1,a\n3,b\n")
	f.run(line).is(report.Partial, "").says("--allow-deletes")
	same(t, f.column(allIDs), "1 2")
	f.runWith(t.Context(), line, allowed).is(report.Partial, "")
	f.run(line).is(report.Succeeded, "")
	same(t, f.column(allIDs), "1 3")
}

func TestLeaversWhoReferToEachOtherGoInAnOrderThatWorks(t *testing.T) {
	for _, line := range []string{
		fromFile + "flow: [{update: db, link: {id: work.id}, prune: {maxDeletes: 9}}]",
		"feed: {name: In, iterate: {type: file, filePath: in.csv}, delta: {key: id, maxDeletes: 9}}\nflow: [{delta: db, link: {id: work.id}}]",
		"flow: [{name: In, loop: {type: file, filePath: in.csv}, delta: {key: id, maxDeletes: 9}, do: [{delta: db, link: {id: work.id}}]}]",
	} {
		onBothDatabases(t, func(t *testing.T, f *folder) {
			f.exec("create table t (id int primary key, boss int references t (id))")
			f.write("in.csv", "id,boss\n1,\n4,1\n2,4\n5,2\n3,5\n6,1\n")
			f.run(database+line).is(report.Succeeded, "")
			f.write("in.csv", "id,boss\n1,\n")
			ran := f.run(database+line).is(report.Succeeded, "")
			same(t, fmt.Sprint(ran.Changes(), ran.Failed, " ", f.column(allIDs)), "5 0 1")

			f.write("in.csv", "id,boss\n1,\n2,1\n3,2\n7,1\n")
			f.run(database+line).is(report.Succeeded, "")
			f.write("in.csv", "id,boss\n1,\n3,2\n")
			f.run(database+line).is(report.Failed, "")
			same(t, f.column("select id from t where id < 7 order by id"), "1 2 3")
		})
	}
}

func TestPruneSetDisablesALeaverWhoCannotBeMoved(t *testing.T) {
	d, f := testservers.OpenLDAP(t), newFolder(t)
	f.write("in.csv", "id,v\nal,1\nbo,1\n")
	f.run(ldapLine(d, d.Address(), fromFile+"flow: ["+ldapUpdate(d)+"]")).is(report.Succeeded, "")
	f.write("in.csv", "id,v\nal,1\n")
	ran := f.run(ldapLine(d, d.Address(), fromFile+`errors: {max: 1}
flow:
  - update: dir
    link: {uid: work.id}
    map: {}
    prune: {set: {description: {value: left}, $dn: '"uid=" + current.uid + ",ou=missing,`+d.Base+`"'}}
    hooks: {beforeModify: 'console.log("before", work.uid, current.uid)', afterModify: 'console.log("after", work.uid)'}`))
	same(t, ran.is(report.Partial, "before null al|before bo bo|after bo").Failed, 1)
	f.run(ldapLine(d, d.Address(), "feed: {iterate: dir}\nflow: [{script: 'if (work.description) console.log(work.uid)'}]")).is(report.Succeeded, "bo")
}

func TestUnderPruneTwoRowsMayNotFightOverAnEntry(t *testing.T) {
	for _, threads := range []int{1, 3} {
		onBothDatabases(t, func(t *testing.T, f *folder) {
			f.exec("create table t (id int primary key, name text)")
			line := database + fromFile + fmt.Sprintf("errors: {max: 5}\nflow: [{flowControl: {threads: %d}}, ", threads) +
				"{update: db, link: {id: work.id}, map: {name: {from: work.name, policy: %s}}, prune: true}]"
			f.write("in.csv", "id,name\n1,A\n2,B\n1,A\n2,C\n")
			for range 2 {
				same(t, f.run(fmt.Sprintf(line, "force")).is(report.Partial, "").says("in.csv:5", `id = \"2\"`).Failed, 1)
				same(t, f.column("select name from t order by id"), "A B")
			}
			f.run(fmt.Sprintf(line, "keep")).is(report.Succeeded, "")
		})
	}
}

func TestAnAddThatItsOwnFilterHidesFails(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, f *folder) {
		f.exec("create table t (id int, name text)")
		f.write("in.csv", people(3))
		line := database + fromFile + "errors: {max: 1}\nflow: [{update: {use: db, where: \"name <> 'P2'\"}, link: {id: work.id}}]"
		for range 2 {
			same(t, f.run(line).is(report.Partial, "").says("in.csv:3", "where").Failed, 1)
			same(t, f.column(allIDs), "1 3")
		}
	})
}

func TestAHookOfStepsKeepsItsOwnCurrent(t *testing.T) {
	f := newFolder(t)
	f.exec("create table t (id int primary key, name text); insert into t values (1, 'Stays'), (2, 'Leaver')")
	f.write("in.csv", "id\n1\n")
	f.run(database+fromFile+`flow:
  - update: db
    link: {id: work.id}
    prune: true
    hooks:
      beforeDelete:
        - {lookup: db, link: {id: 1}, map: {other: current.name}}
        - {add: {type: file, filePath: "-", parser: lines}, map: {line: 'work.other + " " + current.name'}}`).is(report.Succeeded, "Stays Leaver")
}

func TestTheGuardCountsOnlyWhatWouldGo(t *testing.T) {
	f := newFolder(t)
	f.exec("create table t (id text primary key)")
	line := database + "feed: {name: In, iterate: {type: file, filePath: in.csv}, delta: {key: contract}}\nflow: [{delta: db, link: {id: work.id}, map: {}}]"
	for _, day := range []struct {
		rows string
		want report.Status
	}{{"a,A\nb,B\nc,3\nd,4\ne,5\n", report.Succeeded}, {"v,A\nw,B\nx,3\ny,4\n", report.Succeeded}, {"k,6\n", report.Failed}} {
		f.write("in.csv", "contract,id\n"+day.rows)
		f.run(line).is(day.want, "")
	}
	same(t, f.column(allIDs), "3 4 6 A B")
}

func TestAnEmptiedFileOfALoopIsRefused(t *testing.T) {
	f := newFolder(t)
	f.exec("create table t (id text primary key)")
	line := database + `feed: {iterate: {type: directory, path: in}}
flow: [{loop: {type: file}, params: {filePath: work.path}, do: [{update: db, link: {id: work.id}, map: {}, prune: true}]}]`
	f.write("in/east.csv", "id\n1\n2\n3\n")
	f.write("in/north.csv", "id\n")
	f.write("in/west.csv", "id\n9\n")
	f.run(line).is(report.Succeeded, "")
	f.write("in/east.csv", "id\n1\n2\n")
	f.run(line).is(report.Succeeded, "")
	f.write("in/west.csv", "id\n")
	f.run(line).is(report.Failed, "").says("in/west.csv was empty")
	same(t, f.column(allIDs), "1 2 9")
}

func TestFilesWaitForTheDeletesOfTheirLoops(t *testing.T) {
	const loop = `{name: Rows, loop: {type: file}, params: {filePath: work.path}, delta: {key: id, store: "'all'"}, do: [{delta: db, link: {id: work.id}, map: {}}]}`
	for _, line := range []string{
		"feed: {iterate: {type: directory, path: in, moveTo: done}}\nhooks: {epilog: '0'}\nflow: [" + loop + "]",
		"feed: {iterate: {type: directory, path: in}}\nflow: [" + loop + `, {name: Move, move: {from: work.path, to: '"done/" + work.name'}}]`,
	} {
		f := newFolder(t)
		f.exec("create table t (id int primary key)")
		f.write("in/a.csv", people(6))
		f.run(database+line).is(report.Succeeded, "")
		f.write("in/b.csv", people(1))
		same(t, f.runWith(t.Context(), database+line, assemblyline.Options{Limit: 1}).is(report.Succeeded, "").Changes(), 0)
		same(t, f.run(database+line).is(report.Failed, "").Changes(), 0)
		f.runWith(t.Context(), database+line, assemblyline.Options{AllowDeletes: true}).is(report.Succeeded, "")
		same(t, f.column(allIDs)+f.read("in/b.csv"), "1missing")
	}
}

func TestALoopsDeletesMayNotDependOnAGlobalThatCyclesSet(t *testing.T) {
	const line = database + three + `scripts: [site.js]
hooks: {prolog: globalThis.fixed = 1}
flow:
  - script: %s
  - {name: Rows, loop: {type: file, filePath: in.csv}, delta: {key: id}, do: [{script: globalThis.count++}, {delta: db, link: {id: %s + work.id}}]}`
	for _, c := range []struct {
		script, read string
		refused      bool
	}{
		{"globalThis.site = work.n", "site", true}, {"other = work.n", "globalThis.other", true}, {"enter(work.n)", "place()", true},
		{"vars.site = work.n", "vars.site", false}, {"globalThis.count = 0", "count", false}, {"work.x = 1", "fixed", false},
	} {
		f := newFolder(t)
		f.write("site.js", "const here = {}; function enter(n) { here.n = n }; function place() { return here.n }")
		if _, err := f.load(fmt.Sprintf(line, c.script, c.read)); strings.Contains(fmt.Sprint(err), "reads the global") != c.refused || err != nil && !c.refused {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}
