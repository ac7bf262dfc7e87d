package leavers

import (
	"fmt"

	"github.com/loopline/loopline/assemblyline/internal/program"
)

// defaultBounds refuse deletes that are more than both the count and the share of any one of them.
var defaultBounds = [...]struct{ count, percent int }{{10, 20}, {3, 50}}

// Guard returns the refusal of deletes that are too many to be likely, or nil.
func Guard(p Proposal) error {
	key, bound := boundOf(p)
	if p.Deletes == 0 || bound.Percent && bound.Limit == 100 {
		return nil
	}
	what, setting := fmt.Sprintf("%d of %d entries would be deleted", p.Deletes, p.Entries), "maxDeletes: 100%"
	if p.Item != nil {
		what = fmt.Sprintf("%d of %d values of %s would be removed from every group", p.Deletes, p.Entries, p.Item.To)
	}
	if p.Empty != "" {
		what = p.Empty + " was empty, so " + what
	} else if p.Unreached {
		what = "the source was empty, or a condition took every entry past this step, so " + what
	} else if passed := passedBound(bound, p.Deletes, p.Entries); passed != "" {
		what, setting = what+", which is "+passed, "maxDeletes"
	} else {
		return nil
	}
	if len(p.Examples) > 0 {
		what += " (" + p.Name() + ")"
	}
	return fmt.Errorf("%s; none was. Check that the export is whole. If it is, run once with --allow-deletes, or set %s inside this step's %s", what, setting, key)
}

func boundOf(p Proposal) (key string, bound program.MaxDeletes) {
	switch s := p.Step; {
	case p.Item != nil:
		bound, _ = program.ParseMaxDeletes(p.Item.Gather.MaxDeletes) // the check has reported any error
		return "map item " + p.Item.To, bound
	case s.Prune != nil:
		return "prune", s.Prune.MaxDeletes
	case s.Snapshot != nil:
		return "delta", s.Snapshot.MaxDeletes
	default:
		return "resume", *s.Resume
	}
}

func passedBound(bound program.MaxDeletes, deletes, entries int) string {
	// Dividing rounds as parsing the bound did, so that 57 of 10,000 are not over 0.57%.
	over := func(percent float64) bool { return float64(deletes)*100/float64(entries) > percent }
	if bound.Text != "" {
		if bound.Percent && over(bound.Limit) || !bound.Percent && float64(deletes) > bound.Limit {
			return "more than " + bound.Text
		}
		return ""
	}
	for _, limit := range defaultBounds {
		if deletes > limit.count && over(float64(limit.percent)) {
			return fmt.Sprintf("more than %d and more than %d%%", limit.count, limit.percent)
		}
	}
	return ""
}
