package exec

import (
	"context"
	"errors"
	"io"

	"github.com/loopline/loopline/assemblyline/internal/commit"
	"github.com/loopline/loopline/assemblyline/internal/delta"
	"github.com/loopline/loopline/assemblyline/internal/program"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/hooks"
	"github.com/loopline/loopline/internal/settings"
	"github.com/loopline/loopline/parsers"
)

// reading is one pass of the feed or of a Connector Loop through its source.
type reading struct {
	step     *program.Step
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
		r.position = commit.Source{Step: s.Label, Identity: settings.FormerIdentity(c.settings)}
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

func (f *fiber) storeName(ctx context.Context, s *program.Step) (string, error) {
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
