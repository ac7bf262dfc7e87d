package exec

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/loopline/loopline/assemblyline/internal/errs"
	"github.com/loopline/loopline/assemblyline/internal/leavers"
	"github.com/loopline/loopline/assemblyline/internal/mapping"
	"github.com/loopline/loopline/assemblyline/internal/program"
	"github.com/loopline/loopline/assemblyline/internal/refs"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
)

// renameFollower corrects the references of entries whose rows the run did not pass on, as under delta. No cycle has recorded
// whom those refer to, so the target is searched for the former names.
type renameFollower struct {
	*round
	renames []refs.Rename
	// beforeDeletes means that a database has refused the deletes among them, perhaps for a foreign key. They are tried again
	// once the references are dropped.
	beforeDeletes bool
	// refused means that a target did not take some correction.
	refused bool
}

// staleReference is an attribute that still has a former name.
type staleReference struct {
	holder connector.Record
	item   *mapping.Item
	// value is what the attribute is to hold.
	value entry.Value
	// deleted has the names of entries that have gone, and shared those that may mean more than one entry.
	deleted, shared []entry.Value
}

// followRenames deals with the logged renames and deletes. Without the state, as in the last hooks, they wait for the next run.
func (s *sweeper) followRenames(ctx context.Context) error {
	log := s.supplies.renames
	if log == nil || len(log.All()) == 0 || s.state == nil && s.line.NeedsLock && !s.line.State.IsZero() {
		return nil
	}
	f := &renameFollower{round: &round{sweeper: s}, renames: log.All()}
	if err := f.followAll(ctx); err != nil {
		return err
	}
	if err := f.offerDangling(ctx); err != nil {
		return err
	}
	log.Settle(&s.gate.Unit.Ledger, len(f.renames), !f.refused || s.state == nil)
	return nil
}

// dropsReferences reports whether [round.dropReferences] may have anything to do.
func (r *round) dropsReferences() bool {
	return r.supplies.renames != nil && slices.ContainsFunc(r.line.Steps, func(s *program.Step) bool { return s.Supplied.Refers && s.Map.Has(isDroppable) })
}

// dropReferences takes away the references that may keep entries from being deleted, as under a foreign key.
func (r *round) dropReferences(ctx context.Context, tried []refs.Rename) error {
	return (&renameFollower{round: r, renames: tried, beforeDeletes: true}).followAll(ctx)
}

// isDroppable reports whether an item gives an entry's own key or DN, and may be left out once that entry is deleted.
func isDroppable(item *mapping.Item) bool {
	return item.Ref != nil && item.Ref.SkipsMissing && item.Ref.Take == "" && item.Policy.Overwrites()
}

func (f *renameFollower) followAll(ctx context.Context) error {
	for _, scope := range f.referringScopes() {
		var stale []staleReference
		err := f.followUp.within(ctx, scope, nil, func(s *supplier) (err error) {
			stale, err = f.staleReferences(ctx, s)
			return errs.Fatal(err)
		})
		for i := 0; err == nil && i < len(stale); i++ {
			err = f.follow(ctx, scope, stale[i])
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// referringScopes returns where the line's refs are kept. A step with params is known only by those that the run has given it.
func (f *renameFollower) referringScopes() (scopes []leavers.Scope) {
	for _, s := range f.line.Steps {
		if s.Supplied.Refers && s.Params == nil {
			scopes = append(scopes, leavers.Scope{Step: s})
		}
	}
	for _, scope := range f.supplies.references.Scopes() {
		if scope.Step.Supplied.Refers && scope.Step.Params != nil {
			scopes = append(scopes, scope)
		}
	}
	return scopes
}

func (f *renameFollower) follow(ctx context.Context, scope leavers.Scope, stale staleReference) error {
	item, from := stale.item, refs.Origin{Places: []connector.Place{stale.holder.Place}, Entry: stale.holder.Entry}
	if len(stale.deleted) > 0 || len(stale.shared) > 0 {
		if err := f.consultStoredRows(ctx, scope, &stale); err != nil {
			return err
		}
	}
	made, err := f.followUp.write(ctx, scope, from, func(s *supplier) error {
		if len(stale.deleted) > 0 && !item.Ref.SkipsMissing && !f.followUp.hasFailed(ctx, s, item, stale.holder.Entry) {
			cause := fmt.Errorf("%s: the entry %s that it refers to has been deleted; write missing: skip if that is fine", item.To, stale.deleted[0])
			f.followUp.failures = append(f.followUp.failures, lateFailure{scope.Step, from, cause})
		}
		return about(item, s.correct(ctx, stale))
	})
	f.refused = f.refused || !made
	return err
}

func (f *renameFollower) staleReferences(ctx context.Context, s *supplier) (stale []staleReference, err error) {
	modes := s.conn.Settings.Modes()
	if !modes.Has(connector.Update) || !modes.Has(connector.Iterate) || s.conn.Traits.Stages {
		return nil, nil
	}
	for index, item := range s.step.Map.Items {
		if item.Ref == nil || item.Gather != nil || f.beforeDeletes && (!isDroppable(item) || !s.conn.Undoable()) {
			continue
		}
		var names map[string]formerName
		var leaving map[leavers.Ref]bool
		if f.beforeDeletes {
			names, leaving, err = s.namesToDelete(ctx, index, f.renames)
		} else {
			names, err = s.formerNames(ctx, index, f.renames)
		}
		if err == nil && len(names) > 0 {
			keyOf := s.keyOf(ctx, item)
			err = s.gate.Scan(ctx, s.conn, func(record connector.Record) error {
				if found, ok := staleIn(record, item, keyOf, names); ok && !leaving[leavers.RefTo(s.conn.System(), record.ID)] {
					stale = append(stale, found)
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

func staleIn(record connector.Record, item *mapping.Item, keyOf func(entry.Value) string, names map[string]formerName) (stale staleReference, ok bool) {
	held := record.Entry.Get(item.To)
	stale = staleReference{holder: record, item: item}
	var values []entry.Value
	for value := range held.Values() {
		former, isFormer := names[keyOf(value)]
		ok = ok || isFormer
		switch {
		case !isFormer:
		case former.isShared:
			stale.shared = append(stale.shared, value)
		case !former.now.IsNull():
			value = former.now
		default:
			stale.deleted = append(stale.deleted, value)
			if item.Ref.SkipsMissing {
				continue
			}
		}
		values = append(values, value)
	}
	stale.value = mapping.Sought{Array: held.IsArray()}.Result(values)
	return stale, ok
}

func (s *supplier) correct(ctx context.Context, stale staleReference) (err error) {
	if stale.value.IsEmpty() {
		if stale.value, err = stale.item.Finish(s.scope, stale.value); err != nil {
			return err
		}
	}
	change := connector.Change{Operation: entry.Modify, Target: stale.holder}
	err = s.gate.WithRules(ctx, s.conn, func(ctx context.Context) (err error) {
		change.Edits, err = s.editsFor(ctx, stale.holder.Entry, stale.item, stale.value)
		return err
	})
	if err == nil && len(change.Edits) > 0 {
		_, err = s.gate.Apply(ctx, s.conn, change)
	}
	return err
}

// leavesRowsOut reports whether some rows of the source may not come to the steps.
func (r *run) leavesRowsOut() bool {
	return r.isLimited() || slices.ContainsFunc(r.line.Steps, func(s *program.Step) bool { return s.Snapshot != nil || s.Resume != nil })
}

// learnReference tells the resolver which attribute refs give for the step's entries, so that it logs their deletes. It would
// otherwise learn that from the first ref, and a run that only deletes resolves none.
func (o operation) learnReference(ctx context.Context, e *entry.Entry) error {
	if o.supplies.renames == nil || o.steps[o.step.ID].referable == o.conn {
		return nil
	}
	name, err := o.gate.ReferenceAttribute(ctx, o.conn)
	if name == "" {
		name, _ = refs.Identifier(e)
	}
	if err != nil && !errors.Is(err, connector.ErrNoReference) {
		return err
	}
	o.supplies.resolver.WatchTaken(name)
	o.steps[o.step.ID].referable = o.conn
	return nil
}
