package exec

import (
	"context"
	"slices"

	"github.com/loopline/loopline/assemblyline/internal/delta"
	"github.com/loopline/loopline/assemblyline/internal/errs"
	"github.com/loopline/loopline/assemblyline/internal/leavers"
	"github.com/loopline/loopline/assemblyline/internal/program"
	"github.com/loopline/loopline/assemblyline/internal/source"
)

// recalledAtOnce is how many rows' last values are read together.
const recalledAtOnce = 500

// missing passes on, as deletes, the keys that snapshots and change feeds have found missing.
type missing struct {
	*round
	passes []*pass
	// bySnapshot has the last pass through each snapshot's source.
	bySnapshot map[*delta.Snapshot]*pass
	hearing    leavers.Hearing
}

// pass is a reading that has ended, with its deletes.
type pass struct {
	*source.Reading
	deletes []*lateItem
	// waiting has the changes of the entries that it came under, and those of earlier passes through the same source.
	waiting []*delta.Change
}

// lateItem is an inferred delete, or a row that is offered again. Its record is read when its turn comes.
type lateItem struct {
	from    *pass
	change  *delta.Change
	arrival source.Arrival
	going   bool
	outcome source.Outcome
}

func newMissing(r *round, readings []*source.Reading) *missing {
	m := &missing{round: r, bySnapshot: map[*delta.Snapshot]*pass{}}
	waiting := map[*delta.Snapshot][]*delta.Change{}
	for _, reading := range readings {
		p := &pass{Reading: reading}
		if reading.Outer != nil {
			p.waiting = reading.Outer.Waiting
		}
		if reading.Delta != nil {
			snapshot := reading.Delta.Snapshot
			waiting[snapshot] = append(waiting[snapshot], p.waiting...)
			if !reading.Delta.IsLatest() {
				continue
			}
			p.waiting, m.bySnapshot[snapshot] = waiting[snapshot], p
		}
		p.findDeletes()
		m.passes = append(m.passes, p)
	}
	return m
}

func (p *pass) findDeletes() {
	for _, arrival := range p.Inferred {
		p.deletes = append(p.deletes, &lateItem{from: p, change: delta.OfFeed(p.Position, arrival.Record), arrival: arrival, going: true})
	}
	if p.Delta != nil && p.Step.Snapshot.Deletes {
		for _, change := range p.Delta.Missing() {
			p.deletes = append(p.deletes, &lateItem{from: p, change: change, going: true})
		}
	}
}

// stepMotion is the deletes of one step, over all its passes.
type stepMotion struct {
	*missing
	step *program.Step
}

// motions returns one for each step with a pass and, at the end of the feed, for each of the others too.
func (m *missing) motions(atEnd bool) (motions []motion) {
	for _, s := range m.line.Inferrers {
		if s.Prune == nil && (atEnd && s.Snapshot != nil || slices.ContainsFunc(m.passes, func(p *pass) bool { return p.Step == s })) {
			motions = append(motions, stepMotion{m, s})
		}
	}
	return motions
}

func (m stepMotion) deletes() (deletes []*lateItem) {
	for _, p := range m.passes {
		if p.Step == m.step {
			deletes = append(deletes, p.deletes...)
		}
	}
	return deletes
}

func (m stepMotion) summary(ctx context.Context) (leavers.Motion, error) {
	deletes := m.deletes()
	summary := leavers.Motion{Step: m.step, Deletes: len(deletes)}
	for _, p := range m.passes {
		if p.Step != m.step {
			continue
		}
		entries, empty := p.size(m.counts(m.step).Read)
		summary.Entries += entries
		if summary.Empty == "" && len(p.deletes) > 0 {
			summary.Empty = empty
		}
	}
	err := m.each(ctx, deletes[:min(len(deletes), leavers.MaxExamples)], func(it *lateItem) error {
		summary.Examples = append(summary.Examples, it.arrival.Place.String())
		return nil
	})
	return summary, err
}

// size returns how many entries the pass's source had before the run, and its name if it has none now.
func (p *pass) size(read int) (entries int, empty string) {
	switch {
	case p.Delta == nil:
		entries = p.Inferred[0].Progress.Among
		if entries == len(p.deletes) && read == 0 {
			empty = "the source"
		}
		return entries, empty
	case p.Delta.Count == 0 && p.Delta.Key.Name != "":
		empty = "the store " + p.Delta.Key.Name
	case p.Delta.Count == 0:
		empty = "the source"
	}
	return max(p.Delta.Before(), len(p.deletes)), empty
}

func (m stepMotion) names(ctx context.Context, visit func(string)) error {
	return m.each(ctx, m.deletes(), func(it *lateItem) error {
		visit(it.arrival.Place.String())
		return nil
	})
}

// each visits items with their records, which it reads a few at a time.
func (m *missing) each(ctx context.Context, items []*lateItem, visit func(*lateItem) error) error {
	for len(items) > 0 {
		from := items[0].from
		count := slices.IndexFunc(items[:min(len(items), recalledAtOnce)], func(it *lateItem) bool { return it.from != from })
		if count < 0 {
			count = min(len(items), recalledAtOnce)
		}
		if err := m.recall(ctx, from, items[:count]); err != nil {
			return err
		}
		for _, it := range items[:count] {
			if err := visit(it); err != nil {
				return err
			}
			if from.Delta != nil {
				it.arrival = source.Arrival{}
			}
		}
		items = items[count:]
	}
	return nil
}

func (m *missing) recall(ctx context.Context, from *pass, items []*lateItem) error {
	if from.Delta == nil {
		return nil
	}
	changes := make([]*delta.Change, len(items))
	for i, it := range items {
		changes[i] = it.change
	}
	state, err := m.gate.Unit.Store(ctx)
	if err != nil {
		return err
	}
	records, err := from.Delta.Recall(m.units.Statements, state, changes)
	for i, record := range records {
		items[i].arrival.Record = record
	}
	return m.blame(from.Step, errs.Fatal(err))
}

// remove makes the deletes of the steps that are allowed to.
func (m *missing) remove(ctx context.Context, allowed map[*program.Step]bool) error {
	var deletes []*lateItem
	for _, p := range m.passes {
		if !allowed[p.Step] || len(p.deletes) == 0 {
			continue
		}
		if err := m.loadClaims(ctx); err != nil {
			return err
		}
		if p.Delta != nil {
			m.claims.Leaving[p.Delta.Snapshot] = true
		}
		for _, it := range p.deletes[:len(p.Inferred)] {
			m.claims.Leave(p.Step, it.change)
		}
		deletes = append(deletes, p.deletes...)
	}
	for len(deletes) > 0 {
		if err := inWorkingOrder(deletes, func(deletes []*lateItem, tentative bool) ([]*lateItem, error) { return m.pass(ctx, deletes, tentative) }); err != nil {
			return err
		}
		freed, err := m.hear(ctx)
		if err != nil {
			return err
		}
		deletes = slices.DeleteFunc(deletes, func(it *lateItem) bool { return !freed[it.change] })
	}
	return m.release(allowed)
}

// pass runs the items' cycles, and returns the deletes that must wait for others.
func (m *missing) pass(ctx context.Context, items []*lateItem, tentative bool) (waiting []*lateItem, err error) {
	inLoop := items[0].from.Outer != nil
	err = m.each(ctx, items, func(late *lateItem) error {
		if err := m.beforeDelete(ctx, late == items[0]); err != nil {
			return err
		}
		outer := late.from.Outer
		if inLoop != (outer != nil) {
			// A loop's items run on the main fiber, and outside any window.
			inLoop = !inLoop
			if err := m.catchUp(ctx); err != nil {
				return err
			}
		}
		late.outcome = source.Abandoned
		if late.arrival.Entry == nil || outer != nil && outer.Left {
			return nil
		}
		late.change.Rewind(delta.Mark{})
		it := source.Item{Arrival: late.arrival, From: late.from.Reading, Change: late.change, Late: &source.Late{
			Recalled: late.from.Delta != nil, Tentative: tentative, Concluded: func(it *source.Item) { late.outcome = it.Outcome },
		}}
		if late.going {
			it.Late.Going = &leavers.Going{Claims: m.claims, Hearing: &m.hearing, Change: late.change}
		}
		return m.take(ctx, &it)
	})
	if err == nil {
		err = m.catchUp(ctx)
	}
	return slices.DeleteFunc(slices.Clone(items), func(it *lateItem) bool { return it.outcome != source.Postponed }), err
}

// release lets the entries that a pass came under move on, if its deletes have all been made. If not, they come again.
func (m *missing) release(allowed map[*program.Step]bool) error {
	for _, p := range m.passes {
		left := slices.ContainsFunc(p.deletes, func(it *lateItem) bool {
			return !allowed[p.Step] || it.outcome != source.Committed || it.change != nil && it.change.Failed()
		})
		if left && allowed[p.Step] && p.Outer != nil && p.Outer.Left {
			m.withhold(leavers.Motion{Step: p.Step}, leavers.Verdict{Reason: "because one of them left the loop"})
		}
		for i := 0; !left && i < len(p.waiting); i++ {
			if err := p.waiting[i].Release(&m.gate.Unit.Ledger); err != nil {
				return errs.Fatal(err)
			}
		}
	}
	return nil
}
