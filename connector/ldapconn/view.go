package ldapconn

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/connector/ldapconn/internal/schema"
	"github.com/loopline/loopline/connector/ldapconn/internal/wire"
	"github.com/loopline/loopline/entry"
)

const (
	// noAttributes is how a request asks for the DN alone.
	noAttributes = "1.1"
	// maxShapes bounds the layouts kept for a directory whose entries all differ.
	maxShapes = 1024
)

// view is a choice of attributes: what to ask for, and how to name what comes. It is safe for concurrent use.
type view struct {
	pool    *pool
	schema  *schema.Schema
	request []string
	// names are in every entry, as the line spells them, and ids says which attribute each is.
	names, ids []string
	// open means that a wildcard brings further attributes. Then columns, if set, has those of the line's names that may come.
	open    bool
	columns []string
	// aliases gives those under all their names, as a step that copies everything may compare by any.
	aliases bool

	mu     sync.Mutex
	shapes map[string]*shape
	wider  map[string]*view
}

// shape turns entries with one list of attributes into values.
type shape struct {
	layout *entry.Layout
	width  int
	fields []field
}

type field struct {
	schema.Attribute
	slots  []int
	ranged bool
}

func (c *conn) stepView() (*view, error) {
	for _, name := range c.config.Attributes {
		if _, err := c.schema.Attribute(name); err != nil && !slices.Contains([]string{"*", "+", noAttributes}, name) {
			return nil, fmt.Errorf("attributes: %w", err)
		}
	}
	names, compares := c.env.Attributes, c.env.Mode&(connector.Update|connector.Delete) != 0
	if names == nil {
		names = []string{"*"}
	}
	switch limit := c.config.Attributes; {
	case len(limit) == 0:
	case compares:
		names = slices.Concat(limit, names)
	case slices.Contains(limit, "*"):
		names = slices.Concat(limit, slices.DeleteFunc(slices.Clone(names), func(name string) bool { return name == "*" }))
	default:
		names = limit
	}
	v := newView(c.pool, names)
	v.aliases = v.open && c.env.Mode.Has(connector.Update)
	if v.open && c.env.Mentioned != nil {
		v.askFor(c.env.Mentioned)
	}
	return v, nil
}

// askFor widens an open view's request. Aliases are left out: as attributes of their own, they would be copied on too.
func (v *view) askFor(names []string) {
	v.columns = slices.Clone(v.names)
	for _, name := range names {
		a, err := v.schema.Attribute(name)
		if err != nil || !strings.EqualFold(a.Spellings()[0], name) || v.has(name) {
			continue
		}
		v.columns = append(v.columns, name)
		if !a.WriteOnly() && !slices.Contains(v.ids, a.ID) {
			v.request = append(v.request, a.Wire)
		}
	}
}

// newView passes over the names that the directory lacks.
func newView(p *pool, names []string) *view {
	v := &view{pool: p, schema: p.facts.schema, names: []string{schema.DN}, ids: []string{schema.DN}, shapes: map[string]*shape{}, wider: map[string]*view{}}
	for _, name := range names {
		if name == "*" || name == "+" {
			v.request, v.open = append(v.request, name), true
			continue
		}
		a, err := v.schema.Attribute(name)
		if err != nil || v.has(name) || name == noAttributes {
			continue
		}
		if !slices.Contains(v.ids, a.ID) && !a.WriteOnly() {
			v.request = append(v.request, a.Wire)
		}
		v.names, v.ids = append(v.names, name), append(v.ids, a.ID)
	}
	if len(v.request) == 0 {
		v.request = []string{noAttributes}
	}
	return v
}

func (v *view) has(name string) bool {
	return slices.ContainsFunc(v.names, func(have string) bool { return strings.EqualFold(have, name) })
}

// with returns a view that also gives the attributes, under extra names that are to be removed after use.
func (v *view) with(names []string) (wider *view, extra []string) {
	for _, name := range names {
		extra = append(extra, extraName(name))
	}
	if len(names) == 0 {
		return v, nil
	}
	key := strings.Join(names, " ")
	v.mu.Lock()
	defer v.mu.Unlock()
	wider = v.wider[key]
	if wider == nil {
		wider = newView(v.pool, nil)
		wider.request, wider.names, wider.ids = slices.Clone(v.request), slices.Clone(v.names), slices.Clone(v.ids)
		wider.open, wider.aliases = v.open, v.aliases
		for i, name := range names {
			a, err := v.schema.Attribute(name)
			if err != nil || wider.has(extra[i]) {
				continue
			}
			if !slices.Contains(wider.ids, a.ID) {
				wider.request = append(slices.DeleteFunc(wider.request, func(r string) bool { return r == noAttributes }), a.Wire)
			}
			wider.names, wider.ids = append(wider.names, extra[i]), append(wider.ids, a.ID)
		}
		v.wider[key] = wider
	}
	return wider, extra
}

// extraName is the name under which [view.with] gives an attribute.
func extraName(name string) string { return " " + name }

func (v *view) shapeOf(e *wire.Entry) *shape {
	key := make([]byte, 0, 512)
	for _, a := range e.Attributes {
		key = append(append(key, a.Name...), ' ')
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	s := v.shapes[string(key)]
	if s == nil {
		s = v.newShape(e)
		if len(v.shapes) < maxShapes {
			v.shapes[string(key)] = s
		}
	}
	return s
}

func (v *view) newShape(e *wire.Entry) *shape {
	names, ids := slices.Clone(v.names), slices.Clone(v.ids)
	s := &shape{fields: make([]field, len(e.Attributes))}
	for i, given := range e.Attributes {
		name, _, ranged := cutRange(strings.Clone(given.Name))
		f := field{Attribute: v.schema.Given(name), ranged: ranged}
		spellings := f.Spellings()
		if !v.aliases {
			spellings = spellings[:1]
		}
		for _, spelling := range spellings {
			known := slices.ContainsFunc(names, func(have string) bool { return strings.EqualFold(have, spelling) })
			if !known && (v.open || !slices.Contains(ids, f.ID)) {
				names, ids = append(names, spelling), append(ids, f.ID)
			}
		}
		for slot, id := range ids {
			if id == f.ID {
				f.slots = append(f.slots, slot)
			}
		}
		s.fields[i] = f
	}
	s.width = len(names)
	for _, other := range v.shapes {
		if !v.open && other.width == s.width && s.width == len(v.names) {
			s.layout = other.layout
			return s
		}
	}
	s.layout = entry.NewLayout(names...)
	return s
}

// record converts an entry, and reads the rest of any attribute that came in part.
func (v *view) record(ctx context.Context, e *wire.Entry) (connector.Record, error) {
	s := v.shapeOf(e)
	values := make([]entry.Value, s.width)
	for slot, id := range v.ids {
		if id == schema.DN {
			values[slot] = entry.Text(e.DN)
		}
	}
	for i, a := range e.Attributes {
		f := &s.fields[i]
		if f.ranged {
			var err error
			if a.Values, err = v.pool.readRanges(ctx, e.DN, a); err != nil {
				return connector.Record{}, err
			}
		}
		if len(a.Values) == 0 {
			continue
		}
		value := f.Value(a.Values[0])
		if len(a.Values) > 1 {
			list := make([]entry.Value, len(a.Values))
			for j, raw := range a.Values {
				list[j] = f.Value(raw)
			}
			value = entry.List(list...)
		}
		for _, slot := range f.slots {
			values[slot] = value
		}
	}
	// The copy lets a prune keep IDs without keeping whole entries.
	dn := strings.Clone(e.DN)
	return connector.Record{Entry: s.layout.New(values), ID: v.schema.ID(dn), Place: connector.Place{Source: dn}}, nil
}
