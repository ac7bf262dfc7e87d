package gate

import (
	"context"
	"errors"

	"github.com/loopline/loopline/assemblyline/internal/errs"
	"github.com/loopline/loopline/assemblyline/internal/journal"
	"github.com/loopline/loopline/assemblyline/internal/leavers"
	"github.com/loopline/loopline/assemblyline/internal/stage"
	"github.com/loopline/loopline/assemblyline/internal/unit"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/internal/ability"
)

// write is a change on its way to a target.
type write struct {
	c      *Conn
	change connector.Change
	// by is the source entry that it is made for. target is nil unless a delete must spare what it writes.
	by     leavers.Author
	target *leavers.Target
	// record is the journal's record, if the write takes effect at once. deleted is the whole entry that a delete removes, if the
	// change's Target has only some of its attributes.
	record  journal.Encoded
	deleted *entry.Entry
}

// outcome is what became of a write that was sent.
type outcome struct {
	result connector.Record
	// made may be set beside an error, if the target has the change all the same.
	made bool
	err  error
}

// Borrows reports whether an add may be given an entry that the cycle goes on to change, as nothing keeps it past the call.
func (c *Conn) Borrows() bool { return c.Rules.Comparer == nil && !c.canBuffer }

// Hold changes a new entry's values to those that the target would hold.
func (g *Gate) Hold(ctx context.Context, c *Conn, e *entry.Entry) error {
	rules := c.Rules
	if c.Undoable() && !g.Env.DryRun && g.Review == nil && !g.Watcher.WantsChanges() {
		rules.Comparer = nil // a database converts as it writes, and nobody else sees the values
	}
	return g.WithRules(ctx, c, func(ctx context.Context) error { return rules.Hold(ctx, e) })
}

// Apply makes one change. The result has the entry's ID only if the change was sent at once.
func (g *Gate) Apply(ctx context.Context, c *Conn, change connector.Change) (connector.Record, error) {
	var done outcome
	err := g.apply(ctx, &write{c: c, change: change}, &done)
	return done.result, err
}

// Add is Apply for a plain add whose result nobody reads. That is most rows of a bulk job, where copying the change shows.
func (g *Gate) Add(ctx context.Context, c *Conn, e *entry.Entry) error {
	var w write
	w.c, w.change.Operation, w.change.Entry = c, entry.Add, e
	return g.apply(ctx, &w, &outcome{})
}

func (g *Gate) apply(ctx context.Context, w *write, done *outcome) error {
	if g.Review != nil {
		return g.reviewed(ctx, w, done)
	}
	return g.write(ctx, w, done)
}

func (g *Gate) write(ctx context.Context, w *write, done *outcome) (err error) {
	if err := g.prepare(ctx, w); err != nil {
		return err
	}
	switch {
	case g.Window.recallWrite(w.c, done):
		g.Cycle.noRedo = true
	case g.Output.mustStage(w.c):
		done.result, err = g.stageRow(ctx, w)
		return err
	case g.Env.DryRun:
		*done = g.simulate(w)
		g.simulateRename(ctx, w.c, w.change)
	case g.Window.mayBuffer(ctx, w):
		if w.change.Foretold != nil {
			done.result.Entry = w.change.Foretold.Clone()
		}
		return g.Window.add(ctx, w)
	default:
		g.Lookups.outdate(ctx, w, false)
		g.send(ctx, w, done)
	}
	if done.err != nil && w.change.Operation == entry.Delete && errs.Is[*connector.Gone](done.err) {
		*done = outcome{made: true} // the entry has gone already, perhaps along with its parent
	}
	g.accounts.conclude(ctx, w, done)
	return done.err
}

// ApplyAll makes adds as one batch. If it knows which of them was refused, its error is a [*connector.BatchError].
func (g *Gate) ApplyAll(ctx context.Context, c *Conn, changes []connector.Change) ([]connector.Record, error) {
	if g.Env.DryRun || c.Traits.Stages {
		return eachInTurn(changes, func(change connector.Change) (connector.Record, error) { return g.Apply(ctx, c, change) })
	}
	if g.Review != nil {
		return g.reviewedAll(ctx, c, changes)
	}
	return g.writeAll(ctx, c, changes)
}

func (g *Gate) writeAll(ctx context.Context, c *Conn, changes []connector.Change) ([]connector.Record, error) {
	writes := make([]write, len(changes))
	for i, change := range changes {
		writes[i] = write{c: c, change: change}
		if err := g.prepare(ctx, &writes[i]); err != nil {
			return nil, err
		}
	}
	g.Lookups.Forget()
	var outcomes []outcome
	err := g.Window.use(ctx, c, unit.Writes, func(ctx context.Context) (err error) {
		receipt, err := g.Records.writeAhead(len(writes), func(i int) journal.Encoded { return writes[i].record })
		if err != nil {
			return err
		}
		outcomes, err = c.sendAll(ctx, changes)
		g.Records.settle(ctx, receipt, err, outcomes...)
		return err
	})
	results := make([]connector.Record, len(outcomes))
	for i, done := range outcomes {
		results[i] = done.result
		if err == nil || !c.Undoable() {
			g.accounts.conclude(ctx, &writes[i], &done)
		}
	}
	return results, err
}

func eachInTurn(changes []connector.Change, apply func(connector.Change) (connector.Record, error)) ([]connector.Record, error) {
	results := make([]connector.Record, 0, len(changes))
	for i, change := range changes {
		result, err := apply(change)
		if errs.IsControl(err) {
			return results, err
		} else if err != nil {
			return results, &connector.BatchError{Index: i, Err: err}
		}
		results = append(results, result)
	}
	return results, nil
}

// prepare does what must come before a target may hold a change.
func (g *Gate) prepare(ctx context.Context, w *write) (err error) {
	c := w.c
	w.by = g.tracker.Author()
	g.conceal(c, w.change.Entry)
	if err := g.Cycle.takeTurn(ctx); err != nil {
		return err
	}
	if err := g.beforeChange(ctx, c, w.by); err != nil {
		return err
	}
	if c.Traits.CreatesParents {
		if err := g.addParents(ctx, c, w.change); err != nil {
			return err
		}
	}
	if err := g.Records.prepare(ctx, w); err != nil {
		return err
	}
	g.beforeWrite(ctx, w)
	if !g.Line.TracksLinks || w.change.Operation == entry.Delete || c.Step.Link == nil && !g.sparesAdds(c.Settings) {
		return nil
	}
	w.target, err = g.Conns.Target(ctx, c)
	if err != nil || w.target.LastingIDs {
		return err
	}
	return g.WithRules(ctx, c, func(ctx context.Context) error {
		g.tracker.Writing(ctx, w.target, w.change)
		return nil
	})
}

// beforeChange takes the lock of a system with one writer, and notes as in doubt the snapshot's rows that a change follows from.
func (g *Gate) beforeChange(ctx context.Context, c *Conn, by leavers.Author) error {
	if err := g.Keys.lockWriter(ctx, c.Traits); err != nil {
		return err
	}
	if len(by.Rows()) == 0 || !g.mayOutliveState(c) {
		return nil
	}
	for _, row := range by.Rows() {
		row.Log(&g.Units.Doubts)
	}
	if g.Units.Doubts.IsFull() {
		return c.flushDoubts()
	}
	return nil
}

// keepsChanges reports whether a target holds on to what a run gives it, so that the state must agree with it.
func (c *Conn) keepsChanges() bool {
	return c.Step.KeepsChanges || c.Traits.Stages && !c.Traits.Replaces
}

// mayOutliveState reports whether a connection's change may become durable while the state that follows from it does not.
func (g *Gate) mayOutliveState(c *Conn) bool {
	if !c.keepsChanges() {
		return false
	}
	return !c.Undoable() || g.Line.MayReplace || !g.Unit.CommitsWithState(c.host.Joined[len(c.host.Joined)-1])
}

// flushDoubts stores which changes are in doubt, before a write that takes effect at once. After a crash they are offered again.
func (c *Conn) flushDoubts() error {
	if !c.keepsChanges() {
		return nil
	}
	return errs.Fatal(c.units.Doubts.Flush(c.units.Closing))
}

func (g *Gate) send(ctx context.Context, w *write, done *outcome) {
	err := g.Window.use(ctx, w.c, unit.Writes, func(ctx context.Context) error {
		receipt, err := g.Records.writeOneAhead(w.record)
		if err != nil {
			return err
		}
		done.result, done.err = w.c.conn.(connector.Applier).Apply(ctx, w.change)
		done.made = done.err == nil
		if done.made && w.c.mayHide(&w.change) {
			done.err = w.c.findAgain(ctx, []connector.Change{w.change})[0]
			done.made = done.err == nil || !w.c.Undoable()
		}
		g.Records.settle(ctx, receipt, nil, *done)
		return done.err
	})
	w.c.batching.reconsider()
	done.err = err
}

// sendAll sends changes together, and returns what became of each. One with neither made nor err was never sent.
func (c *Conn) sendAll(ctx context.Context, changes []connector.Change) ([]outcome, error) {
	batch, together := c.conn.(connector.BatchApplier)
	var results []connector.Record
	var err error
	if together {
		results, err = batch.ApplyAll(ctx, changes)
	} else {
		results, err = eachInTurn(changes, func(change connector.Change) (connector.Record, error) {
			return c.conn.(connector.Applier).Apply(ctx, change)
		})
	}
	refused, _ := errors.AsType[*connector.BatchError](err)
	outcomes := make([]outcome, len(changes))
	for i := range outcomes {
		done := &outcomes[i]
		if i < len(results) {
			done.result = results[i]
		}
		switch {
		case refused != nil && refused.Index == i:
			done.err = refused.Err
		case err == nil || done.result.ID != "" || !together && i < len(results):
			done.made = true
		case refused == nil:
			done.err = err // it is not known what landed, and nothing is sent twice
		}
	}
	if err != nil && c.Undoable() {
		return outcomes, err
	}
	return outcomes, errs.First(err, c.findAllAgain(ctx, changes, outcomes))
}

func (g *Gate) stageRow(ctx context.Context, w *write) (result connector.Record, err error) {
	c, e := w.c, w.change.Entry
	kind := stage.Kind{Step: int32(c.Step.ID), Survives: unit.AllButFailure, Replaces: c.Traits.Replaces}
	if c.Step.InErrorHook {
		kind.Survives = unit.Everything
		g.Cycle.noRedo = true
	}
	if g.Env.DryRun {
		g.simulate(w)
	} else if kind.Sink, err = c.conn.(connector.Stager).Stage(ctx, e); err != nil {
		return result, err
	}
	if w.change.Reply {
		result.Entry = e.Clone()
	}
	g.accounts.wrote(c, w.by)
	g.Parts.count(c, entry.Add)
	g.Records.addPending(ctx, w, kind.Survives)
	if g.Watcher.WantsChanges() {
		g.accounts.report(ctx, c, describe(w.change), kind.Survives)
	}
	if c.Borrows() || c.Step.Map.IsIdentity() || len(c.Step.Hooks) > 0 {
		e = e.Clone() // the cycle may go on to change it
	}
	return result, errs.Fatal(g.Output.rows.Add(kind, e, g.Parts.top().staged))
}

// conceal warns a target that the entry holds a secret of the cycle. A map may have given that an ordinary name.
func (g *Gate) conceal(c *Conn, e *entry.Entry) {
	if target, ok := c.conn.(ability.Concealer); ok && e != nil && len(g.Secrets().Within(nil, entry.Nested(e))) > 0 {
		target.Conceal()
	}
}
