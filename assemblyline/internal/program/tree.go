package program

import (
	"slices"

	"github.com/loopline/loopline/assemblyline/internal/mapping"
	"github.com/loopline/loopline/hooks"
)

// Within reports whether the step is other, or stands inside it.
func (s *Step) Within(other *Step) bool {
	return s.Enclosing(func(step *Step) bool { return step == other }) != nil
}

// Enclosing returns the innermost step that matches, starting with s itself, or nil.
func (s *Step) Enclosing(matches func(*Step) bool) *Step {
	for ; s != nil; s = s.Parent {
		if matches(s) {
			return s
		}
	}
	return nil
}

// Source returns the innermost loop around the step, or else the root, which stands for the feed.
func (s *Step) Source() *Step {
	return s.Parent.Enclosing(func(outer *Step) bool { return outer.IsLoop() || outer.Verb == Root })
}

// Reach returns the step that holds all those which the entries of an iterator or a loop pass.
func (s *Step) Reach() *Step {
	if s.Verb == Iterate {
		return s.Parent
	}
	return s
}

// RecordMap returns the map that an iterator or a loop applies to each of its records.
func (s *Step) RecordMap() *mapping.Map {
	if s.Group != nil {
		return s.Group.Map
	}
	return s.Map
}

// Feeds reports whether the entries of this iterator or loop pass the other step.
func (s *Step) Feeds(other *Step) bool {
	return other != s && other.Verb != Iterate && other.Verb != Root && other.Within(s.Reach()) && !other.OutsideCycles()
}

// OutsideCycles reports whether the step stands in one of the line's hooks that run before or after all cycles.
func (s *Step) OutsideCycles() bool {
	return s.Enclosing(func(s *Step) bool { return s.Point != "" && s.Point != hooks.StartCycle && s.Parent.Verb == Root }) != nil
}

// InHook reports whether the step stands, at any depth, in a hook at one of the points, or with none given in any hook.
func (s *Step) InHook(points ...hooks.Point) bool {
	return s.Enclosing(func(s *Step) bool { return s.Point != "" && (points == nil || slices.Contains(points, s.Point)) }) != nil
}

// Branch names the part of its parent in which the step stands: a hook, or a way through an if or a switch.
func (s *Step) Branch() string {
	parent := s.Parent
	switch {
	case s.Point != "" || parent == nil || !parent.IsBranch():
		return string(s.Point)
	case slices.Contains(parent.Body, s):
		return "then"
	case parent.Verb == If:
		return "else"
	}
	for _, c := range parent.Cases {
		if slices.Contains(c.Steps, s) {
			return "case " + c.Value
		}
	}
	return "default"
}

// Excludes reports whether the two steps stand on different ways through one branch, so that no entry passes both.
func (s *Step) Excludes(other *Step) bool {
	return s.Enclosing(func(mine *Step) bool {
		theirs := other.Enclosing(func(step *Step) bool { return step.Parent == mine.Parent })
		return theirs != nil && mine.Parent != nil && mine.Parent.IsBranch() && theirs.Branch() != mine.Branch()
	}) != nil
}
