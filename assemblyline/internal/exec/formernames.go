package exec

import (
	"context"
	"slices"

	"github.com/loopline/loopline/assemblyline/internal/leavers"
	"github.com/loopline/loopline/assemblyline/internal/refs"
	"github.com/loopline/loopline/entry"
)

// nameFate is what has become of the entry that had a name.
type nameFate struct {
	// now is its name, or null if it is deleted.
	now entry.Value
	// isShared means that another entry has or had the name too, so only a row can tell which of them it means.
	isShared bool
}

// nameFates returns what has become of the entries that an item may mean, by the keys of their former names. The target has the
// last word, as a rename may not have been made.
func (s *supplier) nameFates(ctx context.Context, index int, renames []refs.Rename) (map[string]nameFate, error) {
	source, err := s.refSource(ctx, index)
	if err != nil {
		return nil, err
	}
	item := s.step.Map.Items[index]
	keyOf, fates := s.keyOf(ctx, item), map[string]nameFate{}
	// Backwards, so that an entry which was renamed twice gets its last name.
	for _, rename := range slices.Backward(renames) {
		if !source.Concerns(rename) || rename.IsDelete() && !item.Policy.Overwrites() {
			continue
		}
		fate, wasMade := nameFate{now: rename.New}, true
		isHeld, err := source.Has(ctx, rename.Old)
		if err == nil && !rename.IsDelete() {
			wasMade, err = source.Has(ctx, rename.New)
			if later, ok := fates[keyOf(rename.New)]; ok && !wasMade {
				fate, wasMade = later, true
			}
		}
		other, hasOther := fates[keyOf(rename.Old)]
		switch {
		case err != nil:
			return nil, err
		case !wasMade:
		case !isHeld:
			fate.isShared = fate.isShared || hasOther && (other.isShared || !other.now.Equal(fate.now))
			fates[keyOf(rename.Old)] = fate
		case !rename.IsDelete() && keyOf(rename.Old) != keyOf(rename.New):
			fates[keyOf(rename.Old)] = nameFate{isShared: true}
		}
	}
	return fates, nil
}

// comingFates is [supplier.nameFates] for deletes that the target has refused so far. It also returns their entries.
func (s *supplier) comingFates(ctx context.Context, index int, tried []refs.Rename) (map[string]nameFate, map[leavers.Ref]bool, error) {
	source, err := s.refSource(ctx, index)
	if err != nil {
		return nil, nil, err
	}
	keyOf, fates, leaving := s.keyOf(ctx, s.step.Map.Items[index]), map[string]nameFate{}, map[leavers.Ref]bool{}
	for _, rename := range tried {
		if !rename.IsDelete() || !source.Concerns(rename) {
			continue
		}
		named, err := source.Named(ctx, rename.Old)
		if err != nil {
			return nil, nil, err
		}
		if len(named) == 1 {
			fates[keyOf(rename.Old)], leaving[named[0]] = nameFate{}, true
		}
	}
	return fates, leaving, nil
}
