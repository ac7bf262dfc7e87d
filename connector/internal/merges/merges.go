// Package merges joins changes that each add values to the same entry. A server rewrites the whole attribute for each
// change, so filling a group one member at a time would take time in the square of its size.
package merges

import (
	"slices"
	"strings"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
)

// Joined is a batch in which each run of such changes has become one.
type Joined struct {
	Changes []connector.Change
	// starts has the place in the original batch where each change starts, and then that batch's length.
	starts []int
}

// Join returns the shorter batch, or false if there is nothing to join. A joined change adds at most that many values.
func Join(changes []connector.Change, most int) (Joined, bool) {
	var j Joined
	for start, end := 0, 0; start < len(changes); start = end {
		end = start + runLength(changes[start:], most)
		if j.starts == nil {
			if end == start+1 {
				continue
			}
			j.Changes = slices.Clone(changes[:start])
			for i := range start {
				j.starts = append(j.starts, i)
			}
		}
		j.Changes = append(j.Changes, join(changes[start:end]))
		j.starts = append(j.starts, start)
	}
	j.starts = append(j.starts, len(changes))
	return j, j.Changes != nil
}

// Span returns the bounds of the original changes that change i stands for.
func (j Joined) Span(i int) (start, end int) { return j.starts[i], j.starts[i+1] }

// IsSingle reports whether change i stands for just one.
func (j Joined) IsSingle(i int) bool { return j.starts[i+1] == j.starts[i]+1 }

// Spread gives each original change the result of the change that stands for it.
func (j Joined) Spread(results []connector.Record) []connector.Record {
	spread := make([]connector.Record, j.starts[len(j.Changes)])
	for i, result := range results {
		for at, end := j.Span(i); at < end; at++ {
			spread[at] = result
		}
	}
	return spread
}

func runLength(changes []connector.Change, most int) int {
	total := 0
	for i := range changes {
		count := added(&changes[i])
		total += count
		if count == 0 || total > most || changes[i].Target.ID != changes[0].Target.ID {
			return max(i, 1)
		}
	}
	return len(changes)
}

// added counts the values that a change adds, or gives 0 if it does anything else.
func added(change *connector.Change) (count int) {
	if change.Operation != entry.Modify || change.Reply || change.Target.ID == "" {
		return 0
	}
	for _, edit := range change.Edits {
		if edit.Old.IsNull() || len(edit.Added) == 0 || len(edit.Removed) > 0 || edit.New.Len() != edit.Old.Len()+len(edit.Added) {
			return 0
		}
		count += len(edit.Added)
	}
	return count
}

func join(run []connector.Change) connector.Change {
	joined := run[0]
	if len(run) == 1 {
		return joined
	}
	joined.Edits = nil
	for _, change := range run {
		for _, edit := range change.Edits {
			at := slices.IndexFunc(joined.Edits, func(e connector.Edit) bool { return strings.EqualFold(e.Name, edit.Name) })
			if at < 0 {
				at = len(joined.Edits)
				joined.Edits = append(joined.Edits, connector.Edit{Name: edit.Name, Old: edit.Old})
			}
			joined.Edits[at].New = edit.New
			joined.Edits[at].Added = append(joined.Edits[at].Added, edit.Added...)
		}
	}
	return joined
}
