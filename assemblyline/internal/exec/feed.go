package exec

import (
	"context"
	"errors"

	"github.com/loopline/loopline/assemblyline/internal/errs"
	"github.com/loopline/loopline/assemblyline/internal/lanes"
	"github.com/loopline/loopline/assemblyline/internal/program"
	"github.com/loopline/loopline/assemblyline/internal/source"
	"github.com/loopline/loopline/hooks"
)

const errLimit errs.Control = "the limit was reached"

// feeder reads the feed's iterators one after another, and hands each entry to the driver.
type feeder struct {
	*driver
	sweeper *sweeper
	// taken counts the entries towards the run's limit.
	taken int
}

// run returns nil if the run may go on to its inferred deletes.
func (d *feeder) run(ctx context.Context) error {
	err := d.readAll(ctx)
	if err == nil || errors.Is(err, errLimit) {
		err = errs.First(d.catchUp(ctx), err)
	}
	if err == nil || errors.Is(err, errLimit) || errors.Is(err, errs.EndOfRun) {
		err = errs.First(d.chooser.conclude(d.Logger), err)
	}
	// A limit of the caller's withholds the deletes even if the feed is shorter.
	if errors.Is(err, errLimit) || d.Limit > 0 && !d.Preview || len(d.Only) > 0 {
		d.tracker.Evidence.NotWhole("the run was limited to some of the feed", true)
	}
	if errors.Is(err, errs.EndOfRun) {
		if len(d.line.Feed) > 0 {
			d.tracker.Evidence.NotWhole("the line left its feed before the end", false)
		}
		return d.closeLanes(ctx, nil)
	}
	if errors.Is(err, errLimit) {
		return nil
	}
	return err
}

func (d *feeder) readAll(ctx context.Context) error {
	if len(d.line.Feed) == 0 {
		if err := d.take(ctx, &source.Item{}); err != nil {
			return err
		}
		if err := d.catchUp(ctx); err != nil || d.Input != nil || !d.Stopped() {
			return err
		}
		return d.interrupted(ctx)
	}
	for _, s := range d.line.Feed {
		// The new source may hold what the earlier ones' cycles wrote, unless those are only being gathered.
		if d.dispatcher == nil || !d.dispatcher.Gathers() {
			if err := d.catchUp(ctx); err != nil {
				return err
			}
		}
		if err := d.read(ctx, s); err != nil {
			return err
		}
	}
	return nil
}

// read reads one iterator to its end.
func (d *feeder) read(ctx context.Context, s *program.Step) (err error) {
	d.at, d.trail = s, d.trail[:0]
	r, err := startReading(ctx, d.fiber, d.gate.Conns.Of(s))
	if err != nil {
		return d.apart(ctx, s, false, func() error { return d.offer(ctx, s, loopEnder{err, s}) })
	}
	pump := lanes.StartPump(ctx, r, d.progress)
	defer func() {
		if s.NeedsDraining {
			d.failedUncancelled = errs.IsFailure(err) && ctx.Err() == nil
			pump.Drain(ctx, d.Stop)
		}
		err = errs.First(err, d.blame(s, pump.Stop()))
	}()
	d.gate.Lookups.Forecast = &forecast{Reading: r, f: d.fiber}
	defer func() { d.gate.Lookups.Forecast = nil }()
	chunked := newChunked(d, r)
	var it source.Item
	for !it.EndsSource() {
		if err := d.await(ctx, r, pump); err != nil {
			return err
		}
		if took, err := chunked.take(ctx); err != nil {
			return err
		} else if took {
			continue
		}
		it = source.Item{}
		it.From = r
		if r.PutOff() {
			continue
		} else if len(r.Queue) > 0 {
			it.Arrival = r.Queue[0]
			r.Drop()
		}
		if err := d.takeNext(ctx, &it); err != nil {
			return err
		}
	}
	if err := d.window.close(ctx); err != nil {
		return err
	}
	d.sweeper.feedEnded(r, d.counts(s).Read > 0)
	return nil
}

func (d *feeder) takeNext(ctx context.Context, it *source.Item) error {
	r := it.From
	counts, endsBurst := it.Entry != nil || it.Err != nil || r.Iterator == nil, it.Progress != nil && it.Progress.EndsBurst
	if err := d.take(ctx, it); err != nil || it.EndsSource() {
		return err
	}
	if counts {
		d.taken++
	}
	switch {
	case d.Limit > 0 && d.taken == d.Limit, endsBurst && len(d.Only) > 0:
		return errLimit
	case endsBurst && d.Limit == 0:
		return d.sweeper.burstEnded(ctx, r)
	default:
		return nil
	}
}

// await waits until the reading has an arrival. If that is slow to come, the work so far is made durable first.
func (d *feeder) await(ctx context.Context, r *source.Reading, pump *lanes.Pump) error {
	if err := d.interrupted(ctx); err != nil || len(r.Queue) > 0 || r.Step.Hooks[hooks.Override] != nil {
		return err
	}
	for arrived := pump.Collect(ctx); !arrived; arrived = pump.Await(ctx, d.Stop, d.dispatcher != nil) {
		if err := errs.First(d.idle(ctx), d.interrupted(ctx)); err != nil {
			return err
		}
	}
	return d.interrupted(ctx)
}
