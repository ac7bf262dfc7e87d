package exec

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/loopline/loopline/assemblyline/internal/errs"
	"github.com/loopline/loopline/assemblyline/internal/gate"
	"github.com/loopline/loopline/assemblyline/internal/program"
	"github.com/loopline/loopline/assemblyline/internal/unit"
	"github.com/loopline/loopline/assemblyline/internal/variables"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/hooks"
)

// parallelLoop is one visit of a parallelForEach.
type parallelLoop struct {
	loop
	items []entry.Value
	// start is the variables that each element starts from.
	start   variables.Set
	results []entry.Value
	next    atomic.Int64
	// cancel stops the other elements. Its first cause is what the loop ends with.
	cancel context.CancelCauseFunc
}

func (l loop) parallelForEach(ctx context.Context) (complete bool, err error) {
	s := l.step
	items, err := listOf(ctx, l.fiber, s, true)
	if err != nil {
		return false, err
	}
	complete = true
	if limit, stops := l.limit(); limit > 0 && len(items) > limit {
		if !stops {
			return false, l.overLimit()
		}
		items, complete = items[:limit], false
	}
	p := &parallelLoop{loop: l, items: items, start: l.vars.Clone(), results: make([]entry.Value, len(items))}
	if err = p.runAll(ctx); err != nil && !jumps(err, program.Leave, s) {
		return false, err
	}
	if results := entry.Array(p.results...); s.Loop.TargetIsVar {
		l.scope.Vars.Set(s.Loop.Target, results)
	} else {
		l.scope.Work.Set(s.Loop.Target, results)
	}
	return complete && err == nil, err
}

func (p *parallelLoop) runAll(ctx context.Context) error {
	helpers, err := p.helpers(ctx)
	if err != nil {
		return err
	}
	elements, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	p.cancel = cancel
	var running sync.WaitGroup
	for _, helper := range helpers {
		running.Go(func() { p.work(elements, loop{helper, p.step}) })
	}
	running.Wait()
	for _, helper := range helpers {
		err = errs.First(err, p.join(helper))
	}
	return errs.First(err, ctx.Err(), context.Cause(elements))
}

// helpers returns the fibers for this visit. They keep their connections and scripts from one visit to the next.
func (p *parallelLoop) helpers(ctx context.Context) ([]*fiber, error) {
	state, count := &p.steps[p.step.ID], min(p.step.Loop.Concurrency, len(p.items))
	isInside := func(s *program.Step) bool {
		return s.Enclosing(func(outer *program.Step) bool { return outer == p.step }) != nil
	}
	if p.Preview || p.drawsInOrder(isInside) {
		count = min(count, 1)
	}
	for len(state.helpers) < count {
		state.helpers = append(state.helpers, p.newFiber(p.gate.Unit.Transactions(), &hooks.Scope{}))
	}
	gates := make([]*gate.Gate, count)
	for i, helper := range state.helpers[:count] {
		gates[i], helper.parent, helper.trail = helper.gate, p.fiber, slices.Clone(p.trail)
		helper.cycle = cycle{fiber: helper, item: p.cycle.item, redoable: p.cycle.redoable, tentative: p.cycle.tentative}
		helper.scope.Fiber, helper.scope.Loop = p.scope.Fiber, cloneFrames(p.scope.Loop)
		helper.scope.Conn, helper.scope.Current = p.scope.Conn.Clone(), p.scope.Current.Clone()
		helper.inCycle.Outer = &p.inCycle
		helper.columns.inherit(&p.columns)
		p.tracker.Fork(helper.tracker)
	}
	return state.helpers[:count], p.gate.Fork(ctx, gates)
}

// join makes what a helper's elements did part of this fiber's work in hand.
func (f *fiber) join(helper *fiber) error {
	helper.parent = nil
	f.inCycle.Remember(helper.inCycle.Forget()...)
	f.tally.Absorb(helper.tally)
	f.tracker.Join(helper.tracker)
	if faults := helper.cycle.faults; faults != nil {
		f.cycle.allFaults().Add(faults.Steps...)
	}
	return f.gate.Join(helper.gate)
}

// work runs elements on one helper until there are none left.
func (p *parallelLoop) work(ctx context.Context, helper loop) {
	frame := helper.enterFrame(p.step, p.step.Loop.ItemName)
	before := helper.gate.Cycle.Irreversible()
	since := before
	for ctx.Err() == nil {
		i := int(p.next.Add(1)) - 1
		if i >= len(p.items) {
			break
		}
		frame.Index, frame.Times, frame.Item = i, i+1, p.items[i]
		helper.vars = p.start.Clone()
		helper.scope.Work, helper.scope.Vars = p.scope.Work.Clone(), helper.vars.Of(p.step.Home)
		helper.gate.Cycle.SetIrreversible(before)
		p.element(ctx, helper, frame)
		since = since || helper.gate.Cycle.Irreversible()
	}
	helper.gate.Cycle.SetIrreversible(since)
}

func (p *parallelLoop) element(ctx context.Context, helper loop, frame *hooks.Loop) {
	s, g := p.step, helper.gate
	defer g.Unit.EndTurn()
	part := g.Parts.Begin()
	_, err := helper.iterate(ctx, func() error {
		own, stop := g.Unit.WithTimeout(ctx, s.Loop.Timeout)
		defer stop()
		helper.at = s
		err := helper.protect(func() error { return p.evaluate(own, helper, frame) })
		if errors.Is(context.Cause(own), unit.ErrTimeout) && !errs.IsFatal(err) {
			return fmt.Errorf("the element took longer than its timeout of %s: %w", s.Loop.Timeout, context.DeadlineExceeded)
		}
		return err
	})
	if failure, ok := errors.AsType[errs.Blamed](err); ok && ctx.Err() != nil && !errs.IsFatal(err) {
		p.uncount(helper.fiber, failure.Step) // it was only cancelled
	}
	if err != nil {
		p.cancel(err)
	}
	if errs.IsFailure(err) {
		// The cycle fails, and then decides what becomes of the rows that the element wrote.
		err = g.Parts.Skip(ctx, part)
	} else {
		err = g.Parts.Keep(part)
	}
	if err != nil {
		p.cancel(err)
	}
}

func (p *parallelLoop) evaluate(ctx context.Context, helper loop, frame *hooks.Loop) (err error) {
	if err = helper.runBody(ctx); err != nil && !jumps(err, program.Continue, p.step) {
		return err
	}
	result := frame.Item
	helper.at = p.step
	if p.step.Second != nil {
		if result, err = helper.eval(ctx, p.step.Second); err != nil {
			return err
		}
	}
	p.results[frame.Index] = result
	return nil
}

func (p *parallelLoop) uncount(helper *fiber, label string) {
	for _, s := range p.line.Steps {
		if counts := helper.counts(s); s.Label == label && counts.Errors > 0 {
			counts.Errors--
		}
	}
}
