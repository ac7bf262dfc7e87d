package exec

import (
	"context"
	"slices"

	"github.com/loopline/loopline/assemblyline/internal/delta"
	"github.com/loopline/loopline/assemblyline/internal/errs"
	"github.com/loopline/loopline/assemblyline/internal/leavers"
	"github.com/loopline/loopline/assemblyline/internal/mapping"
	"github.com/loopline/loopline/assemblyline/internal/refs"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
)

// askRows works an unclear reference out from the stored rows that stand for its entry. If that cannot be done, or someone is
// missing, it has the next run pass those rows on, as far as that repeats nothing.
func (f *renameFollower) askRows(ctx context.Context, scope leavers.Scope, stale *staleReference) error {
	return f.withClaims(ctx, scope, func(s *supplier) error {
		rows, err := f.storedRows(ctx, s, stale.holder)
		if err != nil {
			return err
		}
		if stale.isUnclear {
			meant, err := s.meantByAll(ctx, stale.item, rows)
			if err != nil {
				return err
			}
			if !meant.IsEmpty() {
				stale.value, stale.deleted = meant, nil
				return nil
			}
		}
		return s.offerLater(rows)
	})
}

// offerOrphans has the next run pass on the rows of [followUp.orphans], since whom they lack may be back by then.
func (f *renameFollower) offerOrphans(ctx context.Context) error {
	orphans := f.followUp.orphans
	f.followUp.orphans = nil
	for _, o := range orphans {
		err := f.withClaims(ctx, o.scope, func(s *supplier) error {
			holder, err := s.findHolder(ctx, o.link, o.id)
			if holder == nil {
				return err
			}
			rows, err := f.storedRows(ctx, s, *holder)
			if err != nil {
				return err
			}
			return s.offerLater(rows)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// withClaims runs work that reads the claims, if the line has a state.
func (f *renameFollower) withClaims(ctx context.Context, scope leavers.Scope, body func(*supplier) error) error {
	if f.state == nil {
		return nil
	}
	if f.claims == nil {
		// The claims are read from the state, which must have this run's.
		if err := errs.First(f.commit(ctx), f.loadClaims(ctx)); err != nil {
			return err
		}
	}
	return f.followUp.within(ctx, scope, nil, func(s *supplier) error { return errs.Fatal(body(s)) })
}

// storedRows returns the snapshots' rows that stand for an entry.
func (f *renameFollower) storedRows(ctx context.Context, s *supplier, holder connector.Record) ([]leavers.StoredRow, error) {
	target, err := s.gate.Conns.Target(ctx, s.conn)
	if err != nil {
		return nil, err
	}
	return f.claims.StoredRows(ctx, s.gate.Unit, target.Identify(ctx, holder))
}

func (s *supplier) offerLater(rows []leavers.StoredRow) error {
	for _, row := range rows {
		if !row.CanComeAgain() {
			continue
		}
		if err := row.OfferLater(&s.gate.Unit.Ledger); err != nil {
			return err
		}
	}
	return nil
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
