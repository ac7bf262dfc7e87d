package unit

import (
	"context"
	"maps"
	"sync"

	"github.com/loopline/loopline/internal/store"
)

// Run is what the units of one run share. It is safe for concurrent use.
type Run struct {
	Resources Resources
	Doubts    Doubts
	DryRun    bool
	// Statements and Closing outlast the run's context by a moment: the first for a statement in a transaction, since cutting
	// that off loses the finished cycles too, and the second for committing those.
	Statements, Closing context.Context
	// OpenStore joins transactions to the state database.
	OpenStore func(ctx context.Context, txs *Transactions) (*store.Store, error)
	// SyncRejects takes the rejects to the disk, and FlushOutput passes on the standard output.
	SyncRejects, FlushOutput func() error

	mu sync.Mutex
	// untilPublished holds the state of committed cycles until a replaced file has appeared, and untilDeleted that of the
	// cycles whose loops have deletes still to make.
	untilPublished, untilDeleted Ledger
}

// AfterDeletes lets add write to the ledger that waits for the inferred deletes.
func (r *Run) AfterDeletes(add func(*Ledger)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	add(&r.untilDeleted)
}

// WaitsForDeletes reports whether marks of a position are in the ledger that waits for the inferred deletes.
func (r *Run) WaitsForDeletes(position store.Key) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.untilDeleted.marks[position] != nil
}

// DeletesDone takes what waited for the inferred deletes into the unit's ledger.
func (u *Unit) DeletesDone() error {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.untilDeleted.MoveTo(&u.Ledger)
}

// Marks returns a set's marks as of the last commit.
func (u *Unit) Marks(ctx context.Context, set store.Key) (map[string][]byte, error) {
	state, err := u.Store(ctx)
	if err != nil {
		return nil, err
	}
	marks, err := state.Marks(u.Statements, set)
	if err != nil {
		return nil, err
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	maps.Copy(marks, u.untilPublished.marks[set])
	maps.Copy(marks, u.untilDeleted.marks[set])
	maps.DeleteFunc(marks, func(_ string, value []byte) bool { return value == nil })
	return marks, nil
}

// StoresAtOnce reports whether a commit stores the state, so that it can be read back.
func (r *Run) StoresAtOnce() bool { return !r.DryRun && !r.Resources.Pending() }
