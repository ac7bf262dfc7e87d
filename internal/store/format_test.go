package store_test

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	sqlitedriver "modernc.org/sqlite"

	"github.com/loopline/loopline/connector/sqlconn/postgres"
	"github.com/loopline/loopline/connector/sqlconn/sqlite"
	"github.com/loopline/loopline/internal/sqltx"
	"github.com/loopline/loopline/internal/store"
)

// doubtsOfLine ends the name of the log of the line "line".
const doubtsOfLine = "-3bba440a306ce884.doubts"

// upgradeVariable makes the test binary upgrade the store at an address. The SQL function die() then kills it.
const upgradeVariable = "LOOPLINE_TEST_UPGRADE"

func TestMain(m *testing.M) {
	address := os.Getenv(upgradeVariable)
	if address == "" {
		os.Exit(m.Run())
	}
	sqlitedriver.MustRegisterScalarFunction("die", 0, func(*sqlitedriver.FunctionContext, []driver.Value) (driver.Value, error) {
		self, _ := os.FindProcess(os.Getpid())
		fmt.Print("dying")
		_ = self.Kill()
		select {}
	})
	db := sqlite.File(address)
	if strings.HasPrefix(address, "postgres:") {
		db = postgres.URL(address)
	}
	fmt.Print(store.Edit(context.Background(), db, "", "takeover", func(*store.Store) error { return nil }))
}

func same(t *testing.T, got, want string) {
	if t.Helper(); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func fixture(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	must(t, err)
	return string(text)
}

// outside is a connection beside the store's.
type outside struct {
	*sql.DB
	t *testing.T
}

func connect(t *testing.T, driver, address string) outside {
	db, err := sql.Open(driver, address)
	must(t, err)
	t.Cleanup(func() { db.Close() })
	return outside{db, t}
}

func (o outside) exec(script string) {
	o.t.Helper()
	_, err := o.Exec(script)
	must(o.t, err)
}

func (o outside) value(query string) (value string) {
	o.t.Helper()
	must(o.t, o.QueryRow(query).Scan(&value))
	return value
}

// refuseToDropSets makes the last statement of a reset or an upgrade fail.
func refuseToDropSets(t *testing.T, o outside, driver string) (allow func()) {
	t.Helper()
	if driver == "sqlite" {
		o.exec("CREATE TRIGGER refuse BEFORE DELETE ON loopline_sets BEGIN SELECT RAISE(ABORT, 'refused'); END")
		return func() { o.exec("DROP TRIGGER refuse") }
	}
	o.exec(`CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'refused'; END $$;
		CREATE TRIGGER refuse BEFORE DELETE ON loopline_sets EXECUTE FUNCTION refuse()`)
	return func() { o.exec("DROP TRIGGER refuse ON loopline_sets") }
}

func claims(t *testing.T, s *store.Store, step string) string {
	var all []string
	must(t, s.Claims(t.Context(), step, func(name string, id int64, claim store.Claim) {
		all = append(all, fmt.Sprintf("%s/%d:%x:%x", name, id, claim.Target, claim.Entry))
	}))
	return strings.Join(all, " ")
}

func TestFormat1IsReadAsItIsAndThenUpgraded(t *testing.T) {
	onBoth(t, func(t *testing.T, db sqltx.Database, driver, address string) {
		o := connect(t, driver, address)
		o.exec(fixture(t, "testdata/format-1-"+driver+".sql"))
		for _, run := range []struct {
			dry    bool
			format string
		}{{true, "1"}, {false, "2"}, {true, "2"}} {
			s, err := open(t, db, "line", run.dry)
			must(t, err)
			same(t, contents(t, s)+claims(t, s, snapshot.Step), stored)
			same(t, doubted(t, db, "line"), "no log")
			same(t, o.value("SELECT max(version) FROM loopline_format"), run.format)
		}
		o.exec("INSERT INTO loopline_format VALUES (99)")
		if _, err := open(t, db, "line", false); !strings.Contains(fmt.Sprint(err), "format 99") {
			t.Errorf("a later format gave %v", err)
		}
	})
}

func TestFormat2(t *testing.T) {
	onBoth(t, func(t *testing.T, db sqltx.Database, driver, address string) {
		connect(t, driver, address).exec(fixture(t, "testdata/format-2-"+driver+".sql"))
		if driver == "sqlite" {
			must(t, os.WriteFile(address+doubtsOfLine, []byte(fixture(t, "testdata/format-2-sqlite.doubts")), 0o600))
		}
		s := locked(t, db, "line")
		same(t, contents(t, s), stored)
		same(t, claims(t, s, snapshot.Step), "/1:1:aa /1:8000000000000007:bb /23:0:cc")
		var linked []bool
		must(t, s.Scan(t.Context(), snapshot, func(r store.Row) { linked = append(linked, r.Linked) }))
		same(t, fmt.Sprint(linked), "[true false]")
		recipe, err := s.Marks(t.Context(), store.Key{Kind: store.Recipe, Step: snapshot.Step})
		must(t, err)
		same(t, string(recipe[""]), `{"Generation":3}`)
		doubts, _, err := s.Doubts(t.Context())
		must(t, err)
		same(t, fmt.Sprintf("%s", doubts), "[{{snapshot Compare } key done data} {{position Read file} mark  last}]")
	})
}

func TestClaimsStayUntilTheyAreReplaced(t *testing.T) {
	onBoth(t, func(t *testing.T, db sqltx.Database, _, _ string) {
		s := locked(t, db, "line")
		claiming := func(id int64, entry uint64) store.Row {
			r := row(id, "x")
			r.Claims = []store.Claim{{Target: 1, Entry: entry}}
			return r
		}
		must(t, s.PutRows(t.Context(), snapshot, []store.Row{claiming(1, 0xa), claiming(2, 0xb), claiming(3, 0xc), claiming(24, 0xd)}))
		must(t, s.PutRows(t.Context(), snapshot, []store.Row{row(1, "y"), claiming(2, 0xe), {ID: 3, Removed: true}, {ID: 24, Removed: true}}))
		same(t, claims(t, s, snapshot.Step), "/1:1:a /2:1:e")
		must(t, s.Forget(t.Context(), snapshot.Step))
		must(t, s.PutRows(t.Context(), snapshot, []store.Row{row(1, "z")}))
		same(t, claims(t, s, snapshot.Step), "")
	})
}

// withTakeover loads what the first release stored, and has interrupt end an upgrade half way. That must leave format 1 whole,
// and the next upgrade must turn its takeover into a claim.
func withTakeover(t *testing.T, interrupt func(t *testing.T, o outside, db sqltx.Database, driver, address string)) {
	onBoth(t, func(t *testing.T, db sqltx.Database, driver, address string) {
		o := connect(t, driver, address)
		o.exec(fixture(t, "../../assemblyline/testdata/upgrade/format-1-"+driver+".sql"))
		check := func(dry bool, want string) {
			t.Helper()
			s, err := open(t, db, "takeover", dry)
			must(t, err)
			if got := claims(t, s, "Accounts"); strings.Count(got, "/4:0:") != 2 || !strings.HasSuffix(got, ":15d8141e5d3a3e73") {
				t.Errorf("the claims are %q", got)
			}
			same(t, o.value(`SELECT 'format ' || max(version) || ', sets ' || (SELECT count(*) FROM loopline_sets) ||
				', marks ' || (SELECT count(*) FROM loopline_marks) || ', rows ' || (SELECT count(*) FROM loopline_rows) FROM loopline_format`), want)
		}
		interrupt(t, o, db, driver, address)
		check(true, "format 1, sets 7, marks 3, rows 13")
		if _, err := o.Exec("SELECT count(*) FROM loopline_claims"); err == nil {
			t.Error("a table of format 2 is left")
		}
		check(false, "format 2, sets 6, marks 2, rows 13")
	})
}

func TestAnUpgradeThatFailsLosesNothing(t *testing.T) {
	withTakeover(t, func(t *testing.T, o outside, db sqltx.Database, driver, _ string) {
		defer refuseToDropSets(t, o, driver)()
		if _, err := open(t, db, "takeover", false); !strings.Contains(fmt.Sprint(err), "refused") {
			t.Errorf("the upgrade gave %v", err)
		}
	})
}

// The process is killed in the upgrade's last statement, when the takeover's mark has been deleted.
func TestAnUpgradeThatIsKilledLosesNothing(t *testing.T) {
	withTakeover(t, func(t *testing.T, o outside, _ sqltx.Database, driver, address string) {
		self, err := os.Executable()
		must(t, err)
		upgrade := exec.CommandContext(t.Context(), self)
		upgrade.Env = append(os.Environ(), upgradeVariable+"="+address)
		if driver == "sqlite" {
			o.exec("CREATE TRIGGER die BEFORE DELETE ON loopline_sets BEGIN SELECT die(); END")
			out, _ := upgrade.CombinedOutput()
			same(t, string(out), "dying")
			o.exec("DROP TRIGGER die")
			return
		}
		holder, err := o.Begin()
		must(t, err)
		_, err = holder.Exec("SELECT FROM loopline_sets FOR UPDATE")
		must(t, err)
		must(t, upgrade.Start())
		const waiting = "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'"
		for deadline := time.Now().Add(time.Minute); o.value(waiting) == "0"; time.Sleep(10 * time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatal("the upgrade never came to the locked rows")
			}
		}
		must(t, upgrade.Process.Kill())
		_ = upgrade.Wait()
		must(t, holder.Rollback())
	})
}
