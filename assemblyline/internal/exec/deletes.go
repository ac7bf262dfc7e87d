package exec

import (
	"github.com/loopline/loopline/assemblyline/internal/delta"
)

// inferDeletes returns the deletes of a pass that has ended, once the guard has allowed them.
func (f *fiber) inferDeletes(r *reading) ([]*delta.Change, error) {
	s := r.step
	if r.delta == nil || !s.Snapshot.Deletes {
		return nil, nil
	}
	if r.incomplete != "" {
		f.tally.steps[s.ID].withhold("deletes were withheld after "+r.incomplete, false)
		return nil, nil
	}
	f.links.Add(r.delta.TakenOver()...)
	missing := r.delta.Missing()
	return missing, f.blame(s, f.guard(s.Snapshot.Guard, len(missing), r.delta.Known, r.delta.Count == 0))
}

// lastValues turns the first few of the deletes into items, and returns the rest.
func (f *fiber) lastValues(r *reading, deletes []*delta.Change) (items []item, rest []*delta.Change, err error) {
	const atOnce = 500
	deletes, rest = deletes[:min(atOnce, len(deletes))], deletes[min(atOnce, len(deletes)):]
	records, err := r.delta.LastValues(f.statements, f.store, deletes)
	if err != nil {
		return nil, nil, f.blame(r.step, fatal{err})
	}
	for i, record := range records {
		if record.Entry != nil {
			items = append(items, item{arrival: arrival{Record: record}, from: r, change: deletes[i], inferred: true})
		}
	}
	return items, rest, nil
}

// finishSnapshot ends a complete pass, whose changes have all been concluded.
func (f *fiber) finishSnapshot(r *reading) error {
	var save delta.Save
	r.delta.Finish(&save)
	return f.ledger.Save(r.delta.Snapshot, save)
}
