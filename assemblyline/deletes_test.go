package assemblyline_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-ldap/ldap/v3"

	"github.com/loopline/loopline/assemblyline"
	"github.com/loopline/loopline/assemblyline/report"
	"github.com/loopline/loopline/internal/testservers"
)

const allIDs = "select id from t order by id"

func TestAnEntryStaysWhileAnotherRowClaimsIt(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, f *folder) {
		f.exec("create table t (id text primary key, job text)")
		line := database + `errors: {max: 1}
feed: {name: In, iterate: {type: file, filePath: in.csv}, delta: {key: contract}}
flow:
  - script: if (work.contract == "%s") throw 1; console.log(work.getOperation(), work.contract)
  - {delta: db, link: {id: work.id}, map: {job: work.job}}`
		const head, rows = "contract,id,job\nc0,bo,x\n", "select id || job from t order by id"
		f.write("in.csv", head+"c1,ada,1\nc2,ada,2\n")
		f.run(fmt.Sprintf(line, "")).is(report.Succeeded, "add c0|add c1|add c2")

		f.write("in.csv", head+"c1,ada,1\n")
		f.runWith(t.Context(), fmt.Sprintf(line, ""), assemblyline.Options{DryRun: true}).is(report.Succeeded, "delete c2|modify c1")
		f.run(fmt.Sprintf(line, "c1")).is(report.Partial, "delete c2")
		same(t, f.column(rows), "ada2 box")
		f.run(fmt.Sprintf(line, "")).is(report.Succeeded, "delete c2|modify c1")
		same(t, f.column(rows), "ada1 box")
		f.run(fmt.Sprintf(line, "")).is(report.Succeeded, "")

		f.write("in.csv", head)
		f.run(fmt.Sprintf(line, "")).is(report.Succeeded, "delete c1")
		same(t, f.column(rows), "box")
	})
}

const filesInALoop = database + `feed: {iterate: {type: directory, path: in}}
flow:
  - name: Rows
    loop: {type: file}
    params: {filePath: work.path}
    delta: {key: id, store: work.name}
    do:
      - script: if (work.getOperation() != "add") console.log(work.getOperation(), work.id, work.name)
      - {delta: db, link: {id: work.id}, map: {}}
hooks: {epilog: console.log("end")}`

func TestSomeoneWhoMovesToALaterFileStays(t *testing.T) {
	f := newFolder(t)
	f.exec("create table t (id text, badge integer primary key autoincrement)")
	f.write("in/a.csv", "id\n1\n2\n3\n")
	f.write("in/b.csv", "id\n4\n")
	f.run(filesInALoop).is(report.Succeeded, "end")
	f.write("in/a.csv", "id\n1\n")
	f.write("in/b.csv", "id\n4\n2\n")
	f.run(filesInALoop).is(report.Succeeded, "delete 2 a.csv|delete 3 a.csv|end")
	same(t, f.column("select id || badge from t order by id"), "11 22 44")
}

func TestARowOfAStoreThatWasNotReadKeepsItsClaim(t *testing.T) {
	f := newFolder(t)
	f.exec("create table t (id text primary key)")
	f.write("in/a.csv", "id\n1\n2\n")
	f.write("in/b.csv", "id\n2\n3\n")
	f.run(filesInALoop).is(report.Succeeded, "end")
	f.write("in/a.csv", "id\n1\n")
	onlyA := strings.Replace(filesInALoop, "path: in}", "path: in, pattern: a.csv}", 1)
	f.run(onlyA).is(report.Succeeded, "delete 2 a.csv|end").says("b.csv", "did not read")
	same(t, f.column(allIDs), "1 2 3")
	f.write("in/b.csv", "id\n3\n")
	f.run(filesInALoop).is(report.Succeeded, "delete 2 b.csv|end")
	same(t, f.column(allIDs), "1 3")
}

// changer returns a function that deletes one uid, unless that is empty, and then adds pairs of uid and sn.
func changer(t *testing.T, d testservers.Directory) func(gone string, come ...string) {
	admin := d.Admin(t)
	return func(gone string, come ...string) {
		t.Helper()
		if gone != "" {
			testservers.Check(t, admin.Del(ldap.NewDelRequest("uid="+gone+","+d.Base, nil)))
		}
		for pair := range slices.Chunk(come, 2) {
			add := ldap.NewAddRequest("uid="+pair[0]+","+d.Base, nil)
			add.Attributes = []ldap.Attribute{{Type: "objectClass", Vals: []string{"inetOrgPerson"}}, {Type: "cn", Vals: pair[:1]}, {Type: "sn", Vals: pair[1:]}}
			testservers.Check(t, admin.Add(add))
		}
	}
}

func TestEachBurstOfAFollowedFeedIsJudgedAlone(t *testing.T) {
	for _, threads := range []int{1, 2} {
		d, f := testservers.OpenLDAP(t), newPostgresFolder(t)
		change := changer(t, d)
		f.exec("create table t (id text primary key)")
		line := ldapLine(d, d.Address(), fmt.Sprintf(`errors: {max: 1, rejects: rejects.jsonl}
feed: {name: In, iterate: {use: dir, changes: syncrepl, follow: true}, resume: true}
flow:
  - flowControl: {threads: %d}
  - script: if (work.uid == "bad") throw 1
  - {delta: {type: sql, url: "${DB}", table: t}, link: {id: work.sn}, map: {}}`, threads))
		follow := func(meanwhile func(reaches func(ids string))) {
			stop, done := make(chan struct{}), make(chan ran)
			go func() { done <- f.runWith(t.Context(), line, assemblyline.Options{Stop: stop}) }()
			meanwhile(func(ids string) {
				for start := time.Now(); f.column(allIDs) != ids && time.Since(start) < time.Minute; {
					time.Sleep(10 * time.Millisecond)
				}
				same(t, f.column(allIDs), ids)
			})
			close(stop)
			(<-done).is(report.Interrupted, "")
		}
		change("", "a", "1", "b", "2", "c", "3")
		follow(func(reaches func(string)) { reaches("1 2 3") })
		change("a", "bad", "9", "d", "4")
		follow(func(reaches func(string)) {
			reaches("1 2 3 4")
			change("b", "e", "5")
			reaches("1 3 4 5")
		})
		follow(func(reaches func(string)) { reaches("3 4 5") })
	}
}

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

func TestTheEntriesOfAChangeFeedKeepTheirClaims(t *testing.T) {
	d, f := testservers.OpenLDAP(t), newFolder(t)
	change := changer(t, d)
	f.exec("create table t (id text primary key)")
	line := ldapLine(d, d.Address(), `errors: {max: 1, rejects: rejects.jsonl}
feed: {name: In, iterate: {use: dir, changes: syncrepl}, resume: true}
flow:
  - script: if (work.uid == "bad") throw 1
  - {delta: {type: sql, url: "${DB}", table: t}, link: {id: work.sn}, map: {}}`)
	change("", "old", "7", "other", "8")
	f.run(line).is(report.Succeeded, "")
	change("old", "new", "7", "bad", "9")
	f.run(line).is(report.Partial, "").says("withheld")
	f.run(line).is(report.Succeeded, "").says("stays")
	same(t, f.column(allIDs), "7 8")
	change("new", "later", "6")
	f.run(line).is(report.Succeeded, "")
	same(t, f.column(allIDs), "6 8")
}

func TestATargetWithoutAKeyIsMatchedByItsLinks(t *testing.T) {
	for _, line := range []string{
		fromFile + "flow: [{update: db, link: {id: work.id}, prune: true}]",
		deltaFeed + "flow: [{delta: db, link: {id: work.id}}]",
	} {
		onBothDatabases(t, func(t *testing.T, f *folder) {
			f.exec("create table t (id int, name text)")
			f.write("in.csv", people(3))
			f.run(database+line).is(report.Succeeded, "")
			f.write("in.csv", "id,name\n1,Changed\n3,P3\n4,P4\n")
			f.run(database+line).is(report.Succeeded, "")
			same(t, f.column("select name from t order by id"), "Changed P3 P4")
		})
	}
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
