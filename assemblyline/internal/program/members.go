package program

import (
	"slices"
	"strings"

	"github.com/loopline/loopline/assemblyline/internal/code"
	"github.com/loopline/loopline/assemblyline/internal/mapping"
	"github.com/loopline/loopline/hooks"
	"github.com/loopline/loopline/internal/scripting"
)

// membersOf returns [Supplied.Members] for a step.
func (l *Line) membersOf(s *Step) *Step {
	if !s.Supplied.Gathers || s.Prune != nil {
		return nil
	}
	for _, people := range l.Steps[:s.ID] {
		if people.Prune == nil || !people.Prune.DespiteErrors || people.Home != s.Home || !s.Within(people.Source()) {
			continue
		}
		givesOthers := func(item *mapping.Item) bool {
			return item.Gather != nil && (item.Ref == nil || !strings.EqualFold(item.Ref.InStep, people.Label) || item.Ref.Link.Meaning() != people.Link.Meaning())
		}
		if !s.Map.Has(givesOthers) && !l.mayChangeLinkAfter(people) {
			return people
		}
	}
	return nil
}

// mayChangeLinkAfter reports whether the step, or a later one, may change what its link reads.
func (l *Line) mayChangeLinkAfter(linker *Step) bool {
	return mayChange(l.Steps[linker.ID:], linker.Link.Usage, linker)
}

// RefIsInRow reports whether an entry, as a feed's map has made it, has all that a step's ref reads.
func (l *Line) RefIsInRow(feed, s *Step, ref *mapping.Ref) bool {
	reads := ref.Link.Usage
	readsMore := slices.ContainsFunc(reads.Reads(), func(read scripting.Attribute) bool { return read.Root != hooks.RootWork })
	return feed.Verb == Iterate && s.Source().Verb == Root && s.Home == feed.Home && !readsMore && !mayChange(l.Steps, reads, s)
}

// mayChange reports whether one of the steps may change what the code of a reader reads. A feed's map does not count.
func mayChange(steps []*Step, reads code.Usage, reader *Step) bool {
	needed := reads.Names(hooks.RootWork)
	isNeeded := func(name string) bool {
		return name == mapping.All || slices.Contains(needed, mapping.All) || code.HasName(needed, name)
	}
	return slices.ContainsFunc(steps, func(s *Step) bool {
		var names []string
		if s.Verb != Iterate {
			names = slices.Clone(s.setsInWork())
		}
		for _, set := range s.cycleUsage().Sets() {
			if set.Root == hooks.RootWork {
				names = append(names, set.Name)
			}
		}
		return !s.OutsideCycles() && (slices.ContainsFunc(names, isNeeded) || s.changesVarsOf(reads, reader))
	})
}
