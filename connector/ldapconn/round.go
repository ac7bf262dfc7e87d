package ldapconn

import (
	"bytes"
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/connector/ldapconn/internal/schema"
	"github.com/loopline/loopline/connector/ldapconn/internal/wire"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/internal/entrycodec"
)

// round is what changed between two cookies. Nothing of it is passed on until it is complete, so a lost connection
// only costs the round.
type round struct {
	cookie []byte
	// changed is in order of arrival, and marks has the latest state of each entry, which is nil if the server has
	// announced that it has gone.
	changed []string
	marks   map[string][]byte
	// whole means that the entries which marks lacks are taken to have gone too.
	whole bool
}

func newRound(cookie []byte) *round { return &round{cookie: cookie, marks: map[string][]byte{}} }

// startOver returns the round for a full read in place of r. The deletes that the server has announced stay announced.
func (r *round) startOver() *round {
	next := newRound(nil)
	next.whole = true
	for key, mark := range r.marks {
		if mark == nil {
			next.marks[key] = nil
		}
	}
	return next
}

// see records an entry's present values in the round. An unchanged entry shares its stored mark, to save memory.
func (f *feed) see(r *round, key string, e *entry.Entry) {
	mark := entrycodec.Append([]byte{settledMark}, e)
	if bytes.Equal(mark, f.known[key]) {
		mark = f.known[key]
	} else {
		r.changed = append(r.changed, key)
	}
	r.marks[key] = mark
}

func (f *feed) seeGiven(ctx context.Context, r *round, key string, e *wire.Entry) error {
	record, err := f.view.record(ctx, e)
	if err == nil {
		f.see(r, key, record.Entry)
	}
	return err
}

// finish passes a round on. Deletes come first: after an add, the delete of an earlier entry with the same name
// would remove the newcomer from the target. The cookie comes last, so a crash repeats and never misses.
func (f *feed) finish(r *round) error {
	lacking := f.addOwed(r)
	deletes, err := f.deletes(r, lacking)
	if err != nil {
		return err
	}
	if err := f.emitDeletes(deletes); err != nil {
		return err
	}
	for _, key := range r.changed {
		mark := r.marks[key]
		if mark == nil || bytes.Equal(mark, f.known[key]) {
			continue
		}
		record, err := f.tagged(operationAfter(f.known[key]), key, mark)
		if err != nil {
			return err
		}
		f.known[key] = mark
		if err := f.emitRecord(record); err != nil {
			return err
		}
	}
	return f.advance(r.cookie, f.auditor.takeMarks())
}

// addOwed adds the owed entries to the first round, unless it has later news of them. It returns those that were not found.
func (f *feed) addOwed(r *round) (lacking []string) {
	for _, key := range slices.Sorted(maps.Keys(f.owedNow)) {
		switch mark, mentioned := r.marks[key]; {
		case mentioned && !isOwed(mark), !mentioned && r.whole:
		case f.owedNow[key] != nil:
			r.marks[key], r.changed = f.owedNow[key], append(r.changed, key)
		case !mentioned:
			lacking = append(lacking, key)
		}
	}
	f.owedNow = nil
	return lacking
}

// deletes returns children before their parents.
func (f *feed) deletes(r *round, lacking []string) ([]connector.Record, error) {
	candidates := r.marks
	if r.whole {
		candidates = f.known
	}
	gone := lacking
	for key := range candidates {
		if f.known[key] != nil && r.marks[key] == nil {
			gone = append(gone, key)
		}
	}
	if len(gone) == 0 {
		return nil, nil
	}
	taken, err := f.changedIDs(r)
	if err != nil {
		return nil, err
	}
	deletes := make([]connector.Record, len(gone))
	for i, key := range gone {
		if deletes[i], err = f.tagged(entry.Delete, key, f.known[key]); err != nil {
			return nil, err
		}
		// Another entry under its name proves that it has gone. An inferred delete would come after that entry, and undo it.
		if _, announced := r.marks[key]; !announced && !taken[deletes[i].ID] {
			deletes[i].Progress.Inferred, deletes[i].Progress.Among = true, len(f.known)
		}
	}
	slices.SortFunc(deletes, func(a, b connector.Record) int { return cmp.Or(len(b.ID)-len(a.ID), cmp.Compare(a.ID, b.ID)) })
	return deletes, nil
}

// changedIDs returns the names that the round's changed entries now have, as [connector.Record.ID] spells them.
func (f *feed) changedIDs(r *round) (map[string]bool, error) {
	ids := map[string]bool{}
	for _, key := range r.changed {
		if mark := r.marks[key]; mark != nil && !bytes.Equal(mark, f.known[key]) {
			record, err := f.tagged(entry.Modify, key, mark)
			if err != nil {
				return nil, err
			}
			ids[record.ID] = true
		}
	}
	return ids, nil
}

// emitDeletes first marks the inferred ones as owed, since the engine may drop them while the cookie moves on.
func (f *feed) emitDeletes(deletes []connector.Record) error {
	var owedMarks []connector.Mark
	announced := 0
	for _, record := range deletes {
		if key := keyOf(record); !record.Progress.Inferred {
			announced++
		} else if !isOwed(f.known[key]) {
			owedMarks = append(owedMarks, connector.Mark{Key: key, Value: owed(entry.Modify, contentOf(f.known[key]))})
		}
	}
	if announced > 0 {
		if err := f.guard(announced, len(f.known)); err != nil {
			return err
		}
	}
	if len(owedMarks) > 0 {
		if err := f.emitRecord(connector.Record{Progress: &connector.Progress{Marks: owedMarks}}); err != nil {
			return err
		}
	}
	for _, record := range deletes {
		delete(f.known, keyOf(record))
		if err := f.emitRecord(record); err != nil {
			return err
		}
	}
	return nil
}

func keyOf(record connector.Record) string { return record.Progress.Marks[0].Key }

// tagged returns the record for the entry in a mark.
func (f *feed) tagged(operation entry.Operation, key string, mark []byte) (connector.Record, error) {
	content := contentOf(mark)
	e, err := entrycodec.Decode(content)
	if err != nil {
		return connector.Record{}, err
	}
	e.Operation = operation
	again := operation
	if operation == entry.Delete {
		mark, again = nil, entry.Add
	}
	marks := []connector.Mark{{Key: key, Value: mark}, {Key: key, Value: owed(again, content)}}
	dn := e.String(schema.DN)
	return connector.Record{
		Entry: e, ID: f.schema.ID(dn), Place: connector.Place{Source: dn}, Progress: &connector.Progress{Marks: marks[:1:1], Doubt: marks[1:]},
	}, nil
}
