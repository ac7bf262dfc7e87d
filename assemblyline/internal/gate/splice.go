package gate

import (
	"github.com/loopline/loopline/assemblyline/internal/errs"
	"github.com/loopline/loopline/assemblyline/internal/program"
	"github.com/loopline/loopline/internal/ability"
)

// Document returns what an add step's rows may be spliced into between cycles, or nil if they must go one by one.
func (g *Gate) Document(s *program.Step) ability.Document {
	c := g.Conn(s)
	if c == nil || !c.Borrows() || g.Env.DryRun || g.window.open || g.Watcher.WantsChanges() || g.Journal != nil || len(g.Observers) > 0 {
		return nil
	}
	if splicer, ok := c.conn.(ability.Splicer); ok {
		return splicer.Document()
	}
	return nil
}

// Splice writes the rows of finished cycles, after those of earlier cycles.
func (g *Gate) Splice(document ability.Document, records []byte, count int) error {
	if err := g.writeStaged(); err != nil {
		return g.Unit.Lose(err)
	}
	return errs.Fatal(document.Splice(records, count))
}

// CountSpliced counts so many of the spliced rows as a step's.
func (g *Gate) CountSpliced(s *program.Step, rows int) {
	counts := &g.tally.Steps[s.ID]
	counts.Added += rows
	if g.Conn(s).Traits.Replaces {
		counts.Unpublished.Added += rows
	}
}
