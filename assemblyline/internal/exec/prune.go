package exec

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/loopline/loopline/assemblyline/internal/code"
	"github.com/loopline/loopline/assemblyline/internal/errs"
	"github.com/loopline/loopline/assemblyline/internal/leavers"
	"github.com/loopline/loopline/assemblyline/internal/program"
	"github.com/loopline/loopline/assemblyline/internal/source"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/hooks"
)

// pruner finds the entries that nobody claims in the scopes of the pruning steps, and deletes or marks them.
type pruner struct {
	*round
	census leavers.Census
	steps  []*pruning
	// gone and edited say what has been done so far, since several steps may reach one entry.
	gone   map[leavers.Ref]bool
	edited map[leavers.Ref][]string
}

// pruning is the motion of one pruning step.
type pruning struct {
	step      *program.Step
	leftovers []*leftover
	// staying counts the entries that stay, and were there before the run.
	staying int
	linked  bool
}

// leftover is an entry that nobody claims.
type leftover struct {
	scope  leavers.Scope
	ref    leavers.Ref
	entry  leavers.Entry
	record connector.Record
	// marked is what prune.set gives it, and edits how that differs.
	marked *entry.Entry
	edits  []connector.Edit
}

// motions goes through the targets. A step whose deletes are withheld does so too, to name them.
func (p *pruner) motions(ctx context.Context) (motions []motion, err error) {
	for _, s := range p.line.Inferrers {
		if s.Prune == nil {
			continue
		}
		step := &pruning{step: s, linked: p.judge.Evidence.Linked(s) > 0}
		p.steps, motions = append(p.steps, step), append(motions, step)
		verdict := p.judge.Hear(s)
		if verdict.Limited {
			continue
		}
		if err := p.loadClaims(ctx); err != nil {
			return nil, err
		}
		p.census.Claims, p.at = p.claims, s
		err := p.apart(ctx, s, false, func() error {
			err := p.survey(ctx, step)
			if !verdict.Allowed && p.mayHandle(ctx, err) {
				step.leftovers = nil
				p.Logger.Debug("the withheld deletes cannot be named", "step", s.Label, "cause", err)
				return nil
			}
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	// A later step may have found an entry that stays inside one of an earlier step's leftovers.
	for _, step := range p.steps {
		count := len(step.leftovers)
		step.leftovers = slices.DeleteFunc(step.leftovers, func(l *leftover) bool { return p.census.Holds(l.ref) })
		step.staying += count - len(step.leftovers)
	}
	return motions, nil
}

func (p *pruner) survey(ctx context.Context, step *pruning) error {
	s := step.step
	if s.Params == nil {
		p.gates.Book.Visit(leavers.Scope{Step: s})
	}
	seen := map[leavers.Ref]bool{}
	for _, scope := range p.gates.Book.Scopes(s) {
		conn, err := p.connections().openWith(ctx, s, scope.Params)
		if err != nil {
			return err
		}
		target, err := p.gate.Target(ctx, conn)
		if err != nil {
			return err
		}
		tree := conn.Tree()
		p.census.Begin(target, tree)
		err = p.gate.Scan(ctx, conn, func(record connector.Record) error {
			status, ref := p.census.Count(ctx, target, tree, record), target.Ref(record.ID)
			if status == leavers.Uncounted || seen[ref] {
				return nil
			}
			if s.Params != nil {
				seen[ref] = true // scopes may overlap
			}
			if status == leavers.Claimed {
				step.staying++
				return nil
			}
			return step.add(ctx, operation{p.fiber, s, conn}, &leftover{scope: scope, ref: ref, entry: target.Identify(ctx, record), record: record})
		})
		if err != nil {
			return err
		}
	}
	// A child's ID is longer than its parent's, and it must go first.
	slices.SortStableFunc(step.leftovers, func(a, b *leftover) int { return cmp.Compare(len(b.record.ID), len(a.record.ID)) })
	return nil
}

// add takes a leftover, unless prune.set has marked it already. Such an entry counts on neither side of the guard's share.
func (g *pruning) add(ctx context.Context, o operation, l *leftover) error {
	if set := g.step.Prune.Set; set != nil {
		o.scope.Current, o.scope.Work = l.record.Entry, l.record.Entry.Clone()
		if err := o.build(ctx, set, true); err != nil {
			return fmt.Errorf("prune: %s: %w", l.record.Place, err)
		}
		change, err := o.compare(ctx, set, l.record)
		if err != nil || len(change.Edits) == 0 {
			return err
		}
		l.marked, l.edits = o.scope.Conn, change.Edits
	}
	g.leftovers = append(g.leftovers, l)
	return nil
}

func (g *pruning) summary(context.Context) (leavers.Motion, error) {
	summary := leavers.Motion{Step: g.step, Deletes: len(g.leftovers), Entries: g.staying + len(g.leftovers)}
	if !g.linked {
		summary.Empty = "the source"
	}
	for _, l := range g.leftovers[:min(len(g.leftovers), leavers.MaxExamples)] {
		summary.Examples = append(summary.Examples, l.record.Place.String())
	}
	return summary, nil
}

func (g *pruning) names(_ context.Context, visit func(string)) error {
	for _, l := range g.leftovers {
		visit(l.record.Place.String())
	}
	return nil
}

// remove makes the changes of the steps that are allowed to.
func (p *pruner) remove(ctx context.Context, allowed map[*program.Step]bool) error {
	var leftovers []*leftover
	// What a later step writes may refer to what an earlier one does, so it goes first.
	for _, step := range slices.Backward(p.steps) {
		if allowed[step.step] {
			leftovers = append(leftovers, step.leftovers...)
		}
	}
	p.gone, p.edited = map[leavers.Ref]bool{}, map[leavers.Ref][]string{}
	return inWorkingOrder(leftovers, func(leftovers []*leftover, tentative bool) (waiting []*leftover, err error) {
		for i, l := range leftovers {
			if err := p.beforeDelete(ctx, i == 0); err != nil {
				return nil, err
			}
			if err := p.prune(ctx, l, tentative); errors.Is(err, errPostponed) {
				waiting = append(waiting, l)
			} else if err != nil {
				return nil, err
			}
			p.gate.Unit.Group.Add()
			if err := errs.First(p.gate.Settle(), p.commitIfDue(ctx)); err != nil {
				return nil, err
			}
		}
		return waiting, nil
	})
}

// prune makes one change, which fails alone as a cycle does.
func (p *pruner) prune(ctx context.Context, l *leftover, tentative bool) error {
	// Each step has worked out its change from the entry as it was.
	outdated := slices.ContainsFunc(l.edits, func(edit connector.Edit) bool { return code.HasName(p.edited[l.ref], edit.Name) })
	if p.gone[l.ref] || outdated || !p.claims.Of(l.entry).IsFree() {
		return nil
	}
	s := l.scope.Step
	err := p.apart(ctx, s, tentative, func() error {
		p.at, p.trail = s, append(p.trail, spot{place: l.record.Place})
		p.scope.Current, p.scope.Conn = l.record.Entry, nil
		conn, err := p.connections().openWith(ctx, s, l.scope.Params)
		if o := (operation{p.fiber, s, conn}); err == nil && l.marked != nil {
			err = p.mark(ctx, o, l)
		} else if err == nil {
			err = o.remove(ctx, nil, l.record)
		}
		return p.offer(ctx, s, err)
	})
	if errors.Is(err, errPostponed) {
		return err
	}
	p.gone[l.ref] = p.gone[l.ref] || l.marked == nil
	if errs.IsFailure(err) && ctx.Err() == nil {
		p.cycle.item = &source.Item{Arrival: source.Arrival{Record: l.record}}
		return p.cycle.record(err, true)
	}
	return err
}

// mark is prune.set. If the entry cannot be moved, the other changes are still made, so that its account is disabled.
func (p *pruner) mark(ctx context.Context, o operation, l *leftover) error {
	o.scope.Work, o.scope.Conn = l.record.Entry.Clone(), l.marked
	if err := o.hook(ctx, o.step, hooks.BeforeModify); err != nil {
		return err
	}
	edits, refusal := p.modify(ctx, o, l)
	if at := slices.IndexFunc(edits, func(edit connector.Edit) bool { return o.conn.Renames(ctx, edit) }); refusal != nil {
		if at < 0 || !o.mayHandle(ctx, refusal) || errs.Is[*connector.InDoubt](refusal) || o.conn.Undoable() {
			return refusal
		}
		o.scope.Conn.Remove(edits[at].Name)
		var err error
		if edits, err = p.modify(ctx, o, l); err != nil {
			return errors.Join(refusal, err)
		}
	}
	if len(edits) == 0 {
		return refusal
	}
	return errs.First(o.hook(ctx, o.step, hooks.AfterModify), refusal)
}

// modify gives a leftover the values of scope.Conn, and returns the edits that it has tried.
func (p *pruner) modify(ctx context.Context, o operation, l *leftover) ([]connector.Edit, error) {
	change, err := o.compare(ctx, o.step.Prune.Set, l.record)
	if err != nil || len(change.Edits) == 0 {
		return nil, err
	}
	result, err := o.gate.Apply(ctx, o.conn, change)
	if err == nil {
		p.gone[l.ref] = result.ID != l.record.ID
		for _, edit := range change.Edits {
			p.edited[l.ref] = append(p.edited[l.ref], edit.Name)
		}
	}
	return change.Edits, err
}
