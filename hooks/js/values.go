package js

import (
	"math"
	"reflect"

	"github.com/dop251/goja"

	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/hooks/js/internal/builtin"
	"github.com/loopline/loopline/hooks/js/internal/machine"
	"github.com/loopline/loopline/hooks/js/internal/scalar"
)

// converter turns values into what scripts see, and back.
type converter struct {
	vm      *machine.VM
	current *invocation

	entryPrototype, listPrototype, severalPrototype *goja.Object
	origins                                         origins
	// lists has the arrays that the running code was given for attributes.
	lists map[listKey]*goja.Object
}

func newConverter(vm *machine.VM, current *invocation) *converter {
	return &converter{
		vm: vm, current: current,
		entryPrototype: vm.CreateObject(nil), listPrototype: vm.CreateObject(vm.NewArray().Prototype()), severalPrototype: vm.CreateObject(nil),
	}
}

func isNullish(v goja.Value) bool { return v == nil || goja.IsNull(v) || goja.IsUndefined(v) }

// toJS shows a value to scripts. A nested entry stays an entry, and is not copied.
func (c *converter) toJS(v entry.Value) goja.Value {
	switch v.Kind() {
	case entry.KindNull:
		if v.IsJSONNull() {
			return jsonNull()
		}
		return goja.Null()
	case entry.KindText:
		return c.vm.ToValue(v.String())
	case entry.KindBool:
		return c.vm.ToValue(v.Bool())
	case entry.KindNested:
		return c.wrap(v.Entry())
	case entry.KindList:
		return c.array(v, c.toJS)
	}
	number, ok := scalar.Number(v)
	switch {
	case !ok:
		return c.origins.mark(c.vm.ToValue(scalar.Text(v)), v)
	case scalar.FromNumber(number).Kind() != v.Kind(), math.IsNaN(number), math.IsInf(number, 0):
		return c.origins.mark(c.vm.ToValue(number), v)
	default:
		return c.vm.ToValue(number)
	}
}

func (c *converter) array(v entry.Value, show func(entry.Value) goja.Value) *goja.Object {
	items := make([]any, v.Len())
	for i := range items {
		items[i] = show(v.At(i))
	}
	return c.vm.NewArray(items...)
}

// toPlain shows nested entries as plain objects, in which a list is an array.
func (c *converter) toPlain(v entry.Value) goja.Value {
	switch v.Kind() {
	case entry.KindList:
		return c.array(v, c.toPlain)
	case entry.KindNested:
		object := c.vm.NewObject()
		for name, value := range v.Entry().All() {
			machine.Put(object, name, c.toPlain(value))
		}
		return object
	default:
		return c.toJS(v)
	}
}

// primitiveValue converts null, undefined, a string, a finite number or a boolean.
func (c *converter) primitiveValue(v goja.Value) (entry.Value, bool) {
	if _, isObject := v.(*goja.Object); isObject {
		return entry.Value{}, false
	}
	if isJSONNull(v) {
		return entry.JSONNull(), true
	}
	if isNullish(v) {
		return entry.Value{}, true
	}
	if original, ok := c.origins.find(v); ok {
		return original, true
	}
	switch {
	case builtin.JoinedLength(v) > maxText:
		return entry.Value{}, false
	case goja.IsString(v):
		return entry.Text(v.String()), true
	case goja.IsNumber(v):
		return scalar.FromNumber(v.ToFloat()), !isNotFinite(v)
	case v.ExportType().Kind() == reflect.Bool:
		return entry.Bool(v.ToBoolean()), true
	default:
		return entry.Value{}, false
	}
}

// toValue returns a copy of v, or throws if entries cannot hold it.
func (c *converter) toValue(v goja.Value) entry.Value { return c.toValueAt(v, 0) }

// toValueAt is toValue for a place that is already that many entries deep.
func (c *converter) toValueAt(v goja.Value, depth int) entry.Value {
	if value, ok := c.primitiveValue(v); ok {
		return value
	}
	x := exporter{converter: c, refuse: c.vm.Throw, depth: depth}
	return x.value(v)
}

// toLooseValue is as toValue, but gives null for a part that entries cannot hold.
func (c *converter) toLooseValue(v goja.Value) entry.Value {
	x := exporter{converter: c, refuse: func(error) {}}
	return x.value(v)
}

func (c *converter) toValues(args []goja.Value) []entry.Value {
	values := make([]entry.Value, len(args))
	for i, arg := range args {
		values[i] = c.toValue(arg)
	}
	return values
}

func (c *converter) record(fields *entry.Entry) goja.Value { return c.toPlain(entry.Nested(fields)) }
