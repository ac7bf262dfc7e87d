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
	spares     leavers.Spares
}

// pass is a reading that has ended, with its deletes.
type pass struct {
	*source.Reading
	deletes []*lateItem
	// waiting has the changes of the entries that enclosed this pass, or an earlier pass through the same source.
	waiting []*delta.Change
}

// lateItem is an inferred delete, or a row that is offered again. Its record is read when its turn comes.
type lateItem struct {
	from     *pass
	change   *delta.Change
	arrival  source.Arrival
	isDelete bool
	outcome  source.Outcome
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
		p.deletes = append(p.deletes, &lateItem{from: p, change: delta.OfFeed(p.Position, arrival.Record), arrival: arrival, isDelete: true})
	}
	if p.Delta != nil && p.Step.Snapshot.Deletes {
		for _, change := range p.Delta.Missing() {
			p.deletes = append(p.deletes, &lateItem{from: p, change: change, isDelete: true})
		}
	}
}

// leaveParked drops the deletes that an earlier run has passed on already, if others still claim what they found.
func (m *missing) leaveParked(ctx context.Context) error {
	var parked []*lateItem
	for _, p := range m.passes {
		for _, it := range p.deletes[len(p.Inferred):] {
			if it.change.WasParked() {
				parked = append(parked, it)
			}
		}
	}
	shares, err := m.shares(ctx, parked)
	for i, share := range shares {
		parked[i].isDelete = share.Shared == 0
	}
	for _, p := range m.passes {
		p.deletes = slices.DeleteFunc(p.deletes, func(it *lateItem) bool { return !it.isDelete })
	}
	return err
}

func (m *missing) shares(ctx context.Context, deletes []*lateItem) ([]leavers.Share, error) {
	if len(deletes) == 0 {
		return nil, nil
	}
	if err := m.loadClaims(ctx); err != nil {
		return nil, err
	}
	return m.claims.Shares(changesOf(deletes)), nil
}

func changesOf(items []*lateItem) []*delta.Change {
	changes := make([]*delta.Change, len(items))
	for i, it := range items {
		changes[i] = it.change
	}
	return changes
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
	state, err := m.gate.Unit.Store(ctx)
	if err != nil {
		return err
	}
	records, err := from.Delta.Recall(m.units.Statements, state, changesOf(items))
	for i, record := range records {
		items[i].arrival.Record = record
	}
	return m.blame(from.Step, errs.Fatal(err))
}

// remove makes the deletes of the steps that are allowed to.
func (m *missing) remove(ctx context.Context, allowed map[*program.Step]bool) error {
	var deletes []*lateItem
	for _, p := range m.passes {
		if allowed[p.Step] {
			deletes = append(deletes, p.deletes...)
		}
	}
	if err := m.voidClaims(ctx, deletes); err != nil {
		return err
	}
	for len(deletes) > 0 {
		if err := m.inWorkingOrder(ctx, deletes, m.dropsReferences()); err != nil {
			return err
		}
		freed, err := m.settleSpared(ctx)
		if err != nil {
			return err
		}
		deletes = slices.DeleteFunc(deletes, func(it *lateItem) bool { return !freed[it.change] })
	}
	return m.release(allowed)
}

// inWorkingOrder makes deletes. With dropsReferences set, those that stay refused are tried once more, after the references to
// their entries are dropped.
func (m *missing) inWorkingOrder(ctx context.Context, deletes []*lateItem, dropsReferences bool) error {
	return inWorkingOrder(deletes, func(deletes []*lateItem, tentative bool) ([]*lateItem, error) {
		if tentative || !dropsReferences {
			return m.pass(ctx, deletes, tentative)
		}
		logged := len(m.supplies.renames.All())
		refused, err := m.pass(ctx, deletes, true)
		if err != nil || len(refused) == 0 {
			return nil, err
		}
		if err := m.dropReferences(ctx, m.supplies.renames.All()[logged:]); err != nil {
			return nil, err
		}
		return nil, m.inWorkingOrder(ctx, refused, false)
	})
}

// voidClaims keeps the rows that are going from sparing each other's entries.
func (m *missing) voidClaims(ctx context.Context, deletes []*lateItem) error {
	if len(deletes) == 0 {
		return nil
	}
	if err := m.loadClaims(ctx); err != nil {
		return err
	}
	for _, it := range deletes {
		if from := it.from; from.Delta != nil {
			m.claims.Leaving[from.Delta.Snapshot] = true
		} else {
			m.claims.Leave(from.Step, it.change)
		}
	}
	return nil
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
		if late.isDelete {
			it.Late.Inferred = &leavers.InferredDelete{Claims: m.claims, Spares: &m.spares, Change: late.change}
		}
		return m.take(ctx, &it)
	})
	if err == nil {
		err = m.catchUp(ctx)
	}
	return slices.DeleteFunc(slices.Clone(items), func(it *lateItem) bool { return it.outcome != source.Postponed }), err
}

// release lets the snapshots take the entries that enclosed a pass, if all its deletes were made. If not, the next run offers them
// again.
func (m *missing) release(allowed map[*program.Step]bool) error {
	for _, p := range m.passes {
		left := slices.ContainsFunc(p.deletes, func(it *lateItem) bool {
			return !allowed[p.Step] || it.outcome != source.Committed || it.change != nil && it.change.Failed()
		})
		if left && allowed[p.Step] && p.Outer != nil && p.Outer.Left {
			m.withhold(leavers.Proposal{Step: p.Step}, leavers.Verdict{Reason: "because one of them left the loop"})
		}
		for i := 0; !left && i < len(p.waiting); i++ {
			if err := p.waiting[i].Release(&m.gate.Unit.Ledger); err != nil {
				return errs.Fatal(err)
			}
		}
	}
	return nil
}
