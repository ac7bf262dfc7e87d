package js

import (
	"slices"
	"strings"

	"github.com/dop251/goja"

	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/hooks/js/internal/machine"
	"github.com/loopline/loopline/hooks/js/internal/scalar"
	"github.com/loopline/loopline/internal/js/syntax"
)

// prototypes gives entries, lists and an attribute's several values their methods.
type prototypes struct {
	vm     *machine.VM
	values *converter
}

type entryMethod func(e *entry.Entry, call goja.FunctionCall) goja.Value

func (p *prototypes) defineEntryMethods() {
	methods := p.wholeEntryMethods()
	for method, f := range p.attributeMethods() {
		methods[method] = func(_ *entry.Entry, call goja.FunctionCall) goja.Value {
			if isNullish(call.Argument(0)) {
				p.vm.Throwf("%s needs the name of an attribute", method)
			}
			return f(viewOf(call.This), call.Argument(0).String(), call.Argument(1))
		}
	}
	for method, f := range methods {
		p.vm.AddMethod(p.values.entryPrototype, method, func(call goja.FunctionCall) goja.Value {
			e := unwrap(call.This)
			if e == nil {
				p.vm.Throwf("%s must be called on an entry", method)
			}
			return f(e, call)
		})
	}
}

func (p *prototypes) attributeMethods() map[string]func(o entryObject, name string, value goja.Value) goja.Value {
	return map[string]func(entryObject, string, goja.Value) goja.Value{
		"getValues": func(o entryObject, name string, _ goja.Value) goja.Value {
			return p.values.array(o.entry.Get(name), o.show)
		},
		"getObject": func(o entryObject, name string, _ goja.Value) goja.Value { return o.show(o.entry.Get(name).At(0)) },
		"getString": func(o entryObject, name string, _ goja.Value) goja.Value {
			if values := o.entry.Get(name); values.IsNull() || values.At(0).Kind() == entry.KindNull {
				return goja.Null()
			}
			return p.vm.ToValue(o.entry.String(name))
		},
		"getAttribute": func(o entryObject, name string, _ goja.Value) goja.Value { return p.attribute(o, name) },
		"hasOwnProperty": func(o entryObject, name string, _ goja.Value) goja.Value {
			return p.vm.ToValue(o.Has(name))
		},
		"setAttribute": func(o entryObject, name string, value goja.Value) goja.Value {
			o.Set(name, value)
			return goja.Undefined()
		},
		"addAttributeValue": func(o entryObject, name string, value goja.Value) goja.Value {
			if !isNullish(value) {
				o.entry.Append(name, p.values.toValueAt(value, o.depth))
			}
			return goja.Undefined()
		},
		"removeAttribute": func(o entryObject, name string, _ goja.Value) goja.Value {
			o.entry.Remove(name)
			return goja.Undefined()
		},
	}
}

// attribute returns an array of the values that also has the reading methods of TDI's Attribute.
func (p *prototypes) attribute(o entryObject, name string) goja.Value {
	values, ok := o.entry.Lookup(name)
	if !ok {
		return goja.Null()
	}
	array := p.values.array(values, o.show)
	p.vm.AddMethod(array, "getName", func(goja.FunctionCall) goja.Value { return p.vm.ToValue(name) })
	p.vm.AddMethod(array, "size", func(goja.FunctionCall) goja.Value { return p.vm.ToValue(values.Len()) })
	p.vm.AddMethod(array, "getValues", func(goja.FunctionCall) goja.Value { return p.values.array(values, o.show) })
	p.vm.AddMethod(array, "getValue", func(call goja.FunctionCall) goja.Value {
		return o.show(values.At(int(call.Argument(0).ToInteger())))
	})
	return array
}

func (p *prototypes) wholeEntryMethods() map[string]entryMethod {
	return map[string]entryMethod{
		"clone":    func(e *entry.Entry, _ goja.FunctionCall) goja.Value { return p.values.wrap(e.Clone()) },
		"toJSON":   func(e *entry.Entry, _ goja.FunctionCall) goja.Value { return p.values.toJSON(entry.Nested(e)) },
		"toString": func(e *entry.Entry, _ goja.FunctionCall) goja.Value { return p.vm.ToValue(entry.Nested(e).String()) },
		"getAttributeNames": func(e *entry.Entry, _ goja.FunctionCall) goja.Value {
			var names []any
			for name := range e.All() {
				names = append(names, name)
			}
			return p.vm.NewArray(names...)
		},
		"removeAllAttributes": func(e *entry.Entry, _ goja.FunctionCall) goja.Value {
			*e = entry.Entry{Operation: e.Operation}
			return goja.Undefined()
		},
		"merge": func(e *entry.Entry, call goja.FunctionCall) goja.Value {
			from := p.values.toEntry(call.Argument(0), max(0, viewOf(call.This).depth-1), "merge")
			if err := from.CheckNames(); err != nil {
				p.vm.Throw(err)
			}
			merge(e, from, call.Argument(1).ToBoolean())
			return goja.Undefined()
		},
		"getOperation": func(e *entry.Entry, _ goja.FunctionCall) goja.Value {
			if e.Operation == "" {
				return p.vm.ToValue(untagged)
			}
			return p.vm.ToValue(string(e.Operation))
		},
		"setOperation": func(e *entry.Entry, call goja.FunctionCall) goja.Value {
			switch operation := entry.Operation(optionalText(call.Argument(0))); operation {
			case entry.Add, entry.Modify, entry.Delete, "":
				e.Operation = operation
			case untagged:
				e.Operation = ""
			default:
				p.vm.Throwf("setOperation takes add, modify, delete or generic, and not %q", operation)
			}
			return goja.Undefined()
		},
	}
}

func merge(into, from *entry.Entry, keepValues bool) {
	for name, value := range from.All() {
		if !keepValues {
			into.Set(name, value)
			continue
		}
		old := into.Get(name)
		values := old.Append(old.Lacking(value, nil, entry.Value.String)...)
		if old.Kind() == entry.KindNull && value.IsArray() {
			values = entry.Array(slices.Collect(values.Values())...)
		}
		into.Set(name, scalar.Shown(values))
	}
}

// defineListMethods makes the methods that move many elements copy the list once, and not once for each.
func (p *prototypes) defineListMethods() {
	arrays := p.values.listPrototype.Prototype()
	for name := range strings.FieldsSeq("copyWithin fill push reverse shift sort splice unshift") {
		p.vm.AddMethod(p.values.listPrototype, name, func(call goja.FunctionCall) goja.Value {
			method, _ := goja.AssertFunction(arrays.Get(name))
			view := asListView(call.This)
			if view == nil || name == "push" && len(call.Arguments) == 1 {
				return machine.Must(method(call.This, call.Arguments...))
			}
			array := view.detached()
			result := machine.Must(method(array, call.Arguments...))
			view.takeOver(array)
			if result == goja.Value(array) {
				return call.This
			}
			return result
		})
	}
	p.refuseAttributesOfLists(arrays)
}

// refuseAttributesOfLists makes work.lines.qty throw if lines is a list of entries that have qty. As undefined, it would
// quietly take a default or the wrong branch.
func (p *prototypes) refuseAttributesOfLists(arrays *goja.Object) {
	guard := p.vm.NewProxy(p.vm.CreateObject(arrays), &goja.ProxyTrapConfig{
		Get: func(_ *goja.Object, name string, receiver goja.Value) goja.Value {
			if member := arrays.Get(name); member != nil {
				return member
			}
			if view := asListView(receiver); view != nil && !syntax.IsMethod(name) && view.hasEntryWith(name) {
				p.vm.Throwf("%s is read from a list of entries, and not from one entry; take an element, as with [0], or use map or some", name)
			}
			return goja.Undefined()
		},
	})
	machine.Rethrow(p.values.listPrototype.SetPrototype(p.vm.ToValue(guard).(*goja.Object)))
}

func (p *prototypes) defineSeveralMethods() {
	refuse := p.vm.ToValue(func(call goja.FunctionCall) goja.Value {
		checkSingle(call.This, nil)
		return goja.Undefined()
	})
	machine.Rethrow(p.values.severalPrototype.SetSymbol(goja.SymToPrimitive, refuse))
	machine.Rethrow(p.values.severalPrototype.SetSymbol(goja.SymIterator, refuse))
}
