package exec

import (
	"context"
	"errors"
	"slices"

	"github.com/loopline/loopline/assemblyline/internal/errs"
	"github.com/loopline/loopline/assemblyline/internal/leavers"
	"github.com/loopline/loopline/assemblyline/internal/program"
	"github.com/loopline/loopline/assemblyline/internal/refs"
	"github.com/loopline/loopline/entry"
)

// spareFailedMembers lets those whose entries have failed stay in the groups that have them.
func (g *gatherer) spareFailedMembers(ctx context.Context, step *program.Step) error {
	failed, groups := g.tracker.Evidence.TakeSought(step), g.groupsOf(step)
	if len(failed) == 0 || len(groups) == 0 {
		return nil
	}
	return g.followUp.within(ctx, groups[0].scope, nil, func(s *supplier) error {
		for index, item := range step.Map.Items {
			if item.Gather == nil {
				continue
			}
			members, err := s.failedMembers(ctx, index, failed)
			if err != nil {
				return errs.Fatal(about(item, err))
			}
			keyOf := s.keyOf(ctx, item)
			for _, t := range groups {
				for held := range t.record.Entry.Get(item.To).Values() {
					for _, member := range members[keyOf(held)] {
						t.given[index].Spare(member)
					}
				}
			}
		}
		return nil
	})
}

// failedMembers returns what an item would have given for the failed entries, by the key of each name that a group may have for
// them: the present one, and any that the run has changed.
func (s *supplier) failedMembers(ctx context.Context, index int, failed []leavers.Sought) (map[string][]entry.Value, error) {
	source, err := s.refSource(ctx, index)
	if err != nil {
		return nil, err
	}
	keyOf, present := s.keyOf(ctx, s.step.Map.Items[index]), map[string]entry.Value{}
	for _, sought := range failed {
		member, err := s.memberFor(ctx, index, source, sought)
		if err != nil {
			return nil, err
		}
		for value := range member.Values() {
			present[keyOf(value)] = value
		}
	}
	members := map[string][]entry.Value{}
	for key, member := range present {
		members[key] = append(members[key], member)
	}
	for former, name := range source.NewNames(keyOf) {
		if member, hasFailed := present[keyOf(name)]; hasFailed {
			members[former] = append(members[former], member)
		}
	}
	return members, nil
}

// followSpared keeps those in their groups who were renamed before their entries failed. They are spared under their new names,
// while the groups may hold the former ones.
func (g *gatherer) followSpared(ctx context.Context, step *program.Step, index int) error {
	item := step.Map.Items[index]
	if item.Ref == nil || g.supplies.resolver.Moves() == 0 {
		return nil
	}
	groups := slices.DeleteFunc(g.groupsOf(step), func(t *gathered) bool { return len(t.given[index].Spared()) == 0 })
	if len(groups) == 0 {
		return nil
	}
	return g.followUp.within(ctx, groups[0].scope, nil, func(s *supplier) error {
		source, err := s.refSource(ctx, index)
		if err != nil {
			return errs.Fatal(about(item, err))
		}
		names := source.NewNames(s.keyOf(ctx, item))
		for i := 0; err == nil && len(names) > 0 && i < len(groups); i++ {
			err = groups[i].followSpared(ctx, s, index, source, names)
		}
		return errs.Fatal(about(item, err))
	})
}

func (t *gathered) followSpared(ctx context.Context, s *supplier, index int, source *refs.Source, names map[string]entry.Value) error {
	keyOf, spared := s.keyOf(ctx, s.step.Map.Items[index]), map[string]entry.Value{}
	for _, value := range t.given[index].Spared() {
		spared[keyOf(value)] = value
	}
	for _, former := range t.difference(ctx, s, index).Leaving {
		name, isRenamed := names[keyOf(former)]
		if !isRenamed {
			continue
		}
		member, isSpared := spared[keyOf(name)]
		if !isSpared {
			continue
		}
		// If an entry has the former name now, the group may mean that one.
		if owners, err := source.OwnersOf(ctx, former); err != nil {
			return err
		} else if !owners.Has(former) {
			t.given[index].Give(member)
			t.differences = nil
		}
	}
	return nil
}

// memberFor returns what an item would have given for a failed entry.
func (s *supplier) memberFor(ctx context.Context, index int, source *refs.Source, failed leavers.Sought) (entry.Value, error) {
	_, link, err := failed.Read()
	if err != nil {
		return entry.Value{}, err
	}
	found, _, err := source.Find(ctx, link, true)
	if several, ok := errors.AsType[*refs.Several](err); ok {
		return entry.List(several.Values...), nil
	}
	if err != nil || found.Value.IsEmpty() {
		return entry.Value{}, err
	}
	if finished, err := s.step.Map.Items[index].Finish(s.scope, found.Value); err == nil {
		return finished, nil
	}
	return found.Value, nil
}
