// Package resume goes on with a source that can only be read from its start.
//
// It passes over the records that were committed, if they are still the same. If only the last differs, because the file
// ended inside it and has grown since, reading goes on with that record. After any other change it starts over.
package resume

import (
	"context"
	"errors"
	"io"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/connector/internal/rows"
	"github.com/loopline/loopline/parsers"
)

// File is a source whose records are parsed from bytes that may be appended to.
type File interface {
	// Iterate starts a reading, which copies to taken each byte that the parser takes.
	Iterate(ctx context.Context, taken io.Writer) (connector.Iterator, error)
	// Open returns those bytes themselves.
	Open(ctx context.Context) (io.ReadCloser, error)
	Parser() parsers.Parser
	// Finished is told of a record that comes a second time, since it was unfinished the first.
	Finished(place connector.Place)
	// EndsUnfinished reports whether a reading that Iterate has just started ends in a line that is still being written.
	EndsUnfinished(reading connector.Iterator) bool
	// Left is told of the record on that line, which waits for a later run.
	Left(place connector.Place)
}

// Start returns a reading of what follows the position, or of everything if what comes before it has changed.
func Start(ctx context.Context, source connector.Iterable, from connector.Position) (connector.Iterator, error) {
	iterate := func(ctx context.Context, _ io.Writer) (connector.Iterator, error) { return source.Iterate(ctx) }
	return start(ctx, &iterator{iterate: iterate}, from)
}

// StartFile is [Start] for a source whose last record may grow.
func StartFile(ctx context.Context, file File, from connector.Position) (connector.Iterator, error) {
	return start(ctx, &iterator{iterate: file.Iterate, file: file}, from)
}

func start(ctx context.Context, it *iterator, from connector.Position) (connector.Iterator, error) {
	var err error
	if it.stored, err = decode(from.Marks); err != nil {
		return nil, err
	}
	it.bytes = &prefixWriter{wanted: it.stored.bytes}
	if it.Iterator, err = it.iterate(ctx, it.bytes); err != nil {
		return nil, err
	}
	it.unfinished = it.file != nil && it.file.EndsUnfinished(it.Iterator)
	return it, nil
}

type iterator struct {
	connector.Iterator
	iterate func(ctx context.Context, taken io.Writer) (connector.Iterator, error)
	file    File // nil for a source without bytes
	// stored is the position that is yet to be reached, and then zero.
	stored position
	now    counter
	bytes  *prefixWriter
	// unfinished means that the last record is not to be given. The reading then stays one ahead, to know which that is.
	unfinished bool
	ahead      *read
}

// read is what one call of Next gave.
type read struct {
	record connector.Record
	err    error
}

func (it *iterator) Next(ctx context.Context) (connector.Record, error) {
	if it.stored.records > 0 {
		return it.catchUp(ctx)
	}
	record, err := it.nextFinished(ctx)
	if it.now.count(record.Entry, err) {
		record.Progress = it.progress()
	}
	return record, err
}

// nextFinished returns the source's next record, but ends before one that is still being written.
func (it *iterator) nextFinished(ctx context.Context) (connector.Record, error) {
	if !it.unfinished {
		return it.Iterator.Next(ctx)
	}
	if it.ahead == nil {
		it.ahead = &read{}
		it.ahead.record, it.ahead.err = it.Iterator.Next(ctx)
	}
	next := *it.ahead
	if _, bad := errors.AsType[*parsers.BadRecord](next.err); next.err != nil && !bad {
		return next.record, next.err
	}
	it.ahead.record, it.ahead.err = it.Iterator.Next(ctx)
	if it.ahead.err == io.EOF { //nolint:errorlint // a wrapped EOF is a fault, not the end
		it.file.Left(next.record.Place)
		return it.ahead.record, io.EOF
	}
	return next.record, next.err
}

func (it *iterator) progress() *connector.Progress {
	it.now.bytes = it.bytes.taken
	return it.now.progress()
}

// catchUp returns the first record that is news.
func (it *iterator) catchUp(ctx context.Context) (connector.Record, error) {
	var last connector.Record
	var lastErr error
	var lines recordLines
	for it.now.records < it.stored.records {
		last, lastErr = it.Iterator.Next(ctx)
		if lastErr == io.EOF { //nolint:errorlint // a wrapped EOF is a fault, not the end
			return it.startOver(ctx)
		}
		if !it.now.count(last.Entry, lastErr) {
			return connector.Record{Place: last.Place}, lastErr
		}
		lines.add(last.Place.Line)
	}
	if it.now.digest == it.stored.digest {
		it.stored = position{}
		return it.Next(ctx)
	}
	grown, err := it.hasGrown(ctx, lines)
	if err != nil {
		return connector.Record{}, err
	}
	if !grown {
		return it.startOver(ctx)
	}
	it.stored = position{}
	it.file.Finished(last.Place)
	last.Progress = it.progress()
	return last, lastErr
}

// hasGrown reports whether the record just read differs from the stored one only because the file ended inside it.
func (it *iterator) hasGrown(ctx context.Context, lines recordLines) (bool, error) {
	switch {
	case it.file == nil:
		return false, nil
	case it.stored.format1:
		return findCut(ctx, it.file, lines, it.now.earlier, it.stored.digest)
	default:
		return it.bytes.found && it.now.earlier == it.stored.earlier, nil
	}
}

func (it *iterator) startOver(ctx context.Context) (connector.Record, error) {
	bytes := &prefixWriter{}
	again, err := it.iterate(ctx, bytes)
	if err != nil {
		return connector.Record{}, err
	}
	it.Close()
	it.Iterator, it.bytes = again, bytes
	it.stored, it.now = position{}, counter{}
	it.unfinished = it.file != nil && it.file.EndsUnfinished(again)
	return it.Next(ctx)
}

func (it *iterator) Columns() []string { return rows.Columns(it.Iterator) }

func (it *iterator) Delimiter() string { return rows.Delimiter(it.Iterator) }

func (it *iterator) Fraction() float64 {
	if sizer, ok := it.Iterator.(connector.Sizer); ok {
		return sizer.Fraction()
	}
	return -1
}
