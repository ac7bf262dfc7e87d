package js

import (
	"math"
	"math/big"
	"slices"

	"github.com/dop251/goja"

	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/hooks/js/internal/machine"
	"github.com/loopline/loopline/internal/scripting"
)

// frozenObject is a copy of a variable that never changes, so that any runtime on any goroutine can take it up.
type frozenObject struct {
	root  *node
	owner *runtime // only its address is used
	err   error
}

// node is one value of a frozen object. Nodes may form cycles, as the objects did.
type node struct {
	shape     shape
	primitive bool
	undefined bool
	value     entry.Value
	big       *big.Int
	names     []string
	children  []*node // for a Map, keys and values in turn
	// original is what cannot be copied: a function, or the prototype of a class. Only the owner may touch it.
	original goja.Value
	class    string
}

func (o *liveObject) freeze() *frozenObject {
	frozen := &frozenObject{owner: o.r, root: &node{primitive: true}}
	frozen.err = o.inspect(func() {
		f := freezer{r: o.r, seen: map[*goja.Object]*node{}}
		frozen.root = f.node(o.value)
	})
	return frozen
}

type freezer struct {
	r     *runtime
	seen  map[*goja.Object]*node
	depth int
}

func (f *freezer) node(v goja.Value) *node {
	if value, ok := f.r.values.primitiveValue(v); ok {
		return &node{primitive: true, undefined: v == nil || goja.IsUndefined(v), value: value}
	}
	if _, isSeveral := asSeveral(v); isSeveral || goja.IsNumber(v) {
		return &node{primitive: true, value: f.r.values.toLooseValue(v)}
	}
	if goja.IsBigInt(v) {
		return &node{primitive: true, big: v.Export().(*big.Int), value: f.r.values.toValue(v)}
	}
	object, ok := v.(*goja.Object)
	if !ok {
		return &node{shape: shapeOther, original: v, class: typeName(v)}
	}
	if n := f.seen[object]; n != nil {
		return n
	}
	n := &node{shape: f.r.values.shapeOf(object)}
	f.seen[object] = n
	if f.depth >= maxDepth {
		f.r.vm.Throw(errDeepValue)
	}
	f.depth++
	f.fill(n, object)
	f.depth--
	return n
}

func (f *freezer) fill(n *node, object *goja.Object) {
	switch n.shape {
	case shapeEntry:
		n.value = entry.Nested(unwrap(object).Clone())
	case shapeDate, shapeBytes:
		n.value = f.r.values.toLooseValue(object)
	case shapeRegExp:
		n.children = []*node{f.node(object.Get("source")), f.node(object.Get("flags")), f.node(object.Get("lastIndex"))}
	case shapeArray, shapeSet:
		f.r.vm.ForOf(object, func(item goja.Value) bool {
			n.children = append(n.children, f.node(item))
			if len(n.children) > maxValues {
				f.r.vm.Throwf("the value has more than %d parts", maxValues)
			}
			return true
		})
	case shapeMap:
		f.r.vm.Pairs(object, func(key, value goja.Value) { n.children = append(n.children, f.node(key), f.node(value)) })
	case shapePlain:
		n.names = object.Keys()
		for _, name := range n.names {
			n.children = append(n.children, f.node(object.Get(name)))
		}
		if prototype := object.Prototype(); prototype == nil {
			n.original = goja.Null()
		} else if prototype != f.r.vm.ObjectPrototype {
			n.original, n.class = prototype, "object with a prototype"
			if class, ok := prototype.Get("constructor").(*goja.Object); ok {
				n.class = class.Get("name").String()
			}
		}
	default:
		n.original, n.class = object, typeName(object)
	}
}

func (o *frozenObject) Copy() scripting.Object { return o }

func (o *frozenObject) Value() entry.Value {
	var value entry.Value
	r := newRuntime(&Engine{})
	_ = r.protect(Source{}, func() {
		t := thawer{r: r, loose: true, made: map[*node]goja.Value{}}
		value = r.values.toLooseValue(t.value(o.root))
	})
	return value
}

// follow calls found if the path leads through plain objects to an entry or to nothing.
func (n *node) follow(path []string, found func(value entry.Value, rest []string)) {
	switch {
	case len(path) == 0:
	case n.shape == shapeEntry, n.primitive && n.value.IsNull():
		found(n.value, path)
	case n.shape == shapePlain && !n.primitive && n.original == nil:
		if i := slices.Index(n.names, path[0]); i >= 0 {
			n.children[i].follow(path[1:], found)
		} else {
			found(entry.Value{}, nil)
		}
	}
}

func (r *runtime) thaw(name string, o *frozenObject) goja.Value {
	if o.err != nil {
		r.vm.Throwf("vars.%s could not be copied: %w", name, o.err)
	}
	t := thawer{r: r, name: name, isOwner: o.owner == r, made: map[*node]goja.Value{}}
	return t.value(o.root)
}

type thawer struct {
	r              *runtime
	name           string
	isOwner, loose bool
	made           map[*node]goja.Value
}

func (t *thawer) value(n *node) goja.Value {
	switch {
	case n.undefined:
		return goja.Undefined()
	case n.big != nil:
		return t.r.vm.ToValue(n.big)
	case n.primitive && n.value.Kind() == entry.KindFloat && (math.IsNaN(n.value.Float()) || math.IsInf(n.value.Float(), 0)):
		return t.r.vm.ToValue(n.value.Float()) // with no origin, so that it is still not written
	case n.primitive:
		return t.r.values.toJS(n.value)
	case t.made[n] != nil:
		return t.made[n]
	}
	made := t.empty(n)
	t.made[n] = made
	object, _ := made.(*goja.Object)
	switch n.shape {
	case shapePlain:
		for i, name := range n.names {
			machine.Put(object, name, t.value(n.children[i]))
		}
	case shapeArray:
		t.insert(object, "push", n.children, 1)
	case shapeSet:
		t.insert(object, "add", n.children, 1)
	case shapeMap:
		t.insert(object, "set", n.children, 2)
	case shapeRegExp:
		machine.Rethrow(object.Set("lastIndex", t.value(n.children[2])))
	}
	return made
}

func (t *thawer) insert(object *goja.Object, method string, children []*node, width int) {
	add, _ := goja.AssertFunction(object.Get(method))
	for chunk := range slices.Chunk(children, width) {
		args := make([]goja.Value, width)
		for i, child := range chunk {
			args[i] = t.value(child)
		}
		machine.Must(add(object, args...))
	}
}

// empty returns the object without its children, which may refer back to it.
func (t *thawer) empty(n *node) goja.Value {
	switch n.shape {
	case shapeEntry:
		return t.r.values.wrap(n.value.Entry().Clone())
	case shapeArray:
		return t.r.vm.NewArray()
	case shapeSet:
		return machine.Must(t.r.vm.New(t.r.vm.SetClass))
	case shapeMap:
		return machine.Must(t.r.vm.New(t.r.vm.MapClass))
	case shapeRegExp:
		return machine.Must(t.r.vm.New(t.r.vm.RegExpClass, t.value(n.children[0]), t.value(n.children[1])))
	case shapeBytes:
		return machine.Must(t.r.vm.New(t.r.vm.BytesClass, t.r.vm.ToValue(t.r.vm.NewArrayBuffer(n.value.Bytes()))))
	case shapeDate:
		if n.value.IsNull() {
			return machine.Must(t.r.vm.New(t.r.vm.DateClass, goja.NaN()))
		}
		return machine.Must(t.r.vm.New(t.r.vm.DateClass, t.r.vm.ToValue(n.value.Time().UnixMilli())))
	case shapePlain:
		if n.original == nil {
			return t.r.vm.NewObject()
		}
		prototype, _ := t.original(n).(*goja.Object)
		return t.r.vm.CreateObject(prototype)
	default:
		return t.original(n)
	}
}

func (t *thawer) original(n *node) goja.Value {
	switch {
	case t.isOwner, goja.IsNull(n.original):
		return n.original
	case t.loose:
		return goja.Null()
	case n.shape == shapePlain && t.r.engine.globals.Declared[n.class]:
		return machine.Must(t.r.vm.RunString(n.class + ".prototype"))
	}
	t.r.vm.Throwf("vars.%s holds a JavaScript %s, which cannot go to another fiber or line; declare it in a script file", t.name, n.class)
	return nil
}
