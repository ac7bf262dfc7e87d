package table

import (
	"slices"
	"strings"

	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/parsers"
)

// Row is one row of the data. Empty ones are left out of [Rows].
type Row struct {
	Line  int
	Cells []string
	// Values has the cells with their types, if the format has types.
	Values []entry.Value
	// Raw is the row as it stood, if the format is text.
	Raw string
	// AfterGap is set below an empty row.
	AfterGap bool
	// Spaced is set if a space follows each delimiter, as it does in prose.
	Spaced bool
	// Err is what reading the row as a record gives: a bad record, or a broken source. A title or a footer may have one.
	Err error
	// Faults are the cells that hold an error in place of a value, such as #N/A.
	Faults []Fault
}

// Fault is the error in one cell. Column counts from 0.
type Fault struct {
	Column int
	Err    error
}

// Bad returns the row as a bad record.
func (r *Row) Bad(err error) error {
	return &parsers.BadRecord{Raw: r.text("\t"), Cells: slices.Clone(r.Cells), Err: err}
}

// IsEmpty reports whether a row has nothing in it, not even a fault.
func (r *Row) IsEmpty() bool { return r.Err == nil && Width(r.Cells) == 0 }

func (r *Row) text(between string) string {
	if r.Raw != "" {
		return r.Raw
	}
	return strings.Join(r.Cells, between)
}

// cell returns a cell without the spaces around it, or "" past the row's end.
func (r *Row) cell(column int) string {
	if column >= len(r.Cells) {
		return ""
	}
	return strings.TrimSpace(r.Cells[column])
}

func (r *Row) filled() (count int) {
	for _, cell := range r.Cells {
		if !IsBlank(cell) {
			count++
		}
	}
	return count
}

func (r *Row) has(name string) bool {
	return slices.ContainsFunc(r.Cells, func(cell string) bool { return strings.EqualFold(strings.TrimSpace(cell), name) })
}

// IsBlank reports whether a cell shows nothing. Old programs end a file with Ctrl-Z.
func IsBlank(cell string) bool { return strings.TrimSpace(cell) == "" || cell == "\x1a" }

// Width returns the number of cells up to the last that is filled.
func Width(cells []string) int {
	width := len(cells)
	for width > 0 && IsBlank(cells[width-1]) {
		width--
	}
	return width
}

// Rows is a stream of rows in which one can look ahead.
type Rows struct {
	read    func(*Row) error
	current Row
	ahead   []Row
	spare   []string
	err     error // comes after the rows ahead
	errLine int
}

// NewRows returns the rows that read gives. It fills in its argument, whose Cells it may reuse, and with an error
// at least the Line.
func NewRows(read func(*Row) error) *Rows { return &Rows{read: read} }

// Next returns a row that is valid until the next call. With an error, only its Line is.
func (r *Rows) Next() (*Row, error) {
	switch {
	case len(r.ahead) > 0:
		r.spare, r.current = r.current.Cells, r.ahead[0]
		r.ahead = slices.Delete(r.ahead, 0, 1)
		return &r.current, nil
	case r.err != nil:
		r.current.Line = r.errLine
		return &r.current, r.err
	default:
		return &r.current, r.read(&r.current)
	}
}

// Peek returns a row that is yet to come, from 0, or the error that comes before it.
func (r *Rows) Peek(i int) (*Row, error) {
	for i >= len(r.ahead) {
		if r.err != nil {
			return nil, r.err
		}
		last := len(r.ahead)
		r.ahead = append(r.ahead, Row{Cells: r.spare})
		r.spare = nil
		r.err = r.read(&r.ahead[last])
		if r.err != nil {
			r.errLine = r.ahead[last].Line
			r.ahead = r.ahead[:last]
		}
	}
	return &r.ahead[i], nil
}

const (
	// topRows and topSize bound the rows by which the table is found. Comments count towards the size only.
	topRows = 50
	topSize = 1 << 20
	// fewestRows is a title, a header and a record, which are read however large they are.
	fewestRows = 3
)

// Top returns the first rows, for [Find], and leaves them to be read. Before each, more is called with the number so
// far, and may stop it. If an error ends them early,
// it returns that too.
func (r *Rows) Top(more func(count int) bool) (rows []Row, err error) {
	count := 0
	for comments, size := 0, 0; count-comments < topRows && (size < topSize || count < fewestRows) && more(count); count++ {
		var row *Row
		if row, err = r.Peek(count); err != nil {
			break
		}
		for _, cell := range row.Cells {
			size += len(cell) + 1
		}
		if comments == count && strings.HasPrefix(row.cell(0), "#") {
			comments++
		}
	}
	return slices.Clone(r.ahead[:count]), err
}
