// Package builtin puts checks around goja's built-in functions, and interrupts its regular expressions.
//
// goja has no way to do either, so this package reaches into private fields. It finds each by name and type. If another
// version of goja or regexp2 lacks one, that check is left out, and the tests of package js fail.
package builtin

import (
	"reflect"
	"sync"
	"unsafe"

	"github.com/dop251/goja"
)

// Call is the Go function behind a built-in.
type Call = func(goja.FunctionCall) goja.Value

// construct is the Go function behind new.
type construct = func(args []goja.Value, newTarget *goja.Object) *goja.Object

// field is the place of a private field of type T in one type of struct.
type field[T any] struct {
	offset uintptr
	found  bool
}

func fieldOf[T any](holder reflect.Type, name string) field[T] {
	f, ok := holder.FieldByName(name)
	return field[T]{f.Offset, ok && len(f.Index) == 1 && f.Type == reflect.TypeFor[T]()}
}

func (f field[T]) in(holder unsafe.Pointer) *T { return (*T)(unsafe.Add(holder, f.offset)) }

var self, hasSelf = reflect.TypeFor[goja.Object]().FieldByName("self")

// inside returns a pointer to the struct that implements an object.
func inside(v goja.Value) (reflect.Value, bool) {
	object, ok := v.(*goja.Object)
	if !ok || !hasSelf || self.Type.Kind() != reflect.Interface {
		return reflect.Value{}, false
	}
	pointer := reflect.ValueOf(object).Elem().FieldByIndex(self.Index).Elem()
	return pointer, pointer.Kind() == reflect.Pointer
}

type functionFields struct {
	call      field[Call]
	construct field[construct]
}

// functionTypes has the functionFields of each type, since finding them by name is slow.
var functionTypes sync.Map

func fieldsOf(function goja.Value) (functionFields, unsafe.Pointer) {
	pointer, ok := inside(function)
	if !ok {
		return functionFields{}, nil
	}
	holder := pointer.Type().Elem()
	fields, known := functionTypes.Load(holder)
	if !known {
		fields = functionFields{fieldOf[Call](holder, "f"), fieldOf[construct](holder, "construct")}
		functionTypes.Store(holder, fields)
	}
	return fields.(functionFields), pointer.UnsafePointer()
}

// Around makes a built-in function run as around says. It stays the same object, so goja keeps the fast paths that it
// leaves when a built-in is replaced.
func Around(function goja.Value, around func(call goja.FunctionCall, original Call) goja.Value) {
	if fields, holder := fieldsOf(function); fields.call.found {
		slot := fields.call.in(holder)
		original := *slot
		*slot = func(call goja.FunctionCall) goja.Value { return around(call, original) }
	}
}

// BeforeNew has a built-in class check its arguments, whether or not it is called with new.
func BeforeNew(class goja.Value, check func(args []goja.Value)) {
	Around(class, func(call goja.FunctionCall, original Call) goja.Value {
		check(call.Arguments)
		return original(call)
	})
	if fields, holder := fieldsOf(class); fields.construct.found {
		slot := fields.construct.in(holder)
		original := *slot
		*slot = func(args []goja.Value, newTarget *goja.Object) *goja.Object {
			check(args)
			return original(args, newTarget)
		}
	}
}

var joinedText = sync.OnceValue(func() reflect.Type {
	joined, _ := goja.New().RunString(`"a".repeat(99) + "b".repeat(99)`)
	return reflect.TypeOf(joined)
})

// JoinedLength returns the length of a text that + made and that takes no memory until it is read, or else 0.
func JoinedLength(v goja.Value) int {
	if text, ok := v.(goja.String); ok && reflect.TypeOf(v).Kind() == reflect.Pointer && reflect.TypeOf(v) == joinedText() {
		return text.Length()
	}
	return 0
}
