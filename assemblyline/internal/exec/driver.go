package exec

import (
	"context"
	"errors"

	"github.com/loopline/loopline/assemblyline/internal/errs"
	"github.com/loopline/loopline/assemblyline/internal/lanes"
	"github.com/loopline/loopline/assemblyline/internal/source"
)

// driver has the main fiber's items run, by the lanes, in a window or one by one, and commits them in groups.
type driver struct {
	*fiber
	// dispatcher and threads are set while the Flow splits.
	dispatcher *lanes.Dispatcher
	threads    []*thread
	window     window
}

// start opens the lanes, if the Flow splits.
func (d *driver) start(ctx context.Context) {
	if d.splits() {
		var all []lanes.Lane
		all, d.threads = newLanes(d.fiber)
		d.dispatcher, d.gate.Alone = lanes.Start(ctx, splitter{d}, d.line.Split, all, statementGrace), false
	}
}

// take runs an item's cycle, and commits the group if that is due. It may overwrite the item.
func (d *driver) take(ctx context.Context, it *source.Item) error {
	var err error
	switch {
	case it.From != nil && it.From.Outer != nil:
		err = d.cycle.run(ctx, it, lateIteration, false, nil)
	case d.dispatcher != nil:
		err = d.dispatcher.Take(ctx, it)
	case d.window.isOpen || d.window.open(d.fiber):
		err = d.window.take(ctx, it)
	default:
		err = d.cycle.run(ctx, it, wholeFlow, false, nil)
	}
	if err != nil {
		return err
	}
	return d.commitIfDue(ctx)
}

// commitIfDue commits a group that is full, or has waited long enough.
func (d *driver) commitIfDue(ctx context.Context) error {
	if !d.gate.Unit.Group.IsDue() {
		return nil
	}
	return d.commit(ctx)
}

func (d *driver) commit(ctx context.Context) error {
	if err := d.window.close(ctx); err != nil {
		return err
	}
	d.supplies.registry.Store(&d.gate.Unit.Ledger)
	return d.gate.Commit()
}

// idle is called while the feed waits. It makes the work so far durable.
func (d *driver) idle(ctx context.Context) error {
	d.gate.Lookups.Forget()
	if d.dispatcher != nil {
		if err := d.dispatcher.Poll(ctx); err != nil {
			return err
		}
	}
	if d.gate.Unit.Group.IsEmpty() && !d.window.isOpen {
		return nil
	}
	return d.commit(ctx)
}

// catchUp finishes and commits all the cycles begun, and gathers the lanes' evidence.
func (d *driver) catchUp(ctx context.Context) error {
	if d.dispatcher != nil {
		if err := d.dispatcher.Drain(ctx); err != nil {
			return err
		}
		for _, t := range d.threads {
			d.tracker.Absorb(t.tracker)
		}
	}
	return d.commit(ctx)
}

// closeLanes ends the lanes after the feed has ended with err, and adds their counts to the main fiber's.
func (d *driver) closeLanes(ctx context.Context, err error) error {
	if d.dispatcher == nil {
		return err
	}
	err = d.dispatcher.Finish(ctx, err)
	for _, t := range d.threads {
		d.tally.Absorb(t.tally)
		d.tracker.Absorb(t.tracker)
	}
	d.dispatcher, d.threads, d.gate.Alone = nil, nil, true
	return err
}

// finish commits the finished cycles, whatever error has ended the feed.
func (d *driver) finish(ctx context.Context, err error) error {
	err = d.closeLanes(ctx, err)
	err = errs.First(d.protect(func() error { return d.window.close(ctx) }), err)
	d.supplies.registry.Store(&d.gate.Unit.Ledger)
	if committed := d.protect(d.gate.Commit); committed != nil {
		err = errors.Join(errs.UnlessEndOfRun(err), committed)
	}
	return err
}
