package assemblyline_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/loopline/loopline/assemblyline"
	"github.com/loopline/loopline/assemblyline/report"
	"github.com/loopline/loopline/entry"
)

const syncPeople = database + deltaFeed + "flow:\n  - {name: Save, delta: db, link: {id: work.id}, map: {name: work.name}}\n"

func syncedFolder(t *testing.T, line string) *folder {
	f := newFolder(t)
	f.exec("create table t (id int primary key, name text); create table u (id int primary key, name text)")
	f.write("in.csv", people(3))
	same(t, f.run(line).Cycles, 3)
	return f
}

func (f *folder) accept(yaml, step string) error {
	line, err := f.load(yaml)
	if err != nil {
		return err
	}
	return line.AcceptState(f.t.(*testing.T).Context(), step)
}

func TestAChangedMapOffersEveryoneAndStillDeletes(t *testing.T) {
	f := syncedFolder(t, syncPeople)
	same(t, f.run(strings.Replace(syncPeople, "{name: work.name}", "{NAME: 'work.name /* as it is */'}", 1)+"# a comment").Cycles, 0)
	f.write("in.csv", people(2))
	lower := strings.Replace(syncPeople, "work.name", "work.name.toLowerCase()", 1)
	same(t, f.run(lower).is(report.Succeeded, "").Step("Save"), report.Counts{Found: 3, Modified: 2, Deleted: 1})
	same(t, f.run(lower).Cycles, 0)
	same(t, f.run(syncPeople).Cycles, 2)
}

func TestASnapshotMovesWithItsFolder(t *testing.T) {
	f := syncedFolder(t, syncPeople)
	moved := filepath.Join(t.TempDir(), "moved")
	same(t, os.CopyFS(moved, os.DirFS(f.dir)), nil)
	f.dir = moved
	same(t, f.run(syncPeople).is(report.Succeeded, "").Cycles, 0)
}

func TestASnapshotIsRefusedForAnotherTarget(t *testing.T) {
	f := syncedFolder(t, syncPeople)
	other := strings.Replace(syncPeople, "table: t", "table: u", 1)
	f.exec("insert into u select * from t")
	f.write("in.csv", people(2))
	f.run(other).is(report.Failed, "").says("--reset People", "--accept People")
	same(t, f.column("select count(*) from u"), "3")
	same(t, strings.Contains(fmt.Sprint(f.accept(other, "Save")), "People"), true)
	same(t, f.accept(other, "People"), nil)
	same(t, f.run(other).is(report.Succeeded, "").Cycles, 1)
	same(t, f.column("select id from u union all select count(*) from t"), "1 2 3")
}

func TestAChangedMapDoesNotRepeatAnAdd(t *testing.T) {
	line := syncPeople + "  - {add: {type: file, filePath: news.csv, append: true}, map: {id: work.id}}\n"
	f := syncedFolder(t, line)
	f.run(strings.Replace(line, "news.csv", "tomorrow.csv", 1)).is(report.Succeeded, "")
	lower := strings.Replace(line, "work.name", "work.name.toLowerCase()", 1)
	f.write("in.csv", people(4))
	f.run(strings.Replace(line, "delta: {key: id}", `map: {"*": true, also: conn.name}, delta: {key: id}`, 1)).is(report.Failed, "").says("would repeat")
	f.run(lower).is(report.Failed, "").says("would repeat", "--accept People")
	same(t, f.accept(lower, "People"), nil)
	f.run(lower).is(report.Succeeded, "")
	same(t, f.read("news.csv")+f.column("select name from t order by id"), "id\n1\n2\n3\n4\nP1 P2 P3 p4")
}

func TestChangedCodeOffersEveryone(t *testing.T) {
	const line = database + deltaFeed + `vars: {day: 1}
scripts: [lib.js]
hooks: {prolog: vars.suffix = "a", epilog: task.logmsg("done")}
flow:
  - script: work.name = tidy(work.name) + vars.suffix /* a comment */
  - {if: work.id == "8", then: [skipEntry]}
  - if: work.id != "9"
    then:
      - name: Save
        delta: {use: db, where: "id > -${day}"}
        link: {id: work.id}
        map: {name: work.name}
        hooks: {beforeModify: conn.name += ""}`
	for _, edit := range []struct {
		old, with string
		cycles    int
	}{
		{"day: 1", "day: 2", 3}, {"/* a comment */", "; console.debug(1)", 0}, {`"done"`, `"over"`, 0}, {"flow:", "flow:\n  - script: task.logmsg('x')", 0},
		{"return 1", "return 2", 0}, {"name.trim()", "name.toLowerCase()", 3}, {"+ vars.suffix", "", 3}, {`suffix = "a"`, `suffix = "b"`, 3},
		{`"8"`, `"7"`, 3}, {`"9"`, `"7"`, 3}, {"id > -", "id >= -", 3}, {`+= ""`, `+= "!"`, 3},
	} {
		const lib = "function tidy(name) { return name.trim() }\nfunction unused() { return 1 }"
		f := newFolder(t)
		f.exec("create table t (id int primary key, name text)")
		f.write("in.csv", people(3))
		f.write("lib.js", lib)
		f.run(line).is(report.Succeeded, "")
		f.write("lib.js", strings.Replace(lib, edit.old, edit.with, 1))
		for _, want := range []int{edit.cycles, 0} {
			if got := f.run(strings.Replace(line, edit.old, edit.with, 1)).is(report.Succeeded, "").Cycles; got != want {
				t.Errorf("with %s in place of %s: %d cycles, want %d", edit.with, edit.old, got, want)
			}
		}
	}
}

func TestAnEditedVariableOffersEveryoneAndARunsOwnValueDoesNot(t *testing.T) {
	const line = database + deltaFeed + `vars: {top: org, domain: "old.${top}", sites: {a: 1, b: 2}, day: "${DAY}", note: hello, password: first-one, folder: out}
flow:
  - script: task.logmsg(vars.note)
  - if: vars.sites.a && vars.password
    then: [{name: Save, delta: db, link: {id: work.id}, map: {name: work.name + "@" + vars.domain + vars.day}}]`
	for _, edit := range []struct {
		old, with, want string
		cycles          int
	}{
		{"old.", "new.", "P1@new.org1", 3}, {"top: org", "top: net", "P1@old.net1", 3}, {"a: 1", "a: 3", "P1@old.org1", 3},
		{"a: 1, b: 2", "b: 2, a: 1", "P1@old.org1", 0}, {"hello", "bye", "P1@old.org1", 0}, {"first-one", "second-one", "P1@old.org1", 0},
		{"folder: out", "folder: done", "P1@old.org1", 0},
	} {
		f := newFolder(t)
		f.exec("create table t (id int primary key, name text)")
		f.write("in.csv", people(3))
		f.env["DAY"] = "1"
		f.run(line).is(report.Succeeded, "")
		edited := strings.Replace(line, edit.old, edit.with, 1)
		if got := f.run(edited).is(report.Succeeded, "").Cycles; got != edit.cycles {
			t.Errorf("with %s in place of %s: %d cycles, want %d", edit.with, edit.old, got, edit.cycles)
		}
		f.env["DAY"] = "2"
		same(t, f.runWith(t.Context(), edited, assemblyline.Options{Vars: map[string]entry.Value{"domain": entry.Text("x")}}).Cycles, 0)
		same(t, f.column("select name from t where id = 1"), edit.want)
	}
}

func TestAnEditReachesEveryoneByAnyWay(t *testing.T) {
	const (
		save   = `{delta: db, link: {id: work.id}, map: {name: work.v}}`
		lookUp = `link: {k: '"k"'}, map: {v: conn.v}}, ` + save + `]`
	)
	for name, line := range map[string]string{
		"a computed name": deltaFeed + `flow: [{set: {v: 'vars["xy".slice(0, 1)]'}}, ` + save + `]`,
		"all of vars":     deltaFeed + `flow: [{set: {v: 'Object.values(vars)[0]'}}, ` + save + `]`,
		"a called line":   deltaFeed + `flow: [{line: called.yaml, reply: {v: conn.v}}, ` + save + `]`,
		"entries":         deltaFeed + `flow: [{lookup: {type: memory, entries: [{k: k, v: aaa}]}, ` + lookUp,
		"args":            deltaFeed + `flow: [{lookup: {type: sql, url: "${DB}", query: "select 'k' as k, :v as v", args: {v: "${x}"}}, ` + lookUp,
		"params":          deltaFeed + `flow: [{lookup: {type: sql, url: "${DB}", query: "select 'k' as k, :v as v", args: {v: ""}}, params: {args.v: vars.x}, ` + lookUp,
		"before a loop":   `flow: [{set: {v: vars.x}}, {name: People, loop: {type: file, filePath: in.csv}, delta: {key: id}, do: [` + save + `]}]`,
	} {
		t.Run(name, func(t *testing.T) {
			f := newFolder(t)
			f.exec("create table t (id int primary key, name text)")
			f.write("in.csv", people(2))
			for _, value := range []string{"aaa", "bbb"} {
				f.write("called.yaml", "vars: {y: "+value+", z: none}\nhooks: {prolog: vars.z = vars.y}\nflow: [{set: {v: vars.z}}]")
				f.run(strings.ReplaceAll(database+"vars: {x: aaa}\n"+line, "aaa", value)).is(report.Succeeded, "")
				same(t, f.column("select distinct name from t"), value)
			}
		})
	}
}

func TestATokenInAPathIsNoPartOfTheState(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `[{"id": "1"}, {"id": "2"}]`) }))
	defer server.Close()
	const line = "state: ${DB}\n" + deltaFeed + `flow: [{delta: {type: http, url: "${API}/${API_TOKEN}/users", item: {id: id}}, link: {id: work.id}, map: {}}]`
	f := newFolder(t)
	f.write("in.csv", people(2))
	f.env["API"], f.env["API_TOKEN"] = server.URL, "first-token"
	same(t, f.run(line).is(report.Succeeded, "").Cycles, 2)
	f.env["API_TOKEN"] = "second-token"
	same(t, f.run(line).is(report.Succeeded, "").Cycles, 0)
	f.run(strings.Replace(line, "users", "groups", 1)).is(report.Failed, "").says("--accept")
	stored := f.read("t.db") + f.read("t.db-wal")
	same(t, strings.Contains(stored, "/users") && !strings.Contains(stored, "-token"), true)

	f = newFolder(t)
	f.write("in.csv", people(2))
	f.write("address", server.URL+"/first-token/users")
	f.run(strings.Replace(line, "${API}/${API_TOKEN}/users", "${file:address}", 1)).is(report.Succeeded, "")
	same(t, strings.Contains(f.read("t.db")+f.read("t.db-wal"), "-token"), false)
}
