package delta

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/loopline/loopline/assemblyline/internal/code"
	"github.com/loopline/loopline/assemblyline/internal/mapping"
	"github.com/loopline/loopline/assemblyline/internal/program"
	"github.com/loopline/loopline/hooks"
	"github.com/loopline/loopline/internal/scripting"
	"github.com/loopline/loopline/internal/settings"
)

// describeLogic returns a digest of what decides a step's result beside its maps and its link: its code, its filters, and the
// conditions on the way to it from the source. It is empty if there are none, and for a step that has no result.
func describeLogic(line *program.Line, source, s *program.Step) string {
	var parts []string
	note := func(what, meaning string) {
		if meaning != "" {
			parts = append(parts, what, meaning)
		}
	}
	if s.Script != nil {
		note("script", describeHook(s.Home, s.Script))
	}
	// What an add or a call has sent cannot be put right by sending it again.
	if !s.Changes() || s.Link != nil {
		if s.Connector != nil {
			note("filters", line.Root.Home.Filters[settings.Identity(s.Connector)])
		}
		note("locals", describeMap(s.Home, s.Loop.Locals))
		note("result", describeExpr(s.Home, s.Second))
		for _, point := range slices.Sorted(maps.Keys(s.Hooks)) {
			note(string(point), describeHook(cmp.Or(s.Callee, s.Home), s.Hooks[point]))
		}
	}
	if !s.Changes() {
		note("params", describeMap(s.Home, s.Params))
	}
	if parts == nil && s.Map == nil && s.Link == nil {
		return ""
	}
	for inner := s; inner.Parent != nil && inner.Parent != source.Reach(); inner = inner.Parent {
		note("under", describeExpr(inner.Parent.Home, inner.Parent.Expr)+inner.Branch())
	}
	if parts == nil {
		return ""
	}
	return digestOf(parts...)
}

// describeStart is describeLogic for the hooks that prepare an entry or the variables for the steps.
func describeStart(line *program.Line, source *program.Step) string {
	meaning := describeHook(source.Home, source.Hooks[hooks.OnSuccess])
	if source.Verb == program.Iterate {
		meaning += describeHook(line.Root.Home, line.Root.Hooks[hooks.StartCycle])
	}
	for _, point := range []hooks.Point{hooks.BeforeInitialize, hooks.Prolog} {
		if hook := line.Root.Hooks[point]; hook != nil && setsWhatIsRead(hook.Usage, source.Reach().Inner) {
			meaning += describeHook(line.Root.Home, hook)
		}
	}
	if meaning == "" {
		return ""
	}
	return digestOf(meaning)
}

func setsWhatIsRead(setter, reader code.Usage) bool {
	read := slices.Concat(reader.VarsRead(), reader.GlobalsRead())
	return slices.ContainsFunc(slices.Concat(setter.VarsSet(), setter.GlobalsSet()), func(name string) bool { return slices.Contains(read, name) })
}

func describeHook(home *program.Home, hook *program.Hook) string {
	if hook == nil {
		return ""
	}
	switch c := hook.Code.(type) {
	case hooks.Signal:
		return c.Call
	case scripting.Analyzer:
		return withVariables(home, c.Analysis().Meaning, hook.Usage)
	default:
		return ""
	}
}

func describeExpr(home *program.Home, expr *mapping.Source) string {
	if expr == nil {
		return ""
	}
	return withVariables(home, expr.Meaning(), expr.Usage)
}

// withVariables adds to the meaning of some code how the line defines the variables that it reads.
func withVariables(home *program.Home, meaning string, usage code.Usage) string {
	if meaning == "" {
		return ""
	}
	parts, read := []string{meaning}, usage.VarsRead()
	if usage.ReadsOtherVars {
		read = slices.Sorted(maps.Keys(home.Definitions))
	}
	for _, name := range read {
		parts = append(parts, home.Definitions[name])
	}
	return strings.Join(parts, "")
}

// withoutLogic returns the steps as a recipe that knew only maps and links described them.
func withoutLogic(steps []recipeStep) (plain []recipeStep) {
	for _, s := range steps {
		if s.Digest != "" {
			s.Logic = ""
			plain = append(plain, s)
		}
	}
	return plain
}
