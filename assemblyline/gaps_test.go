package assemblyline_test

import (
	"testing"

	"github.com/loopline/loopline/assemblyline"
	"github.com/loopline/loopline/assemblyline/report"
)

func TestAColumnThatHasBecomeEmptyClearsNobody(t *testing.T) {
	const save = `{update: {type: sql, url: "${DB}", table: people}, link: {id: work.id}, map: {phone: work.phone}}`
	for name, line := range map[string]string{
		"on threads":          `feed: {iterate: {type: sql, url: "${DB}", table: export}}` + "\nflow: [{flowControl: {threads: 3, batch: 2}}, " + save + "]",
		"in a loop's session": `flow: [{loop: {type: sql, url: "${DB}", table: export}, do: [` + save + "]}]",
	} {
		t.Run(name, func(t *testing.T) {
			onBothDatabases(t, func(t *testing.T, f *folder) {
				const phones = "select count(phone) from people where phone <> ''"
				f.exec("create table export (id integer primary key, phone text); create table people (id integer primary key, phone text)")
				f.exec("insert into export with recursive n(i) as (select 1 union all select i + 1 from n where i < 12) select i, null from n")
				fill := func() { f.exec("delete from people; insert into people select id, '555' from export") }
				fill()
				f.run(line).is(report.Failed, "").says("phone is empty in every row", "--allow-deletes")
				same(t, f.column(phones), "12")
				f.runWith(t.Context(), line, assemblyline.Options{AllowDeletes: true}).is(report.Succeeded, "")
				same(t, f.column(phones), "0")

				fill()
				f.exec("update export set phone = '556' where id = 12")
				f.run(line).is(report.Succeeded, "")
				same(t, f.column(phones), "1")
			})
		})
	}
}
