package xlsxparser

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/xuri/excelize/v2"

	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/parsers/internal/table"
)

// sheet streams the rows of one sheet.
type sheet struct {
	part
	book     *workbook
	merges   merges
	footer   table.Footer
	skipRows int
	// number is that of the last row that was read, and filled that of the last that was not empty.
	number, filled int
	sawData        bool
}

func (w *workbook) sheet(name string, skipRows int) (*sheet, error) {
	part, err := w.part(name)
	return &sheet{part: part, book: w, skipRows: skipRows}, err
}

// readRow reads the next row that is not empty, up to its last filled cell.
func (s *sheet) readRow(row *table.Row) error {
	for {
		*row = table.Row{Line: s.number, Cells: row.Cells[:0]}
		start, err := s.nextElement()
		if errors.Is(err, io.EOF) {
			if s.sawData {
				return err
			}
			err = errors.New("it is not a sheet")
		}
		s.sawData = s.sawData || start.Name.Local == "sheetData"
		if err == nil && start.Name.Local == "row" && s.parent() == "sheetData" {
			if err = s.readCells(start, row); err == nil {
				err = s.Release()
			}
		}
		if err != nil {
			return s.damaged(err)
		}
		if len(row.Cells) == 0 || row.IsRule(s.footer) {
			continue
		}
		row.AfterGap = row.Line > max(s.filled, s.merges.lastRow())+1
		s.merges.fill(row)
		s.filled = row.Line
		if row.Line > s.skipRows {
			return nil
		}
	}
}

func (s *sheet) readCells(start xml.StartElement, row *table.Row) error {
	given, _ := strconv.Atoi(attribute(start, "r"))
	s.number = max(min(given, excelize.TotalRows), s.number+1)
	row.Line = s.number
	width, size := 0, 0
	for depth, column := len(s.Open()), 0; len(s.Open()) >= depth; {
		token, err := s.Next()
		if err != nil {
			return err
		}
		cell, ok := token.(xml.StartElement)
		if !ok || cell.Name.Local != "c" {
			continue
		}
		if column, err = columnOf(cell, column); err != nil {
			return err
		}
		value, fault, err := s.readCell(cell)
		if err == nil && value.Kind() == entry.KindText { // a short cell may stand for a long shared string
			size += len(value.String())
			err = s.CheckSize(size)
		}
		if err != nil {
			return err
		}
		if fault != nil {
			name, _ := excelize.CoordinatesToCellName(column, s.number)
			row.Faults = append(row.Faults, table.Fault{Column: column - 1, Err: fmt.Errorf("cell %s: %w", name, fault)})
		} else if value.IsEmpty() {
			continue
		}
		setCell(row, column-1, value)
		if fault != nil || !table.IsBlank(row.Cells[column-1]) {
			width = column
		}
	}
	row.Cells, row.Values = row.Cells[:width], row.Values[:width]
	return nil
}

// setCell puts a value into a column, from 0, and widens the row to it.
func setCell(row *table.Row, column int, value entry.Value) {
	for len(row.Cells) <= column {
		row.Cells, row.Values = append(row.Cells, ""), append(row.Values, entry.Text(""))
	}
	if !value.IsEmpty() {
		row.Cells[column], row.Values[column] = value.String(), value
	}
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
func (s *sheet) readCell(cell xml.StartElement) (value entry.Value, fault, err error) {
	found, err := s.content()
	kind := attribute(cell, "t")
	switch {
	case err != nil:
		return value, nil, err
	case found.hasText && (kind == "inlineStr" || found.value == ""):
		return entry.Text(found.text), nil, nil
	case found.hasFormula && found.value == "" && (!found.hasValue || kind != "str"):
		return value, errors.New("its formula has no result; open the workbook in a spreadsheet, and save it"), nil
	}
	value, fault = s.book.value(kind, attribute(cell, "s"), found.value)
	return value, fault, nil
}
