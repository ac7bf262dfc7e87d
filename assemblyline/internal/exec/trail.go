package exec

import (
	"slices"
	"strconv"

	"github.com/loopline/loopline/assemblyline/internal/errs"
	"github.com/loopline/loopline/assemblyline/internal/source"
	"github.com/loopline/loopline/assemblyline/report"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/hooks"
)

// trail says where the feed and each loop around the step in hand stand, for messages and rejects.
type trail []spot

// spot is where one of them stands.
type spot struct {
	place connector.Place
	// frame is set for a loop over items, which have no place of their own.
	frame *hooks.Loop
	// record is the entry in hand of a Connector Loop.
	record *entry.Entry
	// retried is its line in the rejects of an earlier run, or 0.
	retried int
	// from is the source of a Connector Loop.
	from *source.Reading
	// item is the Connector Loop's item in hand.
	item *source.Item
}

func (s spot) where() connector.Place {
	const longestItem = 60
	if s.frame == nil {
		return s.place
	}
	text := s.frame.ItemName + " " + strconv.Itoa(s.frame.Index+1)
	if item := s.frame.Item; s.frame.ItemName == "" {
		text = "iteration" + text
	} else if !item.IsNull() && item.Kind() != entry.KindNested && item.Size() < 2*longestItem && len(item.String()) <= longestItem {
		text += " (" + item.String() + ")"
	}
	return connector.Place{Source: text}
}

// unmapped returns the record as it came.
func (s spot) unmapped() *entry.Entry {
	if s.item != nil && s.item.Entry == s.record {
		return s.item.Unmapped()
	}
	return s.record
}

func (t *trail) top() *spot { return &(*t)[len(*t)-1] }

func (t *trail) places() []connector.Place {
	places := make([]connector.Place, len(*t))
	for i, spot := range *t {
		places[i] = spot.where()
	}
	return slices.DeleteFunc(places, func(place connector.Place) bool { return place == connector.Place{} })
}

func (t *trail) source() string { return (&report.StepError{Places: t.places()}).Source() }

// record returns the innermost loop's record or item.
func (t *trail) record() *entry.Entry {
	if len(*t) == 0 {
		return nil
	}
	if frame := t.top().frame; frame != nil && frame.ItemName != "page" {
		return entry.New().Set("item", frame.Item)
	}
	return t.top().unmapped()
}

// failing returns the record of the innermost Connector Loop and, if asked, the rows of the innermost file that a loop reads.
func (t *trail) failing(withRows bool) (record *entry.Entry, rows *errs.Rows) {
	for _, spot := range slices.Backward(*t) {
		if spot.item == nil {
			continue
		}
		if record == nil {
			record = spot.unmapped()
		}
		if withRows && rows == nil {
			rows = spot.item.Rows()
		}
	}
	return record, rows
}

// reads reports whether the loop that gave the rows is still running.
func (t *trail) reads(rows *errs.Rows) bool {
	return slices.ContainsFunc(*t, func(s spot) bool { return s.from.Gave(rows) })
}

func (t *trail) retried() int {
	for _, spot := range slices.Backward(*t) {
		if spot.retried > 0 {
			return spot.retried
		}
	}
	return 0
}
