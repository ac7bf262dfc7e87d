package connectortest

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"slices"
	"strings"
	"sync"

	"github.com/loopline/loopline/connector"
)

// Host stands in for one run of the engine. It is safe for concurrent use.
type Host struct {
	run   *run
	fiber int
}

type run struct {
	mu     sync.Mutex
	fibers int
	slots  map[slotKey]*slot
	opened []*slot
}

// slotKey has fiber 0 for a resource that all share.
type slotKey struct {
	fiber int
	key   string
}

type slot struct {
	fiber    int
	mu       sync.Mutex
	resource connector.Resource
}

// NewHost starts a run, which the caller must close.
func NewHost() *Host { return &Host{run: &run{fibers: 1, slots: map[slotKey]*slot{}}, fiber: 1} }

// Fiber returns another fiber of the run: it has the same resources, and transactions of its own.
func (h *Host) Fiber() *Host {
	h.run.mu.Lock()
	defer h.run.mu.Unlock()
	h.run.fibers++
	return &Host{run: h.run, fiber: h.run.fibers}
}

// Env returns what a step in that mode would get. Its input is empty, and its output and log are dropped.
func (h *Host) Env(mode connector.Mode) connector.Env {
	return connector.Env{Mode: mode, Host: h, Stdin: strings.NewReader(""), Stdout: io.Discard, Logger: slog.New(slog.DiscardHandler)}
}

// Share implements [connector.Host].
func (h *Host) Share(key string, open func() (connector.Resource, error)) (connector.Resource, error) {
	return h.run.get(slotKey{key: key}, open)
}

// Join implements [connector.Host].
func (h *Host) Join(key string, open func() (connector.Transaction, error)) (connector.Transaction, error) {
	resource, err := h.run.get(slotKey{h.fiber, key}, func() (connector.Resource, error) { return open() })
	transaction, _ := resource.(connector.Transaction)
	return transaction, err
}

func (r *run) get(key slotKey, open func() (connector.Resource, error)) (connector.Resource, error) {
	r.mu.Lock()
	s := r.slots[key]
	if s == nil {
		s = &slot{fiber: key.fiber}
		r.slots[key] = s
	}
	r.mu.Unlock()

	// Only the slot is locked meanwhile, since open may itself share something.
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.resource == nil {
		resource, err := open()
		if err != nil {
			return nil, err
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		s.resource = resource
		r.opened = append(r.opened, s)
	}
	return s.resource, nil
}

func held[T any](r *run, fiber int) (resources []T) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, s := range r.opened {
		if resource, ok := s.resource.(T); ok && s.fiber == fiber {
			resources = append(resources, resource)
		}
	}
	return resources
}

func each[T any](resources []T, do func(T) error) error {
	for _, resource := range resources {
		if err := do(resource); err != nil {
			return err
		}
	}
	return nil
}

// Transactions returns those that this fiber has joined, so that a test can set savepoints and undo.
func (h *Host) Transactions() []connector.Transaction {
	return held[connector.Transaction](h.run, h.fiber)
}

// Incomplete asks each [connector.Witness] of the run, and returns what the first to object says.
func (h *Host) Incomplete() (reason string) {
	for _, witness := range held[connector.Witness](h.run, 0) {
		reason = cmp.Or(reason, witness.Incomplete(0))
	}
	return reason
}

// Commit verifies and commits this fiber's transactions, and flushes the run's resources to disk.
func (h *Host) Commit(ctx context.Context) error {
	if err := each(h.Transactions(), func(t connector.Transaction) error { return t.Verify(ctx) }); err != nil {
		return err
	}
	if err := each(h.Transactions(), func(t connector.Transaction) error { return t.Commit(ctx) }); err != nil {
		return err
	}
	return each(held[connector.Flusher](h.run, 0), func(f connector.Flusher) error { return f.Flush(ctx, true) })
}

// Publish does what ends a run that went well: it commits, and then prepares and publishes.
func (h *Host) Publish(ctx context.Context) error {
	if err := h.Commit(ctx); err != nil {
		return err
	}
	publishers := held[connector.Publisher](h.run, 0)
	if err := each(publishers, func(p connector.Publisher) error { return p.Prepare(ctx) }); err != nil {
		return err
	}
	return each(publishers, func(p connector.Publisher) error { return p.Publish(ctx) })
}

// Close closes the transactions of all fibers, and then the other resources. A second call does nothing.
func (h *Host) Close() error {
	h.run.mu.Lock()
	opened := h.run.opened
	h.run.opened = nil
	clear(h.run.slots)
	h.run.mu.Unlock()

	slices.Reverse(opened)
	slices.SortStableFunc(opened, func(a, b *slot) int { return b.fiber - a.fiber })
	var faults []error
	for _, s := range opened {
		faults = append(faults, s.resource.Close())
	}
	return errors.Join(faults...)
}
