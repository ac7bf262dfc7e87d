package assemblyline_test

import (
	"testing"

	"github.com/loopline/loopline/assemblyline/report"
)

func TestApplyMakesABatchOfAddsOnlyIfThePlanHasThemAll(t *testing.T) {
	const line = "errors: {max: 1}\n" + staffFeed + `  - name: Save
    add: {type: sql, url: "${DB}", table: staff}
    each: work.ids.split(" ")
    map: {id: item, room: work.room}`
	onBothDatabases(t, func(t *testing.T, f *folder) {
		f.exec(staffTable)
		f.write("hr.csv", "room,ids\na,1 2\nb,3\n")
		r := planOf(t, f, line).lists("Save add id=1 room=a", "Save add id=2 room=a", "Save add id=3 room=b")
		r.apply(report.Succeeded)
		same(t, f.column(staffRows), "1::a 2::a 3::b")

		// The refused batch uses up nothing of the plan, so the next row may still add 4.
		f.exec("delete from staff")
		f.write("hr.csv", "room,ids\na,4 5\n")
		planOf(t, f, line).meanwhile(func() { f.write("hr.csv", "room,ids\na,4 9 5\na,4\n") }).apply(report.Partial)
		same(t, f.column(staffRows), "4::a")
	})
}

func TestApplyMakesOnlyThePlannedDeletes(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, f *folder) {
		f.exec(staffTable)
		f.exec("insert into staff (id) values ('1'), ('2'), ('3'), ('4'), ('5'), ('6'), ('7')")
		f.write("hr.csv", "id\n1\n2\n3\n4\n5\n")
		r := planOf(t, f, "errors: {max: 1}\n"+staffLine+"    prune: true\n").lists("Save delete staff id=6 id=", "Save delete staff id=7 id=")
		r.meanwhile(func() { f.write("hr.csv", "id\n2\n3\n4\n5\n") }).apply(report.Partial)
		same(t, f.column("select id from staff order by id"), "1 2 3 4 5")
	})
}

func TestApplyMovesOnlyThePlannedFiles(t *testing.T) {
	f := newFolder(t)
	f.write("a.txt", "A")
	f.write("b.txt", "B")
	f.write("hr.csv", "name\na.txt\n")
	r := planOf(t, f, staffFeed+`  - {name: Publish, move: {from: work.name, to: '"out/" + work.name'}}`)
	moved := func() string { return f.read("out/a.txt") + " " + f.read("out/b.txt") }
	same(t, moved(), "missing missing")
	f.write("hr.csv", "name\nb.txt\n")
	r.apply(report.Held)
	f.write("hr.csv", "name\na.txt\n")
	r.meanwhile(func() { f.write("hr.csv", "name\nb.txt\n") }).apply(report.Failed)
	same(t, moved(), "missing missing")
	f.write("hr.csv", "name\na.txt\n")
	r.apply(report.Succeeded)
	same(t, moved(), "A missing")
}

func TestAPlanFollowsAValueFromChanceThroughACalledLine(t *testing.T) {
	f := newFolder(t)
	f.exec(staffTable)
	f.write("room.yaml", `flow: [{set: {room: '"r" + Math.random()', title: work.title.toUpperCase()}}]`)
	f.write("hr.csv", "id,title\n1,clerk\n")
	r := planOf(t, f, staffFeed+"  - {line: room.yaml, reply: {room: conn.room, title: conn.title}}\n"+staffStep)
	f.write("hr.csv", "id,title\n1,buyer\n")
	r.apply(report.Held)
	f.write("hr.csv", "id,title\n1,clerk\n")
	r.apply(report.Succeeded)
	same(t, f.column("select title || substr(room, 1, 1) from staff"), "CLERKr")
}
