package exec

import (
	"context"
	"sync"
	"time"
)

const errTimeout control = "the element timed out"

// turn is an element's claim on the cycle's transactions. It holds them for one read, or from its first write to its end. It
// gets them from its siblings and, if its loop stands in another element, through that one.
type turn struct {
	parent *fiber
	// lock is shared by the elements of one loop.
	lock chan struct{}
	// base is the depth of the parts that were open when the loop began.
	base        int
	held, wrote bool
	// pinned counts the steps under way that need the transactions from their lookup to their write.
	pinned int
	clock  clock
}

// inTurn runs body while nobody else uses the fiber's transactions.
func (f *fiber) inTurn(ctx context.Context, how access, body func() error) (err error) {
	if f.turn == nil {
		return body()
	}
	if err := f.turn.acquire(ctx, how); err != nil {
		return err
	}
	defer func() {
		// Those who have written nothing give the transactions back, without their savepoints.
		for t := f.turn; t != nil && !t.wrote && t.pinned == 0; t = t.parent.turn {
			end := f.txs.Keep
			if err != nil {
				end = f.txs.Undo
			}
			if ended := end(f.closing, t.base+1); ended != nil {
				err = f.lose(ended)
			}
			defer t.release()
		}
	}()
	return body()
}

// inOneTurn runs a step that writes by what it finds, so that no other element can write in between.
func (f *fiber) inOneTurn(ctx context.Context, c *connection, step func(context.Context, *connection) error) error {
	if f.turn == nil || !c.undoable() {
		return step(ctx, c)
	}
	return f.inTurn(ctx, reads, func() error {
		f.turn.pinned++
		defer func() { f.turn.pinned-- }()
		return step(ctx, c)
	})
}

func (t *turn) acquire(ctx context.Context, how access) error {
	if t == nil {
		return nil
	}
	resume := t.clock.pause()
	defer resume()
	had := t.held
	if !had {
		select {
		case t.lock <- struct{}{}:
			t.held = true
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	if err := t.parent.turn.acquire(ctx, how); err != nil {
		if !had {
			t.release()
		}
		return err
	}
	t.wrote = t.wrote || how == writes
	return nil
}

func (t *turn) release() {
	if t.held {
		t.held, t.wrote = false, false
		<-t.lock
	}
}

// clock times an element, less the time that it waits for the transactions.
type clock struct {
	mu      sync.Mutex
	timer   *time.Timer
	left    time.Duration
	since   time.Time
	waiting int
}

// start returns a context that ends with errTimeout once the element has had that long. Zero is no limit.
func (c *clock) start(ctx context.Context, limit time.Duration) (context.Context, func()) {
	if limit <= 0 {
		return ctx, func() {}
	}
	ctx, cancel := context.WithCancelCause(ctx)
	timer := time.AfterFunc(limit, func() { cancel(errTimeout) })
	c.timer, c.left, c.since = timer, limit, time.Now()
	return ctx, func() {
		timer.Stop()
		cancel(nil)
		c.timer = nil
	}
}

func (c *clock) pause() (resume func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.waiting++; c.waiting == 1 && c.timer != nil {
		c.timer.Stop()
		c.left -= time.Since(c.since)
	}
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.waiting--; c.waiting == 0 && c.timer != nil {
			c.since = time.Now()
			c.timer.Reset(c.left)
		}
	}
}
