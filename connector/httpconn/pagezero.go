package httpconn

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/loopline/loopline/connector/internal/httpclient"
)

var errPageZero = errors.New("page 0 has entries that the pages from 1 on lack, so the API seems to count from 0; " +
	"set paging.start to 0, or to 1 if that is its first page")

// mayLackPageZero reports whether the list was read from page 1 only by default, and no total has shown that to be all of it.
func (l *listing) mayLackPageZero() bool {
	return l.paging.Type == byPage && l.paging.Start == nil && !l.paging.ZeroBased && !l.total.known()
}

// checkPageZero fails a list that has a page before the first one read. An API that counts from 1 refuses page 0, or leaves it
// empty, or gives one of its other pages.
func (it *pageIterator) checkPageZero(ctx context.Context) error {
	if !it.listing.mayLackPageZero() || it.repeats.hasRepeated || it.conn.countsFromOne.Load() {
		return nil
	}
	r := it.conn.readRequest(it.listing.at("0"))
	got, err := it.conn.client.Fetch(ctx, r)
	if err != nil && !refusesPage(err) {
		return fmt.Errorf("asking for page 0, to see whether the list starts there (paging.start spares that): %w", err)
	}
	if err == nil {
		// An answer that is no list, such as a message, has no entries either.
		doc, err := it.conn.parse(r, got)
		isList := err == nil && (doc.isList || len(doc.items) > 1 || doc.columns != nil)
		if isList && len(doc.items) > 0 && !it.repeats.hasAnyOf(doc.items) {
			return r.Fault(errPageZero)
		}
	}
	if it.listing.entries > 0 {
		it.conn.countsFromOne.Store(true)
	}
	return nil
}

// refusesPage has 500 too, which many servers give for the negative offset that page 0 leads to.
func refusesPage(err error) bool {
	status, ok := errors.AsType[*httpclient.StatusError](err)
	return ok && slices.Contains([]int{
		http.StatusBadRequest, http.StatusNotFound, http.StatusRequestedRangeNotSatisfiable, http.StatusUnprocessableEntity, http.StatusInternalServerError,
	}, status.Code)
}
