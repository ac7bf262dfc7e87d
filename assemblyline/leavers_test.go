package assemblyline_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-ldap/ldap/v3"

	"github.com/loopline/loopline/assemblyline"
	"github.com/loopline/loopline/assemblyline/report"
	"github.com/loopline/loopline/internal/testservers"
)

const (
	accounts = "create table t (id text primary key, enabled int, note text check (note <> 'refused'), left_on text)"
	statuses = "select id || '=' || enabled from t order by id"
)

// marking returns a line that disables leavers, with more at its top, in its Flow and in its prune.
func marking(top, before, prune string) string {
	return database + fromFile + top + `
flow:
  ` + before + `
  - name: People
    update: db
    link: {id: work.id}
    map: {enabled: {value: 1, policy: create}}
    prune: {set: {enabled: 0}, ` + prune + "}"
}

func (f *folder) export(ids string) {
	f.write("in.csv", "id\n"+strings.ReplaceAll(ids, " ", "\n")+"\n")
}

func TestRestoreUndoesOnlyTheLinesOwnMark(t *testing.T) {
	for name, way := range map[string][2]string{
		"in batches":        {"", ""},
		"one by one":        {"commit: {every: 1}", ""},
		"on threads":        {"", "- flowControl: {threads: 3}"},
		"state in target":   {"state: ${DB}", ""},
		"threads and state": {"state: ${DB}", "- flowControl: {threads: 3}"},
	} {
		t.Run(name, func(t *testing.T) {
			onBothDatabases(t, func(t *testing.T, f *folder) {
				f.exec(accounts)
				line := strings.Replace(marking(way[0], way[1], "restore: {enabled: 1, note: null}"), "{enabled: 0}", "{enabled: 0, note: {value: left}}", 1)
				day := func(ids string) { f.export(ids); f.run(line).is(report.Succeeded, "") }
				day("a b c d e")
				f.exec("update t set enabled = 0 where id in ('a', 'b')")
				day("a d e")
				f.export("a b c d e")
				same(t, f.runWith(t.Context(), line, assemblyline.Options{DryRun: true}).Changes(), 2)
				day("a b c d e")
				same(t, f.column(statuses), "a=0 b=0 c=1 d=1 e=1")
				same(t, f.column("select count(note) from t"), "0")
				f.exec("update t set enabled = 0 where id = 'c'")
				same(t, f.run(line).Changes(), 0)
			})
		})
	}
}

func TestACreatedTableHasTheTypesOfTheMark(t *testing.T) {
	f := newFolder(t)
	f.export("a")
	f.run(database+fromFile+`flow:
  - update: {use: db, create: true}
    link: {id: work.id}
    map: {level: {value: 3, when: false}, note: null}
    prune: {set: {active: false, left_on: {from: new Date(), as: date}, note: 0}}`).is(report.Succeeded, "")
	same(t, f.column("select name || '=' || type from pragma_table_info('t') order by name"), "active=BOOLEAN id=TEXT left_on=DATE level=INTEGER note=TEXT")
}

func TestTheGuardNamesAConditionThatNobodyMeets(t *testing.T) {
	f := newFolder(t)
	f.exec(accounts + "; insert into t (id) values ('a')")
	f.export("a")
	f.run(database+fromFile+"flow: [{if: work.id == null, then: [{update: db, link: {id: work.id}, prune: true}]}]").
		is(report.Failed, "").says("a condition took every entry past this step")
}

func TestARestoreThatIsUndoneComesAgain(t *testing.T) {
	f := newFolder(t)
	f.exec(accounts)
	line := marking("errors: {max: 1}", "", "restore: {enabled: 1}") + "\n  - script: if (work.id == '%s') throw 1"
	for _, ids := range []string{"a b", "a"} {
		f.export(ids)
		f.run(fmt.Sprintf(line, "")).is(report.Succeeded, "")
	}
	f.export("a b")
	f.run(fmt.Sprintf(line, "b")).is(report.Partial, "")
	same(t, f.column(statuses), "a=1 b=0")
	f.run(fmt.Sprintf(line, "")).is(report.Succeeded, "")
	same(t, f.column(statuses), "a=1 b=1")
}

func TestAMarkThatWasNotMadeIsNotTheLines(t *testing.T) {
	f := newFolder(t)
	f.exec(accounts + "; insert into t (id, enabled) values ('a', 1), ('b', 1), ('c', 1)")
	line := marking("", "", "restore: {enabled: 1}")
	f.export("a")
	f.run(line+"\n    hooks: {afterModify: throw 1}").is(report.Failed, "")
	f.exec("update t set enabled = 0")
	f.export("a b c")
	same(t, f.run(line).is(report.Succeeded, "").Changes(), 0)
}

func TestAMarkIsRememberedThoughAReplacedFileNeverAppears(t *testing.T) {
	f := newFolder(t)
	f.exec(accounts + "; insert into t (id, enabled) values ('a', 1), ('b', 1)")
	line := marking("hooks: {epilog: throw 1}", "- add: {type: file, filePath: out.csv}", "restore: {enabled: 1}")
	for _, day := range [][2]string{{"a", "a=1 b=0"}, {"a b", "a=1 b=1"}} {
		f.export(day[0])
		f.run(line).is(report.Failed, "")
		same(t, f.column(statuses), day[1])
	}
	f.exec("update t set enabled = 0")
	same(t, f.run(line).Changes(), 0)
}

func TestANewEntryInheritsNoMark(t *testing.T) {
	f := newFolder(t)
	f.exec(accounts + "; insert into t (id, enabled) values ('a', 1), ('b', 1)")
	line := marking("", "", "restore: {enabled: 1}")
	f.export("a")
	f.run(line).is(report.Succeeded, "")
	f.exec("delete from t where id = 'b'")
	f.export("b a")
	f.runWith(t.Context(), line, assemblyline.Options{Limit: 1}).is(report.Succeeded, "")
	f.exec("update t set enabled = 0")
	same(t, f.run(line).Changes(), 0)
}

func TestDeleteAfter(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, f *folder) {
		f.exec(accounts + `; insert into t values ('a', 1, null, null), ('b', 1, null, '2001-01-01'), ('c', 0, null, '2001-01-01'),
			('d', 0, null, null), ('e', 0, null, 'long ago')`)
		line := marking("", "", "deleteAfter: %s, since: current.left_on") + "\n    hooks: {afterDelete: console.log(current.id)}"
		f.export("a")
		// The date of b is not looked at, since the line itself marks b.
		f.run(fmt.Sprintf(line, "90d")).is(report.Succeeded, "c").says("since", "long ago")
		f.run(fmt.Sprintf(line, "90d")).is(report.Succeeded, "")
		f.runWith(t.Context(), fmt.Sprintf(line, "1ns"), assemblyline.Options{Limit: 1}).is(report.Succeeded, "")

		f.exec("update t set left_on = null")
		if err := os.RemoveAll(filepath.Join(f.dir, ".loopline")); err != nil {
			t.Fatal(err)
		}
		f.run(fmt.Sprintf(line, "1ns")).is(report.Succeeded, "")
		f.export("a d")
		f.run(fmt.Sprintf(line, "1ns")).is(report.Succeeded, "b|e")
		f.export("a")
		f.run(fmt.Sprintf(line, "1ns")).is(report.Succeeded, "")
		same(t, f.column(statuses), "a=1 d=0")
	})
}

func TestTheGuardCountsOverdueLeaversApart(t *testing.T) {
	for name, c := range map[string]struct {
		staying, leaving, overdue int
		status                    report.Status
	}{
		"each kind is few":          {2, 3, 3, report.Succeeded},
		"overdue are few among all": {6, 0, 5, report.Succeeded},
		"overdue are many":          {3, 0, 4, report.Failed},
		"leavers are many":          {3, 4, 3, report.Failed},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFolder(t)
			f.exec(accounts)
			for i := 1; i <= c.staying+c.leaving+c.overdue; i++ {
				f.exec(fmt.Sprintf("insert into t values (%d, %t, null, '2001-01-01')", i, i <= c.staying+c.leaving))
			}
			f.write("in.csv", people(c.staying))
			changes := f.run(marking("", "", "deleteAfter: 90d, since: current.left_on")).is(c.status, "").Changes()
			same(t, changes == c.leaving+c.overdue, c.status == report.Succeeded)
		})
	}
}

func TestDespiteErrors(t *testing.T) {
	const bad = "{from: work.n, as: int}"
	for name, c := range map[string]struct {
		feedMap, before string
		marks           bool
	}{
		"before the link":             {"", "- set: {n: " + bad + "}", true},
		"on threads":                  {"", "- flowControl: {threads: 2}\n  - set: {n: " + bad + "}", true},
		"before flowControl":          {"", "- set: {n: " + bad + "}\n  - flowControl: {threads: 2}", true},
		"in the feed's map":           {"{id: conn.id, n: {as: int}}", "", true},
		"in an inner loop":            {"", "- {forEach: [1], do: [{set: {n: " + bad + "}}]}", true},
		"after the key was worked on": {"", "- set: {id: work.id.trim()}\n  - set: {n: " + bad + "}", true},
		"before the feed has the key": {"{n: {as: int}, id: conn.id}", "", false},
		"before an item sets the key": {"", "- set: {n: " + bad + ", id: work.id.trim()}", false},
		"before a script sets it":     {"", "- set: {n: " + bad + "}\n  - script: work.id = work.id.trim()", false},
		"in a script that sets it":    {"", "- script: if (work.n == 'x') throw 1; work.id = work.id.trim()", false},
		"passed over":                 {"", "- {if: work.n == 'x', then: [skipEntry]}", false},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFolder(t)
			f.exec(accounts + "; insert into t (id, enabled) values ('a', 1), ('b', 1), ('c', 1)")
			f.write("in.csv", "id,n\na,1\nb,x\n")
			line := marking("errors: {max: 1}", c.before, "despiteErrors: true")
			if c.feedMap != "" {
				line = strings.Replace(line, fromFile, "feed: {iterate: {type: file, filePath: in.csv}, map: "+c.feedMap+"}\n", 1)
			}
			f.run(line).is(report.Partial, "")
			same(t, f.column(statuses), map[bool]string{true: "a=1 b=1 c=0", false: "a=1 b=1 c=1"}[c.marks])
		})
	}
}

func TestLeaversAreChecked(t *testing.T) {
	f := newFolder(t)
	for line, want := range map[string]string{
		strings.Replace(marking("", "", "restore: {enabled: 1}"), "set: {enabled: 0}, ", "", 1): "restore goes with set",
		strings.Replace(marking("", "", "deleteAfter: 1d"), "set: {enabled: 0}, ", "", 1):       "deleteAfter goes with set",
		strings.Replace(marking("", "", "despiteErrors: true"), "set: {enabled: 0}, ", "", 1):   "despiteErrors goes with set",
		strings.Replace(marking("", "", "deleteAfter: 1d"), "{enabled: 0}", "{}", 1):            "changes something",
		marking("", "", "since: current.left_on"):                                               "since goes with deleteAfter",
		marking("", "- flowControl: {processes: 2}", "restore: {enabled: 1}"):                   "use threads",
	} {
		if _, err := f.load(line); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q for\n%s", err, want, line)
		}
	}
	f.exec(accounts)
	f.export("a")
	f.runWith(context.Background(), marking("", "", "restore: {note: work.tilte}"), assemblyline.Options{}).is(report.Failed, "").says("work.tilte cannot be there")
}

func TestRecordedLeaversAreRestoredAndDeleted(t *testing.T) {
	r := recorded{newFolder(t), t}
	r.exec(r.fixture("leavers-format-2.sql"))
	r.write("staff.csv", "id\nada\nbob\ndee\n")
	r.run(r.fixture("leavers.yaml")).is(report.Succeeded, "")
	same(t, r.column("select id || '=' || enabled from staff order by id"), "ada=1 bob=1 dee=0")
}

func TestAnEarlierStateTakesLeavers(t *testing.T) {
	onRecordedState(t, func(t *testing.T, r recorded) {
		r.exec("create table staff (id text primary key, enabled integer); insert into staff values ('ada', 1), ('bob', 1)")
		for _, day := range [][2]string{{"id\nada\n", "1 0"}, {"id\nada\nbob\n", "1 1"}} {
			r.write("staff.csv", day[0])
			r.rehearse("leavers.yaml").is(report.Succeeded, "")
			same(t, r.column("select enabled from staff order by id"), day[1])
		}
	})
}

func TestAMarkThatHidesTheLeaverFailsAndIsRemembered(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, f *folder) {
		f.exec(accounts + "; insert into t (id, enabled) values ('a', 1), ('b', 1), ('c', 1), ('d', 1)")
		whole := marking("", "", "restore: {enabled: 1}")
		narrow := strings.Replace(whole, "update: db", "update: {use: db, where: enabled = 1}", 1)
		f.export("a b")
		f.run(narrow).is(report.Failed, "").says("restore and deleteAfter cannot reach it")
		same(t, f.column(statuses), "a=1 b=1 c=0 d=0")
		f.run(narrow).is(report.Succeeded, "")
		f.export("a b c")
		f.run(whole).is(report.Succeeded, "")
		same(t, f.column(statuses), "a=1 b=1 c=1 d=0")
	})
}

func TestAMoveOutOfBaseFailsOnlyALineThatMustComeBackToTheLeaver(t *testing.T) {
	for more, status := range map[string]report.Status{"": report.Succeeded, ", deleteAfter: 9d": report.Partial} {
		d, f := testservers.OpenLDAP(t), newFolder(t)
		line := ldapLine(d, d.Address(), "errors: {max: 5}\n"+fromFile+`flow:
  - name: People
    update: {use: dir, base: 'ou=staff,`+d.Base+`'}
    link: {uid: work.id}
    map: {$dn: 'dn`+"`uid=${work.id},ou=staff,"+d.Base+"`"+`', objectClass: [inetOrgPerson], cn: work.id, sn: work.id}
    prune: {set: {$dn: 'dn`+"`uid=${current.uid},"+d.Base+"`'}"+more+"}")
		unit := ldap.NewAddRequest("ou=staff,"+d.Base, nil)
		unit.Attribute("objectClass", []string{"organizationalUnit"})
		same(t, d.Admin(t).Add(unit), nil)
		f.export("a b c")
		f.run(line).is(report.Succeeded, "")
		f.export("a b")
		same(t, f.run(line).is(status, "").Changes(), 1)
	}
}
