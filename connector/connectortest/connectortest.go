// Package connectortest checks a connector against the contract of package connector, in one call to [Run]. For a
// connector's further tests it has a [Host], which stands in for the engine.
package connectortest

import (
	"context"
	"io"
	"reflect"
	"slices"
	"strconv"
	"testing"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
)

// Subject tells [Run] how to set a connector up.
type Subject struct {
	// New returns a connector to a fresh system that holds just these entries. It is called for each test. Adding
	// must keep the entries that are there. Entries without Key, such as a search base, are passed over.
	New func(t *testing.T, entries []*entry.Entry) connector.Connector
	// Key names a text attribute that tells entries apart. Its values are such as "k1".
	Key string
	// Text names an optional attribute that holds any text. Leave it empty if the system has none, which only a
	// connector without Update may.
	Text string
	// Complete, if set, gives an entry what else the system requires, such as a DN.
	Complete func(e *entry.Entry)
	// Operators are those that Find supports, if not all. Any other must give the right answer or an error.
	Operators []connector.Operator
	// Reader, if set, returns a connector that can iterate what c writes, for one that cannot itself.
	Reader func(c connector.Connector) connector.Connector
	// ReportsGone says that deleting an entry which is no longer there gives a [*connector.Gone].
	ReportsGone bool
}

// Run tests each mode that the connector claims, and each optional ability that it has, as a subtest.
func Run(t *testing.T, subject Subject) {
	if subject.New == nil || subject.Key == "" {
		t.Fatal("the Subject needs New and Key")
	}
	const writes = connector.Add | connector.Update | connector.Delete
	const finds = connector.Lookup | connector.Update | connector.Delete
	const anyMode = ^connector.Mode(0)
	var modes connector.Mode
	t.Run("settings", func(t *testing.T) {
		s := newSystem(t, subject)
		modes = s.connector.Modes()
		checkSettings(s)
	})
	for _, test := range []struct {
		name  string
		anyOf connector.Mode
		run   func(*system)
	}{
		{"iterate", connector.Iterate, checkIterate},
		{"cancel", connector.Iterate, checkCancel},
		{"find", finds, checkFind},
		{"pages", connector.Pages, checkPages},
		{"resume", connector.Resume, checkResume},
		{"add", connector.Add, checkAdd},
		{"update", connector.Update, checkUpdate},
		{"delete", connector.Delete, checkDelete},
		{"batch", connector.Add, checkBatch},
		{"transaction", connector.Add, checkTransaction},
		{"dry run", writes, checkDryRun},
		{"call", connector.Call, checkCall},
		{"mode checker", anyMode, checkModeChecker},
		{"news checker", connector.Add, checkNewsChecker},
		{"parser chooser", anyMode, checkParserChooser},
		{"traits", anyMode, checkTraits},
		{"locator", anyMode, checkLocator},
		{"identifier", anyMode, checkIdentifier},
		{"columns", connector.Iterate, checkColumns},
		{"repeater", connector.Iterate, checkRepeater},
		{"witness", connector.Iterate, checkWitness},
		{"doubt", connector.Resume, checkDoubt},
		{"tree", connector.Iterate, checkTree},
		{"comparer", finds, checkComparer},
		{"predictor", finds, checkPredictor},
		{"lasting IDs", connector.Update | connector.Delete, checkLastingIDs},
		{"unique", connector.Add, checkUnique},
		{"stager", connector.Add, checkStager},
		{"gone", connector.Delete, checkGone},
	} {
		if modes&test.anyOf != 0 {
			t.Run(test.name, func(t *testing.T) { test.run(newSystem(t, subject)) })
		}
	}
}

// texts come in pairs: one that a query language might take for syntax, and one that it would then match.
func texts() []string {
	return []string{"a*c", "abc", "50%", "50 off", "x_z", "xyz", `o'k "q"`, `b\s (p)`, "é&y=z;--"}
}

// system is the fixture of one check: a fresh connector, and what it should hold.
type system struct {
	*testing.T
	Subject
	connector connector.Connector
	seed      []*entry.Entry
}

func newSystem(t *testing.T, subject Subject) *system {
	s := &system{T: t, Subject: subject}
	var given []*entry.Entry
	for i, text := range texts() {
		e := s.entry("k"+strconv.Itoa(i+1), text)
		s.seed = append(s.seed, e)
		given = append(given, e.Clone())
	}
	s.connector = subject.New(t, given)
	return s
}

func (s *system) entry(key, text string) *entry.Entry {
	e := entry.New().Set(s.Key, entry.Text(key))
	if s.Text != "" {
		e.Set(s.Text, entry.Text(text))
	}
	if s.Complete != nil {
		s.Complete(e)
	}
	return e
}

func (s *system) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

// inRun opens a connection in a run of its own, which publishes only if do has.
func (s *system) inRun(mode connector.Mode, do func(*Host, connector.Conn)) {
	s.Helper()
	host := NewHost()
	s.with(s.connector, host.Env(mode), host, do)
}

func (s *system) with(c connector.Connector, env connector.Env, host *Host, do func(*Host, connector.Conn)) {
	s.Helper()
	defer func() { s.must(host.Close()) }()
	conn, err := c.Open(s.Context(), env)
	s.must(err)
	defer func() { s.must(conn.Close()) }()
	do(host, conn)
}

func ability[T any](s *system, conn connector.Conn) T {
	s.Helper()
	able, ok := conn.(T)
	if !ok {
		s.Fatalf("the connector claims a mode for which %T must be a %T", conn, new(T))
	}
	return able
}

// optional skips the test if a connector or a connection lacks the ability.
func optional[T any](s *system, subject any) T {
	s.Helper()
	able, ok := subject.(T)
	if !ok {
		s.Skipf("%T is no %v", subject, reflect.TypeFor[T]())
	}
	return able
}

// modes returns each of those modes that the connector claims, in the order given.
func (s *system) modes(among ...connector.Mode) []connector.Mode {
	return slices.DeleteFunc(among, func(mode connector.Mode) bool { return !s.connector.Modes().Has(mode) })
}

func (s *system) drain(it connector.Iterator, err error) (records []connector.Record) {
	s.Helper()
	s.must(err)
	defer func() { s.must(it.Close()) }()
	for {
		record, err := it.Next(s.Context())
		if err == io.EOF { //nolint:errorlint // a wrapped EOF is a fault, not the end
			return records
		}
		s.must(err)
		records = append(records, record)
		if len(records) > 1000 {
			s.Fatal("the reading does not end")
		}
	}
}

func entriesOf(records []connector.Record) (entries []*entry.Entry) {
	for _, record := range records {
		entries = append(entries, record.Entry)
	}
	return entries
}

func (s *system) describe(entries []*entry.Entry) (lines []string) {
	for _, e := range entries {
		if key := e.String(s.Key); key != "" {
			lines = append(lines, key+"="+e.String(s.Text))
		}
	}
	slices.Sort(lines)
	return lines
}

func (s *system) same(what string, got, want []*entry.Entry) {
	s.Helper()
	if got, want := s.describe(got), s.describe(want); !slices.Equal(got, want) {
		s.Errorf("%s:\n got %q\nwant %q", what, got, want)
	}
}

// holds checks what a later run reads.
func (s *system) holds(what string, want ...*entry.Entry) {
	s.Helper()
	reader := s.connector
	if s.Reader != nil {
		reader = s.Reader(reader)
	}
	if !reader.Modes().Has(connector.Iterate) {
		s.Fatal("the connector cannot iterate, so the Subject needs a Reader")
	}
	host := NewHost()
	s.with(reader, host.Env(connector.Iterate), host, func(_ *Host, conn connector.Conn) {
		s.same(what, entriesOf(s.readAll(s.Context(), conn)), want)
	})
}

func (s *system) readAll(ctx context.Context, conn connector.Conn) []connector.Record {
	s.Helper()
	return s.drain(ability[connector.Iterable](s, conn).Iterate(ctx))
}
