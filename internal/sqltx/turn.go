package sqltx

import (
	"context"
	"sync"

	"github.com/loopline/loopline/connector"
)

// turn lets one fiber at a time write to SQLite. It covers all files, so that two fibers cannot each hold a file
// that the other needs. A channel serves its waiters in order.
type turn chan struct{}

func (turn) Close() error { return nil }

// seat is one fiber's claim on the turn, shared by its transactions. It is joined as a transaction that does
// nothing, because only that tells one fiber from another.
type seat struct {
	turn turn
	// entering lets one of the fiber's transactions at a time queue for the turn.
	entering chan struct{}
	mu       sync.Mutex
	holds    int
}

func joinTurn(env connector.Env) (*seat, error) {
	shared, err := connector.Share(env, "sql turn", func() (turn, error) { return make(turn, 1), nil })
	if err != nil {
		return nil, err
	}
	return connector.Join(env, "sql seat", func() (*seat, error) {
		return &seat{turn: shared, entering: make(chan struct{}, 1)}, nil
	})
}

func (s *seat) take(ctx context.Context) error {
	if s == nil {
		return nil
	}
	select {
	case s.entering <- struct{}{}:
		defer func() { <-s.entering }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	s.mu.Lock()
	held := s.holds > 0
	if held {
		s.holds++
	}
	s.mu.Unlock()
	if held {
		return nil
	}
	select {
	case s.turn <- struct{}{}:
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.holds = 1
	return nil
}

func (s *seat) leave() {
	if s == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.holds--; s.holds == 0 {
		<-s.turn
	}
}

// othersWrite reports whether another fiber has the turn.
func (s *seat) othersWrite() bool {
	if s == nil {
		return false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.holds == 0 && len(s.turn) > 0
}

func (*seat) Savepoint(context.Context) error { return nil }
func (*seat) Release(context.Context) error   { return nil }
func (*seat) Undo(context.Context) error      { return nil }
func (*seat) Verify(context.Context) error    { return nil }
func (*seat) Commit(context.Context) error    { return nil }
func (*seat) Close() error                    { return nil }
