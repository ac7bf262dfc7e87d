package delta

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"github.com/loopline/loopline/assemblyline/internal/mapping"
	"github.com/loopline/loopline/assemblyline/internal/program"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/hooks"
	"github.com/loopline/loopline/internal/entrycodec"
)

// recipeStep is what a recipe remembers of one step. How its digests are made is part of the state's format.
type recipeStep struct {
	Role role
	// Digest stands for its link and its maps, and Logic for its code, its filters and the conditions around it.
	Digest string
	Logic  string `json:",omitempty"`
	// Target and Params say where a step that syncs writes to.
	Target connector.Location `json:",omitzero"`
	Params string             `json:",omitempty"`

	label string
	// repeats means that the step would add or call again for an entry that has not changed.
	repeats bool
}

type role string

const (
	roleSync  role = "sync"  // update, delete and delta
	roleSend  role = "send"  // add, and a call that changes something
	roleShape role = "shape" // any other step that brings values into work
)

// likeness compares two steps in one respect. A step to which that does not apply is not even like itself.
type likeness func(line *program.Line, a, b recipeStep) bool

func sameTarget(line *program.Line, a, b recipeStep) bool {
	return a.Role == roleSync && b.Role == roleSync && a.Params == b.Params && line.Relocate(a.Target).SamePlace(line.Relocate(b.Target))
}

func sameStep(line *program.Line, a, b recipeStep) bool {
	return a.Role == b.Role && a.Digest == b.Digest && a.Logic == b.Logic && (a.Role != roleSync || sameTarget(line, a, b))
}

// shapes returns the digests of the steps whose order matters.
func shapes(steps []recipeStep) (digests []string) {
	for _, s := range steps {
		if s.Role == roleShape {
			digests = append(digests, s.Digest+s.Logic)
		}
	}
	return digests
}

func (s recipeStep) place() string {
	parts := slices.DeleteFunc([]string{s.Target.Path, s.Target.System, s.Target.Base}, func(part string) bool { return part == "" })
	if s.Params != "" {
		parts = append(parts, "as its params choose")
	}
	return cmp.Or(strings.Join(parts, " "), "an unnamed target")
}

func placeOf(s *program.Step) connector.Location {
	place := s.Target.Location
	place.Selection = ""
	return place
}

func describeSteps(line *program.Line, source *program.Step) (steps []recipeStep) {
	if logic := describeStart(line, source); logic != "" {
		steps = append(steps, recipeStep{Role: roleShape, Logic: logic, label: "a hook before the steps"})
	}
	if own := source.RecordMap(); own != nil && !own.IsIdentity() {
		steps = append(steps, recipeStep{Role: roleShape, Digest: digestOf(describeMap(source.Home, own)), label: source.Label})
	}
	for _, s := range line.Steps {
		if !source.Feeds(s) && !prepares(s, source) || s.Verb == program.Respond {
			continue
		}
		step := recipeStep{Role: roleShape, Logic: describeLogic(line, source, s), label: s.Label}
		if s.Map == nil && s.Link == nil {
			if step.Logic != "" {
				steps = append(steps, step)
			}
			continue
		}
		parts := []string{describeLink(s.Home, s.Link), describeMap(s.Home, s.Map), describeMap(s.Home, s.Reply)}
		if s.Group != nil {
			parts = append(parts, describeMap(s.Home, s.Group.Map), strings.ToLower(fmt.Sprintf("%q %q", s.Group.By, s.Group.Into)))
		} else if s.Into != "" {
			parts = append(parts, strings.ToLower(s.Into))
		}
		switch {
		case s.Writes() && s.Link != nil:
			step.Role, step.Target = roleSync, placeOf(s)
			if s.Params != nil {
				step.Params = digestOf(describeMap(s.Home, s.Params))
			}
		case s.Changes():
			// These hooks run only for an entry that the target lacks or holds otherwise.
			step.Role = roleSend
			step.repeats = !s.InHook(hooks.BeforeAdd, hooks.AfterAdd, hooks.AfterModify, hooks.BeforeDelete, hooks.AfterDelete, hooks.OnError)
		}
		step.Digest = digestOf(parts...)
		steps = append(steps, step)
	}
	return steps
}

// prepares reports whether a step before a loop may set values that the loop's steps read.
func prepares(s, loop *program.Step) bool {
	return (s.Verb == program.Set || s.Verb == program.Script || s.Verb == program.Lookup) &&
		loop.Verb == program.Loop && s.ID < loop.ID && !s.OutsideCycles()
}

func digestOf(parts ...string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", parts))
	return hex.EncodeToString(sum[:12])
}

// describeMap sorts the items, as their order is mostly a matter of layout.
func describeMap(home *program.Home, m *mapping.Map) string {
	if m == nil {
		return ""
	}
	items := make([]string, len(m.Items))
	for i, item := range m.Items {
		except := strings.ToLower(strings.Join(slices.Sorted(slices.Values(item.Except)), ","))
		items[i] = fmt.Sprintf("%q", []string{
			strings.ToLower(item.To), item.From.Meaning(), except, string(entrycodec.AppendValue(nil, item.Default)), item.Conversion, string(item.Policy),
		})
		items[i] += item.Meaning()
		if item.When != nil {
			items[i] += fmt.Sprintf("when %q", item.When.Meaning())
		}
	}
	slices.Sort(items)
	return withVariables(home, strings.Join(items, ""), m.Usage)
}

func describeLink(home *program.Home, link *mapping.Link) string {
	if link == nil {
		return ""
	}
	return withVariables(home, link.Meaning(), link.Usage)
}
