package gate

import (
	"context"

	"github.com/loopline/loopline/assemblyline/internal/errs"
	"github.com/loopline/loopline/assemblyline/internal/program"
	"github.com/loopline/loopline/assemblyline/internal/unit"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/internal/loan"
)

// Lend runs a step's hook, which may borrow the fiber's transactions. The hook must have been admitted as opaque code, so that
// no write is buffered and no lookup's answer is remembered.
func (g *Gate) Lend(ctx context.Context, s *program.Step, hook func(context.Context) error) error {
	l := &lender{gate: g, step: s, host: g.host()}
	err := loan.During(ctx, l, hook)
	return errs.First(l.fatal, err)
}

// lender runs a hook's statements within the part in hand.
type lender struct {
	gate *Gate
	step *program.Step
	host unit.Host
	// fatal is an error that ends the run even if the hook ignores it.
	fatal error
}

func (l *lender) Open(ctx context.Context, open func(context.Context, connector.Env) error) error {
	g := l.gate
	env := g.Env
	env.Dir, env.Host = l.step.Home.Dir, &l.host
	return g.Unit.InTurn(ctx, unit.Reads, func() error { return open(ctx, env) })
}

// Run takes every statement for a write, since a query may lock rows or call a function that writes.
func (l *lender) Run(ctx context.Context, traits connector.Traits, statement func(context.Context) error) error {
	g := l.gate
	if err := g.Cycle.takeTurn(ctx); err != nil {
		return err
	}
	if err := g.Keys.lockWriter(ctx, traits); err != nil {
		return err
	}
	g.Keys.ring.Wrote()
	err := g.Unit.Use(ctx, l.host.Joined, unit.Writes, true, statement)
	if errs.IsFatal(err) {
		l.fatal = err
	}
	g.Cycle.undoable = true
	// This count has no operation, so no result shows it. It marks the fiber as having uncommitted work, which it then commits
	// before it waits for other threads.
	g.Parts.countUndoable(count{step: l.step.ID, tx: l.host.Joined[len(l.host.Joined)-1], n: 1})
	return err
}
