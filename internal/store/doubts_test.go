package store_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/loopline/loopline/connector/sqlconn/sqlite"
	"github.com/loopline/loopline/internal/sqltx"
	"github.com/loopline/loopline/internal/store"
)

func locked(t *testing.T, db sqltx.Database, line string) *store.Store {
	s, err := open(t, db, line, false)
	must(t, err)
	must(t, s.Lock(t.Context()))
	return s
}

func doubt(of store.Key, entry string) store.Doubt { return store.Doubt{Of: of, Entry: []byte(entry)} }

func logDoubts(t *testing.T, s *store.Store, doubts ...store.Doubt) {
	t.Helper()
	must(t, s.LogDoubts(t.Context(), doubts))
}

// doubted returns the entries in a line's log, as the next run finds them.
func doubted(t *testing.T, db sqltx.Database, line string) string {
	t.Helper()
	s, err := store.Inspect(t.Context(), db, "", line)
	must(t, err)
	defer s.Close()
	doubts, exists, err := s.Doubts(t.Context())
	must(t, err)
	if !exists {
		return "no log"
	}
	var entries []string
	for _, doubt := range doubts {
		entries = append(entries, string(doubt.Entry))
	}
	return strings.Join(entries, " ")
}

func forget(t *testing.T, db sqltx.Database, step string) error {
	return store.Edit(t.Context(), db, "", "line", func(s *store.Store) error { return s.Forget(t.Context(), step) })
}

func TestDoubtsAreDurableApartFromTheTransaction(t *testing.T) {
	onBoth(t, func(t *testing.T, db sqltx.Database, _, _ string) {
		s, other := locked(t, db, "line"), locked(t, db, "other")
		must(t, s.PutRows(t.Context(), snapshot, []store.Row{row(1, "never committed")}))
		logDoubts(t, s, doubt(snapshot, "a"), doubt(position, "b"))
		logDoubts(t, other, doubt(snapshot, "x"))
		logDoubts(t, s, doubt(snapshot, "c"))
		same(t, doubted(t, db, "line"), "a b c")
		must(t, s.ClearDoubts(t.Context()))
		same(t, doubted(t, db, "line"), "no log")
		same(t, doubted(t, db, "other"), "x")
		logDoubts(t, s, doubt(snapshot, "d"))
		same(t, doubted(t, db, "line"), "d")
	})
}

func TestATornFrameHidesNoOtherDoubt(t *testing.T) {
	path := filepath.Join(t.TempDir(), "state.db")
	db, log := sqlite.File(path), path+doubtsOfLine
	s := locked(t, db, "line")
	logDoubts(t, s, doubt(snapshot, "a"))
	first, err := os.ReadFile(log)
	must(t, err)
	logDoubts(t, s, doubt(snapshot, "torn"))
	both, err := os.ReadFile(log)
	must(t, err)
	must(t, s.Close())

	flipped := slices.Clone(both)
	flipped[len(both)-3] ^= 1
	zeros := append(slices.Clone(first), make([]byte, 1000)...)
	for _, torn := range [][]byte{both[:len(first)+1], both[:len(first)+8], both[:len(both)-1], flipped, zeros} {
		must(t, os.WriteFile(log, torn, 0o600))
		same(t, doubted(t, db, "line"), "a")
		s := locked(t, db, "line")
		logDoubts(t, s, doubt(snapshot, "b"))
		same(t, doubted(t, db, "line"), "a b")
		must(t, s.Close())
	}
}

func TestTheDoubtsOfADeletedDatabaseGoWithIt(t *testing.T) {
	path := filepath.Join(t.TempDir(), "state.db")
	must(t, os.WriteFile(path+doubtsOfLine, []byte(fixture(t, "testdata/format-2-sqlite.doubts")), 0o600))
	locked(t, sqlite.File(path), "line")
	same(t, doubted(t, sqlite.File(path), "line"), "no log")
}

func TestAResetForgetsOnlyItsStepsDoubts(t *testing.T) {
	onBoth(t, func(t *testing.T, db sqltx.Database, driver, address string) {
		s := locked(t, db, "line")
		must(t, s.PutRows(t.Context(), snapshot, []store.Row{row(1, "a")}))
		must(t, s.Transaction().Commit(t.Context()))
		logDoubts(t, s, doubt(snapshot, "a"), doubt(position, "b"))
		logDoubts(t, s, doubt(position, "c"), doubt(snapshot, "d"))
		must(t, s.Close())

		allow := refuseToDropSets(t, connect(t, driver, address), driver)
		if err := forget(t, db, snapshot.Step); !strings.Contains(fmt.Sprint(err), "refused") {
			t.Errorf("the reset gave %v", err)
		}
		same(t, doubted(t, db, "line"), "a b c d")
		allow()
		must(t, forget(t, db, snapshot.Step))
		same(t, doubted(t, db, "line"), "b c")
		same(t, contents(t, s), "map[] []")
		must(t, forget(t, db, position.Step))
		same(t, doubted(t, db, "line"), "no log")
	})
}

// A first run was killed. If the line now has another target, the next run refuses, and says to reset the step.
func TestAStepThatHasOnlyDoubtsIsListed(t *testing.T) {
	onBoth(t, func(t *testing.T, db sqltx.Database, _, _ string) {
		s := locked(t, db, "line")
		logDoubts(t, s, doubt(position, "a"), doubt(snapshot, "b"), doubt(snapshot, "c"))
		sets, err := s.Sets(t.Context())
		must(t, err)
		if len(sets) != 2 || sets[0].Key != snapshot || sets[1].Key != position || time.Since(sets[0].Written) > time.Hour {
			t.Errorf("got %v", sets)
		}
	})
}
