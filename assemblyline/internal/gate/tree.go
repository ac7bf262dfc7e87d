package gate

import (
	"context"
	"slices"

	"github.com/loopline/loopline/assemblyline/internal/dryrun"
	"github.com/loopline/loopline/assemblyline/internal/errs"
	"github.com/loopline/loopline/assemblyline/internal/unit"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
)

// addParents adds the entries that must hold the one which a change adds or moves.
func (g *Gate) addParents(ctx context.Context, c *Conn, change connector.Change) error {
	if missing, err := g.missingParents(ctx, c, change); err != nil || len(missing) == 0 {
		return err
	}
	// A buffered write or another fiber may be about to add them.
	if err := g.Window.barrier(ctx); err != nil {
		return err
	}
	g.addingParents.Lock()
	defer g.addingParents.Unlock()
	missing, err := g.missingParents(ctx, c, change)
	for i := 0; err == nil && i < len(missing); i++ {
		if err = g.addParent(ctx, c, missing[i]); errs.IsFailure(err) {
			if still, unknown := g.missingParents(ctx, c, change); unknown == nil && len(still) < len(missing)-i {
				err = nil // another process has added it meanwhile
			}
		}
	}
	return err
}

func (g *Gate) missingParents(ctx context.Context, c *Conn, change connector.Change) ([]connector.Change, error) {
	missing, err := c.conn.(connector.Nester).MissingParents(ctx, change)
	if g.Env.DryRun {
		anyStep := dryrun.View{System: c.system, Rules: c.Rules, Step: -1}
		missing = slices.DeleteFunc(missing, func(add connector.Change) bool { return len(g.simulation.Find(ctx, anyStep, add.Link, nil)) > 0 })
	}
	return missing, err
}

// addParent makes an add that is counted and reported, but that is not the add of the entry in hand.
func (g *Gate) addParent(ctx context.Context, c *Conn, add connector.Change) error {
	if err := g.Plan.reviewParent(c, add); err != nil {
		return err
	}
	g.Lookups.Forget()
	if g.Env.DryRun {
		g.simulation.Apply(c.view(), add)
	} else if err := g.sendParent(ctx, &write{c: c, change: add}); err != nil {
		return err
	}
	g.Parts.count(c, entry.Add)
	if g.Watcher.WantsChanges() {
		g.accounts.report(ctx, c, describe(add), c.Survival())
	}
	return nil
}

// sendParent sends the add of a parent entry. Unlike [Gate.send] it does not look the entry up afterwards, as the step's filter
// need not match it.
func (g *Gate) sendParent(ctx context.Context, w *write) error {
	if err := g.Records.prepare(ctx, w); err != nil {
		return err
	}
	return g.Window.use(ctx, w.c, unit.Writes, func(ctx context.Context) error {
		receipt, err := g.Records.writeOneAhead(w.record)
		if err != nil {
			return err
		}
		result, err := w.c.conn.(connector.Applier).Apply(ctx, w.change)
		g.Records.settle(ctx, receipt, nil, outcome{result: result, made: err == nil, err: err})
		return err
	})
}

// Below returns the entries that must be deleted before a record's, in that order. There are none unless the connector deletes subtrees.
func (g *Gate) Below(ctx context.Context, c *Conn, record connector.Record) (below []connector.Record, err error) {
	if !c.Traits.DeletesSubtrees {
		return nil, nil
	}
	err = g.Window.use(ctx, c, unit.Reads, func(ctx context.Context) (err error) {
		below, err = c.conn.(connector.Nester).Below(ctx, record)
		return err
	})
	if err != nil || len(below) == 0 {
		return nil, err
	}
	below = slices.DeleteFunc(below, func(r connector.Record) bool {
		for id := r.ID; id != "" && id != record.ID; id = c.Tree().Parent(id) {
			if _, left := g.renames.Of(c.system, id); left {
				return true
			}
		}
		return false
	})
	// A replay would find other entries here, and mistake their deletes for these.
	return below, g.Window.barrier(ctx)
}
