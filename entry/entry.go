// Package entry holds the data that flows through a line: an [Entry] is an ordered list of attributes,
// and each attribute has any number of values.
package entry

import (
	"fmt"
	"iter"
	"slices"
	"strings"
)

// Operation tags an entry as a change. The zero Operation is no tag.
type Operation string

// The tags that change feeds give, and that the delta step follows.
const (
	Add    Operation = "add"
	Modify Operation = "modify"
	Delete Operation = "delete"
)

// Entry is an ordered list of attributes. Names ignore letter case and keep their spelling.
//
// An attribute may be there with no value, as a NULL column is: copied to a target it clears the target's
// attribute, which a removed one does not.
//
// The zero Entry is empty and ready for use, and a nil *Entry reads as empty. An Entry may be read from
// many goroutines, but not changed meanwhile.
type Entry struct {
	layout *Layout
	values []Value

	// Operation says which change the entry stands for, if any.
	Operation Operation
	// Partial marks a modify that names only the attributes that change, so that one it lacks is unknown, not empty.
	Partial bool
	// Plain makes a nested entry stand for a map, as a script's plain object does: forEach runs for each of its keys, and
	// scripts see its lists as arrays.
	Plain bool

	// hasRemoved means that some slot may be of kindRemoved.
	hasRemoved bool
}

// New returns an empty entry.
func New() *Entry { return &Entry{} }

func (e *Entry) slot(name string) int {
	if e == nil || e.layout == nil {
		return -1
	}
	return e.layout.Index(name)
}

// Lookup returns all of an attribute's values, and whether the attribute is there, even with none.
func (e *Entry) Lookup(name string) (Value, bool) {
	if i := e.slot(name); i >= 0 && e.values[i].kind != kindRemoved {
		return e.values[i], true
	}
	return Value{}, false
}

// Get returns all of an attribute's values, or null.
func (e *Entry) Get(name string) Value {
	value, _ := e.Lookup(name)
	return value
}

// String returns an attribute's first value as text, or "".
func (e *Entry) String(name string) string { return e.Get(name).At(0).String() }

// Set replaces an attribute's values. Only an [Array] keeps the nulls among them. It returns e, so that calls can be chained.
func (e *Entry) Set(name string, value Value) *Entry {
	if value.kind == KindList && value.num&(buffered|array) == 0 && slices.ContainsFunc(value.list(), isNullKind) {
		value = List(slices.DeleteFunc(slices.Clone(value.list()), isNullKind)...)
	}
	i := e.slot(name)
	if i < 0 {
		if e.layout == nil {
			e.layout = &Layout{}
		}
		e.layout = e.layout.with(name)
		e.values = append(e.values, value)
		return e
	}
	if e.values[i].kind == kindRemoved && e.layout.names[i] != name {
		if e.layout.isShared() {
			e.layout = e.layout.private()
		}
		e.layout.names[i] = name
	}
	e.values[i] = value
	return e
}

// SetExact is [Entry.Set] for a name from a format such as JSON, where "t" and "T" are two keys. It adds an attribute beside
// one whose name differs only in letter case. Each is then found by its own spelling, and any other spelling finds the first.
func (e *Entry) SetExact(name string, value Value) *Entry {
	if i := e.slot(name); i >= 0 && e.layout.names[i] != name {
		if e.layout.isShared() {
			e.layout = e.layout.private()
		}
		e.layout.addVariant(name)
		e.values = append(e.values, Value{})
	}
	return e.Set(name, value)
}

// CheckNames returns an error if two names differ only in letter case. Whatever would take them for one calls it first.
func (e *Entry) CheckNames() error {
	if !e.hasVariants() {
		return nil
	}
	seen := map[string]string{}
	for name := range e.All() {
		lower := strings.ToLower(name)
		if first, twice := seen[lower]; twice {
			return fmt.Errorf("the names %q and %q differ only in letter case, and would be taken for one; give each a name of its own in a map", first, name)
		}
		seen[lower] = name
	}
	return nil
}

func (e *Entry) hasVariants() bool { return e != nil && e.layout != nil && e.layout.exact != nil }

func isNullKind(v Value) bool { return v.kind == KindNull }

// SetString is [Entry.Set] with one text.
func (e *Entry) SetString(name, text string) *Entry { return e.Set(name, Text(text)) }

// Append adds values after those that the attribute has. An [Array] stays one.
func (e *Entry) Append(name string, value Value) *Entry {
	old := e.Get(name)
	if old.IsNull() && !old.IsArray() {
		return e.Set(name, value)
	}
	if value.kind == KindNull {
		return e
	}
	if value.kind == KindList {
		return e.Set(name, old.Append(value.list()...))
	}
	return e.Set(name, old.Append(value))
}

// Remove takes an attribute out.
func (e *Entry) Remove(name string) {
	if i := e.slot(name); i >= 0 {
		e.values[i], e.hasRemoved = Value{kind: kindRemoved}, true
	}
}

// All yields the attributes in order, those with no value included.
func (e *Entry) All() iter.Seq2[string, Value] {
	return func(yield func(string, Value) bool) {
		if e == nil {
			return
		}
		for i, value := range e.values {
			if value.kind != kindRemoved && !yield(e.layout.names[i], value) {
				return
			}
		}
	}
}

// Names returns the names that [Entry.All] yields.
func (e *Entry) Names() []string {
	var names []string
	for name := range e.All() {
		names = append(names, name)
	}
	return names
}

// Clone returns a copy that shares nothing that can change.
func (e *Entry) Clone() *Entry {
	if e == nil {
		return nil
	}
	clone := allocate(len(e.values))
	clone.layout, clone.values, clone.hasRemoved = e.layout, append(clone.values[:0], e.values...), e.hasRemoved
	clone.Operation, clone.Partial, clone.Plain = e.Operation, e.Partial, e.Plain
	if e.layout != nil && !e.layout.isShared() {
		clone.layout = e.layout.private()
	}
	for i, value := range clone.values {
		if value.isComposite() {
			clone.values[i] = value.Clone()
		}
	}
	return clone
}

// Equal reports whether both have the same values under the same names, in any order of the names.
// Operations are not compared.
func (e *Entry) Equal(other *Entry) bool {
	return e.isWithin(other) && (!other.hasVariants() || other.isWithin(e)) && !other.exceeds(e)
}

// isWithin reports whether other has the same values under each of e's names.
func (e *Entry) isWithin(other *Entry) bool {
	for name, value := range e.All() {
		theirs := other.Get(name)
		if value.Len() != theirs.Len() {
			return false
		}
		for i := range value.Len() {
			if !value.At(i).Equal(theirs.At(i)) {
				return false
			}
		}
	}
	return true
}

// exceeds reports whether e has a value under a name where other has none.
func (e *Entry) exceeds(other *Entry) bool {
	for name, value := range e.All() {
		if !value.IsNull() && other.Get(name).IsNull() {
			return true
		}
	}
	return false
}

// Texts returns a list of texts.
func Texts(texts ...string) Value {
	values := make([]Value, len(texts))
	for i, text := range texts {
		values[i] = Text(text)
	}
	return List(values...)
}
