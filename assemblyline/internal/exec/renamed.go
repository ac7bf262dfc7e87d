package exec

import (
	"context"
	"slices"

	"github.com/loopline/loopline/assemblyline/internal/errs"
	"github.com/loopline/loopline/assemblyline/internal/leavers"
	"github.com/loopline/loopline/assemblyline/internal/mapping"
	"github.com/loopline/loopline/assemblyline/internal/program"
	"github.com/loopline/loopline/assemblyline/internal/refs"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
)

// staleReference is an attribute that still names an entry as it was called before the run.
type staleReference struct {
	holder connector.Record
	item   *mapping.Item
	// value is what the attribute is to hold.
	value entry.Value
}

// followRenames corrects the references of entries whose rows delta or resume did not pass on. Those have no notes, so the
// target is searched for the former names.
func (u *followUp) followRenames(ctx context.Context) error {
	renames := u.supplies.resolver.NewRenames()
	skipsRows := func(s *program.Step) bool { return s.Snapshot != nil || s.Resume != nil }
	if len(renames) == 0 || !slices.ContainsFunc(u.line.Steps, skipsRows) {
		return nil
	}
	for _, scope := range u.referringScopes() {
		var stale []staleReference
		err := u.within(ctx, scope, nil, func(s *supplier) (err error) {
			stale, err = s.staleReferences(ctx, renames)
			return errs.Fatal(err)
		})
		for i := 0; err == nil && i < len(stale); i++ {
			from := refs.Origin{Places: []connector.Place{stale[i].holder.Place}, Entry: stale[i].holder.Entry}
			_, err = u.write(ctx, scope, from, func(s *supplier) error { return about(stale[i].item, s.correct(ctx, stale[i])) })
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// referringScopes returns where the line's refs are kept. A step with params is known only by those that the run has given it.
func (u *followUp) referringScopes() (scopes []leavers.Scope) {
	for _, s := range u.line.Steps {
		if s.Supplied.Refers && s.Params == nil {
			scopes = append(scopes, leavers.Scope{Step: s})
		}
	}
	for _, scope := range u.supplies.references.Scopes() {
		if scope.Step.Supplied.Refers && scope.Step.Params != nil {
			scopes = append(scopes, scope)
		}
	}
	return scopes
}

func (s *supplier) staleReferences(ctx context.Context, renames []refs.Rename) (stale []staleReference, err error) {
	modes := s.conn.Settings.Modes()
	if !modes.Has(connector.Update) || !modes.Has(connector.Iterate) || s.conn.Traits.Stages {
		return nil, nil
	}
	for index, item := range s.step.Map.Items {
		if item.Ref == nil || item.Gather != nil {
			continue
		}
		newNames, err := s.newNames(ctx, index, renames)
		if err == nil && len(newNames) > 0 {
			keyOf := s.keyOf(ctx, item)
			err = s.gate.Scan(ctx, s.conn, func(record connector.Record) error {
				if value, changed := replaceNames(record.Entry.Get(item.To), keyOf, newNames); changed {
					stale = append(stale, staleReference{record, item, value})
				}
				return nil
			})
		}
		if err != nil {
			return nil, about(item, err)
		}
	}
	return stale, nil
}

// newNames returns what the entries that an item may mean are called now, by the keys of their former names.
func (s *supplier) newNames(ctx context.Context, index int, renames []refs.Rename) (map[string]entry.Value, error) {
	source, err := s.refSource(ctx, index)
	if err != nil {
		return nil, err
	}
	renames, err = source.Lasting(ctx, renames)
	keyOf, names := s.keyOf(ctx, s.step.Map.Items[index]), map[string]entry.Value{}
	// Backwards, so that an entry which was renamed twice gets its last name.
	for _, rename := range slices.Backward(renames) {
		last, renamedAgain := names[keyOf(rename.New)]
		if !renamedAgain {
			last = rename.New
		}
		names[keyOf(rename.Old)] = last
	}
	return names, err
}

func replaceNames(held entry.Value, keyOf func(entry.Value) string, newNames map[string]entry.Value) (_ entry.Value, changed bool) {
	values := slices.Collect(held.Values())
	for i, value := range values {
		if name, ok := newNames[keyOf(value)]; ok {
			values[i], changed = name, true
		}
	}
	return mapping.Sought{Array: held.IsArray()}.Result(values), changed
}

func (s *supplier) correct(ctx context.Context, stale staleReference) error {
	change := connector.Change{Operation: entry.Modify, Target: stale.holder}
	err := s.gate.WithRules(ctx, s.conn, func(ctx context.Context) (err error) {
		change.Edits, err = s.editsFor(ctx, stale.holder.Entry, stale.item, stale.value)
		return err
	})
	if err == nil && len(change.Edits) > 0 {
		_, err = s.gate.Apply(ctx, s.conn, change)
	}
	return err
}
