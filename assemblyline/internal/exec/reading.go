package exec

import (
	"context"
	"errors"
	"io"

	"github.com/loopline/loopline/assemblyline/internal/commit"
	"github.com/loopline/loopline/assemblyline/internal/delta"
	"github.com/loopline/loopline/assemblyline/internal/plan"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/hooks"
	"github.com/loopline/loopline/internal/settings"
	"github.com/loopline/loopline/parsers"
)

// reading is one pass of the feed or of a Connector Loop through its source.
type reading struct {
	step     *plan.Step
	iterator connector.Iterator
	position commit.Source
	delta    *delta.Reading
	// incomplete says why the entries seen may not be all that there are.
	incomplete string

	// queue has what has been read ahead. fill tries to make it that long, and is nil if the source must not be read ahead.
	queue []arrival
	fill  func(ctx context.Context, length int)
	taken int
	// columns are set before the first arrival is handed over.
	columns []string
	started bool
}

// arrival is what one read gave.
type arrival struct {
	connector.Record
	err error
}

// item is an arrival on its way through a cycle or an iteration.
type item struct {
	arrival
	from *reading
	// number is the cycle's, or 0 if the item has not become one.
	number   int
	outcome  outcome
	change   *delta.Change
	sighting delta.Sighting
	// inferred marks a delete that a snapshot inferred, whose Entry has the last values.
	inferred bool
	// unread means that a hook left before the item's turn had come.
	unread bool

	// What a cycle brings from the main fiber to a lane and back.
	work     *entry.Entry
	lane     int
	tainted  bool
	trouble  error
	found    []delta.Fingerprint
	redoable bool
	returned bool
	// copied has the columns of the sources that were copied into work on the way, by their steps' IDs.
	copied map[int][]string
	// effects follow from the main fiber's part of the cycle, once the lane has committed the rest.
	effects []effect

	memo *memo
}

// passes reports whether the source's position moves past the item.
func (it *item) passes() bool {
	return it.outcome == committed || (it.outcome == skipped || it.outcome == failed) && !it.Progress.Again
}

// mayTakeOver reports whether the item is a change that may link to the entry of a key that has gone.
func (it *item) mayTakeOver() bool { return it.change != nil && it.change.Operation != entry.Delete }

func (a arrival) endsSource() bool { return a.err != nil && !is[*parsers.BadRecord](a.err) }

// isEnd is true for io.EOF itself. An error that wraps it comes from a source that was cut off.
func (a arrival) isEnd() bool { return a.err == io.EOF } //nolint:errorlint // see above

// startReading begins a pass. For a loop with a link, the caller then fills the queue.
func (f *fiber) startReading(ctx context.Context, c *connection) (*reading, error) {
	s := c.step
	r := &reading{step: s}
	if s.Snapshot != nil {
		name, err := f.storeName(ctx, s)
		if err != nil {
			return nil, err
		}
		snapshot, err := f.snapshot(ctx, s, name)
		if err != nil {
			return nil, err
		}
		r.delta = snapshot.Read(s.Snapshot.Key, s.Snapshot.Ignore)
	}
	if s.Link != nil || s.Hooks[hooks.Override] != nil {
		return r, nil
	}
	var from connector.Position
	if s.Resume != nil {
		r.position = commit.Source{Step: s.Label, Identity: settings.Identity(c.settings)}
		marks, err := f.position(ctx, r.position)
		if err != nil {
			return nil, err
		}
		from = connector.Position{Marks: marks, Guard: func(deletes, entries int) error {
			return f.guard(*s.Resume, deletes, entries, false)
		}}
	}
	return r, f.use(ctx, c, reads, func(ctx context.Context) (err error) {
		if s.Resume != nil {
			r.iterator, err = c.conn.(connector.Resumer).Resume(ctx, from)
		} else {
			r.iterator, err = c.conn.(connector.Iterable).Iterate(ctx)
		}
		if _, own := r.iterator.(parsers.Columned); err == nil && !own && has[parsers.Columned](c.conn) {
			r.columns = c.conn.(parsers.Columned).Columns()
		}
		return err
	})
}

func (f *fiber) storeName(ctx context.Context, s *plan.Step) (string, error) {
	if s.Snapshot.Store == nil {
		return "", nil
	}
	name, err := f.eval(ctx, s.Snapshot.Store)
	if err == nil && name.IsEmpty() {
		err = errors.New("the delta's store is empty, so it is not known which snapshot to compare with")
	}
	return name.String(), err
}

// read makes one call of the iterator.
func (r *reading) read(ctx context.Context) arrival {
	record, err := r.iterator.Next(ctx)
	if columned, ok := r.iterator.(parsers.Columned); ok && !r.started {
		r.columns = columned.Columns()
	}
	r.started = true
	return arrival{record, err}
}

func (r *reading) pop() arrival {
	next := r.queue[0]
	r.queue[0] = arrival{}
	r.queue = r.queue[1:]
	r.taken++
	return next
}

func (r *reading) close() error {
	iterator := r.iterator
	if r.iterator = nil; iterator == nil {
		return nil
	}
	return iterator.Close()
}

// receive takes an item through its iterator's hooks, map and snapshot, and reports whether it goes on to the steps.
// The bring function maps scope.Conn into work, and returns the entry that a snapshot compares.
func (f *fiber) receive(ctx context.Context, it *item, bring func() (*entry.Entry, error)) (ready bool, err error) {
	s := it.from.step
	f.at, f.steps[s.ID].columns = s, it.from.columns
	for {
		ready, err = f.present(ctx, it, bring)
		if err == nil {
			return ready, nil
		}
		if err = f.blame(s, err); isFailure(err) && !it.isEnd() {
			f.notComplete(it.from, "a bad record: "+err.Error(), it.sighting == 0)
		}
		err = f.offer(ctx, s, err)
		if !jumps(err, plan.Retry, s) || it.sighting != 0 {
			break
		}
		if err = f.mayRepeat(jumpOf(err)); err != nil {
			break
		}
	}
	if jump := jumpOf(err); jump != nil && it.sighting == 0 && it.err == nil && it.from.delta != nil {
		f.sightAnyway(it, bring)
	}
	if jumps(err, plan.Ignore, s) || jumps(err, plan.Retry, s) {
		f.noteTrouble(err)
		err = nil
	}
	if it.unread {
		it.outcome = abandoned
	} else if jumpOf(err) == nil {
		it.outcome = skipped
	}
	return false, err
}

func (f *fiber) present(ctx context.Context, it *item, bring func() (*entry.Entry, error)) (bool, error) {
	r, s := it.from, it.from.step
	after := hooks.AfterGetNext
	switch {
	case it.Entry == nil && it.err == nil && s.Hooks[hooks.Override] == nil:
		return false, nil
	case s.Hooks[hooks.Override] != nil:
		if err := f.readByOverride(ctx, it); err != nil {
			return false, err
		}
	case s.Link != nil:
		after, f.scope.Current = hooks.AfterLookup, it.Entry
	default:
		if err := f.blame(s, f.hook(ctx, s, hooks.BeforeGetNext)); err != nil {
			jump := jumpOf(err)
			it.unread = jump != nil && (jump.Kind == plan.EndRun || s.Verb == plan.Loop && jump.Kind != plan.Ignore && !jumps(err, plan.Continue, s))
			return false, err
		}
	}
	switch {
	case it.isEnd():
		f.scope.Conn, f.scope.Current = nil, nil
		return false, f.hook(ctx, s, hooks.OnEndOfData)
	case it.endsSource():
		return false, brokenSource(s, it.err)
	case it.err != nil:
		return false, it.err
	}
	if s.Link == nil {
		f.tally.steps[s.ID].Read++
	}
	if f.scope.Conn = it.Entry; f.mustKeep(it) {
		f.scope.Conn = it.Entry.Clone()
	}
	if err := f.hook(ctx, s, after); err != nil {
		return false, err
	}
	mapped, err := bring()
	if err == nil && r.delta != nil {
		if it.change, it.sighting, err = r.delta.Compare(mapped); it.change == nil {
			return false, err
		}
		f.scope.Work.Operation = it.change.Operation
	}
	if err == nil {
		err = f.hook(ctx, s, hooks.OnSuccess)
	}
	return err == nil, err
}

// brokenSource fails the run for a feed, and for a loop whatever encloses it.
func brokenSource(s *plan.Step, cause error) error {
	if s.Verb == plan.Iterate {
		return fatal{broken{cause, s}}
	}
	return broken{cause, s}
}

// mustKeep reports whether the feed's entry may be needed as it came, after the cycle has changed it.
func (f *fiber) mustKeep(it *item) bool {
	return it.from.step.Verb == plan.Iterate && f.line.ChangesWork && (f.window.live || f.showsEntries())
}

func (r *run) showsEntries() bool { return r.line.Rejects != "" || r.Watch.Failure != nil }

// readByOverride lets the hook fill conn in place of a read. If it leaves that empty, the data has ended.
func (f *fiber) readByOverride(ctx context.Context, it *item) error {
	s := it.from.step
	if err := f.barrier(ctx); err != nil {
		return err
	}
	f.scope.Conn = entry.New()
	err := f.hook(ctx, s, hooks.Override)
	if it.Entry = f.scope.Conn; len(it.Entry.Names()) == 0 && s.Verb == plan.Iterate {
		it.Entry = f.scope.Work
	}
	if err = f.blame(s, err); isFailure(err) {
		return brokenSource(s, err)
	} else if err == nil && len(it.Entry.Names()) == 0 {
		it.err = io.EOF
	}
	return err
}

// sightAnyway tells the snapshot of an entry that a hook turned away before it was compared: it has not left the source.
func (f *fiber) sightAnyway(it *item, bring func() (*entry.Entry, error)) {
	if it.unread || it.Entry == nil {
		return
	}
	f.scope.Conn = it.Entry.Clone()
	mapped, err := bring()
	if err == nil {
		_, it.sighting, err = it.from.delta.Compare(mapped)
	}
	if err != nil {
		f.notComplete(it.from, "a bad record: "+err.Error(), true)
	}
}

// notComplete records that entries may have been missed. With unseen set, that holds for the reading's own snapshot too.
func (f *fiber) notComplete(r *reading, reason string, unseen bool) {
	if unseen && r.incomplete == "" {
		r.incomplete = reason
	}
	f.withholdPrunes(r.step, r.step.Label+" met "+reason, false)
}

// inferDeletes returns the deletes of a pass that has ended, once the guard has allowed them.
func (f *fiber) inferDeletes(r *reading) ([]*delta.Change, error) {
	s := r.step
	if r.delta == nil || !s.Snapshot.Deletes {
		return nil, nil
	}
	if r.incomplete != "" {
		f.tally.steps[s.ID].withhold("deletes were withheld after "+r.incomplete, false)
		return nil, nil
	}
	f.links.Add(r.delta.TakenOver()...)
	missing := r.delta.Missing()
	return missing, f.blame(s, f.guard(s.Snapshot.Guard, len(missing), r.delta.Known, r.delta.Count == 0))
}

// lastValues turns the first few of the deletes into items, and returns the rest.
func (f *fiber) lastValues(r *reading, deletes []*delta.Change) (items []item, rest []*delta.Change, err error) {
	const atOnce = 500
	deletes, rest = deletes[:min(atOnce, len(deletes))], deletes[min(atOnce, len(deletes)):]
	records, err := r.delta.LastValues(f.statements, f.store, deletes)
	if err != nil {
		return nil, nil, f.blame(r.step, fatal{err})
	}
	for i, record := range records {
		if record.Entry != nil {
			items = append(items, item{arrival: arrival{Record: record}, from: r, change: deletes[i], inferred: true})
		}
	}
	return items, rest, nil
}

// finishSnapshot ends a complete pass, whose changes have all been concluded.
func (f *fiber) finishSnapshot(r *reading) error {
	var save delta.Save
	r.delta.Finish(&save)
	return f.ledger.Save(r.delta.Snapshot, save)
}
