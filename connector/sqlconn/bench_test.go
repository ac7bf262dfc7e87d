package sqlconn_test

import (
	"database/sql"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/connector/sqlconn"
	"github.com/loopline/loopline/internal/testservers"
)

const (
	benchRows, benchGroup = 100_000, 1000
	benchTable            = "DROP TABLE IF EXISTS t; CREATE TABLE t (a text PRIMARY KEY, b text, c text, d text, e text, f text, g text, h text, i text, j text)"
)

func benchChanges() []connector.Change {
	changes := make([]connector.Change, benchRows)
	for i := range changes {
		var pairs []string
		for _, name := range strings.Split("abcdefghij", "") {
			pairs = append(pairs, name, fmt.Sprintf("%s%09d", name, i))
		}
		changes[i] = adding(texts(pairs...))
		changes[i].Link = on("a", pairs[1])
	}
	return changes
}

func (f *fixture) bench(name, setUp string, work func()) {
	f.TB.(*testing.B).Run(name, func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			b.StopTimer()
			f.exec(setUp)
			b.StartTimer()
			work()
		}
	})
}

func BenchmarkPostgres(b *testing.B) {
	f, changes := onPostgres(b), benchChanges()
	var text strings.Builder
	for _, change := range changes {
		var cells []string
		for _, value := range change.Entry.All() {
			cells = append(cells, value.String())
		}
		text.WriteString(strings.Join(cells, ",") + "\n")
	}
	file := filepath.Join(b.TempDir(), "rows.csv")
	f.ok(os.WriteFile(file, []byte(text.String()), 0o600))
	psql := testservers.Need(b, "psql")
	f.bench("psql", benchTable, func() { f.ok(exec.Command(psql, f.address, "-c", `\copy t FROM '`+file+`' CSV`).Run()) })
	c := f.open(sqlconn.Config{Table: "t"}, connector.Update)
	update := func() {
		for group := range slices.Chunk(changes, benchGroup) {
			links := make([]connector.Link, len(group))
			for i := range group {
				links[i] = group[i].Link
			}
			found, err := c.FindAll(b.Context(), links)
			if f.ok(err); len(found[0]) == 0 {
				_, err = c.ApplyAll(b.Context(), group)
				f.ok(err)
			}
			f.commit()
		}
	}
	f.bench("empty", benchTable, update)
	f.bench("unchanged", "SELECT", update)
}

func BenchmarkSQLite(b *testing.B) {
	f, changes := onSQLite(b), benchChanges()
	f.bench("hand-written", benchTable, func() {
		tx, err := f.outside.Begin()
		f.ok(err)
		find, err := tx.Prepare("SELECT * FROM t WHERE a = ?")
		f.ok(err)
		insert, err := tx.Prepare("INSERT INTO t VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)")
		f.ok(err)
		var args []any
		for _, change := range changes {
			args = args[:0]
			for _, value := range change.Entry.All() {
				args = append(args, value.String())
			}
			if err = find.QueryRow(args[0]).Scan(); errors.Is(err, sql.ErrNoRows) {
				_, err = insert.Exec(args...)
			}
			if err != nil {
				b.Fatal(err)
			}
		}
		f.ok(tx.Commit())
	})
	c, ctx := f.open(sqlconn.Config{Table: "t"}, connector.Update), b.Context()
	tx := f.tx()
	update := func() {
		for group := range slices.Chunk(changes, benchGroup) {
			for _, change := range group {
				begun := tx.Savepoint(ctx)
				found, err := c.Find(ctx, change.Link)
				if err == nil && len(found) == 0 {
					_, err = c.Apply(ctx, change)
				}
				if err := errors.Join(begun, err, tx.Verify(ctx), tx.Release(ctx)); err != nil {
					b.Fatal(err)
				}
			}
			f.commit()
		}
	}
	f.bench("empty", benchTable, update)
	f.bench("unchanged", "SELECT 1", update)
}
