package linefile

import (
	"slices"
	"strings"

	"github.com/loopline/loopline/assemblyline"
	"github.com/loopline/loopline/assemblyline/linefile/internal/yamltree"
	"github.com/loopline/loopline/hooks"
	"github.com/loopline/loopline/internal/suggest"
)

// point describes a hook to people and to editors. Which steps have it is for the engine to check.
type point struct {
	name hooks.Point
	doc  string
}

func linePoints() []point {
	return []point{
		{hooks.BeforeInitialize, "Before the connectors open."},
		{hooks.Prolog, "After they open, before the first entry."},
		{hooks.StartCycle, "For each entry, before the Flow."},
		{hooks.Epilog, "After the last entry, or after a failure. From here on, hooks see `summary`."},
		{hooks.AfterClose, "After the connectors close."},
		{hooks.OnSuccess, "Last, if the run did not fail."},
		{hooks.OnFailure, "Last, if it did."},
	}
}

func connectorPoints() []point {
	return []point{
		{hooks.BeforeInitialize, "Before the connector opens."},
		{hooks.AfterInitialize, "After it opens."},
		{hooks.Override, "Instead of the whole operation."},
		{hooks.BeforeGetNext, "Before each read."},
		{hooks.AfterGetNext, "After each read, before the map."},
		{hooks.OnEndOfData, "When there is no more to read."},
		{hooks.BeforeLookup, "Before the link is looked up."},
		{hooks.OnNoMatch, "When it finds nothing."},
		{hooks.OnMultiple, "When it finds several. `current = matches[0]` picks one."},
		{hooks.AfterLookup, "After the lookup, before the map."},
		{hooks.BeforeAdd, "After the map, before an add."},
		{hooks.AfterAdd, "After an add."},
		{hooks.BeforeModify, "After the map, before it is compared with `current`."},
		{hooks.OnNoChanges, "When nothing differs."},
		{hooks.AfterModify, "After a modify."},
		{hooks.BeforeDelete, "Before a delete."},
		{hooks.AfterDelete, "After a delete."},
		{hooks.BeforeCall, "After the map, before a call."},
		{hooks.AfterCall, "After a call, before the reply map."},
		{hooks.OnSuccess, "After an operation that succeeded."},
		{hooks.OnError, "After one that failed. If the hook returns, the error is handled."},
		{hooks.BeforeClose, "Before the connector closes."},
		{hooks.AfterClose, "After it closes."},
	}
}

// scriptSignals are the calls that steer a line, and that have no step.
func scriptSignals() []string {
	return []string{hooks.IgnoreEntry().Call, hooks.RetryEntry().Call, hooks.RestartEntry().Call, hooks.AbortAssemblyLine("").Call}
}

func bareVerbs() []string {
	return verbNames(slices.DeleteFunc(verbs(), func(v verb) bool { return !v.bare }))
}

// isSignalName reports whether a script is only the name of a call that steers the line.
func isSignalName(script string) bool {
	name := strings.TrimPrefix(script, "system.")
	return isWord(name) && (slices.Contains(scriptSignals(), name) || slices.Contains(bareVerbs(), name))
}

// hooks is the form of a set of hooks, whose schema has that name.
func (l *loader) hooks(definition string) form[hooks.Set] {
	return form[hooks.Set]{shape{label: "hooks", schema: ref(definition)}, func(n *yamltree.Node) hooks.Set {
		set := hooks.Set{}
		for _, item := range l.check.Entries(n) {
			set[hooks.Point(item.Name())] = l.hook(item)
			if set[hooks.Point(item.Name())] == nil {
				// A hook that has a fault still counts as there.
				set[hooks.Point(item.Name())] = assemblyline.Steps()
			}
		}
		return set
	}}
}

func (l *loader) hook(n *yamltree.Node) hooks.Hook {
	switch {
	case n.IsList() || n.IsNull():
		return assemblyline.Steps(l.steps().read(n)...)
	case n.IsMap():
		l.check.Reject(n, `%s: takes a script or a list of steps; start each step with "- ", or put the script in quotes`, n.Name())
	case slices.Contains(bareVerbs(), n.Text):
		return assemblyline.Steps(l.step(n))
	case n.IsText() && isWord(n.Text) && n.Text != "return" && !isSignalName(n.Text):
		l.check.Reject(n, "the word %q alone does nothing; call it, or %s", n.Text, suggest.Hint(n.Text, bareVerbs()))
	default:
		return l.code.script().read(n)
	}
	return nil
}

// loadScriptsFirst makes the script files run at the start of the line's first hook.
func (l *loader) loadScriptsFirst() {
	line := l.file.Line
	if !l.code.hasFiles {
		return
	}
	if line.Hooks == nil {
		line.Hooks = hooks.Set{}
	}
	own := line.Hooks[hooks.BeforeInitialize]
	if own == nil {
		line.Hooks[hooks.BeforeInitialize] = l.code.engine.Load()
		return
	}
	n := l.doc.Root.Get("hooks").Get(string(hooks.BeforeInitialize))
	steps := []assemblyline.Step{&assemblyline.Script{Hook: own}}
	if n.IsList() {
		// Reading the steps again repeats their faults, but each is shown once. The added step needs a node too, as the engine
		// places a fault by its step's position.
		steps = l.steps().read(n)
		n.Items = slices.Insert(n.Items, 0, n.Start())
	}
	line.Hooks[hooks.BeforeInitialize] = assemblyline.Steps(slices.Insert(steps, 0, assemblyline.Step(&assemblyline.Script{Hook: l.code.engine.Load()}))...)
}
