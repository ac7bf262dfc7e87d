package gate

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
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
	movedTo            map[string]bool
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

// noteMove reports whether an earlier move brings a file to where this one starts.
func (f *files) noteMove(from, to string) (brought bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.movedTo == nil {
		f.movedTo = map[string]bool{}
	}
	brought = f.movedTo[from]
	f.movedTo[to] = true
	return brought
}

// Move moves a file once the cycle has committed.
func (g *Gate) Move(s *program.Step, from, to string) error {
	env := g.EnvOf(s, &unit.Host{Resources: &g.Units.Resources})
	source, destination := env.Path(from), env.Path(to)
	// A missing file fails the cycle while that can be undone, unless an earlier move or the end of the run may yet bring it.
	mayCome := g.files.noteMove(source, destination) || g.Units.Resources.Pending() || g.Env.DryRun
	if _, err := os.Lstat(source); errors.Is(err, fs.ErrNotExist) && !mayCome {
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
	g.Unit.Then(unit.Effect{Done: func(u *unit.Unit) error {
		u.Ledger.Then(func() error {
			watched.Changing(source)
			watched.Changing(destination)
			if err := move.Replace(source, destination); err != nil {
				return fmt.Errorf("%s: %w", s.Label, err)
			}
			return nil
		})
		return nil
	}})
	return nil
}
