package exec

import (
	"context"
	"strconv"
	"strings"

	"github.com/loopline/loopline/assemblyline/internal/code"
	"github.com/loopline/loopline/assemblyline/internal/diff"
	"github.com/loopline/loopline/assemblyline/internal/program"
	"github.com/loopline/loopline/assemblyline/report"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/hooks"
)

func (f *fiber) workForTrace() *entry.Entry {
	if f.Watch.Trace == nil {
		return nil
	}
	return f.scope.Work.Clone()
}

// trace reports a hook that has run, or an entry that the feed has given.
func (f *fiber) trace(s *program.Step, point hooks.Point, before *entry.Entry, err error) {
	if f.Watch.Trace != nil {
		f.showTrace(s, report.Trace{Hook: string(point), Note: noteOf(err), Edits: diff.Between(before, f.scope.Work)})
	}
}

func (f *fiber) traceNote(s *program.Step, note string) {
	if f.Watch.Trace != nil {
		f.showTrace(s, report.Trace{Note: note})
	}
}

func (f *fiber) showTrace(s *program.Step, event report.Trace) {
	event.Step, event.Depth, event.Fiber = s.Label, s.Depth, f.scope.Fiber
	event.Note, event.Edits = f.secrets.Text(event.Note), f.hideSecrets(event.Edits, nil)
	if it := f.this.item; it != nil {
		if event.Cycle = it.number; it.number == 0 && !it.endsSource() {
			event.Cycle = f.tally.cycles + 1
		}
	}
	_ = tell(f.run, f.Watch.Trace, event) // the error stays for the next commit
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

// performTraced is perform for a run with a trace.
func (f *fiber) performTraced(ctx context.Context, s *program.Step) error {
	before, counted := f.scope.Work.Clone(), f.tally.steps[s.ID].Counts
	err := f.perform(ctx, s)
	if s.IsLoop() || s.IsBranch() || s.Verb == program.Subline {
		return err
	}
	now := f.tally.steps[s.ID].Counts
	var notes []string
	for _, count := range []struct {
		n    int
		word string
	}{
		{now.Found - counted.Found, "found"}, {now.Added - counted.Added, "added"}, {now.Modified - counted.Modified, "modified"},
		{now.Unchanged - counted.Unchanged, "unchanged"}, {now.Deleted - counted.Deleted, "deleted"},
	} {
		if count.n > 0 {
			notes = append(notes, strconv.Itoa(count.n)+" "+count.word)
		}
	}
	if err != nil {
		notes = append(notes, noteOf(err))
	}
	if c := f.steps[s.ID].connection; c != nil && !c.traits.Local && !c.pathShown {
		c.pathShown = true
		notes = append(notes, f.path(ctx, c))
	}
	f.showTrace(s, report.Trace{Note: strings.Join(notes, ", "), Edits: diff.Between(before, f.scope.Work)})
	return err
}

// path says how a step would reach its system in a run without a trace, and why.
func (f *fiber) path(ctx context.Context, c *connection) string {
	s, reason := c.step, ""
	switch {
	case f.turn != nil || s.InFiber && f.splits():
		reason = "it runs in parallel"
	case f.line.CommitEvery == 1:
		reason = "commit.every is 1"
	case f.obstacle(ctx, c) != "":
		reason = c.whyNot
	case s.Reply != nil:
		reason = "its reply must see the write"
	case s.Link != nil && !s.Link.IsKey:
		reason = "its link is not one set of equal values"
	case f.line.Usage.Effects&code.Impure != 0:
		return "untraced it goes in batches, each of which ends at a script that is not known to be pure"
	default:
		return "untraced it goes in batches"
	}
	return "it goes one by one, because " + reason
}
