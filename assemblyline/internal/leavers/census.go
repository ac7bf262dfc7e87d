package leavers

import (
	"context"

	"github.com/loopline/loopline/connector"
)

// Census goes through what the pruning steps' targets hold, and tells who is left over.
type Census struct {
	Claims *Claims
	// containers has the entries that hold one which stays.
	containers map[uint64]bool
}

// Status is what a census makes of an entry.
type Status uint8

const (
	// LeftOver is an entry that nobody claims.
	LeftOver Status = iota
	// Claimed is one that stays, and was there before the run.
	Claimed
	// Uncounted is one that stays and counts for no share: the base, or an entry that the run added.
	Uncounted
)

// Ref tells an entry from all others of any target.
type Ref uint64

// Ref returns the reference to the entry with an ID.
func (t *Target) Ref(id string) Ref { return Ref(t.system ^ digest(id)) }

// Begin starts on one scope. The tree is nil for a target whose entries hold no others.
func (c *Census) Begin(target *Target, tree connector.Tree) {
	if tree != nil {
		c.keepWithParents(target, tree, tree.Base())
	}
}

// Count says what becomes of an entry.
func (c *Census) Count(ctx context.Context, target *Target, tree connector.Tree, record connector.Record) Status {
	if tree != nil && record.ID == tree.Base() {
		return Uncounted
	}
	how := c.Claims.book.linked(target, digest(record.ID))
	if how == 0 && c.Claims.Of(target.Identify(ctx, record)).IsFree() {
		return LeftOver
	}
	if tree != nil {
		c.keepWithParents(target, tree, tree.Parent(record.ID))
	}
	if how&tieAdded != 0 {
		return Uncounted
	}
	return Claimed
}

func (c *Census) keepWithParents(target *Target, tree connector.Tree, id string) {
	for ; id != "" && !c.Holds(target.Ref(id)); id = tree.Parent(id) {
		put(&c.containers, uint64(target.Ref(id)), true)
	}
}

// Holds reports whether an entry holds one that stays, so far as the census has come.
func (c *Census) Holds(ref Ref) bool { return c.containers[uint64(ref)] }
