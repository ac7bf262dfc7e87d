package exec

import (
	"context"
	"sync"

	"github.com/loopline/loopline/assemblyline/internal/commit"
	"github.com/loopline/loopline/assemblyline/internal/delta"
	"github.com/loopline/loopline/assemblyline/internal/program"
	"github.com/loopline/loopline/internal/store"
)

// sharedState is the part of the line's state that all fibers must agree on.
type sharedState struct {
	mu        sync.Mutex
	snapshots map[commit.Source]*delta.Snapshot
	// waiting holds the state of committed cycles until a replaced file has appeared.
	waiting commit.Ledger
}

func (s *sharedState) putBy(ledger *commit.Ledger) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return ledger.MoveTo(&s.waiting)
}

// openStore joins the fiber to the state database, in the transaction that its steps there have too.
func (f *fiber) openStore(ctx context.Context) (err error) {
	if f.store != nil {
		return nil
	}
	if f.store, err = store.Open(ctx, f.env(f.line.Root, &host{fiber: f, txs: f.txs}), f.line.State, f.line.Name); err != nil {
		return fatal{err}
	}
	return nil
}

// lock keeps other runs of the line away. A Go program that gives no state database sees to that itself.
func (f *fiber) lock(ctx context.Context) error {
	if !f.line.NeedsLock || f.line.State.IsZero() {
		return nil
	}
	if err := f.openStore(ctx); err != nil || f.DryRun {
		return err
	}
	return f.store.Lock(ctx)
}

func (f *fiber) unlock() error {
	opened := f.store
	if f.store = nil; opened == nil {
		return nil
	}
	return opened.Close()
}

// position returns the marks of a source as of the last commit.
func (f *fiber) position(ctx context.Context, source commit.Source) (map[string][]byte, error) {
	if err := f.openStore(ctx); err != nil {
		return nil, err
	}
	marks, err := f.store.Marks(f.statements, source.Step, source.Identity)
	if err != nil {
		return nil, fatal{err}
	}
	if marks == nil {
		marks = map[string][]byte{}
	}
	f.state.mu.Lock()
	defer f.state.mu.Unlock()
	f.state.waiting.Overlay(source, marks)
	return marks, nil
}

// snapshot returns the run's one index of a step's snapshot.
func (f *fiber) snapshot(ctx context.Context, s *program.Step, name string) (*delta.Snapshot, error) {
	if err := f.openStore(ctx); err != nil {
		return nil, err
	}
	f.state.mu.Lock()
	defer f.state.mu.Unlock()
	key := commit.Source{Step: s.Label, Identity: name}
	if snapshot := f.state.snapshots[key]; snapshot != nil {
		return snapshot, nil
	}
	snapshot, err := delta.Load(f.statements, f.store, s.Label, name, s.Verb == program.Loop)
	if err != nil {
		return nil, fatal{err}
	}
	if f.state.snapshots == nil {
		f.state.snapshots = map[commit.Source]*delta.Snapshot{}
	}
	f.state.snapshots[key] = snapshot
	return snapshot, nil
}

// guard applies a step's delete guard.
func (r *run) guard(guard delta.Guard, deletes, entries int, sourceIsEmpty bool) error {
	if err := guard.Check(deletes, entries, sourceIsEmpty); err != nil && !r.AllowDeletes {
		return fatal{err}
	}
	return nil
}
