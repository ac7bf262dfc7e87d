package exec

import (
	"context"
	"errors"
	"slices"

	"github.com/loopline/loopline/assemblyline/internal/delta"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
)

// find returns what a link matches. Every lookup of every step comes through here.
func (f *fiber) find(ctx context.Context, c *connection, link connector.Link) ([]connector.Record, error) {
	found, known := f.recall(c, link)
	if known {
		return found, nil
	}
	found, known, err := f.findAhead(ctx, c, link)
	if !known && err == nil {
		err = f.use(ctx, c, reads, func(ctx context.Context) (err error) {
			found, err = c.conn.(connector.Finder).Find(ctx, link)
			return err
		})
	}
	if err == nil && f.DryRun {
		err = f.withRules(ctx, c, func(ctx context.Context) error {
			found = f.simulated.Find(ctx, c.view(), link, found)
			return nil
		})
	}
	if err != nil {
		return nil, err
	}
	return found, f.memorize(ctx, c, link, found)
}

// write makes one change: it simulates it, holds it for a batch, or sends it. Every write of every step comes through here
// or through writeAll.
func (f *fiber) write(ctx context.Context, c *connection, change connector.Change) (result connector.Record, err error) {
	sent, replayed := f.recallWrite(c)
	switch {
	case f.DryRun:
		result = f.simulate(c, change)
	case replayed:
		result, err = sent.result, sent.err
	case f.mayHold(ctx, c, change):
		f.outdate(ctx, c, change)
		f.noteWrite(ctx, c, change, result)
		return result, f.hold(ctx, c, change)
	default:
		f.outdate(ctx, c, change)
		err = f.use(ctx, c, writes, func(ctx context.Context) (err error) {
			result, err = c.conn.(connector.Applier).Apply(ctx, change)
			return err
		})
		c.reconsider()
	}
	if err == nil {
		f.noteWrite(ctx, c, change, result)
	}
	return result, err
}

// writeAll makes changes as one batch.
func (f *fiber) writeAll(ctx context.Context, c *connection, changes []connector.Change) (results []connector.Record, err error) {
	if f.DryRun {
		for _, change := range changes {
			results = append(results, f.simulate(c, change))
		}
	} else {
		f.forgetLookups()
		err = f.use(ctx, c, writes, func(ctx context.Context) (err error) {
			results, err = applyAll(ctx, c.conn, changes)
			return err
		})
	}
	refused, _ := errors.AsType[*connector.BatchError](err)
	for i, change := range changes {
		var result connector.Record
		if i < len(results) {
			result = results[i]
		}
		if err == nil || !c.undoable() && (result.ID != "" || refused != nil && i < refused.Index && !has[connector.BatchApplier](c.conn)) {
			f.noteWrite(ctx, c, change, result)
		}
	}
	return results, err
}

func applyAll(ctx context.Context, conn connector.Conn, changes []connector.Change) ([]connector.Record, error) {
	if batch, ok := conn.(connector.BatchApplier); ok {
		return batch.ApplyAll(ctx, changes)
	}
	results := make([]connector.Record, 0, len(changes))
	for i, change := range changes {
		result, err := conn.(connector.Applier).Apply(ctx, change)
		if err != nil {
			return results, &connector.BatchError{Index: i, Err: err}
		}
		results = append(results, result)
	}
	return results, nil
}

func (f *fiber) simulate(c *connection, change connector.Change) connector.Record {
	if !c.settings.Modes().Has(connector.Lookup) || !f.line.LooksUp {
		return connector.Record{Entry: change.Entry}
	}
	result, undo := f.simulated.Apply(c.view(), change)
	if c.undoable() {
		f.journal = append(f.journal, effect{undo: undo})
	}
	return result
}

// noteWrite counts a change and reports it, in such a way that undoing the part takes both back.
func (f *fiber) noteWrite(ctx context.Context, c *connection, change connector.Change, result connector.Record) {
	s := c.step
	f.tally.countWrite(s.ID, change.Operation, 1)
	if c.undoable() {
		f.levels[len(f.levels)-1].add(writeCount{step: s.ID, operation: change.Operation, tx: c.joined[len(c.joined)-1], count: 1})
	}
	f.noteWritten(c, change, result)
	if f.Watch.Change != nil {
		shown := f.describe(ctx, c, change)
		f.journal = append(f.journal, effect{lasting: !c.undoable(), done: func() error { return f.showChange(shown) }})
	}
}

// noteWritten keeps inferred deletes away from an entry that the run has written.
func (f *fiber) noteWritten(c *connection, change connector.Change, result connector.Record) {
	if f.line.TracksLinks && result.ID != "" && change.Operation != entry.Delete {
		f.links.Add(delta.FingerprintOf(c.system, result.ID))
	}
}

// noteLinked does the same for the entries that a step which writes has found.
func (f *fiber) noteLinked(ctx context.Context, c *connection, link connector.Link, found []connector.Record) error {
	if !f.line.TracksLinks {
		return nil
	}
	f.tally.steps[c.step.ID].linked++
	fromSnapshot := slices.ContainsFunc(f.trail, func(s spot) bool { return s.takesOver })
	for _, record := range found {
		fingerprint := delta.FingerprintOf(c.system, record.ID)
		if f.links.Add(fingerprint); fromSnapshot {
			// A later run may know the system by another name, but not the step.
			f.this.found = append(f.this.found, fingerprint, c.target().With(record.ID))
		}
	}
	if c.step.Prune == nil {
		return nil
	}
	return f.visitScope(ctx, c, link)
}
