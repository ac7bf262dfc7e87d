package js

import (
	"fmt"
	"reflect"

	"github.com/dop251/goja"

	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/hooks/js/internal/machine"
)

// severalValues is what a script gets for an attribute that has more than one value. It is true, and is not null, and can be
// assigned. Whatever would take it for a single value throws.
type severalValues struct {
	converter *converter
	name      string
	values    entry.Value
}

func (c *converter) several(name string, values entry.Value) goja.Value {
	object := c.vm.NewDynamicObject(&severalValues{converter: c, name: name, values: values})
	machine.Rethrow(object.SetPrototype(c.severalPrototype))
	return object
}

func asSeveral(v goja.Value) (*severalValues, bool) {
	if object, ok := v.(*goja.Object); ok && object.ExportType() == reflect.TypeFor[*severalValues]() {
		return object.Export().(*severalValues), true
	}
	return nil, false
}

func (s *severalValues) refuse() { s.converter.vm.Throw(s.misuse()) }

func (s *severalValues) misuse() error {
	return fmt.Errorf("%s has %d values, and is used as a single one; write getString(%[1]q) for the first, or getValues(%[1]q) for all of them",
		s.name, s.values.Len())
}

func (s *severalValues) Get(name string) goja.Value {
	if name != "toJSON" {
		s.refuse()
	}
	return s.converter.vm.ToValue(func(goja.FunctionCall) goja.Value { return s.converter.toJSON(s.values) })
}

func (s *severalValues) Set(string, goja.Value) bool {
	s.refuse()
	return false
}

func (s *severalValues) Has(string) bool {
	s.refuse()
	return false
}

func (s *severalValues) Delete(string) bool {
	s.refuse()
	return false
}

func (s *severalValues) Keys() []string {
	s.refuse()
	return nil
}
