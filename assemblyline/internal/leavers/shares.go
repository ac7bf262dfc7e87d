package leavers

import (
	"github.com/loopline/loopline/assemblyline/internal/delta"
	"github.com/loopline/loopline/internal/store"
)

// Share says how many of a missing row's claims others have too.
type Share struct{ Claims, Shared int }

// IsWhole reports whether the row's delete will find nothing to remove.
func (s Share) IsWhole() bool { return s.Claims > 0 && s.Shared == s.Claims }

// Shares looks at missing rows before their deletes have been passed on, and without asking any target.
func (c *Claims) Shares(missing []*delta.Change) []Share {
	type rowOf struct {
		Step, Name string
		id         int64
	}
	index := make(map[rowOf]int, len(missing))
	for i, change := range missing {
		if snapshot, id, ok := change.Row(); ok {
			index[rowOf{snapshot.Step, snapshot.Name, id}] = i
		}
	}
	shares := make([]Share, len(missing))
	for _, stored := range c.stored {
		if stored.store < 0 {
			continue
		}
		of := c.stores[stored.store]
		if i, wanted := index[rowOf{of.Step.Label, of.Name, stored.row}]; wanted {
			shares[i].Claims++
			if c.isShared(stored.Claim) {
				shares[i].Shared++
			}
		}
	}
	return shares
}

func (c *Claims) isShared(stored store.Claim) bool {
	claim := c.Of(Entry{target: c.book.targetNamed(c.nameOf(stored.Target)), digests: []uint64{stored.Entry}})
	return claim.Linked || len(claim.Rows) > 0
}
