// Package outline gives the steps of a loaded line file one shape, for the commands that look at a line or change it
// before it runs.
package outline

import (
	"cmp"
	"iter"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/loopline/loopline/assemblyline"
	"github.com/loopline/loopline/assemblyline/linefile"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/hooks"
)

// Feed is the verb of the feed's iterators.
const Feed = "feed"

// Line is the outline of a line.
type Line struct {
	Feed, Flow []*Step
	Hooks      []Branch
}

// Step is one step, or one iterator of the feed. Its pointers lead into the line, and are nil for what it lacks.
type Step struct {
	Verb, Name string
	// Disabled is also set inside a step that is.
	Disabled bool
	// Slot is where a step stands in its list.
	Slot *assemblyline.Step
	// Of is the step itself, or nil for an iterator.
	Of assemblyline.Step

	Connector *connector.Connector
	// Uses is the name of the connector, if it has one, and Dir the folder at which its paths start.
	Uses, Dir string
	Params    *assemblyline.Map
	Resume    **assemblyline.Resume
	Delta     **assemblyline.Snapshot

	// Branches are the lists of steps that it holds, and Hooks those of its hooks that are steps.
	Branches, Hooks []Branch
}

// Branch is a list of steps within a step.
type Branch struct {
	Label string
	Steps []*Step
}

// Label returns the step's name or, without one, its verb.
func (s *Step) Label() string { return cmp.Or(s.Name, s.Verb) }

// Reads reports whether the step does nothing with its connector but read it.
func (s *Step) Reads() bool {
	return slices.Contains([]string{Feed, "loop", "lookup", "pages"}, s.Verb)
}

// Of returns the outline of a file.
func Of(file *linefile.File) *Line {
	r := reader{uses: file.Uses, dir: file.Line.Dir}
	line := &Line{Flow: r.steps(file.Line.Flow), Hooks: r.hooks(file.Line.Hooks)}
	for i := range file.Line.Feed {
		line.Feed = append(line.Feed, r.common(Feed, &file.Line.Feed[i]))
	}
	return line
}

// All gives every step, each before those that it holds.
func (l *Line) All() iter.Seq[*Step] {
	return func(yield func(*Step) bool) {
		visit(append([]Branch{{Steps: l.Feed}, {Steps: l.Flow}}, l.Hooks...), yield)
	}
}

func visit(branches []Branch, yield func(*Step) bool) bool {
	for _, branch := range branches {
		for _, s := range branch.Steps {
			if !yield(s) || !visit(s.Branches, yield) || !visit(s.Hooks, yield) {
				return false
			}
		}
	}
	return true
}

type reader struct {
	uses     map[*connector.Connector]string
	dir      string
	disabled bool
}

// field returns the address of a struct's field, or nil if it has none of that name and type.
func field[T any](owner any, name string) *T {
	if value := reflect.ValueOf(owner).Elem().FieldByName(name); value.IsValid() {
		address, _ := value.Addr().Interface().(*T)
		return address
	}
	return nil
}

// common reads the fields that many kinds of step have under one name.
func (r reader) common(verb string, step any) *Step {
	s := &Step{
		Verb: verb, Name: *field[string](step, "Name"), Disabled: r.disabled, Dir: r.dir,
		Connector: field[connector.Connector](step, "Connector"), Params: field[assemblyline.Map](step, "Params"),
		Resume: field[*assemblyline.Resume](step, "Resume"), Delta: field[*assemblyline.Snapshot](step, "Delta"),
	}
	s.Uses = r.uses[s.Connector]
	if body := field[[]assemblyline.Step](step, "Do"); body != nil {
		s.Branches = []Branch{{"do", r.steps(*body)}}
	}
	if set := field[hooks.Set](step, "Hooks"); set != nil {
		s.Hooks = r.hooks(*set)
	}
	return s
}

func (r reader) steps(list []assemblyline.Step) []*Step {
	var steps []*Step
	for i, step := range list {
		if step != nil {
			s := r.step(step)
			s.Slot, steps = &list[i], append(steps, s)
		}
	}
	return steps
}

func (r reader) step(step assemblyline.Step) *Step {
	if reflect.TypeOf(step) == reflect.TypeOf(assemblyline.Disabled(nil)) {
		r.disabled, step = true, reflect.ValueOf(step).Field(0).Interface().(assemblyline.Step)
	}
	kind := reflect.TypeOf(step).Elem().Name()
	s := r.common(strings.ToLower(kind[:1])+kind[1:], step)
	s.Of = step
	switch step := step.(type) {
	case *assemblyline.If:
		s.Branches = []Branch{{"then", r.steps(step.Then)}, {"else", r.steps(step.Else)}}
	case *assemblyline.Switch:
		for _, c := range step.Cases {
			s.Branches = append(s.Branches, Branch{c.Value, r.steps(c.Do)})
		}
		s.Branches = append(s.Branches, Branch{"default", r.steps(step.Default)})
	case *assemblyline.Subline:
		r.dir = step.Line.Dir
		s.Verb, s.Branches, s.Hooks = "line", []Branch{{step.Line.Name, r.steps(step.Line.Flow)}}, r.hooks(step.Line.Hooks)
	case *assemblyline.While:
		if step.TestAfter {
			s.Verb = "doWhile"
		}
	case *assemblyline.Script:
		if signal, ok := step.Hook.(hooks.Signal); ok {
			s.Verb = signal.Call
		}
	}
	return s
}

func (r reader) hooks(set hooks.Set) (branches []Branch) {
	for _, point := range slices.Sorted(maps.Keys(set)) {
		if hook := reflect.ValueOf(set[point]); hook.IsValid() && hook.Type() == reflect.TypeOf(assemblyline.Steps()) {
			list := hook.Convert(reflect.TypeFor[[]assemblyline.Step]()).Interface().([]assemblyline.Step)
			branches = append(branches, Branch{string(point), r.steps(list)})
		}
	}
	return branches
}
