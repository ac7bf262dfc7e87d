package exec

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/loopline/loopline/assemblyline/internal/delta"
	"github.com/loopline/loopline/assemblyline/internal/errs"
	"github.com/loopline/loopline/assemblyline/internal/leavers"
	"github.com/loopline/loopline/assemblyline/internal/mapping"
	"github.com/loopline/loopline/assemblyline/internal/program"
	"github.com/loopline/loopline/assemblyline/internal/refs"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
)

// renameFollower corrects the references of entries whose rows the run did not pass on, as under delta. Those have no notes, so
// the target is searched for the former names.
type renameFollower struct {
	*round
	renames []refs.Rename
	// ahead means that the deletes among them are yet to be made. Only a database refuses one for a reference.
	ahead bool
	// refused means that a target did not take some correction.
	refused bool
}

// nameFate is what has become of the entry that had a name.
type nameFate struct {
	// now is its name, or null if it is deleted.
	now entry.Value
	// isShared means that another entry has or had the name too, so only a row can tell which of them it means.
	isShared bool
}

// staleReference is an attribute that still has a former name.
type staleReference struct {
	holder connector.Record
	item   *mapping.Item
	// value is what the attribute is to hold.
	value entry.Value
	// deleted has the names of entries that have gone, and isUnclear means that a name is shared.
	deleted   []entry.Value
	isUnclear bool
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
	log.Settle(&s.gate.Unit.Ledger, len(f.renames), !f.refused || s.state == nil)
	return nil
}

// dropsReferences reports whether [round.dropReferences] may have anything to do.
func (r *round) dropsReferences() bool {
	return r.supplies.renames != nil && slices.ContainsFunc(r.line.Steps, func(s *program.Step) bool { return s.Supplied.Refers && s.Map.Has(isDroppable) })
}

// dropReferences takes away the references that may keep entries from being deleted, as under a foreign key.
func (r *round) dropReferences(ctx context.Context, tried []refs.Rename) error {
	return (&renameFollower{round: r, renames: tried, ahead: true}).followAll(ctx)
}

// isDroppable reports whether an item names one entry beyond doubt, and does without it once that is deleted.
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
	if len(stale.deleted) > 0 || stale.isUnclear {
		if err := f.askRows(ctx, scope, &stale); err != nil {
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

func (f *renameFollower) staleReferences(ctx context.Context, s *supplier) (stale []staleReference, err error) {
	modes := s.conn.Settings.Modes()
	if !modes.Has(connector.Update) || !modes.Has(connector.Iterate) || s.conn.Traits.Stages {
		return nil, nil
	}
	for index, item := range s.step.Map.Items {
		if item.Ref == nil || item.Gather != nil || f.ahead && (!isDroppable(item) || !s.conn.Undoable()) {
			continue
		}
		var fates map[string]nameFate
		var leaving map[leavers.Ref]bool
		if f.ahead {
			fates, leaving, err = s.comingFates(ctx, index, f.renames)
		} else {
			fates, err = s.nameFates(ctx, index, f.renames)
		}
		if err == nil && len(fates) > 0 {
			keyOf := s.keyOf(ctx, item)
			err = s.gate.Scan(ctx, s.conn, func(record connector.Record) error {
				if found, ok := staleIn(record, item, keyOf, fates); ok && !leaving[leavers.RefTo(s.conn.System(), record.ID)] {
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

func staleIn(record connector.Record, item *mapping.Item, keyOf func(entry.Value) string, fates map[string]nameFate) (stale staleReference, ok bool) {
	held := record.Entry.Get(item.To)
	stale = staleReference{holder: record, item: item}
	var values []entry.Value
	for value := range held.Values() {
		fate, isFormer := fates[keyOf(value)]
		ok = ok || isFormer
		switch {
		case !isFormer:
		case fate.isShared:
			stale.isUnclear = true
		case !fate.now.IsNull():
			value = fate.now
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

// learnReference tells the resolver what the step's entries are referred to by. A run that only deletes has no ref to do so.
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
	o.supplies.resolver.Takes(name)
	o.steps[o.step.ID].referable = o.conn
	return nil
}
