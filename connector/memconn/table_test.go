package memconn_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"slices"
	"sync"
	"testing"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/connector/connectortest"
	"github.com/loopline/loopline/connector/internal/try"
	"github.com/loopline/loopline/connector/memconn"
	"github.com/loopline/loopline/entry"
)

func Example() {
	// A line would have this connector in a step, and open it itself.
	var results memconn.Table
	ctx, host := context.Background(), connectortest.NewHost()
	defer host.Close()
	conn, err := memconn.Config{Table: &results}.Open(ctx, host.Env(connector.Add))
	if err != nil {
		log.Panic(err)
	}
	defer conn.Close()
	_, err = conn.(connector.Applier).Apply(ctx, connector.Change{Operation: entry.Add, Entry: entry.New().Set("uid", entry.Text("al"))})
	fmt.Println(err, host.Commit(ctx), results.Entries()[0].String("uid"))
	// Output: <nil> <nil> al
}

func ids(t *testing.T, host *connectortest.Host, c memconn.Config) string {
	t.Helper()
	conn, err := c.Open(t.Context(), host.Env(connector.Iterate))
	try.Must(t, err)
	defer conn.Close()
	it, err := conn.(connector.Iterable).Iterate(t.Context())
	return try.Drain(t, it, err).Values("id")
}

func TestWhichStepsShareATable(t *testing.T) {
	host, seed := try.Host(t), []*entry.Entry{try.Entry("id", "1")}
	for _, c := range []memconn.Config{{Entries: seed}, {Name: "people", Entries: seed}} {
		conn, err := c.Open(t.Context(), host.Env(connector.Add))
		try.Must(t, err)
		_, err = conn.(connector.Applier).Apply(t.Context(), try.Add("id", "2"+c.Name))
		try.Must(t, errors.Join(err, conn.Close()))
	}
	for i := range 1000 { // enough for idle tables to be dropped
		try.Equal(t, ids(t, host, memconn.Config{Name: "people", Entries: []*entry.Entry{try.Entry("id", fmt.Sprint("x", i))}}), fmt.Sprint("x", i))
	}
	try.Equal(t, ids(t, host, memconn.Config{Entries: seed}), "1 2")
	try.Equal(t, ids(t, host, memconn.Config{Entries: slices.Clone(seed)}), "1")
	try.Equal(t, ids(t, host, memconn.Config{Name: "people"}), "1 2people")
	try.Equal(t, ids(t, host, memconn.Config{Name: "people", Entries: slices.Clone(seed)}), "1 2people")
	try.Equal(t, ids(t, try.Host(t), memconn.Config{Name: "people", Entries: seed}), "1")
}

func TestUndoLeavesAnotherFibersWrite(t *testing.T) {
	var table memconn.Table
	table.Add(try.Entry("id", "1", "a", "old", "b", "old"))
	first := try.Host(t)
	second, config := first.Fiber(), memconn.Config{Table: &table}
	finder := try.Open[connector.Finder](t, config, first.Env(connector.Lookup))
	found, err := finder.Find(t.Context(), try.Link("a", "old"))
	try.Must(t, err)
	for name, host := range map[string]*connectortest.Host{"a": first, "b": second} {
		conn := try.Open[connector.Applier](t, config, host.Env(connector.Update))
		try.Must(t, host.Transactions()[0].Savepoint(t.Context()))
		_, err := conn.Apply(t.Context(), connector.Change{Operation: entry.Modify, Target: found[0], Edits: []connector.Edit{{Name: name, New: entry.Text("new")}}})
		try.Must(t, err)
	}
	try.Must(t, first.Transactions()[0].Undo(t.Context()))
	try.Equal(t, try.Lines(table.Entries()), `{"id":"1","a":"old","b":"new"}`+"\n")
	for text, want := range map[string]int{"old": 1, "new": 0} {
		found, err = finder.Find(t.Context(), try.Link("a", text))
		try.Must(t, err)
		try.Equal(t, len(found), want)
	}
}

func TestConcurrentRunsWriteToOneTable(t *testing.T) {
	var table memconn.Table
	var runs sync.WaitGroup
	for run := range 8 {
		host := try.Host(t)
		conn := try.Open[connector.Caller](t, memconn.Config{Table: &table}, host.Env(connector.Call))
		runs.Go(func() {
			for range 50 {
				_, err := conn.Call(t.Context(), try.Entry("id", "x"))
				try.Equal(t, err, nil)
				table.Entries()
			}
			if run%2 == 0 {
				try.Equal(t, host.Commit(t.Context()), nil)
			}
			try.Equal(t, host.Close(), nil)
		})
	}
	runs.Wait()
	try.Equal(t, len(table.Entries()), 200)
}

func TestStreamThatFailsIsNotWhole(t *testing.T) {
	got := try.Read(t, memconn.Config{Stream: func(yield func(*entry.Entry, error) bool) { yield(nil, io.EOF) }})
	try.Equal(t, got.Err, io.ErrUnexpectedEOF)
}
