// Package collection keeps the lists that a run has read from an API, in step with the run's own writes, so that links are matched
// without a request for each.
package collection

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/connector/internal/httpclient"
	"github.com/loopline/loopline/entry"
)

// maxIdle is how long a list may go unused, as it does while a feed waits, before it is read again.
const maxIdle = time.Minute

// Item is an entry as the API gives it. It is never changed.
type Item struct {
	ID    string
	Entry *entry.Entry
}

// Source is one way to list a collection. All that have one Selection must give the same.
type Source interface {
	// Selection tells it from the collection's other lists.
	Selection() string
	// List reads all its items. If they may not be all, it says why.
	List(ctx context.Context) (items []Item, notWhole string, err error)
	// Admits reports whether an item that the run has written belongs in the list.
	Admits(item Item) bool
	// Values returns an attribute's values, and Key the same text for those that are equal, or false for one that matches nothing.
	Values(e *entry.Entry, attribute string) entry.Value
	Key(attribute string, value entry.Value) (string, bool)
}

// Collection is what a run knows of one. It is safe for concurrent use.
type Collection struct {
	mu    sync.Mutex
	lists map[string]*list
}

var _ connector.Witness = (*Collection)(nil)

// New returns a collection that the run does not ask whether its lists are whole.
func New() *Collection { return &Collection{lists: map[string]*list{}} }

// Of returns the run's collection for a system.
func Of(env connector.Env, system string) (*Collection, error) {
	return connector.Share(env, "collection "+system, func() (*Collection, error) { return New(), nil })
}

// Close does nothing.
func (*Collection) Close() error { return nil }

// Incomplete says why some list may lack an item.
func (c *Collection) Incomplete(time.Duration) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, l := range c.lists {
		if l.notWhole != "" {
			return l.notWhole
		}
	}
	return ""
}

// Has reports whether the source's list is at hand.
func (c *Collection) Has(source Source) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.fresh(source) != nil
}

func (c *Collection) fresh(source Source) *list {
	l := c.lists[source.Selection()]
	if l == nil || time.Since(l.used) > maxIdle {
		return nil
	}
	return l
}

// list reads the source's list unless it is at hand. A failure is kept for a while too, or each entry would read it again.
func (c *Collection) list(ctx context.Context, source Source) (*list, error) {
	l := c.fresh(source)
	if l == nil {
		items, notWhole, err := source.List(ctx)
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		l = &list{source: source, notWhole: notWhole, err: err, used: time.Now(), byID: map[string]int{}}
		for _, item := range items {
			l.put(item)
		}
		c.lists[source.Selection()] = l
	}
	if l.err == nil {
		l.used = time.Now()
	}
	return l, l.err
}

// All returns the list's items as they now are.
func (c *Collection) All(ctx context.Context, source Source) ([]Item, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	l, err := c.list(ctx, source)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(slices.Clone(l.items), func(item Item) bool { return item.Entry == nil }), nil
}

// Item returns the entry of that id if the source's list is at hand and has it, or else nil.
func (c *Collection) Item(source Source, id string) *entry.Entry {
	c.mu.Lock()
	defer c.mu.Unlock()
	if l := c.fresh(source); l != nil {
		if at, known := l.byID[id]; known {
			return l.items[at].Entry
		}
	}
	return nil
}

// Find returns the list's items that a link matches. Only a whole list can show that there are none.
func (c *Collection) Find(ctx context.Context, source Source, link connector.Link) ([]Item, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	l, err := c.list(ctx, source)
	if err != nil {
		return nil, err
	}
	found := l.find(link)
	if len(found) == 0 && l.notWhole != "" {
		return nil, fmt.Errorf("it is not known whether there is an entry with %s, as the list is not whole: %s", link, l.notWhole)
	}
	return found, nil
}

// Wrote notes an item that the run has added or changed. One without an entry has been deleted.
func (c *Collection) Wrote(item Item) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, l := range c.lists {
		if item.Entry == nil || l.source.Admits(item) {
			l.put(item)
		} else {
			l.put(Item{ID: item.ID})
		}
	}
}

// Failed is told of a write's error, and returns it. After one that may have been made, no list can be trusted.
func (c *Collection) Failed(err error) error {
	if _, inDoubt := errors.AsType[*connector.InDoubt](err); inDoubt {
		c.Forget()
	}
	return err
}

// Forget has the lists read again.
func (c *Collection) Forget() {
	c.mu.Lock()
	defer c.mu.Unlock()
	clear(c.lists)
}

// Address returns that of an item, whose id stays one segment of the path.
func Address(of *url.URL, id string) (*url.URL, error) {
	if id == "" || id == "." || id == ".." {
		return nil, fmt.Errorf("the id %q cannot be a part of an address", id)
	}
	return of.JoinPath(url.PathEscape(id)), nil
}

// Located returns the id at the end of an answer's Location header, or "".
func Located(location string, of *url.URL) string {
	address, err := of.Parse(location)
	if err != nil || location == "" {
		return ""
	}
	parent, last := path.Split(strings.TrimSuffix(address.EscapedPath(), "/"))
	id, err := url.PathUnescape(last)
	if err != nil || path.Base(parent) != path.Base(of.EscapedPath()) {
		return ""
	}
	return id
}

// IsUnoffered reports whether a request failed because the server does not do that, and not by chance.
func IsUnoffered(err error) bool {
	status, ok := errors.AsType[*httpclient.StatusError](err)
	return ok && slices.Contains([]int{
		http.StatusBadRequest, http.StatusForbidden, http.StatusNotFound, http.StatusMethodNotAllowed, http.StatusNotImplemented,
	}, status.Code)
}
