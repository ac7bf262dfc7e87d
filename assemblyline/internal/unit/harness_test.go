package unit_test

import (
	"context"
	"errors"
	"flag"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"github.com/loopline/loopline/assemblyline/internal/unit"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/connector/memconn"
	"github.com/loopline/loopline/connector/sqlconn/sqlite"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/internal/store"
)

var (
	ctx      = context.Background()
	errBoom  = errors.New("boom")
	position = store.Key{Kind: store.Position, Step: "feed"}
	snapshot = store.Key{Kind: store.Snapshot, Step: "feed"}
)

// TestMain gives the property tests a fixed seed, unless the flags give another.
func TestMain(m *testing.M) {
	if err := errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.nofailfile", "true")); err != nil {
		panic(err)
	}
	m.Run()
}

func must(t rapid.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t rapid.TB, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

// journal notes events in order, and fails the one that is named.
type journal struct {
	events  []string
	failing string
}

func (j *journal) note(event string) error {
	j.events = append(j.events, event)
	if event == j.failing {
		return errBoom
	}
	return nil
}

func (j *journal) noting(event string) func() error { return func() error { return j.note(event) } }

func (j *journal) take() string {
	events := strings.Join(j.events, ", ")
	j.events = nil
	return events
}

func (j *journal) effect(name string, survives unit.Survival) unit.Effect {
	return unit.Effect{
		Survives: survives,
		Done:     func(*unit.Unit) error { return j.note("done " + name) },
		Undo:     func(*unit.Unit) error { return j.note("undo " + name) },
	}
}

// notedTx is a real transaction whose ends are noted, and can be made to fail.
type notedTx struct {
	connector.Transaction
	*journal
	name string
}

func (n *notedTx) do(ctx context.Context, verb string, operation func(context.Context) error) error {
	if err := n.note(verb + " " + n.name); err != nil {
		return err
	}
	return operation(ctx)
}

func (n *notedTx) Commit(ctx context.Context) error { return n.do(ctx, "commit", n.Transaction.Commit) }
func (n *notedTx) Undo(ctx context.Context) error   { return n.do(ctx, "roll back", n.Transaction.Undo) }
func (n *notedTx) Verify(ctx context.Context) error { return n.do(ctx, "verify", n.Transaction.Verify) }

// rig is a run with one unit, whose state is in a folder.
type rig struct {
	*unit.Unit
	journal
	t   rapid.TB
	dir string
}

func newRig(t rapid.TB, dir string) *rig {
	r := &rig{t: t, dir: dir}
	run := &unit.Run{Statements: ctx, Closing: ctx, SyncRejects: r.noting("sync rejects"), FlushOutput: r.noting("flush output")}
	run.OpenStore = func(ctx context.Context, txs *unit.Transactions) (*store.Store, error) {
		host := &unit.Host{Resources: &run.Resources, Transactions: txs}
		return store.Open(ctx, connector.Env{Dir: dir, Host: host, Logger: slog.New(slog.DiscardHandler)}, sqlite.File("state.db"), "line")
	}
	r.Unit = run.New(&unit.Transactions{})
	return r
}

func withState(t *testing.T) *rig {
	r := newRig(t, t.TempDir())
	t.Cleanup(func() { must(t, errors.Join(r.Close(), r.Resources.Close())) })
	r.state()
	must(t, r.Commit())
	r.take()
	return r
}

func (r *rig) state() *store.Store {
	state, err := r.Store(ctx)
	must(r.t, err)
	return state
}

// committed returns the position's marks as another process would see them.
func (r *rig) committed() string {
	state, err := store.Inspect(ctx, sqlite.File("state.db"), r.dir, "line")
	must(r.t, err)
	defer state.Close()
	marks, err := state.Marks(ctx, position)
	must(r.t, err)
	return show(marks)
}

func show(marks map[string][]byte) string {
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(marks)) {
		pairs = append(pairs, key+"="+string(marks[key]))
	}
	return strings.Join(pairs, " ")
}

func mark(key, value string) connector.Mark { return connector.Mark{Key: key, Value: []byte(value)} }

// target is a table in memory that has joined the rig's transactions.
type target struct {
	memconn.Table
	conn   connector.Conn
	joined []*unit.Tx
}

func (r *rig) target(name string) *target {
	to, host := &target{}, &unit.Host{Resources: &r.Resources, Transactions: r.Transactions()}
	var err error
	to.conn, err = memconn.Config{Table: &to.Table}.Open(ctx, connector.Env{Mode: connector.Add, Host: host})
	must(r.t, err)
	to.joined = host.Joined
	to.joined[0].Transaction = &notedTx{to.joined[0].Transaction, &r.journal, name}
	return to
}

func (to *target) write(id string) error {
	e := entry.New()
	e.Set("id", entry.Text(id))
	_, err := to.conn.(connector.Applier).Apply(ctx, connector.Change{Operation: entry.Add, Entry: e})
	return err
}

func (to *target) add(u *unit.Unit, id string) error {
	return u.Use(ctx, to.joined, unit.Writes, false, func(context.Context) error { return to.write(id) })
}

func (to *target) ids() (ids []string) {
	for _, e := range to.Entries() {
		ids = append(ids, e.Get("id").String())
	}
	return ids
}

// notedFile is a resource that notes what is asked of it.
type notedFile struct {
	*journal
	name string
}

func (f *notedFile) Close() error { return f.note("close " + f.name) }

type appended struct{ notedFile }

func (a *appended) Flush(_ context.Context, durable bool) error {
	if durable {
		return a.note("sync " + a.name)
	}
	return a.note("flush " + a.name)
}

type replaced struct {
	notedFile
	published bool
}

func (r *replaced) Pending() bool                 { return !r.published }
func (r *replaced) Prepare(context.Context) error { return r.note("prepare " + r.name) }

func (r *replaced) Publish(context.Context) error {
	r.published = true
	return r.note("publish " + r.name)
}

func share(t rapid.TB, in *unit.Resources, key string, resource connector.Resource) connector.Resource {
	shared, err := in.Share(key, func() (connector.Resource, error) { return resource, nil })
	must(t, err)
	return shared
}
