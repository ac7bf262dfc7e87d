package server_test

import (
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/loopline/loopline/cmd/internal/history"
	"github.com/loopline/loopline/cmd/internal/server"
	"github.com/loopline/loopline/cmd/internal/server/servertest"
)

// servePagedJob serves that sample's lines and its orders, after a statement has changed those.
func servePagedJob(t *testing.T, statement string) *servertest.Server {
	files := map[string]string{}
	for _, name := range []string{"timer.yaml", "process.yaml", "source.yaml", "target.yaml", "orders.sql"} {
		text, err := os.ReadFile(filepath.Join("../../../samples/paged-job", name))
		if err != nil {
			t.Fatal(err)
		}
		files[name] = string(text)
	}
	files["timer.yaml"] = strings.Replace(files["timer.yaml"], "30 2 * * *", "0 0 29 2 *", 1) // the test says when
	s := servertest.Start(t, server.Config{}, files)
	db, err := sql.Open("sqlite", filepath.Join(s.Dir, "orders.db"))
	if err == nil {
		_, err = db.Exec(files["orders.sql"] + statement)
		err = errors.Join(err, db.Close())
	}
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// contents returns the text of each file in one of the server's folders.
func contents(t *testing.T, s *servertest.Server, folder string) (texts []string) {
	paths, _ := filepath.Glob(filepath.Join(s.Dir, folder, "*"))
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		texts = append(texts, string(text))
	}
	return texts
}

func exported(first, last int) string {
	var text strings.Builder
	for id := first; id <= last; id++ {
		fmt.Fprintf(&text, `{"order":%d,"customer":"CUSTOMER %[1]d","total":%[1]d.50}`+"\n", id)
	}
	return text.String()
}

func TestTheTimerPublishesOneWholeFile(t *testing.T) {
	for rows, pages := range map[int]int{0: 1, 1: 1, 200: 3, 201: 3, 250: 3} {
		t.Run(fmt.Sprint(rows, " rows"), func(t *testing.T) {
			s := servePagedJob(t, fmt.Sprint("DELETE FROM orders WHERE status = 'shipped' AND id > ", rows))
			s.Call("POST /api/lines/timer/runs?wait=true", "").Want(200, `"status":"succeeded"`, fmt.Sprintf("exported %d orders", rows))
			if got := contents(t, s, "warehouse"); len(got) != 1 || got[0] != exported(1, rows) {
				t.Errorf("published %q", got)
			}
			if got := contents(t, s, "staging"); got != nil {
				t.Errorf("left in staging: %q", got)
			}
			s.Call("GET /api/lines/target", "").Want(200, fmt.Sprintf(`"count":%d,`, pages))
		})
	}
}

func TestAnOperatorCallsTheProcess(t *testing.T) {
	s := servePagedJob(t, "")
	var answer struct{ File string }
	s.Call("GET /oms-order-warehouse?status=open", "").Want(200, `"rows":50`).Decode(&answer)
	if got, err := os.ReadFile(filepath.Join(s.Dir, "warehouse", answer.File)); err != nil || string(got) != exported(251, 300) {
		t.Errorf("published %q, %v", got, err)
	}
}

func TestAJobThatFailsHalfWayPublishesNothing(t *testing.T) {
	s := servePagedJob(t, "UPDATE orders SET total = 'unknown' WHERE id = 150")
	if run := s.Call("POST /api/lines/timer/runs?wait=true", "").Want(200).Run(); run.Status != history.Failed {
		t.Errorf("got %+v", run.Brief)
	}
	if got := contents(t, s, "warehouse"); got != nil {
		t.Errorf("published %q", got)
	}
	if got := contents(t, s, "staging"); len(got) != 1 || got[0] != exported(1, 100) {
		t.Errorf("the first page should be staged: %q", got)
	}
	if failures := s.Runs("process"); len(failures) != 1 || !strings.Contains(failures[0].Error, "unknown") {
		t.Errorf("the history should have the cause: %+v", failures)
	}
}
