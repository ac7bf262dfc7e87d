package exec

import (
	"context"
	"errors"

	"github.com/loopline/loopline/assemblyline/internal/mapping"
	"github.com/loopline/loopline/assemblyline/internal/program"
	"github.com/loopline/loopline/assemblyline/internal/unit"
	"github.com/loopline/loopline/hooks"
)

func set(ctx context.Context, f *fiber, s *program.Step) error { return f.mapIntoWork(ctx, s.Map) }

func script(ctx context.Context, f *fiber, s *program.Step) error { return f.runHook(ctx, s.Script) }

func commit(ctx context.Context, f *fiber, _ *program.Step) error { return f.cycle.commitNow(ctx) }

// flowControl is only reached in a run with one thread, which has nothing to hand over.
func flowControl(context.Context, *fiber, *program.Step) error { return nil }

func branch(ctx context.Context, f *fiber, s *program.Step) error {
	value, err := f.eval(ctx, s.Expr)
	if err != nil {
		return err
	}
	steps, taken, err := s.Choose(value)
	if err != nil {
		return err
	}
	tracer{f}.note(s, taken)
	return f.runSteps(ctx, steps)
}

// callLine runs another line's Flow on an entry of its own, with that line's variables.
func callLine(ctx context.Context, f *fiber, s *program.Step) error {
	work, conn, vars := f.scope.Work, f.scope.Conn, f.scope.Vars
	defer func() { f.scope.Work, f.scope.Conn, f.scope.Vars = work, conn, vars }()
	if err := f.build(ctx, s.Map, false); err != nil {
		return err
	}
	var points []hooks.Point
	if f.vars[s.Callee] == nil {
		points = []hooks.Point{hooks.BeforeInitialize, hooks.Prolog}
	}
	cycleSecrets{f}.look() // the called line sees neither this work nor these variables
	inner := f.scope.Conn
	f.scope.Work, f.scope.Vars = inner, f.vars.Of(s.Callee)
	tracer{f}.note(s, "")
	for _, point := range append(points, hooks.StartCycle) {
		if err := f.hook(ctx, s, point); err != nil {
			return err
		}
	}
	if err := f.blame(s, f.runSteps(ctx, s.Body)); err != nil && !jumps(err, program.Leave, s) {
		return err
	}
	cycleSecrets{f}.look()
	f.at, f.scope.Work, f.scope.Conn, f.scope.Vars = s, work, inner, vars
	return f.mapIntoWork(ctx, s.Reply)
}

func respond(ctx context.Context, f *fiber, s *program.Step) error {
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
	// A skipped request is answered too; a failed run's answer is dropped.
	f.gate.Unit.Then(unit.Effect{Survives: unit.Everything, Done: func(*unit.Unit) error {
		f.answer.Store(answer)
		return nil
	}})
	return nil
}

func move(ctx context.Context, f *fiber, s *program.Step) error {
	var paths []string
	for _, source := range []*mapping.Source{s.Expr, s.Second} {
		path, err := f.eval(ctx, source)
		if err != nil {
			return err
		}
		if path.IsEmpty() || path.Len() > 1 {
			return errors.New("from and to must each give one path")
		}
		paths = append(paths, path.At(0).String())
	}
	return f.gate.Mover.Move(ctx, s, paths[0], paths[1])
}
