//go:build unix

package workers_test

import (
	"fmt"
	"testing"

	"github.com/loopline/loopline/internal/testservers"
)

func TestWorkersClearNothingThatTheWholeSourceLacks(t *testing.T) {
	t.Parallel()
	s := newSite(t, testservers.PrivatePostgres(t).Fresh(t))
	s.exec("create table people (id integer primary key, phone text); insert into people select generate_series(1, 12), '555'")
	s.line(`
feed: {iterate: {type: file, filePath: in.jsonl}}
flow:
  - flowControl: {processes: 2, batch: 6}
  - {update: {use: db, table: people}, link: {id: work.id}, map: {phone: work.Phone}}`)
	rows := ""
	for id := range 11 {
		rows += fmt.Sprintf("{\"id\": %d}\n", id+1)
	}
	s.worker()
	s.write("in.jsonl", rows+`{"id": 12}`+"\n")
	s.run().ends(1, "has Phone", "--allow-deletes")
	s.expect("select count(phone) from people", "12")
	s.write("in.jsonl", rows+`{"id": 12, "Phone": "556"}`+"\n")
	s.run().ends(0)
	s.expect("select string_agg(phone, ' ') from people", "556")
}
