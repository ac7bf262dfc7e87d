// Package try shortens the tests of the connectors in this module.
package try

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/connector/connectortest"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/parsers"
)

// Must ends the test on an error.
func Must(t testing.TB, err error) {
	if t.Helper(); err != nil {
		t.Fatal(err)
	}
}

// Equal reports a difference.
func Equal[T comparable](t testing.TB, got, want T) {
	if t.Helper(); got != want {
		t.Errorf("got %#v, want %#v", got, want)
	}
}

// Fails reports an error that is nil, or lacks one of the parts.
func Fails(t testing.TB, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got the error %v, want one with %q", err, part)
		}
	}
}

// Kind names the kinds of error in package connector that err is, such as "in doubt", or is "" for none.
func Kind(err error) string {
	var kinds []string
	if _, ok := errors.AsType[*connector.InDoubt](err); ok {
		kinds = append(kinds, "in doubt")
	}
	if _, ok := errors.AsType[*connector.InUse](err); ok {
		kinds = append(kinds, "in use")
	}
	if _, ok := errors.AsType[*connector.Gone](err); ok {
		kinds = append(kinds, "gone")
	}
	if err == nil {
		return "no error"
	}
	return strings.Join(kinds, ", ")
}

// Host starts a run that ends with the test.
func Host(t testing.TB) *connectortest.Host {
	host := connectortest.NewHost()
	t.Cleanup(func() { host.Close() })
	return host
}

// Open returns one ability of a connection.
func Open[T any](t testing.TB, c connector.Connector, env connector.Env) T {
	t.Helper()
	conn, err := c.Open(t.Context(), env)
	Must(t, err)
	t.Cleanup(func() { conn.Close() })
	return conn.(T)
}

// Entry returns an entry of names and texts in turn.
func Entry(pairs ...string) *entry.Entry {
	e := entry.New()
	for i := 0; i < len(pairs); i += 2 {
		e.Set(pairs[i], entry.Text(pairs[i+1]))
	}
	return e
}

// Add returns the change that adds such an entry.
func Add(pairs ...string) connector.Change {
	return connector.Change{Operation: entry.Add, Entry: Entry(pairs...)}
}

// Link returns the link for one value.
func Link(attribute, text string) connector.Link {
	return connector.Link{{{Attribute: attribute, Operator: connector.Equals, Values: entry.Text(text)}}}
}

// Reading is what an iterator gave. A bad record has no entry, and Err is nil after a whole read.
type Reading struct {
	Records []connector.Record
	Err     error
}

// Values joins an attribute of each record with spaces, with "!" for a record that has no entry.
func (r Reading) Values(attribute string) string {
	var values []string
	for _, record := range r.Records {
		if record.Entry == nil {
			values = append(values, "!")
		} else {
			values = append(values, record.Entry.String(attribute))
		}
	}
	return strings.Join(values, " ")
}

// Read iterates in a run of its own.
func Read(t testing.TB, c connector.Connector) Reading {
	t.Helper()
	it, err := Open[connector.Iterable](t, c, Host(t).Env(connector.Iterate)).Iterate(t.Context())
	return Drain(t, it, err)
}

// Resume reads on from the marks, and stores the new ones there.
func Resume(t testing.TB, c connector.Connector, marks map[string][]byte) Reading {
	t.Helper()
	it, err := Open[connector.Resumer](t, c, Host(t).Env(connector.Iterate)).Resume(t.Context(), connector.Position{Marks: marks})
	reading := Drain(t, it, err)
	for _, record := range reading.Records {
		for _, mark := range record.Progress.Marks {
			marks[mark.Key] = mark.Value
			if mark.Value == nil {
				delete(marks, mark.Key)
			}
		}
	}
	return reading
}

// Drain reads to the end or to a broken source, and closes the iterator.
func Drain(t testing.TB, it connector.Iterator, err error) (reading Reading) {
	if err != nil {
		return Reading{Err: err}
	}
	defer it.Close()
	for {
		record, err := it.Next(t.Context())
		if _, bad := errors.AsType[*parsers.BadRecord](err); err != nil && !bad {
			if err != io.EOF { //nolint:errorlint // a wrapped EOF is a fault, not the end
				reading.Err = err
			}
			return reading
		}
		reading.Records = append(reading.Records, record)
	}
}

// Write makes a file and its folder, and returns its path.
func Write(t testing.TB, folder, name, text string) string {
	t.Helper()
	path := filepath.Join(folder, name)
	Must(t, os.MkdirAll(filepath.Dir(path), 0o777))
	Must(t, os.WriteFile(path, []byte(text), 0o666))
	return path
}

// Age makes a file an hour old, so that a reader need not wait for it to stand still.
func Age(t testing.TB, path string) {
	t.Helper()
	Must(t, os.Chtimes(path, time.Time{}, time.Now().Add(-time.Hour)))
}

// Text returns what a file holds.
func Text(t testing.TB, path ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	Must(t, err)
	return string(data)
}

// Names joins the names in a folder with spaces.
func Names(t testing.TB, folder ...string) string {
	t.Helper()
	files, err := os.ReadDir(filepath.Join(folder...))
	Must(t, err)
	var names []string
	for _, file := range files {
		names = append(names, file.Name())
	}
	return strings.Join(names, " ")
}

// Lines returns entries as JSON, one a line.
func Lines(entries []*entry.Entry) string {
	var text []byte
	for _, e := range entries {
		text = append(entry.Nested(e).AppendJSON(text), '\n')
	}
	return string(text)
}
