package gate

import (
	"context"
	"slices"

	"github.com/loopline/loopline/assemblyline/internal/dryrun"
	"github.com/loopline/loopline/assemblyline/internal/unit"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
)

func (g *Gate) simulate(w *write) outcome {
	c := w.c
	if !c.Settings.Modes().Has(connector.Lookup) || !g.Line.LooksUp {
		return outcome{result: connector.Record{Entry: w.change.Entry}, made: true}
	}
	result, undo := g.simulation.Apply(c.view(), w.change)
	if c.Undoable() {
		g.Unit.Then(unit.Effect{Undo: func(*unit.Unit) error { undo(); return nil }})
	}
	return outcome{result: result, made: true}
}

// simulateRename notes a change that renames or deletes an entry of a tree.
func (r *Run) simulateRename(ctx context.Context, c *Conn, change connector.Change) {
	if c.Tree() == nil {
		return
	}
	if at := slices.IndexFunc(change.Edits, func(edit connector.Edit) bool { return c.Renames(ctx, edit) }); at >= 0 {
		r.renames.Note(c.system, change.Target.ID, change.Edits[at].New.At(0))
	} else if change.Operation == entry.Delete {
		r.renames.Note(c.system, change.Target.ID, entry.Value{})
	}
}

func (c *Conn) view() dryrun.View {
	return dryrun.View{System: c.system, Rules: c.Rules, Step: c.Step.ID, Scope: entry.List(c.Params...).String()}
}

// Close frees what a dry run has kept of its changes.
func (r *Run) Close() { r.simulation.Close() }
