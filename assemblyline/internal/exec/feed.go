package exec

import (
	"context"
	"errors"
	"fmt"

	"github.com/loopline/loopline/assemblyline/internal/delta"
	"github.com/loopline/loopline/assemblyline/internal/program"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/hooks"
)

const errLimit control = "the limit was reached"

// readFeed reads the feed's iterators one after another, and then passes on the deletes that their snapshots infer. These
// come last, so that an entry that has moved from one source to another is linked before it is missed.
func (f *fiber) readFeed(ctx context.Context) error {
	if f.splits() {
		f.dispatcher = f.startLanes(ctx)
	}
	if len(f.line.Feed) == 0 {
		err := unlessEndOfRun(f.take(ctx, &item{}))
		if err == nil && f.dispatcher != nil {
			err = f.dispatcher.drain(ctx)
		}
		if f.isTrial() {
			f.leftEarly(true, nil, nil)
		}
		if err == nil && f.stopped() && f.Input == nil {
			return interruption{context.Cause(ctx)}
		}
		return err
	}
	var compared []*reading
	left := f.Limit
	for i, s := range f.line.Feed {
		r, err := f.readIterator(ctx, s, &left)
		if errors.Is(err, errLimit) || errors.Is(err, errEndOfRun) {
			f.leftUnread.Store(true)
			f.leftEarly(errors.Is(err, errLimit), f.line.Feed[i:], compared)
			return nil
		} else if err != nil {
			return err
		}
		if r.delta != nil {
			compared = append(compared, r)
		}
	}
	if f.isTrial() {
		f.leftEarly(true, nil, compared)
		return nil
	}
	return f.passDeletes(ctx, compared)
}

// isTrial reports whether the run has a limit of its caller's. It then infers no deletes, even if the feed is shorter.
func (r *run) isTrial() bool { return r.Limit > 0 && !r.Preview }

// leftEarly withholds all deletes, because the feed was not read to its end.
func (f *fiber) leftEarly(byLimit bool, unfinished []*program.Step, compared []*reading) {
	reason := "the line left its feed before the end"
	if byLimit {
		reason = "the run was limited to some of the feed"
	}
	f.withholdPrunes(f.line.Root, reason, byLimit)
	for _, r := range compared {
		unfinished = append(unfinished[:len(unfinished):len(unfinished)], r.step)
	}
	for _, s := range unfinished {
		if s.Snapshot != nil && s.Snapshot.Deletes {
			f.tally.steps[s.ID].withhold("deletes were withheld because "+reason, byLimit)
		}
	}
}

// readIterator reads one iterator to its end. If the run has a limit, left counts it down.
func (f *fiber) readIterator(ctx context.Context, s *program.Step, left *int) (r *reading, err error) {
	// The new source may hold what the earlier ones' cycles wrote.
	if err := f.catchUp(ctx, false); err != nil {
		return nil, err
	}
	f.at, f.trail = s, f.trail[:0]
	if r, err = f.startReading(ctx, f.steps[s.ID].connection); err != nil {
		return nil, f.apart(ctx, s, func() error { return f.offer(ctx, s, broken{err, s}) })
	}
	source := f.startPump(ctx, r)
	defer func() { err = firstOf(err, f.blame(s, source.stop())) }()
	f.ahead = r
	defer func() { f.ahead = nil }()
	var it item
	for {
		if err := f.interrupted(ctx); err != nil {
			return r, err
		}
		if len(r.queue) == 0 && s.Hooks[hooks.Override] == nil {
			if err := f.awaitFeed(ctx, source); err != nil {
				return r, err
			}
			continue
		}
		if it = (item{from: r}); len(r.queue) > 0 {
			it.arrival = r.pop()
		}
		counts := f.Limit > 0 && (it.Entry != nil || it.err != nil || r.iterator == nil)
		if err := f.take(ctx, &it); err != nil {
			return r, err
		}
		if it.endsSource() {
			return r, f.closeWindow(ctx)
		}
		if counts {
			if *left--; *left == 0 {
				return r, firstOf(f.catchUp(ctx, true), errLimit)
			}
		}
	}
}

// awaitFeed waits for the next entries. If they are slow to come, the work so far is made durable first.
func (f *fiber) awaitFeed(ctx context.Context, source *pump) error {
	if source.collect(ctx, briefWait) {
		return nil
	}
	f.forgetLookups()
	for {
		if f.dispatcher != nil {
			if err := f.dispatcher.poll(ctx); err != nil {
				return err
			}
		}
		if f.group.cycles > 0 || f.window.isOpen {
			if err := f.commitGroup(ctx); err != nil {
				return err
			}
		}
		if err := f.interrupted(ctx); err != nil || source.await(ctx, f.Stop, f.dispatcher != nil) {
			return err
		}
	}
}

// catchUp finishes and commits all the cycles begun. Entries that are being gathered stay so, unless everything is set.
func (f *fiber) catchUp(ctx context.Context, everything bool) error {
	if f.dispatcher != nil && (everything || !f.line.Split.Fibers.All) {
		if err := f.dispatcher.drain(ctx); err != nil {
			return err
		}
	}
	return f.commitGroup(ctx)
}

func (f *fiber) passDeletes(ctx context.Context, compared []*reading) error {
	if len(compared) == 0 {
		return nil
	}
	if err := f.catchUp(ctx, true); err != nil {
		return err
	}
	// Every guard has its say before the first delete.
	f.trail = f.trail[:0]
	pending := make([][]*delta.Change, len(compared))
	for i, r := range compared {
		var err error
		if pending[i], err = f.inferDeletes(r); err != nil {
			return err
		}
	}
	for i, r := range compared {
		for deletes := pending[i]; len(deletes) > 0; {
			items, rest, err := f.lastValues(r, deletes)
			for j := 0; err == nil && j < len(items); j++ {
				err = firstOf(f.take(ctx, &items[j]), f.interrupted(ctx))
			}
			if err = firstOf(err, f.closeWindow(ctx)); err != nil {
				return err
			}
			deletes = rest
		}
		if err := firstOf(f.catchUp(ctx, true), f.finishSnapshot(r)); err != nil {
			return err
		}
	}
	return nil
}

// take runs an item's cycle, and commits the group if that is due. It may overwrite the item.
func (f *fiber) take(ctx context.Context, it *item) error {
	var err error
	switch {
	case f.dispatcher != nil:
		err = f.dispatcher.take(ctx, it)
	case f.window.isOpen || f.openWindow():
		err = f.takeInWindow(ctx, it)
	default:
		err = f.cycle(ctx, it)
	}
	if err != nil {
		return err
	}
	return f.commitIfDue(ctx)
}

// admit makes the cycle's work entry, and reports whether the Flow is to run on it.
func (f *fiber) admit(ctx context.Context, it *item) (bool, error) {
	switch {
	case it.from == nil:
		it.Entry = f.Input
		if f.scope.Work = f.Input.Clone(); f.Input == nil {
			f.scope.Work = entry.New()
		}
		return true, nil
	case it.inferred:
		f.scope.Work, f.scope.Conn = it.Entry.Clone(), nil
		return true, nil
	}
	s := it.from.step
	if len(s.Hooks) > 0 || f.scope.Work == nil || it.err != nil {
		f.scope.Work = entry.New()
	}
	ready, err := f.receive(ctx, it, func() (*entry.Entry, error) { return f.mapFeed(ctx, s) })
	if ready {
		f.trace(s, "", nil, nil)
	}
	if jump := jumpOf(err); jump != nil && jump.Kind == program.Restart {
		err = f.blame(s, fmt.Errorf("%s needs an entry in the Flow, and the feed has not given one yet", jump.Signal.Error()))
	}
	return ready, err
}

func (f *fiber) mapFeed(ctx context.Context, s *program.Step) (*entry.Entry, error) {
	conn := f.scope.Conn
	if len(s.Hooks) == 0 {
		if s.Map.IsIdentity() {
			f.scope.Work = conn
			return conn, nil
		}
		if f.scope.Work = s.Blank.Clone(); conn.Partial {
			f.scope.Work = entry.New()
		}
	}
	if conn.Operation != "" {
		f.scope.Work.Operation, f.scope.Work.Partial = conn.Operation, conn.Partial
	}
	return f.scope.Work, f.mapIntoWork(ctx, s.Map)
}
