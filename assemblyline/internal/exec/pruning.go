package exec

import (
	"context"

	"github.com/loopline/loopline/assemblyline/internal/leavers"
	"github.com/loopline/loopline/assemblyline/internal/program"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
)

// pruning is the proposal of one pruning step.
type pruning struct {
	step      *program.Step
	leftovers []*leftover
	// staying counts the entries that stay, and were there before the run.
	staying int
	linked  bool
	// marked has the leftovers that prune.set has marked before. Those whose time is up are among leftovers too.
	marked []leavers.Ref
	// retention is nil unless the state remembers the step's leavers.
	retention *retention
}

// leftover is an entry that nobody claims.
type leftover struct {
	scope  leavers.Scope
	ref    leavers.Ref
	entry  leavers.Entry
	record connector.Record
	// marked is what prune.set gives it, and edits how that differs.
	marked *entry.Entry
	edits  []connector.Edit
	// retained is nil unless the state remembers the step's leavers.
	retained *retained
}

// add takes a leftover, and works out what prune.set would change in it.
func (g *pruning) add(ctx context.Context, o operation, target *leavers.Target, l *leftover) (err error) {
	if g.step.Prune.Set == nil {
		g.leftovers = append(g.leftovers, l)
		return nil
	}
	if l.edits, err = o.markOf(ctx, l.record); err != nil {
		return err
	}
	if len(l.edits) == 0 {
		g.marked = append(g.marked, l.ref)
	} else {
		l.marked, g.leftovers = o.scope.Conn, append(g.leftovers, l)
	}
	g.retention.add(ctx, target, l)
	return nil
}

// summary has the guard count the new leavers among those who were not marked, and those whose time is up among all.
func (g *pruning) summary(context.Context) (leavers.Proposal, error) {
	var fresh, overdue []*leftover
	for _, l := range g.leftovers {
		if l.marked == nil && g.step.Prune.Set != nil {
			overdue = append(overdue, l)
		} else {
			fresh = append(fresh, l)
		}
	}
	unmarked := g.staying + len(fresh)
	summary := g.proposalOf(g.leftovers, unmarked)
	if len(overdue) > 0 {
		summary.Apart = []leavers.Proposal{g.proposalOf(fresh, unmarked), g.proposalOf(overdue, unmarked+len(g.marked))}
	}
	return summary, nil
}

func (g *pruning) proposalOf(leftovers []*leftover, entries int) leavers.Proposal {
	proposal := leavers.Proposal{Step: g.step, Deletes: len(leftovers), Entries: entries, Unreached: !g.linked}
	for _, l := range leftovers[:min(len(leftovers), leavers.MaxExamples)] {
		proposal.Examples = append(proposal.Examples, l.record.Place.String())
	}
	return proposal
}

func (g *pruning) names(_ context.Context, visit func(string)) error {
	for _, l := range g.leftovers {
		visit(l.record.Place.String())
	}
	return nil
}
