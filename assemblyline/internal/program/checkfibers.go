package program

import (
	"slices"

	"github.com/loopline/loopline/hooks"
)

// checkFibers finds what a step cannot do in a line with flowControl.
func (c *compiler) checkFibers(s *Step) {
	l := c.line
	if s.Changes() && slices.ContainsFunc(l.Before, s.Within) {
		c.Add(l.Split.Path, "flowControl comes after %s, which writes: move flowControl before it", s.Label)
	}
	if s.InFiber && l.HasFibers() {
		c.checkStaleVars(s)
	}
	if l.Split.Fibers.Processes == 0 || !s.InFiber {
		return
	}
	switch {
	case s.Verb == Move || (s.Writes() || s.Verb == Call) && s.Traits.Local || s.Traits.Consumes:
		c.Add(At(s.Path, s.Verb.String()), "%s changes something that is local to one machine, so it cannot run on flowControl's processes: use threads, or a shared target", s.Label)
	case s.Snapshot != nil || s.Resume != nil || s.Loop.Init == None:
		c.Add(s.Path, "%s remembers its earlier visits, which separate processes cannot share: use threads, or make it the feed", s.Label)
	case s.Prune != nil && s.hasSecretParams():
		c.Add(At(s.Path, "params"), "the run prunes with the params that its workers used, and those of %s may hold a secret, "+
			"which must not enter the queue: use threads, or write that setting in the connector", s.Label)
	}
}

// HasFibers reports whether the line asks for the steps after flowControl to run in parallel.
func (l *Line) HasFibers() bool {
	return l.Split != nil && (l.Split.Fibers.Threads > 1 || l.Split.Fibers.Processes > 0)
}

// checkStaleVars finds a variable that the step reads from its fiber's copy, while each cycle sets the original.
func (c *compiler) checkStaleVars(reader *Step) {
	if reader.Home != c.line.Root.Home {
		return
	}
	for _, name := range reader.usage().VarsRead() {
		if setter := c.line.setterBeforeFibers(name); setter != "" && !reader.hasLocal(name) && !c.line.setsAfresh(reader, name) {
			c.Add(reader.Path, "%s reads vars.%s, which %s sets before flowControl, but each fiber has a copy of vars from before the first entry: "+
				"hand the value over in work, or set it in prolog", reader.Label, name, setter)
		}
	}
}

// setterBeforeFibers names what sets a variable on each entry's way to flowControl, or returns "".
func (l *Line) setterBeforeFibers(name string) string {
	if slices.Contains(l.Root.cycleUsage().VarsSet(), name) {
		return string(hooks.StartCycle)
	}
	for _, s := range l.Steps[1:] {
		if !s.InFiber && !s.OutsideCycles() && s.Home == l.Root.Home && slices.Contains(s.usage().VarsSet(), name) && !s.hasLocal(name) {
			return s.Label
		}
	}
	return ""
}

// setsAfresh reports whether a script that every entry passes between flowControl and the step gives the variable a new value.
func (l *Line) setsAfresh(reader *Step, name string) bool {
	return slices.ContainsFunc(l.After, func(s *Step) bool {
		usage := s.usage()
		return s.Verb == Script && s.ID < reader.ID && slices.Contains(usage.VarsSet(), name) && !slices.Contains(usage.VarsRead(), name)
	})
}

// hasLocal reports whether a loop around the step has a variable of that name among its locals.
func (s *Step) hasLocal(name string) bool {
	return s.Enclosing(func(loop *Step) bool { return loop.Home == s.Home && slices.Contains(loop.Loop.Locals.Targets(), name) }) != nil
}
