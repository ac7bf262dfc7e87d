package httpconn

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"sync"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/connector/internal/collection"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/internal/redact"
)

// queryScope is what a run knows of the entries that a collection's query hides.
type queryScope struct {
	// nonFilters has the names of the parameters that proved not to filter by an attribute's value, such as status=all.
	nonFilters sync.Map
	// outside has the lists that were read with another query.
	outside *collection.Collection
}

func newQueryScope() (*queryScope, error) { return &queryScope{outside: collection.New()}, nil }

func (*queryScope) Close() error { return nil }

// mayHide returns the query's parameters that may keep an entry out of the list, as status=active would an inactive one.
func (c *itemConn) mayHide(e *entry.Entry) (names []string) {
	for name, wanted := range c.address.Query() {
		held, has := e.Lookup(name)
		agrees := slices.ContainsFunc(wanted, func(text string) bool { return equalsText(text, held) })
		_, harmless := c.scope.nonFilters.Load(name)
		// While the list is empty, any parameter may be an attribute.
		if !agrees && !harmless && (has || c.kinds.has(name) || c.kinds.isEmpty()) {
			names = append(names, name)
		}
	}
	return names
}

// refuseHiddenTwin stops an add whose entry is already there, where the query hides it. It looks with a query that suits the entry:
// for an inactive one, status=active becomes status=inactive, and for one without a status it is left out.
func (c *itemConn) refuseHiddenTwin(ctx context.Context, add connector.Change) error {
	if len(add.Link) == 0 {
		return nil
	}
	possibleFilters := slices.DeleteFunc(c.mayHide(add.Entry), redact.IsSecretParameter)
	if len(possibleFilters) == 0 {
		return nil
	}
	query := url.Values{}
	for _, name := range possibleFilters {
		query[name] = nil
		if value := add.Entry.Get(name); !value.IsEmpty() {
			query.Set(name, value.At(0).String())
		}
	}
	// An error is no sign of a twin: the server need not offer such a query.
	if found, _ := c.outsideAt(withQuery(c.address, query)).match(ctx, add.Link); len(found) > 0 {
		return fmt.Errorf("the step's own query does not find the entry %s, which the server already has as %s %s. It is not added again: "+
			"make the map set what query asks for, and correct or delete that entry", add.Link, c.config.Item.ID, found[0].ID)
	}
	return nil
}

// outsideAt returns a connection that lists the collection at another address. What it reads has no bearing on the run's own lists.
func (c *itemConn) outsideAt(address *url.URL) *itemConn {
	other := *c
	other.conn = new(*c.conn)
	other.address = address
	other.location.Selection = address.RawQuery
	other.notWhole = func(string) {}
	other.collection = c.scope.outside
	other.kinds = &kinds{}
	return &other
}

// isListed reports whether the list has a new entry. Only the server knows what its query means, so in doubt the list is read again.
func (c *itemConn) isListed(ctx context.Context, added collection.Item) bool {
	possibleFilters := c.mayHide(added.Entry)
	if len(possibleFilters) == 0 {
		return true
	}
	c.collection.Forget()
	items, _ := c.collection.All(ctx, c) // the next link meets the same error
	if !slices.ContainsFunc(items, func(item collection.Item) bool { return item.ID == added.ID }) {
		c.scope.outside.Forget()
		return false
	}
	for _, name := range possibleFilters {
		c.scope.nonFilters.Store(name, true)
	}
	return true
}
