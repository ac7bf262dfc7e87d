package gate

import (
	"github.com/loopline/loopline/assemblyline/internal/errs"
	"github.com/loopline/loopline/assemblyline/internal/program"
	"github.com/loopline/loopline/assemblyline/internal/stage"
	"github.com/loopline/loopline/internal/ability"
)

// Output puts the rows that a fiber adds to files in order, and decides which must wait for the commit.
type Output struct {
	*common
	cycle  *Cycle
	parts  *Parts
	window *Window
	conns  *Conns

	rows stage.Rows
	// behind means that another fiber's rows must be written first.
	behind bool
}

func (o *Output) isEmpty() bool { return o.rows.Mark() == 0 && !o.behind }

// mustStage reports whether a row must wait. It need not if its cycle can no longer fail, or if a failure drops the whole file.
func (o *Output) mustStage(c *Conn) bool {
	switch s := c.Step; {
	case !c.Traits.Stages:
		return false
	case o.window.live || o.cycle.tentative || !o.isEmpty():
		return true
	case c.Traits.Replaces:
		return !s.FailureEndsRun && (!s.EndsCycle || o.cycle.undoable)
	default:
		// A row that a snapshot or the journal must note first waits too, so that a commit notes all its rows at once.
		return !s.EndsCycle || o.cycle.undoable || len(o.tracker.Rows()) > 0 || o.Journal != nil
	}
}

// writeStaged writes the rows even if the transactions are lost, since one may hold what cannot be made again.
func (o *Output) writeStaged() error {
	if o.rows.Mark() == 0 {
		return nil
	}
	for i := range o.parts.open {
		o.parts.open[i].staged = 0
	}
	logged := o.Units.Doubts.Flush(o.Units.Closing)
	return errs.First(o.rows.Write(), logged)
}

// Document returns what an add step's rows may be spliced into between cycles, or nil if they must go one by one.
func (o *Output) Document(s *program.Step) ability.Document {
	c := o.conns.Of(s)
	if c == nil || !c.Borrows() || o.Env.DryRun || o.window.open || o.Watcher.WantsChanges() || o.Journal != nil || len(o.Observers) > 0 {
		return nil
	}
	if splicer, ok := c.conn.(ability.Splicer); ok {
		return splicer.Document()
	}
	return nil
}

// Splice writes the rows of finished cycles, after those of earlier cycles.
func (o *Output) Splice(document ability.Document, records []byte, count int) error {
	if err := o.writeStaged(); err != nil {
		return o.Unit.Lose(err)
	}
	return errs.Fatal(document.Splice(records, count))
}

// CountSpliced counts so many of the spliced rows as a step's.
func (o *Output) CountSpliced(s *program.Step, rows int) {
	counts := &o.tally.Steps[s.ID]
	counts.Added += rows
	if o.conns.Of(s).Traits.Replaces {
		counts.Unpublished.Added += rows
	}
}
