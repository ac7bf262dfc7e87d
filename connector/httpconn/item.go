package httpconn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/connector/internal/collection"
	"github.com/loopline/loopline/connector/internal/httpclient"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/internal/settings"
)

// Item says how to reach one entry of the collection at the URL, so that entries can be compared, changed and deleted.
type Item struct {
	ID     string `setting:"id,tuning" doc:"The attribute that follows url in an entry's own address."`
	Modify string `setting:"modify,tuning" enum:"PATCH,PUT" default:"PATCH" doc:"PATCH sends what differs, and PUT the whole entry."`
	Find   string `setting:"find,tuning" enum:"list,query" default:"list" doc:"Match links in one reading of the whole list, or send each as the query."`
}

func (c Config) checkItem() error {
	switch {
	case c.Item == Item{}:
		return nil
	case c.Item.ID == "":
		return errors.New("item: it needs id, the attribute that is the last part of an entry's address")
	case c.Parser != nil && c.mediaType() != "application/json":
		return errors.New("item: it needs the json parser")
	case c.Method != "":
		return errors.New("method: with item, each operation has its own; item.modify chooses between PATCH and PUT")
	default:
		return nil
	}
}

// CheckMode names the setting that gives a step what it needs.
func (c Config) CheckMode(needed connector.Mode) error {
	if needed&(connector.Update|connector.Delete) != 0 && c.Item.ID == "" {
		return errors.New("to change or delete entries, http needs item, such as item: {id: id}")
	}
	return nil
}

// itemConn is a connection to a collection whose entries have addresses.
type itemConn struct {
	*conn
	// single reads and writes one entry, to which the parser's record does not apply.
	single     *conn
	location   connector.Location
	collection *collection.Collection
	kinds      *kinds
	summary    *summary
	scope      *queryScope
}

var (
	_ connector.Comparer   = (*itemConn)(nil)
	_ connector.Identifier = (*itemConn)(nil)
	_ collection.Source    = (*itemConn)(nil)
)

func (c *conn) withItems() (items *itemConn, err error) {
	items = &itemConn{conn: c, single: new(*c), location: c.config.Location()}
	items.single.env.Attributes = nil
	if items.single.config.Parser, err = settings.With(c.config.Parser, "record", entry.Text("")); err != nil {
		return nil, err
	}
	if items.kinds, err = connector.Share(c.env, "http kinds "+items.System(), func() (*kinds, error) { return &kinds{}, nil }); err != nil {
		return nil, err
	}
	if items.summary, err = connector.Share(c.env, "http summary "+items.System()+items.Selection(), func() (*summary, error) { return &summary{}, nil }); err != nil {
		return nil, err
	}
	if items.scope, err = connector.Share(c.env, "http scope "+items.System()+items.Selection(), newQueryScope); err != nil {
		return nil, err
	}
	items.collection, err = collection.Of(c.env, items.System()+" "+c.config.Item.ID)
	return items, err
}

func (c *itemConn) System() string { return c.location.System }

// Selection includes the credentials, as another account may see other entries.
func (c *itemConn) Selection() string {
	return fmt.Sprint(c.location.Selection, c.config.Auth, c.config.Headers)
}

// Admits cannot know what the query selects. Taking the entry in keeps the run from adding it twice.
func (*itemConn) Admits(collection.Item) bool { return true }

func (*itemConn) Values(e *entry.Entry, attribute string) entry.Value { return e.Get(attribute) }

func (c *itemConn) Key(attribute string, value entry.Value) (string, bool) {
	return c.kinds.key(attribute, value), !value.IsEmpty()
}

func (c *itemConn) Rule(ctx context.Context, attribute string) (connector.Rule, error) {
	if c.lists() && c.env.Mode&connector.Add == 0 && !c.collection.Has(c) {
		// The list shows which attributes hold numbers.
		if _, err := c.collection.All(ctx, c); err != nil {
			return connector.Rule{}, err
		}
	}
	return connector.Rule{
		Ordered: true, Key: func(value entry.Value) string { return c.kinds.key(attribute, value) },
		Unset: entry.Value.IsEmpty,
		Hold: func(value entry.Value) (entry.Value, error) {
			if value.IsEmpty() {
				return entry.Value{}, nil
			}
			return value, nil
		},
	}, nil
}

func (c *itemConn) lists() bool { return c.config.Item.Find != "query" }

func (c *itemConn) idOf(e *entry.Entry) string {
	id := e.Get(c.config.Item.ID)
	if id.Kind() == entry.KindList || id.Kind() == entry.KindNested {
		return ""
	}
	return id.String()
}

func (c *itemConn) itemOf(record connector.Record) (collection.Item, error) {
	item := collection.Item{ID: c.idOf(record.Entry), Entry: record.Entry}
	if item.ID != "" {
		return item, nil
	}
	if isWrapper([]*entry.Entry{record.Entry}, false) {
		return item, errWrapped
	}
	return item, fmt.Errorf("%s: the entry has no %s, which item.id names. It has: %s", record.Place, c.config.Item.ID, strings.Join(record.Entry.Names(), ", "))
}

func (c *itemConn) List(ctx context.Context) (items []collection.Item, notWhole string, err error) {
	lister := *c.conn
	lister.notWhole = func(reason string) { notWhole = cmp.Or(notWhole, reason) }
	pages, seen := lister.pagesOf(c.address), map[string]bool{}
	for {
		record, err := pages.Next(ctx)
		if err == io.EOF { //nolint:errorlint // a wrapped EOF is a fault, not the end
			break
		} else if err != nil {
			return nil, "", errors.New(strings.TrimPrefix(record.Place.String()+": "+err.Error(), ": ")) // no longer one after which reading goes on
		}
		item, err := c.itemOf(record)
		if err != nil {
			return nil, "", err
		}
		if seen[item.ID] {
			lister.notWhole(fmt.Sprintf("%s gives the %s %s twice, so another may have been missed", httpclient.Shown(c.address), c.config.Item.ID, item.ID))
		}
		items = append(items, item)
		seen[item.ID] = true
	}
	if notWhole != "" {
		c.notWhole(notWhole)
	}
	c.kinds.learn(items)
	return items, notWhole, nil
}

func (c *itemConn) record(item collection.Item) connector.Record {
	return connector.Record{Entry: item.Entry.Clone(), ID: item.ID, Place: connector.Place{Source: c.config.Item.ID + " " + item.ID}}
}

// Iterate streams for a feed or a loop. A prune goes by the list that the links were matched in.
func (c *itemConn) Iterate(ctx context.Context) (connector.Iterator, error) {
	if c.env.Mode == connector.Iterate {
		return c.conn.Iterate(ctx)
	}
	items, err := c.collection.All(ctx, c)
	return &collection.Iterator{Items: items, Record: c.record}, err
}

func (c *itemConn) Find(ctx context.Context, link connector.Link) (records []connector.Record, err error) {
	found, err := c.match(ctx, link)
	for _, item := range found {
		if item, err = c.complete(ctx, item); err != nil {
			return nil, err
		}
		records = append(records, c.record(item))
	}
	return records, err
}

// match returns the items that a link finds, in the way that item.find chooses.
func (c *itemConn) match(ctx context.Context, link connector.Link) ([]collection.Item, error) {
	if c.lists() {
		return c.collection.Find(ctx, c, link)
	}
	return c.query(ctx, link)
}

// query asks the server, and keeps those of its entries that do match, since many take a parameter for a search term.
func (c *itemConn) query(ctx context.Context, link connector.Link) (found []collection.Item, err error) {
	records, err := c.conn.Find(ctx, link)
	if err != nil {
		return nil, err
	}
	for _, record := range records {
		item, err := c.itemOf(record)
		if err != nil {
			return nil, err
		}
		found = append(found, item)
	}
	c.kinds.learn(found)
	return slices.DeleteFunc(found, func(item collection.Item) bool { return !matchesLink(link, item.Entry) }), nil
}

// matchesLink reports whether an entry has the values of one of a link's groups, as the server may spell them.
func matchesLink(link connector.Link, e *entry.Entry) bool {
	fails := func(c connector.Criterion) bool {
		for held := range e.Get(c.Attribute).Values() {
			for wanted := range c.Values.Values() {
				if equalsText(wanted.String(), held) {
					return false
				}
			}
		}
		return true
	}
	return slices.ContainsFunc(link, func(group []connector.Criterion) bool { return !slices.ContainsFunc(group, fails) })
}

// send makes a request to the collection, or with an id to one entry. It returns the entry that the answer has, if any.
func (c *itemConn) send(ctx context.Context, method, id string, body *entry.Entry) (answer *entry.Entry, header http.Header, err error) {
	r := &httpclient.Request{Address: c.address}
	if body != nil {
		if r, err = c.single.writeRequest([]*entry.Entry{body}, true); err != nil {
			return nil, nil, err
		}
	}
	r.Method = method
	if method != http.MethodPost {
		if r.Address, err = collection.Address(c.address, id); err != nil {
			return nil, nil, err
		}
	}
	got, err := c.client.Fetch(ctx, r)
	if err == nil && got.Status == http.StatusMultiStatus && !c.env.Reply {
		err = r.Fault(errMultiStatus)
	}
	if err != nil && method != http.MethodGet {
		err = r.Outcome(err)
	}
	if err != nil {
		return nil, nil, err
	}
	entries, _, _ := c.single.parseReply(r, got) // the write has been made, whatever the answer says
	if len(entries) == 1 {
		answer = c.unwrap(entries[0])
	}
	return answer, got.Header, nil
}

// get reads an entry at its own address.
func (c *itemConn) get(ctx context.Context, id string) (*entry.Entry, error) {
	own, _, err := c.send(ctx, http.MethodGet, id, nil)
	if err == nil && c.idOf(own) != id {
		err = fmt.Errorf("the entry's own address does not give the entry with the %s %s, so it is not known what else it has", c.config.Item.ID, id)
	}
	return own, err
}

// unwrap returns the entry in an answer such as {"data": {"id": 7}}, or nil if it holds none.
func (c *itemConn) unwrap(answer *entry.Entry) (inner *entry.Entry) {
	if c.idOf(answer) != "" {
		return answer
	}
	for _, value := range answer.All() {
		if c.idOf(value.Entry()) == "" {
			continue
		}
		if inner != nil {
			return nil
		}
		inner = value.Entry()
	}
	return inner
}
