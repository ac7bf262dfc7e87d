package delta

import (
	"cmp"
	"slices"

	"github.com/loopline/loopline/assemblyline/internal/unit"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/internal/store"
)

// Conclude enters in the ledger what follows from the change. The snapshot takes it if its work was kept and nothing failed.
// Otherwise it is in doubt, if a target has some of it. The caller moves a change feed's position afterwards.
func (c *Change) Conclude(kept bool, ledger *unit.Ledger) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.fate&logged != 0 {
		c.fate &^= logged
		ledger.Resolve()
	}
	inTarget := c.fate&irreversible != 0 || kept && c.fate&written != 0
	if !kept {
		c.fate |= faulted
	}
	switch {
	case c.feed != nil:
		if inTarget {
			ledger.Mark(c.feed.position, c.feed.progress.Doubt...)
		}
		c.SaveFeedClaims(kept, ledger)
		return nil
	case c.fate&faulted == 0 && c.waits == 0:
		return c.saveRow(ledger)
	default:
		return c.stay(inTarget, ledger)
	}
}

// Wait keeps the change out of the snapshot until [Change.Release].
func (c *Change) Wait() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.waits++
}

// OfferAgain has the next run pass the row on even if it succeeds in this one. It does nothing if that would repeat an add or a call.
func (c *Change) OfferAgain() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.offerAgain = c.of != nil && !c.of.recipe.repeats()
}

func (c *Change) isWaiting() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.waits > 0
}

// Release ends one wait of a change that has been concluded. After the last, the snapshot takes the change unless it has failed.
func (c *Change) Release(ledger *unit.Ledger) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.waits--
	if c.waits > 0 || c.fate&faulted != 0 || c.of == nil {
		return nil
	}
	return c.saveRow(ledger)
}

// Failed reports whether a change that has been concluded failed or was skipped.
func (c *Change) Failed() bool { return c.has(faulted) != 0 }

// OfferedBefore reports whether the run passed on the key of this delete before it went missing, as it may from two exports.
func (c *Change) OfferedBefore() bool {
	if c.of == nil {
		return false
	}
	c.of.mu.Lock()
	defer c.of.mu.Unlock()
	return c.of.flags[c.of.slotOf(c.key)]&offered != 0
}

func (c *Change) saveRow(ledger *unit.Ledger) error {
	s := c.of
	s.mu.Lock()
	defer s.mu.Unlock()
	i := s.slotOf(c.key)
	s.flags[i] &^= pending
	if c.Operation == entry.Delete {
		switch {
		case s.slots[i].id == 0:
			return nil
		case c.parked == nil:
			return ledger.Save(s.Key, s.remove(i))
		}
		row := s.put(c.key, store.Digest{parkedKey}, nil)
		row.Claims = s.recipe.stored(distinct(c.parked))
		return ledger.Save(s.Key, row)
	}
	// A row that linked to nothing this time keeps the entry that it last linked to.
	if len(c.claims) > 0 {
		s.flags[i] = s.flags[i]&^linked | relinked
	}
	if c.fate&nowLinked != 0 {
		s.flags[i] |= linked
	}
	content := c.content
	if c.offerAgain {
		content = store.Digest{doubtedKey}
	}
	row := s.put(c.key, content, c.data)
	row.Claims = s.recipe.stored(distinct(c.claims))
	return ledger.Save(s.Key, row)
}

func (c *Change) stay(inTarget bool, ledger *unit.Ledger) error {
	s := c.of
	s.mu.Lock()
	defer s.mu.Unlock()
	if c.Operation != entry.Delete {
		s.unsettled = append(s.unsettled, c.claims...)
	}
	at := s.slots[s.slotOf(c.key)]
	if !inTarget || at.inDoubt() {
		return nil
	}
	row := s.doubt(c.key, c.data)
	if at.isNew() {
		row.Claims = s.recipe.stored(distinct(c.claims))
	}
	return ledger.Save(s.Key, row)
}

func distinct(claims []store.Claim) []store.Claim {
	slices.SortFunc(claims, func(a, b store.Claim) int {
		return cmp.Or(cmp.Compare(a.Target, b.Target), cmp.Compare(a.Entry, b.Entry))
	})
	return slices.Compact(claims)
}
