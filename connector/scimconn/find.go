package scimconn

import (
	"context"
	"math"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/connector/internal/collection"
	"github.com/loopline/loopline/entry"
)

const (
	// fewLinks are always asked for one by one. After that, listing is due once the links have cost a part of what it will.
	fewLinks, pagesForOneLink = 3, 10
	// longestQuery is the most that is put in an address.
	longestQuery = 2000
)

// lookupPolicy decides when a run stops asking for each link, and lists the resources instead. It is safe for concurrent use.
type lookupPolicy struct {
	links atomic.Int64
	// pages is the length of the list, once that is known.
	pages atomic.Int64
	// proven has the attributes by which a filter has found something. Some servers answer a filter that they lack with an empty list.
	proven sync.Map
}

func (*lookupPolicy) Close() error { return nil }

// Incomplete makes it a [connector.Witness] with no objection. A line that serves requests gets new witnesses for each, and so a new count.
func (*lookupPolicy) Incomplete(time.Duration) string { return "" }

func (c *conn) Find(ctx context.Context, link connector.Link) (records []connector.Record, err error) {
	condition, err := c.condition(link)
	if err != nil {
		return nil, err
	}
	var found []collection.Item
	asked := false
	if condition != "" && c.asks(ctx) {
		found, asked, err = c.ask(ctx, condition, link)
	}
	c.asked = map[string]*entry.Entry{}
	for _, item := range found {
		c.asked[item.ID] = item.Entry
	}
	if !asked && err == nil {
		found, err = c.collection.Find(ctx, c.scope, link)
	}
	for _, item := range found {
		records = append(records, c.record(item))
	}
	return records, err
}

// condition returns a link of equalities as a filter, and "" for any other.
func (c *conn) condition(link connector.Link) (string, error) {
	var groups []string
	plain := true
	for _, group := range link {
		var all []string
		for _, criterion := range group {
			p, err := c.server.path(criterion.Attribute)
			if err != nil {
				return "", err
			}
			value, err := p.Leaf().Hold(criterion.Values.At(0))
			plain = plain && err == nil && criterion.Operator == connector.Equals && criterion.Values.Len() == 1 && value.Entry() == nil
			all = append(all, p.Equality(value))
		}
		groups = append(groups, strings.Join(all, " and "))
	}
	if condition := strings.Join(groups, " or "); plain && len(condition) <= longestQuery {
		return condition, nil
	}
	return "", nil
}

// asks reports whether the next link is worth a request of its own. A step that may prune will list anyway.
func (c *conn) asks(ctx context.Context) bool {
	if c.server.lacksFilter.Load() || c.env.InfersDeletes && c.env.Mode == connector.Update || c.collection.Has(c.scope) {
		return false
	}
	links := c.policy.links.Add(1)
	if links > fewLinks && c.policy.pages.Load() == 0 {
		l := c.listing("")
		size := l.size
		l.size = 1
		_, _ = l.page(ctx) // listing then meets the same error
		c.policy.pages.Store(int64(l.total/size + 1))
	}
	return links <= fewLinks+c.policy.pages.Load()/pagesForOneLink
}

// ask has the server find the matches. It reports false if only the list can tell.
func (c *conn) ask(ctx context.Context, condition string, link connector.Link) (found []collection.Item, asked bool, err error) {
	l := c.listing(condition)
	for !l.ended {
		items, err := l.page(ctx)
		if collection.IsUnoffered(err) || slices.ContainsFunc(items, func(item collection.Item) bool { return !collection.Matches(c.scope, link, item.Entry) }) {
			// The server refuses or ignores the filter, and would again.
			c.policy.links.Store(math.MaxInt32)
			return nil, false, nil
		} else if err != nil {
			return nil, false, err
		}
		found = append(found, items...)
	}
	return found, l.notWhole == "" && c.policy.trusts(link, len(found) > 0), nil
}

// trusts reports whether the answer to a link can be taken without the list. A wrong miss would add a twin.
func (a *lookupPolicy) trusts(link connector.Link, found bool) bool {
	var attributes strings.Builder
	for _, group := range link {
		for _, criterion := range group {
			attributes.WriteString(criterion.Attribute + " ")
		}
		attributes.WriteString("or ")
	}
	if found {
		a.proven.Store(attributes.String(), true)
	}
	_, proven := a.proven.Load(attributes.String())
	return proven
}
