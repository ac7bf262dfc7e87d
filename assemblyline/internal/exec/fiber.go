package exec

import (
	"context"
	"fmt"
	"log/slog"

	"github.com/loopline/loopline/assemblyline/internal/code"
	"github.com/loopline/loopline/assemblyline/internal/errs"
	"github.com/loopline/loopline/assemblyline/internal/gate"
	"github.com/loopline/loopline/assemblyline/internal/leavers"
	"github.com/loopline/loopline/assemblyline/internal/mapping"
	"github.com/loopline/loopline/assemblyline/internal/program"
	"github.com/loopline/loopline/assemblyline/internal/source"
	"github.com/loopline/loopline/assemblyline/internal/tally"
	"github.com/loopline/loopline/assemblyline/internal/unit"
	"github.com/loopline/loopline/assemblyline/internal/validate"
	"github.com/loopline/loopline/assemblyline/internal/variables"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/hooks"
	"github.com/loopline/loopline/internal/redact"
	"github.com/loopline/loopline/internal/scripting"
	"github.com/loopline/loopline/internal/textblock"
)

// fiber runs steps and their code on one goroutine. A run has a main one, which reads the feed; one more for each thread of its
// flowControl; and helpers for the elements of each parallel loop, which share their parent's transactions.
type fiber struct {
	*run
	scope   *hooks.Scope
	vars    variables.Set
	gate    *gate.Gate
	tally   *tally.Meter
	tracker *leavers.Tracker
	steps   []stepState
	columns columnCheck

	// at is the step in hand, and trail the entry of the feed and of each loop around it.
	at    *program.Step
	trail trail
	cycle cycle
	// inCycle has the secrets of the cycle in hand; see [cycleSecrets].
	inCycle redact.Secrets
	// parent is set while the fiber helps with a parallel loop.
	parent *fiber
}

// stepState is what a fiber keeps for one step between its uses.
type stepState struct {
	// reading is where a loop with init: none stopped.
	reading *source.Reading
	helpers []*fiber
	// latest is the last pass that gave a loop an entry.
	latest *source.Reading
	// fewHave gives, for an attribute, the connection whose target was found to have hardly any values for it.
	fewHave map[string]*gate.Conn
	// seen has the values that must be unique within this visit of the step's loop.
	seen *validate.Seen
	// traced is the connection of which the trace has said whether it batches.
	traced   *gate.Conn
	supplier *supplier
	// referable is the connection that [operation.learnReference] has already asked.
	referable *gate.Conn
	// simulated is the entry that the step last came to, if only a plan's dry run has it. unforeseen names the attributes of the
	// step's next write that refer to such entries by their keys.
	simulated  *entry.Entry
	unforeseen []string
	// row is the entry that an add builds anew for each write, where its target only borrows it.
	row entry.Entry
}

func (r *run) newFiber(txs *unit.Transactions, scope *hooks.Scope) *fiber {
	f := &fiber{
		run: r, scope: scope, vars: variables.Set{}, tally: tally.NewMeter(r.line, r.progress), tracker: leavers.NewTracker(r.line, r.gates.Book),
		steps: make([]stepState, len(r.line.Steps)), at: r.line.Root,
	}
	f.tracker.WorkOutLink = f.workOutLink
	u := r.units.New(txs)
	u.Group = unit.Group{Every: r.line.CommitEvery, Within: r.line.CommitAfter}
	f.gate = r.gates.New(u, f.tally.Tally, f.tracker, f.trail.source)
	f.inCycle.Outer, f.gate.Secrets = &r.lineSecrets, cycleSecrets{f}.all
	f.gate.Plan.Unshown = foresight{f}.unshown
	logger := slog.New(redact.Handler(f.gate.Window.Handler(r.log), cycleSecrets{f}.all))
	*scope = hooks.Scope{
		Logger: logger, Stdout: scriptOutput{f}, Commit: f.cycle.commitNow, DryRun: r.gates.Env.DryRun,
		Engine: scripting.State{Runtime: scope.Engine.Runtime, Texts: new(textblock.Block), Settle: f.settle},
	}
	f.cycle.fiber = f
	f.columns = columnCheck{fiber: f, sources: make([]sourceColumns, len(r.line.Steps)), version: 1}
	return f
}

// scriptOutput is the standard output that scripts see. What they print cannot be taken back.
type scriptOutput struct{ f *fiber }

func (o scriptOutput) Write(p []byte) (int, error) {
	o.f.gate.Cycle.NoRedo()
	return o.f.out.Write(p)
}

func (f *fiber) closeRuntime() {
	if f.scope.Engine.Runtime != nil {
		f.scope.Engine.Runtime.Close()
		f.scope.Engine.Runtime = nil
	}
}

func (f *fiber) counts(s *program.Step) *tally.Step { return &f.tally.Steps[s.ID] }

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
		f.columns.watch()
		var err error
		if f.watcher.WantsTraces() {
			err = tracer{f}.step(ctx, s)
		} else {
			err = f.perform(ctx, s)
		}
		if err != nil {
			err = f.blame(s, err)
		}
		f.at = outer
		f.columns.watch()
		jump := jumpOf(err)
		if jump == nil || jump.Target != s {
			return err
		}
		if jump.Kind == program.Ignore {
			f.tracker.PassedOver(s, jump)
		}
		if jump.Kind != program.Retry {
			return nil
		}
		if err := f.cycle.mayRepeat(jump); err != nil {
			return err
		}
	}
}

func (f *fiber) perform(ctx context.Context, s *program.Step) error {
	if s.Unrepeatable {
		if err := f.gate.Admit(ctx, code.Impure); err != nil {
			return err
		}
	}
	return f.verbs[s.Verb](ctx, f, s)
}

// hook runs a step's hook, if it has one.
func (f *fiber) hook(ctx context.Context, s *program.Step, point hooks.Point) error {
	if len(s.Hooks) == 0 || s.Hooks[point] == nil {
		return nil
	}
	hook, traced := s.Hooks[point], tracer{f}.hook(s, point)
	err := f.runHook(ctx, hook)
	if errs.IsFailure(err) && hook.Code != nil && !errs.Is[hooks.Signal](err) {
		err = fmt.Errorf("%s: %w", point, err)
	}
	traced(err)
	return err
}

func (f *fiber) runHook(ctx context.Context, hook *program.Hook) error {
	if hook.Code == nil {
		return f.runSteps(ctx, hook.Steps)
	}
	if err := f.gate.Admit(ctx, hook.Usage.Effects); err != nil {
		return err
	}
	if hook.Usage.Effects&code.Opaque != 0 {
		return f.gate.Lend(ctx, f.at, func(ctx context.Context) error { return hook.Code.Run(ctx, f.scope) })
	}
	return hook.Code.Run(ctx, f.scope)
}

func (f *fiber) eval(ctx context.Context, source *mapping.Source) (entry.Value, error) {
	if err := f.gate.Admit(ctx, source.Usage.Effects); err != nil {
		return entry.Value{}, err
	}
	return source.Eval(ctx, f.scope)
}

// evalMap hands each of a map's results to set.
func (f *fiber) evalMap(ctx context.Context, m *mapping.Map, set func(name string, value entry.Value)) error {
	if err := f.gate.Admit(ctx, m.Effects()); err != nil {
		return err
	}
	return m.Each(ctx, f.scope, set)
}

// bringMap is evalMap for results that go into work.
func (f *fiber) bringMap(ctx context.Context, m *mapping.Map, set func(name string, value entry.Value)) error {
	if err := f.gate.Admit(ctx, m.Effects()); err != nil {
		return err
	}
	return m.Bring(ctx, f.scope, set)
}

func (f *fiber) mapIntoWork(ctx context.Context, m *mapping.Map) error {
	if err := f.gate.Admit(ctx, m.Effects()); err != nil {
		return err
	}
	return m.IntoWork(ctx, f.scope)
}

// build makes scope.Conn by an output map.
func (f *fiber) build(ctx context.Context, m *mapping.Map, modify bool) error {
	if err := f.gate.Admit(ctx, m.Effects()); err != nil {
		return err
	}
	return m.Build(ctx, f.scope, modify)
}
