package program

import (
	"slices"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/hooks"
)

// Writes reports whether the step changes entries in a target.
func (s *Step) Writes() bool { return s.Mode&(connector.Add|connector.Update|connector.Delete) != 0 }

// Updates reports whether the step adds or modifies the entry that its link means.
func (s *Step) Updates() bool { return s.Mode.Has(connector.Update) }

// Changes reports whether the step writes, moves a file, or makes a call that is not read-only.
func (s *Step) Changes() bool {
	return s.Writes() || s.Verb == Move || s.Verb == Call && !s.Traits.ReadOnly
}

// describeWrites works out what may become of the step's writes once they are made.
func (l *Line) describeWrites(s *Step) {
	s.KeepsChanges = s.Changes() && s.Verb != Move && (s.Verb == Call || !s.Traits.Local || s.Connector.Modes().Has(connector.Update))
	s.InErrorHook = s.InHook(hooks.OnError, hooks.OnFailure)
	s.FailureEndsRun = l.MaxErrors == 0 && s.Enclosing(func(s *Step) bool { return s.Loop.ContinueOnError }) == nil
	s.EndsCycle = len(s.Hooks) == 0 && s.Reply == nil && s.Expr == nil && s.isLast()
	l.MayReplace = l.MayReplace || s.Writes() && (s.Traits.Replaces || s.Params != nil && s.Traits.Local && !s.KeepsChanges)
}

// isLast reports whether the Flow has nothing after the step.
func (s *Step) isLast() bool {
	parent := s.Parent
	if parent == nil || s.Point != "" || parent.Verb != Root && !parent.IsBranch() {
		return false
	}
	lists := [][]*Step{parent.Body, parent.Else}
	for _, c := range parent.Cases {
		lists = append(lists, c.Steps)
	}
	last := slices.ContainsFunc(lists, func(list []*Step) bool { return len(list) > 0 && list[len(list)-1] == s })
	return last && (parent.Verb == Root || parent.isLast())
}
