package js

import (
	"fmt"
	"strconv"

	"github.com/dop251/goja"

	"github.com/loopline/loopline/hooks/js/internal/builtin"
	"github.com/loopline/loopline/hooks/js/internal/machine"
)

var errDeepJSON = fmt.Errorf("the JSON nests more than %d deep", maxDepth)

func (l *limiter) limitJSON() {
	l.around(l.class("JSON"), "parse", l.parseJSON)

	var inHand *jsonMeter
	measure := l.r.vm.ToValue(func(call goja.FunctionCall) goja.Value { return inHand.measure(call) })
	l.around(l.class("JSON"), "stringify", func(call goja.FunctionCall, original builtin.Call) goja.Value {
		outer, depth := inHand, l.depth
		defer func() { inHand, l.depth = outer, depth }()
		inHand = &jsonMeter{limiter: l}
		inHand.replacer, _ = goja.AssertFunction(call.Argument(1))
		if !isArray(call.Argument(1)) {
			return original(goja.FunctionCall{This: call.This, Arguments: []goja.Value{call.Argument(0), measure, call.Argument(2)}})
		}
		// A list of names takes the place of the function, so measuring needs a pass of its own.
		l.items(lengthOf(call.Argument(1)))
		inHand.names = map[string]bool{}
		l.r.vm.ForOf(call.Argument(1), func(name goja.Value) bool {
			inHand.names[name.String()] = true
			return true
		})
		original(goja.FunctionCall{This: call.This, Arguments: []goja.Value{call.Argument(0), measure}})
		return original(call)
	})
}

func (l *limiter) parseJSON(call goja.FunctionCall, original builtin.Call) goja.Value {
	l.text(float64(builtin.JoinedLength(call.Argument(0))))
	text := call.Argument(0).String()
	l.require(jsonFits(text), errDeepJSON)
	value := original(goja.FunctionCall{This: call.This, Arguments: []goja.Value{l.r.vm.ToValue(text)}})
	reviver, ok := goja.AssertFunction(call.Argument(1))
	if !ok {
		return value
	}
	root := l.r.vm.NewObject()
	machine.Put(root, "", value)
	return l.revive(reviver, root, "")
}

func jsonFits(text string) bool {
	if len(text) <= maxDepth {
		return true
	}
	depth, quoted := 0, false
	for i := 0; i < len(text) && depth <= maxDepth; i++ {
		switch c := text[i]; {
		case c == '"':
			quoted = !quoted
		case quoted:
			if c == '\\' {
				i++
			}
		case c == '[' || c == '{':
			depth++
		case c == ']' || c == '}':
			depth--
		}
	}
	return depth <= maxDepth
}

// revive walks a parsed value as JSON.parse does. A reviver can put any value in the way, even one that contains itself.
func (l *limiter) revive(reviver goja.Callable, holder *goja.Object, name string) goja.Value {
	value := holder.Get(name)
	if value == nil {
		value = goja.Undefined()
	}
	if object, ok := value.(*goja.Object); ok {
		l.descend()
		defer l.ascend()
		visit := func(name string) {
			// An object that refuses the change stays as it is.
			if revived := l.revive(reviver, object, name); goja.IsUndefined(revived) {
				_ = object.Delete(name)
			} else {
				_ = object.DefineDataProperty(name, revived, goja.FLAG_TRUE, goja.FLAG_TRUE, goja.FLAG_TRUE)
			}
		}
		if isArray(object) {
			for i := range int(lengthOf(object)) {
				visit(strconv.Itoa(i))
			}
		} else {
			for _, name := range object.Keys() {
				visit(name)
			}
		}
	}
	return machine.Must(reviver(holder, l.r.vm.ToValue(name), value))
}

// jsonMeter follows one JSON.stringify, as its replacer function.
type jsonMeter struct {
	*limiter
	// The script's own replacer is a function, or the names to keep.
	replacer goja.Callable
	names    map[string]bool

	open   []goja.Value
	length float64
}

func (m *jsonMeter) measure(call goja.FunctionCall) goja.Value {
	m.poll()
	for len(m.open) > 0 && m.open[len(m.open)-1] != call.This {
		m.open = m.open[:len(m.open)-1]
		m.ascend()
	}
	name, value := call.Argument(0), call.Argument(1)
	if m.names != nil && len(m.open) > 0 && !isArray(call.This) && !m.names[name.String()] {
		return goja.Undefined()
	}
	if m.replacer != nil {
		value = machine.Must(m.replacer(call.This, name, value))
	}
	m.length++
	switch v := value.(type) {
	case goja.String:
		m.length += float64(v.Length())
	case *goja.Object:
		if isArray(v) {
			m.items(lengthOf(v))
		}
		m.descend()
		m.open = append(m.open, v)
	}
	m.text(m.length)
	return value
}
