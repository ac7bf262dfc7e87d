package linefile

import (
	"slices"

	"github.com/loopline/loopline/assemblyline"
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
		bind("name", name, l.text(), "The step's name, unique in the line. An unnamed step is listed by its verb and position."),
		bind("description", new(string), l.text(), "What the step is for."),
		bind("enabled", enabled, l.flag(), "`false` keeps the step from running. It is still checked."),
	}
}

func (l *loader) steps() form[[]assemblyline.Step] {
	return form[[]assemblyline.Step]{shape{label: "steps", schema: ref("steps")}, func(n *node) []assemblyline.Step {
		if !n.isList() && !n.isNull() {
			l.wrong(n, `a list of steps, each after a "- "`)
			return nil
		}
		steps := make([]assemblyline.Step, len(n.items))
		for i, item := range n.items {
			steps[i] = l.step(item)
		}
		return steps
	}}
}

// step returns nil for a step that it rejects.
func (l *loader) step(n *node) assemblyline.Step {
	all := verbs()
	if n.isText() {
		return l.bareStep(n, all)
	}
	if !n.isMap() {
		l.wrong(n, "a step")
		return nil
	}
	v, ok := l.verbOf(n, all)
	if !ok {
		return nil
	}
	parts, enabled := v.declare(l), true
	keys := slices.Concat(v.keys(parts), l.commonKeys(parts.name, &enabled))
	n.items = slices.DeleteFunc(n.items, func(item *node) bool {
		_, isVerb := findVerb(all, item.name())
		extra := isVerb && !slices.Contains(keyNames(keys), item.name())
		if extra {
			l.fault(item.key, `a step has one verb, and this has both %q and %q; start another step with "- "`, v.name, item.name())
		}
		return extra
	})
	l.readKeys(n, "the "+v.name+" step", keys)
	if !enabled {
		return assemblyline.Disabled(parts.step)
	}
	return parts.step
}

func (l *loader) bareStep(n *node, all []verb) assemblyline.Step {
	v, ok := findVerb(all, n.text)
	switch {
	case ok && v.bare:
		return v.declare(l).step
	case ok:
		l.reject(n, "the %s step needs its object: %s: ...", v.name, v.name)
	case isWord(n.text) && !slices.Contains(scriptSignals(), n.text):
		l.reject(n, "unknown step %q; %s", n.text, suggest.Hint(n.text, verbNames(all)))
	case isWord(n.text):
		l.reject(n, "%s is no step; write script: system.%s()", n.text, n.text)
	default:
		l.reject(n, "a step starts with its verb; for JavaScript, write script: ...")
	}
	return nil
}

// verbOf finds a step's verb. It takes a misspelt one as meant, so that the rest of the step is checked too.
func (l *loader) verbOf(n *node, all []verb) (verb, bool) {
	// A loop has a key "delta" too.
	if n.get("loop") != nil {
		return findVerb(all, "loop")
	}
	for _, item := range n.items {
		if v, ok := findVerb(all, item.name()); ok {
			return v, true
		}
	}
	known := keyNames(l.commonKeys(nil, nil))
	for _, v := range all {
		known = append(known, keyNames(v.declare(l).others)...)
	}
	i := slices.IndexFunc(n.items, func(item *node) bool { return !slices.Contains(known, item.name()) })
	if i < 0 {
		l.reject(n, "this step has no verb; %s", suggest.Hint("", verbNames(all)))
		return verb{}, false
	}
	typed := n.items[i].key
	l.fault(typed, "unknown step %q; %s", typed.text, suggest.Hint(typed.text, verbNames(all)))
	typed.text = suggest.Nearest(typed.text, verbNames(all))
	n.rejected = typed.text == ""
	return findVerb(all, typed.text)
}
