// Package outline gives the steps of a loaded line file one shape, for the commands that look at a line or change it
// before it runs.
package outline

import (
	"cmp"
	"iter"
	"maps"
	"slices"

	"github.com/loopline/loopline/assemblyline"
	"github.com/loopline/loopline/assemblyline/linefile"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/hooks"
)

// Feed is the verb of the feed's iterators.
const Feed = "feed"

// Ref is the verb of a map item's lookups.
const Ref = "ref"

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
	// Refs has, under its attribute, a [Ref] for each item of its map that looks in a connector of its own.
	Refs []Branch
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
	return slices.Contains([]string{Feed, Ref, "loop", "lookup", "pages"}, s.Verb)
}

// Written returns the map of a step that adds or updates, and else nil.
func (s *Step) Written() assemblyline.Map {
	switch step := s.Of.(type) {
	case *assemblyline.Add:
		return step.Map
	case *assemblyline.Update:
		return step.Map
	case *assemblyline.Delta:
		return step.Map
	default:
		return nil
	}
}

// Of returns the outline of a file.
func Of(file *linefile.File) *Line {
	r := reader{uses: file.Line.FromFile.Uses, dir: file.Line.Dir}
	line := &Line{Flow: r.steps(file.Line.Flow), Hooks: r.hooks(file.Line.Hooks)}
	for i := range file.Line.Feed {
		line.Feed = append(line.Feed, r.iterator(&file.Line.Feed[i]))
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
			if !yield(s) || !visit(s.Branches, yield) || !visit(s.Hooks, yield) || !visit(s.Refs, yield) {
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

func (r reader) iterator(it *assemblyline.Iterator) *Step {
	return &Step{
		Verb: Feed, Name: it.Name, Connector: &it.Connector, Uses: r.uses[&it.Connector], Dir: r.dir,
		Resume: &it.Resume, Delta: &it.Delta, Hooks: r.hooks(it.Hooks),
	}
}

func (r reader) steps(list []assemblyline.Step) (steps []*Step) {
	for i, node := range assemblyline.Walk(list) {
		steps = append(steps, r.step(&list[i], node))
	}
	return steps
}

func (r reader) step(slot *assemblyline.Step, node assemblyline.Node) *Step {
	r.disabled = r.disabled || node.Disabled
	s := &Step{
		Verb: node.Verb, Name: node.Name, Disabled: r.disabled, Slot: slot, Of: node.Step,
		Connector: node.Connector, Uses: r.uses[node.Connector], Dir: r.dir, Params: node.Params,
	}
	switch step := node.Step.(type) {
	case *assemblyline.Loop:
		s.Resume, s.Delta = &step.Resume, &step.Delta
	case *assemblyline.Subline:
		r.dir = step.Line.Dir
	}
	for _, branch := range node.Branches {
		s.Branches = append(s.Branches, Branch{branch.Label, r.steps(branch.Steps)})
	}
	for _, item := range s.Written() {
		if ref := item.Ref; ref != nil && ref.In != nil {
			lookup := &Step{Verb: Ref, Disabled: r.disabled, Connector: &ref.In, Uses: r.uses[&ref.In], Dir: r.dir}
			s.Refs = append(s.Refs, Branch{item.To, []*Step{lookup}})
		}
	}
	s.Hooks = r.hooks(node.Hooks)
	return s
}

func (r reader) hooks(set hooks.Set) (branches []Branch) {
	for _, point := range slices.Sorted(maps.Keys(set)) {
		if steps := assemblyline.StepsOf(set[point]); steps != nil {
			branches = append(branches, Branch{string(point), r.steps(steps)})
		}
	}
	return branches
}
