package linefile

import (
	"slices"

	"github.com/loopline/loopline/assemblyline"
	"github.com/loopline/loopline/assemblyline/linefile/internal/yamltree"
	"github.com/loopline/loopline/internal/suggest"
)

// verb is one kind of step.
type verb struct {
	name, doc string
	// bare means that the word alone is a step.
	bare bool
	// declare returns a new step's parts.
	declare func(l *loader) stepKeys
}

// stepKeys is a step that is yet to be read, and the keys that fill it.
type stepKeys struct {
	step assemblyline.Step
	name *string
	// object is the key of the verb itself, less its name and doc.
	object key
	others []key
}

func verbNames(verbs []verb) []string {
	names := make([]string, len(verbs))
	for i, v := range verbs {
		names[i] = v.name
	}
	return names
}

func findVerb(verbs []verb, name string) (verb, bool) {
	i := slices.IndexFunc(verbs, func(v verb) bool { return v.name == name })
	if i < 0 {
		return verb{}, false
	}
	return verbs[i], true
}

// keys returns the verb's own key, and then the others that it takes.
func (v verb) keys(parts stepKeys) []key {
	parts.object.name, parts.object.doc, parts.object.required = v.name, v.doc, true
	return append([]key{parts.object}, parts.others...)
}

// commonKeys are those of every step.
func (l *loader) commonKeys(name *string, enabled *bool) []key {
	return []key{
		bind("name", name, l.forms.text(), "The step's name, unique in the line. An unnamed step is listed by its verb and position."),
		bind("description", new(string), l.forms.text(), "What the step is for."),
		bind("enabled", enabled, l.forms.flag(), "`false` keeps the step from running. It is still checked."),
	}
}

func (l *loader) steps() form[[]assemblyline.Step] {
	return form[[]assemblyline.Step]{shape{label: "steps", schema: ref("steps")}, func(n *yamltree.Node) []assemblyline.Step {
		if !n.IsList() && !n.IsNull() {
			l.check.Wrong(n, `a list of steps, each after a "- "`)
			return nil
		}
		steps := make([]assemblyline.Step, len(n.Items))
		for i, item := range n.Items {
			steps[i] = l.step(item)
		}
		return steps
	}}
}

// step returns nil for a step that it rejects.
func (l *loader) step(n *yamltree.Node) assemblyline.Step {
	all := verbs()
	if n.IsText() {
		return l.bareStep(n, all)
	}
	if !n.IsMap() {
		l.check.Wrong(n, "a step")
		return nil
	}
	v, ok := l.verbOf(n, all)
	if !ok {
		return nil
	}
	parts, enabled := v.declare(l), true
	keys := slices.Concat(v.keys(parts), l.commonKeys(parts.name, &enabled))
	n.Items = slices.DeleteFunc(n.Items, func(item *yamltree.Node) bool {
		_, isVerb := findVerb(all, item.Name())
		extra := isVerb && !slices.Contains(keyNames(keys), item.Name())
		if extra {
			l.check.Fault(item.Key, `a step has one verb, and this has both %q and %q; start another step with "- "`, v.name, item.Name())
		}
		return extra
	})
	l.forms.readKeys(n, "the "+v.name+" step", keys)
	if !enabled {
		return assemblyline.Disabled(parts.step)
	}
	return parts.step
}

func (l *loader) bareStep(n *yamltree.Node, all []verb) assemblyline.Step {
	v, ok := findVerb(all, n.Text)
	switch {
	case ok && v.bare:
		return v.declare(l).step
	case ok:
		l.check.Reject(n, "the %s step needs its object: %s: ...", v.name, v.name)
	case isWord(n.Text) && !slices.Contains(scriptSignals(), n.Text):
		l.check.Reject(n, "unknown step %q; %s", n.Text, suggest.Hint(n.Text, verbNames(all)))
	case isWord(n.Text):
		l.check.Reject(n, "%s is no step; write script: system.%s()", n.Text, n.Text)
	default:
		l.check.Reject(n, "a step starts with its verb; for JavaScript, write script: ...")
	}
	return nil
}

// verbOf finds a step's verb. It takes a misspelt one as meant, so that the rest of the step is checked too.
func (l *loader) verbOf(n *yamltree.Node, all []verb) (verb, bool) {
	// A loop has a key "delta" too.
	if n.Get("loop") != nil {
		return findVerb(all, "loop")
	}
	for _, item := range n.Items {
		if v, ok := findVerb(all, item.Name()); ok {
			return v, true
		}
	}
	known := keyNames(l.commonKeys(nil, nil))
	for _, v := range all {
		known = append(known, keyNames(v.declare(l).others)...)
	}
	i := slices.IndexFunc(n.Items, func(item *yamltree.Node) bool { return !slices.Contains(known, item.Name()) })
	if i < 0 {
		l.check.Reject(n, "this step has no verb; %s", suggest.Hint("", verbNames(all)))
		return verb{}, false
	}
	typed := n.Items[i].Key
	l.check.Fault(typed, "unknown step %q; %s", typed.Text, suggest.Hint(typed.Text, verbNames(all)))
	typed.Text = suggest.Nearest(typed.Text, verbNames(all))
	n.Rejected = typed.Text == ""
	return findVerb(all, typed.Text)
}
