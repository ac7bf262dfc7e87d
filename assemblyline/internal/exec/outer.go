package exec

import (
	"context"
	"slices"
	"sync"

	"github.com/loopline/loopline/assemblyline/internal/program"
	"github.com/loopline/loopline/assemblyline/internal/source"
	"github.com/loopline/loopline/assemblyline/internal/unit"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/hooks"
	"github.com/loopline/loopline/internal/scripting"
	"github.com/loopline/loopline/internal/scripting/rawvars"
)

// A loop's inferred deletes are made after all feeds and loops, so that someone who moves from one file to the next stays. Each
// is then a cycle of its own, which runs the loop's steps under what the loop came under.

// endedReadings has the passes that came to their end in cycles that were kept. It is safe for concurrent use.
type endedReadings struct {
	mu  sync.Mutex
	all []*source.Reading
	// set has the variables that each loop has been seen to change, such as counters. Those go on from their latest values.
	set map[loopVariable]bool
}

type loopVariable struct {
	loop *program.Step
	name string
}

func (e *endedReadings) add(r *source.Reading) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.all = append(e.all, r)
}

func (e *endedReadings) take() []*source.Reading {
	e.mu.Lock()
	defer e.mu.Unlock()
	all := e.all
	e.all = nil
	return all
}

// noteSet notes the variables that a loop has changed from what they were before.
func (e *endedReadings) noteSet(loop *program.Step, before map[string]entry.Value, now *hooks.Vars) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for name, value := range scalars(now) {
		if was, existed := before[name]; !existed || !was.Equal(value) {
			if e.set == nil {
				e.set = map[loopVariable]bool{}
			}
			e.set[loopVariable{loop, name}] = true
		}
	}
}

func (e *endedReadings) sets(loop *program.Step, name string) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.set[loopVariable{loop, name}] || slices.Contains(loop.Inner.VarsSet(), name)
}

// scalars returns the variables that hold one plain value. They are cheap to keep, and a Go function may read any of them.
func scalars(vars *hooks.Vars) map[string]entry.Value {
	values := map[string]entry.Value{}
	for _, name := range vars.Names() {
		if variable, _ := rawvars.Of(vars).Load(name); variable.Object == nil && variable.Value.Kind() < entry.KindNested {
			values[name] = variable.Value
		}
	}
	return values
}

// putOffDeletes saves the work entry, variables and frames around a loop whose pass has ended, for its inferred deletes to run
// with.
func putOffDeletes(c *connectorLoop) {
	r := c.reading
	hasDeletes := r.Inferred != nil || c.step.Snapshot.Deletes && r.Delta.MayLackKeys()
	if !hasDeletes && r.Delta.Before() == 0 {
		return // it counts for no share, and has no row that may have to be offered again
	}
	outer := &source.Outer{Work: c.scope.Work.Clone(), Loop: cloneFrames(c.frame), Vars: map[string]scripting.Variable{}, Places: c.trail.places()}
	if it := c.cycle.item; it != nil && c.showsEntries() {
		outer.Fed = it.Unmapped()
	}
	for name, value := range scalars(c.scope.Vars) {
		outer.Vars[name] = scripting.Variable{Value: value}
	}
	for _, name := range c.step.OuterVars {
		if variable, exists := rawvars.Of(c.scope.Vars).Load(name); exists {
			outer.Vars[name] = detach(variable)
		}
	}
	if hasDeletes {
		c.units.AwaitDeletes()
		for _, row := range c.tracker.Rows() {
			row.Wait()
			outer.Waiting = append(outer.Waiting, row.Change)
		}
	}
	ended, kept := &c.ended, &source.Reading{Step: r.Step, Position: r.Position, Delta: r.Delta, Columns: r.Columns, Inferred: r.Inferred, Outer: outer}
	c.gate.Unit.Then(unit.Effect{Done: func(*unit.Unit) error {
		ended.add(kept)
		return nil
	}})
}

// detach returns a variable's present content, in a form that any fiber can take up.
func detach(variable scripting.Variable) scripting.Variable {
	if variable.Object != nil {
		variable.Object = variable.Object.Copy()
	}
	variable.Value = variable.Value.Clone()
	return variable
}

func cloneFrames(frame *hooks.Loop) *hooks.Loop {
	if frame == nil {
		return nil
	}
	clone := *frame
	clone.Item, clone.Outer = frame.Item.Clone(), cloneFrames(frame.Outer)
	return &clone
}

// lateIteration is the flow of an item that a loop passes on after its pass has ended.
func lateIteration(ctx context.Context, c *cycle) error {
	f, it := c.fiber, c.item
	s, outer := it.From.Step, it.From.Outer
	defer enterOuter(f, s, outer)()
	f.trail = f.trail[:0]
	for _, place := range outer.Places {
		f.trail = append(f.trail, spot{place: place})
	}
	f.trail, f.at = append(f.trail, spot{place: it.Place, record: it.Entry}), s
	l := &connectorLoop{loop: loop{f, s}, reading: it.From}
	isReady, err := true, error(nil)
	if it.IsRecalled() {
		f.take(it)
		f.scope.Conn = it.Entry.Clone()
		l.values.tag(f.scope.Work, it.Entry)
		for name, value := range it.Entry.All() {
			f.scope.Work.Set(name, value.Clone())
		}
	} else {
		isReady, err = intake{f, it, l}.receive(ctx)
	}
	if isReady {
		outer.Loop.Index = outer.Loop.Times
		outer.Loop.Times++
		err = f.blame(s, l.runBody(ctx))
	}
	if jump := jumpOf(err); jump != nil && !jumps(err, program.Continue, s) {
		outer.Left = true
	}
	return err
}

// enterOuter puts what [putOffDeletes] saved into the scope, and returns the function that takes it out again.
func enterOuter(f *fiber, s *program.Step, outer *source.Outer) (leave func()) {
	scope := f.scope
	vars, frame := scope.Vars, scope.Loop
	scope.Work, scope.Conn, scope.Current, scope.Loop, scope.Vars = outer.Work.Clone(), nil, nil, outer.Loop, f.vars.Of(s.Home)
	hidden := shadow{vars: scope.Vars}
	for name, variable := range outer.Vars {
		if slices.Contains(s.OuterVars, name) || !f.ended.sets(s, name) {
			hidden.set(name, detach(variable))
		}
	}
	before := scalars(scope.Vars)
	return func() {
		f.ended.noteSet(s, before, scope.Vars)
		hidden.hidden = slices.DeleteFunc(hidden.hidden, func(v hiddenVariable) bool {
			return !slices.Contains(s.OuterVars, v.name) && f.ended.sets(s, v.name)
		})
		hidden.restore()
		scope.Vars, scope.Loop = vars, frame
	}
}
