package source

import (
	"errors"

	"github.com/loopline/loopline/assemblyline/internal/errs"
	"github.com/loopline/loopline/assemblyline/internal/rejects"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/parsers"
)

// Rows returns the rows that fail if the item does, or nil if it comes from no file.
func (it *Item) Rows() *errs.Rows {
	r := it.From
	if r == nil || !r.Step.ReadsFiles() || it.Late != nil || it.IsEnd() || it.Place.Source == "" {
		return nil
	}
	rows := &errs.Rows{Columns: r.header(), Delimiter: r.delimiter, Complete: &r.concluded}
	row := errs.Row{Place: it.Place, Entry: it.Entry, Original: it.Original}
	if refused, ok := errors.AsType[*errs.RefusedRow](it.Err); ok {
		row = refused.Row
	} else if bad, ok := errors.AsType[*parsers.BadRecord](it.Err); ok {
		row.Raw, row.Cells = bad.Raw, bad.Cells
	} else if r.Groups != nil && it.Entry != nil {
		rows.List = r.Groups.Rows(it.Record)
		return rows
	}
	rows.List = []errs.Row{row}
	return rows
}

// Unmapped returns the item's entry as it came. A group then lists its records as they were before the map.
func (it *Item) Unmapped() *entry.Entry {
	if it.From == nil || it.From.Groups == nil || it.Late != nil || it.Entry == nil {
		return it.Entry
	}
	var records []entry.Value
	for _, row := range it.From.Groups.Rows(it.Record) {
		records = append(records, entry.Nested(row.Entry))
	}
	if records == nil {
		return it.Entry // they were not kept
	}
	return it.Entry.Clone().Set(it.From.Step.Group.Into, entry.Array(records...))
}

// Conclude notes that none of the reading's rows can fail any more, so that its report is complete.
func (r *Reading) Conclude() { r.concluded.Store(true) }

// IsReport reports, the first time that it is asked, whether the source is a report of failed rows that has been sent back.
func (r *Reading) IsReport() bool {
	if r.inspected {
		return false
	}
	r.inspected = true
	return r.Step.ReadsFiles() && !r.Step.OutsideCycles() && rejects.IsReport(r.header())
}

// header returns the columns of the source's own records.
func (r *Reading) header() []string {
	if r.Groups != nil {
		return r.Groups.Columns()
	}
	return r.Columns
}
