package scimconn

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/connector/internal/collection"
	"github.com/loopline/loopline/connector/internal/httpclient"
	"github.com/loopline/loopline/connector/scimconn/internal/schema"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/internal/witness"
	"github.com/loopline/loopline/parsers"
)

type conn struct {
	*scope
	env        connector.Env
	collection *collection.Collection
	policy     *lookupPolicy
	view       view
	// asked has the resources that the latest link found by a request of its own, until one is written.
	asked map[string]*entry.Entry
	// pages is the list that a pages loop is going through.
	pages []collection.Item
}

var (
	_ connector.Iterable   = (*conn)(nil)
	_ connector.Pager      = (*conn)(nil)
	_ connector.Finder     = (*conn)(nil)
	_ connector.Applier    = (*conn)(nil)
	_ connector.Comparer   = (*conn)(nil)
	_ connector.Identifier = (*conn)(nil)
	_ connector.Keyed      = (*conn)(nil)
	_ parsers.Columned     = (*conn)(nil)
)

func newConn(config Config, env connector.Env, client *httpclient.Client, known *server) (_ *conn, err error) {
	s := &scope{config: config, server: known, client: client, address: client.Address().JoinPath(url.PathEscape(config.endpoint()))}
	if config.Filter != "" {
		if s.filter, err = known.Filter(config.Filter); err != nil {
			return nil, fmt.Errorf("filter: %w", err)
		}
	}
	if s.reasons, err = witness.ReasonsOf(env); err != nil {
		return nil, err
	}
	c := &conn{scope: s, env: env, view: newView(known, env)}
	s.attributes, s.needsMembers = c.view.requested(), c.view.hasMembers()
	if c.collection, err = collection.Of(env, "scim "+c.System()); err != nil {
		return nil, err
	}
	c.policy, err = connector.Share(env, "scim lookups "+c.System(), func() (*lookupPolicy, error) { return &lookupPolicy{}, nil })
	return c, err
}

func (*conn) Close() error { return nil }

func (c *conn) System() string { return c.config.Location().System }

func (c *conn) Columns() []string { return slices.Clone(c.view.names) }

func (*conn) LastingIDs(context.Context) (bool, error) { return true, nil }

func (c *conn) Unique(_ context.Context, attributes []string) (bool, error) {
	return slices.ContainsFunc(attributes, func(name string) bool {
		p, err := c.server.path(name)
		return err == nil && p.Leaf().Uniqueness != "" && p.Leaf().Uniqueness != "none"
	}), nil
}

func (c *conn) Rule(_ context.Context, name string) (connector.Rule, error) {
	p, err := c.server.path(name)
	if err != nil {
		return connector.Rule{}, err
	}
	c.view.add(name, p) // a step that copies whole entries has not named it before
	leaf := p.Leaf()
	return connector.Rule{
		Hold: leaf.Hold, Key: leaf.Key, Distinct: true, KeepsCase: true, WriteOnly: leaf.IsWriteOnly(), Secret: leaf.IsWriteOnly(),
	}, nil
}

func (c *conn) record(item collection.Item) connector.Record {
	return connector.Record{Entry: c.view.entry(item.Entry), ID: item.ID, Place: connector.Place{Source: c.config.endpoint() + "/" + item.ID}}
}

// view is the paths that a step's entries have, under the names that the line gives them.
type view struct {
	names  []string
	paths  []schema.Path
	layout *entry.Layout
	// typed also shows each element that has a type by that, as a step that writes whole entries may compare it so.
	typed bool
}

func newView(known *server, env connector.Env) (v view) {
	names := slices.Concat(env.Attributes, env.Mentioned)
	if env.Attributes == nil || slices.Contains(names, "*") {
		names = append(known.Names(), names...)
		v.typed = env.Mode.Has(connector.Update)
	}
	v.layout = entry.NewLayout()
	for _, name := range names {
		// The engine reports a name that is missing.
		if p, err := known.path(name); err == nil {
			v.add(name, p)
		}
	}
	return v
}

func (v *view) add(name string, p schema.Path) {
	if v.layout.Index(name) < 0 && !p.Leaf().IsWriteOnly() {
		v.names = append(v.names, name)
		v.paths = append(v.paths, p)
		v.layout = entry.NewLayout(v.names...)
	}
}

// requested returns the attributes that the server gives only when asked.
func (v *view) requested() (names []string) {
	for _, p := range v.paths {
		if strings.EqualFold(p.Attribute.Returned, "request") {
			names = append(names, schema.Path{Extension: p.Extension, Attribute: p.Attribute}.String())
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (v *view) entry(resource *entry.Entry) *entry.Entry {
	values := make([]entry.Value, len(v.paths))
	for i, p := range v.paths {
		values[i] = p.Values(resource)
	}
	e := v.layout.New(values)
	for i := 0; v.typed && i < len(v.paths); i++ {
		if p := v.paths[i]; p.Sub == nil && p.Filter == nil && p.Attribute.MultiValued {
			showTyped(e, v.names[i], values[i])
		}
	}
	return e
}

func showTyped(e *entry.Entry, name string, elements entry.Value) {
	shown := entry.New()
	for element := range elements.Values() {
		kind := element.Entry().Get("type")
		shown.Append(name+".value", element.Entry().Get("value"))
		for part, value := range element.Entry().All() {
			if !kind.IsEmpty() {
				shown.Append(fmt.Sprintf("%s[type eq %s].%s", name, kind.AppendJSON(nil), part), value)
			}
		}
	}
	for path, values := range shown.All() {
		if _, named := e.Lookup(path); !named {
			e.Set(path, values)
		}
	}
}
