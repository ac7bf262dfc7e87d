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

func TestAnEntryStaysWhileAnotherRowClaimsIt(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, f *folder) {
		f.exec("create table t (id text primary key, job text)")
		line := database + `errors: {max: 1}
vars: {failing: "${FAILING:-}"}
feed: {name: In, iterate: {type: file, filePath: in.csv}, delta: {key: contract}}
flow:
  - script: if (work.contract == vars.failing) throw 1; console.log(work.getOperation(), work.contract)
  - {delta: db, link: {id: work.id}, map: {job: work.job}}`
		const head, rows = "contract,id,job\nc0,bo,x\n", "select id || job from t order by id"
		f.write("in.csv", head+"c1,ada,1\nc2,ada,2\n")
		f.run(line).is(report.Succeeded, "add c0|add c1|add c2")

		f.write("in.csv", head+"c1,ada,1\n")
		f.runWith(t.Context(), line, assemblyline.Options{DryRun: true}).is(report.Succeeded, "delete c2|modify c1")
		f.env["FAILING"] = "c1"
		f.run(line).is(report.Partial, "delete c2")
		same(t, f.column(rows), "ada2 box")
		delete(f.env, "FAILING")
		f.run(line).is(report.Succeeded, "delete c2|modify c1")
		same(t, f.column(rows), "ada1 box")
		f.run(line).is(report.Succeeded, "")

		f.write("in.csv", head)
		f.run(line).is(report.Succeeded, "delete c1")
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

func TestAnAccountThatIsMadeAgainSurvivesATargetWithoutLinks(t *testing.T) {
	d, f := testservers.OpenLDAP(t), newFolder(t)
	change := changer(t, d)
	f.exec("create table t (id text primary key, sn text)")
	line := ldapLine(d, d.Address(), `feed: {name: In, iterate: {use: dir, changes: syncrepl}, resume: true}
flow:
  - if: work.getOperation() == "delete"
    then: [{call: {type: sql, url: "${DB}", query: "delete from t where id = :id"}, map: {id: work.uid}}]
    else: [{call: {type: sql, url: "${DB}", query: "insert or replace into t values (:id, :sn)"}, map: {id: work.uid, sn: work.sn}}]`)
	change("", "ann", "1", "bob", "2", "cy", "3")
	f.run(line).is(report.Succeeded, "")
	change("ann", "Ann", "4", "dee", "5")
	change("bob", "ann2", "6")
	change("cy", "cy", "7")
	f.run(line).is(report.Succeeded, "")
	same(t, f.column("select id || sn from t order by sn"), "Ann4 dee5 ann26 cy7")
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

func TestALoopsRowsDoNotClaimForTheRowAroundThem(t *testing.T) {
	f := newFolder(t)
	f.exec("create table t (id text primary key, seen text); create table roles (id text, role text)")
	line := database + deltaFeed + `flow:
  - {delta: db, link: {id: work.id}, map: {}}
  - name: Roles
    if: work.getOperation() != "delete"
    then:
      - name: Role
        loop: {type: formEntry, parser: lines}
        params: {entryRawData: 'work.roles.replaceAll(" ", "\n")'}
        delta: {key: line, store: work.id}
        do:
          - {delta: {use: db, table: roles}, link: {id: work.id, role: work.line}, map: {}}
          - {if: work.getOperation() == "add", then: [{update: db, link: {id: work.id}, map: {seen: work.line}}]}`
	f.write("in.csv", "id,roles\nal,admin user\nbo,user\n")
	f.run(line).is(report.Succeeded, "")
	f.write("in.csv", "id,roles\nal,user\n")
	f.run(line).is(report.Succeeded, "")
	same(t, f.column(allIDs)+" "+f.column("select role from roles where id = 'al'"), "al user")
}

func TestALoopOverTheTargetKeepsNoLeaver(t *testing.T) {
	f := newFolder(t)
	f.exec("create table t (id int primary key, name text)")
	line := database + `flow:
  - {name: In, loop: {type: file, filePath: in.csv}, delta: {key: id}, do: [{delta: db, link: {id: work.id}, map: {}}]}
  - {loop: db, do: [{update: db, link: {id: work.id}, map: {name: {value: Default}}}]}`
	for _, count := range []int{3, 2} {
		f.write("in.csv", people(count))
		f.run(line).is(report.Succeeded, "")
	}
	same(t, f.column(allIDs), "1 2")
}

func TestALeaverGoesWhenTheLastRowStopsWritingToThem(t *testing.T) {
	f := newFolder(t)
	f.exec("create table t (id int primary key, name text)")
	line := database + deltaFeed + `flow:
  - script: console.log(work.getOperation(), work.id)
  - {delta: db, link: {id: work.id}, map: {}}
  - {if: work.boss, then: [{update: db, link: {id: work.boss}, map: {name: {value: Boss}}}]}`
	for _, day := range [][3]string{
		{"1,\n2,1\n3,\n", "add 1|add 2|add 3", "1 2 3"},
		{"2,1\n3,\n", "delete 1|modify 2", "1 2 3"},
		{"2,1\n3,\n", "", "1 2 3"},
		{"1,\n2,1\n3,\n", "modify 1", "1 2 3"},
		{"2,1\n3,\n", "delete 1|modify 2", "1 2 3"},
		{"2,3\n3,\n", "modify 2|delete 1", "2 3"},
		{"2,3\n3,\n", "", "2 3"},
	} {
		f.write("in.csv", "id,boss\n"+day[0])
		f.run(line).is(report.Succeeded, day[1])
		same(t, f.column(allIDs), day[2])
	}
}

func TestAClaimEndsWithItsEntry(t *testing.T) {
	f := newFolder(t)
	f.exec("create table t (serial integer primary key, id text)")
	line := database + deltaFeed + `flow: [{script: 'if (work.ended) work.setOperation("delete")'}, {delta: db, link: {id: work.id}, map: {}}]`
	for _, rows := range []string{"bo,\n", "bo,yes\n", "bo,yes\ncy,\n", "bo,yes\n"} {
		f.write("in.csv", "id,ended\nal,\n"+rows)
		same(t, f.run(line).is(report.Succeeded, "").Cycles < 3, true)
	}
	same(t, f.column(allIDs), "al")
}

func TestAKeyThatChangesCaseAndBackIsMatchedAsTheTargetDoes(t *testing.T) {
	for _, logins := range [][2]string{{"al", "AL"}, {"AL", "al"}, {"Al", "aL"}} {
		for _, collation := range []string{"nocase", "binary"} {
			f := newFolder(t)
			f.exec("create table t (id text primary key collate " + collation + ")")
			line := database + deltaFeed + "errors: {max: 1}\nflow: [{delta: db, link: {id: work.id}, map: {id: work.id}}]"
			for _, rows := range []string{logins[0] + ",1\n", logins[1] + ",1\n,withholds\n", logins[0] + ",1\n"} {
				f.write("in.csv", "id,n\n"+rows)
				same(t, f.run(line).err, nil)
			}
			same(t, f.column(allIDs), logins[0])
		}
	}
}

func TestASparedDeleteRevokesNothing(t *testing.T) {
	const line = database + `feed: {name: In, iterate: {type: file, filePath: in.csv}, delta: {key: contract}}
flow:
  - {delta: db, link: {id: work.id}, map: {}}
  - if: work.getOperation() == "delete"
    then:
      - {call: {type: sql, url: "${DB}", query: "insert into log values ('revoke ' || :id)"}, map: {id: work.id}}
      - {call: {type: sql, url: "${DB}", query: "insert into log values ('end ' || :c)"}, map: {c: work.contract}}
      - {delete: {use: db, table: badges}, link: {id: work.id}}`
	const head, left = "contract,id\nc0,bo\n", "select what from log union all select 'badge' from badges"
	f := newFolder(t)
	f.exec("create table t (id text primary key); create table log (what text); create table badges (id text); insert into badges values ('ada')")
	f.write("in.csv", head+"c1,ada\nc2,ada\n")
	f.run(line).is(report.Succeeded, "")
	f.write("in.csv", head+"c2,ada\n")
	f.run(line).is(report.Succeeded, "")
	same(t, f.column(left), "end c1 badge")
	f.write("in.csv", head)
	f.run(line).is(report.Succeeded, "")
	same(t, f.column(left), "end c1 revoke ada end c2")
}

func TestASoftDeleteHeedsClaims(t *testing.T) {
	const line = database + `feed: {name: In, iterate: {type: file, filePath: in.csv}, delta: {key: contract, maxDeletes: 100%}}
flow:
  - script: |
      work.active = work.getOperation() == "delete" ? 0 : 1
      work.change = {add: 1, modify: 0, delete: -1}[work.getOperation()]
      work.setOperation("modify")
  - {update: {use: db, table: sums}, link: {id: '"all"'}, map: {n: current.n + work.change}}
  - {VERB: db, link: {id: work.id}, map: {active: work.active}}`
	const head, state = "contract,id\nc0,bo\n", "select id || active from t union all select n from sums"
	for _, verb := range []string{"update", "delta"} {
		f, line := newFolder(t), strings.Replace(line, "VERB", verb, 1)
		f.exec("create table t (id text primary key, active int); create table sums (id text primary key, n int); insert into sums values ('all', 0)")
		for _, day := range [][2]string{{"c1,ada\nc2,ada\nc3,ada\n", "bo1 ada1 4"}, {"c2,ada\nc3,ada\n", "bo1 ada1 3"}, {"", "bo1 ada0 1"}, {"", "bo1 ada0 1"}} {
			f.write("in.csv", head+day[0])
			f.run(line).is(report.Succeeded, "")
			same(t, f.column(state), day[1])
		}
	}
}
