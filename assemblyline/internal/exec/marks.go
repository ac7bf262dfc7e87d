package exec

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/loopline/loopline/assemblyline/internal/errs"
	"github.com/loopline/loopline/assemblyline/internal/source"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/internal/convert"
)

// settle reads a number by the one decimal mark that its item has in the innermost file being read. If the mark shows only after
// earlier rows were misread, the whole run fails, and not just this row.
func (f *fiber) settle(item string, value entry.Value, kind entry.Kind) (entry.Value, error) {
	if !convert.MayHaveMark(value) {
		return value, nil
	}
	row, ok := f.markedRow()
	if !ok {
		return value, nil
	}
	columns := []*convert.Column{row.from.Marks.Of(source.MarkKey{File: row.file, Item: item, Step: f.at.ID})}
	if convert.HasTwoReadings(value) && (row.from.LearnsMarks || row.from.LacksRows(row.file)) {
		columns = append(columns, row.columnsWith(value)...)
		if at := slices.IndexFunc(columns, (*convert.Column).Knows); at >= 0 {
			columns = columns[at : at+1]
		} else if row.from.LacksRows(row.file) {
			return value, unknownMark(value)
		}
	}
	for _, column := range columns {
		var err error
		value, err = column.Settle(value, kind == entry.KindInt)
		if errors.Is(err, convert.ErrMisread) {
			return value, errs.Unfit(row.from.Step, err)
		} else if err != nil {
			return value, err
		}
	}
	return value, nil
}

func unknownMark(value entry.Value) error {
	return fmt.Errorf(`%.60q has two readings as a number, and the rows that could tell which are not read here; `+
		`say which with format: "1,234.5" or format: "1.234,5"`, value.String())
}

// markedRow is the row in hand of a source whose entries are numbered.
type markedRow struct {
	from   *source.Reading
	file   string
	record *entry.Entry
}

// markedRow reports false outside any such source, as in a request.
func (f *fiber) markedRow() (markedRow, bool) {
	for i := range slices.Backward(f.trail) {
		spot := &f.trail[i]
		row := markedRow{spot.from, spot.place.Source, spot.record}
		if i == 0 && f.cycle.item != nil {
			row.from, row.record = f.cycle.item.From, f.cycle.item.Entry
		}
		if row.from != nil && spot.place.Line > 0 {
			return row, true
		}
	}
	return markedRow{}, false
}

func (r markedRow) column(name string) *convert.Column {
	return r.from.Marks.Of(source.MarkKey{File: r.file, Column: name})
}

// rows returns the records of a group.
func (r markedRow) rows() (rows []*entry.Entry) {
	for member := range r.record.Get(r.from.Step.Group.Into).Values() {
		rows = append(rows, member.Entry())
	}
	return rows
}

// columnsWith returns the source's columns that a value may have come from. It goes by the text, since maps may have renamed it.
func (r markedRow) columnsWith(value entry.Value) (columns []*convert.Column) {
	rows := []*entry.Entry{r.record}
	if r.from.Step.Group != nil && value.Kind() == entry.KindList {
		rows = r.rows()
	}
	texts := map[string]bool{}
	for one := range value.Values() {
		texts[strings.TrimSpace(one.String())] = convert.HasTwoReadings(one)
	}
	for _, row := range rows {
		for name, cell := range row.All() {
			if cell.Kind() == entry.KindText && texts[strings.TrimSpace(cell.String())] && !slices.Contains(columns, r.column(name)) {
				columns = append(columns, r.column(name))
			}
		}
	}
	return columns
}

// learnMarks notes the marks that a row shows, before a snapshot or a condition keeps it from the items that would convert it.
func learnMarks(it *source.Item) error {
	row := markedRow{it.From, it.Place.Source, it.Entry}
	if it.From.Step.Group == nil {
		return row.learn(it.Entry)
	}
	for _, member := range row.rows() {
		if err := row.learn(member); err != nil {
			return err
		}
	}
	return nil
}

func (r markedRow) learn(cells *entry.Entry) error {
	for name, cell := range r.from.MarkColumns.Unknown(r.from, r.file, cells) {
		if err := r.column(name).Learn(cell); err != nil {
			return errs.Unfit(r.from.Step, fmt.Errorf("%s: %w", name, err))
		}
	}
	return nil
}
