package js

import (
	"slices"

	"github.com/dop251/goja"

	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/hooks"
	"github.com/loopline/loopline/hooks/js/internal/machine"
	"github.com/loopline/loopline/hooks/js/internal/scalar"
	"github.com/loopline/loopline/internal/js/syntax"
	"github.com/loopline/loopline/internal/scripting"
)

// untagged is TDI's name for the operation of an entry that is not a change.
const untagged = "generic"

// entryObject is an entry as scripts see it. It is a comparable value, so two views of one entry are ===.
type entryObject struct {
	converter *converter
	entry     *entry.Entry
	// arrays shows a list whole, where an entry otherwise shows its first value.
	arrays bool
	// depth counts the entries that it was reached through, so that a script cannot nest them without limit.
	depth int
}

func (c *converter) wrap(e *entry.Entry) goja.Value {
	if e == nil {
		return goja.Null()
	}
	return c.expose(entryObject{converter: c, entry: e})
}

func (c *converter) expose(view entryObject) goja.Value {
	object := c.vm.NewDynamicObject(view)
	machine.Rethrow(object.SetPrototype(c.entryPrototype))
	return object
}

func unwrap(v goja.Value) *entry.Entry { return viewOf(v).entry }

func viewOf(v goja.Value) entryObject {
	if object, ok := v.(*goja.Object); ok && isEntry(object) {
		return object.Export().(entryObject)
	}
	return entryObject{}
}

func (o entryObject) Get(name string) goja.Value {
	if syntax.IsMethod(name) {
		return nil
	}
	if scope := o.converter.current.scope; scope.Engine.Absent != nil && !o.Has(name) {
		for _, root := range []hooks.Root{hooks.RootWork, hooks.RootConn} {
			if scope.Entry(root) == o.entry {
				machine.Rethrow(scope.Engine.Absent(scripting.Attribute{Root: root, Name: name}))
			}
		}
	}
	switch values := o.entry.Get(name); {
	case values.IsArray():
		return o.showList(name, values)
	case o.arrays:
		return o.showItem(values)
	case values.Len() > 1:
		return o.converter.several(name, values)
	default:
		return o.show(scalar.Shown(values))
	}
}

// show is toJS for a value of the entry.
func (o entryObject) show(v entry.Value) goja.Value {
	switch v.Kind() {
	case entry.KindList:
		return o.converter.array(v, o.show)
	case entry.KindNested:
		return o.converter.expose(entryObject{converter: o.converter, entry: v.Entry(), depth: o.depth + 1})
	default:
		return o.converter.toJS(v)
	}
}

// showItem converts a value of the entry for scripts. Unlike with show, what was a plain object keeps its arrays.
func (o entryObject) showItem(v entry.Value) goja.Value {
	switch {
	case v.Kind() == entry.KindList:
		return o.converter.array(v, o.showItem)
	case v.Kind() == entry.KindNested && v.Entry().Plain:
		return o.converter.expose(entryObject{converter: o.converter, entry: v.Entry(), arrays: true, depth: o.depth + 1})
	default:
		return o.show(v)
	}
}

func (o entryObject) Set(name string, v goja.Value) bool {
	if isNullish(v) && !isJSONNull(v) {
		o.entry.Remove(name)
	} else {
		o.entry.Set(name, o.converter.toValueAt(v, o.depth))
	}
	return true
}

func (o entryObject) Has(name string) bool {
	_, ok := o.entry.Lookup(name)
	return ok
}

func (o entryObject) Delete(name string) bool {
	o.entry.Remove(name)
	return true
}

func (o entryObject) Keys() []string { return slices.DeleteFunc(o.entry.Names(), syntax.IsMethod) }

// toEntry returns a copy of an entry, or an object as one.
func (c *converter) toEntry(v goja.Value, depth int, use string) *entry.Entry {
	e := c.toValueAt(v, depth).Entry()
	if e == nil {
		c.vm.Throwf("%s takes an entry or an object", use)
	}
	return e
}

// toJSON returns what makes JSON.stringify write v as [entry.Value.AppendJSON] does.
func (c *converter) toJSON(v entry.Value) goja.Value {
	switch v.Kind() {
	case entry.KindInt, entry.KindDecimal:
		return machine.Must(c.vm.RawJSON(goja.Undefined(), c.vm.ToValue(v.String())))
	case entry.KindTime:
		return c.vm.ToValue(v.String())
	case entry.KindList:
		return c.array(v, c.toJSON)
	case entry.KindNested:
		object := c.vm.NewObject()
		for name, value := range v.Entry().All() {
			if value.Kind() != entry.KindNull || value.IsJSONNull() {
				machine.Put(object, name, c.toJSON(value))
			}
		}
		return object
	default:
		return c.toJS(v)
	}
}
