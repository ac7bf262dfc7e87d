package history_test

import (
	"database/sql"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/loopline/loopline/cmd/internal/history"
	"github.com/loopline/loopline/connector/sqlconn/postgres"
	"github.com/loopline/loopline/connector/sqlconn/sqlite"
	"github.com/loopline/loopline/internal/sqltx"
	"github.com/loopline/loopline/internal/testservers"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func same[T any](t *testing.T, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("-want +got:\n%s", diff)
	}
}

func open(t *testing.T, db sqltx.Database) *history.History {
	t.Helper()
	h, err := history.Open(t.Context(), db)
	check(t, err)
	t.Cleanup(func() { check(t, h.Close()) })
	return h
}

func newRun(line string, status history.Status) *history.Run {
	return &history.Run{Brief: history.Brief{Line: line, Status: status, Trigger: history.ByHand, Started: time.Now().UTC()}}
}

func ids(t *testing.T, h *history.History, q history.Query) (ids []int64) {
	t.Helper()
	runs, err := h.Runs(t.Context(), q)
	check(t, err)
	for _, run := range runs {
		ids = append(ids, run.ID)
	}
	return ids
}

func TestOnBothDatabases(t *testing.T) {
	server := testservers.PrivatePostgres(t)
	for name, test := range map[string]func(*testing.T, sqltx.Database){
		"paging and retention": testPagingAndRetention, "claims": testClaims, "ticks": testTicks, "counts": testCounts,
		"reviews": testReviews, "plans": testPlans,
	} {
		t.Run(name+"/sqlite", func(t *testing.T) { test(t, sqlite.File(filepath.Join(t.TempDir(), "new", "history.db"))) })
		t.Run(name+"/postgres", func(t *testing.T) { test(t, postgres.URL(server.Fresh(t))) })
	}
	t.Run("servers share a serializable database", func(t *testing.T) {
		db := postgres.URL(server.Fresh(t) + "&default_transaction_isolation=serializable")
		var servers sync.WaitGroup
		errs := make([]error, 4)
		for i := range errs {
			servers.Go(func() { errs[i] = serveTicks(t, db, 20) })
		}
		servers.Wait()
		check(t, errors.Join(errs...))
		lines, err := open(t, db).Lines(t.Context())
		check(t, err)
		same(t, 80, lines["api"].Requests)
	})
	t.Run("a claim outlasts a restart", func(t *testing.T) {
		db := postgres.URL(server.Fresh(t))
		h, run := open(t, db), newRun("sync", history.Running)
		claim, err := h.Begin(t.Context(), run)
		check(t, err)
		defer claim.Release()
		check(t, server.Restart())
		for attempt := 0; claim.Keep(t.Context(), run.ID) != nil; attempt++ {
			if attempt == 5 {
				t.Fatal("the claim was not renewed")
			}
		}
		if _, err := open(t, db).Begin(t.Context(), newRun("sync", history.Running)); !errors.Is(err, history.ErrBusy) {
			t.Fatalf("got %v", err)
		}
		same(t, []int64{run.ID}, ids(t, h, history.Query{Status: history.Running, Limit: 9}))
	})
}

// serveTicks opens a history, and then takes a tick and counts a request that many times.
func serveTicks(t *testing.T, db sqltx.Database, times int) error {
	h, err := history.Open(t.Context(), db)
	if err != nil {
		return err
	}
	for i := range int64(times) {
		_, tickErr := h.TakeTick(t.Context(), "api", "@every 1s", time.Unix(i+1, 0))
		err = errors.Join(err, tickErr, h.AddRequests(t.Context(), "api", history.Requests{Count: 1}))
	}
	return errors.Join(err, h.Close())
}

func testPagingAndRetention(t *testing.T, db sqltx.Database) {
	h := open(t, db)
	old, long := newRun("b", history.Failed), newRun("b", history.Running)
	old.Started, long.Started = old.Started.Add(-48*time.Hour), long.Started.Add(-48*time.Hour)
	old.Error = "a NUL \x00 is kept"
	for _, run := range []*history.Run{
		old, long, newRun("a", history.Succeeded), newRun("a", history.Failed), newRun("a", history.Succeeded),
		newRun("a", history.Skipped), newRun("a", history.Skipped), newRun("a", history.Skipped),
	} {
		check(t, h.Add(t.Context(), run))
	}
	got, err := h.Run(t.Context(), old.ID)
	check(t, err)
	same(t, old, got)
	same(t, []int64{8, 7}, ids(t, h, history.Query{Limit: 2}))
	same(t, []int64{4, 3}, ids(t, h, history.Query{Line: "a", Before: 5, Limit: 9}))
	same(t, []int64{4, 1}, ids(t, h, history.Query{Status: history.Failed, Limit: 9}))
	same(t, []int64{5}, ids(t, h, history.Query{Not: history.Skipped, Limit: 1}))

	check(t, h.Trim(t.Context(), history.Retention{Age: 24 * time.Hour, Runs: 2}))
	same(t, []int64{8, 7, 5, 4, 2}, ids(t, h, history.Query{Limit: 9}))
	if _, err := h.Run(t.Context(), old.ID); !errors.Is(err, history.ErrNoRun) {
		t.Fatalf("got %v", err)
	}
}

func testClaims(t *testing.T, db sqltx.Database) {
	first, run := open(t, db), newRun("sync", history.Running)
	claim, err := first.Begin(t.Context(), run)
	check(t, err)
	second := open(t, db)
	for _, h := range []*history.History{first, second} {
		if _, err := h.Begin(t.Context(), newRun("sync", history.Running)); !errors.Is(err, history.ErrBusy) {
			t.Fatalf("got %v", err)
		}
	}
	for _, how := range []history.Stop{history.AtOnce, history.AfterCycle} {
		underWay, err := second.AskToStop(t.Context(), run.ID, how)
		check(t, err)
		same(t, true, underWay)
	}
	run.Cycles = 7
	how, err := first.Save(t.Context(), run)
	check(t, err)
	same(t, history.AtOnce, how)

	claim.Release() // with no outcome saved, as in a crash
	check(t, second.Recover(t.Context(), 0))
	got, err := second.Run(t.Context(), run.ID)
	check(t, err)
	if got.Status != history.Interrupted || got.Cycles != 7 || got.Stopping || !strings.Contains(got.Error, "server ended") {
		t.Fatalf("got %+v", got.Brief)
	}
}

func testTicks(t *testing.T, db sqltx.Database) {
	servers := []*history.History{open(t, db), open(t, db), open(t, db)}
	var taken atomic.Int32
	for tick := range int64(10) {
		var racing sync.WaitGroup
		for _, h := range servers {
			racing.Go(func() {
				if mine, err := h.TakeTick(t.Context(), "sync", "@every 1s", time.Unix(tick+1, 0)); err != nil {
					t.Error(err)
				} else if mine {
					taken.Add(1)
				}
			})
		}
		racing.Wait()
	}
	same(t, 10, taken.Load())
}

func testCounts(t *testing.T, db sqltx.Database) {
	h, noon := open(t, db), time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)
	check(t, h.AddRequests(t.Context(), "api", history.Requests{Count: 5, Success: noon}))
	check(t, h.AddRequests(t.Context(), "api", history.Requests{Count: 1, Failed: 1, Unsuccessful: []*history.Run{newRun("api", history.Failed)}}))
	dry := newRun("dry", history.Succeeded)
	dry.DryRun = true
	for _, run := range []*history.Run{dry, newRun("partial", history.Partial)} {
		check(t, h.Add(t.Context(), run))
		_, err := h.Save(t.Context(), run)
		check(t, err)
	}
	lines, err := h.Lines(t.Context())
	check(t, err)
	same(t, map[string]history.Line{"api": {Success: noon, Requests: 6, Failed: 1}}, lines)
	same(t, []int64{1}, ids(t, h, history.Query{Line: "api", Limit: 9}))
}

// restore returns a database made from the dump of one that a release wrote.
func restore(t *testing.T, dump, then string) sqltx.Database {
	script, err := os.ReadFile(filepath.Join("testdata", dump))
	check(t, err)
	path := filepath.Join(t.TempDir(), "history.db")
	db, err := sql.Open("sqlite", path)
	check(t, err)
	_, err = db.Exec(string(script) + then)
	check(t, errors.Join(err, db.Close()))
	return sqlite.File(path)
}

func TestFormat1(t *testing.T) {
	h := open(t, restore(t, "format1.sql", ""))
	run, err := h.Run(t.Context(), 1)
	check(t, err)
	if run.Line != "people" || run.Status != history.Partial || !run.DryRun || run.Cycles != 2 || run.Added != 1 || len(run.Log) != 1 {
		t.Errorf("got %+v", run)
	}
	same(t, history.Node{Name: "Save", Verb: "update"}, run.Outline[len(run.Outline)-1])
	same(t, 1, run.Steps["Save"].Errors)
	same(t, history.Attribute{Name: "age", Values: []string{"old"}}, run.Failures[0].Entry[1])
	same(t, history.Edit{Name: "age", New: []string{"36"}}, run.Changes[0].Edits[0])
	same(t, []int64{1}, ids(t, h, history.Query{Dry: new(true), Limit: 9}))
	lines, err := h.Lines(t.Context())
	check(t, err)
	same(t, 1, lines["api"].Requests)
}

func TestALaterFormatIsRefused(t *testing.T) {
	_, err := history.Open(t.Context(), restore(t, "format1.sql", "UPDATE loopline_history_format SET version = 3"))
	if err == nil || !strings.Contains(err.Error(), "format 3") {
		t.Fatalf("got %v", err)
	}
}
