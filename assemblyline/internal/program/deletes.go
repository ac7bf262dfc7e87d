package program

import (
	"slices"

	"github.com/loopline/loopline/assemblyline/internal/code"
	"github.com/loopline/loopline/connector"
)

// analyseDeletes finds the steps that infer deletes, and those whose links keep entries from them.
func (l *Line) analyseDeletes() {
	for _, s := range l.Steps {
		if s.infersDeletes() {
			l.Inferrers = append(l.Inferrers, s)
		}
		if s.SeesAll() || s.Snapshot != nil || s.IsChangeFeed() {
			s.Linkers, l.TracksLinks = l.linkersOf(s), true
		}
	}
	for _, s := range l.Inferrers {
		l.RemovesEntries = l.RemovesEntries || len(l.deletersOf(s)) > 0
		if !s.SeesAll() {
			l.findOwnWriters(s)
			l.findSoftDeletes(s)
		}
	}
	for _, s := range l.Steps {
		s.ReadsFilesToPrune = s.Verb == Loop && s.Link == nil && s.Traits.Local &&
			slices.ContainsFunc(l.Inferrers, func(inferrer *Step) bool { return inferrer.SeesAll() && s.LeadsTo(inferrer) })
		s.NeedsDraining = s.Traits.MayReadOnce && s.Link == nil && s.Loop.Init != None &&
			slices.ContainsFunc(l.Inferrers, func(inferrer *Step) bool {
				return s == inferrer || s.Verb == Iterate && inferrer.SeesAll() || s.LeadsTo(inferrer)
			})
	}
	for _, s := range l.stepsThat((*Step).Updates) {
		s.ReadsBack = s.Params == nil && s.Enclosing(func(loop *Step) bool {
			return loop.Verb == Loop && loop.Link == nil && loop.Params == nil && !loop.passesOnNews() && loop.Target.Same(s.Target)
		}) != nil
	}
}

func (l *Line) findOwnWriters(source *Step) {
	deleters := l.deletersOf(source)
	source.DeletesOnlyOwn = len(deleters) > 0 && len(l.stepsThat(func(s *Step) bool { return s.Verb == Call && s.Changes() && source.Feeds(s) })) == 0
	for _, deleter := range deleters {
		writers := l.stepsThat(func(s *Step) bool {
			return s.Mode&(connector.Add|connector.Update) != 0 && source.Feeds(s) && s.Target.Same(deleter.Target) &&
				(s.Link == nil || s.Link.Meaning() == deleter.Link.Meaning())
		})
		source.OwnWriters = append(source.OwnWriters, writers...)
		source.DeletesOnlyOwn = source.DeletesOnlyOwn && len(writers) > 0
	}
}

// IsChangeFeed reports whether the step resumes a source that itself finds out which entries are missing.
func (s *Step) IsChangeFeed() bool { return s.Resume != nil && s.Traits.InfersDeletes }

// LeadsTo reports whether a loop encloses a step that infers deletes, or one whose links keep entries from them.
func (s *Step) LeadsTo(inferrer *Step) bool {
	return inferrer.Within(s) || slices.ContainsFunc(inferrer.Linkers, func(linker *Step) bool { return linker.Within(s) })
}

func (s *Step) infersDeletes() bool {
	return s.SeesAll() || s.Snapshot != nil && s.Snapshot.Deletes || s.IsChangeFeed()
}

// WholeCopies returns the steps that replace one file with what all of a source's entries give. A line that passes on only the
// news has none, since its files are meant to hold just those.
func (l *Line) WholeCopies(source *Step) []*Step {
	if slices.ContainsFunc(l.Steps, (*Step).passesOnNews) {
		return nil
	}
	return l.stepsThat(func(s *Step) bool {
		return s.Writes() && s.Traits.Replaces && s.Params == nil && !s.InErrorHook && source.Feeds(s)
	})
}

func (l *Line) stepsThat(match func(*Step) bool) []*Step {
	return slices.DeleteFunc(slices.Clone(l.Steps), func(s *Step) bool { return !match(s) })
}

// deletersOf returns the steps that carry out the deletes which a step infers.
func (l *Line) deletersOf(inferrer *Step) []*Step {
	if inferrer.Prune != nil {
		return []*Step{inferrer}
	}
	if inferrer.Supplied.Gathers {
		return nil
	}
	return l.stepsThat(func(s *Step) bool { return s.Mode.Has(connector.Delete) && inferrer.Feeds(s) })
}

func (l *Line) linkersOf(inferrer *Step) []*Step {
	if inferrer.Supplied.Gathers && inferrer.Prune == nil {
		return []*Step{inferrer}
	}
	deleters := l.deletersOf(inferrer)
	linkers := l.stepsThat(func(s *Step) bool {
		return s.Updates() && slices.ContainsFunc(deleters, func(deleter *Step) bool { return deleter.Target.Same(s.Target) })
	})
	if len(linkers) > 0 {
		return linkers
	}
	// The deletes are made by a call or in another scope, so it is not known which link counts.
	return l.stepsThat(func(s *Step) bool { return s.Updates() && inferrer.Feeds(s) })
}

// LinksLike reports whether two steps look for the same kind of entry, so that either link tells who is meant.
func (s *Step) LinksLike(other *Step) bool {
	if s == other {
		return true
	}
	if other.Supplied.Gathers {
		return false // only that step takes the entry's values
	}
	return s.Params == nil && other.Params == nil && s.Target.Same(other.Target) && len(s.Link.Attributes) == len(other.Link.Attributes) &&
		code.HasNames(other.Link.Attributes, s.Link.Attributes)
}

// linkGroups returns the attributes of each group of the links by which steps update the step's target.
func (l *Line) linkGroups(s *Step) (groups [][]string) {
	for _, other := range l.Steps {
		if !other.Updates() || !other.Target.Same(s.Target) {
			continue
		}
		for _, group := range other.Link.Groups {
			var names []string
			for _, criterion := range group {
				names = append(names, criterion.Attribute)
			}
			if !slices.ContainsFunc(groups, func(known []string) bool { return slices.Equal(known, names) }) {
				groups = append(groups, names)
			}
		}
	}
	return groups
}
