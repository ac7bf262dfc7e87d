package assemblyline_test

import (
	"testing"

	"github.com/loopline/loopline/assemblyline/report"
)

func TestALoopThatStopsAtItsLimitPrunesOnlyIfItSawEveryPage(t *testing.T) {
	const line = `flow:
  - pages: {type: sql, url: "${DB}", table: export}
    size: 2
    limit: 2
    onLimit: stop
    do:
      - forEach: page.entries
        do: [{update: {type: sql, url: "${DB}", table: people}, link: {id: item.id}, map: {}, prune: true}]`
	const people = "select id from people order by id"
	f := newFolder(t)
	f.exec("create table export (id integer primary key); create table people (id integer primary key)")
	f.exec("insert into export values (1), (2), (3), (4), (5); insert into people values (1), (2), (3), (4), (5), (6)")
	f.run(line).is(report.Partial, "")
	same(t, f.column(people), "1 2 3 4 5 6")
	f.exec("delete from export where id > 3")
	f.run(line).is(report.Succeeded, "")
	same(t, f.column(people), "1 2 3")
}

func TestAWhileLoopStopsAtItsLimit(t *testing.T) {
	newFolder(t).run("flow: [{while: 'true', limit: 2, onLimit: stop, do: [{script: console.log(loop.times)}]}]").is(report.Succeeded, "1|2")
}
