package schema

import (
	"database/sql"
	"slices"
	"strings"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
)

// Selection is a list of columns to read, and turns their rows into records.
type Selection struct {
	of *Table
	// Read starts with the columns that become attributes, and goes on with the rest of the key.
	Read       []*Column
	Attributes int
	names      *entry.Layout
	keyAt      []int
	List       string
}

// NewSelection selects the wanted columns and the key. Nil wants all that can be read.
func NewSelection(t *Table, wanted []string) *Selection {
	s := &Selection{of: t}
	var names []string
	for _, col := range t.Columns {
		if wanted == nil && !col.Unreadable || slices.ContainsFunc(wanted, func(name string) bool { return strings.EqualFold(name, col.Name) }) {
			s.Read, names = append(s.Read, col), append(names, col.Name)
		}
	}
	s.Attributes, s.names = len(names), entry.NewLayout(names...)
	for _, col := range t.Key {
		if !slices.Contains(s.Read, col) {
			s.Read = append(s.Read, col)
		}
		s.keyAt = append(s.keyAt, slices.Index(s.Read, col))
	}
	if len(s.Read) == 0 && len(t.Columns) > 0 {
		s.Read = t.Columns[:1]
	}
	s.List = SelectList(s.Read)
	return s
}

// NameList returns the quoted names of columns, with commas between them.
func NameList(columns []*Column) string {
	return join(columns, func(col *Column) string { return col.Quoted })
}

// SelectList is NameList for reading them.
func SelectList(columns []*Column) string {
	return join(columns, func(col *Column) string { return col.Selected })
}

func join(columns []*Column, term func(*Column) string) string {
	terms := make([]string, len(columns))
	for i, col := range columns {
		terms[i] = term(col)
	}
	return strings.Join(terms, ", ")
}

// Record takes one cell for each column that is read.
func (s *Selection) Record(cells []any) connector.Record {
	values := make([]entry.Value, s.Attributes)
	for i := range values {
		values[i] = s.Read[i].Decode(cells[i])
	}
	record := s.of.Identify(func(i int) (entry.Value, any) {
		at := s.keyAt[i]
		if at < len(values) {
			return values[at], cells[at]
		}
		return s.Read[at].Decode(cells[at]), cells[at]
	})
	record.Entry = s.names.New(values)
	return record
}

// Identify returns a record with an ID and a Place. key gives each part of the key, and its cell as it was read, or
// as it is written. The ID holds what finds the row again.
func (t *Table) Identify(key func(i int) (entry.Value, any)) connector.Record {
	if len(t.Key) == 0 {
		return connector.Record{Place: connector.Place{Source: t.Label}}
	}
	var idSpace, placeSpace [96]byte
	id, place := idSpace[:0], append(placeSpace[:0], t.Label...)
	for i, col := range t.Key {
		value, cell := key(i)
		if text, spelt := col.Codec.Spell(col, value, cell); spelt && cell != nil {
			id = appendTagged(id, tagText, text)
		} else {
			id = AppendCell(id, cell)
		}
		if !t.View && col.Name != "tableoid" {
			place = append(append(append(append(place, ' '), col.Name...), '='), value.String()...)
		}
	}
	both := string(append(id, place...))
	return connector.Record{ID: both[:len(id)], Place: connector.Place{Source: both[len(id):]}}
}

// ScanRow returns a function that hands the current row's cells to visit, which must copy the slice to keep it.
func ScanRow(width int, visit func(cells []any) (more bool, err error)) func(*sql.Rows) (bool, error) {
	space := make([]any, 2*width)
	cells, targets := space[:width], space[width:]
	for i := range cells {
		targets[i] = &cells[i]
	}
	return func(rows *sql.Rows) (bool, error) {
		if err := rows.Scan(targets...); err != nil {
			return false, err
		}
		return visit(cells)
	}
}

// EachRow returns a reader that is [ScanRow] for each row.
func EachRow(width int, visit func(cells []any) (more bool, err error)) func(*sql.Rows) error {
	scan := ScanRow(width, visit)
	return func(rows *sql.Rows) error {
		for rows.Next() {
			if more, err := scan(rows); err != nil || !more {
				return err
			}
		}
		return nil
	}
}
