package assemblyline_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/loopline/loopline/assemblyline/report"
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
	f.run(lower).is(report.Failed, "").says("would repeat", "--accept People")
	same(t, f.accept(lower, "People"), nil)
	f.run(lower).is(report.Succeeded, "")
	same(t, f.read("news.csv")+f.column("select name from t order by id"), "id\n1\n2\n3\n4\nP1 P2 P3 p4")
}
