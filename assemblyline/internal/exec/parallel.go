package exec

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/loopline/loopline/assemblyline/internal/program"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/hooks"
)

// parallelLoop is one visit of a parallelForEach.
type parallelLoop struct {
	parent *fiber
	step   *program.Step
	items  []entry.Value
	// vars is what each element starts from.
	vars    map[*program.Home]*hooks.Vars
	home    *program.Home
	results []entry.Value
	next    atomic.Int64
	// cancel stops the other elements. Its first cause is what the loop ends with.
	cancel context.CancelCauseFunc
}

func (f *fiber) parallelForEach(ctx context.Context, s *program.Step) (complete bool, err error) {
	items, err := f.items(ctx, s, true)
	if err = firstOf(err, f.barrier(ctx)); err != nil {
		return false, err
	}
	if err := f.doubtBeforeHandingOver(nil); err != nil {
		return false, err
	}
	complete = true
	if limit, stops := f.limitOf(s); limit > 0 && len(items) > limit {
		if !stops {
			return false, overLimit(s)
		}
		items, complete = items[:limit], false
	}
	p := &parallelLoop{parent: f, step: s, items: items, vars: cloneVars(f.vars), home: s.Home, results: make([]entry.Value, len(items))}
	elements, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	p.cancel = cancel
	helpers := p.helpers()
	var running sync.WaitGroup
	for _, helper := range helpers {
		running.Go(func() { p.work(elements, helper) })
	}
	running.Wait()
	for _, helper := range helpers {
		f.takeOver(helper)
	}
	f.forgetLookups()
	if ctx.Err() != nil {
		return false, ctx.Err()
	}
	if err = context.Cause(elements); err != nil && !jumps(err, program.Leave, s) {
		return false, err
	}
	if results := entry.List(p.results...); s.Loop.TargetIsVar {
		f.scope.Vars.Set(s.Loop.Target, results)
	} else {
		f.scope.Work.Set(s.Loop.Target, results)
	}
	return complete && err == nil, err
}

// helpers returns the fibers for this visit. They keep their connections and scripts from one visit to the next.
func (p *parallelLoop) helpers() []*fiber {
	f, state := p.parent, &p.parent.steps[p.step.ID]
	count := min(p.step.Loop.Concurrency, len(p.items))
	if f.Preview {
		count = min(count, 1)
	}
	for len(state.helpers) < count {
		state.helpers = append(state.helpers, f.newFiber(f.txs, &hooks.Scope{}))
	}
	lock := make(chan struct{}, 1)
	for _, helper := range state.helpers[:count] {
		helper.turn = &turn{parent: f, lock: lock, base: f.depth()}
		helper.this = cycleState{item: f.this.item, redoable: f.this.redoable && !f.this.irreversible}
		helper.trail = slices.Clone(f.trail)
		helper.scope.Fiber, helper.scope.Loop = f.scope.Fiber, cloneFrames(f.scope.Loop)
		helper.scope.Conn, helper.scope.Current = f.scope.Conn.Clone(), f.scope.Current.Clone()
	}
	return state.helpers[:count]
}

func cloneFrames(frame *hooks.Loop) *hooks.Loop {
	if frame == nil {
		return nil
	}
	clone := *frame
	clone.Item, clone.Outer = frame.Item.Clone(), cloneFrames(frame.Outer)
	return &clone
}

// work runs elements on one helper until there are none left.
func (p *parallelLoop) work(ctx context.Context, helper *fiber) {
	frame := helper.enterFrame(p.step, p.step.Loop.ItemName)
	for ctx.Err() == nil {
		i := int(p.next.Add(1)) - 1
		if i >= len(p.items) {
			return
		}
		frame.Index, frame.Times, frame.Item = i, i+1, p.items[i]
		helper.vars = cloneVars(p.vars)
		helper.scope.Work, helper.scope.Vars = p.parent.scope.Work.Clone(), helper.varsOf(p.home)
		p.element(ctx, helper, frame)
	}
}

func (p *parallelLoop) element(ctx context.Context, helper *fiber, frame *hooks.Loop) {
	s := p.step
	part := helper.begin()
	_, err := helper.iterate(ctx, s, func() error {
		own, stop := helper.turn.clock.start(ctx, s.Loop.Timeout)
		defer stop()
		helper.at = s
		err := helper.protect(func() error { return p.evaluate(own, helper, frame) })
		if cause := context.Cause(own); errors.Is(cause, errTimeout) && !is[fatal](err) {
			return fmt.Errorf("the element took longer than its timeout of %s: %w", s.Loop.Timeout, context.DeadlineExceeded)
		}
		return err
	})
	if isFailure(err) && ctx.Err() != nil && !is[fatal](err) {
		// It was only cancelled.
		if failure, ok := errors.AsType[blamed](err); ok {
			helper.uncount(failure.Step)
		}
	}
	if err != nil {
		p.cancel(err)
	}
	end := helper.keep
	if isFailure(err) {
		end = helper.undo
	}
	if ended := end(part); ended != nil {
		p.cancel(ended)
	}
	helper.turn.release()
}

func (p *parallelLoop) evaluate(ctx context.Context, helper *fiber, frame *hooks.Loop) (err error) {
	if err = helper.runBody(ctx, p.step); err != nil && !jumps(err, program.Continue, p.step) {
		return err
	}
	result := frame.Item
	if helper.at = p.step; p.step.Second != nil {
		if result, err = helper.eval(ctx, p.step.Second); err != nil {
			return err
		}
	}
	p.results[frame.Index] = result
	return nil
}

func (f *fiber) uncount(label string) {
	for _, s := range f.line.Steps {
		if s.Label == label && f.tally.steps[s.ID].Errors > 0 {
			f.tally.steps[s.ID].Errors--
		}
	}
}

// takeOver makes what a helper's elements did part of this fiber's work in hand.
func (f *fiber) takeOver(helper *fiber) {
	f.absorb(helper)
	f.levels[len(f.levels)-1].add(helper.levels[0].writes...)
	f.journal = append(f.journal, helper.journal...)
	helper.levels[0].writes, helper.journal = nil, nil
	f.lost = f.lost || helper.lost
	f.this.tainted = f.this.tainted || helper.this.tainted
	f.this.irreversible = f.this.irreversible || helper.this.irreversible
	f.this.found = append(f.this.found, helper.this.found...)
	if helper.this.trouble != nil {
		f.noteTrouble(helper.this.trouble)
	}
}

// owner returns the fiber that commits this one's work.
func (f *fiber) owner() *fiber {
	if f.turn == nil {
		return f
	}
	return f.turn.parent.owner()
}
