package js

import (
	"context"

	"github.com/dop251/goja"

	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/hooks"
	"github.com/loopline/loopline/hooks/js/internal/builtin"
	"github.com/loopline/loopline/hooks/js/internal/fast"
	"github.com/loopline/loopline/internal/scripting"
	"github.com/loopline/loopline/internal/scripting/rawvars"
)

// varsObject is vars as scripts see it. It holds nothing itself, since a scope's Vars may be replaced.
type varsObject struct{ r *runtime }

func (o varsObject) vars() *hooks.Vars {
	if o.r.current.scope.Vars == nil {
		o.r.current.scope.Vars = &hooks.Vars{}
	}
	return o.r.current.scope.Vars
}

func (o varsObject) Get(name string) goja.Value {
	variable, ok := rawvars.Of(o.vars()).Load(name)
	if !ok {
		return nil
	}
	if live, ok := variable.Object.(*liveObject); ok && live.r == o.r {
		return o.r.undoLog.lend(name, live.value)
	}
	var value goja.Value
	switch object := variable.Object.(type) {
	case nil:
		if kind := variable.Value.Kind(); kind != entry.KindList && kind != entry.KindNested {
			return o.r.values.toJS(variable.Value)
		}
		value = o.r.values.toPlain(variable.Value)
	case *liveObject:
		value = o.r.thaw(name, object.freeze())
	case *frozenObject:
		value = o.r.thaw(name, object)
	case packer:
		value = o.r.thaw(name, unpack(object))
	default:
		value = o.r.values.toPlain(object.Value())
	}
	// From now on the script's object is the variable, so that changes in place last.
	rawvars.Of(o.vars()).Store(name, scripting.Variable{Object: &liveObject{o.r, value}})
	return value
}

func (o varsObject) Set(name string, v goja.Value) bool {
	if s := asStandIn(v); s != nil {
		v = s.object
	}
	// A variable outlasts the entry, and has its own array.
	if view := asListView(v); view != nil {
		v = view.detached()
	} else if several, ok := asSeveral(v); ok {
		v = o.r.values.toJS(several.values)
	}
	if builtin.JoinedLength(v) <= fast.LongText {
		if value, ok := o.r.values.primitiveValue(v); ok {
			o.vars().Set(name, value)
			return true
		}
	}
	rawvars.Of(o.vars()).Store(name, scripting.Variable{Object: &liveObject{o.r, v}})
	return true
}

func (o varsObject) Has(name string) bool {
	_, ok := rawvars.Of(o.vars()).Load(name)
	return ok
}

func (o varsObject) Delete(name string) bool {
	o.vars().Delete(name)
	return true
}

func (o varsObject) Keys() []string { return o.vars().Names() }

// showsPlain reports whether scripts see the entries in a variable as plain objects.
func showsPlain(vars *hooks.Vars, name string) bool {
	if vars == nil {
		return false
	}
	variable, _ := rawvars.Of(vars).Load(name)
	return variable.Object == nil
}

// variableValue follows the start of a path to a plain value or an entry. It leaves other objects to JavaScript.
func variableValue(vars *hooks.Vars, path []string) (value entry.Value, rest []string, ok bool) {
	if vars == nil {
		return value, nil, true
	}
	variable, _ := rawvars.Of(vars).Load(path[0])
	rest = path[1:]
	switch object := variable.Object.(type) {
	case nil:
		return variable.Value, rest, true
	case *frozenObject:
		object.root.follow(rest, func(v entry.Value, left []string) { value, rest, ok = v, left, true })
	case *liveObject:
		if len(rest) > 0 {
			_ = object.inspect(func() { value, rest, ok = object.r.values.follow(object.value, rest) })
		}
	}
	return value, rest, ok
}

func (c *converter) follow(v goja.Value, path []string) (entry.Value, []string, bool) {
	if isNullish(v) {
		return entry.Value{}, nil, true
	}
	if e := unwrap(v); e != nil {
		return entry.Nested(e), path, true
	}
	if object, ok := v.(*goja.Object); ok && len(path) > 0 && c.shapeOf(object) == shapePlain {
		return c.follow(object.Get(path[0]), path[1:])
	}
	return entry.Value{}, nil, false
}

// liveObject is a variable's content inside the runtime that may go on changing it.
type liveObject struct {
	r     *runtime
	value goja.Value
}

// inspect runs f even if the context of the runtime's last call has ended.
func (o *liveObject) inspect(f func()) error {
	if o.r.current.ctx.Err() != nil {
		o.r.watch(context.Background())
		defer o.r.watch(o.r.current.ctx)
	}
	return o.r.protect(Source{}, f)
}

func (o *liveObject) Value() entry.Value {
	var value entry.Value
	_ = o.inspect(func() { value = o.r.values.toLooseValue(o.value) })
	return value
}

func (o *liveObject) Copy() scripting.Object { return o.freeze() }
