package table

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/loopline/loopline/entry"
)

// paddingSampleRows is how many records show whether all end in a delimiter.
const paddingSampleRows = 5

var (
	errTotals = errors.New("this last row looks like the totals of the rows above; " +
		"describe it in footer to leave it out, or set footer: false to read it")
	errNoFooter  = errors.New("the data ends without its footer, so it may be cut short")
	errReordered = errors.New("the header comes again with its columns in another order; split the file here")
)

// Body makes entries of the rows below a header.
type Body struct {
	rows    *Rows
	header  *Header
	options Options
	// names is the header as it stood, or nil. nameHashes is true at the cellHash of each name.
	names      []string
	nameHashes [256]bool
	// maxCells is the most cells of a record, and padding how many empty ones may follow those.
	maxCells, padding int
	records           int
	anyRowFitted      bool
	totals            totals
	first             firstColumn
	footerRead        bool
	// last is the row of the record just read. It is valid until the next read.
	last *Row
}

// Open passes over the titles and the header that [Find] found, and returns the rows below them. With an error, it returns the line.
func Open(rows *Rows, found Found, options Options) (*Body, int, error) {
	if options.NoHeader {
		return NewBody(rows, numberedHeader(found.Width, options.Columns, options.Separator), nil, options), 0, nil
	}
	row, err := rows.Next()
	for range found.Row {
		row, err = rows.Next()
	}
	switch {
	case err != nil:
		return nil, row.Line, err
	case row.Err != nil:
		return nil, row.Line, errors.New(row.Err.Error()) // as a bad record, it would let reading go on without a header
	case len(row.Faults) > 0:
		return nil, row.Line, row.Faults[0].Err
	}
	header, err := headerFromRow(row.Cells, options.Columns, options.Separator)
	if err != nil {
		return nil, row.Line, err
	}
	return NewBody(rows, header, row.Cells, options), 0, nil
}

// NewBody returns the records of rows. Names are the cells of the header row, if there was one.
func NewBody(rows *Rows, header *Header, names []string, options Options) *Body {
	b := &Body{rows: rows, header: header, options: options, names: slices.Clone(names), maxCells: max(len(names), header.Width())}
	for _, name := range names {
		b.nameHashes[cellHash(name)], b.nameHashes[cellHash(strings.TrimSpace(name))] = true, true
	}
	return b
}

// Header returns the table's header, or nil for a nil body.
func (b *Body) Header() *Header {
	if b == nil {
		return nil
	}
	return b.header
}

// Fits reports whether a record may have that many cells.
func (b *Body) Fits(cells int) bool {
	return cells >= b.header.Width() && cells <= b.maxCells+b.padding
}

// Read returns the next record as a parser's Reader does.
func (b *Body) Read() (*entry.Entry, int, error) {
	for {
		row, err := b.rows.Next()
		if err != nil {
			if b.options.Footer.pattern != nil && !b.options.Footer.optional && !b.footerRead && errors.Is(err, io.EOF) {
				err = errNoFooter
			}
			return nil, row.Line, err
		}
		if b.nameHashes[cellHash(row.Cells[0])] {
			if repeats(row.Cells, b.names) {
				continue
			} else if b.isReordered(row) {
				return nil, row.Line, errReordered
			}
		}
		if b.options.Footer.pattern != nil {
			if b.footerRead, err = b.readFooter(row); err != nil {
				return nil, row.Line, err
			} else if b.footerRead {
				continue
			}
		}
		b.records++
		b.last = row
		e, err := b.record(row)
		return e, row.Line, err
	}
}

// cellHash is a hash of a cell that ignores letter case. By it most records are quickly told from the header.
func cellHash(cell string) byte {
	if cell == "" {
		return 0
	}
	return byte(len(cell))*31 + (cell[0]|0x20)*7 + (cell[len(cell)-1] | 0x20)
}

// repeats reports whether a row is the header again. A header of one name must match exactly, since "Name" may be a value.
func repeats(cells, names []string) bool {
	cells, names = cells[:Width(cells)], names[:Width(names)]
	return slices.EqualFunc(cells, names, func(cell, name string) bool {
		return cell == name || len(names) > 1 && strings.EqualFold(strings.TrimSpace(cell), strings.TrimSpace(name))
	})
}

func (b *Body) isReordered(row *Row) bool {
	width := Width(b.names)
	return width > 1 && Width(row.Cells) == width && slices.Contains(b.names, row.Cells[0]) &&
		slices.Equal(slices.Sorted(slices.Values(row.Cells[:width])), slices.Sorted(slices.Values(b.names[:width])))
}

// peekAfterRow reports whether the data ends after the row just read, or the header comes again, as in joined exports.
func (b *Body) peekAfterRow() (end, header bool) {
	next, err := b.rows.Peek(0)
	return errors.Is(err, io.EOF), err == nil && b.names != nil && repeats(next.Cells, b.names)
}

// readFooter reports whether a row is the footer. A last row that does not match is an error and no record, since it may
// be a footer that was cut short.
func (b *Body) readFooter(row *Row) (bool, error) {
	end, header := b.peekAfterRow()
	mustBe := end && !b.options.Footer.optional
	if !mustBe && (!end && !header || !b.options.Footer.matches(row)) {
		return false, nil
	}
	err := b.options.Footer.check(row, b.records)
	b.records = 0
	return true, err
}

func (b *Body) record(row *Row) (*entry.Entry, error) {
	if row.Err != nil {
		return nil, row.Err
	}
	if !b.options.Footer.none && b.isNote(row) {
		return nil, row.Bad(errNote)
	}
	if b.options.Ragged {
		b.pad(row)
	} else if len(row.Cells) != b.header.Width() {
		if err := b.checkWidth(row); err != nil {
			return nil, row.Bad(err)
		}
	}
	b.anyRowFitted = true
	width := b.header.Width()
	isTotals := b.options.Footer == Footer{} && b.totals.add(row.Cells[:width])
	if b.options.Nulls != nil {
		own := *row // the next row takes over its slices
		own.Values, row = slices.Clone(row.Values), &own
		markNulls(row, b.options.Nulls)
	}
	if len(row.Faults) > 0 {
		if err := b.usedFault(row); err != nil {
			return nil, b.bad(row, err)
		}
	}
	if isTotals && !b.startsWithNumeric(row) {
		if end, header := b.peekAfterRow(); end || header {
			b.totals = totals{}
			return nil, b.bad(row, errTotals)
		}
	}
	return b.entry(row), nil
}

// startsWithNumeric reports whether a row has a number or a date in the first column that has a name, as a record's key does.
func (b *Body) startsWithNumeric(row *Row) bool {
	first := slices.IndexFunc(b.header.Names(), func(name string) bool { return name != "" })
	return kindOf(row.cell(max(0, first))) == numeric
}

// bad returns the row as a bad record, without the cells that pad has added.
func (b *Body) bad(row *Row, err error) error {
	row.Cells = row.Cells[:Width(row.Cells)]
	return row.Bad(err)
}

func (b *Body) entry(row *Row) *entry.Entry {
	e := b.header.entry(row)
	for i := b.header.Width(); i < len(row.Cells); i++ {
		switch {
		case IsBlank(row.Cells[i]):
		case row.Values != nil:
			e.Append(numberedName(i), b.header.split(row.Values[i]))
		default:
			e.Append(numberedName(i), b.header.split(entry.Text(row.Cells[i])))
		}
	}
	return e
}

// pad gives a row of a sheet a cell for each column. Without names, the table is as wide as its widest row so far.
func (b *Body) pad(row *Row) {
	if b.options.NoHeader && len(b.options.Columns) == 0 && len(row.Cells) > b.header.Width() {
		b.header = numberedHeader(len(row.Cells), nil, b.options.Separator)
	}
	for len(row.Cells) < b.header.Width() {
		row.Cells = append(row.Cells, "")
	}
}

// checkWidth refuses a row whose values have probably shifted.
func (b *Body) checkWidth(row *Row) error {
	if !b.anyRowFitted && b.records <= paddingSampleRows {
		b.learnPadding(row)
	}
	if b.Fits(len(row.Cells)) && Width(row.Cells) <= b.maxCells {
		return nil
	}
	hint := ""
	if len(row.Cells) < b.header.Width() && !b.options.Live {
		if end, _ := b.peekAfterRow(); end && b.options.Footer.pattern == nil {
			hint = "; if this last row is no entry, describe it in footer"
		}
	}
	if !b.anyRowFitted {
		hint += "; if the columns were misread, set delimiter or skipRows"
	}
	return fmt.Errorf("the row has %s, but the table has %s%s",
		counted(len(row.Cells), "cell"), counted(b.header.Width(), "column"), hint)
}

// learnPadding allows the empty cells that end a first record, if most of the first records end so.
func (b *Body) learnPadding(first *Row) {
	if len(first.Cells) <= b.maxCells || Width(first.Cells) > b.maxCells {
		return
	}
	majority := 1
	for i := range paddingSampleRows - 1 {
		next, err := b.rows.Peek(i)
		switch {
		case err != nil || len(next.Cells) < b.header.Width() || len(next.Cells) > len(first.Cells) || b.options.Footer.matches(next):
		case len(next.Cells) == len(first.Cells) && Width(next.Cells) <= b.maxCells:
			majority++
		default:
			majority--
		}
	}
	if majority > 0 {
		b.padding = len(first.Cells) - b.maxCells
	}
}

// usedFault returns the fault of the first cell whose column the line uses.
func (b *Body) usedFault(row *Row) error {
	for _, fault := range row.Faults {
		name := numberedName(fault.Column)
		if names := b.header.Names(); fault.Column < len(names) && names[fault.Column] != "" {
			name = names[fault.Column]
		}
		if b.options.Used == nil || slices.ContainsFunc(b.options.Used, func(used string) bool { return strings.EqualFold(used, name) }) {
			return fault.Err
		}
	}
	return nil
}
