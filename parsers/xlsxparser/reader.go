package xlsxparser

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/xuri/excelize/v2"

	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/parsers"
	"github.com/loopline/loopline/parsers/internal/record"
	"github.com/loopline/loopline/parsers/internal/table"
)

type reader struct {
	config Config
	source io.Reader
	book   workbook
	sheet  part
	header *table.Header
	end    record.End

	number  int   // of the last row that was read
	pending []row // read while looking for the header
	sawData bool
}

// row is a row that is not empty, up to its last filled cell.
type row struct {
	number int
	values []entry.Value
	fault  error // of a cell that cannot be read
}

func (r row) texts() []string {
	texts := make([]string, len(r.values))
	for i, value := range r.values {
		texts[i] = value.String()
	}
	return texts
}

func (r *reader) Columns() []string { return r.header.Attributes() }

func (r *reader) Close() error { return r.book.close() }

func (r *reader) Read() (*entry.Entry, int, error) { return r.end.Read(r.read) }

func (r *reader) read() (*entry.Entry, int, error) {
	next, err := r.nextRecord()
	if err != nil {
		_ = r.Close() // the data is read, or its fault matters more
		return nil, max(1, r.number), err
	}
	if len(next.values) > r.header.Width() && next.fault == nil {
		if r.config.NoHeader && len(r.config.Columns) == 0 {
			r.header = table.Numbered(len(next.values), nil, r.config.Separator) // a sheet does not store empty cells
		} else {
			column, _ := excelize.ColumnNumberToName(len(next.values))
			next.fault = fmt.Errorf("column %s is filled, but has no name; if the header was misread, set skipRows", column)
		}
	}
	if next.fault != nil {
		return nil, next.number, &parsers.BadRecord{Raw: strings.Join(next.texts(), "\t"), Err: next.fault}
	}
	values := r.header.Row()
	for i := copy(values, next.values); i < len(values); i++ {
		values[i] = entry.Text("")
	}
	return r.header.Entry(values), next.number, nil
}

func (r *reader) nextRecord() (row, error) {
	if r.header == nil {
		if err := r.open(); err != nil {
			return row{}, err
		}
	}
	if len(r.pending) > 0 {
		next := r.pending[0]
		r.pending = r.pending[1:]
		return next, nil
	}
	return r.nextRow()
}

func (r *reader) open() error {
	if err := r.book.open(r.source, r.config); err != nil {
		return err
	}
	name, err := r.book.load(r.config.Sheet)
	if err != nil {
		return err
	}
	if r.sheet, err = r.book.part(name); err != nil {
		return err
	}
	if r.config.NoHeader {
		r.header = table.Numbered(0, r.config.Columns, r.config.Separator)
		return nil
	}
	if err := r.readHeader(); err != nil || !table.IsTitle(r.header.Names()) || r.header.Width() == 2 {
		return err
	}
	return r.refuseCoverSheet()
}

// refuseCoverSheet keeps a first sheet of notes from being read as a table of one column.
func (r *reader) refuseCoverSheet() error {
	for _, other := range r.book.others {
		sheet, err := r.book.part(other.part)
		probe := reader{sheet: sheet, book: r.book}
		if err == nil && probe.readHeader() == nil && !table.IsTitle(probe.header.Names()) {
			r.number = 1
			return fmt.Errorf("the first sheet has one column, and %q has a table; name the one to read in sheet", other.name)
		}
	}
	return nil
}

// readHeader takes the first row with several filled cells. Without one near the top, the table has one column.
func (r *reader) readHeader() (err error) {
	at := 0
	for range table.MaxTitles + 1 {
		next, err := r.nextRow()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		r.pending = append(r.pending, next)
		if cells := next.texts(); !table.IsTitle(cells) {
			if at = len(r.pending) - 1; at == 1 && next.number == r.pending[0].number+1 &&
				table.IsIndexHeader(r.pending[0].texts(), cells) {
				at = 0
			}
			break
		}
		if len(r.config.Columns) == 1 && strings.EqualFold(next.values[0].String(), r.config.Columns[0]) {
			break
		}
	}
	if len(r.pending) == 0 {
		return errors.New("the sheet is empty: it has no header row; if the table is on another, name that in sheet")
	}
	header := r.pending[at]
	if r.pending, err = r.pending[at+1:], header.fault; err == nil {
		r.header, err = table.NewHeader(header.texts(), r.config.Columns, r.config.Separator)
	}
	if err != nil {
		r.number = header.number
	}
	return err
}

func (r *reader) nextRow() (row, error) {
	for {
		start, err := r.sheet.nextElement()
		if errors.Is(err, io.EOF) {
			if r.sawData {
				return row{}, err
			}
			err = errors.New("it is not a sheet")
		}
		r.sawData = r.sawData || start.Name.Local == "sheetData"
		var next row
		if err == nil && start.Name.Local == "row" && r.sheet.parent() == "sheetData" {
			if next, err = r.readRow(start); err == nil {
				err = r.sheet.Release()
			}
		}
		if err != nil {
			return row{}, r.sheet.damaged(err)
		}
		if (len(next.values) > 0 || next.fault != nil) && next.number > r.config.SkipRows {
			return next, nil
		}
	}
}

func (r *reader) readRow(start xml.StartElement) (row, error) {
	given, _ := strconv.Atoi(attribute(start, "r"))
	r.number = max(min(given, excelize.TotalRows), r.number+1)
	next, filled, size := row{number: r.number}, 0, 0
	for depth, column := len(r.sheet.Open()), 0; len(r.sheet.Open()) >= depth; {
		token, err := r.sheet.Next()
		if err != nil {
			return next, err
		}
		cell, ok := token.(xml.StartElement)
		if !ok || cell.Name.Local != "c" {
			continue
		}
		if column, err = columnOf(cell, column); err != nil {
			return next, err
		}
		value, fault, err := r.readCell(cell)
		if err == nil && value.Kind() == entry.KindText { // a short cell may stand for a long shared string
			size += len(value.String())
			err = r.sheet.CheckSize(size)
		}
		if err != nil {
			return next, err
		}
		if fault != nil && next.fault == nil {
			name, _ := excelize.CoordinatesToCellName(column, r.number)
			next.fault = fmt.Errorf("cell %s: %w", name, fault)
		}
		if !value.IsEmpty() {
			next.values = slices.Grow(next.values, column-len(next.values))
			for len(next.values) < column-1 {
				next.values = append(next.values, entry.Text(""))
			}
			next.values = append(next.values, value)
			if value.Kind() != entry.KindText || !table.IsBlank(value.String()) {
				filled = column
			}
		}
	}
	next.values = next.values[:filled]
	return next, nil
}

// columnOf returns the column of a cell, from 1. A cell need not name its place.
func columnOf(cell xml.StartElement, previous int) (column int, err error) {
	column = previous + 1
	if place := attribute(cell, "r"); place != "" {
		column, err = excelize.ColumnNameToNumber(strings.TrimRight(place, "0123456789"))
	}
	if err != nil || column <= previous || column > excelize.MaxColumns {
		return 0, fmt.Errorf("the cell %.20q is out of place", attribute(cell, "r"))
	}
	return column, nil
}

// readCell returns a fault of the cell alone, or an error that breaks the sheet.
func (r *reader) readCell(cell xml.StartElement) (value entry.Value, fault, err error) {
	text, hasValue, hasFormula, err := r.sheet.content()
	if err != nil {
		return value, nil, err
	}
	kind := attribute(cell, "t")
	if hasFormula && text == "" && (!hasValue || kind != "str") {
		return value, errors.New("its formula has no result; open the workbook in a spreadsheet, and save it"), nil
	}
	value, fault = r.book.value(kind, attribute(cell, "s"), text)
	return value, fault, nil
}
