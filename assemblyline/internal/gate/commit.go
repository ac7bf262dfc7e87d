package gate

import (
	"context"

	"github.com/loopline/loopline/assemblyline/internal/errs"
	"github.com/loopline/loopline/assemblyline/internal/program"
	"github.com/loopline/loopline/assemblyline/internal/unit"
)

// CommitNow commits in the middle of a cycle. It calls before once the work so far has been verified.
func (g *Gate) CommitNow(ctx context.Context, before func()) error {
	if g.Unit.TakesTurns() {
		return program.ErrCommitInParallel
	}
	if err := g.Window.barrier(ctx); err != nil {
		return err
	}
	if err := g.Unit.Verify(1); err != nil {
		return err
	}
	g.Cycle.noRedo = true
	g.Cycle.irreversible = g.Cycle.irreversible || g.Cycle.undoable
	for _, row := range g.tracker.Rows() {
		row.Committed()
	}
	before()
	if g.OnWorker {
		return g.Parts.KeepAll()
	}
	return g.Commit()
}

// Commit makes all the fiber's work durable. No write may be buffered.
func (g *Gate) Commit() error {
	defer g.Keys.ring.ReleaseAll()
	commits := map[*unit.Tx]int{}
	for _, part := range g.Parts.open {
		for _, changes := range part.counts {
			if changes.tx != nil {
				commits[changes.tx] = changes.tx.Commits
			}
		}
	}
	err := g.Parts.Settle()
	if err != nil {
		err = g.Unit.Lose(err)
	}
	err = errs.First(err, g.Records.AroundCommit(func() (err error) {
		if err = g.Output.writeStaged(); err != nil {
			err = g.Unit.Lose(err)
		}
		return errs.First(err, g.Unit.Commit())
	}))
	g.Lookups.committed()
	g.Parts.uncount(g.Parts.open, func(changes count) bool {
		return g.Unit.Lost() && changes.tx != nil && changes.tx.Commits == commits[changes.tx]
	})
	return err
}
