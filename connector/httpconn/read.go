package httpconn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/connector/internal/httpclient"
	"github.com/loopline/loopline/connector/internal/rows"
	"github.com/loopline/loopline/parsers"
)

func (c *conn) readRequest(address *url.URL) *httpclient.Request {
	return &httpclient.Request{Method: cmp.Or(c.config.Method, http.MethodGet), Address: address}
}

func (c *conn) Iterate(context.Context) (connector.Iterator, error) {
	if c.config.Paging.Type != "" {
		return c.pagesOf(c.address), nil
	}
	return &streamIterator{conn: c, listing: c.newListing(c.address), request: c.readRequest(c.address), source: httpclient.Shown(c.address)}, nil
}

// streamIterator reads one answer as it comes. Once that has begun it is not retried, as entries would repeat.
type streamIterator struct {
	conn    *conn
	listing *listing
	request *httpclient.Request
	source  string

	answer   *httpclient.Answer
	envelope *envelopeWriter
	reader   parsers.Reader
	entries  int
	end      error
}

func (it *streamIterator) Next(ctx context.Context) (record connector.Record, err error) {
	if err := cmp.Or(ctx.Err(), it.end); err != nil {
		return record, err
	}
	if it.reader == nil {
		it.end = it.begin(ctx)
		if it.end != nil {
			return record, it.end
		}
	}
	it.answer.Stream.SetContext(ctx)
	record.Place.Source = it.source
	record.Entry, record.Place.Line, err = it.reader.Read()
	if _, bad := errors.AsType[*parsers.BadRecord](err); err == nil || bad {
		it.entries++
		return record, err
	}
	it.end = it.finish(err)
	return record, it.end
}

func (it *streamIterator) begin(ctx context.Context) (err error) {
	if it.answer, err = it.conn.client.Send(ctx, it.request); err != nil {
		return err
	}
	it.envelope = newEnvelopeWriter(it.conn.readEnvelope)
	if it.answer.Status == http.StatusNoContent {
		return it.finish(io.EOF)
	}
	it.reader, err = it.conn.newReader(it.answer, io.TeeReader(it.answer.Stream, it.envelope))
	return err
}

// finish takes the error that the parser has stopped with, and returns [io.EOF] if the list was whole.
func (it *streamIterator) finish(stop error) error {
	got, parsed := it.answer, stop == io.EOF //nolint:errorlint // a wrapped EOF is a fault, not the end
	if !parsed && it.entries == 0 {
		// The rest may say that there are no entries. If it cannot be read, the parser's error stands.
		_, _ = io.CopyN(it.envelope, got.Stream, it.conn.client.MaxBodySize())
	}
	it.envelope.Close()
	hints, err := it.conn.hintsOf(got, it.envelope.found)
	switch {
	case got.Stream.Err() != nil:
		return got.Stream.Err()
	case it.envelope.err != nil:
		return it.envelope.err
	case !parsed && !it.listing.omitsEmptyList(hints):
		return fmt.Errorf("the answer (%d, %q) does not suit the parser: %s",
			got.Status, got.Header.Get("Content-Type"), it.conn.client.Hide(stop.Error(), it.request))
	case err != nil:
		return err
	}
	_, err = it.listing.nextPage(page{pageHints: hints, asked: it.request.Address, answered: got.Address, entries: it.entries})
	return cmp.Or(err, io.EOF)
}

func (it *streamIterator) Columns() []string { return rows.Columns(it.reader) }

func (it *streamIterator) Close() (err error) {
	if closer, ok := it.reader.(io.Closer); ok {
		err = closer.Close()
	}
	if it.envelope != nil {
		it.envelope.Close()
	}
	if it.answer != nil {
		err = errors.Join(err, it.answer.Stream.Close())
	}
	return err
}
