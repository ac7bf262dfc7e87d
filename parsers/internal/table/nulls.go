package table

import (
	"slices"
	"strings"

	"github.com/loopline/loopline/entry"
)

// markNulls makes a null of each cell whose text is one of nulls. Letter case counts, since Null may be somebody's name.
func markNulls(row *Row, nulls []string) {
	for column, cell := range row.Cells {
		if !slices.Contains(nulls, strings.TrimSpace(cell)) {
			continue
		}
		for len(row.Values) < len(row.Cells) {
			row.Values = append(row.Values, entry.Text(row.Cells[len(row.Values)]))
		}
		row.Values[column] = entry.Value{}
		row.Faults = slices.DeleteFunc(row.Faults, func(fault Fault) bool { return fault.Column == column })
	}
}

// Original returns the record just read as if no nulls and no separator were set, or nil if none are.
func (b *Body) Original() *entry.Entry {
	if b.options.Nulls == nil && b.options.Separator == "" {
		return nil
	}
	header := *b.header
	header.separator = ""
	return (&Body{header: &header}).entry(b.last)
}
