// Package machine is a goja interpreter with what Go functions need to throw errors, end a script and define names.
package machine

import (
	"fmt"
	"strings"

	"github.com/dop251/goja"
)

// Native is a Go function that scripts can call.
type Native = func(goja.FunctionCall) goja.Value

// VM is an interpreter.
type VM struct {
	*goja.Runtime
	// These are taken before any script can replace them.
	ErrorClass, MapClass, SetClass, DateClass, RegExpClass, BytesClass *goja.Object
	ObjectPrototype                                                    *goja.Object
	Stringify, RawJSON, DescribeProperty, DefineProperty               goja.Callable
	// Halted is the first error that was given to [VM.Halt]. Whoever called the script clears it.
	Halted error

	causeKey *goja.Symbol
}

// New returns an interpreter that has run nothing.
func New() *VM {
	vm := &VM{Runtime: goja.New(), causeKey: goja.NewSymbol("cause")}
	class := func(name string) *goja.Object { return vm.Get(name).(*goja.Object) }
	vm.ErrorClass, vm.MapClass, vm.SetClass = class("Error"), class("Map"), class("Set")
	vm.DateClass, vm.RegExpClass, vm.BytesClass = class("Date"), class("RegExp"), class("Uint8Array")
	vm.ObjectPrototype = vm.NewObject().Prototype()
	vm.Stringify, _ = goja.AssertFunction(class("JSON").Get("stringify"))
	vm.RawJSON, _ = goja.AssertFunction(class("JSON").Get("rawJSON"))
	vm.DescribeProperty, _ = goja.AssertFunction(class("Object").Get("getOwnPropertyDescriptor"))
	vm.DefineProperty, _ = goja.AssertFunction(class("Object").Get("defineProperty"))
	return vm
}

type goError struct{ err error }

// Throw throws err as an Error, from which [VM.Cause] gets it back.
func (vm *VM) Throw(err error) {
	object, failure := vm.New(vm.ErrorClass, vm.ToValue(err.Error()))
	Rethrow(failure)
	Rethrow(object.DefineDataPropertySymbol(vm.causeKey, vm.ToValue(goError{err}), goja.FLAG_FALSE, goja.FLAG_FALSE, goja.FLAG_FALSE))
	panic(object)
}

// Throwf throws a formatted error.
func (vm *VM) Throwf(format string, args ...any) { vm.Throw(fmt.Errorf(format, args...)) }

// Cause returns the Go error behind an Error that [VM.Throw] has made, or nil.
func (vm *VM) Cause(thrown *goja.Object) error {
	held := thrown.GetSymbol(vm.causeKey)
	if held == nil {
		return nil
	}
	cause, _ := held.Export().(goError)
	return cause.err
}

// Halt ends the running script with err, in a way that no catch or finally sees.
func (vm *VM) Halt(err error) goja.Value {
	if vm.Halted == nil {
		vm.Halted = err
	}
	vm.Interrupt(err)
	return goja.Undefined()
}

// Function returns f under a name of its own, in place of Go's. It does nothing after [VM.Halt], since a built-in
// such as forEach goes on calling Go functions until it is done.
func (vm *VM) Function(name string, f Native) goja.Value {
	function := vm.ToValue(func(call goja.FunctionCall) goja.Value {
		if vm.Halted != nil {
			return goja.Undefined()
		}
		return f(call)
	}).(*goja.Object)
	Rethrow(function.DefineDataProperty("name", vm.ToValue(name), goja.FLAG_FALSE, goja.FLAG_TRUE, goja.FLAG_FALSE))
	return function
}

// Define sets a global name that may have dots.
func (vm *VM) Define(name string, value goja.Value) {
	parts := strings.Split(name, ".")
	holder := vm.GlobalObject()
	for _, part := range parts[:len(parts)-1] {
		next, ok := holder.Get(part).(*goja.Object)
		if !ok {
			next = vm.NewObject()
			Put(holder, part, next)
		}
		holder = next
	}
	Put(holder, parts[len(parts)-1], value)
}

// AddMethod gives an object a method that is not enumerable.
func (vm *VM) AddMethod(object *goja.Object, name string, method Native) {
	PutHidden(object, name, vm.Function(name, method))
}

// CallMethod calls an object's method, and passes on what it throws.
func (vm *VM) CallMethod(object *goja.Object, name string, args ...goja.Value) goja.Value {
	method, ok := goja.AssertFunction(object.Get(name))
	if !ok {
		vm.Throwf("the object's %s is not a function", name)
	}
	return Must(method(object, args...))
}

// Pairs calls f with each key and value of a Map.
func (vm *VM) Pairs(object *goja.Object, f func(key, value goja.Value)) {
	vm.ForOf(object, func(item goja.Value) bool {
		pair := item.ToObject(vm.Runtime)
		f(pair.GetIdx(0), pair.GetIdx(1))
		return true
	})
}

// Rethrow passes on an error that goja returned. A panic is how Go code throws in goja.
func Rethrow(err error) {
	if err != nil {
		panic(err)
	}
}

// Must returns the value, or passes on the error.
func Must(value goja.Value, err error) goja.Value {
	Rethrow(err)
	return value
}

// Put adds a property without running a setter, so that a name such as __proto__ stays a name.
func Put(object *goja.Object, name string, value goja.Value) {
	Rethrow(object.DefineDataProperty(name, value, goja.FLAG_TRUE, goja.FLAG_TRUE, goja.FLAG_TRUE))
}

// PutHidden adds a property that is not enumerable. It is writable, or else an attribute of that name could not be assigned.
func PutHidden(object *goja.Object, name string, value goja.Value) {
	Rethrow(object.DefineDataProperty(name, value, goja.FLAG_TRUE, goja.FLAG_FALSE, goja.FLAG_FALSE))
}
