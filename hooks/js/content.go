package js

import (
	"slices"

	"github.com/dop251/goja"

	"github.com/loopline/loopline/hooks/js/internal/machine"
)

// longArray is the length from which an array is read by index, which is much faster than listing its keys.
const longArray = 64

// contentOf returns the values that an object holds, and a function that makes it hold just those again.
func (u *undoLog) contentOf(object *goja.Object) (parts []goja.Value, restore func()) {
	if _, ok := asSeveral(object); ok {
		return nil, func() {}
	}
	if view := asListView(object); view != nil {
		saved := view.list.Clone()
		return nil, func() { view.replace(slices.Collect(saved.Values())) }
	}
	switch u.r.values.shapeOf(object) {
	case shapeEntry:
		e := unwrap(object)
		saved := e.Clone()
		return nil, func() { *e = *saved }
	case shapeArray:
		return u.arrayContent(object)
	case shapeSet:
		u.r.vm.ForOf(object, func(item goja.Value) bool {
			parts = append(parts, item)
			return true
		})
		return parts, func() { u.refill(object, "add", parts, 1) }
	case shapeMap:
		u.r.vm.Pairs(object, func(key, value goja.Value) { parts = append(parts, key, value) })
		return parts, func() { u.refill(object, "set", parts, 2) }
	case shapeDate:
		saved := u.r.vm.CallMethod(object, "getTime")
		return nil, func() { u.r.vm.CallMethod(object, "setTime", saved) }
	case shapeRegExp:
		saved := object.Get("lastIndex")
		return nil, func() { machine.Rethrow(object.Set("lastIndex", saved)) }
	case shapeBytes:
		saved := slices.Clone(bytesOf(object))
		return nil, func() { copy(bytesOf(object), saved) }
	default:
		return u.properties(object)
	}
}

func (u *undoLog) refill(object *goja.Object, method string, parts []goja.Value, width int) {
	u.r.vm.CallMethod(object, "clear")
	for args := range slices.Chunk(parts, width) {
		u.r.vm.CallMethod(object, method, args...)
	}
}

func (u *undoLog) arrayContent(array *goja.Object) (items []goja.Value, restore func()) {
	length := array.Get("length")
	count := length.ToInteger()
	for i := int64(0); count >= longArray && i < count; i++ {
		item := array.GetIdx(i)
		if item == nil {
			break
		}
		items = append(items, item)
	}
	if count >= longArray && int64(len(items)) == count {
		return items, func() {
			machine.Rethrow(array.Set("length", 0))
			for chunk := range slices.Chunk(items, longArray) {
				u.r.vm.CallMethod(array, "push", chunk...)
			}
		}
	}
	items, restoreItems := u.properties(array)
	return items, func() {
		restoreItems()
		machine.Rethrow(array.Set("length", length))
	}
}

func (u *undoLog) properties(object *goja.Object) (values []goja.Value, restore func()) {
	names := object.Keys()
	values = make([]goja.Value, len(names))
	for i, name := range names {
		// A getter that throws has no value to save.
		_ = u.r.vm.Try(func() { values[i] = object.Get(name) })
	}
	return values, func() {
		// Properties keep the order in which they were made, so all from the first difference on are made anew.
		now, same := object.Keys(), 0
		for ; same < min(len(names), len(now)) && names[same] == now[same]; same++ {
			if saved := values[same]; saved != nil && boxOf(object.Get(names[same])) != boxOf(saved) {
				_ = object.Set(names[same], saved) // it fails for a property with only a getter, which cannot have changed
			}
		}
		for _, name := range slices.Backward(now[same:]) {
			machine.Rethrow(object.Delete(name))
		}
		for i := same; i < len(names); i++ {
			machine.Put(object, names[i], values[i])
		}
	}
}
