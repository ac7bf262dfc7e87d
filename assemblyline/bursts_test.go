package assemblyline_test

import (
	"testing"
	"time"

	"github.com/loopline/loopline/assemblyline"
	"github.com/loopline/loopline/assemblyline/report"
	"github.com/loopline/loopline/internal/testservers"
)

// Each new entry of the directory makes the line read the export again.
func TestALoopsDeltaStartsAfreshInEachBurst(t *testing.T) {
	d, f := testservers.OpenLDAP(t), newPostgresFolder(t)
	change := changer(t, d)
	f.exec("create table t (id text primary key, v text)")
	line := ldapLine(d, d.Address(), `
feed: {name: In, iterate: {use: dir, changes: syncrepl, follow: true}, resume: true}
flow:
  - name: Rows
    loop: {type: file, filePath: in.csv}
    delta: {key: id}
    do: [{name: Save, delta: {type: sql, url: "${DB}", table: t}, link: {id: work.id}, map: {v: work.v}}]`)
	burst := func(uid, rows string) {
		f.write("in.csv", "id,v\n"+rows)
		change("", uid, uid)
	}
	reaches := func(want string) {
		const rows = "select id || v from t order by id"
		for start := time.Now(); f.column(rows) != want && time.Since(start) < 10*time.Second; {
			time.Sleep(10 * time.Millisecond)
		}
		same(t, f.column(rows), want)
	}
	burst("first", "1,a\n2,a\n3,a\n")
	stop, done := make(chan struct{}), make(chan ran, 1)
	go func() { done <- f.runWith(t.Context(), line, assemblyline.Options{Stop: stop}) }()
	reaches("1a 2a 3a")
	burst("second", "1,b\n3,a\n4,a\n")
	reaches("1b 3a 4a")
	burst("third", "1,a\n2,c\n3,a\n")
	reaches("1a 2c 3a")
	close(stop)
	same(t, (<-done).is(report.Interrupted, "").Step("Save").Unchanged, 0)
}
