package delta

import (
	"context"

	"github.com/loopline/loopline/assemblyline/internal/unit"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/internal/entrycodec"
	"github.com/loopline/loopline/internal/store"
)

// Claimant is a row that an earlier run stored with a claim.
type Claimant struct {
	Snapshot *Snapshot
	key      store.Digest
}

// Standing is what this run knows of a claimant.
type Standing uint8

const (
	// Void is a row that has gone, or whose claims this run has replaced.
	Void Standing = iota
	// Missing is a row that its source no longer has.
	Missing
	// Unchanged is a row that the source still has, and that the run has not passed on.
	Unchanged
	// Done is a row that the run has passed on, and that kept its claims as it linked to nothing.
	Done
	// Failed is a row whose change has failed in this run, or that a hook refused.
	Failed
	// Unread is a row of a source that the run has not read.
	Unread
)

// Claimant returns the row with an ID.
func (s *Snapshot) Claimant(id int64) Claimant {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byID == nil {
		s.byID = make(map[int64]store.Digest, s.live)
		for i, key := range s.index.keys {
			s.byID[s.slots[i].id] = key
		}
	}
	return Claimant{s, s.byID[id]}
}

// Standing says how the row stands now.
func (c Claimant) Standing() Standing {
	s := c.Snapshot
	s.mu.Lock()
	defer s.mu.Unlock()
	i, known := s.index.find(c.key)
	switch {
	case !known || s.slots[i].id == 0:
		return Void
	case s.latest == nil:
		return Unread
	case !s.latest.hasSeen(i):
		return Missing
	case s.flags[i]&pending != 0:
		return Failed
	case s.flags[i]&relinked != 0:
		return Void
	case s.flags[i]&offered != 0:
		return Done
	default:
		return Unchanged
	}
}

// Offer returns the change that passes the row on again as it is.
func (c Claimant) Offer() *Change {
	s := c.Snapshot
	s.mu.Lock()
	defer s.mu.Unlock()
	i := s.index.of(c.key)
	s.flags[i] |= offered | pending
	change := s.change(entry.Modify, c.key, i)
	change.content = s.slots[i].content
	return change
}

// OfferLater makes the run that next reads the row pass it on, changed or not.
func (c Claimant) OfferLater(ledger *unit.Ledger) error {
	s := c.Snapshot
	s.mu.Lock()
	defer s.mu.Unlock()
	return ledger.Save(s.Key, s.doubt(c.key, nil))
}

// CanOfferAgain reports whether the row is still in the snapshot and its source, and passing it on would repeat no add or call.
func (c Claimant) CanOfferAgain() bool {
	if c.Standing() == Missing || c.Snapshot.recipe.repeats() {
		return false
	}
	s := c.Snapshot
	s.mu.Lock()
	defer s.mu.Unlock()
	i, known := s.index.find(c.key)
	return known && s.slots[i].id != 0
}

// Entry returns the row's last values, or nil if the snapshot has left out some that were decrypted.
func (c Claimant) Entry(ctx context.Context, from *store.Store) (*entry.Entry, error) {
	e, err := c.stored(ctx, from)
	if err != nil {
		return nil, err
	}
	for _, value := range e.All() {
		if value.Kind() == entry.KindBytes && value.Equal(omitted) {
			return nil, nil
		}
	}
	return e, nil
}

func (c Claimant) stored(ctx context.Context, from *store.Store) (*entry.Entry, error) {
	change := &Change{key: c.key}
	if err := c.Snapshot.fetch(ctx, from, []*Change{change}); err != nil {
		return nil, err
	}
	return entrycodec.Decode(change.data)
}

// Describe returns the row's key for a message, given the attributes that make it up.
func (c Claimant) Describe(ctx context.Context, from *store.Store, key []string) (string, error) {
	e, err := c.stored(ctx, from)
	if err != nil {
		return "", err
	}
	return (&digester{key: key}).describe(e), nil
}

// Unsettled returns the claims of the changes that this run has offered, and that the snapshot did not take.
func (s *Snapshot) Unsettled() []store.Claim {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.unsettled
}
