// Package stage keeps the rows that wait for the next commit, since a file has no undo and their cycle may yet fail.
package stage

import (
	"errors"
	"slices"

	"github.com/loopline/loopline/assemblyline/internal/errs"
	"github.com/loopline/loopline/assemblyline/internal/tally"
	"github.com/loopline/loopline/assemblyline/internal/unit"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/internal/entrycodec"
	"github.com/loopline/loopline/internal/spool"
)

// MemoryBytes is how much of the rows waits in memory.
const MemoryBytes = 4 << 20

// Rows are one fiber's staged rows. The zero Rows is empty.
type Rows struct {
	// runs describes the rows in order. The first are in the spool, and the rest in recent.
	runs   []rowRun
	spool  spool.Spool
	recent []*entry.Entry
	bytes  int
}

// Kind is where a row goes, and which rollbacks it outlasts.
type Kind struct {
	// Sink is nil in a dry run, which only counts.
	Sink     connector.Sink
	Step     int32
	Survives unit.Survival
	// Replaces is [connector.Traits.Replaces].
	Replaces bool
}

// rowRun is consecutive rows that share their fate.
type rowRun struct {
	Kind
	n       int32
	dropped bool
}

func (r rowRun) continues(earlier rowRun) bool {
	r.n = earlier.n
	return r == earlier
}

// Mark returns the place at which the next part's rows begin.
func (s *Rows) Mark() int { return len(s.runs) }

// Add appends a row. The rows before the mark floor belong to other parts.
func (s *Rows) Add(kind Kind, e *entry.Entry, floor int) error {
	run := rowRun{Kind: kind, n: 1}
	if last := len(s.runs) - 1; last >= floor && run.continues(s.runs[last]) {
		s.runs[last].n++
	} else {
		s.runs = append(s.runs, run)
	}
	if run.Sink == nil {
		return nil
	}
	s.recent = append(s.recent, e)
	s.bytes += entry.Nested(e).Size()
	if s.bytes < MemoryBytes {
		return nil
	}
	var record []byte
	for _, e := range s.recent {
		record = entrycodec.Append(record[:0], e)
		if err := s.spool.Append(record); err != nil {
			return err
		}
	}
	clear(s.recent)
	s.recent, s.bytes = s.recent[:0], 0
	return nil
}

// Keep gives the rows of the part that began at a mark to the part that began at floor.
func (s *Rows) Keep(floor, at int) {
	if at > floor && at < len(s.runs) && s.runs[at].continues(s.runs[at-1]) {
		s.runs[at-1].n += s.runs[at].n
		s.runs = slices.Delete(s.runs, at, at+1)
	}
}

// Drop takes back the rows after a mark, except those whose [unit.Survival] is least or more.
func (s *Rows) Drop(from int, least unit.Survival, counted *tally.Tally) {
	for i := from; i < len(s.runs); i++ {
		run := &s.runs[i]
		if run.dropped || run.Survives >= least {
			continue
		}
		run.dropped = true
		counts := &counted.Steps[run.Step]
		counts.Added -= int(run.n)
		if run.Replaces {
			counts.Unpublished.Added -= int(run.n)
		}
		for n := run.n; n > 0 && run.Sink != nil; n-- {
			run.Sink.Drop()
		}
	}
}

// drain hands over each row that was not dropped, and empties the stage. In a dry run the entry is nil.
func (s *Rows) drain(visit func(run rowRun, e *entry.Entry) error) (err error) {
	defer func() {
		clear(s.recent)
		clear(s.runs)
		s.runs, s.recent, s.bytes = s.runs[:0], s.recent[:0], 0
		err = errors.Join(err, s.spool.Close())
	}()
	spooled, recent := s.spool.Len(), s.recent
	for _, run := range s.runs {
		for range run.n {
			var e *entry.Entry
			switch {
			case run.Sink == nil:
			case spooled == 0:
				e, recent = recent[0], recent[1:]
			default:
				spooled--
				if e, err = s.unspool(); err != nil {
					return err
				}
			}
			if !run.dropped {
				if err := visit(run, e); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (s *Rows) unspool() (*entry.Entry, error) {
	record, err := s.spool.Next()
	if err != nil {
		return nil, err
	}
	return entrycodec.Decode(record)
}

// MoveTo appends all the rows to others, in the part that began at floor.
func (s *Rows) MoveTo(other *Rows, floor int) error {
	return errs.Fatal(s.drain(func(run rowRun, e *entry.Entry) error { return other.Add(run.Kind, e, floor) }))
}

// Write gives each row to its sink, and empties the stage.
func (s *Rows) Write() error {
	return s.drain(func(run rowRun, e *entry.Entry) error {
		if run.Sink == nil {
			return nil
		}
		return run.Sink.Write(e)
	})
}
