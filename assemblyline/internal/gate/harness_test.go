package gate

import (
	"context"
	"database/sql"
	"errors"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/loopline/loopline/assemblyline/internal/leavers"
	"github.com/loopline/loopline/assemblyline/internal/mapping"
	"github.com/loopline/loopline/assemblyline/internal/output"
	"github.com/loopline/loopline/assemblyline/internal/program"
	"github.com/loopline/loopline/assemblyline/internal/tally"
	"github.com/loopline/loopline/assemblyline/internal/unit"
	"github.com/loopline/loopline/assemblyline/report"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/connector/sqlconn"
	"github.com/loopline/loopline/connector/sqlconn/sqlite"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/hooks"
	"github.com/loopline/loopline/internal/redact"
)

var (
	ctx     = context.Background()
	errBoom = errors.New("boom")
)

// TestMain gives the property tests a fixed seed, unless the flags give another.
func TestMain(m *testing.M) {
	if err := errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.nofailfile", "true")); err != nil {
		panic(err)
	}
	m.Run()
}

func ok(t rapid.TB, failures ...error) {
	t.Helper()
	if err := errors.Join(failures...); err != nil {
		t.Fatal(err)
	}
}

func same[T comparable](t rapid.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}

func failsWith(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got %v, want an error with %q", err, text)
	}
}

// people is the table that [withPeople] makes.
func people() sqlconn.Config { return sqlconn.Config{DB: sqlite.File("t.db"), Table: "people"} }

// distant makes an SQLite table take batches, as one on a server does.
type distant struct{ sqlconn.Config }

func distantPeople() distant { return distant{people()} }

type tableConn interface {
	connector.Conn
	connector.Finder
	connector.BatchFinder
	connector.Applier
	connector.BatchApplier
	connector.Comparer
	connector.Identifier
}

type distantConn struct{ tableConn }

func (distantConn) Unpredictable(context.Context, []string) (string, error) { return "", nil }

func (d distant) Traits() connector.Traits { return connector.Traits{Filter: d.Config.Traits().Filter} }

func (d distant) Open(ctx context.Context, env connector.Env) (connector.Conn, error) {
	conn, err := d.Config.Open(ctx, env)
	if err != nil {
		return nil, err
	}
	return distantConn{conn.(tableConn)}, nil
}

// withPeople returns a folder with a database, whose table has a=0 and refuses the mail "bad".
func withPeople(t *testing.T) string {
	dir := t.TempDir()
	db, err := sql.Open("sqlite", filepath.Join(dir, "t.db"))
	ok(t, err)
	_, err = db.Exec(`CREATE TABLE people (uid TEXT PRIMARY KEY, mail TEXT CHECK (mail <> 'bad')); INSERT INTO people VALUES ('a', '0')`)
	ok(t, err, db.Close())
	return dir
}

// on returns a step that copies everything, with a link on uid if its verb needs one.
func on(verb program.Verb, c connector.Connector) *program.Step {
	s := &program.Step{Verb: verb, Connector: c, Map: mapping.New(hooks.RootWork, &mapping.Item{To: mapping.All})}
	if verb == program.Lookup {
		s.Map = mapping.New(hooks.RootConn, &mapping.Item{To: mapping.All})
	}
	if verb == program.Lookup || verb == program.Update || verb == program.Delta {
		s.Link = mapping.NewLink([][]mapping.Criterion{{{Attribute: "uid", Operator: connector.Equals, From: mapping.NewSource(hooks.Work("uid"))}}})
	}
	return s
}

// rig is the gate of a line whose steps are all open.
type rig struct {
	*Gate
	t rapid.TB
	// c has the steps' connections in order.
	c     []*Conn
	shown []string
}

type runKind bool

const realRun, dryRun runKind = false, true

func open(t rapid.TB, dir string, dry runKind, steps ...*program.Step) *rig {
	t.Helper()
	home := &program.Home{Dir: dir}
	line := &program.Line{Name: "line", CommitEvery: 100, MaxErrors: -1, Root: &program.Step{Home: home, Body: steps}}
	for _, s := range steps {
		s.Home = home
	}
	var faults program.Faults
	if line.Compile(&faults); faults.List != nil {
		t.Fatal(faults.List)
	}
	r, none, logger := &rig{t: t}, func() error { return nil }, slog.New(slog.DiscardHandler)
	watch := report.Watch{Change: func(c report.Change) { r.shown = append(r.shown, strings.TrimSpace(string(c.Operation)+" "+c.Key)) }}
	run := &Run{
		Line: line, Book: &leavers.Book{}, Logger: logger, Env: connector.Env{DryRun: bool(dry), Logger: logger},
		Units:   &unit.Run{DryRun: bool(dry), Statements: ctx, Closing: ctx, SyncRejects: none, FlushOutput: none},
		Watcher: tally.NewWatcher(watch, &redact.Secrets{}, output.New(io.Discard)),
	}
	r.join(run, &unit.Transactions{})
	r.Alone = true
	return r
}

func start(t *testing.T, dir string, dry runKind, steps ...*program.Step) *rig {
	t.Helper()
	r := open(t, dir, dry, steps...)
	t.Cleanup(r.close)
	return r
}

func (r *rig) join(run *Run, txs *unit.Transactions) {
	r.t.Helper()
	r.Gate = run.New(run.Units.New(txs), tally.New(run.Line), leavers.NewTracker(run.Line, run.Book), func() string { return "" })
	r.Secrets = func() *redact.Secrets { return &redact.Secrets{} }
	for _, s := range run.Line.Steps {
		if s.Connector != nil {
			c, err := r.Conns.Open(ctx, s, s.Connector, nil)
			ok(r.t, err)
			r.c = append(r.c, c)
		}
	}
}

// fiber returns another gate of the same run.
func (r *rig) fiber(txs *unit.Transactions) *rig {
	other := &rig{t: r.t}
	other.join(r.Run, txs)
	return other
}

func (r *rig) close() {
	for _, c := range r.c {
		ok(r.t, c.conn.Close())
	}
	ok(r.t, r.Unit.Close(), r.Units.Resources.Close())
}

func (r *rig) beginCycle() unit.Part {
	r.StartCycle(false, nil)
	return r.Parts.Begin()
}

func (r *rig) keep(part unit.Part) error { return r.Parts.Keep(part) }

// counted returns the changes of all steps as added/modified/deleted.
func (r *rig) counted() string {
	var added, modified, deleted int
	for _, s := range r.tally.Steps {
		added, modified, deleted = added+s.Added, modified+s.Modified, deleted+s.Deleted
	}
	return fmt.Sprintf("%d/%d/%d", added, modified, deleted)
}

func (r *rig) reported() string { return strings.Join(r.shown, ", ") }

func where(attribute, value string) connector.Link {
	return connector.Link{{{Attribute: attribute, Operator: connector.Equals, Values: entry.Text(value)}}}
}

func addOf(uid, mail string) connector.Change {
	e := entry.New()
	e.Set("uid", entry.Text(uid))
	e.Set("mail", entry.Text(mail))
	return connector.Change{Operation: entry.Add, Entry: e, Link: where("uid", uid)}
}

func (r *rig) apply(c *Conn, change connector.Change) error {
	_, err := r.Apply(ctx, c, change)
	return err
}

func (r *rig) add(c *Conn, uid, mail string) error { return r.apply(c, addOf(uid, mail)) }

// set gives an entry's attribute a value, or with "" deletes the entry.
func (r *rig) set(c *Conn, target connector.Record, attribute, value string) error {
	change := connector.Change{Operation: entry.Delete, Target: target, Link: where("uid", target.Entry.Get("uid").String())}
	if value != "" {
		change.Operation, change.Edits = entry.Modify, []connector.Edit{{Name: attribute, Old: target.Entry.Get(attribute), New: entry.Text(value)}}
	}
	return r.apply(c, change)
}

func (r *rig) find(c *Conn, link connector.Link) []connector.Record {
	r.t.Helper()
	found, err := r.Find(ctx, c, link)
	ok(r.t, err)
	return found
}

func list(records []connector.Record) string {
	var pairs []string
	for _, record := range records {
		pairs = append(pairs, record.Entry.Get("uid").String()+"="+record.Entry.Get("mail").String())
	}
	slices.Sort(pairs)
	return strings.Join(pairs, " ")
}

// held asks a connection behind the gate's back for all that it holds.
func (r *rig) held(c *Conn) string {
	found, err := c.conn.(connector.Finder).Find(ctx, connector.Link{{{Attribute: "uid", Operator: connector.NotEquals, Values: entry.Text("?")}}})
	ok(r.t, err)
	return list(found)
}

// directory is a system without undo that takes batches. It refuses the mail "bad", and loses its answer to the mail "doubt".
type directory struct{ *directoryState }

type directoryState struct {
	records []connector.Record
	writes  int
}

func newDirectory() directory { return directory{&directoryState{}} }

func (directory) Modes() connector.Mode {
	return connector.Lookup | connector.Add | connector.Update | connector.Delete
}

func (d directory) Open(context.Context, connector.Env) (connector.Conn, error) { return d, nil }
func (directory) Close() error                                                  { return nil }
func (directory) Unpredictable(context.Context, []string) (string, error)       { return "", nil }

func (d directory) Find(_ context.Context, link connector.Link) ([]connector.Record, error) {
	return slices.DeleteFunc(slices.Clone(d.records), func(r connector.Record) bool { return !link.Matches(r.Entry) }), nil
}

func (d directory) Apply(_ context.Context, change connector.Change) (connector.Record, error) {
	d.writes++
	switch {
	case change.Operation == entry.Delete:
		return connector.Record{}, &connector.Gone{Err: errBoom}
	case change.Entry.Get("mail").String() == "bad":
		return connector.Record{}, errBoom
	case change.Entry.Get("mail").String() == "doubt":
		return connector.Record{}, &connector.InDoubt{Err: errBoom}
	}
	record := connector.Record{ID: change.Entry.Get("uid").String(), Entry: change.Entry.Clone()}
	d.records = append(d.records, record)
	return record, nil
}

func (d directory) ApplyAll(ctx context.Context, changes []connector.Change) ([]connector.Record, error) {
	return eachInTurn(changes, func(change connector.Change) (connector.Record, error) { return d.Apply(ctx, change) })
}

// comers is a forecast that is never used up.
type comers []string

func (*comers) Passed() bool { return false }

func (c *comers) Len() int { return len(*c) }

func (c *comers) Links(_ context.Context, _ *program.Step, _ int, expect func(connector.Link)) Span {
	for _, uid := range *c {
		expect(where("uid", uid))
	}
	return c
}
