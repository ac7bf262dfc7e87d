package state_test

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/loopline/loopline/assemblyline/state"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/connector/connectortest"
	"github.com/loopline/loopline/connector/sqlconn/postgres"
	"github.com/loopline/loopline/connector/sqlconn/sqlite"
	"github.com/loopline/loopline/internal/store"
	"github.com/loopline/loopline/internal/testservers"
)

func ExampleSteps() {
	// A line that has never run has stored nothing, and asking creates no file.
	steps, err := state.Steps(context.Background(), sqlite.File(".loopline/state.db"), "nightly")
	fmt.Println(len(steps), err)
	// Output: 0 <nil>
}

func TestStepsAndReset(t *testing.T) {
	ctx := t.Context()
	for _, db := range []state.Database{sqlite.File(filepath.Join(t.TempDir(), "new", "state.db")), postgres.URL(testservers.Postgres(t))} {
		check := func(got any, want string) {
			if t.Helper(); !strings.Contains(fmt.Sprint(got), want) {
				t.Errorf("got %v, want %s", got, want)
			}
		}
		list := func() (text string) {
			steps, err := state.Steps(ctx, db, "line")
			for _, step := range steps {
				text += fmt.Sprintf("%s %s %s %d, ", step.Name, step.Kind, step.Source, step.Count)
			}
			return fmt.Sprintf("[%s%v]", text, err)
		}
		check(state.Reset(ctx, db, "line", "A"), "stored nothing")
		host := connectortest.NewHost()
		s, err := store.Open(ctx, host.Env(0), db, "line")
		if err != nil {
			t.Fatal(err)
		}
		check(errors.Join(s.Lock(ctx), s.PutMarks(ctx, store.Key{Kind: store.Position, Step: "A", Name: "file"}, []connector.Mark{{Key: "k", Value: []byte("1")}}),
			s.PutRows(ctx, store.Key{Kind: store.Snapshot, Step: "B", Name: "east"}, []store.Row{{ID: 1, Data: []byte("x")}, {ID: 2, Data: []byte("y")}}), host.Commit(ctx)), "<nil>")
		check(list(), "[A position file 1, B snapshot east 2, <nil>]")
		check(state.Reset(ctx, db, "line", "B"), "another run")
		check(errors.Join(s.Close(), host.Close()), "<nil>")
		check(state.Reset(ctx, db, "line", "C"), "A, B")
		check(state.Reset(ctx, db, "line", "B"), "<nil>")
		check(list(), "[A position file 1, <nil>]")
	}
}
