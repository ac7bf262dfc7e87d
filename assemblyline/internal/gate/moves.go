package gate

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"sync"

	"github.com/loopline/loopline/assemblyline/internal/program"
	"github.com/loopline/loopline/assemblyline/internal/unit"
	"github.com/loopline/loopline/assemblyline/report"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/filesys"
	"github.com/loopline/loopline/internal/move"
	"github.com/loopline/loopline/internal/witness"
)

// Mover runs a fiber's move steps.
type Mover struct {
	*common
	parts    *Parts
	records  *Records
	plan     *Reviewer
	accounts *accounts
}

// moves has the file moves that a run has yet to make. The zero moves has none, and is safe for concurrent use.
type moves struct {
	mu sync.Mutex
	// arrivals counts the waiting moves that bring a file to each path, less those that take one away.
	arrivals map[filesys.Path]int
	// unmade counts each step's moves that have been counted, and neither made nor undone.
	unmade map[*program.Step]int
}

// nameOf gives all the spellings of a path one name. A move takes a symbolic link itself, so only those of the folder are followed.
func nameOf(path filesys.Path) filesys.Path {
	return path.Join(".").Dir().Real().Join(path.Base())
}

// await adds n moves to those that wait for a commit, or with a negative n takes them away.
func (m *moves) await(from, to filesys.Path, n int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.arrivals == nil {
		m.arrivals = map[filesys.Path]int{}
	}
	m.arrivals[from] -= n
	m.arrivals[to] += n
	for _, path := range []filesys.Path{from, to} {
		if m.arrivals[path] == 0 {
			delete(m.arrivals, path)
		}
	}
}

// willLack reports whether there will be no file at a path once the waiting moves are made.
func (m *moves) willLack(path filesys.Path) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	n := m.arrivals[path]
	if _, err := path.Lstat(); !errors.Is(err, fs.ErrNotExist) {
		n++
	}
	return n <= 0
}

// Move moves a file once the cycle has committed.
func (m *Mover) Move(ctx context.Context, s *program.Step, from, to string) error {
	env := m.EnvOf(s, &unit.Host{Resources: &m.Units.Resources})
	source, err := filesys.Resolve(ctx, env, from, s.SFTP)
	if err != nil {
		return fmt.Errorf("from: %w", err)
	}
	destination, err := filesys.Resolve(ctx, env, to, s.SFTP)
	if err != nil {
		return fmt.Errorf("to: %w", err)
	}
	start, end := nameOf(source), nameOf(destination)
	// A missing file fails the cycle while that can be undone, unless the end of the run may yet bring it.
	if mayCome := m.Units.Resources.Pending() || m.Env.DryRun; !mayCome && m.moves.willLack(start) {
		return fmt.Errorf("from: there is no file %s", source)
	}
	watched, err := witness.Of(env)
	if err != nil {
		return err
	}
	if err := m.plan.reviewMove(s, from, to); err != nil {
		return err
	}
	m.parts.countUndoable(count{step: s.ID, operation: report.Move, n: 1})
	if m.Watcher.WantsChanges() {
		edit := connector.Edit{Name: "path", Old: entry.Text(from), New: entry.Text(to)}
		m.accounts.show(s, report.Change{Operation: report.Move, Key: from, Edits: []connector.Edit{edit}}, nil, unit.Nothing)
	}
	m.moves.await(start, end, 1)
	m.moves.noteUnmade(s, 1)
	replace := m.records.aroundMove(s, from, to, func() error { return move.ReplaceAt(source, destination) })
	perform := func() error {
		defer m.moves.await(start, end, -1)
		watched.Changing(source)
		watched.Changing(destination)
		if err := replace(); err != nil {
			return fmt.Errorf("%s: %w", s.Label, err)
		}
		m.moves.noteUnmade(s, -1)
		return nil
	}
	m.Unit.Then(unit.Effect{
		Done: func(u *unit.Unit) error {
			u.AfterDeletes(func(ledger *unit.Ledger) { ledger.Then(perform) })
			return nil
		},
		Undo: func(*unit.Unit) error {
			m.moves.await(start, end, -1)
			m.moves.noteUnmade(s, -1)
			return nil
		},
	})
	return nil
}

func (m *moves) noteUnmade(move *program.Step, n int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.unmade == nil {
		m.unmade = map[*program.Step]int{}
	}
	m.unmade[move] += n
}

// UncountUnmade takes back the moves that failed or were dropped. It is for the gate that has the whole run's counts, since a
// move may be due long after its own fiber has ended.
func (m *Mover) UncountUnmade() {
	m.moves.mu.Lock()
	defer m.moves.mu.Unlock()
	for s, n := range m.moves.unmade {
		if !m.Env.DryRun {
			m.tally.Steps[s.ID].Moved -= n
		}
	}
	m.moves.unmade = nil
}
