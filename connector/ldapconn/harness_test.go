package ldapconn_test

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/connector/connectortest"
	"github.com/loopline/loopline/connector/ldapconn"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/internal/testservers"
)

type directory interface {
	connector.Conn
	connector.Iterable
	connector.Finder
	connector.BatchFinder
	connector.Applier
	connector.BatchApplier
	connector.Comparer
	connector.Resumer
}

func settings(d testservers.Directory) ldapconn.Config {
	c := ldapconn.Config{URL: []string{d.URL}, BindDN: d.BindDN, Password: d.Password, Base: d.Base}
	if d.URL == d.TLSURL {
		c.CAFile = d.CAFile
	}
	return c
}

func tryOpen(t testing.TB, c ldapconn.Config, attributes ...string) (directory, error) {
	host := connectortest.NewHost()
	t.Cleanup(func() { host.Close() })
	env := host.Env(connector.Iterate)
	env.Attributes = attributes
	conn, err := c.Open(t.Context(), env)
	d, _ := conn.(directory)
	return d, err
}

func open(t testing.TB, c ldapconn.Config, attributes ...string) directory {
	t.Helper()
	d, err := tryOpen(t, c, attributes...)
	testservers.Check(t, err)
	return d
}

// build makes an entry of name=value pairs.
func build(dn string, pairs ...string) *entry.Entry {
	e := entry.New().Set("$dn", entry.Text(dn))
	for _, pair := range pairs {
		name, value, _ := strings.Cut(pair, "=")
		e.Append(name, entry.Text(value))
	}
	return e
}

func person(base, uid string, pairs ...string) *entry.Entry {
	return build("uid="+uid+","+base, append(pairs, "objectClass=inetOrgPerson", "uid="+uid, "cn="+uid, "sn="+uid)...)
}

func adds(entries ...*entry.Entry) (changes []connector.Change) {
	for _, e := range entries {
		changes = append(changes, connector.Change{Operation: entry.Add, Entry: e})
	}
	return changes
}

func add(t testing.TB, d directory, entries ...*entry.Entry) {
	t.Helper()
	_, err := d.ApplyAll(t.Context(), adds(entries...))
	testservers.Check(t, err)
}

func people(base string, count int) (entries []*entry.Entry) {
	for i := range count {
		entries = append(entries, person(base, fmt.Sprint("u", i)))
	}
	return entries
}

func on(name, value string) connector.Link {
	return connector.Link{{{Attribute: name, Operator: connector.Equals, Values: entry.Text(value)}}}
}

func findOne(t testing.TB, d directory, name, value string) connector.Record {
	t.Helper()
	found, err := d.Find(t.Context(), on(name, value))
	if err != nil || len(found) != 1 {
		t.Fatalf("%s=%q: found %d, %v", name, value, len(found), err)
	}
	return found[0]
}

func drain(t testing.TB, it connector.Iterator) (records []connector.Record, err error) {
	defer it.Close()
	for {
		record, err := it.Next(t.Context())
		if errors.Is(err, io.EOF) {
			return records, nil
		} else if err != nil {
			return records, err
		}
		records = append(records, record)
	}
}

func readAll(t testing.TB, d directory) ([]connector.Record, error) {
	it, err := d.Iterate(t.Context())
	if err != nil {
		return nil, err
	}
	return drain(t, it)
}

func texts(v entry.Value) (all []string) {
	for value := range v.Values() {
		all = append(all, string(value.Bytes()))
	}
	slices.Sort(all)
	return all
}

func replace(name, old, value string) connector.Edit {
	return connector.Edit{
		Name: name, Old: entry.Text(old), New: entry.Text(value),
		Added: []entry.Value{entry.Text(value)}, Removed: []entry.Value{entry.Text(old)},
	}
}

func modify(t testing.TB, d directory, target connector.Record, edits ...connector.Edit) error {
	_, err := d.Apply(t.Context(), connector.Change{Operation: entry.Modify, Target: target, Edits: edits})
	return err
}

func equal[T any](t testing.TB, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("(-want +got)\n%s", diff)
	}
}

func fails(t testing.TB, err error, words ...string) {
	t.Helper()
	for _, word := range words {
		if err == nil || !strings.Contains(err.Error(), word) {
			t.Fatalf("got %v, want an error with %q", err, word)
		}
	}
}
