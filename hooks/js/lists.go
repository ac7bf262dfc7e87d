package js

import (
	"reflect"
	"slices"
	"strings"

	"github.com/dop251/goja"

	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/hooks/js/internal/machine"
)

// listView is an attribute's list as an array. It copies nothing to be read, and a change of it is a change of the attribute.
type listView struct {
	holder entryObject
	list   entry.Value
	// store puts the changed list in place of the old one, unless something else has taken that place.
	store func(old, changed entry.Value)
}

// listKey names an attribute of an entry.
type listKey struct {
	entry *entry.Entry
	name  string
}

// showList gives one array for as long as a script runs, so that all who hold it see its changes.
func (o entryObject) showList(name string, list entry.Value) goja.Value {
	key := listKey{o.entry, strings.ToLower(name)}
	if shown := o.converter.lists[key]; shown != nil && asListView(shown).list.Same(list) {
		return shown
	}
	shown := o.viewList(list, func(old, changed entry.Value) {
		if o.entry.Get(name).Same(old) {
			o.entry.Set(name, changed)
		}
	})
	if o.converter.lists == nil {
		o.converter.lists = map[listKey]*goja.Object{}
	}
	o.converter.lists[key] = shown
	return shown
}

func (o entryObject) viewList(list entry.Value, store func(old, changed entry.Value)) *goja.Object {
	array := o.converter.vm.NewDynamicArray(&listView{holder: o, list: list, store: store})
	machine.Rethrow(array.SetPrototype(o.converter.listPrototype))
	return array
}

func asListView(v goja.Value) *listView {
	if object, ok := v.(*goja.Object); ok && object.ExportType() == reflect.TypeFor[*listView]() {
		return object.Export().(*listView)
	}
	return nil
}

func (l *listView) Len() int { return l.list.Len() }

func (l *listView) Get(i int) goja.Value {
	switch element := l.list.At(i); {
	case i < 0 || i >= l.Len():
		return nil
	case element.IsArray():
		return l.holder.viewList(element, func(old, changed entry.Value) {
			if l.list.At(i).Same(old) {
				l.put(i, changed)
			}
		})
	case l.holder.arrays:
		return l.holder.showItem(element)
	default:
		return l.holder.show(element)
	}
}

func (l *listView) hasEntryWith(name string) bool {
	for element := range l.list.Values() {
		if _, has := element.Entry().Lookup(name); has {
			return true
		}
	}
	return false
}

func (l *listView) Set(i int, v goja.Value) bool {
	if i >= 0 {
		l.put(i, l.element(v))
	}
	return i >= 0
}

func (l *listView) element(v goja.Value) entry.Value {
	checkSingle(v, nil)
	return l.holder.converter.toValueAt(v, l.holder.depth+1)
}

func (l *listView) put(i int, element entry.Value) {
	elements := l.resized(max(l.Len(), i+1))
	elements[i] = element
	l.replace(elements)
}

func (l *listView) SetLen(length int) bool {
	if length != l.Len() {
		l.replace(l.resized(length))
	}
	return true
}

// resized returns a copy of the elements, since a list never changes.
func (l *listView) resized(length int) []entry.Value {
	if length > maxValues {
		l.holder.converter.vm.Throwf("the value has more than %d parts", maxValues)
	}
	return slices.AppendSeq(make([]entry.Value, 0, max(length, l.Len())), l.list.Values())[:length]
}

func (l *listView) replace(elements []entry.Value) {
	old := l.list
	l.list = entry.Array(elements...)
	l.store(old, l.list)
}

// detached returns an ordinary array of the elements.
func (l *listView) detached() *goja.Object {
	elements := make([]any, l.Len())
	for i := range elements {
		elements[i] = l.Get(i)
	}
	return l.holder.converter.vm.NewArray(elements...)
}

// takeOver makes the list hold the elements of an array. The entries that it had already stay the very same.
func (l *listView) takeOver(array *goja.Object) {
	own := map[*entry.Entry]bool{}
	for element := range l.list.Values() {
		own[element.Entry()] = element.Kind() == entry.KindNested
	}
	elements := make([]entry.Value, int(lengthOf(array)))
	for i := range elements {
		v := array.GetIdx(int64(i))
		if e := unwrap(v); own[e] {
			elements[i], own[e] = entry.Nested(e), false
		} else {
			elements[i] = l.element(v)
		}
	}
	l.replace(elements)
}
