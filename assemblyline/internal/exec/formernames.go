package exec

import (
	"context"
	"slices"

	"github.com/loopline/loopline/assemblyline/internal/leavers"
	"github.com/loopline/loopline/assemblyline/internal/refs"
	"github.com/loopline/loopline/entry"
)

// formerName is what has become of the entry that had a name.
type formerName struct {
	// now is its new name, or null if it is deleted.
	now entry.Value
	// isShared means that another entry has or had the name too, so only a source row can tell which of them it means.
	isShared bool
}

// formerNames returns the names that an item may have given and that have changed, by their keys. A rename is logged before it is
// made, so each is checked against the target.
func (s *supplier) formerNames(ctx context.Context, index int, renames []refs.Rename) (map[string]formerName, error) {
	item := s.step.Map.Items[index]
	renames, owners, err := s.relevantRenames(ctx, index, renames, func(r refs.Rename) bool { return !r.IsDelete() || item.Policy.Overwrites() })
	if err != nil {
		return nil, err
	}
	keyOf, names := s.keyOf(ctx, item), map[string]formerName{}
	// Backwards, so that an entry which was renamed twice gets its last name.
	for _, rename := range slices.Backward(renames) {
		name, old := formerName{now: rename.New}, keyOf(rename.Old)
		if !rename.IsDelete() && !owners.Has(rename.New) {
			later, changedAgain := names[keyOf(rename.New)]
			if !changedAgain {
				continue // the rename was never made
			}
			name = later
		}
		switch other, hasOther := names[old]; {
		case !owners.Has(rename.Old):
			name.isShared = name.isShared || hasOther && (other.isShared || !other.now.Equal(name.now))
			names[old] = name
		case rename.IsDelete() || old != keyOf(rename.New):
			names[old] = formerName{isShared: true}
		}
	}
	return names, nil
}

// namesToDelete is [supplier.formerNames] for deletes that the target has refused so far. It also returns their entries.
func (s *supplier) namesToDelete(ctx context.Context, index int, tried []refs.Rename) (map[string]formerName, map[leavers.Ref]bool, error) {
	deletes, owners, err := s.relevantRenames(ctx, index, tried, refs.Rename.IsDelete)
	if err != nil {
		return nil, nil, err
	}
	keyOf, names, leaving := s.keyOf(ctx, s.step.Map.Items[index]), map[string]formerName{}, map[leavers.Ref]bool{}
	for _, rename := range deletes {
		if entries := owners.Of(rename.Old); len(entries) == 1 {
			names[keyOf(rename.Old)], leaving[entries[0]] = formerName{}, true
		}
	}
	return names, leaving, nil
}

// relevantRenames returns the wanted renames of what an item's ref gives, and who has their old and new names now.
func (s *supplier) relevantRenames(ctx context.Context, index int, all []refs.Rename, wanted func(refs.Rename) bool) ([]refs.Rename, refs.Owners, error) {
	source, err := s.refSource(ctx, index)
	if err != nil {
		return nil, nil, err
	}
	var renames []refs.Rename
	var names []entry.Value
	for _, rename := range all {
		if !source.Concerns(rename) || !wanted(rename) {
			continue
		}
		renames, names = append(renames, rename), append(names, rename.Old)
		if !rename.IsDelete() {
			names = append(names, rename.New)
		}
	}
	owners, err := source.OwnersOf(ctx, names...)
	return renames, owners, err
}
