package source

import (
	"errors"
	"strings"

	"github.com/loopline/loopline/assemblyline/internal/errs"
	"github.com/loopline/loopline/assemblyline/internal/program"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/internal/errorreport"
	"github.com/loopline/loopline/parsers"
)

// Rows returns the rows that fail if the item does, or nil if it comes from no file.
func (it *Item) Rows() *errs.Rows {
	r := it.From
	if r == nil || !r.Step.ReadsFiles() || it.Late != nil || it.IsEnd() || it.Place.Source == "" {
		return nil
	}
	list := []errs.Row{{Place: it.Place, Entry: it.Entry, Original: it.Original}}
	wholeGroup := ""
	if refused, ok := errors.AsType[*errs.RefusedRow](it.Err); ok {
		list[0] = refused.Row
	} else if bad, ok := errors.AsType[*parsers.BadRecord](it.Err); ok {
		list[0].Raw, list[0].Cells = bad.Raw, bad.Cells
	} else if r.Groups != nil && it.Entry != nil {
		if list = r.Groups.Rows(it.Record); !r.Headers.HasReport() {
			wholeGroup = it.wholeGroup()
		}
	}
	for i := range list {
		list[i].Header = r.Headers.Of(list[i].Place.Source)
	}
	item := it.Number
	if r.Step.Verb == program.Loop && it.Err == nil {
		item = r.taken // a loop has one item in hand
	}
	return &errs.Rows{List: list, Item: item, FailsFile: it.EndsSource(), WholeGroup: wholeGroup, Complete: &r.concluded}
}

func (it *Item) wholeGroup() string {
	var key []string
	for _, name := range it.From.Step.Group.By {
		key = append(key, it.Entry.String(name))
	}
	return errorreport.WholeGroup(key)
}

// IsFromReport reports whether the item's reading has an error report that was sent back. The item may be nil.
func (it *Item) IsFromReport() bool {
	return it != nil && it.From != nil && it.Late == nil && it.Entry != nil && it.From.Headers.HasReport()
}

// MayLackRows reports whether an item that is from a report is a group which may lack rows. That is so if the key is what the
// sender has mended, since rows that had the right one were accepted. It decodes the whole group.
func (it *Item) MayLackRows() bool {
	if it.From.Groups == nil {
		return false
	}
	whole := it.wholeGroup()
	for _, row := range it.From.Groups.Rows(it.Record) {
		for _, value := range row.Entry.All() {
			if strings.Contains(value.String(), whole) {
				return false
			}
		}
	}
	return true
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
