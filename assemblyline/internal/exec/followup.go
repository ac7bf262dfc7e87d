package exec

import (
	"context"
	"fmt"
	"slices"

	"github.com/loopline/loopline/assemblyline/internal/diff"
	"github.com/loopline/loopline/assemblyline/internal/errs"
	"github.com/loopline/loopline/assemblyline/internal/leavers"
	"github.com/loopline/loopline/assemblyline/internal/mapping"
	"github.com/loopline/loopline/assemblyline/internal/program"
	"github.com/loopline/loopline/assemblyline/internal/refs"
	"github.com/loopline/loopline/assemblyline/internal/source"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
)

// followUp does the work that map items leave for the end of the run. Each piece fails alone. The failures are counted last, so
// that they hold up neither the other pieces nor the deletes.
type followUp struct {
	*driver
	failures []lateFailure
	// moves is the resolver's count as of the last time that the references were put right.
	moves int
	// failedRefs has the refs that failures already reports, so that none is reported twice.
	failedRefs map[heldRef]bool
	// dangling has the entries that refer to one which the run deleted after their own rows were saved in the snapshot.
	dangling []linkedEntry
}

// linkedEntry is an entry, as its step's link finds it.
type linkedEntry struct {
	scope leavers.Scope
	link  connector.Link
	id    string
}

// heldRef is one item's attribute in the entry that the step's link finds by a key. An ID would change when the entry is renamed.
type heldRef struct {
	item *mapping.Item
	key  string
}

type lateFailure struct {
	step  *program.Step
	from  refs.Origin
	cause error
}

// within runs a piece of work on a scope's connection. An error in it withholds no deletes.
func (u *followUp) within(ctx context.Context, scope leavers.Scope, places []connector.Place, body func(*supplier) error) error {
	if err := u.interrupted(ctx); err != nil {
		return err
	}
	s, evidence := scope.Step, slices.Clone(u.tracker.Evidence)
	defer copy(u.tracker.Evidence, evidence)
	return u.apart(ctx, s, false, func() error {
		u.standAt(s, places)
		conn, err := u.connections().openWith(ctx, s, scope.Params)
		if err != nil {
			return errs.Fatal(err)
		}
		return body(operation{u.fiber, s, conn}.supplier())
	})
}

func (u *followUp) standAt(s *program.Step, places []connector.Place) {
	u.at, u.trail = s, u.trail[:0]
	for _, place := range places {
		u.trail = append(u.trail, spot{place: place})
	}
}

// write runs a change as [followUp.within] does. If the target refuses it, write reports false and fails the entry that it was
// for.
func (u *followUp) write(ctx context.Context, scope leavers.Scope, from refs.Origin, body func(*supplier) error) (made bool, err error) {
	err = u.within(ctx, scope, from.Places, body)
	made = err == nil
	if u.mayHandle(ctx, err) {
		u.failures, err = append(u.failures, lateFailure{scope.Step, from, err}), nil
	}
	if err != nil {
		return false, err
	}
	u.gate.Unit.Group.Add()
	return made, errs.First(u.gate.Parts.Settle(), u.commitIfDue(ctx))
}

// unresolved fails an entry whose ref does not find one entry. A run that was told to stop early may not have come to that yet.
func (u *followUp) unresolved(s *program.Step, from refs.Origin, cause error) {
	if u.Limit > 0 && !u.line.PassesFailures && !errs.Is[*refs.Several](cause) {
		u.warnOnce(s.Label+"\x00limit", func() string {
			return s.Label + ": some refs find nobody within the limit, and are left for a whole run"
		})
		return
	}
	u.failures = append(u.failures, lateFailure{s, from, cause})
}

// report counts and records the failures, each entry once. Its error ends the run.
func (u *followUp) report() (ends error) {
	evidence, counted := slices.Clone(u.tracker.Evidence), map[int]bool{}
	defer copy(u.tracker.Evidence, evidence)
	for _, failure := range u.failures {
		u.cycle = cycle{fiber: u.fiber, item: &source.Item{Arrival: source.Arrival{Record: connector.Record{Entry: failure.from.Entry}}}}
		u.standAt(failure.step, failure.from.Places)
		if cause := u.blame(failure.step, failure.cause); counted[failure.from.Cycle] {
			u.Logger.Error(cause.Error())
		} else {
			counted[failure.from.Cycle] = failure.from.Cycle != 0
			ends = errs.First(ends, u.cycle.record(cause, true))
		}
	}
	u.failures, u.failedRefs = nil, nil
	return ends
}

// references writes the references that had to wait, and corrects those whose entries were renamed or deleted, or are about to be.
// With again set, their notes are kept for another pass.
func (u *followUp) references(ctx context.Context, doomed map[leavers.Ref]bool, again bool) error {
	journal, resolver := &u.supplies.references, u.supplies.resolver
	if resolver == nil {
		return nil
	}
	if !again {
		defer journal.Close()
	}
	if !journal.HasWaiting() && len(doomed) == 0 && resolver.Moves() == u.moves {
		return nil
	}
	u.moves = resolver.Moves()
	return journal.Visit(again, func(note *refs.Visited) (err error) {
		isRight := true
		if !note.Replaced {
			isRight, err = u.reference(ctx, journal.Scopes()[note.Scope], note, doomed)
		}
		note.Done = !isRight
		for i := 0; isRight && err == nil && i < len(note.Rows); i++ {
			err = note.Rows[i].Release(&u.gate.Unit.Ledger)
		}
		return err
	})
}

// reference reports whether the target now has what the ref means.
func (u *followUp) reference(ctx context.Context, scope leavers.Scope, note *refs.Visited, doomed map[leavers.Ref]bool) (bool, error) {
	item := scope.Step.Map.Items[note.Item]
	var m mending
	err := u.within(ctx, scope, nil, func(s *supplier) (err error) {
		m, err = s.mendingOf(ctx, note.Note, doomed)
		if m.unresolved != nil && note.Holder != nil {
			u.noteFailed(ctx, s, item, note.Holder)
		}
		return errs.Fatal(err)
	})
	for i := 0; m.missing != nil && i < len(note.Rows); i++ {
		note.Rows[i].OfferAgain() // the missing entry may be there by the next run
	}
	if m.missing != nil && m.isDue && !note.Waits && len(note.Rows) == 0 && note.Holder != nil && u.supplies.renames != nil {
		u.dangling = append(u.dangling, linkedEntry{scope, note.Holder, note.HolderID})
	}
	if err != nil || m.unresolved == nil && !m.isDue {
		return true, err
	}
	from, err := note.Origin()
	if err != nil {
		return false, err
	}
	if m.unresolved != nil && !note.Failed {
		u.unresolved(scope.Step, from, m.unresolved)
	}
	made := true
	if m.isDue && note.Holder != nil {
		made, err = u.write(ctx, scope, from, func(s *supplier) error { return about(item, s.mend(ctx, note.Note, m)) })
	}
	note.Settle(m.value)
	return made && m.unresolved == nil, err
}

func (u *followUp) noteFailed(ctx context.Context, s *supplier, item *mapping.Item, holder connector.Link) {
	if key, isKey := s.conn.Rules.LinkKey(ctx, holder); isKey {
		if u.failedRefs == nil {
			u.failedRefs = map[heldRef]bool{}
		}
		u.failedRefs[heldRef{item, key}] = true
	}
}

// hasFailed reports whether an entry's row has failed for that item already.
func (u *followUp) hasFailed(ctx context.Context, s *supplier, item *mapping.Item, holder *entry.Entry) bool {
	return s.step.Link != nil &&
		slices.ContainsFunc(s.conn.Rules.EntryKeys(ctx, s.step.Link.Attributes, holder), func(key string) bool { return u.failedRefs[heldRef{item, key}] })
}

// mending is what a reference is to be, now that the run has seen everything.
type mending struct {
	referents
	value entry.Value
	// unresolved says why value is only what the entry had, or what could be found.
	unresolved error
	// isDue means that the target may hold something else.
	isDue bool
}

func (s *supplier) mendingOf(ctx context.Context, note *refs.Note, doomed map[leavers.Ref]bool) (m mending, err error) {
	item := s.step.Map.Items[note.Item]
	m.referents, err = s.resolve(ctx, note.Item, note.Sought, true, doomed)
	switch {
	case errs.Is[*refs.Several](err):
		m.unresolved = err
	case err != nil:
		return m, err
	case m.missing != nil && !item.Ref.SkipsMissing:
		m.unresolved = m.nobody(item)
	}
	m.value = note.Sought.Result(m.values)
	if !m.value.IsEmpty() || m.unresolved == nil && !m.unknown {
		m.value, err = item.Finish(s.scope, m.value)
		m.unresolved = errs.First(m.unresolved, err)
	}
	if err != nil || m.unresolved != nil && !note.Added && item.Policy != diff.Merge {
		m.value, m.unknown = note.Old, false
	}
	m.isDue = note.Unsure || note.Waits && m.unresolved == nil || !m.value.Equal(note.Value)
	return m, nil
}

// mend writes one reference.
func (s *supplier) mend(ctx context.Context, note *refs.Note, m mending) error {
	item := s.step.Map.Items[note.Item]
	holder, err := s.findHolder(ctx, note.Holder, note.HolderID)
	switch {
	case err != nil, holder == nil && !note.Waits:
		return err
	case holder == nil:
		if deleted, err := s.supplies.resolver.HasDeleted(ctx, s.gate, s.conn, note.Holder); err != nil || deleted {
			return err
		}
		return fmt.Errorf("it cannot be set after the feed, as nothing matches %s any more: link on an attribute that no later step changes", note.Holder)
	}
	held, value := holder.Entry.Get(item.To), m.value
	var edits []connector.Edit
	err = s.gate.WithRules(ctx, s.conn, func(ctx context.Context) (err error) {
		switch {
		case m.unknown && note.Repeats:
			return nil
		case m.unknown:
			foresight{s.fiber}.refersToNew(s.step, item.To)
			value = value.Append(entry.Text("(the key of a new entry)"))
			edits = []connector.Edit{{Name: item.To, Old: held, New: value}}
			return nil
		case item.Policy == diff.Merge:
			value = s.merged(ctx, item, held, note.Value, m)
		case m.unresolved != nil && !note.Unsure:
			// Only the cycle's own write is taken back. A server may have dropped that already, with the entry that it named.
			if changed, err := s.editsFor(ctx, holder.Entry, item, note.Value); err != nil || len(changed) > 0 {
				return err
			}
		}
		edits, err = s.editsFor(ctx, holder.Entry, item, value)
		return err
	})
	if err != nil || len(edits) == 0 {
		return err
	}
	if note.Repeats {
		return s.refuseOverwriting(note.Holder, edits)
	}
	_, err = s.gate.Apply(ctx, s.conn, connector.Change{Operation: entry.Modify, Target: *holder, Edits: edits, Link: note.Holder})
	return err
}

// editsFor returns what gives an entry just those values for the item's attribute.
func (s *supplier) editsFor(ctx context.Context, current *entry.Entry, item *mapping.Item, values entry.Value) ([]connector.Edit, error) {
	return s.conn.Rules.Edits(ctx, current, entry.New().Set(item.To, values), func(string) diff.Policy { return diff.Force })
}

// merged returns the target's values together with the corrected ones. A value that the cycle gave is dropped only if its entry
// has been renamed.
func (s *supplier) merged(ctx context.Context, item *mapping.Item, held, given entry.Value, m mending) entry.Value {
	keyOf, outdated, has := s.keyOf(ctx, item), map[string]bool{}, map[string]bool{}
	for value := range given.Values() {
		outdated[keyOf(value)] = m.missing == nil && m.unresolved == nil
	}
	for value := range m.value.Values() {
		delete(outdated, keyOf(value))
	}
	var values []entry.Value
	for value := range held.Values() {
		if key := keyOf(value); !outdated[key] {
			values, has[key] = append(values, value), true
		}
	}
	for value := range m.value.Values() {
		if key := keyOf(value); !has[key] {
			values, has[key] = append(values, value), true
		}
	}
	if held.IsArray() || m.value.IsArray() {
		return entry.Array(values...)
	}
	return entry.List(values...)
}

// keyOf returns the target's key for the values of an item's attribute.
func (s *supplier) keyOf(ctx context.Context, item *mapping.Item) func(entry.Value) string {
	return func(value entry.Value) string {
		if keys := s.conn.Rules.Keys(ctx, item.To, value); len(keys) > 0 {
			return keys[0]
		}
		return value.String()
	}
}
