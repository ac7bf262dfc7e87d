package exec

import (
	"context"
	"slices"
	"strings"

	"github.com/loopline/loopline/assemblyline/internal/errs"
	"github.com/loopline/loopline/assemblyline/internal/lanes"
	"github.com/loopline/loopline/assemblyline/internal/program"
	"github.com/loopline/loopline/assemblyline/internal/source"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
)

// splitter is the main fiber of a line whose Flow splits: it runs the steps before flowControl, and concludes the items.
type splitter struct{ *driver }

var _ lanes.Main = splitter{}

func (s splitter) Cycle(ctx context.Context, it *source.Item) error {
	return s.cycle.run(ctx, it, s.flow, false, nil)
}

func (s splitter) Conclude(it *source.Item, blocked bool) error {
	u := s.gate.Unit
	if it.Outcome == source.Abandoned && it.Lane.Work != nil {
		s.tally.Cycles--
	}
	if it.Number != 0 || it.Progress != nil {
		u.Group.Add()
	}
	return errs.First(u.Finish(it.Lane.Effects, it.Outcome == source.Committed), it.Conclude(u, blocked))
}

func (s splitter) CommitIfDue(ctx context.Context) error { return s.commitIfDue(ctx) }

func (s splitter) MakeWay() error {
	if !s.gate.Parts.HasUncommitted() {
		return nil
	}
	return s.gate.Commit()
}

// flow ends by getting the item ready for a lane.
func (s splitter) flow(ctx context.Context, c *cycle) error {
	if ready, err := c.start(ctx); !ready {
		return err
	}
	if err := c.restartable(ctx, s.line.Before); err != nil {
		return err
	}
	it, split := c.item, s.line.Split
	if split.Expr != nil {
		s.at = split
		key, err := s.eval(ctx, split.Expr)
		if err != nil {
			return s.blame(split, err)
		}
		it.Lane.By = lanes.LooseKey(key.String())
	}
	gaps, err := s.gapsFor(ctx, it.From)
	if err != nil {
		return s.blame(split, err)
	}
	it.Lane.Keys, it.Lane.Copied, it.Lane.Gaps = s.linkKeys(ctx), s.columns.copied(), gaps
	it.Lane.Secrets = cycleSecrets{s.fiber}.handOver()
	it.Lane.Work, it.Outcome = s.scope.Work, source.Handed
	if s.scope.Engine.Runtime != nil {
		it.Lane.Work = it.Lane.Work.Clone() // a script on this fiber may have kept it
	}
	s.scope.Work, s.scope.Conn = nil, nil
	return nil
}

// linkKeys foresees which entries the lane's steps will write, so that entries with one link value keep the feed's order. Where a
// link cannot be foreseen, the gate still makes the threads take turns.
func (s splitter) linkKeys(ctx context.Context) (keys []uint64) {
	work := s.scope.Work
	defer func() { s.scope.Work = work }()
	for _, step := range s.line.Steps {
		if !step.InFiber || step.Link == nil || !step.Writes() || step.InLoop || step.Home != s.line.Root.Home || step.Link.Usage.Effects != 0 {
			continue
		}
		setters := slices.DeleteFunc(slices.Clone(step.Setters), func(setter *program.Step) bool { return !setter.InFiber })
		s.scope.Work = work
		if len(setters) > 0 {
			s.scope.Work = work.Clone()
		}
		for _, group := range foresee(ctx, s.scope, step, setters) {
			keys = appendKeys(keys, step.Target, group)
		}
	}
	return keys
}

func appendKeys(keys []uint64, target program.Target, group []connector.Criterion) []uint64 {
	const oddMultiplier = 31
	combined := []uint64{lanes.LooseKey(target.File + target.System)}
	for _, criterion := range group {
		if criterion.Operator != connector.Equals {
			continue
		}
		values := criterion.Values
		if len(combined) > 1 {
			values = entry.Text(values.String()) // all pairs would be too many
		}
		var longer []uint64
		for value := range values.Values() {
			for _, start := range combined {
				longer = append(longer, (start*oddMultiplier+lanes.LooseKey(strings.ToLower(criterion.Attribute)))*oddMultiplier+lanes.LooseKey(value.String()))
			}
		}
		combined = longer
	}
	return append(keys, combined...)
}
