package gate

import (
	"context"

	"github.com/loopline/loopline/assemblyline/internal/diff"
	"github.com/loopline/loopline/assemblyline/internal/errs"
	"github.com/loopline/loopline/assemblyline/internal/journal"
	"github.com/loopline/loopline/assemblyline/internal/unit"
	"github.com/loopline/loopline/assemblyline/report"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
)

// Call sends a request, and returns the answer. That is nil if the call changes something and the run is dry.
func (g *Gate) Call(ctx context.Context, c *Conn, request *entry.Entry) (*entry.Entry, error) {
	if c.Traits.ReadOnly {
		return g.call(ctx, c, unit.Reads, request, nil)
	}
	if g.Review != nil {
		return g.reviewedCall(ctx, c, request)
	}
	return g.changeByCall(ctx, c, request)
}

func (g *Gate) changeByCall(ctx context.Context, c *Conn, request *entry.Entry) (*entry.Entry, error) {
	by := g.tracker.Author()
	if c.Undoable() {
		if err := g.Cycle.takeTurn(ctx); err != nil {
			return nil, err
		}
	}
	w := &write{c: c, change: connector.Change{Operation: report.Call, Entry: request}}
	err := errs.First(g.beforeChange(ctx, c, by), g.Records.prepare(ctx, w))
	var answer *entry.Entry
	if err == nil && !g.Env.DryRun {
		g.Lookups.Forget()
		answer, err = g.call(ctx, c, unit.Writes, request, w.record)
	}
	if err == nil || errs.Is[*connector.InDoubt](err) {
		g.accounts.wrote(c, by)
	}
	if err != nil {
		return nil, err
	}
	g.Parts.count(c, report.Call)
	g.Records.addPending(ctx, w, c.Survival())
	if g.Watcher.WantsChanges() {
		g.accounts.report(ctx, c, report.Change{Operation: report.Call, Edits: diff.Between(nil, request)}, c.Survival())
	}
	return answer, nil
}

func (g *Gate) call(ctx context.Context, c *Conn, how unit.Access, request *entry.Entry, record journal.Encoded) (answer *entry.Entry, err error) {
	err = g.Window.use(ctx, c, how, func(ctx context.Context) (err error) {
		receipt, err := g.Records.writeOneAhead(record)
		if err != nil {
			return err
		}
		answer, err = c.conn.(connector.Caller).Call(ctx, request)
		g.Records.settle(ctx, receipt, nil, outcome{made: err == nil, err: err})
		return err
	})
	if answer == nil {
		answer = entry.New()
	}
	return answer, err
}
