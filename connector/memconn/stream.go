package memconn

import (
	"cmp"
	"context"
	"errors"
	"io"
	"iter"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
)

type streamConn struct {
	stream iter.Seq2[*entry.Entry, error]
}

func (streamConn) Close() error { return nil }

func (c streamConn) Iterate(context.Context) (connector.Iterator, error) {
	next, stop := iter.Pull2(c.stream)
	return &streamIterator{next: next, stop: stop}, nil
}

type streamIterator struct {
	next  func() (*entry.Entry, error, bool)
	stop  func()
	count int
}

func (it *streamIterator) Next(ctx context.Context) (connector.Record, error) {
	if err := ctx.Err(); err != nil {
		return connector.Record{}, err
	}
	e, err, ok := it.next()
	if !ok {
		// A stream that ends because it was cancelled is not whole.
		return connector.Record{}, cmp.Or(ctx.Err(), io.EOF)
	}
	it.count++
	record := connector.Record{Place: connector.Place{Source: "entries", Line: it.count}}
	switch {
	case errors.Is(err, io.EOF):
		err = io.ErrUnexpectedEOF
	case err == nil && e == nil:
		err = errors.New("the stream gave a nil entry")
	case err == nil:
		record.Entry = e.Clone()
	}
	return record, err
}

func (it *streamIterator) Close() error {
	it.stop()
	return nil
}
