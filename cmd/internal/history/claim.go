package history

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/loopline/loopline/internal/store"
)

// ErrBusy means that a run of the line is under way, on this server or on another.
var ErrBusy = errors.New("a run of the line is still under way")

// Stop says how a run has been asked to end.
type Stop int

// The requests, from the mildest.
const (
	KeepGoing Stop = iota
	AfterCycle
	AtOnce
)

// Claim is the sole right to run a line. A process that dies gives it up. It is used from one goroutine.
type Claim struct {
	history *History
	line    string
	lock    store.Lock
}

// lock takes a line's lock. Whoever gets it knows that any run of the line that shows as running was cut off, unless it is
// the one with the ID own.
func (h *History) lock(ctx context.Context, line string, own int64) (lock store.Lock, err error) {
	h.locking.Lock()
	defer h.locking.Unlock()
	return h.takeLock(ctx, line, own)
}

// takeLock is [History.lock] for a caller that holds h.locking.
func (h *History) takeLock(ctx context.Context, line string, own int64) (store.Lock, error) {
	lock, err := store.TakeLock(context.WithoutCancel(ctx), h.pool, "serve", line)
	if errors.Is(err, store.ErrLocked) {
		return nil, ErrBusy
	} else if err != nil {
		return nil, fmt.Errorf("history: %w", err)
	}
	cutOff, err := h.change(ctx, "UPDATE loopline_history_runs SET status = 'interrupted' WHERE line = $1 AND status = 'running' AND id <> $2", line, own)
	if cutOff {
		_, err = h.change(ctx, reopenPlans, line)
	}
	if err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	return lock, nil
}

// Begin records a run that starts, and sets its ID. It returns [ErrBusy] if the line is running, and [ErrDecided]
// if the run is to apply a plan that no longer waits.
func (h *History) Begin(ctx context.Context, run *Run) (*Claim, error) {
	lock, err := h.lock(ctx, run.Line, 0)
	if err != nil {
		return nil, err
	}
	err = h.transact(ctx, func(ctx context.Context, tx *sql.Tx) error {
		if err := insert(ctx, tx, run); err != nil || run.Applies == 0 {
			return err
		}
		return decide(ctx, tx, run.Applies, Applied, run.ID)
	})
	if err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	return &Claim{history: h, line: run.Line, lock: lock}, nil
}

// Keep checks the claim of a run, and renews one that was lost with its connection. [ErrBusy] means that another run has
// begun meanwhile.
func (c *Claim) Keep(ctx context.Context, id int64) (err error) {
	if c.lock != nil {
		if c.history.exchange(ctx, c.lock.Held) == nil {
			return nil
		}
		c.Release()
	}
	c.lock, err = c.history.lock(ctx, c.line, id)
	return err
}

// Release gives the claim up.
func (c *Claim) Release() {
	if c.lock != nil {
		_ = c.lock.Close() // the lock goes with its file or connection, whatever the error
		c.lock = nil
	}
}

// Save records how a run stands or has ended, and returns how it has been asked to end.
func (h *History) Save(ctx context.Context, run *Run) (stop Stop, err error) {
	brief, detail, err := run.encode()
	if err != nil {
		return KeepGoing, err
	}
	err = h.transact(ctx, func(ctx context.Context, tx *sql.Tx) error {
		now := time.Now()
		err := tx.QueryRowContext(ctx, "UPDATE loopline_history_runs SET status = $2, saved = $3, brief = $4, detail = $5 WHERE id = $1 RETURNING stop",
			run.ID, string(run.Status), now.UnixMilli(), brief, detail).Scan(&stop)
		if err == nil && run.Status != Running {
			err = saveEnd(ctx, tx, run)
		}
		if err != nil || run.Status != Succeeded || run.DryRun {
			return err
		}
		return count(ctx, tx, run.Line, Requests{Success: now})
	})
	return stop, err
}

// AskToStop stores a request for whichever server has a run, and reports whether the run is under way.
func (h *History) AskToStop(ctx context.Context, id int64, how Stop) (bool, error) {
	return h.change(ctx, "UPDATE loopline_history_runs SET stop = CASE WHEN stop < $2 THEN $2 ELSE stop END WHERE id = $1 AND status = 'running'", id, int64(how))
}

// Recover marks as interrupted the runs whose server has gone. It looks only at those not saved for that long.
func (h *History) Recover(ctx context.Context, silence time.Duration) error {
	var lines []string
	err := h.query(ctx, "SELECT DISTINCT line FROM loopline_history_runs WHERE status = 'running' AND saved <= $1",
		[]any{time.Now().Add(-silence).UnixMilli()}, func(rows *sql.Rows) error {
			lines = append(lines, "")
			return rows.Scan(&lines[len(lines)-1])
		})
	h.locking.Lock()
	defer h.locking.Unlock()
	for _, line := range lines {
		if lock, cause := h.takeLock(ctx, line, 0); cause == nil {
			_ = lock.Close()
		} else if !errors.Is(cause, ErrBusy) {
			err = cause
		}
	}
	return err
}
