package js

import (
	"reflect"

	"github.com/dop251/goja"

	"github.com/loopline/loopline/hooks/js/internal/machine"
)

// maxNotes is the most changes that a stand-in notes singly. Then it saves the object, which ends the need for notes.
const maxNotes = 100_000

// standIn takes the place of an array, a Set, a Map or a plain object, and notes in the undo log how to undo each change.
// So a variable that grows with each row costs only what is added. Whatever else is done to it saves it whole first.
type standIn struct {
	*undoLog
	object *goja.Object
	shape  shape
	notes  int
}

// standInFor returns nil for an object that can have none.
func (u *undoLog) standInFor(object *goja.Object) *goja.Object {
	if made := u.standIns[object]; made != nil {
		return made
	}
	shape := u.r.values.shapeOf(object)
	if shape != shapePlain && shape != shapeArray && shape != shapeSet && shape != shapeMap {
		return nil
	}
	made := u.r.vm.NewDynamicObject(&standIn{undoLog: u, object: object, shape: shape})
	machine.Rethrow(made.SetPrototype(nil))
	if u.standIns == nil {
		u.standIns = map[*goja.Object]*goja.Object{}
	}
	u.standIns[object] = made
	return made
}

func asStandIn(v goja.Value) *standIn {
	if object, ok := v.(*goja.Object); ok && object.ExportType() == reflect.TypeFor[*standIn]() {
		return object.Export().(*standIn)
	}
	return nil
}

// note adds a way to undo the change that is about to be made.
func (s *standIn) note(undo func()) {
	s.notes++
	switch {
	case s.saved[s.object]:
	case s.notes > maxNotes:
		s.save(s.object)
	default:
		s.undo = append(s.undo, undo)
	}
}

// share saves a part of the object and returns it, since the script may then change it.
func (s *standIn) share(part goja.Value) goja.Value {
	if _, isObject := part.(*goja.Object); isObject {
		s.save(part)
	}
	return part
}

func (s *standIn) Get(name string) goja.Value {
	value := s.object.Get(name)
	if object, ok := value.(*goja.Object); ok && object.ClassName() == "Function" && s.inherited(name) == value {
		return s.method(object)
	}
	return s.share(value)
}

func (s *standIn) inherited(name string) goja.Value {
	if prototype := s.object.Prototype(); prototype != nil {
		return prototype.Get(name)
	}
	return nil
}

func (s *standIn) Set(name string, value goja.Value) bool {
	object, old := s.object, s.object.Get(name)
	switch {
	case s.shape == shapeSet || s.shape == shapeMap: // a variable keeps only their elements, and no properties
	case s.inherited(name) != nil || name == "__proto__":
		s.save(object)
	case old != nil:
		s.note(func() { machine.Rethrow(object.Set(name, old)) })
	default:
		s.noteLength()
		s.note(func() { machine.Rethrow(object.Delete(name)) })
	}
	return object.Set(name, value) == nil
}

func (s *standIn) noteLength() {
	if s.shape == shapeArray {
		length := s.object.Get("length")
		s.note(func() { machine.Rethrow(s.object.Set("length", length)) })
	}
}

func (s *standIn) Delete(name string) bool {
	s.save(s.object)
	return s.object.Delete(name) == nil
}

func (s *standIn) Has(name string) bool { return s.object.Get(name) != nil }

func (s *standIn) Keys() []string { return s.object.Keys() }

// method returns a function that does to a stand-in what the original does to the object.
func (u *undoLog) method(original *goja.Object) goja.Value {
	if u.methods[original] == nil {
		name := original.Get("name").String()
		function, _ := goja.AssertFunction(original)
		if u.methods == nil {
			u.methods = map[*goja.Object]goja.Value{}
		}
		u.methods[original] = u.r.vm.Function(name, func(call goja.FunctionCall) goja.Value {
			s := asStandIn(call.This)
			if s == nil {
				return machine.Must(function(call.This, call.Arguments...))
			}
			s.beforeCall(name, call.Argument(0))
			result := machine.Must(function(s.object, call.Arguments...))
			if result == goja.Value(s.object) && (name == "add" || name == "set") {
				return call.This
			}
			return s.share(result)
		})
	}
	return u.methods[original]
}

func (s *standIn) beforeCall(method string, key goja.Value) {
	r, object, keyed := s.r, s.object, s.shape == shapeSet || s.shape == shapeMap
	switch {
	case keyed && (method == "has" || method == "get"), method == "hasOwnProperty":
	case s.shape == shapeArray && (method == "at" || method == "includes" || method == "indexOf"):
	case s.shape == shapeArray && method == "push":
		s.noteLength()
	case !keyed || method != "add" && method != "set":
		s.save(object)
	case !r.vm.CallMethod(object, "has", key).ToBoolean():
		s.note(func() { r.vm.CallMethod(object, "delete", key) })
	case s.shape == shapeMap:
		old := r.vm.CallMethod(object, "get", key)
		s.note(func() { r.vm.CallMethod(object, "set", key, old) })
	}
}
