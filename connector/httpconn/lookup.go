package httpconn

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/big"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/connector/internal/httpclient"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/parsers"
)

// maxLookupRequests bounds the requests for a link whose criteria each have several values.
const maxLookupRequests = 10_000

// Find makes one request for each alternative, since APIs do not agree on what a repeated parameter means.
func (c *conn) Find(ctx context.Context, link connector.Link) ([]connector.Record, error) {
	queries, err := alternatives(link)
	if err != nil {
		return nil, err
	}
	var found []connector.Record
	foundBy := map[string]int{}
	for i, query := range queries {
		records, err := c.findOne(ctx, query)
		if err != nil || len(queries) == 1 {
			return records, err
		}
		for _, record := range records {
			key := entry.Nested(record.Entry).String()
			if earlier, ok := foundBy[key]; !ok || earlier == i {
				found = append(found, record)
				foundBy[key] = i
			}
		}
	}
	return found, nil
}

func (c *conn) findOne(ctx context.Context, query url.Values) (found []connector.Record, err error) {
	pages := c.pagesOf(withQuery(c.address, query))
	for {
		record, err := pages.Next(ctx)
		_, bad := errors.AsType[*parsers.BadRecord](err)
		switch {
		case err == nil:
			if err := checkMatch(record, query); err != nil {
				return nil, err
			}
			found = append(found, record)
		case err == io.EOF || pages.listing.pages == 0 && c.meansEmpty(err): //nolint:errorlint // a wrapped EOF is a fault, not the end
			return found, nil
		case bad: // it might have been the match
			return nil, fmt.Errorf("%s: %s", record.Place, err.Error())
		default:
			return nil, err
		}
	}
}

func (c *conn) meansEmpty(err error) bool {
	return c.config.NotFoundIsEmpty && httpclient.HasStatus(err, http.StatusNotFound)
}

func alternatives(link connector.Link) (all []url.Values, err error) {
	for _, group := range link {
		queries := []url.Values{{}}
		for i, criterion := range group {
			name := criterion.Attribute
			switch {
			case criterion.Operator != connector.Equals:
				return nil, fmt.Errorf("a link is sent as the query, so %s can only use equals, not %s; name the API's own parameter for that", name, criterion.Operator)
			case slices.ContainsFunc(group[:i], func(c connector.Criterion) bool { return c.Attribute == name }):
				return nil, fmt.Errorf("a link is sent as the query, so it can name %s only once", name)
			case len(all)+len(queries)*criterion.Values.Len() > maxLookupRequests:
				return nil, fmt.Errorf("the link's values would need more than %d requests", maxLookupRequests)
			}
			var wider []url.Values
			for _, query := range queries {
				for value := range criterion.Values.Values() {
					query = maps.Clone(query)
					query.Set(name, value.String())
					wider = append(wider, query)
				}
			}
			queries = wider
		}
		all = append(all, queries...)
	}
	return all, nil
}

// checkMatch refuses an entry that contradicts the link, as servers ignore a parameter that they do not know.
func checkMatch(record connector.Record, query url.Values) error {
	for _, name := range slices.Sorted(maps.Keys(query)) {
		held := record.Entry.Get(name)
		if held.Len() != 1 || held.At(0).Entry() != nil || equalsText(query.Get(name), held.At(0)) {
			continue
		}
		return fmt.Errorf("%s: the answer has an entry whose %s is not the link's, so the server seems to ignore that parameter; "+
			"name the API's own in the link, or if this is a search term, use a loop with no link and params: {query.%[2]s: work.%[2]s}", record.Place, name)
	}
	return nil
}

// equalsText reports whether a parameter names a value, which the server may spell in its own way: 007 for the number 7.
func equalsText(parameter string, value entry.Value) bool {
	text := value.String()
	if strings.EqualFold(parameter, text) {
		return true
	}
	switch value.Kind() {
	case entry.KindBool:
		sent, err := strconv.ParseBool(parameter)
		return err == nil && sent == value.Bool()
	case entry.KindInt, entry.KindFloat, entry.KindDecimal:
		sent, isNumber := new(big.Rat).SetString(parameter)
		held, _ := new(big.Rat).SetString(text)
		return isNumber && held != nil && sent.Cmp(held) == 0
	default:
		sent, sentErr := time.Parse(time.RFC3339, parameter)
		held, heldErr := time.Parse(time.RFC3339, text)
		return sentErr == nil && heldErr == nil && sent.Equal(held)
	}
}
