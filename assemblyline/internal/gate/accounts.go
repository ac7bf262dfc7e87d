package gate

import (
	"context"
	"errors"

	"github.com/loopline/loopline/assemblyline/internal/diff"
	"github.com/loopline/loopline/assemblyline/internal/errs"
	"github.com/loopline/loopline/assemblyline/internal/leavers"
	"github.com/loopline/loopline/assemblyline/internal/program"
	"github.com/loopline/loopline/assemblyline/internal/unit"
	"github.com/loopline/loopline/assemblyline/report"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
)

// accounts notes what follows from a change: its count, its report, its record, and what it means for deletes and snapshots.
type accounts struct {
	*common
	cycle   *Cycle
	parts   *Parts
	keys    *Keys
	records *Records

	// gate is only passed on to the observers.
	gate *Gate
}

// conclude notes what follows from a write that was sent or simulated.
func (a *accounts) conclude(ctx context.Context, w *write, done *outcome) {
	a.noteID(w, done)
	if done.made && !done.result.Dropped {
		a.made(ctx, w)
	} else if done.made || done.err != nil && errs.Is[*connector.InDoubt](done.err) {
		a.wrote(w.c, w.by)
		a.afterWrite(ctx, w)
	}
}

// noteID keeps inferred deletes away from an entry that the run has written, under any name that it may have.
func (a *accounts) noteID(w *write, done *outcome) {
	if w.target == nil {
		return
	}
	if done.made {
		a.tracker.Written(w.by, w.target, w.change, done.result.ID, true)
	} else if doubt, ok := errors.AsType[*connector.InDoubt](done.err); ok {
		a.tracker.Written(w.by, w.target, w.change, doubt.ID, false)
	}
}

// made counts and reports a write, in such a way that undoing it takes both back.
func (a *accounts) made(ctx context.Context, w *write) {
	c := w.c
	a.wrote(c, w.by)
	a.afterWrite(ctx, w)
	if w.target != nil && w.change.Operation == entry.Add {
		a.tracker.Added(w.target, c.Undoable())
		if !c.hasAdded {
			c.hasAdded, c.target = true, nil // the add may have made the table, so that only now its key is known
		}
	}
	a.parts.count(c, w.change.Operation)
	a.records.addPending(ctx, w, c.Survival())
	if a.Watcher.WantsChanges() {
		a.report(ctx, c, describe(w.change), c.Survival())
	}
}

// wrote notes that a target may hold a change.
func (a *accounts) wrote(c *Conn, by leavers.Author) {
	switch {
	case c.Undoable():
		a.cycle.undoable = true
		a.keys.ring.Wrote()
	case c.Step.KeepsChanges:
		a.cycle.irreversible = true
	}
	if len(by.Rows()) > 0 && c.keepsChanges() {
		for _, row := range by.Rows() {
			row.Wrote(c.Undoable() || c.Traits.Stages)
		}
	}
}

// describe returns a write as it is reported.
func describe(change connector.Change) report.Change {
	shown := report.Change{Operation: change.Operation, Key: change.Link.String(), Edits: change.Edits}
	if change.Operation != entry.Modify {
		shown.Edits = diff.Between(change.Target.Entry, change.Entry)
	}
	if shown.Key == "" {
		shown.Key = change.Target.Place.String()
	}
	return shown
}

// report shows a connection's change once its cycle has finished.
func (a *accounts) report(ctx context.Context, c *Conn, change report.Change, survives unit.Survival) {
	_ = a.WithRules(ctx, c, func(ctx context.Context) error { // fails only for a cancelled element, which changes nothing
		a.show(c.Step, change, func(name string) bool {
			rule, _ := c.Rules.For(ctx, name)
			return rule.Secret
		}, survives)
		return nil
	})
}

func (a *accounts) show(s *program.Step, change report.Change, isSecret func(name string) bool, survives unit.Survival) {
	change.Step, change.Source = s.Label, a.source()
	tell := a.Watcher.Hiding(a.Secrets()).PrepareChange(change, isSecret)
	a.Unit.Then(unit.Effect{Survives: survives, Done: func(*unit.Unit) error { return tell() }})
}
