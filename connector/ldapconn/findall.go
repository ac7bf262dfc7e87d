package ldapconn

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-ldap/ldap/v3"
	"golang.org/x/sync/errgroup"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/connector/ldapconn/internal/schema"
	"github.com/loopline/loopline/entry"
)

const (
	linksPerSearch = 100
	maxInFlight    = 8
)

func (c *conn) Unpredictable(_ context.Context, link []string) (string, error) {
	for _, name := range link {
		a, err := c.schema.Attribute(name)
		if err != nil {
			return "", err
		}
		if !a.Mirrored() {
			return "only the server can tell which values of " + name + " are equal", nil
		}
	}
	return "", nil
}

func (c *conn) FindAll(ctx context.Context, links []connector.Link) ([][]connector.Record, error) {
	results := make([][]connector.Record, len(links))
	if len(links) == 0 {
		return results, nil
	}
	b := batch{conn: c}
	size := linksPerSearch
	for _, criterion := range links[0][0] {
		a, err := c.schema.Attribute(criterion.Attribute)
		if err != nil {
			return nil, err
		}
		b.names, b.attributes = append(b.names, criterion.Attribute), append(b.attributes, a)
		if a.ID == schema.DN || !a.Mirrored() {
			size = 1
		}
	}
	searches, ctx := errgroup.WithContext(ctx)
	searches.SetLimit(maxInFlight)
	for first := 0; first < len(links); first += size {
		last := min(first+size, len(links))
		searches.Go(func() (err error) {
			if size == 1 {
				results[first], err = c.Find(ctx, links[first])
				return err
			}
			return b.find(ctx, links[first:last], results[first:last])
		})
	}
	return results, searches.Wait()
}

// batch looks for many links on the same attributes with one filter, and matches the entries back by key.
type batch struct {
	conn       *conn
	names      []string
	attributes []schema.Attribute
}

func (b batch) find(ctx context.Context, links []connector.Link, results [][]connector.Record) error {
	var filter strings.Builder
	keys := make([][]string, len(links))
	byFirstKey := make(map[string][]int, len(links))
	for i, link := range links {
		term := ""
		for j, a := range b.attributes {
			if raw, _ := a.Encode(link[0][j].Values.At(0)); raw != "" {
				keys[i], term = append(keys[i], a.Key(raw)), term+"("+a.Wire+"="+ldap.EscapeFilter(raw)+")"
			}
		}
		if len(keys[i]) < len(b.attributes) {
			continue
		}
		if len(b.attributes) > 1 {
			term = "(&" + term + ")"
		}
		filter.WriteString(term)
		byFirstKey[keys[i][0]] = append(byFirstKey[keys[i][0]], i)
	}
	if filter.Len() == 0 {
		return nil
	}
	v, extra := b.conn.view.with(b.names)
	records, err := b.conn.searcher.collect(ctx, v, b.conn.searcher.search("(|"+filter.String()+")", v.request))
	if err != nil {
		return b.conn.searcher.explainSearch(err)
	}
	for _, record := range ordered(records) {
		held, err := b.keysOf(record.Entry, extra)
		if err != nil {
			return fmt.Errorf("%s: %w", record.Place, err)
		}
		remove(record.Entry, extra)
		attributed := false
		for _, first := range held[0] {
			for _, i := range byFirstKey[first] {
				if !hasEach(held, keys[i]) {
					continue
				}
				if attributed {
					record.Entry = record.Entry.Clone()
				}
				results[i], attributed = append(results[i], record), true
			}
		}
		if !attributed {
			return fmt.Errorf("the server matched %s by a rule of its own for %s", record.Place, strings.Join(b.names, ", "))
		}
	}
	return nil
}

// keysOf returns the sorted keys of each attribute.
func (b batch) keysOf(e *entry.Entry, names []string) ([][]string, error) {
	held := make([][]string, len(names))
	for j, a := range b.attributes {
		for value := range e.Get(names[j]).Values() {
			held[j] = append(held[j], a.Key(schema.Raw(value)))
		}
		slices.Sort(held[j])
		held[j] = slices.Compact(held[j])
	}
	if name := b.tagged(e); name != "" {
		return nil, errors.New("the server also matches the values of " + name)
	}
	return held, nil
}

// tagged returns the name of an attribute that is one of the link's with an option, such as cn;lang-de, or "".
func (b batch) tagged(e *entry.Entry) string {
	for name := range e.All() {
		base, _, tagged := strings.Cut(name, ";")
		if tagged && !strings.HasSuffix(name, ";binary") && slices.ContainsFunc(b.attributes, func(a schema.Attribute) bool { return a.Wire == base }) {
			return name
		}
	}
	return ""
}

func hasEach(held [][]string, keys []string) bool {
	for j, key := range keys {
		if _, found := slices.BinarySearch(held[j], key); !found {
			return false
		}
	}
	return true
}
