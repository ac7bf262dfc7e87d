package assemblyline_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/loopline/loopline/assemblyline"
	"github.com/loopline/loopline/assemblyline/report"
	"github.com/loopline/loopline/connector/memconn"
	"github.com/loopline/loopline/connector/sqlconn"
	"github.com/loopline/loopline/connector/sqlconn/mysql"
	"github.com/loopline/loopline/connector/sqlconn/postgres"
	"github.com/loopline/loopline/connector/sqlconn/sqlite"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/hooks"
	"github.com/loopline/loopline/internal/testservers"
)

// audited is a database with the tables people and audit, reached through the host's pool.
type audited struct {
	*folder
	t  *testing.T
	at sqlconn.Database
}

func onAudited(t *testing.T, test func(a audited)) {
	onBothDatabases(t, func(t *testing.T, f *folder) {
		a := audited{f, t, postgres.From(f.db)}
		if strings.HasPrefix(f.env["DB"], "sqlite") {
			a.at = sqlite.From(f.db)
		}
		f.exec("create table people (id integer primary key)")
		f.exec("create table audit (id integer primary key, seen integer)")
		test(a)
	})
}

func (a audited) save() assemblyline.Step {
	return &assemblyline.Update{Name: "Save", Connector: sqlconn.Config{DB: a.at, Table: "people"}, Link: assemblyline.On("id")}
}

func (a audited) withTx(use func(tx *sql.Tx, s *hooks.Scope) error) assemblyline.Step {
	return assemblyline.Func("", func(ctx context.Context, s *hooks.Scope) error {
		tx, err := sqlconn.Tx(ctx, a.at)
		if err != nil {
			return err
		}
		return use(tx, s)
	})
}

// writeAudit notes how many people the hook sees.
func writeAudit(tx *sql.Tx, s *hooks.Scope) error {
	var seen int
	if err := tx.QueryRow("select count(*) from people").Scan(&seen); err != nil {
		return err
	}
	_, err := tx.Exec("insert into audit values ($1, $2)", s.Work.Get("id").Int(), seen)
	return err
}

func (a audited) feed(n int, options assemblyline.Options, flow ...assemblyline.Step) (result *report.Result, failures string) {
	a.t.Helper()
	var entries []*entry.Entry
	for id := range n {
		entries = append(entries, entry.New().Set("id", entry.Int(int64(id+1))))
	}
	line := &assemblyline.Line{Feed: []assemblyline.Iterator{{Connector: memconn.Config{Entries: entries}}}, Flow: flow, Errors: assemblyline.Errors{Max: -1}}
	options.Watch.Failure = func(f report.Failure) { failures += f.Error.Error() + "\n" }
	result, err := line.Run(a.t.Context(), options)
	if err != nil {
		a.t.Fatal(err)
	}
	return result, failures
}

func (a audited) counts() string {
	return a.column("select (select count(*) from people) || ' ' || (select count(*) from audit)")
}

func onID(id string, steps ...assemblyline.Step) assemblyline.Step {
	return &assemblyline.If{Condition: assemblyline.When(func(work *entry.Entry) bool { return work.String("id") == id }), Then: steps}
}

func TestAHooksWritesGoWithItsCycle(t *testing.T) {
	onAudited(t, func(a audited) {
		a.db.SetMaxOpenConns(1)
		refuse := assemblyline.PureFunc("", func(context.Context, *hooks.Scope) error { return errors.New("no") })
		// The hook comes seldom, so that the writes before it are batched.
		result, _ := a.feed(2500, assemblyline.Options{}, a.save(),
			onID("1700", a.withTx(writeAudit), refuse), onID("1800", a.withTx(writeAudit), &assemblyline.Script{Hook: hooks.SkipEntry()}),
			onID("2400", a.withTx(writeAudit)))
		same(a.t, fmt.Sprint(result.Failed, result.Skipped, result.Changes()), "1 1 2498")
		same(a.t, a.counts()+" "+a.column("select id || ':' || seen from audit"), "2498 1 2400:2398")
	})
}

func TestStepsSeeAHooksWritesAndAFailedStatementIsUndoneAlone(t *testing.T) {
	onAudited(t, func(a audited) {
		result, failures := a.feed(30, assemblyline.Options{}, a.withTx(func(tx *sql.Tx, s *hooks.Scope) error {
			for attempt := range 2 {
				if _, err := tx.Exec("insert into people values ($1)", s.Work.Get("id").Int()); (err == nil) != (attempt == 0) {
					return fmt.Errorf("attempt %d: %w", attempt, err)
				}
			}
			return nil
		}), a.save())
		same(a.t, failures+a.counts(), "30 0")
		same(a.t, result.Step("Save").Unchanged, 30)
	})
}

func TestADryRunWritesNothingThroughAHook(t *testing.T) {
	onAudited(t, func(a audited) {
		query := "select 1"
		if !strings.HasPrefix(a.env["DB"], "sqlite") {
			a.exec("create function sneak() returns integer language sql as 'insert into audit values (9, 9) returning id'")
			query = "select sneak()"
		}
		_, failures := a.feed(2, assemblyline.Options{DryRun: true}, a.save(), a.withTx(writeAudit), a.withTx(func(tx *sql.Tx, s *hooks.Scope) error {
			same(a.t, s.DryRun, true)
			same(a.t, tx.QueryRow("insert into audit values (7, 7) returning id").Scan(new(int)) != nil, true)
			return tx.QueryRow(query).Scan(new(int))
		}))
		same(a.t, failures+a.counts(), "0 0")
	})
}

func TestAMisusedTransactionFailsItsCycle(t *testing.T) {
	onAudited(t, func(a audited) {
		var kept *sql.Tx
		keep := a.withTx(func(tx *sql.Tx, _ *hooks.Scope) error { kept = tx; return nil })
		ignoring := func(use func(*sql.Tx)) assemblyline.Step {
			return a.withTx(func(tx *sql.Tx, _ *hooks.Scope) error { use(tx); return nil })
		}
		for want, misuse := range map[string]assemblyline.Step{
			"neither commit":   ignoring(func(tx *sql.Tx) { _ = tx.Commit() }),
			"nor roll back":    ignoring(func(tx *sql.Tx) { _ = tx.Rollback() }),
			"COMMIT would":     ignoring(func(tx *sql.Tx) { _, _ = tx.Exec("/* now */ commit") }),
			"one statement":    ignoring(func(tx *sql.Tx) { _, _ = tx.Exec("select 1; commit") }),
			"already been":     assemblyline.Func("", func(_ context.Context, s *hooks.Scope) error { return writeAudit(kept, s) }),
			"may be called tw": assemblyline.PureFunc("", func(ctx context.Context, _ *hooks.Scope) error { _, err := sqlconn.Tx(ctx, a.at); return err }),
			"left rows": ignoring(func(tx *sql.Tx) {
				rows, _ := tx.Query("select id from people")
				rows.Next()
				_ = rows.Scan(new(sql.RawBytes))
			}),
		} {
			result, failures := a.feed(3, assemblyline.Options{}, a.save(), a.withTx(writeAudit), keep, onID("2", misuse))
			if result.Failed != 1 || !strings.Contains(failures, want) || a.counts() != "2 2" {
				a.t.Errorf("%s: the tables have %s rows after %s", want, a.counts(), failures)
			}
			a.exec("delete from people")
			a.exec("delete from audit")
		}
	})
}

func TestHooksUseTheTransactionFromManyGoroutines(t *testing.T) {
	onAudited(t, func(a audited) {
		insert := func(tx *sql.Tx, s *hooks.Scope) error {
			var all sync.WaitGroup
			failed := make([]error, 3)
			for i := range failed {
				all.Go(func() { _, failed[i] = tx.Exec("insert into notes values ($1)", s.Work.Get("id").Int()) })
			}
			all.Wait()
			return errors.Join(failed...)
		}
		a.exec("create table notes (id integer)")
		_, failures := a.feed(12, assemblyline.Options{}, a.withTx(insert), &assemblyline.FlowControl{Threads: 3}, a.withTx(writeAudit), a.save(),
			&assemblyline.ParallelForEach{Items: hooks.Literal(entry.Texts("a", "b")), Do: []assemblyline.Step{a.withTx(insert)}})
		same(a.t, failures+a.counts()+" "+a.column("select count(*) from notes"), "12 12 108")
	})
}

func TestAHooksTimeoutCostsOnlyItsCycle(t *testing.T) {
	onAudited(t, func(a audited) {
		endless := a.withTx(func(tx *sql.Tx, _ *hooks.Scope) error {
			ctx, cancel := context.WithTimeout(a.t.Context(), 50*time.Millisecond)
			defer cancel()
			return tx.QueryRowContext(ctx, "with recursive n(i) as (select 1 union all select i + 1 from n) select count(*) from n").Scan(new(int))
		})
		result, _ := a.feed(3, assemblyline.Options{}, a.save(), a.withTx(writeAudit), onID("2", endless))
		same(a.t, fmt.Sprint(result.Failed, " ", a.counts()), "1 2 2")
	})
}

func TestAHookOnMariaDBMayNotRunWhatCommitsThere(t *testing.T) {
	a := audited{t: t, at: mysql.URL(testservers.MariaDB(t))}
	exec := func(text string, args ...any) assemblyline.Step {
		return a.withTx(func(tx *sql.Tx, _ *hooks.Scope) error { _, err := tx.Exec(text, args...); return err })
	}
	a.feed(1, assemblyline.Options{}, &assemblyline.Call{Connector: sqlconn.Config{DB: a.at, Query: "create table notes (id integer)"}})
	_, failures := a.feed(3, assemblyline.Options{}, exec("insert into notes values (?)", 7), onID("2", exec("create table more (id integer)")))
	same(t, strings.Contains(failures, "CREATE would break up"), true)
	var sum int
	a.feed(1, assemblyline.Options{DryRun: true}, a.withTx(func(tx *sql.Tx, _ *hooks.Scope) error {
		return tx.QueryRow("select sum(id) from notes where id > ?", 0).Scan(&sum)
	}))
	same(t, sum, 14)
}

const endlessWrite = "insert into audit with recursive n(i) as (select 1 union all select i + 1 from n) select count(*), 0 from n"

func TestAHooksWriteEndsWithItsOwnContext(t *testing.T) {
	onAudited(t, func(a audited) {
		line := &assemblyline.Line{Flow: []assemblyline.Step{a.withTx(func(tx *sql.Tx, _ *hooks.Scope) error {
			ctx, cancel := context.WithTimeout(a.t.Context(), 50*time.Millisecond)
			defer cancel()
			_, err := tx.ExecContext(ctx, endlessWrite)
			return err
		})}}
		_, err := line.Run(a.t.Context(), assemblyline.Options{})
		same(a.t, errors.Is(err, context.DeadlineExceeded), true)
		same(a.t, a.counts(), "0 0")
	})
}

func TestAHooksWriteEndsWithTheRun(t *testing.T) {
	onAudited(t, func(a audited) {
		ctx, cancel := context.WithCancel(a.t.Context())
		defer cancel()
		line := &assemblyline.Line{Flow: []assemblyline.Step{a.withTx(func(tx *sql.Tx, _ *hooks.Scope) error {
			time.AfterFunc(50*time.Millisecond, cancel)
			_, err := tx.Exec(endlessWrite)
			return err
		})}}
		result, _ := line.Run(ctx, assemblyline.Options{})
		same(a.t, result.Status, report.Interrupted)
		same(a.t, a.counts(), "0 0")
	})
}

func TestADryRunSaysWhyAnInsertHasNoID(t *testing.T) {
	onAudited(t, func(a audited) {
		_, failures := a.feed(1, assemblyline.Options{DryRun: true}, a.withTx(func(tx *sql.Tx, _ *hooks.Scope) error {
			result, err := tx.Exec("insert into audit values (1, 1)")
			if err == nil {
				_, err = result.LastInsertId()
			}
			return err
		}))
		same(a.t, strings.Contains(failures, "Scope.DryRun"), true)
	})
}
