package program

import (
	"slices"

	"github.com/loopline/loopline/assemblyline/internal/code"
	"github.com/loopline/loopline/assemblyline/internal/diff"
	"github.com/loopline/loopline/assemblyline/internal/mapping"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/hooks"
	"github.com/loopline/loopline/internal/settings"
)

// analyse works out, for a line without faults, what its steps use and need.
func (l *Line) analyse() {
	l.Secrets = slices.Concat(l.State.Secrets(), l.Root.Home.Secrets)
	for _, s := range l.Steps {
		own := s.usage()
		for outer := s; outer != nil; outer = outer.Parent {
			outer.Inner.Add(own)
		}
		l.ChangesWork = l.ChangesWork || s.Verb != Iterate && len(s.setsInWork()) > 0
		l.Decrypts = l.Decrypts || s.decrypts()
		l.LooksUp = l.LooksUp || s.Link != nil
		l.ReadsUnformatted = l.ReadsUnformatted || readsUnformatted(s.Map) || readsUnformatted(s.Reply)
		l.NeedsLock = l.NeedsLock || s.passesOnNews() || s.Prune != nil
		l.PassesFailures = l.PassesFailures || s.Resume != nil || s.Traits.Consumes
		if s.Connector != nil {
			l.Secrets = append(l.Secrets, settings.Secrets(s.Connector)...)
		}
		l.Secrets = append(l.Secrets, settings.Secrets(s.SFTP)...)
		if s.Callee != nil {
			l.Secrets = append(l.Secrets, s.Callee.Secrets...)
		}
	}
	l.analyseDeletes()
	l.Usage = l.Root.Inner
	l.ChangesWork = l.ChangesWork || l.Usage.Effects != 0
	for _, s := range l.Steps {
		if l.TracksLinks && s.Writes() {
			s.LinkGroups = l.linkGroups(s)
		}
		if s.Verb == Loop && (s.Snapshot != nil || s.Resume != nil) {
			s.OuterVars = l.outerVars(s)
		}
		l.chooseAttributes(s)
		s.describe()
		l.describeWrites(s)
	}
	l.analyseItems()
	l.findNeeds()
}

func readsUnformatted(m *mapping.Map) bool {
	return m != nil && slices.ContainsFunc(m.Items, func(item *mapping.Item) bool { return item.Unformatted != entry.KindNull })
}

// describe fills in what follows from the step and its surroundings alone.
func (s *Step) describe() {
	s.Handled = s.Hooks[hooks.OnError] != nil || s.Enclosing(func(s *Step) bool { return s.Point != "" && s.Parent.Handled }) != nil
	s.Hidden = s.Point != "" && s.Name == "" && s.Verb == Script
	s.InLoop = s.Parent != nil && s.Source().IsLoop()
	s.Unrepeatable = s.Verb == Pages || s.Verb == ParallelForEach || s.Verb == Loop && (s.Loop.Init == None || s.Resume != nil || s.Snapshot != nil)
	s.describeParams()
	if s.Verb == Iterate {
		names := s.Map.Targets()
		if s.Map.Whole {
			names = nil
		}
		s.Blank = entry.NewLayout(names...).New(nil)
	}
	for inner := s; (s.Link != nil || s.Verb == Loop) && inner.Parent != nil; inner = inner.Parent {
		if at := slices.Index(inner.Parent.Body, inner); at > 0 {
			before := slices.DeleteFunc(slices.Clone(inner.Parent.Body[:at]), func(s *Step) bool { return s.Verb != Set || s.Map.Effects() != 0 })
			s.Setters = append(before, s.Setters...)
		}
		if !inner.Parent.IsBranch() {
			break
		}
	}
}

// outerVars returns the locals of the loop and of those around it, and the variables that it only reads while each cycle may
// set them.
func (l *Line) outerVars(loop *Step) []string {
	names := slices.DeleteFunc(loop.Inner.VarsRead(), func(name string) bool {
		return slices.Contains(loop.Inner.VarsSet(), name) || !l.cyclesMaySet(name)
	})
	for outer := loop; outer != nil && outer.Home == loop.Home; outer = outer.Parent {
		names = append(names, outer.Loop.Locals.Targets()...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (l *Line) cyclesMaySet(name string) bool {
	return slices.ContainsFunc(l.Steps, func(s *Step) bool {
		return s.Loop.TargetIsVar && s.Loop.Target == name || slices.Contains(s.cycleUsage().VarsSet(), name)
	})
}

// cycleUsage is [Step.usage], less the line's own hooks that run outside its cycles.
func (s *Step) cycleUsage() code.Usage {
	if s.Verb != Root {
		return s.usage()
	}
	if hook := s.Hooks[hooks.StartCycle]; hook != nil {
		return hook.Usage
	}
	return code.Usage{}
}

func (s *Step) maps() []*mapping.Map {
	all := []*mapping.Map{s.Params, s.Map, s.Reply, s.Loop.Locals}
	if s.Group != nil {
		all = append(all, s.Group.Map)
	}
	if s.Prune != nil {
		all = append(all, s.Prune.Set, s.Prune.Restore)
	}
	return slices.DeleteFunc(all, func(m *mapping.Map) bool { return m == nil })
}

// usage covers the step's own code, without that of the steps inside it.
func (s *Step) usage() code.Usage {
	var usage code.Usage
	for _, m := range s.maps() {
		usage.Add(m.Usage)
	}
	sources := []*mapping.Source{s.Expr, s.Second}
	if s.Snapshot != nil {
		sources = append(sources, s.Snapshot.Store)
	}
	if s.Prune != nil {
		sources = append(sources, s.Prune.Since)
	}
	for _, source := range sources {
		if source != nil {
			usage.Add(source.Usage)
		}
	}
	if s.Link != nil {
		usage.Add(s.Link.Usage)
	}
	for _, rule := range s.Rules {
		usage.Add(rule.Item.From.Usage)
	}
	if s.Script != nil {
		usage.Add(s.Script.Usage)
	}
	for _, hook := range s.Hooks {
		usage.Add(hook.Usage)
	}
	return usage
}

// setsInWork returns the attributes that the step's maps bring into some work entry; "*" stands for any of its source's.
func (s *Step) setsInWork() []string {
	if s.Into != "" {
		return []string{s.Into}
	}
	switch s.Verb {
	case Iterate, Lookup, Loop:
		return s.Map.Targets()
	case Set, Subline:
		return slices.DeleteFunc(append(s.Map.Targets(), s.Reply.Targets()...), func(name string) bool { return name == mapping.All && s.Verb == Set })
	case ParallelForEach:
		return []string{s.Loop.Target}
	default:
		return s.Reply.Targets()
	}
}

func (l *Line) chooseAttributes(s *Step) {
	var names []string
	usage := s.Inner
	switch {
	case s.Mode == connector.Add:
		names = s.Map.Targets()
	case s.Writes():
		for _, target := range s.Map.Targets() {
			names = code.AppendName(names, diff.Attribute(target))
		}
		names = code.AppendName(code.AppendName(names, s.Link.Attributes...), usage.Names(hooks.RootCurrent)...)
		if s.Prune != nil {
			names = code.AppendName(names, s.Prune.Attributes()...)
		}
		if s.Prune != nil || s.Mode.Has(connector.Delete) {
			names = code.AppendName(names, slices.Concat(s.LinkGroups...)...)
		}
		// A hook or a reply may add to conn what the map does not name, and a delete shows all that it takes away.
		if len(s.Hooks) > 0 || s.Reply != nil || s.Verb == Delete {
			names = code.AppendName(code.AppendName(names, mapping.All), usage.Names(hooks.RootConn)...)
		}
	case s.Group != nil:
		names = s.Group.Map.Usage.Names(hooks.RootConn)
		if s.Link != nil {
			names = code.AppendName(names, s.Link.Attributes...)
		}
	case s.Mode&(connector.Iterate|connector.Lookup) != 0:
		names = usage.Names(hooks.RootConn, hooks.RootCurrent)
		if s.Link != nil {
			names = code.AppendName(names, s.Link.Attributes...)
		}
		if s.Map != nil && s.Map.Whole {
			s.Mentioned = l.Usage.Names(hooks.RootWork)
			if s.Snapshot != nil {
				names = code.AppendName(names, s.Snapshot.Key...)
			}
		}
	}
	s.Attributes = names
	if len(names) == 0 || s.Mode == connector.Add && s.Map.Whole || slices.Equal(names, []string{mapping.All}) {
		s.Attributes = nil
	}
	s.Narrowed = s.Attributes
	if s.Verb != Iterate || s.Group != nil || !s.Map.IsIdentity() || len(s.Hooks) > 0 || s.Snapshot != nil || s.Resume != nil {
		return
	}
	// A feed that copies everything is asked for what the Flow uses of work.
	if used := l.Usage.Names(hooks.RootWork); len(used) > 0 && !slices.Contains(used, mapping.All) {
		s.Attributes, s.Narrowed = append([]string{mapping.All}, used...), used
	}
}
