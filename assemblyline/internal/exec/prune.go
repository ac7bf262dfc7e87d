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
	"github.com/loopline/loopline/assemblyline/internal/refs"
	"github.com/loopline/loopline/assemblyline/internal/source"
	"github.com/loopline/loopline/connector"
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
	// kept has the leftovers that this run does not delete.
	kept map[leavers.Ref]bool
}

// proposals goes through the targets. A step whose deletes are withheld does so too, to name them.
func (p *pruner) proposals(ctx context.Context) (proposals []proposal, err error) {
	for _, s := range p.line.Inferrers {
		if s.Prune == nil {
			continue
		}
		step := &pruning{step: s, linked: p.judge.Evidence.Linked(s) > 0, retention: newRetention(p.fiber, p.registers[s])}
		p.steps, proposals = append(p.steps, step), append(proposals, step)
		verdict := p.judge.Precheck(s)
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
		step.leftovers = slices.DeleteFunc(step.leftovers, func(l *leftover) bool { return p.census.HasKeptChild(l.ref) })
		step.staying += count - len(step.leftovers)
	}
	return proposals, nil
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
		target, err := p.gate.Conns.Target(ctx, conn)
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
				step.retention.stays(ctx, target, record)
				return nil
			}
			return step.add(ctx, operation{p.fiber, s, conn}, target, &leftover{scope: scope, ref: ref, entry: target.Identify(ctx, record), record: record})
		})
		if err != nil {
			return err
		}
	}
	step.leftovers = append(step.leftovers, step.retention.overdue()...)
	// A child's ID is longer than its parent's, and it must go first.
	slices.SortStableFunc(step.leftovers, func(a, b *leftover) int { return cmp.Compare(len(b.record.ID), len(a.record.ID)) })
	return nil
}

// remove makes the changes of the steps that are allowed to.
func (p *pruner) remove(ctx context.Context, allowed map[*program.Step]bool) error {
	var leftovers []*leftover
	// What a later step writes may refer to what an earlier one does, so it goes first.
	for _, step := range slices.Backward(p.steps) {
		if allowed[step.step] {
			step.retention.update(step)
			leftovers = append(leftovers, step.leftovers...)
		}
	}
	p.noteKept(allowed)
	defer func() {
		for _, l := range leftovers {
			l.retained.withdraw(p.fiber)
		}
	}()
	p.gone, p.edited = map[leavers.Ref]bool{}, map[leavers.Ref][]string{}
	return inWorkingOrder(leftovers, func(leftovers []*leftover, tentative bool) (waiting []*leftover, err error) {
		for i, l := range leftovers {
			if err := errs.First(p.announce(ctx, leftovers[i:]), p.beforeDelete(ctx, i == 0)); err != nil {
				return nil, err
			}
			if err := p.prune(ctx, l, tentative); errors.Is(err, errPostponed) {
				waiting = append(waiting, l)
			} else if err != nil {
				return nil, err
			}
			p.gate.Unit.Group.Add()
			if err := errs.First(p.gate.Parts.Settle(), p.commitIfDue(ctx)); err != nil {
				return nil, err
			}
		}
		return waiting, nil
	})
}

func (p *pruner) noteKept(allowed map[*program.Step]bool) {
	p.kept = map[leavers.Ref]bool{}
	for _, step := range p.steps {
		for _, ref := range step.marked {
			p.kept[ref] = true
		}
		for _, l := range step.leftovers {
			p.kept[l.ref] = l.marked != nil || !allowed[step.step]
		}
	}
}

// announce records the next marks in the state before they are made, unless the first leftover's is there already.
func (p *pruner) announce(ctx context.Context, next []*leftover) error {
	isNews := func(l *leftover) bool { return l.retained != nil && l.marked != nil && !l.retained.announced }
	if !isNews(next[0]) {
		return nil
	}
	for _, l := range next[:min(len(next), marksAhead)] {
		if isNews(l) {
			l.retained.announce(p.fiber)
		}
	}
	return p.commit(ctx)
}

// prune makes one change, which fails alone as a cycle does.
func (p *pruner) prune(ctx context.Context, l *leftover, tentative bool) error {
	// Each step has worked out its change from the entry as it was.
	outdated := slices.ContainsFunc(l.edits, func(edit connector.Edit) bool { return code.HasName(p.edited[l.ref], edit.Name) })
	if p.gone[l.ref] || outdated || !p.claims.Of(l.entry).IsFree() {
		return nil
	}
	s, isHidden := l.scope.Step, false
	err := p.apart(ctx, s, tentative, func() error {
		p.at, p.trail = s, append(p.trail, spot{place: l.record.Place})
		p.scope.Current, p.scope.Conn = l.record.Entry, nil
		conn, err := p.connections().openWith(ctx, s, l.scope.Params)
		if o := (operation{p.fiber, s, conn}); err == nil && l.marked != nil {
			isHidden, err = p.mark(ctx, o, l)
		} else if err == nil {
			err = p.delete(ctx, o, l)
		}
		return p.offer(ctx, s, err)
	})
	if errors.Is(err, errPostponed) {
		return err
	}
	if isHidden && err == nil {
		// The failure is counted last, so that it holds back no other leaver.
		from := refs.Origin{Places: []connector.Place{l.record.Place}, Entry: l.record.Entry}
		p.followUp.failures = append(p.followUp.failures, lateFailure{s, from, errHidden})
	}
	p.gone[l.ref] = p.gone[l.ref] || l.marked == nil
	if errs.IsFailure(err) && ctx.Err() == nil {
		p.cycle.item = &source.Item{Arrival: source.Arrival{Record: l.record}}
		return p.cycle.record(err, true)
	}
	return err
}

// delete deletes a leftover, unless it holds an entry that stays.
func (p *pruner) delete(ctx context.Context, o operation, l *leftover) error {
	below, err := o.gate.Below(ctx, o.conn, l.record)
	if err != nil {
		return err
	}
	target, err := o.gate.Conns.Target(ctx, o.conn)
	if err != nil {
		return err
	}
	for _, inner := range below {
		if p.kept[target.Ref(inner.ID)] || !p.claims.Of(target.Identify(ctx, inner)).IsFree() {
			o.scope.Logger.Info(fmt.Sprintf("%s: %s stays, because it holds %s", o.step.Label, l.record.Place, inner.Place))
			return nil
		}
	}
	if err := o.remove(ctx, nil, l.record, below); err != nil {
		return err
	}
	for _, inner := range below {
		p.gone[target.Ref(inner.ID)] = true
	}
	l.retained.deleted(o)
	return nil
}

// mark is prune.set. If the entry cannot be moved, the other changes are still made, so that its account is disabled.
func (p *pruner) mark(ctx context.Context, o operation, l *leftover) (isHidden bool, err error) {
	o.scope.Work, o.scope.Conn = l.record.Entry.Clone(), l.marked
	if err := o.hook(ctx, o.step, hooks.BeforeModify); err != nil {
		return false, err
	}
	edits, refusal := p.modify(ctx, o, l)
	if at := slices.IndexFunc(edits, func(edit connector.Edit) bool { return o.conn.Renames(ctx, edit) }); refusal != nil {
		if at < 0 || !o.mayHandle(ctx, refusal) || errs.Is[*connector.InDoubt](refusal) || o.conn.Undoable() {
			return false, refusal
		}
		o.scope.Conn.Remove(edits[at].Name)
		if edits, err = p.modify(ctx, o, l); err != nil {
			return false, errors.Join(refusal, err)
		}
	}
	if len(edits) == 0 {
		return false, refusal
	}
	if isHidden, err = l.retained.isHidden(ctx, o); err != nil {
		return false, err
	}
	return isHidden, errs.First(o.hook(ctx, o.step, hooks.AfterModify), refusal)
}

// modify gives a leftover the values of scope.Conn, and returns the edits that it has tried.
func (p *pruner) modify(ctx context.Context, o operation, l *leftover) ([]connector.Edit, error) {
	change, err := o.compare(ctx, o.step.Prune.Set.Policy, l.record)
	if err != nil || len(change.Edits) == 0 {
		return nil, err
	}
	result, err := o.gate.Apply(ctx, o.conn, change)
	l.retained.tried(o, change.Edits, err)
	if err == nil {
		p.gone[l.ref] = result.ID != l.record.ID
		for _, edit := range change.Edits {
			p.edited[l.ref] = append(p.edited[l.ref], edit.Name)
		}
	}
	return change.Edits, err
}

// doomed returns the entries that the picked steps are about to delete, if the line has map items that need to know.
func (p *pruner) doomed(picked func(*program.Step) bool) map[leavers.Ref]bool {
	doomed := map[leavers.Ref]bool{}
	for _, step := range p.steps {
		if !picked(step.step) || !p.line.Supplied.Refers && !p.line.Supplied.Gathers {
			continue
		}
		for _, l := range step.leftovers {
			if l.marked == nil {
				doomed[l.ref] = true
			}
		}
	}
	return doomed
}
