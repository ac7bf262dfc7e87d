// Package plan holds a saved dry run: the changes that a line would make, for a person to review.
//
// Line.Plan of package assemblyline makes a [Plan], and Line.Apply makes its changes and no others.
package plan

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"iter"
	"slices"
	"sync/atomic"

	"github.com/loopline/loopline/entry"
)

// Plan is a list of changes with their totals. It keeps the changes in a file, and must be closed. It is safe for concurrent use.
type Plan struct {
	Summary
	// reasons has those that the changes refer to, by their numbers from 1.
	reasons  []string
	sections [sectionCount]*io.SectionReader
	closers  []io.Closer
	closed   atomic.Bool
}

var errClosed = errors.New("the plan is closed")

// The sections of a plan, in order.
const (
	deletes = iota
	refused
	withheld
	marks
	others
	sectionCount
)

// Filter chooses among a plan's changes. The zero Filter takes all.
type Filter struct {
	// Step and Operation, if set, must be the change's.
	Step      string
	Operation entry.Operation
	// From starts at the change with that [Change.Position], without reading those before it.
	From int64
	// Skip passes over so many of the chosen changes, and Limit, unless it is 0, is the most to give.
	Skip, Limit int
}

// Changes gives the changes that the filter takes. Deletes come first, then those that were refused or withheld, and then the
// rest in the order of the run. An error ends the sequence.
func (p *Plan) Changes(filter Filter) iter.Seq2[Change, error] {
	return func(yield func(Change, error) bool) {
		chosen := 0
		for r, err := range p.records(filter.From) {
			if err != nil {
				yield(Change{}, err)
				return
			}
			change, body, err := p.decodeHeading(r.data)
			if err == nil && !filter.takes(change.Step, change.Operation) {
				continue
			}
			if chosen++; err == nil && chosen <= filter.Skip {
				continue
			}
			if err == nil {
				change.Position, err = r.position, change.decodeBody(body)
			}
			if !yield(change, err) || err != nil || filter.Limit > 0 && chosen == filter.Skip+filter.Limit {
				return
			}
		}
	}
}

func (f Filter) takes(step string, operation entry.Operation) bool {
	return (f.Step == "" || f.Step == step) && (f.Operation == "" || f.Operation == operation)
}

// record is an encoded change, whose data is valid until the next is read.
type record struct {
	position int64
	data     []byte
}

func (p *Plan) records(from int64) iter.Seq2[record, error] {
	return func(yield func(record, error) bool) {
		if p.closed.Load() {
			yield(record{}, errClosed)
			return
		}
		var start int64
		var r record
		for _, section := range p.sections {
			end := start + section.Size()
			if from < end {
				reader := bufio.NewReader(io.NewSectionReader(section, from-start, end-from))
				for from < end {
					size, err := binary.ReadUvarint(reader)
					if err == nil && size > uint64(end-from) {
						err = errDamaged
					} else if err == nil {
						r.position, r.data = from, slices.Grow(r.data[:0], int(size))[:size]
						_, err = io.ReadFull(reader, r.data)
					}
					if !yield(r, err) || err != nil {
						return
					}
					var prefix [binary.MaxVarintLen64]byte
					from += int64(binary.PutUvarint(prefix[:], size)) + int64(size)
				}
			}
			start = end
		}
	}
}

// Close frees the plan's files. The plan may be nil.
func (p *Plan) Close() (err error) {
	if p == nil {
		return nil
	}
	p.closed.Store(true)
	for _, closer := range p.closers {
		err = errors.Join(err, closer.Close())
	}
	p.closers = nil
	return err
}
