package program

import (
	"slices"
	"strings"

	"github.com/loopline/loopline/assemblyline/internal/code"
	"github.com/loopline/loopline/assemblyline/internal/diff"
	"github.com/loopline/loopline/assemblyline/internal/mapping"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/hooks"
)

// findSoftDeletes marks the steps that overwrite a row's own entry. If the line has them do so for a row that has left, that
// is its way to delete, so claims count as they do for a delete.
func (l *Line) findSoftDeletes(source *Step) {
	for _, s := range l.stepsThat(func(s *Step) bool { return s.Updates() && source.Feeds(s) && s.overwrites() }) {
		// With two links to one target, only a delete step tells the row's own entry from one that it refers to.
		linksOtherwise := func(other *Step) bool {
			return other.Writes() && other.Link != nil && source.Feeds(other) && other.Target.Same(s.Target) && other.Link.Meaning() != s.Link.Meaning()
		}
		isOwn := slices.Contains(source.OwnWriters, s)
		if !isOwn && slices.ContainsFunc(l.Steps, linksOtherwise) {
			continue
		}
		s.DeletesSoftly, l.DeletesSoftly = true, true
		if !isOwn {
			source.OwnWriters = append(source.OwnWriters, s)
		}
	}
}

// overwrites tells a step that sets an entry's values from one that takes a row's share out of them, as out of a group.
func (s *Step) overwrites() bool {
	isShare := func(item *mapping.Item) bool {
		return item.Policy == diff.Merge || item.Gather != nil || strings.Contains(item.To, ";")
	}
	return len(s.Map.Usage.Names(hooks.RootCurrent)) == 0 && !slices.ContainsFunc(s.Map.Items, isShare)
}

// FollowsDelete reports whether a step acts on whom another step has spared from the delete of a source's row, and has no
// claims of its own to go by. A step that names the row by more than the spared step's link does is about the row, and not about them.
func (l *Line) FollowsDelete(s, spared, source *Step) bool {
	keepsClaims := func(other *Step) bool {
		return other.Mode&(connector.Add|connector.Update) != 0 && other.Target.Same(s.Target)
	}
	if s.Verb != Add && (s.Verb != Call || !s.Changes()) && (s.Verb != Delete || slices.ContainsFunc(l.Steps, keepsClaims)) {
		return false
	}
	linked, reads := spared.Link.Usage.Names(hooks.RootWork), s.Inner.Names(hooks.RootWork)
	copiesRow := s.Verb == Add && slices.Contains(reads, "*")
	namesRow := func(key string) bool { return !code.HasName(linked, key) && (copiesRow || code.HasName(reads, key)) }
	if source.Snapshot != nil && slices.ContainsFunc(source.Snapshot.Key, namesRow) {
		return false
	}
	// If the row has entries under other links too, the step may be about one of those.
	hasOthers := slices.ContainsFunc(source.OwnWriters, func(other *Step) bool {
		return other.Link != nil && !slices.Equal(other.Link.Usage.Names(hooks.RootWork), linked)
	})
	return !hasOthers || slices.ContainsFunc(linked, func(name string) bool { return code.HasName(reads, name) })
}
