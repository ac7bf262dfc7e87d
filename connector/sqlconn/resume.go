package sqlconn

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/parsers"
)

// A position is the last cursor value and the digests of the rows that were read with it, since more rows may yet tie
// on it. The mark "cursor" holds the version, then the value and the first digest as cells. Each further digest is
// the key of a mark of its own.
const (
	cursorMark    = "cursor"
	tiePrefix     = "tie "
	cursorVersion = "1"
)

type resumed struct {
	*iterator
	cursor *column
	// left counts down from the limit.
	left int

	// value is the last cursor value, spelt as a cell.
	value string
	// known are the digests that earlier runs stored, and ties the marks to remove when the value moves on.
	known map[string]bool
	ties  []string
	// copies counts the rows of this value that are alike in every column.
	copies  map[[sha256.Size]byte]int
	scratch []byte
}

func (c *conn) Resume(ctx context.Context, from connector.Position) (connector.Iterator, error) {
	if c.config.Cursor == "" {
		return nil, errors.New("resume needs cursor: a column that grows in the order of commits")
	}
	s, err := c.source(ctx)
	if err != nil {
		return nil, err
	}
	if s.missing {
		return &iterator{source: s, end: io.EOF}, nil
	}
	r := &resumed{left: -1, known: map[string]bool{}, copies: map[[sha256.Size]byte]int{}}
	if r.cursor, err = s.column(c.config.Cursor); err != nil {
		return nil, fmt.Errorf("cursor: %w", err)
	}
	name := r.cursor.quoted
	exact, ordered := "+"+name, name
	if c.postgres {
		exact = name + "::text"
	} else if r.cursor.kind == kindDigits {
		ordered = "CAST(" + name + " AS NUMERIC)"
	}
	b := c.selectFrom(s, s.list+", "+exact+` AS "loopline cursor"`)
	if stored, ok := from.Marks[cursorMark]; ok {
		value, err := r.load(string(stored), from.Marks)
		if err != nil {
			return nil, err
		}
		b.add(" AND (", ordered, " >= ").bind(value, r.cursor.cast).add(" OR ", name, " IS NULL)")
	}
	b.orderBy(append([]string{ordered}, s.order...))
	if c.config.Limit > 0 {
		r.left = c.config.Limit
		b.window(r.left+len(r.known), 0)
	}
	if r.iterator, err = c.iterate(ctx, s, len(s.read)+1, b.long()); err != nil {
		return nil, err
	}
	return r, nil
}

func (r *resumed) load(stored string, marks map[string][]byte) (value any, err error) {
	stored, ok := strings.CutPrefix(stored, cursorVersion+" ")
	if !ok {
		return nil, errors.New("the stored position is in a format that this release cannot read; use a later Loopline")
	}
	cells, err := parseCells(stored, 2)
	if err != nil {
		return nil, err
	}
	r.value, r.known[fmt.Sprint(cells[1])] = string(appendCell(nil, cells[0])), true
	for key := range marks {
		if digest, ok := strings.CutPrefix(key, tiePrefix); ok {
			r.known[digest], r.ties = true, append(r.ties, key)
		}
	}
	return cells[0], nil
}

func (r *resumed) Next(ctx context.Context) (connector.Record, error) {
	for r.left != 0 {
		cells, err := r.cells(ctx)
		if err != nil {
			return connector.Record{Place: connector.Place{Source: r.source.label}}, err
		}
		record := r.record(cells)
		record.Progress = &connector.Progress{}
		cursor := cells[len(cells)-1]
		if cursor == nil {
			raw, _ := record.Entry.MarshalJSON()
			record.Entry = nil
			return record, parsers.BadRecordf(string(raw), "the cursor column %q is NULL, so the row has no place to resume from; where can leave such rows out", r.cursor.name)
		}
		value := string(appendCell(nil, cursor))
		moved := value != r.value
		if moved && len(r.copies) > 0 {
			r.copies = map[[sha256.Size]byte]int{}
		}
		digest := r.digest(cells)
		switch {
		case !moved && r.known[digest]:
			continue
		case moved:
			for _, key := range r.ties {
				record.Progress.Marks = append(record.Progress.Marks, connector.Mark{Key: key})
			}
			r.value, r.ties, r.known = value, nil, nil
			stored := appendCell([]byte(cursorVersion+" "+value), digest)
			record.Progress.Marks = append(record.Progress.Marks, connector.Mark{Key: cursorMark, Value: stored})
		default:
			r.ties = append(r.ties, tiePrefix+digest)
			record.Progress.Marks = []connector.Mark{{Key: tiePrefix + digest, Value: []byte(cursorVersion)}}
		}
		r.left--
		return record, nil
	}
	return connector.Record{}, io.EOF
}

// digest covers all columns, so that a row which changed again within one cursor value is read again.
func (r *resumed) digest(cells []any) string {
	r.scratch = appendCells(r.scratch[:0], cells[:r.source.attributes])
	sum := sha256.Sum256(r.scratch)
	r.copies[sum]++
	return hex.EncodeToString(sum[:16]) + "." + strconv.Itoa(r.copies[sum])
}
