package exec

import (
	"context"
	"fmt"

	"github.com/loopline/loopline/assemblyline/internal/errs"
	"github.com/loopline/loopline/assemblyline/internal/leavers"
	"github.com/loopline/loopline/assemblyline/internal/unit"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/hooks"
)

func (o operation) delete(ctx context.Context) error {
	return o.gate.Keys.Exclusively(ctx, o.conn, func(ctx context.Context) error {
		link, found, err := o.search(ctx)
		if err != nil {
			return err
		}
		if len(found) == 0 {
			if err := o.unlink(ctx); err != nil {
				return err
			}
		}
		match, err := o.theOne(ctx, link, found)
		if err != nil {
			return err
		}
		if inferred := o.tracker.Inferred(); inferred != nil {
			if err := o.spareIfClaimed(ctx, inferred, link, *match); err != nil {
				return err
			}
		}
		if err := o.hook(ctx, o.step, hooks.AfterLookup); err != nil {
			return err
		}
		below, err := o.below(ctx, *match)
		if err != nil {
			return err
		}
		return o.remove(ctx, link, *match, below)
	})
}

// below returns the entries that go with the one which the step deletes. An inferred delete may take none along that is claimed.
func (o operation) below(ctx context.Context, record connector.Record) ([]connector.Record, error) {
	below, err := o.gate.Below(ctx, o.conn, record)
	inferred := o.tracker.Inferred()
	if err != nil || len(below) == 0 || inferred == nil {
		return below, err
	}
	target, err := o.gate.Conns.Target(ctx, o.conn)
	if err != nil {
		return nil, err
	}
	for _, inner := range below {
		if !inferred.Claims.Of(target.Identify(ctx, inner)).IsFree() {
			return nil, &connector.InUse{Err: fmt.Errorf("%s cannot be deleted, as it holds %s, which the source still has", record.Place, inner.Place)}
		}
	}
	return below, nil
}

// spareIfClaimed ends the step if an inferred delete has found an entry that must stay.
func (o operation) spareIfClaimed(ctx context.Context, inferred *leavers.InferredDelete, link connector.Link, match connector.Record) error {
	target, err := o.gate.Conns.Target(ctx, o.conn)
	if err != nil {
		return err
	}
	var spared *leavers.Spared
	err = o.gate.WithRules(ctx, o.conn, func(ctx context.Context) error {
		spared = inferred.Spare(ctx, target, match)
		return nil
	})
	if spared == nil {
		return err
	}
	o.counts(o.step).Unchanged++
	o.tracker.NoteSpared(o.step)
	spared.Name = fmt.Sprintf("%s: %s", o.step.Label, link)
	o.scope.Logger.Info(spared.Name + " " + spared.Why)
	if spared.Waits {
		o.gate.Unit.Then(unit.Effect{Done: func(*unit.Unit) error {
			inferred.Spares.Add(spared)
			return nil
		}})
	}
	return errs.First(err, errStepOver)
}

func (o operation) remove(ctx context.Context, link connector.Link, target connector.Record, below []connector.Record) error {
	if err := o.learnReference(ctx, target.Entry); err != nil {
		return err
	}
	if err := o.hook(ctx, o.step, hooks.BeforeDelete); err != nil {
		return err
	}
	for _, inner := range below {
		if _, err := o.gate.Apply(ctx, o.conn, connector.Change{Operation: entry.Delete, Target: inner}); err != nil {
			return err
		}
	}
	if _, err := o.gate.Apply(ctx, o.conn, connector.Change{Operation: entry.Delete, Target: target, Link: link}); err != nil {
		return err
	}
	if err := o.unlink(ctx); err != nil {
		return err
	}
	return o.hook(ctx, o.step, hooks.AfterDelete)
}

// unlink ends the claim of a row that stays in its source, and has asked for its entry's delete. The target may give that ID to another.
func (o operation) unlink(ctx context.Context) error {
	if len(o.tracker.Rows()) == 0 || o.tracker.Inferred() != nil {
		return nil
	}
	target, err := o.gate.Conns.Target(ctx, o.conn)
	if err == nil {
		o.tracker.Unlinked(target)
	}
	return err
}
