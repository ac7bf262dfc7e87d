// Package table holds what CSV files, workbooks and fixed columns share: where the table starts and ends, and how its
// header names the cells of a row.
package table

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/internal/entrybuild"
	"github.com/loopline/loopline/parsers/internal/record"
)

// Check reports a fault in the settings that all tables have.
func Check(columns []string, skipRows int, footer string) error {
	if skipRows < 0 {
		return fmt.Errorf("skipRows is %d; it cannot be negative", skipRows)
	}
	if slices.ContainsFunc(columns, IsBlank) {
		return errors.New("columns has an empty name")
	}
	_, err := ParseFooter(footer)
	return err
}

// Header makes entries of rows.
type Header struct {
	names     []string // of each column; "" where it has none
	layout    *entry.Layout
	slots     []int // each column's index in layout; -1 where it has no name
	slotCount int
	separator string
	// inOrder is the last layout that was found to have just the columns, in their order.
	inOrder *entry.Layout
}

// headerFromRow returns the header that a row gives. Columns, if any, rename its cells in order, unless the row
// has all of those names already.
func headerFromRow(row, columns []string, separator string) (*Header, error) {
	names := make([]string, Width(row))
	for i := range names {
		names[i] = strings.TrimSpace(row[i])
	}
	found := Named(names, separator)
	missing := slices.IndexFunc(columns, func(name string) bool { return found.layout.Index(name) < 0 })
	if missing < 0 {
		return found, nil
	}
	misplaced := len(columns) != len(names)
	for i := 0; i < len(columns) && !misplaced; i++ {
		misplaced = found.layout.Index(columns[i]) >= 0 && !strings.EqualFold(columns[i], names[i])
	}
	if misplaced {
		return nil, fmt.Errorf("columns names %q, but the header is %.200q; to rename the columns, name each in order",
			columns[missing], strings.Join(names, ", "))
	}
	return Named(columns, separator), nil
}

// numberedHeader returns the header of a table that has none: columns, or else column1 to columnN.
func numberedHeader(width int, columns []string, separator string) *Header {
	if len(columns) == 0 {
		columns = make([]string, width)
		for i := range columns {
			columns[i] = numberedName(i)
		}
	}
	return Named(columns, separator)
}

func numberedName(index int) string { return "column" + strconv.Itoa(index+1) }

// Named returns the header with these names.
func Named(names []string, separator string) *Header {
	named := names
	if slices.Contains(names, "") {
		named = slices.DeleteFunc(slices.Clone(names), IsBlank)
	}
	h := &Header{names: names, layout: entry.NewLayout(named...), slots: make([]int, len(names)), separator: separator}
	for i, name := range names {
		h.slots[i] = h.layout.Index(name)
		h.slotCount = max(h.slotCount, h.slots[i]+1)
	}
	return h
}

// Width returns the number of columns.
func (h *Header) Width() int { return len(h.names) }

// Names returns each column's name. A name may repeat, and is empty where a column has none.
func (h *Header) Names() []string { return h.names }

// Attributes returns the names of the attributes, or nil for a nil header.
func (h *Header) Attributes() []string {
	if h == nil {
		return nil
	}
	return h.layout.Names()
}

// Row returns an empty value for each column.
func (h *Header) Row() []entry.Value {
	return make([]entry.Value, len(h.names), len(h.names)+record.Spare)
}

// entry makes an entry of a row's cells, as far as the header goes.
func (h *Header) entry(row *Row) *entry.Entry {
	var e *entry.Entry
	var cells []entry.Value
	if h.slotCount == len(h.names) {
		e, cells = h.layout.Blank()
	} else {
		cells = h.Row()
	}
	for i, cell := range row.Cells[:len(cells)] {
		cells[i] = entry.Text(cell)
	}
	copy(cells, row.Values)
	if h.separator != "" {
		for i, cell := range cells {
			cells[i] = h.split(cell)
		}
	}
	if e == nil {
		return h.merged(cells)
	}
	return e
}

// merged makes the entry under a header that repeats a name, or has a column without one.
func (h *Header) merged(cells []entry.Value) *entry.Entry {
	values := make([]entry.Value, h.slotCount, h.slotCount+record.Spare)
	filled, slots := make([]entry.Value, 0, len(cells)), make([]int, 0, len(cells))
	for i, cell := range cells {
		if h.slots[i] >= 0 && !cell.IsEmpty() {
			filled, slots = append(filled, cell), append(slots, h.slots[i])
		}
	}
	entrybuild.Merge(values, filled, slots)
	e := h.layout.New(values)
	for i, cell := range cells {
		if slot := h.slots[i]; slot >= 0 && values[slot].IsNull() {
			values[slot] = cell
		}
	}
	for i, cell := range cells {
		if h.slots[i] < 0 && !IsBlank(cell.String()) {
			e.Append(numberedName(i), cell)
		}
	}
	return e
}

func (h *Header) split(cell entry.Value) entry.Value {
	if h.separator == "" || cell.Kind() != entry.KindText || !strings.Contains(cell.String(), h.separator) {
		return cell
	}
	var values []entry.Value
	for part := range strings.SplitSeq(cell.String(), h.separator) {
		if part != "" {
			values = append(values, entry.Text(part))
		}
	}
	return record.Several(values)
}
