package unit

import (
	"context"
	"sync"

	"github.com/loopline/loopline/internal/store"
)

// Doubts writes ahead which changes are under way.
//
// The state moves on after the targets. If a run dies in between, and the source then takes the change back, source and
// state would agree while a target differs. So a change is logged before a target can hold it, and the next run offers again
// whatever the log has and the state lacks.
//
// The zero Doubts logs nothing. It is safe for concurrent use.
type Doubts struct {
	mu  sync.Mutex
	log *store.Store
	// unflushed has yet to be logged. open counts the changes whose outcome the state has not committed.
	unflushed []store.Doubt
	open      int
	written   bool
}

// Start begins to log, in a store whose lock the run holds. With leftOver set, an earlier run's log is cleared by the next commit.
func (d *Doubts) Start(log *store.Store, leftOver bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.log, d.written = log, leftOver
}

// Stop leaves the log as it is, for the next run.
func (d *Doubts) Stop() { d.Start(nil, false) }

// Add notes one change, which [Ledger.Resolve] or [Doubts.Withdraw] must follow.
func (d *Doubts) Add(doubts []store.Doubt) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.open++
	if d.log != nil {
		d.unflushed = append(d.unflushed, doubts...)
	}
}

// Withdraw takes back a change whose cycle is about to be run again.
func (d *Doubts) Withdraw() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.open--
}

// IsFull reports whether so much waits that it is time to flush, although no target can hold it yet. One cycle may have millions.
func (d *Doubts) IsFull() bool {
	const most = 5000
	d.mu.Lock()
	defer d.mu.Unlock()
	return len(d.unflushed) >= most
}

// Flush makes the log durable. It comes before any target can hold one of the changes.
func (d *Doubts) Flush(ctx context.Context) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(d.unflushed) == 0 || d.log == nil {
		return nil
	}
	d.written = true
	if err := d.log.LogDoubts(ctx, d.unflushed); err != nil {
		return err
	}
	clear(d.unflushed)
	d.unflushed = d.unflushed[:0]
	return nil
}

// resolve notes that the state has committed the outcome of so many changes, and empties the log if that was all of them.
func (d *Doubts) resolve(ctx context.Context, changes int) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.open -= changes
	if d.open > 0 || !d.written {
		return nil
	}
	d.written = false
	return d.log.ClearDoubts(ctx)
}
