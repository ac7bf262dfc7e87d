package exec

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/cespare/xxhash/v2"

	"github.com/loopline/loopline/assemblyline/internal/program"
)

// minOutstanding is how far, at least, the feed may run ahead of the oldest entry that is not done.
const minOutstanding = 10_000

// lane runs batches, one at a time, on a thread or in another process.
type lane interface {
	// open gets the lane ready, and close ends it. Close is called whatever came before.
	open(ctx context.Context) error
	close(ctx context.Context) error
	// run takes the items through the steps after flowControl, commits them, and sets each one's outcome. It leaves
	// abandoned those that it did not commit, as it must once halted reports true. Its error ends the run.
	run(ctx context.Context, batch []*item, halted func() bool) error
	// counts returns the fiber whose tally has what the lane has done.
	counts() *fiber
}

// dispatcher deals the main fiber's entries to the lanes, and concludes them in the feed's order.
type dispatcher struct {
	main  *fiber
	split *program.Step
	lanes []lane
	// queues has one channel for each lane, or one that they all share. filling has the batch being gathered for each.
	queues  []chan []*item
	filling [][]*item
	results chan batchResult
	running sync.WaitGroup
	cancel  context.CancelFunc
	halted  atomic.Bool

	// waiting has the items not yet concluded, in order, and out counts the batches that lanes have.
	waiting []*item
	out     int
	// blocked means that an item was not done, so that the position must stay before it.
	blocked bool
	err     error
}

type batchResult struct {
	batch []*item
	err   error
}

func (f *fiber) startLanes(ctx context.Context) *dispatcher {
	split := f.line.Split
	d := &dispatcher{main: f, split: split, lanes: f.newLanes()}
	d.results = make(chan batchResult, 2*len(d.lanes))
	d.queues = make([]chan []*item, 1)
	if split.Expr != nil || split.Fibers.All {
		d.queues = make([]chan []*item, len(d.lanes))
	}
	for i := range d.queues {
		// With a key, a little slack keeps one busy lane from starving the others.
		d.queues[i] = make(chan []*item, min(len(d.queues)-1, 1)*max(1, 64/split.Fibers.Batch))
	}
	d.filling = make([][]*item, len(d.queues))
	ctx, d.cancel = context.WithCancel(ctx)
	for i, lane := range d.lanes {
		d.running.Go(func() { d.serve(ctx, lane, d.queues[i%len(d.queues)]) })
	}
	return d
}

func (d *dispatcher) serve(ctx context.Context, lane lane, queue <-chan []*item) {
	halted := func() bool { return d.halted.Load() || d.main.stopped() }
	report := func(batch []*item, err error) {
		if err != nil {
			d.halted.Store(true)
		}
		if batch != nil || err != nil {
			d.results <- batchResult{batch, err}
		}
	}
	report(nil, lane.open(ctx))
	for batch := range queue {
		for _, it := range batch {
			it.outcome = abandoned
		}
		var err error
		if !halted() {
			err = lane.run(ctx, batch, halted)
		}
		report(batch, err)
	}
	report(nil, lane.close(d.main.closing))
}

// prepare ends the main fiber's part of a cycle.
func (d *dispatcher) prepare(ctx context.Context, it *item) error {
	f := d.main
	if d.split.Expr != nil {
		f.at = d.split
		key, err := f.eval(ctx, d.split.Expr)
		if err != nil {
			return f.blame(d.split, err)
		}
		// Keys that a target may take as equal must meet in one lane.
		it.lane = int(xxhash.Sum64String(looseKey(key.String())) % uint64(len(d.queues)))
	}
	for _, copier := range f.line.Copiers {
		if columns := f.columnsOf(copier); columns != nil && copier.Verb != program.Iterate {
			if it.copied == nil {
				it.copied = map[int][]string{}
			}
			it.copied[copier.ID] = columns
		}
	}
	it.work, it.outcome = f.scope.Work, handed
	if f.scope.Runtime != nil {
		it.work = it.work.Clone() // a script on this fiber may have kept it
	}
	f.scope.Work, f.scope.Conn = nil, nil
	return nil
}

// putOffEffects lets what follows from the main fiber's part of a cycle, such as a loop's snapshot, wait for the rest.
func (f *fiber) putOffEffects(it *item) {
	f.journal = slices.DeleteFunc(f.journal, func(e effect) bool {
		waits := e.done != nil && !e.lasting
		if waits {
			it.effects = append(it.effects, e)
		}
		return waits
	})
}

// resumeEffects does what was put off, if the item's cycle has committed.
func (f *fiber) resumeEffects(it *item) error {
	if len(it.effects) == 0 || it.outcome != committed {
		return nil
	}
	f.journal, f.this.tainted = append(f.journal, it.effects...), it.tainted
	return f.finishEffects()
}

// take runs the main fiber's part of an item's cycle, and hands the rest to a lane.
func (d *dispatcher) take(ctx context.Context, it *item) error {
	kept := new(*it)
	err := d.main.cycle(ctx, kept)
	it.err = kept.err
	d.waiting = append(d.waiting, kept)
	if kept.returned = kept.outcome != handed; kept.returned || err != nil {
		return firstOf(err, d.concludeReturned())
	}
	d.filling[kept.lane] = append(d.filling[kept.lane], kept)
	if d.split.Fibers.All {
		return nil
	}
	if len(d.filling[kept.lane]) >= d.split.Fibers.Batch {
		d.send(ctx, kept.lane)
	}
	for d.err == nil && len(d.waiting) > max(minOutstanding, 4*len(d.lanes)*d.split.Fibers.Batch) {
		d.sendAll(ctx)
		if d.out == 0 {
			break
		}
		d.receive(ctx, <-d.results)
	}
	return d.err
}

// send hands a lane its batch, and meanwhile takes in what others have finished.
func (d *dispatcher) send(ctx context.Context, lane int) {
	batch := d.filling[lane]
	d.filling[lane] = nil
	if len(d.main.levels[0].writes) > 0 {
		// What hooks wrote on the main fiber would lock the lanes out.
		d.fail(d.main.commit())
	}
	if len(batch) > 0 {
		d.fail(d.main.doubtBeforeHandingOver(batch))
	}
	for len(batch) > 0 {
		select {
		case d.queues[lane] <- batch:
			d.out++
			return
		case result := <-d.results:
			d.receive(ctx, result)
		}
	}
}

func (d *dispatcher) sendAll(ctx context.Context) {
	if d.split.Fibers.All {
		rest := d.filling[0]
		for i := range d.filling {
			share := (len(rest) + len(d.filling) - i - 1) / (len(d.filling) - i)
			d.filling[i], rest = rest[:share], rest[share:]
		}
	}
	for lane := range d.filling {
		d.send(ctx, lane)
	}
}

func (d *dispatcher) receive(ctx context.Context, result batchResult) {
	if result.batch != nil {
		d.out--
	}
	for _, it := range result.batch {
		it.returned = true
	}
	d.fail(result.err)
	d.fail(d.concludeReturned())
	d.fail(d.main.commitIfDue(ctx))
}

// fail halts the lanes at the first error. Their cycles in hand get a moment to finish.
func (d *dispatcher) fail(err error) {
	if err == nil || d.err != nil && !errors.Is(d.err, errEndOfRun) {
		return
	}
	d.err = err
	d.halted.Store(true)
	if !errors.Is(err, errEndOfRun) && !is[interruption](err) {
		d.main.cutOff(d.cancel)
	}
}

func (d *dispatcher) concludeReturned() error {
	f := d.main
	for len(d.waiting) > 0 && d.waiting[0].returned {
		it := d.waiting[0]
		d.waiting[0], d.waiting = nil, d.waiting[1:]
		d.blocked = d.blocked || it.outcome == abandoned || it.outcome == stopping
		if it.outcome == abandoned && it.work != nil {
			f.tally.cycles--
		}
		if it.number != 0 || it.Progress != nil {
			f.group.add(f.line.CommitAfter)
		}
		if err := firstOf(f.resumeEffects(it), f.conclude(it, !d.blocked)); err != nil {
			return fatal{err}
		}
	}
	return nil
}

// poll is called while the feed waits: batches that are not full go out, and finished ones come in.
func (d *dispatcher) poll(ctx context.Context) error {
	if !d.split.Fibers.All {
		d.sendAll(ctx)
	}
	for len(d.results) > 0 {
		d.receive(ctx, <-d.results)
	}
	return d.err
}

// drain waits until every entry so far is done.
func (d *dispatcher) drain(ctx context.Context) error {
	d.sendAll(ctx)
	for d.out > 0 {
		d.receive(ctx, <-d.results)
	}
	if d.blocked && d.err == nil {
		d.fail(interruption{context.Cause(ctx)})
	}
	return d.err
}

// finish ends the lanes after the feed has ended with err, and adds their counts to the main fiber's.
func (d *dispatcher) finish(ctx context.Context, err error) error {
	defer d.cancel()
	f := d.main
	// Entries before the one that stopped the feed are still owed their cycles, unless they were only being gathered.
	if err != nil && d.split.Fibers.All {
		d.halted.Store(true)
	}
	_ = d.drain(ctx) // its error is d.err
	for _, queue := range d.queues {
		close(queue)
	}
	go func() {
		d.running.Wait()
		close(d.results)
	}()
	for result := range d.results {
		d.receive(ctx, result)
	}
	for _, lane := range d.lanes {
		f.absorb(lane.counts())
	}
	f.dispatcher = nil
	if errors.Is(d.err, errEndOfRun) {
		f.leftEarly(false, f.line.Feed, nil)
	}
	return firstOf(unlessEndOfRun(err), d.err)
}
