// Package memconn is the connector "memory": a table of entries in this process, with every mode.
//
// A Go program hands entries in through [Config.Entries] or [From], and gets results out through a [Table] of its
// own. Package structs does both for tagged structs.
package memconn

import (
	"context"
	"errors"
	"iter"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
)

const writing = connector.Add | connector.Update | connector.Delete | connector.Call

// Config is the settings of a memory connector. Give at most one of Entries, Table and Stream.
type Config struct {
	// Entries are never changed by a run, which writes to a copy.
	Entries []*entry.Entry `setting:"entries" doc:"The entries that the table holds when the run starts."`
	// Name makes steps share one table for the run. Without it, steps share a table if Entries is the same slice;
	// so give a name to a table that starts empty.
	Name string `setting:"-,name"`
	// Table is a table that outlasts the run.
	Table *Table
	// Stream is read as the run goes, anew for each reading, and can only be iterated. After a
	// [*parsers.BadRecord] it may go on; any other error is a broken source. If it waits when the run ends, a feed leaves it
	// behind after a second. In a loop, it must end by itself when the run is cancelled.
	Stream iter.Seq2[*entry.Entry, error]
}

var (
	_ connector.Checker   = Config{}
	_ connector.Describer = Config{}
	_ connector.Locator   = Config{}
)

// From returns a connector that streams entries.
func From(entries iter.Seq[*entry.Entry]) Config {
	return Config{Stream: func(yield func(*entry.Entry, error) bool) {
		entries(func(e *entry.Entry) bool { return yield(e, nil) })
	}}
}

// Modes returns every mode, or only Iterate for a Stream.
func (c Config) Modes() connector.Mode {
	if c.Stream != nil {
		return connector.Iterate
	}
	return connector.Iterate | connector.Lookup | writing | connector.Pages | connector.Resume
}

// Traits says that writes stay in this process, and that a Stream may not start anew.
func (c Config) Traits() connector.Traits {
	return connector.Traits{Local: true, Excerpt: true, MayReadOnce: c.Stream != nil}
}

// Location has only the table's name, which means nothing outside this process.
func (c Config) Location() connector.Location { return connector.Location{Base: c.Name} }

// Check reports contradictory settings.
func (c Config) Check() error {
	if c.Table != nil && c.Stream != nil || len(c.Entries) > 0 && (c.Table != nil || c.Stream != nil) {
		return errors.New("entries: give only one of Entries, Table and Stream")
	}
	return nil
}

// Open returns a connection to the table.
func (c Config) Open(_ context.Context, env connector.Env) (connector.Conn, error) {
	if err := c.Check(); err != nil {
		return nil, err
	}
	if c.Stream != nil {
		return streamConn{c.Stream}, nil
	}
	opened := &conn{table: c.Table, name: c.Name}
	writes := env.Mode&writing != 0
	if c.Table == nil {
		tables, err := connector.Share(env, "memory tables", newCatalog)
		if err != nil {
			return nil, err
		}
		shared := tables.acquire(c, writes)
		opened.table, opened.shared = &shared.Table, shared
	}
	if writes {
		var err error
		opened.log, err = connector.Join(env, opened.System(), func() (*undoLog, error) {
			return &undoLog{table: opened.table}, nil
		})
		if err != nil {
			return nil, errors.Join(err, opened.Close())
		}
	}
	return opened, nil
}
