package table

import (
	"errors"
	"strings"
)

// IsRule reports whether a row is only a line drawn with dashes or equals signs, as SQL clients put below the header.
// It counts as an empty row, unless it is the footer.
func (r *Row) IsRule(footer Footer) bool {
	longest := 0
	for _, cell := range r.Cells {
		for i := range len(cell) {
			if char := cell[i]; char != '-' && char != '=' && char != ' ' {
				return false
			}
		}
		longest = max(longest, len(strings.TrimSpace(cell)))
	}
	return (longest > 2 || longest == 2 && r.filled() > 1) && !footer.matches(r)
}

var errNote = errors.New("this row looks like a note, since it fills only its first cell, and not as the other rows do; " +
	"to read it, set footer: false, and to leave out a last row, describe it in footer")

// noteSampleRows is how many records show what a first cell looks like.
const noteSampleRows = 20

// firstColumn tells a note from a record that has only its first cell, by the first cells of the records that have more.
type firstColumn struct {
	records, keys, remarks int
	mostWords              int
}

func (c *firstColumn) add(row *Row) {
	if c.records == noteSampleRows || Width(row.Cells) < 2 || IsBlank(row.Cells[0]) {
		return
	}
	cell := row.cell(0)
	c.records++
	c.mostWords = max(c.mostWords, len(strings.Fields(cell)))
	if isKey(cell) {
		c.keys++
	}
	if startsAsRemark(cell) {
		c.remarks++
	}
}

// isKey reports whether a cell is a number, a date, an address, or a code such as E17.
func isKey(cell string) bool {
	return kindOf(cell) != text || strings.ContainsAny(cell, "0123456789") && !strings.Contains(cell, " ")
}

func startsAsRemark(cell string) bool {
	return strings.HasPrefix(cell, "#") || strings.HasPrefix(cell, "*") || strings.Contains(cell+" ", ": ")
}

// isNote reports whether a cell is a phrase among keys, or a remark or a sentence among names. One word may be a key too.
func (c firstColumn) isNote(cell string, columns int) bool {
	const sentence = 3 // words more than the longest name
	switch {
	case c.records == 0 || isKey(cell) || !strings.Contains(cell, " "):
		return false
	case c.keys == c.records:
		return true
	default:
		// With two columns, a record that lacks one value fills only its first cell too.
		return columns > 2 && c.remarks == 0 && (startsAsRemark(cell) || len(strings.Fields(cell)) >= c.mostWords+sentence)
	}
}

// isNote reports whether a row is text for the reader, which a spreadsheet has padded to the table's width.
func (b *Body) isNote(row *Row) bool {
	b.first.add(row)
	if Width(row.Cells) != 1 || b.header.Width() < 2 {
		return false
	}
	sample := b.first
	for i := 0; i < rowsCompared && sample.records < rowsCompared && !b.options.Live; i++ {
		next, err := b.rows.Peek(i)
		if err != nil {
			break
		}
		sample.add(next)
	}
	return sample.isNote(row.cell(0), b.header.Width())
}
