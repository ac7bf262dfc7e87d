package source

import (
	"iter"

	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/internal/convert"
)

// MarkColumns finds a reading's own columns in its Marks. It remembers them by position, so that most rows need no lookup.
// The zero MarkColumns is ready for one reading, on one goroutine.
type MarkColumns struct {
	recent []markColumn
}

type markColumn struct {
	key    MarkKey
	column *convert.Column
}

// Unknown gives the cells of a row that may show a decimal mark, in the columns that have shown none so far.
func (c *MarkColumns) Unknown(r *Reading, file string, row *entry.Entry) iter.Seq2[string, entry.Value] {
	return func(yield func(string, entry.Value) bool) {
		at := -1
		for name, cell := range row.All() {
			at++
			if cell.Kind() != entry.KindText || !convert.MayShowMark(cell.String()) {
				continue
			}
			for len(c.recent) <= at {
				c.recent = append(c.recent, markColumn{})
			}
			known := &c.recent[at]
			if known.column == nil || known.key.Column != name || known.key.File != file {
				known.key = MarkKey{File: file, Column: name}
				known.column = r.Marks.Of(known.key)
			}
			if !known.column.Knows() && !yield(name, cell) {
				return
			}
		}
	}
}
