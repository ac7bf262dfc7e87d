package assemblyline_test

import (
	"strings"
	"testing"

	"github.com/loopline/loopline/assemblyline/report"
)

func TestARowWithoutACursorIsABadRecordUntilItHasOne(t *testing.T) {
	const line = `errors: {max: 1, rejects: rejects.jsonl}
feed: {name: Rows, iterate: {type: sql, url: "${DB}", table: t, cursor: changed}, resume: true}
flow: [{script: console.log(work.id)}]`
	onBothDatabases(t, func(t *testing.T, f *folder) {
		f.exec("create table t (id text primary key, changed timestamp)")
		f.exec("insert into t values ('a', '2024-01-01 00:00:00'), ('b', null), ('c', '2024-01-03 00:00:00')")
		f.run(line).is(report.Partial, "a|c").says("is NULL")
		same(t, strings.Contains(f.read("rejects.jsonl"), `\"id\":\"b\"`), true)
		f.run(line).is(report.Partial, "").says("is NULL")
		f.exec("update t set changed = '2024-01-04 00:00:00' where id = 'b'")
		f.run(line).is(report.Succeeded, "b")
		f.run(line).is(report.Succeeded, "")
	})
}
