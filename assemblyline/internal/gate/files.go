package gate

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/loopline/loopline/assemblyline/internal/program"
	"github.com/loopline/loopline/assemblyline/internal/unit"
	"github.com/loopline/loopline/assemblyline/report"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/internal/move"
	"github.com/loopline/loopline/internal/witness"
)

// files has what a run knows of the files that its steps name. The zero files is empty, and safe for concurrent use.
type files struct {
	mu sync.Mutex
	// readers and replacers give the first such step for each file, in a run that is limited.
	readers, replacers map[string]*program.Step
	// arrivals counts the waiting moves that bring a file to each path, less those that take one away.
	arrivals map[string]int
	// unmade counts each step's moves that have been counted, and neither made nor undone.
	unmade map[*program.Step]int
}

// note refuses a file that is both read and replaced, which would be cut down to the first few entries.
func (f *files) note(c *Conn, place program.Target) error {
	if place.File == "" || c.Step.Writes() && !c.Traits.Replaces {
		return nil
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.readers == nil {
		f.readers, f.replacers = map[string]*program.Step{}, map[string]*program.Step{}
	}
	if c.Step.Writes() {
		f.replacers[place.File] = c.Step
	} else {
		f.readers[place.File] = c.Step
	}
	if reader, replacer := f.readers[place.File], f.replacers[place.File]; reader != nil && replacer != nil {
		return fmt.Errorf("%s reads %s, which %s would replace with only the entries within the limit; the file is left as it was. "+
			"Run without --limit, or try it with --dry-run", reader.Label, place.Path, replacer.Label)
	}
	return nil
}

// nameOf gives all the spellings of a path one name. A move takes a symbolic link itself, so only those of the folder are followed.
func nameOf(path string) string {
	return filepath.Join(move.RealPath(filepath.Dir(filepath.Clean(path))), filepath.Base(path))
}

// await adds n moves to those that wait for a commit, or with a negative n takes them away.
func (f *files) await(from, to string, n int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.arrivals == nil {
		f.arrivals = map[string]int{}
	}
	f.arrivals[from] -= n
	f.arrivals[to] += n
	for _, path := range []string{from, to} {
		if f.arrivals[path] == 0 {
			delete(f.arrivals, path)
		}
	}
}

// willLack reports whether there will be no file at a path once the waiting moves are made.
func (f *files) willLack(path string) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	n := f.arrivals[path]
	if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
		n++
	}
	return n <= 0
}

// Move moves a file once the cycle has committed.
func (g *Gate) Move(s *program.Step, from, to string) error {
	env := g.EnvOf(s, &unit.Host{Resources: &g.Units.Resources})
	source, destination := env.Path(from), env.Path(to)
	start, end := nameOf(source), nameOf(destination)
	// A missing file fails the cycle while that can be undone, unless the end of the run may yet bring it.
	if mayCome := g.Units.Resources.Pending() || g.Env.DryRun; !mayCome && g.files.willLack(start) {
		return fmt.Errorf("from: there is no file %s", source)
	}
	watched, err := witness.Of(env)
	if err != nil {
		return err
	}
	g.countUndoable(count{step: s.ID, operation: report.Move, n: 1})
	if g.Watcher.WantsChanges() {
		edit := connector.Edit{Name: "path", Old: entry.Text(from), New: entry.Text(to)}
		g.show(s, report.Change{Operation: report.Move, Key: from, Edits: []connector.Edit{edit}}, nil, unit.Nothing)
	}
	g.files.await(start, end, 1)
	g.files.noteUnmade(s, 1)
	perform := func() error {
		defer g.files.await(start, end, -1)
		watched.Changing(source)
		watched.Changing(destination)
		if err := move.Replace(source, destination); err != nil {
			return fmt.Errorf("%s: %w", s.Label, err)
		}
		g.files.noteUnmade(s, -1)
		return nil
	}
	g.Unit.Then(unit.Effect{
		Done: func(u *unit.Unit) error {
			u.AfterDeletes(func(ledger *unit.Ledger) { ledger.Then(perform) })
			return nil
		},
		Undo: func(*unit.Unit) error {
			g.files.await(start, end, -1)
			g.files.noteUnmade(s, -1)
			return nil
		},
	})
	return nil
}

func (f *files) noteUnmade(move *program.Step, n int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.unmade == nil {
		f.unmade = map[*program.Step]int{}
	}
	f.unmade[move] += n
}

// UncountUnmadeMoves takes back the moves that failed or were dropped. It is for the gate that has the whole run's counts, since a
// move may be due long after its own fiber has ended.
func (g *Gate) UncountUnmadeMoves() {
	g.files.mu.Lock()
	defer g.files.mu.Unlock()
	for s, n := range g.files.unmade {
		if !g.Env.DryRun {
			g.tally.Steps[s.ID].Moved -= n
		}
	}
	g.files.unmade = nil
}
