package js

import (
	"errors"
	"slices"

	"github.com/dop251/goja"

	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/hooks"
	"github.com/loopline/loopline/hooks/js/internal/machine"
	"github.com/loopline/loopline/internal/js/syntax"
	"github.com/loopline/loopline/internal/js/tags"
)

// globals shows the scope to scripts, under names such as work, vars and item.
type globals struct {
	vm      *machine.VM
	current *invocation
	values  *converter

	items []*item
}

func isOwnName(name string) bool {
	return syntax.IsReserved(name) || slices.Contains(append(tags.Names(), "matches", "error", "summary"), name)
}

// accessor defines a global name that is worked out at each use. With no set, assigning to it is an error.
func (g *globals) accessor(name string, get func() goja.Value, set func(goja.Value)) error {
	getter := g.vm.ToValue(func(goja.FunctionCall) goja.Value { return get() })
	setter := g.vm.ToValue(func(call goja.FunctionCall) goja.Value {
		if set == nil {
			g.vm.Throwf("%s cannot be assigned to; declare a name of your own with let", name)
		}
		set(call.Argument(0))
		return goja.Undefined()
	})
	configurable := goja.ToFlag(!syntax.IsReserved(name))
	return g.vm.GlobalObject().DefineAccessorProperty(name, getter, setter, configurable, goja.FLAG_FALSE)
}

func (g *globals) define(variables varsObject) {
	for _, root := range []hooks.Root{hooks.RootWork, hooks.RootConn, hooks.RootCurrent} {
		var last *entry.Entry
		wrapper := goja.Null()
		machine.Rethrow(g.accessor(string(root), func() goja.Value {
			if e := g.current.scope.Entry(root); e != last {
				last, wrapper = e, g.values.wrap(e)
			}
			return wrapper
		}, func(v goja.Value) { g.assignRoot(root, v) }))
	}
	vars := g.vm.NewDynamicObject(variables)
	for name, get := range map[string]func() goja.Value{
		"vars":    func() goja.Value { return vars },
		"loop":    func() goja.Value { return g.loop(g.current.scope.Loop) },
		"loops":   g.loops,
		"matches": g.matches,
		"summary": func() goja.Value { return g.values.toPlain(entry.Nested(g.current.scope.Summary)) },
		"fiber": func() goja.Value {
			return g.values.record(entry.New().Set("index", entry.Int(int64(g.current.scope.Fiber))))
		},
		"error": g.errorInHand,
	} {
		machine.Rethrow(g.accessor(name, get, nil))
	}
}

func (g *globals) assignRoot(root hooks.Root, v goja.Value) {
	given, target := unwrap(v), g.current.scope.Entry(root)
	switch {
	case root == hooks.RootCurrent:
		if given == nil && !isNullish(v) {
			g.vm.Throwf("current takes an entry, such as matches[0]")
		}
		g.current.scope.Current = given
	case target == nil:
		g.vm.Throwf("there is no %s here to assign to", root)
	case given != target:
		content := g.values.toEntry(v, 0, string(root))
		if content.Operation == "" {
			content.Operation = target.Operation
		}
		*target = *content
	}
}

func (g *globals) loop(loop *hooks.Loop) goja.Value {
	if loop == nil {
		return goja.Null()
	}
	object := g.vm.NewObject()
	machine.Put(object, "index", g.vm.ToValue(loop.Index))
	machine.Put(object, "times", g.vm.ToValue(loop.Times))
	return object
}

func (g *globals) loops() goja.Value {
	object := g.vm.CreateObject(nil)
	for loop := g.current.scope.Loop; loop != nil; loop = loop.Outer {
		if loop.Name != "" && object.Get(loop.Name) == nil {
			machine.Put(object, loop.Name, g.loop(loop))
		}
	}
	return object
}

func (g *globals) matches() goja.Value {
	items := make([]any, len(g.current.scope.Matches))
	for i, match := range g.current.scope.Matches {
		items[i] = g.values.wrap(match)
	}
	return g.vm.NewArray(items...)
}

// httpRefusal is the error of a connector that speaks HTTP.
type httpRefusal interface {
	error
	HTTPStatus() int
}

func (g *globals) errorInHand() goja.Value {
	if g.current.scope.Error == nil {
		return goja.Null()
	}
	object, err := g.vm.New(g.vm.ErrorClass)
	machine.Rethrow(err)
	machine.Put(object, "message", g.vm.ToValue(g.current.scope.Error.Error()))
	machine.Put(object, "step", g.vm.ToValue(g.current.scope.ErrorStep))
	status := goja.Null()
	if refusal, ok := errors.AsType[httpRefusal](g.current.scope.Error); ok {
		status = g.vm.ToValue(refusal.HTTPStatus())
	}
	machine.Put(object, "status", status)
	return object
}
