package exec

import (
	"context"
	"fmt"
	"slices"

	"github.com/loopline/loopline/assemblyline/internal/code"
	"github.com/loopline/loopline/assemblyline/internal/errs"
	"github.com/loopline/loopline/assemblyline/internal/gate"
	"github.com/loopline/loopline/assemblyline/internal/program"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/hooks"
)

// connections opens and closes a fiber's connections as its steps' params change, and fires the hooks around that.
type connections struct{ *fiber }

func (f *fiber) connections() connections { return connections{f} }

// openAll opens the connections of the picked steps, except those that depend on a cycle.
func (c connections) openAll(ctx context.Context, picked func(*program.Step) bool) error {
	return c.unlessStopped(ctx, func(ctx context.Context) error {
		for _, s := range c.line.Steps {
			inLineHook := s.Enclosing(func(s *program.Step) bool { return s.Point != "" && s.Parent.Verb == program.Root }) != nil
			if s.Connector == nil || s.Params != nil || s.IsLoop() || !picked(s) || inLineHook {
				continue
			}
			c.at = s
			if err := c.apart(ctx, s, false, func() error { return c.openEarly(ctx, s) }); err != nil {
				return err
			}
		}
		return nil
	})
}

func (c connections) openEarly(ctx context.Context, s *program.Step) error {
	_, err := c.open(ctx, s)
	if s.Verb != program.Iterate && s.Hooks[hooks.OnError] != nil && errs.IsFailure(err) && !errs.IsFatal(err) && !errs.Is[hooks.Signal](err) {
		return nil // it is tried again when the step runs, where its hook sees the error
	}
	return err
}

// open returns the step's connection for its params as they are now.
func (c connections) open(ctx context.Context, s *program.Step) (*gate.Conn, error) {
	if open := c.gate.Conns.Of(s); open != nil && s.Params == nil {
		return open, nil
	}
	var params []entry.Value
	if err := c.evalMap(ctx, s.Params, func(_ string, value entry.Value) { params = append(params, value) }); err != nil {
		return nil, fmt.Errorf("params: %w", err)
	}
	return c.openWith(ctx, s, params)
}

func (c connections) openWith(ctx context.Context, s *program.Step, params []entry.Value) (*gate.Conn, error) {
	old := c.gate.Conns.Of(s)
	if old != nil && slices.EqualFunc(old.Params, params, entry.Value.Equal) {
		return old, nil
	}
	settings, err := s.Settings(params)
	if err != nil {
		return nil, fmt.Errorf("params: %w", err)
	}
	c.lineSecrets.Remember(s.SecretsIn(settings)...)
	cycleSecrets(c).look() // the connector may log what params have given it
	quietly := old != nil && s.OnlySelects(old.Params, params)
	if !quietly && s.HasConnectionHooks() && !s.ReopensEachTime() {
		// The connection stays open whatever is undone, so these hooks fire only once.
		if err := c.gate.Admit(ctx, code.Impure); err != nil {
			return nil, err
		}
	}
	if err := c.close(ctx, s, quietly); err != nil {
		return nil, err
	}
	if err := c.fire(ctx, s, hooks.BeforeInitialize, quietly); err != nil {
		return nil, err
	}
	opened, err := c.gate.Conns.Open(ctx, s, settings, params)
	if err != nil {
		return nil, err
	}
	return opened, c.fire(ctx, s, hooks.AfterInitialize, quietly)
}

func (c connections) fire(ctx context.Context, s *program.Step, point hooks.Point, quietly bool) error {
	if quietly {
		return nil
	}
	return c.hook(ctx, s, point)
}

// close closes the step's connection, if it is open.
func (c connections) close(ctx context.Context, s *program.Step, quietly bool) error {
	open := c.gate.Conns.Of(s)
	if open == nil {
		return nil
	}
	state := &c.steps[s.ID]
	err := c.gate.Conns.Close(ctx, open, func() error { return c.fire(ctx, s, hooks.BeforeClose, quietly) }, state.reading.Close)
	state.reading = nil
	if err != nil {
		return err
	}
	return c.fire(ctx, s, hooks.AfterClose, quietly)
}

// closeAll closes the fiber's connections, and those of its helpers.
func (c connections) closeAll(ctx context.Context) error {
	var failed error
	// A closing hook's steps may open a connection that the first pass has closed.
	for range 2 {
		for _, s := range c.line.Steps {
			for _, helper := range c.steps[s.ID].helpers {
				failed = errs.First(failed, helper.connections().closeAll(ctx), c.join(helper))
				helper.closeRuntime()
			}
			c.steps[s.ID].helpers = nil
			if c.gate.Conns.Of(s) != nil {
				c.at = s
				failed = errs.First(failed, errs.UnlessEndOfRun(c.apart(ctx, s, false, func() error { return c.close(ctx, s, false) })))
			}
		}
	}
	return failed
}
