// Package source has the passes of the feed and of Connector Loops through their sources, and the entries that they give.
package source

import (
	"context"
	"io"
	"sync/atomic"

	"github.com/loopline/loopline/assemblyline/internal/delta"
	"github.com/loopline/loopline/assemblyline/internal/errs"
	"github.com/loopline/loopline/assemblyline/internal/program"
	"github.com/loopline/loopline/assemblyline/internal/rejects"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/internal/ability"
	"github.com/loopline/loopline/internal/convert"
	"github.com/loopline/loopline/internal/store"
	"github.com/loopline/loopline/parsers"
)

// Reading is one pass through a source.
type Reading struct {
	Step *program.Step
	// Iterator is nil for a loop with a link, and where a hook overrides the read.
	Iterator connector.Iterator
	// Position is where a step with resume stores its marks, and Delta the pass of one with a snapshot.
	Position store.Key
	Delta    *delta.Reading
	// Retry is set if the source is the line's own rejects.
	Retry *rejects.File
	// Columns are set before the first arrival is handed over.
	Columns []string
	// Survey is set if a clear may depend on what the whole source has. SharesTransaction means that reading must take its turn.
	Survey            *Survey
	SharesTransaction bool
	// Marks has the decimal marks that its files have shown.
	Marks convert.Columns[MarkKey]
	// LearnsMarks means that Marks also has the source's own columns, from all their rows.
	LearnsMarks bool
	MarkColumns MarkColumns
	// Midway means that the pass lacks earlier rows, which another run or another process has read.
	Midway bool

	// Tabled is set if the source may hold several tables, of which the deletes must know.
	Tabled ability.Tabled
	// Place is where the source is, if Tabled is set.
	Place program.Target
	// Groups is set if the entries are groups.
	Groups Groups
	// Headers is filled if the source is a file and the line has errors.report.
	Headers Headers

	// Queue has what has been read ahead. Fill tries to make it that long, and is nil if the source must not be read ahead.
	Queue []Arrival
	Fill  func(ctx context.Context, length int)
	// Inferred has the deletes that a change feed has inferred, which wait until the run has seen everything.
	Inferred []Arrival
	// Outer is set once a loop's pass has ended.
	Outer *Outer

	taken   int
	started bool
	// concluded means that none of its rows can fail any more.
	concluded atomic.Bool
}

// Groups knows the records that a reading's groups were made of.
type Groups interface {
	Rows(group connector.Record) []errs.Row
}

// MarkKey stands for a column of one file, by the map item that converts it, or else by its own name.
type MarkKey struct {
	File, Item, Column string
	Step               int
}

// Arrival is what one read gave.
type Arrival struct {
	connector.Record
	Err error
}

// End is the arrival that ends a source which was read whole.
func End() Arrival { return Arrival{Err: io.EOF} }

// EndsSource reports whether nothing follows: the source has ended, or is broken.
func (a *Arrival) EndsSource() bool { return a.Err != nil && !errs.Is[*parsers.BadRecord](a.Err) }

// IsEnd is true for io.EOF itself. An error that wraps it comes from a source that was cut off.
func (a *Arrival) IsEnd() bool { return a.Err == io.EOF } //nolint:errorlint // see above

// Read makes one call of the iterator.
func (r *Reading) Read(ctx context.Context) Arrival {
	record, err := r.Iterator.Next(ctx)
	if columned, ok := r.Iterator.(parsers.Columned); ok && !r.started {
		r.Columns = columned.Columns()
	}
	r.started = true
	return Arrival{record, err}
}

// Pop takes the first arrival out of the queue.
func (r *Reading) Pop() Arrival {
	next := r.Queue[0]
	r.Drop()
	return next
}

// Drop is Pop for a caller that has the arrival already.
func (r *Reading) Drop() {
	clear(r.Queue[:1])
	r.Queue = r.Queue[1:]
	r.taken++
}

// Taken returns the number of arrivals that have left the queue.
func (r *Reading) Taken() int { return r.taken }

// Unread returns the part of the source that has not left the queue, or 0 if its size is unknown.
func (r *Reading) Unread() float64 {
	sizer, ok := r.Iterator.(connector.Sizer)
	if !ok || r.taken == 0 {
		return 0
	}
	read := sizer.Fraction()
	if read < 0 {
		return 0
	}
	return 1 - read*float64(r.taken)/float64(r.taken+len(r.Queue))
}

// PutOff sets the queue's first arrival aside if it is an inferred delete, and reports whether it was one.
func (r *Reading) PutOff() bool {
	if len(r.Queue) == 0 || r.Queue[0].Progress == nil || !r.Queue[0].Progress.Inferred {
		return false
	}
	r.Inferred = append(r.Inferred, r.Pop())
	return true
}

// Close ends the pass. The reading may be nil.
func (r *Reading) Close() error {
	if r == nil {
		return nil
	}
	if r.Iterator == nil {
		return nil
	}
	iterator := r.Iterator
	r.Iterator, r.Queue, r.Fill = nil, nil, nil
	return iterator.Close()
}
