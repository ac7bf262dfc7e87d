package source

import (
	"errors"

	"github.com/loopline/loopline/assemblyline/internal/errs"
	"github.com/loopline/loopline/assemblyline/internal/program"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/parsers"
)

// Rows returns the rows that fail if the item does, or nil if it comes from no file.
func (it *Item) Rows() *errs.Rows {
	r := it.From
	if r == nil || !r.Step.ReadsFiles() || it.Late != nil || it.IsEnd() || it.Place.Source == "" {
		return nil
	}
	list := []errs.Row{{Place: it.Place, Entry: it.Entry, Original: it.Original}}
	if refused, ok := errors.AsType[*errs.RefusedRow](it.Err); ok {
		list[0] = refused.Row
	} else if bad, ok := errors.AsType[*parsers.BadRecord](it.Err); ok {
		list[0].Raw, list[0].Cells = bad.Raw, bad.Cells
	} else if r.Groups != nil && it.Entry != nil {
		list = r.Groups.Rows(it.Record)
	}
	for i := range list {
		list[i].Header = r.Headers.Of(list[i].Place.Source)
	}
	item := it.Number
	if r.Step.Verb == program.Loop && it.Err == nil {
		item = r.taken // a loop has one item in hand
	}
	return &errs.Rows{List: list, Item: item, FailsFile: it.EndsSource(), Complete: &r.concluded}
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

// Gave reports whether the rows are this reading's. The reading may be nil.
func (r *Reading) Gave(rows *errs.Rows) bool { return r != nil && rows.Complete == &r.concluded }

// LacksRows reports whether a file of the reading is only a part of what its sender wrote, so that it may not show its decimal mark.
func (r *Reading) LacksRows(file string) bool { return r.Midway || r.Headers.Of(file).IsReport }
