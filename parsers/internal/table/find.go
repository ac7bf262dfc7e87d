package table

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// ErrNoHeader is the error for data without a row.
var ErrNoHeader = errors.New("the data is empty: it has no header row")

// Options are a table's settings, and what its format knows of it.
type Options struct {
	Columns   []string
	Separator string
	Footer    Footer
	// NoHeader and SureHeader are header: false and an explicit header: true.
	NoHeader, SureHeader bool
	// Skipped is set if skipRows has passed over the rows above.
	Skipped bool
	// Ragged is set for a sheet, whose rows end at their last filled cell.
	Ragged bool
	// Guessed is the delimiter if it was detected and not set. It may then be only a character in the cells of one column.
	Guessed string
	// Used names the attributes that the line uses. Nil means all.
	Used []string
	// Nulls are the texts that mean no value.
	Nulls []string
	// Live is set if waiting for a later row may take long.
	Live bool
}

// Found says where a table starts, and how well the rows below fit it.
type Found struct {
	// Row is the index of the header, or of the first record if there is none.
	Row int
	// Width is the number of columns.
	Width int
	// Named is set if the header has all the names of Columns.
	Named bool
	// Fit is the share of the next rows that have a cell for each column, and NextFits is set if the first of them has.
	Fit      float64
	NextFits bool
}

// Find returns the start of the table among the first rows of a CSV file or a sheet. Where there are two readings, it
// returns an error that names the setting which settles it, with the row that the error is about.
func Find(rows []Row, options Options) (Found, error) {
	if last := len(rows) - 1; last >= 0 && options.Footer.matches(&rows[last]) {
		rows = rows[:last]
	}
	t := top{rows, options}
	switch {
	case options.NoHeader:
		return t.withoutHeader(), nil
	case len(rows) == 0:
		return Found{}, ErrNoHeader
	}
	if at := t.named(); at >= 0 {
		found := t.found(at)
		found.Named = true
		return found, t.checkUnits(at)
	}
	at, err := t.header()
	if err == nil {
		err = cmp.Or(t.checkRenamed(at), t.checkUnits(at))
	}
	return t.found(at), err
}

// rowsCompared is how many rows below a row it is compared with.
const rowsCompared = 10

// top is the first rows of the data.
type top struct {
	rows []Row
	Options
}

// headerChoice says which of two rows is the header.
type headerChoice int

const (
	upperRow headerChoice = iota
	lowerRow
	eitherRow // the data does not tell, so a setting must
)

func (t top) below(at int) []Row { return t.rows[at+1 : min(len(t.rows), at+1+rowsCompared)] }

func (t top) fits(row *Row, width int) bool {
	return Width(row.Cells) <= width && (t.Ragged || len(row.Cells) >= width)
}

func (t top) found(at int) Found {
	return t.withFit(Found{Row: at, Width: Width(t.rows[at].Cells)}, len(t.rows[at].Cells), t.below(at))
}

func (t top) withoutHeader() Found {
	found := Found{Width: len(t.Columns)}
	if len(t.rows) == 0 {
		return found
	}
	if found.Width == 0 {
		found.Width = len(t.rows[0].Cells)
	}
	return t.withFit(found, found.Width, t.below(-1))
}

// withFit sets Fit and NextFits. A row may have up to maxCells cells, which counts the header's empty ones at its end.
func (t top) withFit(found Found, maxCells int, rows []Row) Found {
	fits := func(row *Row) bool { return len(row.Cells) >= found.Width && Width(row.Cells) <= maxCells }
	if len(rows) > 0 {
		found.Fit, found.NextFits = float64(count(rows, fits))/float64(len(rows)), fits(&rows[0])
	}
	return found
}

// named returns the row that has all the names of Columns, or -1. Below records, such a row is only the header again.
func (t top) named() int {
	if len(t.Columns) == 0 {
		return -1
	}
	for at := range t.rows {
		row := &t.rows[at]
		if slices.ContainsFunc(t.Columns, func(name string) bool { return !row.has(name) }) {
			continue
		}
		isRecord := func(above *Row) bool {
			return above.filled() >= row.filled() && !above.isRemark() && !above.looksLikeNames()
		}
		if row.AfterGap || count(t.rows[:at], isRecord) == 0 {
			return at
		}
	}
	return -1
}

// checkRenamed keeps Columns from replacing a first record.
func (t top) checkRenamed(at int) error {
	row := &t.rows[at]
	if len(t.Columns) == 0 || t.SureHeader || slices.ContainsFunc(t.Columns, row.has) ||
		!row.hasKind(numeric) && row.isTextAbove(numeric, t.below(at)) {
		return nil
	}
	return fmt.Errorf("%.80q has none of the names in columns, so it may be a header or a record; "+
		"set header: true to replace it, or header: false to read it", row.text(","))
}

// checkUnits keeps a second row of the header, which has text above numbers and nothing else, from being read as a record.
func (t top) checkUnits(at int) error {
	below := t.below(at)
	if t.SureHeader || len(below) < 2 || below[0].cell(0) != "" || below[1].cell(0) == "" {
		return nil
	}
	for column, cell := range below[0].Cells {
		if !IsBlank(cell) && (kindOf(cell) == numeric || !isMostly(numeric, column, below[1:])) {
			return nil
		}
	}
	return fmt.Errorf("line %d may be a record, or give the units of the header above it; set header: true to read it, "+
		"or pass over both with skipRows: %[1]d, header: false and columns", below[0].Line)
}

// header returns the index of the header. It starts from the first row that may name several columns, and compares that with
// the rows below and above it.
func (t top) header() (int, error) {
	first, err := t.firstWide()
	switch {
	case err != nil:
		return first, err
	case first < 0:
		return t.oneColumn()
	case first == 0 && t.Skipped:
		return 0, nil
	}
	other, which := t.otherHeader(first)
	at := first
	if which == lowerRow || which == eitherRow && !t.settingsPickFirst() {
		at = other
	}
	switch t.compareWithTitles(at) {
	case upperRow:
		return t.oneColumn()
	case eitherRow:
		return at, fmt.Errorf("this is either a header below a title, or a value in a table of one column; "+
			"set skipRows: %d if it is the header, or name the one column in columns", t.rows[at].Line-1)
	case lowerRow:
	}
	if which == eitherRow {
		return t.undecided(first, other)
	}
	return at, nil
}

// settingsPickFirst reports whether header: true or skipRows says that the first of two possible headers is meant.
func (t top) settingsPickFirst() bool { return t.SureHeader || t.Skipped }

// undecided takes the upper of two possible headers if the settings point at it, and else refuses.
func (t top) undecided(a, b int) (int, error) {
	if t.settingsPickFirst() {
		return a, nil
	}
	return b, fmt.Errorf("both line %d and line %d could be the header; set header: true for the first, or skipRows: %d for the second",
		t.rows[a].Line, t.rows[b].Line, t.rows[b].Line-1)
}

// firstWide returns the first row that names several columns and is no remark, or -1.
func (t top) firstWide() (int, error) {
	for at := range t.rows {
		switch row := &t.rows[at]; {
		case row.filled() < 2 && !t.isIndexHeader(at):
		case !row.isRemark():
			return at, nil
		default:
			switch t.remarkOrHeader(at) {
			case upperRow:
				return at, nil
			case eitherRow:
				return t.undecided(at, at+1)
			case lowerRow:
			}
		}
	}
	if t.rows[0].filled() > 1 && count(t.rows, (*Row).isRemark) == len(t.rows) {
		return 0, nil
	}
	return -1, nil
}

// isIndexHeader reports whether a row of one name heads two columns: data frames leave their row numbers unnamed.
func (t top) isIndexHeader(at int) bool {
	row, below := &t.rows[at], t.below(at)
	return len(row.Cells) == 2 && row.cell(0) == "" && len(below) > 0 && !below[0].AfterGap &&
		len(below[0].Cells) == 2 && below[0].filled() == 2 && !below[0].isTextAbove(numeric, below[1:])
}

// remarkOrHeader tells a header such as "#id,name" from a comment or a label above the header.
func (t top) remarkOrHeader(at int) headerChoice {
	row, below := &t.rows[at], t.below(at)
	if len(below) == 0 || !row.looksLikeNames() || strings.Contains(row.first(), ": ") {
		return lowerRow
	}
	next := &below[0]
	isName := row.isComment() && row.startsWithOneWord()
	namesColumns := next.isTextAbove(numeric, below[1:])
	switch {
	case next.isRemark() || !t.fits(next, Width(row.Cells)) || next.Spaced != row.Spaced:
		return lowerRow
	case next.hasKind(numeric) && !next.isDated(), !next.looksLikeNames(), isName && !namesColumns:
		return upperRow
	case !isName && (namesColumns || next.AfterGap || next.filled() < 2 || row.isLabelled() && at > 0):
		return lowerRow
	default:
		return eitherRow
	}
}
