package exec

import (
	"context"
	"slices"

	"github.com/loopline/loopline/assemblyline/internal/delta"
	"github.com/loopline/loopline/assemblyline/internal/errs"
	"github.com/loopline/loopline/assemblyline/internal/leavers"
	"github.com/loopline/loopline/assemblyline/internal/mapping"
	"github.com/loopline/loopline/assemblyline/internal/refs"
	"github.com/loopline/loopline/entry"
)

// askRows works an unclear reference out from the stored rows that stand for its entry. If that cannot be done, or someone is
// missing, it has the next run pass those rows on, as far as that repeats nothing.
func (f *renameFollower) askRows(ctx context.Context, scope leavers.Scope, stale *staleReference) error {
	if f.state == nil {
		return nil
	}
	if f.claims == nil {
		// The claims are read from the state, which must have this run's.
		if err := errs.First(f.commit(ctx), f.loadClaims(ctx)); err != nil {
			return err
		}
	}
	return f.followUp.within(ctx, scope, nil, func(s *supplier) error {
		target, err := s.gate.Conns.Target(ctx, s.conn)
		if err != nil {
			return errs.Fatal(err)
		}
		rows, err := f.claims.StoredRows(ctx, s.gate.Unit, target.Identify(ctx, stale.holder))
		if err == nil && stale.isUnclear {
			var meant entry.Value
			if meant, err = s.meantByAll(ctx, stale.item, rows); !meant.IsEmpty() {
				stale.value, stale.deleted = meant, nil
				return nil
			}
		}
		for i := 0; err == nil && i < len(rows); i++ {
			if rows[i].CanComeAgain() {
				err = rows[i].OfferLater(&s.gate.Unit.Ledger)
			}
		}
		return errs.Fatal(err)
	})
}

// meantByAll returns what an item gives for each of the rows, or null unless that is known and the same.
func (s *supplier) meantByAll(ctx context.Context, item *mapping.Item, rows []leavers.StoredRow) (meant entry.Value, err error) {
	for i, row := range rows {
		value, err := s.meantBy(ctx, item, row)
		if err != nil || i > 0 && !value.Equal(meant) {
			return entry.Value{}, err
		}
		meant = value
	}
	return meant, nil
}

// meantBy returns what an item would give for a row that the run has left out, or null if only a cycle can tell.
func (s *supplier) meantBy(ctx context.Context, item *mapping.Item, row leavers.StoredRow) (unknown entry.Value, err error) {
	isLeftOut := slices.Contains([]delta.Standing{delta.Unchanged, delta.Unread, delta.Missing}, row.Standing())
	if !isLeftOut || item.When != nil || !item.Policy.Overwrites() || !s.line.RefIsInRow(row.Source, s.step, item.Ref) {
		return unknown, nil
	}
	state, err := s.gate.Unit.Store(ctx)
	if err != nil {
		return unknown, err
	}
	work, err := row.Entry(ctx, state)
	if work == nil {
		return unknown, err
	}
	s.scope.Work = work
	sought, failure := item.Ref.Seek(ctx, s.scope)
	if failure == nil {
		var m mending
		note := &refs.Note{Item: slices.Index(s.step.Map.Items, item), Sought: sought}
		if m, err = s.mendingOf(ctx, note, nil); err == nil && m.unresolved == nil && m.missing == nil && !m.unknown {
			return m.value, nil
		}
	}
	return unknown, err
}
