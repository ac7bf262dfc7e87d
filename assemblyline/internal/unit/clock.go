package unit

import (
	"context"
	"errors"
	"sync"
	"time"
)

// ErrTimeout is the cause with which an element's context ends when its time is up.
var ErrTimeout = errors.New("the element timed out")

// WithTimeout returns the context for a helper's element. Waiting for a turn does not count. Zero is no limit.
func (u *Unit) WithTimeout(ctx context.Context, limit time.Duration) (context.Context, func()) {
	return u.turn.clock.start(ctx, limit)
}

// clock times an element, less the time that it waits for the transactions.
type clock struct {
	mu      sync.Mutex
	timer   *time.Timer
	left    time.Duration
	since   time.Time
	waiting int
}

func (c *clock) start(ctx context.Context, limit time.Duration) (context.Context, func()) {
	if limit <= 0 {
		return ctx, func() {}
	}
	ctx, cancel := context.WithCancelCause(ctx)
	timer := time.AfterFunc(limit, func() { cancel(ErrTimeout) })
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
	c.waiting++
	if c.waiting == 1 && c.timer != nil {
		c.timer.Stop()
		c.left -= time.Since(c.since)
	}
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.waiting--
		if c.waiting == 0 && c.timer != nil {
			c.since = time.Now()
			c.timer.Reset(c.left)
		}
	}
}
