package js

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/dop251/goja"
	"github.com/dop251/goja/parser"

	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/hooks"
	"github.com/loopline/loopline/hooks/js/internal/builtin"
	"github.com/loopline/loopline/hooks/js/internal/machine"
	"github.com/loopline/loopline/internal/scripting/specialize"
)

const maxCallDepth = 2000

// runtimes is what a scope keeps: an interpreter for each engine that has run in it.
type runtimes struct{ all []*runtime }

func (rs *runtimes) Close() {
	for _, r := range rs.all {
		r.watch(context.Background())
	}
	rs.all = nil
}

// runtime runs one engine's code in one scope, and turns what that throws into errors.
type runtime struct {
	engine    *Engine
	vm        *machine.VM
	functions []goja.Callable // by the id of their code
	loadError error

	current *invocation
	values  *converter
	globals *globals
	checks  *checks
	console *console
	undoLog undoLog

	// rejected has the promises that the running code has rejected, and not handled.
	rejected []*goja.Promise
	// guard is a JavaScript function that calls guarded.
	guard   goja.Callable
	guarded func()

	watchMutex sync.Mutex
	watched    <-chan struct{}
	unwatch    func() bool
	matching   builtin.Matches
}

// invocation is the call of a script or an expression that is under way.
type invocation struct {
	ctx     context.Context
	scope   *hooks.Scope
	running *code
	purpose specialize.Purpose
}

// enter returns the scope's runtime, ready for a call.
func (e *Engine) enter(ctx context.Context, s *hooks.Scope) (*runtime, error) {
	if s.Engine.Runtime == nil {
		s.Engine.Runtime = &runtimes{}
	}
	rs, ok := s.Engine.Runtime.(*runtimes)
	if !ok {
		return nil, fmt.Errorf("the scope already has the runtime of another language, a %T", s.Engine.Runtime)
	}
	for _, r := range rs.all {
		if r.engine == e {
			if r.loadError != nil {
				return nil, r.loadError
			}
			return r, r.begin(ctx, s)
		}
	}
	r := newRuntime(e)
	r.matching.Watch(r.vm.Runtime)
	(&limiter{r: r}).install()
	r.loadError = r.load(ctx, s)
	if r.loadError != nil && ctx.Err() != nil {
		// A later call, with a context that is still good, starts over.
		r.watch(context.Background())
		return nil, r.loadError
	}
	rs.all = append(rs.all, r)
	return e.enter(ctx, s)
}

func newRuntime(e *Engine) *runtime {
	r := &runtime{engine: e, vm: machine.New(), current: &invocation{}}
	r.values = newConverter(r.vm, r.current)
	r.globals = &globals{vm: r.vm, current: r.current, values: r.values}
	r.checks = &checks{vm: r.vm, current: r.current, values: r.values}
	r.console = &console{vm: r.vm, current: r.current, values: r.values}
	r.undoLog.r = r
	r.vm.SetMaxCallStackSize(maxCallDepth)
	r.vm.SetParserOptions(parser.WithDisableSourceMaps)
	r.vm.SetPromiseRejectionTracker(r.trackRejection)
	r.guard, _ = goja.AssertFunction(r.vm.ToValue(func(goja.FunctionCall) goja.Value {
		r.guarded()
		return goja.Undefined()
	}))
	methods := &prototypes{vm: r.vm, values: r.values}
	methods.defineEntryMethods()
	methods.defineListMethods()
	methods.defineSeveralMethods()
	r.checks.define()
	r.globals.define(varsObject{r})
	functions := &library{vm: r.vm, engine: e, runtime: r, current: r.current, values: r.values, console: r.console}
	functions.define()
	return r
}

func (r *runtime) load(ctx context.Context, s *hooks.Scope) error {
	r.current.ctx, r.current.scope = ctx, s
	r.watch(ctx)
	for _, program := range r.engine.scripts {
		run := func(goja.Value, ...goja.Value) (goja.Value, error) { return r.vm.RunProgram(program) }
		if _, err := r.invoke(run, Source{}); err != nil {
			return err
		}
	}
	return nil
}

func (r *runtime) begin(ctx context.Context, s *hooks.Scope) error {
	r.current.ctx, r.current.scope = ctx, s
	r.watch(ctx)
	if err := ctx.Err(); err != nil {
		return err
	}
	r.globals.showItems()
	return nil
}

// watch arranges for the end of ctx to interrupt the interpreter. It costs nothing while the context stays the same.
func (r *runtime) watch(ctx context.Context) {
	done := ctx.Done()
	if done == r.watched {
		return
	}
	r.watchMutex.Lock()
	defer r.watchMutex.Unlock()
	if r.unwatch != nil {
		r.unwatch()
	}
	r.vm.ClearInterrupt()
	r.matching.Resume()
	r.watched, r.unwatch = done, nil
	if done == nil {
		return
	}
	r.unwatch = context.AfterFunc(ctx, func() {
		r.watchMutex.Lock()
		defer r.watchMutex.Unlock()
		if r.watched == done {
			r.vm.Interrupt(ctx.Err())
			r.matching.Interrupt()
		}
	})
}

func (c *code) call(ctx context.Context, s *hooks.Scope) (*runtime, goja.Value, error) {
	if s.Engine.NoRuntime {
		return nil, nil, errors.New("the code needs the interpreter")
	}
	r, err := c.engine.enter(ctx, s)
	if err != nil {
		return nil, nil, err
	}
	for _, name := range c.hidden {
		if _, isItem := s.Item(name); isItem {
			return nil, nil, placed(fmt.Errorf("%s names both a loop's item and something in a script file; give the item another name with as", name), c.source)
		}
	}
	if c.id >= len(r.functions) {
		r.functions = append(r.functions, make([]goja.Callable, c.id+1-len(r.functions))...)
	}
	if r.functions[c.id] == nil {
		program, err := c.program()
		if err != nil {
			return nil, nil, err
		}
		function, err := r.vm.RunProgram(program)
		if err != nil {
			return nil, nil, r.explain(err, c.source)
		}
		r.functions[c.id], _ = goja.AssertFunction(function)
	}
	if err := r.undoLog.prepare(c); err != nil {
		return nil, nil, err
	}
	r.current.running, r.current.purpose, r.checks.pieces = c, c.purpose, r.checks.pieces[:0]
	result, err := r.invoke(r.functions[c.id], c.source)
	r.values.lists = nil
	if !c.readOnly {
		r.globals.forgetItems()
	}
	return r, result, err
}

func (r *runtime) invoke(function goja.Callable, source Source) (result goja.Value, err error) {
	defer func() {
		if fault := recover(); fault != nil {
			r.vm.Halted, err = nil, placed(fmt.Errorf("the script could not be run: %v", fault), source)
		}
	}()
	result, err = function(goja.Undefined())
	rejected := r.rejected
	r.rejected = nil
	switch {
	case r.vm.Halted != nil:
		err, r.vm.Halted = r.vm.Halted, nil
		r.vm.ClearInterrupt()
	case (err != nil || len(rejected) > 0) && r.matching.Interrupted():
		err = r.current.ctx.Err() // what the interrupted match threw quotes its input
	case err != nil:
		err = r.explain(err, source)
	case len(rejected) > 0:
		err = placed(r.thrown(rejected[0].Result()), source)
	}
	return result, err
}

// protect runs Go code that touches JavaScript objects, which may throw or run code, from outside any script.
func (r *runtime) protect(source Source, f func()) error {
	r.guarded = f
	_, err := r.invoke(r.guard, source)
	return err
}

func (r *runtime) result(source Source, result goja.Value) (entry.Value, error) {
	if value, ok := r.values.primitiveValue(result); ok && !r.current.purpose.Exact {
		return value, nil
	}
	var value entry.Value
	err := r.protect(source, func() { value = (&exporter{converter: r.values, refuse: r.vm.Throw}).value(result) })
	return value, err
}
