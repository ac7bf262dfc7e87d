package httpconn

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/connector/internal/httpclient"
	"github.com/loopline/loopline/entry"
)

// pageIterator holds one page at a time. A page is read whole before any of it is given, so it can be retried.
type pageIterator struct {
	conn    *conn
	listing *listing
	repeats repeats

	source string
	page   document
	// next is nil after the last page. Its entries are followed by end, which becomes [io.EOF] if the list was whole.
	next *url.URL
	end  error
}

func (c *conn) pagesOf(address *url.URL) *pageIterator {
	l := c.newListing(address)
	return &pageIterator{conn: c, listing: l, next: l.first()}
}

func (it *pageIterator) Next(ctx context.Context) (connector.Record, error) {
	if err := ctx.Err(); err != nil {
		return connector.Record{}, err
	}
	for len(it.page.items) == 0 {
		if it.next == nil {
			if it.end == nil {
				it.end = cmp.Or(it.checkPageZero(ctx), io.EOF)
			}
			return connector.Record{}, it.end
		}
		if err := it.fetch(ctx); err != nil {
			return connector.Record{}, err
		}
	}
	first := it.page.items[0]
	it.page.items = it.page.items[1:]
	return connector.Record{Entry: first.entry, Place: connector.Place{Source: it.source, Line: first.line}}, first.bad
}

func (it *pageIterator) Columns() []string { return it.page.columns }

func (*pageIterator) Close() error { return nil }

func (it *pageIterator) fetch(ctx context.Context) error {
	r := it.conn.readRequest(it.next)
	got, err := it.conn.client.Fetch(ctx, r)
	if it.listing.isPastTheEnd(err) {
		got, err = &httpclient.Answer{Status: http.StatusNoContent, Address: r.Address}, nil
	}
	if err != nil {
		return err
	}
	doc, hints, err := it.read(r, got)
	if err != nil {
		return err
	}
	it.source = httpclient.Shown(r.Address)
	if it.listing.paging.Type != "" {
		it.source += fmt.Sprintf(" (page %d)", it.listing.pages+1)
		if err := it.checkEntries(doc); err != nil {
			return r.Fault(err)
		}
	}
	it.page = doc
	it.next, err = it.listing.nextPage(page{pageHints: hints, asked: r.Address, answered: got.Address, entries: len(doc.items)})
	if err != nil {
		it.next, it.end = nil, r.Fault(err)
	}
	return nil
}

func (it *pageIterator) read(r *httpclient.Request, got *httpclient.Answer) (document, pageHints, error) {
	doc, parseErr := it.conn.parse(r, got)
	body, err := it.conn.readEnvelope(bytes.NewReader(got.Data))
	if err != nil {
		return doc, pageHints{}, r.Fault(err)
	}
	hints, err := it.conn.hintsOf(got, body)
	switch {
	case parseErr != nil && !it.listing.omitsEmptyList(hints):
		return doc, hints, parseErr
	case err != nil:
		return doc, hints, r.Fault(err)
	default:
		return doc, hints, nil
	}
}

func (it *pageIterator) checkEntries(doc document) error {
	if len(doc.items) == 1 && isWrapper([]*entry.Entry{doc.items[0].entry}, doc.isList) {
		return errWrapped
	}
	isFirstRepeat, err := it.repeats.add(doc.items, it.listing.pages+1)
	if isFirstRepeat {
		it.conn.notWhole(it.source + " has an entry that an earlier page had, so another may have been missed")
	}
	return err
}

var errWrapped = errors.New("the page is one object that holds a list; parser.record names the list of entries")

// isWrapper spots a page such as {"items": [...]}, which would count as one entry and so never be the last.
func isWrapper(entries []*entry.Entry, isList bool) bool {
	if isList || len(entries) != 1 {
		return false
	}
	for _, value := range entries[0].All() {
		if value.Kind() == entry.KindList && value.At(0).Entry() != nil {
			return true
		}
	}
	return false
}

func (c *conn) Page(ctx context.Context, page connector.Page) ([]*entry.Entry, error) {
	paging := c.config.Paging
	if paging.Type != "" && paging.Type != byOffset {
		return nil, fmt.Errorf("paging: a pages loop asks by offset, not by %s; iterate the connector instead", paging.Type)
	}
	limit, offset := []string{strconv.Itoa(page.Limit)}, []string{strconv.Itoa(paging.start() + page.Offset)}
	r := c.readRequest(withQuery(c.address, url.Values{paging.sizeParam(): limit, cmp.Or(paging.Param, byOffset): offset}))
	r.Header = http.Header{
		"limit": limit, "offset": offset, "firstPage": {strconv.FormatBool(page.Offset == 0)}, "batchExecutionId": {page.Execution},
	}
	got, err := c.client.Fetch(ctx, r)
	if err != nil {
		return nil, err
	}
	entries, isList, err := c.parseAll(r, got)
	switch {
	case len(entries) > page.Limit:
		return nil, r.Fault(fmt.Errorf("the server gave %d entries when asked for %d; paging.sizeParam names its parameter for that", len(entries), page.Limit))
	case isWrapper(entries, isList):
		return nil, r.Fault(errWrapped)
	}
	return entries, err
}
