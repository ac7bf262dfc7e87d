package js

import (
	"slices"

	"github.com/dop251/goja"

	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/hooks/js/internal/machine"
	"github.com/loopline/loopline/internal/js/syntax"
)

// item is a name that is global for as long as a loop has an item of that name.
type item struct {
	name string
	// own is the property that shows the item, and covered the one that the name has outside the loop.
	own, covered goja.Value
	visible      bool

	// shown saves building an array or a page anew at each use.
	shown goja.Value
	from  *entry.Entry
	index int
}

// showItems makes the global names match the loops that are running.
func (g *globals) showItems() {
	for loop := g.current.scope.Loop; loop != nil; loop = loop.Outer {
		name := loop.ItemName
		if name != "" && !slices.ContainsFunc(g.items, func(it *item) bool { return it.name == name }) && !syntax.IsReserved(name) {
			g.items = append(g.items, &item{name: name})
		}
	}
	for _, it := range g.items {
		if it.from == nil {
			it.shown = nil
		}
		if _, running := g.current.scope.Item(it.name); running != it.visible {
			it.visible = running
			g.toggle(it)
		}
	}
}

// toggle shows or hides an item's global name. It can fail only for a name that a script file declares, which code.call reports
// where it is used.
func (g *globals) toggle(it *item) {
	global, name := g.vm.GlobalObject(), g.vm.ToValue(it.name)
	if !it.visible {
		it.shown = nil
		if isNullish(it.covered) {
			_ = global.Delete(it.name)
		} else {
			_, _ = g.vm.DefineProperty(goja.Undefined(), global, name, it.covered)
		}
		return
	}
	it.covered, _ = g.vm.DescribeProperty(goja.Undefined(), global, name)
	if it.own != nil {
		_, _ = g.vm.DefineProperty(goja.Undefined(), global, name, it.own)
		return
	}
	_ = g.accessor(it.name, func() goja.Value { return g.itemValue(it) }, nil)
	it.own, _ = g.vm.DescribeProperty(goja.Undefined(), global, name)
}

// forgetItems drops what a script may have changed, so that the next one sees the items as the loops have them.
func (g *globals) forgetItems() {
	for _, it := range g.items {
		it.shown = nil
	}
}

func (g *globals) itemValue(it *item) goja.Value {
	loop := g.current.scope.Loop
	for loop.ItemName != it.name {
		loop = loop.Outer
	}
	if it.shown == nil || it.from != loop.Item.Entry() || it.index != loop.Index {
		it.from, it.index = loop.Item.Entry(), loop.Index
		if it.name == "page" && !it.from.Get("batchExecutionId").IsNull() {
			it.shown = g.page(it.from)
		} else {
			it.shown = entryObject{converter: g.values, depth: -1}.showItem(loop.Item) // a loop's item lies inside no entry
		}
	}
	return it.shown
}

// markPlain marks every entry in v as a plain object.
func markPlain(v entry.Value) {
	switch v.Kind() {
	case entry.KindList:
		for element := range v.Values() {
			markPlain(element)
		}
	case entry.KindNested:
		v.Entry().Plain = true
		for _, value := range v.Entry().All() {
			markPlain(value)
		}
	}
}

// page is a plain object, so that its entries are an array however many there are.
func (g *globals) page(page *entry.Entry) goja.Value {
	object := g.vm.NewObject()
	machine.Put(object, "entries", g.values.array(page.Get("entries"), g.values.toJS))
	for name, value := range page.All() {
		if name != "entries" {
			machine.Put(object, name, g.values.toPlain(value))
		}
	}
	return object
}
