package linefile

import (
	"slices"
	"strings"
	"time"

	"github.com/loopline/loopline/assemblyline/linefile/internal/yamltree"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/internal/settings"
	"github.com/loopline/loopline/internal/suggest"
)

// key is the one declaration of a line-file key. Reading, the JSON Schema and the reference all derive from it.
type key struct {
	name, doc string
	required  bool
	shape
	read func(*yamltree.Node)
}

// shape describes a value to people and to editors.
type shape struct {
	label  string
	schema object
	// keys are those of a value that is a map with fixed keys.
	keys []key
}

// form is a shape together with the way to read it.
type form[V any] struct {
	shape
	read func(*yamltree.Node) V
}

// forms makes the forms of simple values, and reads maps of keys.
type forms struct {
	check *yamltree.Checker
	vars  *variables
}

// bind declares a key whose value is read into a field.
func bind[V any](name string, into *V, f form[V], doc string) key {
	return key{name: name, doc: doc, shape: f.shape, read: func(n *yamltree.Node) { *into = f.read(n) }}
}

// group declares a key whose value is a map of further keys.
func (fm *forms) group(name string, keys []key, doc string) key {
	return key{name: name, doc: doc, shape: mapShape(keys), read: func(n *yamltree.Node) { fm.readKeys(n, name, keys) }}
}

func mapShape(keys []key) shape { return shape{label: "map", schema: keysSchema(keys), keys: keys} }

func required(k key) key {
	k.required = true
	return k
}

// converted returns the form that reads as f does, and then converts.
func converted[V, W any](f form[V], convert func(*yamltree.Node, V) W) form[W] {
	return form[W]{f.shape, func(n *yamltree.Node) W { return convert(n, f.read(n)) }}
}

// record is the form of a map that is read into a new T.
func record[T any](fm *forms, keys func(*T) []key) form[*T] {
	return form[*T]{mapShape(keys(new(T))), func(n *yamltree.Node) *T {
		value := new(T)
		fm.readKeys(n, n.Name(), keys(value))
		return value
	}}
}

// optional is the form of a record that may also be just true, or false for none.
func optional[T any](fm *forms, keys func(*T) []key) form[*T] {
	f := record(fm, keys)
	return form[*T]{shape{"boolean or map", anyOf(typed("boolean"), f.schema), f.keys}, func(n *yamltree.Node) *T {
		switch {
		case n.IsMap():
			return f.read(n)
		case n.Tag != "!!bool":
			fm.check.Wrong(n, "true, false or a map")
		case fm.flag().read(n):
			return new(T)
		}
		return nil
	}}
}

func keyNames(keys []key) []string {
	names := make([]string, len(keys))
	for i, k := range keys {
		names[i] = k.name
	}
	return names
}

// readKeys reads a map's keys in the order of the table. The owner is what messages call the map.
func (fm *forms) readKeys(n *yamltree.Node, owner string, keys []key) {
	names := keyNames(keys)
	for _, item := range fm.check.Entries(n) {
		if !slices.Contains(names, item.Name()) {
			fm.check.Fault(item.Key, "unknown key %q in %s; %s", item.Name(), owner, keyHint(item, names))
			n.Excused = append(n.Excused, suggest.Nearest(item.Name(), names))
		}
	}
	for _, k := range keys {
		if value := n.Get(k.name); value != nil {
			k.read(value)
			if value.Rejected {
				n.Excused = append(n.Excused, k.name)
			}
		} else if k.required && !n.Rejected && !slices.Contains(n.Excused, k.name) {
			fm.check.Fault(n.Start(), "%s needs %q", owner, k.name)
			n.Excused = append(n.Excused, k.name)
		}
	}
}

// keyHint helps with an unknown key, which inside {} may be the rest of a value that a comma cut.
func keyHint(item *yamltree.Node, names []string) string {
	if item.InFlow && item.IsNull() && item.Text == "" {
		return "inside {} a colon needs a space after it, and a value with a comma needs quotes"
	}
	return suggest.Hint(item.Name(), names)
}

func (fm *forms) text() form[string] {
	return form[string]{shape{label: "text", schema: typed("string", "number")}, func(n *yamltree.Node) string {
		text, _ := fm.check.Scalar(n, "text")
		return text
	}}
}

// expanded is text in which ${...} is replaced.
func (fm *forms) expanded() form[string] { return fm.expandedAs("") }

// word is one of a few words, which the engine checks.
func word[W ~string](fm *forms, words ...string) form[W] {
	return form[W]{shape{label: strings.Join(words, ", "), schema: object{"enum": words}}, func(n *yamltree.Node) W { return W(fm.text().read(n)) }}
}

func (fm *forms) names() form[[]string] {
	s := shape{label: "text or list", schema: anyOf(fm.text().schema, listOf(fm.text().schema))}
	return form[[]string]{s, func(n *yamltree.Node) []string {
		var names []string
		for _, item := range n.OneOrMore() {
			names = append(names, fm.text().read(item))
		}
		return names
	}}
}

// plain is the form of a value that is read like a connector's setting of the same Go type.
func plain[V any](fm *forms, label string, schema object) form[V] {
	return form[V]{shape{label: label, schema: schema}, func(n *yamltree.Node) (value V) {
		text, ok := fm.check.Scalar(n, "one "+label)
		if !ok {
			return value
		}
		value, err := settings.Read[V](entry.Text(text))
		if err != nil {
			fm.check.Reject(n, "%s: %v", n.Name(), err)
		} else if text == "" {
			fm.check.Wrong(n, "one "+label)
		}
		return value
	}}
}

func (fm *forms) flag() form[bool] { return plain[bool](fm, "boolean", typed("boolean")) }

func (fm *forms) negated() form[bool] {
	return converted(fm.flag(), func(_ *yamltree.Node, on bool) bool { return !on })
}

func (fm *forms) integer() form[int] { return plain[int](fm, "integer", typed("integer")) }

func (fm *forms) atLeast(least int) form[int] {
	return converted(plain[int](fm, "integer", object{"type": "integer", "minimum": least}), func(n *yamltree.Node, value int) int {
		if value < least {
			fm.check.Reject(n, "%s: must be %d or more, not %d", n.Name(), least, value)
		}
		return value
	})
}

func (fm *forms) duration() form[time.Duration] {
	return converted(plain[time.Duration](fm, "duration", typed("string")), func(n *yamltree.Node, value time.Duration) time.Duration {
		if value <= 0 {
			fm.check.Reject(n, "%s: must be more than zero", n.Name())
		}
		return value
	})
}

func (fm *forms) literal() form[entry.Value] {
	return form[entry.Value]{shape{label: "literal", schema: object{}}, func(n *yamltree.Node) entry.Value { return fm.check.ValueOf(n, fm.check.Exact) }}
}

// nothing is the object of a verb that needs none, for a step that has other keys.
func (fm *forms) nothing() key {
	return key{shape: shape{label: "nothing", schema: object{"enum": []any{nil, true}}}, read: func(n *yamltree.Node) {
		if !n.IsNull() && n.Text != "true" {
			fm.check.Wrong(n, "no value")
		}
	}}
}
