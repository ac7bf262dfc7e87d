package exec

import (
	"context"
	"fmt"

	"github.com/loopline/loopline/assemblyline/internal/delta"
	"github.com/loopline/loopline/assemblyline/internal/errs"
	"github.com/loopline/loopline/assemblyline/internal/leavers"
)

// settleSpared decides on the deletes that were held back because stored rows claim their entries. It first offers those rows
// again, since an entry may still have the values of the row that has left. It returns the deletes to make after all, as the rows
// have turned out to link to other entries.
func (m *missing) settleSpared(ctx context.Context) (freed map[*delta.Change]bool, err error) {
	all := m.spares.Take()
	var offers []*lateItem
	for _, spared := range all {
		for _, claimant := range spared.Claimants {
			offer, err := m.offerAgain(ctx, spared, claimant)
			if err != nil {
				return nil, errs.Fatal(err)
			}
			if offer != nil {
				offers = append(offers, offer)
			}
		}
	}
	if len(offers) > 0 {
		if _, err := m.pass(ctx, offers, false); err != nil {
			return nil, err
		}
	}
	freed = map[*delta.Change]bool{}
	for _, spared := range all {
		switch claim := m.claims.Of(spared.Entry); {
		case claim.IsFree():
			freed[spared.Change] = !spared.Change.Failed()
		case claim.Uncertain:
			spared.Change.Fault()
		default:
			if !claim.Owned {
				spared.Change.Park(spared.Entry.Claims())
			}
			if err := spared.Change.Release(&m.gate.Unit.Ledger); err != nil {
				return nil, errs.Fatal(err)
			}
		}
	}
	return freed, nil
}

// offerAgain returns the item that offers a claimant again, or nil if this run cannot or need not.
func (m *missing) offerAgain(ctx context.Context, spared *leavers.Spared, claimant leavers.Claimant) (*lateItem, error) {
	u := m.gate.Unit
	snapshot, err := m.snapshots.Get(ctx, u, claimant.Step.Label, claimant.Name)
	if err != nil {
		return nil, err
	}
	row := snapshot.Claimant(claimant.Row)
	standing, from := row.Standing(), m.bySnapshot[snapshot]
	switch {
	case standing == delta.Unchanged && snapshot.OmitsValues():
		return nil, row.OfferLater(&u.Ledger)
	case standing == delta.Unchanged && from != nil:
		return &lateItem{from: from, change: row.Offer()}, nil
	case standing != delta.Unchanged && standing != delta.Unread:
		return nil, nil
	}
	state, err := u.Store(ctx)
	if err != nil {
		return nil, err
	}
	key, err := row.Describe(u.Statements, state, claimant.Step.Snapshot.Key)
	if err != nil {
		return nil, err
	}
	where := claimant.Step.Label
	if claimant.Name != "" {
		where = fmt.Sprintf("the store %s of %s", claimant.Name, where)
	}
	m.Logger.Warn(fmt.Sprintf("%s is claimed by the row %s in %s, which this run did not read", spared.Name, key, where))
	return nil, row.OfferLater(&u.Ledger)
}
