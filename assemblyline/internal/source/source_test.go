package source

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/loopline/loopline/assemblyline/internal/program"
	"github.com/loopline/loopline/assemblyline/internal/unit"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/connector/fileconn"
	"github.com/loopline/loopline/connector/sqlconn/sqlite"
	"github.com/loopline/loopline/internal/store"
	"github.com/loopline/loopline/parsers"
)

func must(t *testing.T, err error) {
	if t.Helper(); err != nil {
		t.Fatal(err)
	}
}

func newUnit(t *testing.T) *unit.Unit {
	db, nothing := sqlite.File(filepath.Join(t.TempDir(), "state.db")), func() error { return nil }
	run := &unit.Run{Statements: t.Context(), Closing: t.Context(), SyncRejects: nothing, FlushOutput: nothing}
	run.OpenStore = func(ctx context.Context, txs *unit.Transactions) (*store.Store, error) {
		return store.Open(ctx, connector.Env{Host: &unit.Host{Resources: &run.Resources, Transactions: txs}}, db, "line")
	}
	u := run.New(&unit.Transactions{})
	t.Cleanup(func() { must(t, errors.Join(u.Close(), run.Resources.Close())) })
	return u
}

func at(value string) []connector.Mark { return []connector.Mark{{Key: "at", Value: []byte(value)}} }

// storedAt commits, and returns what a later run would find.
func storedAt(t *testing.T, u *unit.Unit, position store.Key) string {
	must(t, u.Commit())
	state, err := u.Store(t.Context())
	must(t, err)
	marks, err := state.Marks(t.Context(), position)
	must(t, err)
	return string(marks["at"])
}

func TestOnlyEOFItselfEndsASourceWhole(t *testing.T) {
	for err, want := range map[error][2]bool{
		nil: {}, parsers.BadRecordf("", "bad"): {}, io.EOF: {true, true}, fmt.Errorf("cut off: %w", io.EOF): {true, false},
	} {
		if a := (Arrival{Err: err}); [2]bool{a.EndsSource(), a.IsEnd()} != want {
			t.Errorf("%v: want %v", err, want)
		}
	}
}

func TestWhatFollowsFromAnOutcome(t *testing.T) {
	u := newUnit(t)
	for i, c := range []struct {
		outcome        Outcome
		again, blocked bool
		want           string
	}{
		{Committed, false, false, "passed done"}, {Committed, false, true, " done"}, {Committed, true, true, "passed done"},
		{Skipped, false, false, "passed"}, {Skipped, true, false, ""},
		{Failed, false, false, "passed failed"}, {Failed, true, false, " failed"},
		{Stopping, false, true, " failed"}, {Abandoned, false, false, ""}, {Postponed, false, false, ""},
	} {
		settled := ""
		it := Item{From: &Reading{Position: store.Key{Kind: store.Position, Step: fmt.Sprint(i)}}, Outcome: c.outcome}
		it.Progress = &connector.Progress{Marks: at("passed"), Again: c.again, Settle: func(committed bool) error {
			settled = map[bool]string{true: " done", false: " failed"}[committed]
			return nil
		}}
		must(t, it.Conclude(u, c.blocked))
		if stored := storedAt(t, u, it.From.Position); stored+settled != c.want {
			t.Errorf("%+v gave %q", c, stored+settled)
		}
	}
}

func TestAPositionDoesNotPassAnEntryWhoseDeletesAreDue(t *testing.T) {
	u, r := newUnit(t), &Reading{Position: store.Key{Kind: store.Position, Step: "Read"}}
	r.Mark(u, at("1"))
	u.AwaitDeletes()
	r.Mark(u, at("2"))
	r.Mark(u, at("3"))
	before := storedAt(t, u, r.Position)
	must(t, u.DeletesDone())
	if after := storedAt(t, u, r.Position); before != "1" || after != "3" {
		t.Errorf("the position was %s, and then %s", before, after)
	}
}

func TestAPositionIsFoundHoweverItsPathIsSpelt(t *testing.T) {
	u, dir := newUnit(t), t.TempDir()
	if err := os.Symlink("in.csv", filepath.Join(dir, "link.csv")); err != nil {
		t.Skip(err)
	}
	step := &program.Step{Label: "Read", Home: &program.Home{Dir: dir}}
	line := &program.Line{Root: step}
	find := func(path string) (store.Key, string) {
		file := fileconn.Config{FilePath: path}
		key, marks, err := (&Positions{Line: line}).Find(t.Context(), u, step, file, line.Locate(step, file))
		must(t, err)
		return key, string(marks["at"])
	}
	key, _ := find("link.csv")
	u.Ledger.Mark(key, at("7")...)
	must(t, u.Commit())
	for path, want := range map[string]string{"link.csv": "7", "in.csv": "7", "./in.csv": "7", filepath.Join(dir, "in.csv"): "7", "other.csv": ""} {
		if _, got := find(path); got != want {
			t.Errorf("%s is at %q, want %q", path, got, want)
		}
	}
}
