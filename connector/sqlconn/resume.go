package sqlconn

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"strconv"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/connector/sqlconn/internal/dialect"
	"github.com/loopline/loopline/connector/sqlconn/internal/schema"
	"github.com/loopline/loopline/parsers"
)

// maxPendingMarks is how many marks are buffered before they are returned without a row.
const maxPendingMarks = 1024

// resumed reads rows in the order of the cursor. Each row's cells are followed by its cursor value and, on a database
// with concurrent writers, by whether that value is settled.
type resumed struct {
	*iterator
	cursor *dialect.Cursor
	// known has the stored digests whose rows have yet to come, as [position.known] has them.
	known map[string]bool
	// left counts down from the limit.
	left int
	// marks go with the next record.
	marks []connector.Mark

	// value is the identity of the last row's cursor. moved says that this reading has moved the position.
	value string
	moved bool
	// ties are the digests at the position that have a mark of their own.
	ties []string
	// copies counts the rows of this value that are alike in every column.
	copies  map[[sha256.Size]byte]int
	scratch []byte
}

func (c *conn) Resume(ctx context.Context, from connector.Position) (connector.Iterator, error) {
	if c.config.Cursor == "" {
		return nil, errors.New("resume needs cursor: a column that grows with each new or changed row")
	}
	s, err := c.resolver.source(ctx)
	if err != nil {
		return nil, err
	}
	if s.Missing {
		return &iterator{source: s, end: io.EOF}, nil
	}
	p, err := loadPosition(from.Marks)
	if err != nil {
		return nil, err
	}
	cur, err := c.reader.newCursor(ctx, s, p.value)
	if err != nil {
		return nil, err
	}
	r := &resumed{cursor: cur, known: p.known, left: -1, value: cursorIdentity(cur, p.value), copies: map[[sha256.Size]byte]int{}}
	b, width := c.Build("SELECT ", s.List, ", ", cur.Exact, cursorAlias).Over(s), len(s.Read)+1
	if concurrent, ok := c.Dialect.(dialect.Concurrent); ok {
		settled, waiting, err := c.reader.settle(ctx, concurrent, s, cur, p)
		if err != nil {
			return nil, err
		}
		r.marks = p.markWaiting(waiting)
		b.Add(", ", cur.Quoted, " <= ").BindAhead(settled, cur.Cast)
		width++
	}
	b.Add(" FROM ", s.From, " WHERE ", s.Where)
	if p.value != nil {
		c.Dialect.From(b, cur, p.value)
	}
	b.OrderBy(append([]string{cur.Ranked(cur.Quoted)}, s.Order...))
	if c.config.Limit > 0 {
		r.left = c.config.Limit
		b.Window(r.left+len(r.known), 0)
	}
	if r.iterator, err = c.reader.iterate(ctx, s, width, b.Long()); err != nil {
		return nil, err
	}
	return r, nil
}

func (r *resumed) Next(ctx context.Context) (connector.Record, error) {
	for r.left != 0 && len(r.marks) < maxPendingMarks {
		cells, err := r.cells(ctx)
		if errors.Is(err, io.EOF) {
			r.finish()
			break
		} else if err != nil {
			return connector.Record{Place: connector.Place{Source: r.source.Label}}, err
		}
		if cells[len(r.source.Read)] == nil {
			return r.badRecord(cells)
		}
		if r.advance(cells) {
			r.left--
			return r.withMarks(r.record(cells)), nil
		}
	}
	if len(r.marks) == 0 {
		return connector.Record{}, io.EOF
	}
	return r.withMarks(connector.Record{}), nil
}

func (r *resumed) withMarks(record connector.Record) connector.Record {
	record.Progress = &connector.Progress{Marks: r.marks}
	r.marks = nil
	return record
}

func (r *resumed) badRecord(cells []any) (connector.Record, error) {
	record := r.record(cells)
	fault := "NULL"
	if !record.Entry.Get(r.cursor.Name).IsNull() {
		fault = "not a time"
	}
	raw, _ := record.Entry.MarshalJSON()
	record.Entry, record.Progress = nil, &connector.Progress{}
	return record, parsers.BadRecordf(string(raw), "the cursor column %q is %s, so the row has no place to resume from; where can leave such rows out", r.cursor.Name, fault)
}

// advance buffers the marks that follow from a row, and reports whether no earlier run has read it.
func (r *resumed) advance(cells []any) bool {
	extra := cells[len(r.source.Read):]
	value, settled := cursorIdentity(r.cursor, extra[0]), len(extra) == 1 || extra[1] == true || extra[1] == int64(1)
	above := value != r.value
	if above && len(r.copies) > 0 {
		r.copies = map[[sha256.Size]byte]int{}
	}
	r.value = value
	digest := r.digest(cells)
	// If the cursor is the key, a row above the position is remembered by its key, so that editing it does not make it new.
	name := digest
	if r.cursor.IsKey && (!settled || len(r.known) > 0) {
		if _, known := r.known[digest]; !known && (!settled || r.known["key "+value]) {
			name = "key " + value
		}
	}
	marked, known := r.known[name]
	delete(r.known, name)

	switch {
	case settled && above:
		if marked {
			r.ties = append(r.ties, name)
		}
		r.move(extra[0], digest)
		return !known
	case !known || !marked && r.moved:
		r.marks = append(r.marks, tieMark(name))
		marked = true
	}
	if settled && marked {
		r.ties = append(r.ties, name)
	}
	return !known
}

// move sets the position to a row, and forgets those below it.
func (r *resumed) move(value any, digest string) {
	for _, tie := range r.ties {
		r.marks = append(r.marks, connector.Mark{Key: tiePrefix + tie})
	}
	r.marks = append(r.marks, newMark(cursorMark, value, digest))
	r.ties = r.ties[:0]
	r.moved = true
}

// finish forgets the rows that have changed or gone, once the position has moved on.
func (r *resumed) finish() {
	for digest, marked := range r.known {
		if marked && r.moved {
			r.marks = append(r.marks, connector.Mark{Key: tiePrefix + digest})
		}
	}
	r.known, r.left = nil, 0
}

// digest covers all columns, so that a row which changed again within one cursor value is read again.
func (r *resumed) digest(cells []any) string {
	r.scratch = schema.AppendCells(r.scratch[:0], cells[:r.source.Attributes])
	sum := sha256.Sum256(r.scratch)
	r.copies[sum]++
	return hex.EncodeToString(sum[:16]) + "." + strconv.Itoa(r.copies[sum])
}
