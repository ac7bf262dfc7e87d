package exec

import (
	"context"
	"fmt"

	"github.com/loopline/loopline/assemblyline/internal/diff"
	"github.com/loopline/loopline/assemblyline/internal/errs"
	"github.com/loopline/loopline/assemblyline/internal/fresh"
	"github.com/loopline/loopline/assemblyline/internal/gate"
	"github.com/loopline/loopline/assemblyline/internal/gather"
	"github.com/loopline/loopline/assemblyline/internal/leavers"
	"github.com/loopline/loopline/assemblyline/internal/mapping"
	"github.com/loopline/loopline/assemblyline/internal/program"
	"github.com/loopline/loopline/assemblyline/internal/refs"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
)

// supplies is what all the fibers of a run share for the items unique, sequence, ref and gather.
type supplies struct {
	// registry and resolver are nil in a line that has no use for them.
	registry *fresh.Registry
	resolver *refs.Resolver
	// renames is nil unless the run has refs, and leaves rows out.
	renames *refs.RenameLog
	// references has a note for each use of a ref that does not gather, and gathered one for each use of an item that gathers.
	references, gathered refs.Journal
	roster               gather.Roster
}

// start returns those who must hear of the run's writes.
func (s *supplies) start(line *program.Line, leavesRowsOut bool) (observers []gate.Observer) {
	if line.Supplied.Draws {
		s.registry = fresh.NewRegistry(line)
		observers = append(observers, s.registry)
	}
	if line.Supplied.Refers {
		if leavesRowsOut {
			s.renames = &refs.RenameLog{}
		}
		s.resolver = refs.NewResolver(line, s.renames)
		observers = append(observers, s.resolver)
	}
	return observers
}

// load reads the state that is needed before the first cycle.
func (s *supplies) load(ctx context.Context, g *gate.Gate) (err error) {
	if s.renames != nil {
		err = errs.First(s.renames.Load(ctx, g.Unit), g.Commit())
	}
	if err == nil && s.registry.NeedsEarlyLoad() {
		err = errs.First(s.registry.Load(ctx, g.Unit), g.Commit())
	}
	return err
}

// drop forgets what a run that has failed left for its end.
func (s *supplies) drop() {
	s.references.Close()
	s.gathered.Close()
}

// supplier works out the supplied items of one step in one fiber, and follows the write that they are for.
type supplier struct {
	operation
	// The sources are by the item's index, and go with the operation's connection, as do the journals' numbers for its scope.
	freshSources          map[int]*fresh.Source
	refSources            map[int]*refs.Source
	refScope, gatherScope int
	// groups has the groups that the fiber has been to.
	groups map[gather.Name]*visitedGroup

	// The rest is for the write in hand. current is nil for an add.
	link    connector.Link
	current *entry.Entry
	drawn   []fresh.Drawn
	notes   []refs.Note
	// revisit is the group that the link has found, if the fiber has been to it before.
	revisit *visitedGroup
	// gave means that the entry's values for a group have been noted.
	gave bool
	// repeats means that an earlier entry of the source has come to the same entry by this pruning step.
	repeats bool
}

// supplier returns nil for a step without supplied items.
func (o operation) supplier() *supplier {
	if !o.step.Supplied.Any() {
		return nil
	}
	state := &o.steps[o.step.ID]
	if state.supplier == nil {
		state.supplier = &supplier{groups: map[gather.Name]*visitedGroup{}}
	}
	s := state.supplier
	if s.conn != o.conn {
		scope := leavers.Scope{Step: o.step, Params: o.conn.Params}
		s.operation, s.freshSources, s.refSources = o, map[int]*fresh.Source{}, map[int]*refs.Source{}
		s.refScope, s.gatherScope = o.supplies.references.Number(scope), o.supplies.gathered.Number(scope)
	}
	return s
}

// buildConn makes scope.Conn by the step's map, for a modify of current or, if that is nil, for an add.
func (o operation) buildConn(ctx context.Context, link connector.Link, current *entry.Entry) error {
	s, m := o.supplier(), o.step.Map
	if s == nil {
		return o.build(ctx, m, current != nil)
	}
	s.link, s.current = link, current
	if err := o.gate.Admit(ctx, m.Effects()); err != nil {
		return err
	}
	return m.BuildWith(ctx, o.scope, current != nil, s.supply)
}

func (s *supplier) supply(ctx context.Context, index int) (value entry.Value, set bool, err error) {
	switch item := s.step.Map.Items[index]; {
	case item.Fresh != nil:
		return s.draw(ctx, index, item)
	case item.Gather != nil:
		return s.give(ctx, index, item)
	default:
		return s.refer(ctx, index, item)
	}
}

// about says which item an error is about.
func about(item *mapping.Item, err error) error {
	if !errs.IsFailure(err) {
		return err
	}
	return fmt.Errorf("%s: %w", item.To, err)
}

// draw gives the value that the entry has, or else a free one.
func (s *supplier) draw(ctx context.Context, index int, item *mapping.Item) (value entry.Value, set bool, err error) {
	if held := s.current.Get(item.To); !held.IsEmpty() || s.current != nil && item.Policy == diff.Create {
		return held.Clone(), true, nil
	}
	if item.Fresh.Sequence == "" {
		value, err = item.Eval(ctx, s.scope)
		switch {
		case err != nil, value.IsNull(), value.IsEmpty() && item.Optional:
			return entry.Value{}, true, err
		case value.Len() > 1:
			return value, false, fmt.Errorf("%s: unique takes one value, and got %d", item.To, value.Len())
		}
	}
	source := s.freshSources[index]
	if source == nil {
		if source, err = s.supplies.registry.Open(ctx, s.gate, s.conn, item, s.step.Supplied.Lookups[index]); err != nil {
			return value, false, about(item, err)
		}
		s.freshSources[index] = source
	}
	drawn, err := source.Draw(ctx, value.At(0).String(), s.link)
	if err != nil {
		return value, false, about(item, err)
	}
	s.drawn, value = append(s.drawn, drawn), drawn.Value()
	if item.Fresh.Sequence != "" {
		value, err = item.Finish(s.scope, value)
	}
	return value, true, err
}

// write is [gate.Gate.Apply] for the entry that the step's map has built.
func (o operation) write(ctx context.Context, change connector.Change) (result connector.Record, err error) {
	s := o.supplier()
	if s == nil {
		return o.gate.Apply(ctx, o.conn, change)
	}
	if change.Link == nil {
		return s.addUnlinked(ctx, change)
	}
	result, err = s.apply(ctx, change)
	if err == nil {
		s.concluded(ctx, change, result)
	}
	return result, err
}

func (s *supplier) apply(ctx context.Context, change connector.Change) (connector.Record, error) {
	result, err := s.gate.Apply(ctx, s.conn, change)
	if gate.MayHaveLanded(err) {
		for _, drawn := range s.drawn {
			drawn.Keep()
		}
		s.drawn = s.drawn[:0]
	}
	return result, err
}

// concluded notes what follows from a linked entry's change, which has been made or has no edits. The supplier may be nil.
func (s *supplier) concluded(ctx context.Context, change connector.Change, result connector.Record) {
	if s == nil {
		return
	}
	holder := gate.LinkAfter(change)
	if s.step.Supplied.Gathers {
		s.noteGathered(s.visit(ctx, holder, change, result))
	}
	s.keepReferences(holder, change.Target.ID)
}

// end gives back what a step that has ended did not write.
func (s *supplier) end(err error) {
	for _, drawn := range s.drawn {
		drawn.Release()
	}
	if s.step.Supplied.Gathers && !s.gave && err != nil && !errs.IsControl(err) && !s.cycle.triesAgain(err) {
		s.tracker.Evidence.Withhold(s.step, fmt.Sprintf("an entry gave its group nothing (%v)", cycleSecrets{s.fiber}.all().Error(err)))
	}
	s.link, s.current, s.revisit, s.drawn, s.notes, s.gave = nil, nil, nil, s.drawn[:0], s.notes[:0], false
	s.repeats = false
}
