package memconn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/connector/internal/resume"
	"github.com/loopline/loopline/entry"
)

type conn struct {
	table  *Table
	name   string
	shared *sharedTable
	log    *undoLog

	// paging is the reading that pages are cut from, so that writes between two pages do not shift them.
	paging    []*entry.Entry
	execution string
}

var (
	_ connector.Iterable   = (*conn)(nil)
	_ connector.Repeater   = (*conn)(nil)
	_ connector.Resumer    = (*conn)(nil)
	_ connector.Pager      = (*conn)(nil)
	_ connector.Finder     = (*conn)(nil)
	_ connector.Applier    = (*conn)(nil)
	_ connector.Caller     = (*conn)(nil)
	_ connector.Identifier = (*conn)(nil)
	_ connector.Keyed      = (*conn)(nil)
	_ connector.Sizer      = (*iterator)(nil)
	_ connector.Iterable   = streamConn{}
)

func (c *conn) Close() error {
	if c.shared != nil {
		c.shared.users.Add(-1)
		c.shared = nil
	}
	return nil
}

func (*conn) Repeatable() bool { return true }

// LastingIDs is false: an ID is a position, and a program may fill its table in another order for the next run.
func (*conn) LastingIDs(context.Context) (bool, error) { return false, nil }

func (*conn) Unique(context.Context, []string) (bool, error) { return false, nil }

func (c *conn) record(row int, e *entry.Entry) connector.Record {
	place := connector.Place{Source: cmp.Or(c.name, "entries"), Line: row + 1}
	return connector.Record{Entry: e.Clone(), ID: strconv.Itoa(row + 1), Place: place}
}

func (c *conn) Iterate(context.Context) (connector.Iterator, error) {
	return &iterator{conn: c, rows: c.table.snapshot()}, nil
}

func (c *conn) Resume(ctx context.Context, from connector.Position) (connector.Iterator, error) {
	return resume.Start(ctx, c, from)
}

func (c *conn) Find(_ context.Context, link connector.Link) ([]connector.Record, error) {
	c.table.mu.Lock()
	defer c.table.mu.Unlock()
	var records []connector.Record
	for _, row := range c.table.rows.Find(link) {
		records = append(records, c.record(row, c.table.rows.At(row)))
	}
	return records, nil
}

func (c *conn) Page(_ context.Context, page connector.Page) ([]*entry.Entry, error) {
	if page.Offset == 0 || page.Execution == "" || page.Execution != c.execution {
		c.paging, c.execution = c.paging[:0], page.Execution
		for _, e := range c.table.snapshot() {
			if e != nil {
				c.paging = append(c.paging, e)
			}
		}
	}
	var entries []*entry.Entry
	for i := max(page.Offset, 0); i < len(c.paging) && len(entries) < page.Limit; i++ {
		entries = append(entries, c.paging[i].Clone())
	}
	return entries, nil
}

func (c *conn) Apply(_ context.Context, change connector.Change) (connector.Record, error) {
	if c.log == nil {
		return connector.Record{}, errors.New("the connection was not opened for writing")
	}
	row, after, err := c.log.apply(change)
	if err != nil {
		return connector.Record{}, err
	}
	if !change.Reply {
		after = nil
	}
	return c.record(row, after), nil
}

func (c *conn) Call(ctx context.Context, request *entry.Entry) (*entry.Entry, error) {
	record, err := c.Apply(ctx, connector.Change{Operation: entry.Add, Entry: request, Reply: true})
	return record.Entry, err
}

type iterator struct {
	conn *conn
	rows []*entry.Entry
	next int
}

func (it *iterator) Next(ctx context.Context) (connector.Record, error) {
	if err := ctx.Err(); err != nil {
		return connector.Record{}, err
	}
	for it.next < len(it.rows) {
		row := it.next
		it.next++
		if it.rows[row] != nil {
			return it.conn.record(row, it.rows[row]), nil
		}
	}
	return connector.Record{}, io.EOF
}

func (it *iterator) Fraction() float64 { return float64(it.next) / float64(max(len(it.rows), 1)) }

func (*iterator) Close() error { return nil }

// System names the table.
func (c *conn) System() string { return fmt.Sprintf("memory %p", c.table) }
