package leavers

import (
	"context"
	"sync"

	"github.com/loopline/loopline/assemblyline/internal/delta"
	"github.com/loopline/loopline/assemblyline/internal/program"
	"github.com/loopline/loopline/connector"
)

// InferredDelete is a delete that a snapshot or a change feed has inferred, and the judge allowed. It still spares each entry that
// is claimed.
type InferredDelete struct {
	Claims *Claims
	Spares *Spares
	// Change is nil for a change feed that keeps no doubts.
	Change *delta.Change
}

// TakeInferred says that the entry in hand is an inferred delete.
func (t *Tracker) TakeInferred(inferred *InferredDelete) {
	if v := t.top(); v != nil {
		v.inferred = inferred
	}
}

// Inferred returns the inferred delete in hand, or nil.
func (t *Tracker) Inferred() *InferredDelete {
	if v := t.top(); v != nil {
		return v.inferred
	}
	return nil
}

// Spared is an entry that an inferred delete found, and that stays.
type Spared struct {
	// Name is the step and the entry, and Why completes a sentence about it.
	Name, Why string
	// Waits means that Change is on hold until the Claimants, which are stored rows, have been offered again.
	Waits     bool
	Claimants []Claimant
	Change    *delta.Change
	Entry     Entry
}

// Spare returns nil if the delete may remove the record's entry.
func (d *InferredDelete) Spare(ctx context.Context, target *Target, record connector.Record) *Spared {
	spared := &Spared{Why: "stays, because another entry of the source links to it", Change: d.Change, Entry: target.Identify(ctx, record)}
	spared.Entry.hints = target.hintsOfEntry(ctx, record.Entry)
	switch claim := d.Claims.Of(spared.Entry); {
	case claim.IsFree():
		return nil
	case d.Change == nil:
	case claim.Uncertain:
		spared.Why = "stays for now, because another entry of the source links to it, and that one has not been dealt with"
		d.Change.Fault()
	case claim.Linked && d.Change.OfferedBefore():
		// The link may be the key's own, from an earlier export.
		spared.Why = "stays until the next run, because this one has written or linked to it"
		d.Change.Fault()
	case !claim.Linked:
		spared.Waits, spared.Claimants = true, claim.Rows
		d.Change.Wait()
	case !claim.Owned:
		spared.Waits = true
		d.Change.Wait()
	}
	return spared
}

// Spares gathers the entries that deletes have spared because stored rows claim them, until those rows have been offered again. It
// is safe for concurrent use.
type Spares struct {
	mu     sync.Mutex
	spared []*Spared
}

// Add adds an entry whose delete has been kept.
func (s *Spares) Add(spared *Spared) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.spared = append(s.spared, spared)
}

// Take removes and returns all the entries.
func (s *Spares) Take() []*Spared {
	s.mu.Lock()
	defer s.mu.Unlock()
	spared := s.spared
	s.spared = nil
	return spared
}

// NoteSpared says that a step has spared an entry from the inferred delete in hand.
func (t *Tracker) NoteSpared(step *program.Step) {
	for i := range t.visits {
		if v := &t.visits[i]; v.inferred != nil {
			v.sparedBy = append(v.sparedBy, step)
			return
		}
	}
}

// Spares returns the step that has spared the entry on which a later step would now act, or nil.
func (t *Tracker) Spares(later *program.Step) *program.Step {
	if t.Inferred() == nil {
		return nil
	}
	for _, v := range t.visits {
		for _, step := range v.sparedBy {
			if len(v.rows) > 0 && t.line.FollowsDelete(later, step, v.rows[len(v.rows)-1].Source) {
				return step
			}
		}
	}
	return nil
}
