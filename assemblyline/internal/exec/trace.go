package exec

import (
	"context"
	"strconv"
	"strings"

	"github.com/loopline/loopline/assemblyline/internal/diff"
	"github.com/loopline/loopline/assemblyline/internal/program"
	"github.com/loopline/loopline/assemblyline/report"
	"github.com/loopline/loopline/hooks"
)

// tracer reports each step and hook of a fiber as it runs, if the run is traced.
type tracer struct{ *fiber }

func (t tracer) show(s *program.Step, event report.Trace) {
	event.Step, event.Depth, event.Fiber = s.Label, s.Depth, t.scope.Fiber
	if it := t.cycle.item; it != nil && it.Number != 0 {
		event.Cycle = it.Number
	} else if it != nil && !it.EndsSource() {
		event.Cycle = t.tally.Cycles + 1
	}
	t.watcher.Hiding(cycleSecrets(t).all()).Trace(event)
}

func (t tracer) note(s *program.Step, note string) {
	if t.watcher.WantsTraces() {
		t.show(s, report.Trace{Note: note})
	}
}

// entry reports the entry that the feed has given.
func (t tracer) entry(s *program.Step) {
	t.show(s, report.Trace{Edits: diff.Between(nil, t.scope.Work)})
}

// hook returns the function to call when a hook has run.
func (t tracer) hook(s *program.Step, point hooks.Point) func(error) {
	if !t.watcher.WantsTraces() {
		return func(error) {}
	}
	before := t.scope.Work.Clone()
	return func(err error) {
		t.show(s, report.Trace{Hook: string(point), Note: noteOf(err), Edits: diff.Between(before, t.scope.Work)})
	}
}

func noteOf(err error) string {
	switch jump := jumpOf(err); {
	case jump != nil:
		return jump.Signal.Error()
	case err != nil:
		return err.Error()
	default:
		return ""
	}
}

// step performs a step, and reports what came of it.
func (t tracer) step(ctx context.Context, s *program.Step) error {
	before, counted := t.scope.Work.Clone(), t.counts(s).Counts
	err := t.perform(ctx, s)
	if s.IsLoop() || s.IsBranch() || s.Verb == program.Subline {
		return err
	}
	notes := countNotes(counted, t.counts(s).Counts)
	if err != nil {
		notes = append(notes, noteOf(err))
	}
	if c, state := t.gate.Conns.Of(s), &t.steps[s.ID]; c != nil && !c.Traits.Local && state.traced != c {
		state.traced = c
		notes = append(notes, t.gate.Path(ctx, c))
	}
	t.show(s, report.Trace{Note: strings.Join(notes, ", "), Edits: diff.Between(before, t.scope.Work)})
	return err
}

func countNotes(before, now report.Counts) (notes []string) {
	for _, count := range []struct {
		n    int
		word string
	}{
		{now.Found - before.Found, "found"}, {now.Added - before.Added, "added"}, {now.Modified - before.Modified, "modified"},
		{now.Unchanged - before.Unchanged, "unchanged"}, {now.Deleted - before.Deleted, "deleted"},
		{now.Called - before.Called, "called"}, {now.Moved - before.Moved, "moved"},
	} {
		if count.n > 0 {
			notes = append(notes, strconv.Itoa(count.n)+" "+count.word)
		}
	}
	return notes
}
