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
)

// consultStoredRows works out whom a shared name means, from the snapshot's rows for the entry that holds it. If they do not tell,
// or the one they mean is missing, the next run passes those rows on again.
func (f *renameFollower) consultStoredRows(ctx context.Context, scope leavers.Scope, stale *staleReference) error {
	return f.withClaims(ctx, scope, func(s *supplier) error {
		rows, err := f.storedRows(ctx, s, stale.holder)
		if err != nil {
			return err
		}
		if len(stale.shared) == 0 {
			return s.offerLater(rows)
		}
		m, err := s.resolveStoredRows(ctx, stale.item, rows)
		switch {
		case err != nil:
			return err
		case m == nil:
		case m.missing == nil:
			stale.value, stale.deleted = m.value, nil
			return nil
		case stale.item.Ref.SkipsMissing:
			stale.value = m.value
		default:
			stale.deleted = append(stale.deleted, stale.shared...)
		}
		return s.offerLater(rows)
	})
}

// offerDangling has the next run pass on the rows of [followUp.dangling], since the entries that they mean may be back by then.
func (f *renameFollower) offerDangling(ctx context.Context) error {
	dangling := f.followUp.dangling
	f.followUp.dangling = nil
	for _, d := range dangling {
		err := f.withClaims(ctx, d.scope, func(s *supplier) error {
			holder, err := s.findHolder(ctx, d.link, d.id)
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
		// The claims are read from the state, so those of this run are committed first.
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

// offerLater has the next run pass the rows on again, except where that would repeat an add or a call.
func (s *supplier) offerLater(rows []leavers.StoredRow) error {
	for _, row := range rows {
		if !row.CanOfferAgain() {
			continue
		}
		if err := row.OfferLater(&s.gate.Unit.Ledger); err != nil {
			return err
		}
	}
	return nil
}

// resolveStoredRows returns what an item gives for the rows, or nil unless that is known and the same for all.
func (s *supplier) resolveStoredRows(ctx context.Context, item *mapping.Item, rows []leavers.StoredRow) (agreed *mending, err error) {
	for _, row := range rows {
		m, err := s.resolveStoredRow(ctx, item, row)
		if m == nil || agreed != nil && (!m.value.Equal(agreed.value) || (m.missing == nil) != (agreed.missing == nil)) {
			return nil, err
		}
		agreed = m
	}
	return agreed, nil
}

// resolveStoredRow returns what an item would give for a row that the run has left out, or nil if only a cycle can tell.
func (s *supplier) resolveStoredRow(ctx context.Context, item *mapping.Item, row leavers.StoredRow) (*mending, error) {
	isLeftOut := slices.Contains([]delta.Standing{delta.Unchanged, delta.Unread, delta.Missing}, row.Standing())
	if !isLeftOut || item.When != nil || !item.Policy.Overwrites() || !s.line.RefIsInRow(row.Source, s.step, item.Ref) {
		return nil, nil
	}
	state, err := s.gate.Unit.Store(ctx)
	if err != nil {
		return nil, err
	}
	work, err := row.Entry(ctx, state)
	if work == nil {
		return nil, err
	}
	s.scope.Work = work
	sought, failure := item.Ref.Seek(ctx, s.scope)
	if failure != nil {
		return nil, nil //nolint:nilerr // the row's next cycle reports it
	}
	m, err := s.mendingOf(ctx, &refs.Note{Item: slices.Index(s.step.Map.Items, item), Sought: sought}, nil)
	if err != nil || m.unknown || m.missing == nil && (m.unresolved != nil || m.value.IsEmpty()) {
		return nil, err
	}
	return &m, nil
}
