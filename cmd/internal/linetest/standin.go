package linetest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/loopline/loopline/internal/ability"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/connector/memconn"
	"github.com/loopline/loopline/entry"
)

const paramsSetting = "params"

// standIn takes the place of one step's connector: a table in memory, whose writes are noted.
type standIn struct {
	// Params takes whatever the step's params give, for an entry's $when.
	Params *entry.Entry `setting:"params,select"`

	table memconn.Config
	// name is what the step's writes are noted under, and verb what its adds are called.
	name, verb string
	readOnly   bool
	journal    *journal
	// rules is the connector that it stands in for, if that knows any.
	rules   ability.RuleKnower
	leavers []ability.Leaver
}

func (s standIn) Modes() connector.Mode { return s.table.Modes() &^ connector.Resume }

func (s standIn) Leavers() []ability.Leaver { return s.leavers }

// Location keeps the engine from taking all stand-ins, whose settings are alike, for one target.
func (s standIn) Location() connector.Location { return s.table.Location() }

func (s standIn) Open(ctx context.Context, env connector.Env) (connector.Conn, error) {
	opened, err := s.table.Open(ctx, env)
	if err != nil {
		return nil, err
	}
	if env.Mode&^(connector.Iterate|connector.Lookup|connector.Pages) != 0 {
		if _, err := connector.Join(env, "test journal", func() (*journal, error) { return s.journal, nil }); err != nil {
			return nil, errors.Join(err, opened.Close())
		}
	}
	c := &conn{standIn: s, tableConn: opened.(tableConn)}
	if s.rules != nil {
		return &ruledConn{c}, nil
	}
	return c, nil
}

// ruledConn compares by the rules that the real connector knows without its system.
type ruledConn struct{ *conn }

func (c *ruledConn) Rule(_ context.Context, attribute string) (connector.Rule, error) {
	return c.rules.KnownRule(attribute), nil
}

// tableConn is what is used of a memory connection.
type tableConn interface {
	connector.Conn
	connector.Iterable
	connector.Finder
	connector.Applier
	connector.Identifier
}

type conn struct {
	standIn
	tableConn
}

// appliesTo reports whether an entry is there for those params or that request, and takes its $when out.
func appliesTo(e, inputs *entry.Entry) bool {
	when := e.Get(whenKey).Entry()
	e.Remove(whenKey)
	return differences(when, inputs, false) == nil
}

func (c *conn) records(ctx context.Context, inputs *entry.Entry) (records []connector.Record, err error) {
	all, err := c.tableConn.Iterate(ctx)
	if err != nil {
		return nil, err
	}
	defer all.Close()
	for {
		switch record, err := all.Next(ctx); {
		case errors.Is(err, io.EOF):
			return records, nil
		case err != nil:
			return nil, err
		case appliesTo(record.Entry, inputs):
			records = append(records, record)
		}
	}
}

func (c *conn) Iterate(ctx context.Context) (connector.Iterator, error) {
	records, err := c.records(ctx, c.Params)
	return &iterator{records}, err
}

func (c *conn) Find(ctx context.Context, link connector.Link) ([]connector.Record, error) {
	records, err := c.tableConn.Find(ctx, link)
	return slices.DeleteFunc(records, func(record connector.Record) bool { return !appliesTo(record.Entry, c.Params) }), err
}

func (c *conn) Page(ctx context.Context, page connector.Page) (entries []*entry.Entry, err error) {
	records, err := c.records(ctx, c.Params)
	for i := page.Offset; i < len(records) && len(entries) < page.Limit; i++ {
		entries = append(entries, records[i].Entry)
	}
	return entries, err
}

func (c *conn) Apply(ctx context.Context, change connector.Change) (connector.Record, error) {
	record, err := c.tableConn.Apply(ctx, change)
	if err != nil {
		return record, err
	}
	w := write{verb: string(change.Operation), values: entry.New(), target: change.Target.Entry.Clone()}
	if change.Operation == entry.Add {
		w = write{verb: c.verb, values: entry.New()}
		for name, value := range change.Entry.All() {
			if !value.IsNull() {
				w.values.Set(name, value.Clone())
			}
		}
	}
	for _, edit := range change.Edits {
		w.values.Set(edit.Name, edit.New.Clone())
	}
	c.journal.note(c.name, w)
	if record.Entry != nil {
		record.Entry.Remove(whenKey)
	}
	return record, nil
}

// Call answers with the first entry whose $when fits the request and the params.
func (c *conn) Call(ctx context.Context, request *entry.Entry) (*entry.Entry, error) {
	inputs := entry.New()
	for _, source := range []*entry.Entry{c.Params, request} {
		for name, value := range source.All() {
			inputs.Set(name, value)
		}
	}
	answers, err := c.records(ctx, inputs)
	if err != nil {
		return nil, err
	}
	if !c.readOnly {
		c.journal.note(c.name, write{verb: "call", values: request.Clone()})
	}
	switch {
	case len(answers) > 0:
		return answers[0].Entry, nil
	case len(c.table.Entries) > 0:
		return nil, fmt.Errorf("the case gives no answer whose %s fits %s", whenKey, shown(entry.Nested(inputs)))
	default:
		return entry.New(), nil
	}
}

type iterator struct{ records []connector.Record }

func (it *iterator) Next(context.Context) (record connector.Record, err error) {
	if len(it.records) == 0 {
		return record, io.EOF
	}
	record, it.records = it.records[0], it.records[1:]
	return record, nil
}

func (*iterator) Close() error { return nil }

// journal is the transaction that notes a run's writes, and forgets those that are undone.
type journal struct {
	writes     []notedWrite
	committed  int
	savepoints []int
}

type notedWrite struct {
	name string
	write
}

func (j *journal) note(name string, w write) { j.writes = append(j.writes, notedWrite{name, w}) }

func (j *journal) Savepoint(context.Context) error {
	j.savepoints = append(j.savepoints, len(j.writes))
	return nil
}

func (j *journal) Release(context.Context) error {
	j.savepoints = j.savepoints[:len(j.savepoints)-1]
	return nil
}

func (j *journal) Undo(ctx context.Context) error {
	j.writes = j.writes[:j.savepoints[len(j.savepoints)-1]]
	return j.Release(ctx)
}

func (*journal) Verify(context.Context) error { return nil }

func (j *journal) Commit(context.Context) error {
	j.committed, j.savepoints = len(j.writes), nil
	return nil
}

func (j *journal) Close() error {
	j.writes, j.savepoints = j.writes[:j.committed], nil
	return nil
}
