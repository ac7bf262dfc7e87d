// Package keylock lets threads lock the keys of the entries that they write, and detects deadlocks.
package keylock

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/loopline/loopline/connector"
)

// Table has the locks of all of a run's threads. The zero Table has none, and is safe for concurrent use.
type Table struct {
	mu    sync.Mutex
	byKey map[string]*lock
}

type lock struct {
	holder *holder
	// uses counts the times that the holder has taken it.
	uses  int
	freed chan struct{}
}

// holder is a thread, with the helpers of its parallel loops.
type holder struct{ waitsFor []*lock }

var errDeadlock = &connector.Conflict{Err: errors.New("two threads each wait for an entry that the other has written: " +
	"give flowControl a by that sends such entries to one thread")}

func (l *Table) take(ctx context.Context, h *holder, key string) error {
	for {
		taken, err := l.tryTake(h, key)
		if taken == nil {
			return err
		}
		select {
		case <-taken.freed:
		case <-ctx.Done():
			err = ctx.Err()
		}
		l.mu.Lock()
		at := slices.Index(h.waitsFor, taken)
		h.waitsFor = slices.Delete(h.waitsFor, at, at+1)
		l.mu.Unlock()
		if err != nil {
			return err
		}
	}
}

// tryTake returns the lock that the holder must first wait for, if any.
func (l *Table) tryTake(h *holder, key string) (*lock, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch taken := l.byKey[key]; {
	case taken == nil:
		if l.byKey == nil {
			l.byKey = map[string]*lock{}
		}
		l.byKey[key] = &lock{holder: h, uses: 1, freed: make(chan struct{})}
		return nil, nil
	case taken.holder == h:
		taken.uses++
		return nil, nil
	case taken.holder.isWaitingOn(h):
		return nil, errDeadlock
	default:
		h.waitsFor = append(h.waitsFor, taken)
		return taken, nil
	}
}

// isWaitingOn reports whether h waits for other, directly or not. The recursion ends, since no wait that would deadlock is begun.
func (h *holder) isWaitingOn(other *holder) bool {
	return slices.ContainsFunc(h.waitsFor, func(l *lock) bool { return l.uses > 0 && (l.holder == other || l.holder.isWaitingOn(other)) })
}

func (l *Table) release(keys []string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, key := range keys {
		taken := l.byKey[key]
		taken.uses--
		if taken.uses == 0 {
			close(taken.freed)
			delete(l.byKey, key)
		}
	}
}
