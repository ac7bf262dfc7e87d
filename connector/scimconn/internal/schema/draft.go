package schema

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/loopline/loopline/entry"
)

// Draft is a resource that is being changed, with the PATCH operations that change the server's likewise.
type Draft struct {
	Resource   *entry.Entry
	Operations []entry.Value
	// added has the elements that an operation adds. A later part goes into that very element.
	added []*entry.Entry
}

func (d *Draft) addOperation(op, path string, value entry.Value) {
	d.Operations = append(d.Operations, entry.Nested(entry.New().SetString("op", op).SetString("path", path).Set("value", value)))
}

// Set gives a path those values, or none.
func (d *Draft) Set(p Path, values entry.Value) error {
	if p.Attribute.IsReadOnly() || p.Leaf().IsReadOnly() {
		return errors.New("only the server sets it")
	}
	holder := p.holder(d.Resource)
	if holder == nil {
		holder = entry.New()
	}
	var err error
	switch {
	case !p.Attribute.MultiValued || p.Sub == nil && p.Filter == nil:
		err = d.setSingle(holder, p, values)
	case p.Sub != nil && p.Sub.Name == "value":
		err = d.setByValue(holder, p, values)
	case p.Sub != nil && p.Filter != nil:
		err = d.setPart(holder, p, values)
	default:
		err = fmt.Errorf(`name one part of some elements, as in %s[type eq "work"].value`, p.Attribute.Name)
	}
	if p.Extension != "" {
		put(d.Resource, p.Extension, entry.Nested(holder))
	}
	return err
}

// put sets a member, or removes one that has nothing in it.
func put(holder *entry.Entry, name string, value entry.Value) {
	if value.IsNull() || value.Entry() != nil && len(value.Entry().Names()) == 0 {
		holder.Remove(name)
	} else {
		holder.Set(name, value)
	}
}

// change adds the operation that takes a path from one value to another.
func (d *Draft) change(path string, was, is entry.Value) {
	switch {
	case is.IsNull() && was.IsNull():
	case is.IsNull():
		d.addOperation("remove", path, entry.Value{})
	case was.IsNull():
		d.addOperation("add", path, is)
	default:
		d.addOperation("replace", path, is)
	}
}

func (d *Draft) setSingle(holder *entry.Entry, p Path, values entry.Value) error {
	name := p.Attribute.Name
	value, err := p.Leaf().HoldAll(values)
	if err != nil {
		return err
	}
	was := holder.Get(name)
	switch {
	case p.Sub == nil && was.Entry() != nil && value.Entry() != nil:
		// Replacing a complex attribute leaves the parts that are not named.
		for part := range was.Entry().All() {
			if sub := find(p.Attribute.SubAttributes, part); sub != nil && !sub.IsReadOnly() && value.Entry().Get(part).IsNull() {
				d.addOperation("remove", p.head()+"."+sub.Name, entry.Value{})
			}
		}
	case p.isReference() && !value.IsNull():
		value = entry.Nested(entry.New().Set("value", value))
	case p.Sub != nil && !p.isReference():
		parts := was.Entry()
		if parts == nil {
			parts = entry.New()
		}
		d.change(p.String(), parts.Get(p.Sub.Name), value)
		put(parts, p.Sub.Name, value)
		put(holder, name, entry.Nested(parts))
		return nil
	}
	if p.Attribute.IsWriteOnly() {
		was = value // it may well have one
	}
	d.change(p.head(), was, value)
	put(holder, name, value.Clone())
	return nil
}

// newElement returns one that the path's filter picks.
func newElement(p Path, value entry.Value) (*entry.Entry, error) {
	switch {
	case p.Filter == nil:
		return entry.New().Set(p.Sub.Name, value), nil
	case p.Filter.seed == nil:
		return nil, errors.New("there is no such element yet, and only a filter of equalities says what a new one must have")
	default:
		return p.Filter.seed.Clone().Set(p.Sub.Name, value), nil
	}
}

func (d *Draft) add(holder *entry.Entry, p Path, elements []entry.Value, values []entry.Value) error {
	var added []entry.Value
	for _, value := range values {
		element, err := newElement(p, value)
		if err != nil {
			return err
		}
		added = append(added, entry.Nested(element))
		if p.Filter != nil {
			d.added = append(d.added, element)
		}
	}
	if added != nil {
		d.addOperation("add", p.head(), entry.Array(added...))
	}
	put(holder, p.Attribute.Name, entry.Array(append(elements, added...)...))
	return nil
}

// setPart sets a part of each element that the filter picks.
func (d *Draft) setPart(holder *entry.Entry, p Path, values entry.Value) error {
	value, err := p.Sub.HoldAll(values)
	if err != nil {
		return err
	}
	elements := slices.Collect(holder.Get(p.Attribute.Name).Values())
	picked, sent, had := false, false, false
	for _, element := range elements {
		if parts := element.Entry(); parts != nil && p.picks(element) {
			picked = true
			sent = sent || !slices.Contains(d.added, parts)
			had = had || !parts.Get(p.Sub.Name).IsNull()
			put(parts, p.Sub.Name, value)
		}
	}
	switch {
	case !picked && !value.IsNull():
		return d.add(holder, p, elements, []entry.Value{value})
	case sent && !value.IsNull():
		d.addOperation("replace", p.String(), value)
	case sent && had:
		d.addOperation("remove", p.String(), entry.Value{})
	}
	return nil
}

// setByValue adds and removes elements by their values, and leaves the others as they are.
func (d *Draft) setByValue(holder *entry.Entry, p Path, values entry.Value) error {
	wanted, err := p.Sub.holdEach(values)
	if err != nil {
		return err
	}
	elements := slices.Collect(holder.Get(p.Attribute.Name).Values())
	valueOf := func(element entry.Value) entry.Value { return element.Entry().Get("value") }
	picked := slices.DeleteFunc(slices.Clone(elements), func(element entry.Value) bool { return element.Entry() == nil || !p.picks(element) })
	if len(picked) == 1 && len(wanted) == 1 && !p.isReference() {
		// An address that changes stays the primary one.
		if p.Filter == nil {
			d.addOperation("replace", elementPath(p, valueOf(picked[0]))+".value", wanted[0])
			picked[0].Entry().Set("value", wanted[0])
			return nil
		}
		return d.setPart(holder, p, wanted[0])
	}
	// held has the keys that are wanted, and says whether an element has each.
	held := map[string]bool{}
	for _, value := range wanted {
		held[p.Sub.Key(value)] = false
	}
	elements = slices.DeleteFunc(elements, func(element entry.Value) bool {
		if element.Entry() == nil || !p.picks(element) || valueOf(element).IsEmpty() {
			return false
		}
		key := p.Sub.Key(valueOf(element))
		if _, stays := held[key]; stays {
			held[key] = true
			return false
		}
		path := elementPath(p, valueOf(element))
		if p.Filter != nil && len(picked) == 1 {
			path = p.head() + "[" + p.Filter.Text + "]" // many servers take only one comparison
		}
		d.addOperation("remove", path, entry.Value{})
		return true
	})
	return d.add(holder, p, elements, slices.DeleteFunc(wanted, func(value entry.Value) bool {
		there := held[p.Sub.Key(value)]
		held[p.Sub.Key(value)] = true
		return there
	}))
}

// elementPath returns the path of the element that has a value.
func elementPath(p Path, value entry.Value) string {
	condition := "value eq " + string(value.AppendJSON(nil))
	if p.Filter != nil && p.Filter.seed == nil {
		condition = "(" + p.Filter.Text + ") and " + condition
	} else if p.Filter != nil {
		condition = p.Filter.Text + " and " + condition
	}
	return p.head() + "[" + condition + "]"
}

// Whole returns the resource as a POST or a PUT sends it, with the schemas that it uses.
func (d *Draft) Whole(t *Type) *entry.Entry {
	schemas := []entry.Value{entry.Text(t.Core.ID)}
	whole := entry.New().Set("schemas", entry.Value{})
	for name, value := range d.Resource.All() {
		if strings.Contains(name, ":") && !strings.EqualFold(name, t.Core.ID) {
			schemas = append(schemas, entry.Text(name))
		}
		whole.Set(name, value)
	}
	whole.Remove("meta")
	return whole.Set("schemas", entry.Array(schemas...))
}
