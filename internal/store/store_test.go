package store_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/connector/connectortest"
	"github.com/loopline/loopline/connector/sqlconn/postgres"
	"github.com/loopline/loopline/connector/sqlconn/sqlite"
	"github.com/loopline/loopline/internal/sqltx"
	"github.com/loopline/loopline/internal/store"
	"github.com/loopline/loopline/internal/testservers"
)

var (
	position = store.Key{Kind: store.Position, Step: "Read", Name: "file"}
	snapshot = store.Key{Kind: store.Snapshot, Step: "Compare"}
)

func must(t testing.TB, err error) {
	if t.Helper(); err != nil {
		t.Fatal(err)
	}
}

func onBoth(t *testing.T, test func(t *testing.T, db sqltx.Database, driver, address string)) {
	t.Run("sqlite", func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "state.db")
		test(t, sqlite.File(path), "sqlite", path)
	})
	t.Run("postgres", func(t *testing.T) {
		url := testservers.Postgres(t)
		test(t, postgres.URL(url), "postgres", url)
	})
}

func open(t testing.TB, db sqltx.Database, line string, dryRun bool) (*store.Store, error) {
	host := connectortest.NewHost()
	t.Cleanup(func() { must(t, host.Close()) })
	env := host.Env(0)
	env.DryRun = dryRun
	s, err := store.Open(t.Context(), env, db, line)
	if err == nil {
		t.Cleanup(func() { must(t, s.Close()) })
	}
	return s, err
}

func row(id int64, data string) store.Row {
	return store.Row{ID: id, Key: store.Digest{byte(id)}, Content: store.Digest{15: data[0]}, Data: []byte(data)}
}

func contents(t *testing.T, s *store.Store) string {
	marks, err := s.Marks(t.Context(), position)
	must(t, err)
	text := fmt.Sprintf("%q", marks)
	var ids []int64
	must(t, s.Scan(t.Context(), snapshot, func(r store.Row) {
		ids, text = append(ids, r.ID), text+fmt.Sprintf(" %d:%d:%c", r.ID, r.Key[0], r.Content[15])
	}))
	data, err := s.Data(t.Context(), snapshot, ids)
	must(t, err)
	return text + fmt.Sprintf(" %s", data)
}

const stored = `map["":"" "a\x00":"2"] 1:1:n 23:23:b [new b]`

func TestWriteAndRead(t *testing.T) {
	onBoth(t, func(t *testing.T, db sqltx.Database, _, address string) {
		ctx := t.Context()
		dry, err := open(t, db, "line", true)
		must(t, err)
		must(t, dry.Lock(ctx))
		if _, err := os.Stat(address); err == nil || contents(t, dry) != "map[] []" {
			t.Error("a dry run made or found a store")
		}
		var creators errgroup.Group
		for range 4 {
			creators.Go(func() error { _, err := open(t, db, "line", false); return err })
		}
		must(t, creators.Wait())
		s, err := open(t, db, "line", false)
		must(t, err)
		must(t, s.PutMarks(ctx, position, []connector.Mark{{Key: "gone", Value: []byte("1")}, {Key: "a\x00", Value: []byte("1")}}))
		must(t, s.PutMarks(ctx, position, []connector.Mark{{Key: "gone"}, {Key: "a\x00"}, {Key: "a\x00", Value: []byte("2")}, {Value: []byte{}}}))
		must(t, s.PutRows(ctx, snapshot, []store.Row{row(1, "a"), row(23, "b"), row(24, "c")}))
		must(t, s.PutRows(ctx, snapshot, []store.Row{row(1, "new"), {ID: 24, Removed: true}}))
		must(t, s.Transaction().Commit(ctx))
		for line, want := range map[string]string{"line": stored, "other": "map[] []"} {
			again, err := open(t, db, line, true)
			must(t, err)
			if got := contents(t, again); got != want {
				t.Errorf("%s has %s, want %s", line, got, want)
			}
		}
	})
}

func TestLock(t *testing.T) {
	onBoth(t, func(t *testing.T, db sqltx.Database, _, _ string) {
		var stores []*store.Store
		for _, line := range []string{"a", "b", "a"} {
			s, err := open(t, db, line, false)
			must(t, err)
			stores = append(stores, s)
		}
		must(t, stores[0].Lock(t.Context()))
		must(t, stores[1].Lock(t.Context()))
		if err := stores[2].Lock(t.Context()); !strings.Contains(fmt.Sprint(err), "another run") {
			t.Errorf("a second lock gave %v", err)
		}
		must(t, stores[0].Close())
		must(t, stores[2].Lock(t.Context()))
	})
}

func BenchmarkScanMillion(b *testing.B) {
	s, err := open(b, sqlite.File(filepath.Join(b.TempDir(), "state.db")), "line", false)
	must(b, err)
	rows := make([]store.Row, 2000)
	for first := 0; first < 1_000_000; first += len(rows) {
		for i := range rows {
			rows[i] = row(int64(first+i), "x")
		}
		must(b, s.PutRows(b.Context(), snapshot, rows))
	}
	must(b, s.Transaction().Commit(b.Context()))
	for b.Loop() {
		must(b, s.Scan(b.Context(), snapshot, func(store.Row) {}))
	}
}
