package connector

import (
	"context"

	"github.com/loopline/loopline/entry"
)

// Tree is a [Conn] whose entries hold others, as a directory's do. A prune leaves alone the base, and any entry that holds one
// which stays. Its methods do no I/O.
type Tree interface {
	// Base returns the ID of the entry that holds all that Iterate gives.
	Base() string
	// Parent returns the ID of the entry that holds the one with that ID, or "" at the top.
	Parent(id string) string
}

// Nester is a [Tree] that can tell which further changes a write needs. The engine makes them as it does any other, if
// [Traits.CreatesParents] or [Traits.DeletesSubtrees] is set.
type Nester interface {
	// MissingParents returns the adds of the entries that must be there before an add or a rename, from the outermost. The
	// link of each names its entry.
	MissingParents(ctx context.Context, change Change) ([]Change, error)
	// Below returns all that an entry holds, whatever the settings select. An entry comes before the one that holds it.
	Below(ctx context.Context, record Record) ([]Record, error)
}

// Follower is a [Conn] whose system itself changes some values when the entry that they name is renamed or deleted. A dry run
// needs to know that.
type Follower interface {
	// Follow changes an entry as the system would have. For the ID of an entry that was renamed, newName gives the value of
	// the attribute with [Rule.Renames], and null for one that was deleted. Follow does no I/O.
	Follow(e *entry.Entry, newName func(id string) (name entry.Value, changed bool))
}
