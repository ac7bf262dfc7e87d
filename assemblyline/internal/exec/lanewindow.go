package exec

import (
	"context"
	"errors"
	"slices"

	"github.com/loopline/loopline/assemblyline/internal/code"
	"github.com/loopline/loopline/assemblyline/internal/delta"
	"github.com/loopline/loopline/assemblyline/internal/errs"
	"github.com/loopline/loopline/assemblyline/internal/gate"
	"github.com/loopline/loopline/assemblyline/internal/lanes"
	"github.com/loopline/loopline/assemblyline/internal/program"
	"github.com/loopline/loopline/assemblyline/internal/source"
	"github.com/loopline/loopline/entry"
)

var _ lanes.Batcher = (*thread)(nil)

// laneMark is an item as it was before its cycle.
type laneMark struct {
	item   source.Item
	work   *entry.Entry
	change delta.Mark
}

func (m *laneMark) restore(it *source.Item) {
	*it = m.item
	it.Lane.Work = m.work
	it.Change.Rewind(m.change)
}

func (t *thread) StartBatch(batch []*source.Item) (end func()) {
	coming := &source.Reading{Queue: make([]source.Arrival, len(batch))}
	for i, it := range batch {
		coming.Queue[i].Entry = it.Lane.Work
	}
	t.coming, t.batchSize = &forecast{Reading: coming, f: t.fiber}, len(batch)
	return t.gate.Lookups.StartBatch()
}

func (t *thread) GainsByBatches(ctx context.Context) bool {
	inTheWay := func(s *program.Step) bool {
		return s.InFiber && (s.Inner.Effects&code.Impure != 0 || s.Unrepeatable || s.Connector != nil && t.gate.Conns.Of(s) == nil)
	}
	return t.line.CommitEvery > 1 && !t.watcher.WantsTraces() && !slices.ContainsFunc(t.line.Steps, inTheWay) && t.gate.OnlyBatches(ctx)
}

func (t *thread) Together(ctx context.Context, rest []*source.Item, stops func(*source.Item) bool) (done, alone int, err error) {
	t.gate.Lookups.Forecast = t.coming
	defer func() { t.gate.Lookups.Forecast = nil }()
	counted, evidence, buffers := t.tally.Clone(), t.tracker.Checkpoint(), t.gate.Window.IsWanted()
	if buffers {
		t.gate.Window.Open(false)
	}
	var marks []laneMark
	for _, it := range rest[:min(len(rest), t.windowSize)] {
		if done > 0 && (stops(it) || buffers != t.gate.Window.IsLive()) {
			break
		}
		for t.coming.Taken() <= t.batchSize-len(rest)+done {
			t.coming.Drop()
		}
		marks = append(marks, laneMark{*it, it.Lane.Work, it.Change.Mark()})
		if buffers && t.line.ChangesWork {
			it.Lane.Work = it.Lane.Work.Clone()
		}
		if err = t.Cycle(ctx, it, true, nil); errors.Is(err, lanes.ErrRedo) {
			alone, err = 1, nil
			break
		}
		done++
		if err != nil {
			break
		}
	}
	if buffers && !errors.Is(err, gate.ErrReplay) {
		err = errs.First(t.protect(t.gate.Window.Close), err)
	}
	if !errors.Is(err, gate.ErrReplay) {
		t.windowSize = min(2*t.windowSize, largestWindow)
		return done, alone, err
	}
	err = t.gate.Window.StartReplay()
	t.gate.Window.EndReplay()
	*t.tally.Tally = counted
	t.tracker.Rewind(evidence)
	for i := range marks {
		marks[i].restore(rest[i])
	}
	t.windowSize = max(t.windowSize/4, smallestWindow)
	return 0, len(marks), err
}
