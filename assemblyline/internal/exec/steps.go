package exec

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/loopline/loopline/assemblyline/internal/code"
	"github.com/loopline/loopline/assemblyline/internal/delta"
	"github.com/loopline/loopline/assemblyline/internal/mapping"
	"github.com/loopline/loopline/assemblyline/internal/program"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/hooks"
	"github.com/loopline/loopline/internal/move"
)

func (f *fiber) runSteps(ctx context.Context, steps []*program.Step) error {
	for _, s := range steps {
		if err := f.runStep(ctx, s); err != nil {
			return err
		}
	}
	return nil
}

// runStep runs a step, and deals with the errors and jumps that are meant for it.
func (f *fiber) runStep(ctx context.Context, s *program.Step) error {
	outer := f.at
	for {
		f.at = s
		var err error
		if f.Watch.Trace != nil {
			err = f.performTraced(ctx, s)
		} else {
			err = f.perform(ctx, s)
		}
		if err != nil {
			err = f.blame(s, err)
		}
		f.at = outer
		jump := jumpOf(err)
		if jump == nil || jump.Target != s {
			return err
		}
		if jump.Kind == program.Ignore {
			f.noteTrouble(jump)
		}
		if jump.Kind != program.Retry {
			return nil
		}
		if err := f.mayRepeat(jump); err != nil {
			return err
		}
	}
}

func (f *fiber) perform(ctx context.Context, s *program.Step) error {
	switch s.Verb {
	case program.Lookup, program.Add, program.Update, program.Delete, program.Delta, program.Call:
		return f.operate(ctx, s)
	case program.Set:
		return f.mapIntoWork(ctx, s.Map)
	case program.Script:
		return f.runHook(ctx, s.Script)
	case program.If, program.Switch:
		return f.branch(ctx, s)
	case program.Subline:
		return f.callLine(ctx, s)
	case program.Commit:
		return f.commitNow(ctx)
	case program.Respond:
		return f.respond(ctx, s)
	case program.Move:
		return f.move(ctx, s)
	case program.FlowControl:
		return nil // with one thread there is nothing to hand over
	default:
		return f.loop(ctx, s)
	}
}

// hook runs a step's hook, if it has one.
func (f *fiber) hook(ctx context.Context, s *program.Step, point hooks.Point) error {
	if len(s.Hooks) == 0 || s.Hooks[point] == nil {
		return nil
	}
	hook, before := s.Hooks[point], f.workForTrace()
	err := f.runHook(ctx, hook)
	if isFailure(err) && hook.Code != nil && !is[hooks.Signal](err) {
		err = fmt.Errorf("%s: %w", point, err)
	}
	f.trace(s, point, before, err)
	return err
}

func (f *fiber) runHook(ctx context.Context, hook *program.Hook) error {
	if hook.Code == nil {
		return f.runSteps(ctx, hook.Steps)
	}
	if err := f.allow(ctx, hook.Usage.Effects); err != nil {
		return err
	}
	return hook.Code.Run(ctx, f.scope)
}

// allow makes ready for code with those effects, so that batching does not show.
func (f *fiber) allow(ctx context.Context, effects code.Effects) error {
	if effects&code.Opaque != 0 {
		f.forgetLookups()
	}
	if f.window.live && (effects&code.Impure != 0 || effects&code.ChangesVars != 0 && f.window.vars == nil) {
		return f.barrier(ctx)
	}
	return nil
}

func (f *fiber) eval(ctx context.Context, source *mapping.Source) (entry.Value, error) {
	if err := f.allow(ctx, source.Usage.Effects); err != nil {
		return entry.Value{}, err
	}
	return source.Eval(ctx, f.scope, f)
}

// evalMap hands each of a map's results to set.
func (f *fiber) evalMap(ctx context.Context, m *mapping.Map, set func(name string, value entry.Value)) error {
	if err := f.allow(ctx, m.Effects()); err != nil {
		return err
	}
	return m.Each(ctx, f.scope, f, set)
}

func (f *fiber) mapIntoWork(ctx context.Context, m *mapping.Map) error {
	return f.bringMap(ctx, m, func(name string, value entry.Value) { f.scope.Work.Set(name, value) })
}

// bringMap is evalMap for results that go into work.
func (f *fiber) bringMap(ctx context.Context, m *mapping.Map, set func(name string, value entry.Value)) error {
	if err := f.allow(ctx, m.Effects()); err != nil {
		return err
	}
	return m.Bring(ctx, f.scope, f, set)
}

// build makes scope.Conn by an output map.
func (f *fiber) build(ctx context.Context, m *mapping.Map, modify bool) error {
	if err := f.allow(ctx, m.Effects()); err != nil {
		return err
	}
	return m.Build(ctx, f.scope, f, modify)
}

func (f *fiber) branch(ctx context.Context, s *program.Step) error {
	value, err := f.eval(ctx, s.Expr)
	if err != nil {
		return err
	}
	steps, taken := s.Else, "else"
	if s.Verb == program.If && mapping.Truthy(value) {
		steps, taken = s.Body, "then"
	}
	for _, option := range s.Cases {
		if option.Value == value.String() {
			steps, taken = option.Steps, option.Value
			break
		}
	}
	f.traceNote(s, taken)
	return f.runSteps(ctx, steps)
}

// callLine runs another line's Flow on an entry of its own, with that line's variables.
func (f *fiber) callLine(ctx context.Context, s *program.Step) error {
	work, conn, vars := f.scope.Work, f.scope.Conn, f.scope.Vars
	defer func() { f.scope.Work, f.scope.Conn, f.scope.Vars = work, conn, vars }()
	if err := f.build(ctx, s.Map, false); err != nil {
		return err
	}
	var points []hooks.Point
	if f.vars[s.Callee] == nil {
		points = []hooks.Point{hooks.BeforeInitialize, hooks.Prolog}
	}
	inner := f.scope.Conn
	f.scope.Work, f.scope.Vars = inner, f.varsOf(s.Callee)
	f.traceNote(s, "")
	for _, point := range append(points, hooks.StartCycle) {
		if err := f.hook(ctx, s, point); err != nil {
			return err
		}
	}
	if err := f.blame(s, f.runSteps(ctx, s.Body)); err != nil && !jumps(err, program.Leave, s) {
		return err
	}
	f.at, f.scope.Work, f.scope.Conn, f.scope.Vars = s, work, inner, vars
	return f.mapIntoWork(ctx, s.Reply)
}

func (f *fiber) respond(ctx context.Context, s *program.Step) error {
	conn := f.scope.Conn
	defer func() { f.scope.Conn = conn }()
	if err := f.build(ctx, s.Map, false); err != nil {
		return err
	}
	answer := f.scope.Conn
	if f.CheckAnswer != nil {
		if err := f.CheckAnswer(answer); err != nil {
			return err
		}
	}
	// A skipped request is answered too; a failed one is not.
	f.journal = append(f.journal, effect{lasting: true, done: func() error {
		f.watcher.mu.Lock()
		defer f.watcher.mu.Unlock()
		f.answer = answer
		return nil
	}})
	return nil
}

func (f *fiber) move(ctx context.Context, s *program.Step) error {
	var paths []string
	for _, source := range []*mapping.Source{s.Expr, s.Second} {
		path, err := f.eval(ctx, source)
		if err != nil {
			return err
		}
		if path.IsEmpty() || path.Len() > 1 {
			return errors.New("from and to must each give one path")
		}
		paths = append(paths, f.env(s, nil).Path(path.String()))
	}
	// A missing file fails the cycle while that can be undone, unless an earlier move or the end of the run may yet bring it.
	if f.DryRun {
		f.scope.Logger.Info(fmt.Sprintf("%s would move %s to %s", s.Label, paths[0], paths[1]))
	} else if _, err := os.Lstat(paths[0]); errors.Is(err, fs.ErrNotExist) && !f.movedTo.Has(delta.FingerprintOf("", paths[0])) && !f.resources.Pending() {
		return fmt.Errorf("from: there is no file %s", paths[0])
	}
	f.movedTo.Add(delta.FingerprintOf("", paths[1]))
	owner := f.owner()
	f.journal = append(f.journal, effect{done: func() error {
		owner.ledger.Then(func() error {
			if err := move.Replace(paths[0], paths[1]); err != nil {
				return fmt.Errorf("%s: %w", s.Label, err)
			}
			return nil
		})
		return nil
	}})
	return nil
}
