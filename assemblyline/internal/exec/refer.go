package exec

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/loopline/loopline/assemblyline/internal/diff"
	"github.com/loopline/loopline/assemblyline/internal/errs"
	"github.com/loopline/loopline/assemblyline/internal/leavers"
	"github.com/loopline/loopline/assemblyline/internal/mapping"
	"github.com/loopline/loopline/assemblyline/internal/refs"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
)

// referents is what a ref's links find.
type referents struct {
	values []entry.Value
	// missing is the first link that finds nobody.
	missing connector.Link
	// isDoomed means that it finds an entry which the run deletes.
	isDoomed bool
	// unknown means that a dry run cannot know one of the values.
	unknown bool
}

func (r referents) nobody(item *mapping.Item) error {
	why := ""
	if r.isDoomed {
		why = ", as this run deletes that entry"
	}
	return fmt.Errorf("%s: the ref finds nobody by %s%s; write missing: skip if that is fine", item.To, r.missing, why)
}

func (s *supplier) refSource(ctx context.Context, index int) (source *refs.Source, err error) {
	source = s.refSources[index]
	if source == nil {
		source, err = s.supplies.resolver.Open(ctx, s.gate, s.conn, s.step.Map.Items[index].Ref, s.step.Supplied.Lookups[index])
		if err == nil {
			s.refSources[index] = source
		}
	}
	return source, err
}

// resolve finds what a ref seeks. At the end of the run, it is final, and the doomed entries count for nobody.
func (s *supplier) resolve(ctx context.Context, index int, sought mapping.Sought, final bool, doomed map[leavers.Ref]bool) (r referents, err error) {
	source, err := s.refSource(ctx, index)
	for i := 0; err == nil && i < len(sought.Links); i++ {
		var found refs.Found
		var ok bool
		found, ok, err = source.Find(ctx, sought.Links[i], final)
		switch {
		case err != nil:
		case !ok || doomed[found.Entry]:
			if r.missing == nil {
				r.missing, r.isDoomed = sought.Links[i], ok
			}
		case found.IsNew:
			r.unknown = true
		default:
			r.values = slices.AppendSeq(r.values, found.Value.Values())
		}
	}
	return r, about(s.step.Map.Items[index], err)
}

// refer gives what a ref finds now. If that is not all, the entry keeps what it has until the end of the run.
func (s *supplier) refer(ctx context.Context, index int, item *mapping.Item) (value entry.Value, set bool, err error) {
	old := s.current.Get(item.To)
	if item.Policy == diff.Keep && !old.IsEmpty() {
		return old.Clone(), true, nil
	}
	sought, err := item.Ref.Seek(ctx, s.scope)
	if err != nil {
		return value, false, about(item, err)
	}
	found, err := s.resolve(ctx, index, sought, false, nil)
	if err != nil {
		return value, false, err
	}
	isAdd, merges := s.current == nil, item.Policy == diff.Merge
	if isAdd && found.unknown {
		foresight{s.fiber}.refersToNew(s.step, item.To)
	}
	note := refs.Note{Scope: s.refScope, Item: index, Sought: sought, Added: isAdd, Unsure: s.gate.Window.IsReplaying()}
	note.Repeats = s.repeats && item.Policy.Overwrites()
	if !merges {
		note.Old = old
	}
	note.Waits = found.missing != nil || found.unknown && !isAdd
	value, set = sought.Result(found.values), !note.Waits || isAdd || merges
	if !set {
		value = old
	} else if !value.IsEmpty() || !note.Waits && !found.unknown {
		value, err = item.Finish(s.scope, value)
	}
	note.Value, note.Missing = value, found.missing
	s.notes = append(s.notes, note)
	return value, set, err
}

// addUnlinked makes the add of a step that has no link. The entry is found again by its identifier, if it has one.
func (s *supplier) addUnlinked(ctx context.Context, change connector.Change) (connector.Record, error) {
	name, err := s.identifier(ctx, change.Entry)
	if err != nil {
		return connector.Record{}, err
	}
	for i := range s.notes {
		note, item := &s.notes[i], s.step.Map.Items[s.notes[i].Item]
		if note.Waits && name == "" && !item.Ref.SkipsMissing {
			return connector.Record{}, referents{missing: note.Missing}.nobody(item)
		}
		change.Reply = change.Reply || note.Waits && name != "" && change.Entry.Get(name).IsEmpty()
	}
	result, err := s.apply(ctx, change)
	if err != nil || name == "" {
		return result, err
	}
	var holder connector.Link
	for _, id := range []entry.Value{change.Entry.Get(name), result.Entry.Get(name)} {
		if !id.IsEmpty() {
			holder = connector.Link{{{Attribute: name, Operator: connector.Equals, Values: id}}}
		}
	}
	s.keepReferences(holder, "")
	return result, nil
}

// identifier names the attribute by which a new entry can be found again and changed, or is "".
func (s *supplier) identifier(ctx context.Context, e *entry.Entry) (string, error) {
	if len(s.notes) == 0 || !s.conn.Settings.Modes().Has(connector.Update) || s.conn.Traits.Stages {
		return "", nil
	}
	name, err := s.gate.ReferenceAttribute(ctx, s.conn)
	switch {
	case errors.Is(err, connector.ErrNoReference):
		return "", nil
	case name == "" && err == nil:
		name, _ = refs.Identifier(e)
	}
	return name, err
}

// keepReferences hands the refs of a write that has been made to the end of the run.
func (s *supplier) keepReferences(holder connector.Link, id string) {
	for i := range s.notes {
		note := &s.notes[i]
		item := s.step.Map.Items[note.Item]
		if item.Gather != nil {
			continue
		}
		note.Holder, note.HolderID = holder, id
		use := refs.Use{Survives: s.conn.Survival(), Replaces: item.Policy != diff.Merge && !note.Repeats}
		if note.Waits {
			// Should the run die, the entry must come again.
			s.units.AwaitDeletes()
			for _, row := range s.tracker.Rows() {
				row.Wait()
				use.Rows = append(use.Rows, row.Change)
			}
		}
		s.supplies.references.Add(s.gate.Unit, note, s.origin(), use)
	}
}

// origin returns what a reject would say of the entry in hand.
func (f *fiber) origin() refs.Origin {
	from, it := refs.Origin{Places: f.trail.places()}, f.cycle.item
	if it == nil {
		return from
	}
	from.Cycle = it.Number
	switch {
	case !f.showsEntries():
	case it.From != nil && it.From.Outer != nil:
		from.Entry = it.From.Outer.Fed
	default:
		from.Entry = it.Entry
	}
	return from
}

// findHolder finds the entry that a note is about. It returns nil if that has gone.
func (s *supplier) findHolder(ctx context.Context, link connector.Link, id string) (*connector.Record, error) {
	conn, err := s.gate.Conns.Finder(ctx, s.conn)
	if err != nil {
		return nil, err
	}
	found, err := s.gate.Find(ctx, conn, link)
	if len(found) > 1 {
		count := len(found)
		found = slices.DeleteFunc(slices.Clone(found), func(r connector.Record) bool { return r.ID != id })
		if len(found) == 0 {
			err = fmt.Errorf("%d entries match %s by the end of the run", count, link)
		}
	}
	if len(found) == 0 {
		return nil, err
	}
	return &found[0], errs.First(err, ctx.Err())
}
