package server

import (
	"context"
	"sync"
)

// lifetime lets the server stop in two stages: first nothing more begins, and then the work in hand ends.
type lifetime struct {
	// ctx ends when the work in hand is to be undone, and stopping when no more is to begin.
	ctx, stopping context.Context
	cancel        context.CancelFunc

	mu     sync.Mutex
	inHand sync.WaitGroup
}

func newLifetime(ctx context.Context) *lifetime {
	stopping, cancel := context.WithCancel(ctx)
	return &lifetime{ctx: ctx, stopping: stopping, cancel: cancel}
}

// admit counts a run or a request as in hand until done is called. It reports false if the server is stopping.
func (l *lifetime) admit() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.stopping.Err() != nil {
		return false
	}
	l.inHand.Add(1)
	return true
}

func (l *lifetime) done() { l.inHand.Done() }

func (l *lifetime) beginStop() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.cancel()
}

// wait returns when all that was admitted is done. It must follow beginStop.
func (l *lifetime) wait() { l.inHand.Wait() }
