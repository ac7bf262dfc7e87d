package exec

import (
	"context"
	"errors"
	"slices"

	"github.com/loopline/loopline/assemblyline/internal/errs"
	"github.com/loopline/loopline/assemblyline/internal/gather"
	"github.com/loopline/loopline/assemblyline/internal/leavers"
	"github.com/loopline/loopline/assemblyline/internal/program"
	"github.com/loopline/loopline/assemblyline/internal/refs"
	"github.com/loopline/loopline/assemblyline/internal/review"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
)

// gatherer gives each group the values that the run's entries have given it, and takes away the others if the judge allows.
type gatherer struct {
	*round
	// doomed has the entries that the prunes will delete if they are allowed to.
	doomed map[leavers.Ref]bool
	// linked has the groups by their numbers in the roster, and all those that the targets have.
	linked, all []*gathered
	// doubtful has the values that refer to entries which a prune may delete.
	doubtful []doubtfulValue
}

// gathered is one entry of a step that gathers.
type gathered struct {
	scope leavers.Scope
	// link is nil if no entry has linked to it, and id is what the link found then.
	link    connector.Link
	id      string
	isAdded bool
	record  connector.Record
	ref     leavers.Ref
	// given and differences are by the item's index. The differences are nil until they are needed.
	given       []gather.Values
	differences []gather.Difference
	// refersToNew means that a dry run has given it a stand-in for the key of a new entry.
	refersToNew bool
	// sameAs is set if another link has led to the group too.
	sameAs *gathered
}

type doubtfulValue struct {
	group *gathered
	index int
	found refs.Found
	link  connector.Link
	from  refs.Origin
}

// proposals works out what each group is to gain and lose, and returns a proposal for each item's removals.
func (g *gatherer) proposals(ctx context.Context) (proposals []proposal, err error) {
	if !g.line.Supplied.Gathers {
		return nil, nil
	}
	journal := &g.supplies.gathered
	// The groups are about to be read anew, so what the cycles have kept of them can go.
	g.gate.Lookups.Forget()
	for _, s := range g.line.Inferrers {
		if supplier := g.steps[s.ID].supplier; supplier != nil {
			clear(supplier.groups)
		}
		if s.Supplied.Gathers && s.Params == nil {
			journal.Number(leavers.Scope{Step: s})
		}
	}
	byScope := make([][]*gathered, len(journal.Scopes()))
	for _, linked := range g.supplies.roster.All() {
		t := newGathered(journal.Scopes()[linked.Scope])
		t.link, t.id, t.isAdded = linked.By, linked.ID, linked.IsAdded
		g.linked, byScope[linked.Scope] = append(g.linked, t), append(byScope[linked.Scope], t)
	}
	err = g.apart(ctx, g.line.Root, false, func() error { return errs.Fatal(g.takeAll(ctx)) })
	known := map[*program.Step]map[leavers.Ref]*gathered{}
	for i := 0; err == nil && i < len(byScope); i++ {
		if scope := journal.Scopes()[i]; scope.Step.Supplied.Gathers {
			if known[scope.Step] == nil {
				known[scope.Step] = map[leavers.Ref]*gathered{}
			}
			err = g.followUp.within(ctx, scope, nil, func(s *supplier) error { return errs.Fatal(g.survey(ctx, s, byScope[i], known[scope.Step])) })
		}
	}
	for _, s := range g.line.Inferrers {
		if err == nil && s.Supplied.Members != nil {
			err = g.spareFailedMembers(ctx, s)
		}
		for i := 0; s.Supplied.Gathers && i < len(s.Map.Items); i++ {
			if s.Map.Items[i].Gather == nil {
				continue
			}
			proposals = append(proposals, &removals{g, s, i})
			if err == nil {
				err = g.followSpared(ctx, s, i)
			}
		}
	}
	return proposals, err
}

func (g *gatherer) groupsOf(step *program.Step) []*gathered {
	return slices.DeleteFunc(slices.Clone(g.all), func(t *gathered) bool { return t.scope.Step != step })
}

func (g *gatherer) takeAll(ctx context.Context) error {
	journal := &g.supplies.gathered
	return journal.Visit(false, func(note *refs.Visited) error {
		scope := journal.Scopes()[note.Scope]
		g.at = scope.Step
		conn, err := g.connections().openWith(ctx, scope.Step, scope.Params)
		if err == nil {
			err = g.take(ctx, operation{g.fiber, scope.Step, conn}.supplier(), note.Note)
		}
		return g.blame(scope.Step, errs.Fatal(err))
	})
}

// take adds one entry's values to its group.
func (g *gatherer) take(ctx context.Context, s *supplier, note *refs.Note) error {
	to, item := g.linked[note.Group], s.step.Map.Items[note.Item]
	give := to.given[note.Item].Give
	if note.Failed {
		give = to.given[note.Item].Spare
	}
	give(note.Value)
	for _, link := range note.Sought.Links {
		source, err := s.refSource(ctx, note.Item)
		if err != nil {
			return about(item, err)
		}
		found, ok, err := source.Find(ctx, link, true)
		several, isSeveral := errors.AsType[*refs.Several](err)
		switch {
		case isSeveral:
			to.given[note.Item].Spare(entry.List(several.Values...))
			err = about(item, err)
		case err != nil:
			return about(item, err)
		case !ok && !item.Ref.SkipsMissing:
			err = referents{missing: link}.nobody(item)
		case found.IsNew:
			to.refersToNew = true
			found.Value = review.NewKey(link)
		case ok && !found.Value.IsEmpty():
			found.Value, err = item.Finish(s.scope, found.Value)
		}
		if err == nil && !g.doomed[found.Entry] {
			give(found.Value)
			continue
		}
		from, unreadable := note.Origin()
		switch {
		case unreadable != nil:
			return unreadable
		case note.Failed:
		case err != nil:
			g.followUp.unresolved(s.step, from, err)
		default:
			g.doubtful = append(g.doubtful, doubtfulValue{to, note.Item, found, link, from})
		}
	}
	return nil
}

func newGathered(scope leavers.Scope) *gathered {
	return &gathered{scope: scope, given: make([]gather.Values, len(scope.Step.Map.Items))}
}

// survey reads one scope's groups, and finds the linked ones among them. known has those of the step's other scopes.
func (g *gatherer) survey(ctx context.Context, s *supplier, linked []*gathered, known map[leavers.Ref]*gathered) error {
	enter := func(record connector.Record) *gathered {
		ref := leavers.RefTo(s.conn.System(), record.ID)
		if known[ref] == nil {
			known[ref] = newGathered(leavers.Scope{Step: s.step, Params: s.conn.Params})
			known[ref].record, known[ref].ref, g.all = record, ref, append(g.all, known[ref])
		}
		return known[ref]
	}
	byKey := map[string][]*gathered{}
	if tree := s.conn.Tree(); g.judge.Precheck(s.step).Allowed {
		err := g.gate.Scan(ctx, s.conn, func(record connector.Record) error {
			if tree != nil && record.ID == tree.Base() {
				return nil
			}
			scanned := enter(record)
			for _, key := range s.conn.Rules.EntryKeys(ctx, s.step.Link.Attributes, record.Entry) {
				byKey[key] = append(byKey[key], scanned)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	for _, l := range linked {
		if matches := byKey[s.groupName(ctx, l.link).Link]; len(matches) == 1 && s.step.Link.IsKey {
			l.sameAs = matches[0]
		} else if record, err := s.findHolder(ctx, l.link, l.id); err != nil {
			return err
		} else if record != nil {
			l.sameAs = enter(*record)
		} else {
			continue // its add has been undone, or a later step has deleted it
		}
		l.sameAs.link, l.sameAs.isAdded = l.link, l.sameAs.isAdded || l.isAdded
		l.sameAs.refersToNew = l.sameAs.refersToNew || l.refersToNew
		for i := range l.given {
			l.sameAs.given[i].Join(&l.given[i])
		}
		l.given = nil
	}
	return nil
}

func (t *gathered) difference(ctx context.Context, s *supplier, index int) gather.Difference {
	if t.differences == nil {
		t.differences = make([]gather.Difference, len(t.given))
		for i, item := range s.step.Map.Items {
			if item.Gather != nil {
				t.differences[i] = t.given[i].Compare(t.record.Entry.Get(item.To), item.Gather.Default, s.keyOf(ctx, item))
			}
		}
	}
	return t.differences[index]
}

// write changes the groups, except those among the doomed, who are now certain to be deleted.
func (g *gatherer) write(ctx context.Context, allowed map[*program.Step]bool, doomed map[leavers.Ref]bool) error {
	for _, d := range g.doubtful {
		switch to, item := d.group.sameAs, d.group.scope.Step.Map.Items[d.index]; {
		case !doomed[d.found.Entry] && to != nil:
			to.given[d.index].Give(d.found.Value)
			to.differences = nil
		case doomed[d.found.Entry] && !item.Ref.SkipsMissing:
			g.followUp.unresolved(d.group.scope.Step, d.from, referents{missing: d.link, isDoomed: true}.nobody(item))
		}
	}
	first := true
	for _, t := range g.all {
		if doomed[t.ref] {
			continue
		}
		removes := allowed[t.scope.Step]
		if removes {
			if err := g.beforeDelete(ctx, first); err != nil {
				return err
			}
			first = false
		}
		from := refs.Origin{Places: []connector.Place{t.record.Place}}
		if g.showsEntries() {
			from.Entry = t.record.Entry
		}
		if _, err := g.followUp.write(ctx, t.scope, from, func(s *supplier) error { return t.write(ctx, s, removes) }); err != nil {
			return err
		}
	}
	return nil
}

func (t *gathered) write(ctx context.Context, s *supplier, removes bool) error {
	change := connector.Change{Operation: entry.Modify, Target: t.record, Link: t.link}
	for i, item := range s.step.Map.Items {
		if item.Gather == nil {
			continue
		}
		d := t.difference(ctx, s, i)
		values, changes := d.Wanted(item.Gather.Default, removes)
		if !changes {
			continue
		}
		edits, err := s.editsFor(ctx, t.record.Entry, item, asGroupValues(values))
		if err != nil && s.DryRun && item.Ref != nil {
			// The target's rules refuse what stands for a key that it has yet to give.
			edits, err = []connector.Edit{{Name: item.To, Old: t.record.Entry.Get(item.To), New: asGroupValues(values), Added: d.Joining}}, nil
		}
		if err != nil {
			return err
		}
		if t.refersToNew && item.Ref != nil && len(edits) > 0 {
			foresight{s.fiber}.refersToNew(s.step, item.To)
		}
		change.Edits = append(change.Edits, edits...)
	}
	if len(change.Edits) == 0 {
		return nil
	}
	_, err := s.gate.Apply(ctx, s.conn, change)
	return err
}
