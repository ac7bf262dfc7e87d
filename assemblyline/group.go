package assemblyline

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/loopline/loopline/assemblyline/internal/code"
	"github.com/loopline/loopline/assemblyline/internal/mapping"
	"github.com/loopline/loopline/assemblyline/internal/program"
	"github.com/loopline/loopline/hooks"
	"github.com/loopline/loopline/internal/suggest"
)

// Group makes an iterator or a loop give one entry for each distinct value of some attributes, in the order of first appearance.
// The step's Map is applied to each record, and its hooks and Delta see the groups.
type Group struct {
	// By lists those attributes, as the map names them.
	By []string
	// Into is the attribute that gets the group's records; "rows" by default.
	Into string
	// Sorted promises that a group's records are adjacent, so that it can be given before the source has been read.
	Sorted bool
}

// grouping adds a group to a step whose map has been translated.
func (t *translator) grouping(s *program.Step, group *Group, snapshot *Snapshot) {
	if group == nil {
		return
	}
	m := s.Map
	s.Group = &program.Group{By: group.By, Into: cmp.Or(group.Into, "rows"), Sorted: group.Sorted, Map: m, Members: mapping.NewMembers(m)}
	s.Map = t.mapOrAll(nil, hooks.RootConn)
	names := code.AppendName(nil, append(slices.Clip(group.By), s.Group.Into)...)
	if len(group.By) == 0 {
		t.fault("group needs by: the attribute, or the list of them, that its records share", "group")
	} else if len(names) <= len(group.By) {
		t.fault("by and into must all be different names", "group", "by")
	}
	for _, name := range group.By {
		if !m.Whole && !code.HasName(m.Targets(), name) {
			t.fault("the map does not set "+strconv.Quote(name)+": "+suggest.Hint(name, m.Targets()), "group", "by")
		}
	}
	if snapshot != nil && !code.HasNames(names, slices.Concat(snapshot.Key, snapshot.Ignore)) {
		t.fault("delta compares groups, which have only the attributes of by and into; to ignore another, leave it out of the map", "delta")
	}
}
