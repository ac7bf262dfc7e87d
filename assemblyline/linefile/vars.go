package linefile

import (
	"errors"
	"fmt"
	"strings"

	"github.com/loopline/loopline/assemblyline/linefile/internal/yamltree"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/internal/redact"
	"github.com/loopline/loopline/internal/settings"
	"github.com/loopline/loopline/internal/suggest"
	"github.com/loopline/loopline/internal/yamlvalue"
)

// variables works out a file's vars, and replaces each ${...} with them or the environment.
type variables struct {
	load  *load
	check *yamltree.Checker
	doc   *yamltree.Document

	byName map[string]*variable
	// overrides has the values that are set for variables, and inputs those of them that a caller gave.
	overrides, inputs map[string]string
}

// variable is an item of "vars". It is worked out when it is first needed, so that one can use another in any order.
type variable struct {
	node  *yamltree.Node
	value entry.Value
	// pieces are the value's text or, for a list or a map, its texts one after another.
	pieces        pieces
	started, done bool
}

func (vs *variables) form() form[map[string]entry.Value] {
	return form[map[string]entry.Value]{shape{label: "map", schema: typed("object", "null")}, func(n *yamltree.Node) map[string]entry.Value {
		vs.byName = map[string]*variable{}
		for _, item := range vs.check.Entries(n) {
			vs.byName[item.Name()] = &variable{node: item}
		}
		values := map[string]entry.Value{}
		for _, item := range vs.check.Entries(n) {
			values[item.Name()] = vs.variable(item.Name()).value
		}
		return values
	}}
}

// variable returns nil for a name that is not declared, and for a variable inside its own value: there the name is the
// environment's.
func (vs *variables) variable(name string) *variable {
	v := vs.byName[name]
	if v == nil || v.started && !v.done {
		return nil
	}
	if !v.started {
		v.started = true
		if text, ok := vs.overrides[name]; ok {
			v.value = vs.override(v.node, text)
		} else {
			v.value = vs.check.ValueOf(v.node, func(n *yamltree.Node) entry.Value {
				value, expanded := vs.expandExact(n)
				v.pieces = append(v.pieces, expanded...)
				return value
			})
		}
		if _, given := vs.inputs[name]; vs.isInput(name) {
			v.pieces = inputPieces(v.value, piece{input: name, given: given})
		} else if v.pieces.firstInput() < 0 {
			v.pieces = pieces{{text: v.value.String()}}
		}
		vs.check.Secrets = redact.GatherNamed(vs.check.Secrets, name, v.value)
		v.done = true
	}
	return v
}

// override reads text as the type of a variable's default.
func (vs *variables) override(n *yamltree.Node, text string) entry.Value {
	value, err := readAs(vs.check.ValueOf(n, vs.check.Exact).Kind(), text)
	if err != nil {
		vs.check.Secrets = redact.GatherNamed(vs.check.Secrets, n.Name(), entry.Text(text))
		vs.check.Reject(n, "the value set for %s: %v", n.Name(), err)
	}
	return value
}

func readAs(kind entry.Kind, text string) (entry.Value, error) {
	trimmed := strings.TrimSpace(text)
	switch {
	case kind == entry.KindText || kind == entry.KindNull:
		return entry.Text(text), nil
	case kind == entry.KindBytes:
		return entry.Bytes([]byte(text)), nil
	case kind == entry.KindList || kind == entry.KindNested:
		return readComposite(kind, text)
	case trimmed == "":
		return entry.Value{}, fmt.Errorf("is empty, and the default is of type %s", kind)
	case kind == entry.KindBool:
		on, err := settings.Read[bool](entry.Text(text))
		return entry.Bool(on), err
	case kind == entry.KindInt:
		n, err := settings.Read[int64](entry.Text(text))
		return entry.Int(n), err
	case kind == entry.KindDecimal:
		return entry.Decimal(trimmed)
	}
	value, ok := yamlvalue.Moment(trimmed)
	switch {
	case ok && kind == entry.KindTime:
		return entry.Time(value.Time()), nil
	case ok && value.Kind() == kind:
		return value, nil
	case kind == entry.KindDate:
		return value, fmt.Errorf("takes a date such as 2021-03-25, not %q", text)
	default:
		return value, fmt.Errorf("takes a time such as 2021-03-25T12:00:00Z, not %q", text)
	}
}

// readComposite reads a list or a map as YAML, and so as JSON too. A list may leave out its brackets.
func readComposite(kind entry.Kind, text string) (entry.Value, error) {
	example := "takes a map such as {a: 1, b: 2}"
	if kind == entry.KindList {
		example = "takes a list such as [a, b]"
		if !strings.HasPrefix(strings.TrimSpace(text), "[") {
			text = "[" + text + "]"
		}
	}
	if value, ok := yamltree.ParseValue(text); ok && value.Kind() == kind {
		return value, nil
	}
	return entry.Value{}, errors.New(example)
}

func (vs *variables) checkOverrides() {
	at := vs.doc.Root
	if vars := vs.doc.Root.Get("vars"); vars != nil {
		at = vars.Key
	}
	for _, name := range sortedKeys(vs.overrides) {
		if vs.byName[name] == nil {
			vs.check.Fault(at, "cannot set %q, as vars does not declare it; %s", name, suggest.Hint(name, sortedKeys(vs.byName)))
		} else if _, given := vs.inputs[name]; given && !vs.isInput(name) {
			vs.check.Fault(at, "cannot set %q, as inputs does not list it", name)
		}
	}
}

// expandExact reads a single value with its type, and expands it if it is text.
func (vs *variables) expandExact(n *yamltree.Node) (entry.Value, pieces) {
	if !n.IsText() {
		return vs.check.Exact(n), nil
	}
	return vs.expandText(n)
}

// expandText reads a single value as text. One that is nothing but ${name} is that variable, with its type.
func (vs *variables) expandText(n *yamltree.Node) (entry.Value, pieces) {
	if name, ok := strings.CutPrefix(n.Text, "${"); ok && strings.HasSuffix(name, "}") {
		if v := vs.variable(name[:len(name)-1]); v != nil && vs.check.Spend(n, v.pieces.cost()) {
			n.Rejected = n.Rejected || v.node.Rejected
			return v.value, v.pieces
		}
	}
	expanded := vs.pieces(n, n.Text)
	return entry.Text(expanded.String()), expanded
}

// pieces replaces each ${...} in text, which stands in n. What it puts in is not expanded again.
func (vs *variables) pieces(n *yamltree.Node, text string) (out pieces) {
	for {
		before, after, found := strings.Cut(text, "${")
		if !found {
			return append(out, piece{text: text})
		}
		if literal, escaped := strings.CutSuffix(before, "$"); escaped {
			out, text = append(out, piece{text: literal + "${"}), after
			continue
		}
		end := closingBrace(after)
		if end < 0 {
			vs.check.Reject(n, "a ${ is never closed, or is nested too deep; write $${ for the characters themselves")
			return nil
		}
		value := vs.substitute(n, after[:end])
		if !vs.check.Spend(n, value.cost()) {
			return nil
		}
		out, text = append(append(out, piece{text: before}), value...), after[end+1:]
	}
}

// cost returns what a copy takes from the budget of nodes.
func (p pieces) cost() int {
	size := 0
	for _, part := range p {
		size += len(part.text)
	}
	return len(p) + size/yamltree.BytesPerNode
}

func closingBrace(text string) int {
	const deepest = 16
	depth := 0
	for i := 0; i < len(text) && depth <= deepest; i++ {
		switch text[i] {
		case '{':
			depth++
		case '}':
			depth--
			if depth < 0 {
				return i
			}
		}
	}
	return -1
}

// substitute returns the value of what stands between ${ and }.
func (vs *variables) substitute(n *yamltree.Node, reference string) pieces {
	if path, ok := strings.CutPrefix(reference, "file:"); ok && !strings.HasPrefix(path, "-") {
		if vs.load.placeholders {
			return placeholder(n, reference)
		}
		return pieces{{text: vs.readSecret(n, path)}}
	}
	name, fallback, hasFallback := strings.Cut(reference, ":-")
	text, set := vs.load.lookupEnv(name)
	value := pieces{{text: text}}
	if v := vs.variable(name); v != nil {
		value, set = v.pieces, true
		n.Rejected = n.Rejected || v.node.Rejected
		if at := value.firstInput(); at >= 0 && v.value.Kind() != entry.KindText {
			value = pieces{{text: v.value.String(), input: value[at].input, given: value.firstGiven() >= 0}}
		}
	}
	switch {
	case hasFallback && (!set || value.String() == ""):
		var empty piece
		if at := value.firstInput(); at >= 0 {
			empty.input = value[at].input // it is still an input, which another caller may fill
		}
		value = append(pieces{empty}, vs.pieces(n, fallback)...)
	case !set && vs.load.placeholders:
		return placeholder(n, reference)
	case !set:
		n.Rejected = true
		vs.check.Fault(n, "${%s} is not set; %s", name, vs.unsetHint(name))
	}
	if redact.IsSecret(name) && name != "PWD" && name != "OLDPWD" { // those are the shell's folders
		vs.check.Secrets = append(vs.check.Secrets, value.String())
	}
	return value
}

// readSecret returns the text of the file that ${file:path} names.
func (vs *variables) readSecret(n *yamltree.Node, path string) string {
	path = vs.confined(n, vs.pieces(n, path), settings.Path)
	if n.Rejected {
		return ""
	}
	text, err := readText(vs.doc.Beside(path))
	if err != nil {
		vs.check.Reject(n, "%v", err)
	}
	text = strings.TrimRight(text, "\r\n")
	vs.check.Secrets = append(vs.check.Secrets, text)
	return text
}

// placeholder leaves a reference as it is written. Its node gives no setting, and no fault follows from that.
func placeholder(n *yamltree.Node, reference string) pieces {
	n.Rejected = true
	return pieces{{text: "${" + reference + "}"}}
}

func (vs *variables) unsetHint(name string) string {
	if root, _, dotted := strings.Cut(name, "."); dotted && (root == "work" || root == "conn" || root == "item") {
		return "settings are filled in once, at load, so take an entry's values through params"
	}
	if nearest := suggest.Nearest(strings.TrimPrefix(name, "vars."), sortedKeys(vs.byName)); nearest != "" && nearest != name {
		return "did you mean ${" + nearest + "}?"
	}
	return "set it in the environment or in vars, or write ${" + name + ":-default}"
}
