package xlsxparser

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/parsers"
	"github.com/loopline/loopline/parsers/internal/record"
	"github.com/loopline/loopline/parsers/internal/table"
)

type reader struct {
	config  Config
	options table.Options
	source  io.Reader
	book    workbook
	body    *table.Body
	end     record.End
	// part is the sheet in hand, if all are read. parts has those before it too.
	part  string
	parts []string
}

func (r *reader) Columns() []string {
	columns := r.body.Header().Attributes()
	if columns != nil && r.part != "" {
		columns = append(slices.Clip(columns), sheetAttribute)
	}
	return columns
}

func (r *reader) Original() *entry.Entry {
	e := r.body.Original()
	if e != nil && r.part != "" {
		e.SetString(sheetAttribute, r.part)
	}
	return e
}

func (r *reader) Part() string { return r.part }

func (r *reader) Parts() []string { return r.parts }

func (r *reader) Close() error { return r.book.close() }

func (r *reader) Read() (*entry.Entry, int, error) { return r.end.Read(r.read) }

func (r *reader) read() (e *entry.Entry, line int, err error) {
	if r.body == nil {
		line, err = r.open()
	}
	if err == nil {
		e, line, err = r.body.Read()
	}
	for err == io.EOF && r.part != "" && len(r.book.others) > 0 { //nolint:errorlint // a wrapped EOF is a fault, not the end
		if line, err = r.openNext(); err == nil {
			e, line, err = r.body.Read()
		}
	}
	if e != nil && r.part != "" {
		e.SetString(sheetAttribute, r.part)
	}
	if _, bad := errors.AsType[*parsers.BadRecord](err); err != nil && !bad {
		_ = r.Close() // the data is read, or its fault matters more
	}
	return e, max(1, line), err
}

// open passes over all that comes before the first record. With an error, it returns the row's number.
func (r *reader) open() (line int, err error) {
	if err := r.book.open(r.source, r.config); err != nil {
		return 0, err
	}
	name, err := r.book.load(r.config.Sheet)
	if err != nil {
		return 0, err
	}
	if r.config.Sheet != allSheets {
		return r.openSheet(name)
	}
	if line, err = r.openNext(); err == io.EOF { //nolint:errorlint // as above
		err = errors.New("the workbook is empty: no sheet has a header row")
	}
	return line, err
}

// openNext goes on to the next sheet that holds a table, or returns [io.EOF].
func (r *reader) openNext() (line int, err error) {
	for len(r.book.others) > 0 {
		next := r.book.others[0]
		r.book.others = r.book.others[1:]
		if next.part == "" { // a chart
			continue
		}
		r.part, r.parts = next.name, append(r.parts, next.name)
		if line, err = r.openSheet(next.part); !errors.Is(err, errEmptySheet) {
			return line, err
		}
	}
	return 0, io.EOF
}

var errEmptySheet = errors.New("the sheet is empty: it has no header row; if the table is on another, name that in sheet")

func (r *reader) openSheet(name string) (line int, err error) {
	sheet, err := r.book.sheet(name, r.config.SkipRows)
	if err == nil {
		sheet.merges, err = r.book.merges(name)
	}
	if err != nil {
		return 0, err
	}
	sheet.footer = r.options.Footer
	rows := table.NewRows(sheet.readRow)
	top, ended := rows.Top(always)
	if len(top) == 0 && !errors.Is(ended, io.EOF) {
		return sheet.number, ended
	}
	found, err := table.Find(top, r.options)
	if errors.Is(err, table.ErrNoHeader) {
		return sheet.number, errEmptySheet
	}
	if !r.config.NoHeader && r.part == "" && isOneColumn(top[found.Row]) {
		if err := r.refuseCoverSheet(); err != nil {
			return 0, err
		}
	}
	if err != nil {
		return top[found.Row].Line, err
	}
	r.body, line, err = table.Open(rows, found, r.options)
	return line, err
}

func always(int) bool { return true }

// isOneColumn leaves out a header of two cells whose first is empty, as a data frame has.
func isOneColumn(header table.Row) bool {
	width := len(header.Cells)
	return width != 2 && table.Width(header.Cells[:width-1]) == 0
}

// refuseCoverSheet keeps a first sheet of notes from being read as a table of one column.
func (r *reader) refuseCoverSheet() error {
	for _, other := range r.book.others {
		sheet, err := r.book.sheet(other.part, 0)
		if err != nil {
			continue
		}
		top, _ := table.NewRows(sheet.readRow).Top(always)
		if found, _ := table.Find(top, table.Options{Ragged: true}); len(top) > 0 && !isOneColumn(top[found.Row]) {
			return fmt.Errorf("the first sheet has one column, and %q has a table; name the one to read in sheet", other.name)
		}
	}
	return nil
}
