package scimconn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/connector/internal/collection"
	"github.com/loopline/loopline/connector/internal/httpclient"
	"github.com/loopline/loopline/connector/scimconn/internal/schema"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/internal/jsonvalue"
	"github.com/loopline/loopline/internal/witness"
)

// scope is the resources that a connector's settings select. It does not change, and is safe for concurrent use.
type scope struct {
	config  Config
	server  *server
	client  *httpclient.Client
	reasons *witness.Reasons
	address *url.URL
	// filter is nil for all.
	filter *schema.Filter
	// attributes are those that must be asked for.
	attributes   []string
	needsMembers bool
}

var _ collection.Source = (*scope)(nil)

// Selection includes the credentials, as another account may see other resources.
func (s *scope) Selection() string {
	return fmt.Sprint(s.config.Filter, s.attributes, s.needsMembers, s.config.Auth, s.config.Headers)
}

func (s *scope) Admits(item collection.Item) bool {
	return s.filter == nil || s.filter.Matches(item.Entry)
}

func (s *scope) Values(resource *entry.Entry, attribute string) entry.Value {
	p, err := s.server.path(attribute)
	if err != nil {
		return entry.Value{}
	}
	return p.Values(resource)
}

func (s *scope) Key(attribute string, value entry.Value) (string, bool) {
	p, err := s.server.path(attribute)
	if err == nil {
		value, err = p.Leaf().Hold(value)
	}
	if err != nil || value.IsNull() {
		return "", false
	}
	return p.Leaf().Key(value), true
}

func (s *scope) List(ctx context.Context) (items []collection.Item, notWhole string, err error) {
	l := s.listing("")
	items, err = l.all(ctx)
	l.tell()
	return items, l.notWhole, err
}

// with returns an address with further parameters, and with those that ask for all the attributes needed.
func (s *scope) with(address *url.URL, parameters url.Values) *url.URL {
	query := address.Query()
	maps.Copy(query, parameters)
	if len(s.attributes) > 0 {
		// Naming any leaves out the others.
		names := slices.Clone(s.attributes)
		for _, p := range s.server.Paths() {
			names = append(names, schema.Path{Extension: p.Extension, Attribute: p.Attribute}.String())
		}
		slices.Sort(names)
		query.Set("attributes", strings.Join(slices.Compact(names), ","))
	}
	changed := *address
	changed.RawQuery = strings.ReplaceAll(query.Encode(), "+", "%20")
	return &changed
}

// object returns the JSON object of an answer.
func (s *scope) object(r *httpclient.Request, got *httpclient.Answer) (*entry.Entry, error) {
	value, err := jsonvalue.Parse(strings.ToValidUTF8(strings.TrimPrefix(string(got.Data), "\uFEFF"), "\uFFFD"))
	if err != nil || value.Entry() == nil {
		return nil, r.Fault(fmt.Errorf("the answer is no JSON object; it starts %q", s.client.Excerpt(got.Data, r)))
	}
	return value.Entry(), nil
}

// listing reads one list page by page.
type listing struct {
	*scope
	query string
	size  int
	// next is the index to ask for, from 1, and total the latest page's.
	next, total int
	seen        map[string]bool
	ended       bool
	notWhole    string
	// hasMembers is set once a page has shown a group with members.
	hasMembers bool
	// totalMayBePage is set if the first page had as many resources as totalResults said. Some servers put the length of the page
	// there, so the list then ends only at a page with nothing new.
	totalMayBePage bool
	// isLookup is set for the matches of a link, which are too few to fill a page that the server has cut short.
	isLookup bool
}

// listing returns that of the scope's resources for which a further condition holds, if one is given.
func (s *scope) listing(condition string) *listing {
	l := &listing{scope: s, query: condition, size: cmp.Or(s.config.PageSize, s.server.pageSize), next: 1, seen: map[string]bool{}, isLookup: condition != ""}
	// With a condition the filter is left to Admits, since many servers take only one comparison.
	if condition == "" && s.filter != nil && !s.server.lacksFilter.Load() {
		l.query = s.filter.Text
	}
	return l
}

// page returns the next page's resources that are in the scope.
func (l *listing) page(ctx context.Context) (items []collection.Item, err error) {
	parameters := url.Values{"startIndex": {strconv.Itoa(l.next)}, "count": {strconv.Itoa(l.size)}}
	if l.query != "" {
		parameters.Set("filter", l.query)
	}
	r := &httpclient.Request{Method: http.MethodGet, Address: l.with(l.address, parameters)}
	got, err := l.client.Fetch(ctx, r)
	switch {
	case collection.IsUnoffered(err) && l.next == 1 && l.filter != nil && l.query == l.filter.Text:
		l.query = "" // Admits does its work
		return l.page(ctx)
	case l.totalMayBePage && l.next > l.total && isOutOfRange(err):
		l.advance(l.total, 0, false)
		return nil, nil
	case err != nil:
		return nil, err
	}
	answer, err := l.object(r, got)
	if err != nil {
		return nil, err
	}
	total, err := strconv.Atoi(answer.String("totalResults"))
	if err != nil || total < 0 {
		return nil, r.Fault(errors.New("the answer has no totalResults, so it is no SCIM list; check url and resource"))
	}
	resources, before := answer.Get("Resources"), len(l.seen)
	for resource := range resources.Values() {
		item := collection.Item{ID: resource.Entry().String("id"), Entry: resource.Entry()}
		if item.ID == "" {
			return nil, r.Fault(errors.New("the list has a resource without an id"))
		}
		if !l.seen[item.ID] && l.Admits(item) {
			items = append(items, item)
		}
		l.seen[item.ID] = true
	}
	l.advance(total, resources.Len(), len(l.seen) > before)
	return items, l.fetchMembers(ctx, items)
}

// isOutOfRange reports whether an error is one that servers give for a startIndex past the end.
func isOutOfRange(err error) bool {
	return httpclient.HasStatus(err, http.StatusBadRequest) || httpclient.HasStatus(err, http.StatusNotFound) ||
		httpclient.HasStatus(err, http.StatusRequestedRangeNotSatisfiable)
}

// advance takes in a page of count resources, and decides whether the list has ended, and is whole.
func (l *listing) advance(total, count int, anyNew bool) {
	switch {
	case l.next == 1:
		l.totalMayBePage = count == total && (count == l.size || !l.isLookup)
	case count == 0 && l.next > l.total:
		total = l.total // the page past the end may give any
	case total < l.total:
		l.notWhole = fmt.Sprintf("totalResults of %s fell from %d to %d during the read", httpclient.Shown(l.address), l.total, total)
	}
	l.total = total
	l.next += count
	l.ended = !anyNew || l.next > total && !l.totalMayBePage
	if l.ended && len(l.seen) != total && l.notWhole == "" {
		l.notWhole = fmt.Sprintf("%s gave %d different resources, but its totalResults is %d", httpclient.Shown(l.address), len(l.seen), total)
	}
}

func (l *listing) all(ctx context.Context) (all []collection.Item, err error) {
	for !l.ended {
		items, err := l.page(ctx)
		if err != nil {
			return nil, err
		}
		all = append(all, items...)
	}
	return all, nil
}

// tell lets the run know if the list was not whole.
func (l *listing) tell() {
	if l.notWhole != "" {
		l.reasons.NotWhole(l.notWhole)
	}
}

// Iterate reads the whole list first. The run may go on to change it, which would shift its later pages.
func (c *conn) Iterate(ctx context.Context) (connector.Iterator, error) {
	items, err := c.collection.All(ctx, c.scope)
	return &collection.Iterator{Items: items, Record: c.record}, err
}

func (c *conn) Page(ctx context.Context, page connector.Page) (entries []*entry.Entry, err error) {
	if page.Offset == 0 || c.pages == nil {
		if c.pages, err = c.collection.All(ctx, c.scope); err != nil {
			return nil, err
		}
	}
	for _, item := range c.pages[min(page.Offset, len(c.pages)):min(page.Offset+page.Limit, len(c.pages))] {
		entries = append(entries, c.record(item).Entry)
	}
	return entries, nil
}
