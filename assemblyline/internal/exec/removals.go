package exec

import (
	"context"
	"fmt"

	"github.com/loopline/loopline/assemblyline/internal/gather"
	"github.com/loopline/loopline/assemblyline/internal/leavers"
	"github.com/loopline/loopline/assemblyline/internal/mapping"
	"github.com/loopline/loopline/assemblyline/internal/program"
)

// removals is the proposal of one item that gathers.
type removals struct {
	*gatherer
	step  *program.Step
	index int
}

func (r *removals) item() *mapping.Item { return r.step.Map.Items[r.index] }

func (r *removals) summary(ctx context.Context) (leavers.Proposal, error) {
	summary, groups := leavers.Proposal{Step: r.step, Item: r.item(), Empty: "the source"}, r.groupsOf(r.step)
	if len(groups) == 0 {
		return summary, nil
	}
	err := r.followUp.within(ctx, groups[0].scope, nil, func(s *supplier) error {
		var old, added []gather.Difference
		for _, t := range groups {
			d := t.difference(ctx, s, r.index)
			summary.Removals += len(d.Leaving)
			if t.link != nil {
				summary.Empty = ""
			}
			if t.isAdded {
				added = append(added, d)
			} else {
				old = append(old, d)
			}
		}
		count := gather.Tally(old, added, r.supplies.resolver.Former(), s.keyOf(ctx, r.item()))
		summary.Deletes, summary.Entries = len(count.Lost), count.Before
		for _, value := range count.Lost[:min(len(count.Lost), leavers.MaxExamples)] {
			summary.Examples = append(summary.Examples, value.String())
		}
		return nil
	})
	return summary, err
}

// names visits each value that leaves a group. It needs the differences that summary has worked out.
func (r *removals) names(_ context.Context, visit func(string)) error {
	for _, t := range r.groupsOf(r.step) {
		for _, value := range t.differences[r.index].Leaving {
			visit(fmt.Sprintf("%s: %s %s", t.record.Place, r.item().To, value))
		}
	}
	return nil
}
