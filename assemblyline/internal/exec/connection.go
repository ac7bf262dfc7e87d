package exec

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/loopline/loopline/assemblyline/internal/commit"
	"github.com/loopline/loopline/assemblyline/internal/diff"
	"github.com/loopline/loopline/assemblyline/internal/dryrun"
	"github.com/loopline/loopline/assemblyline/internal/program"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/hooks"
	"github.com/loopline/loopline/parsers"
)

// connection is a step's open connector.
type connection struct {
	host
	step     *program.Step
	settings connector.Connector
	params   []entry.Value
	conn     connector.Conn
	traits   connector.Traits
	system   string
	rules    diff.Rules
	scope    *pruneScope
	batching
}

// host is what one connection sees of the run. It notes the transactions that the connection joins.
type host struct {
	fiber  *fiber
	txs    *commit.Transactions
	joined []*commit.Tx
}

func (h *host) Share(key string, open func() (connector.Resource, error)) (connector.Resource, error) {
	return h.fiber.resources.Share(key, open)
}

func (h *host) Join(key string, open func() (connector.Transaction, error)) (connector.Transaction, error) {
	tx, err := h.txs.Join(key, open)
	if err != nil {
		return nil, err
	}
	if !h.hasJoined(tx) {
		h.joined = append(h.joined, tx)
	}
	return tx.Transaction, nil
}

func (h *host) hasJoined(tx *commit.Tx) bool { return slices.Contains(h.joined, tx) }

// undoable reports whether the connection's writes go with the cycle.
func (c *connection) undoable() bool { return len(c.joined) > 0 && c.step.Verb != program.Iterate }

func (c *connection) view() dryrun.View {
	return dryrun.View{System: c.system, Rules: c.rules, Step: c.step.ID, Scope: entry.List(c.params...).String()}
}

func (f *fiber) env(s *program.Step, h connector.Host) connector.Env {
	env := connector.Env{
		Mode: s.Mode, Attributes: s.Narrowed, Mentioned: s.Mentioned, Feed: s.Verb == program.Iterate, DryRun: f.DryRun, Dir: s.Home.Dir,
		Stdin: f.Stdin, Stdout: f.out, Logger: f.Logger, Host: h,
	}
	if s.Writes() && s.Map != nil {
		env.Kinds = s.Map.Kinds
	}
	if s.Mode == connector.Add && f.line.TracksLinks && s.Connector.Modes().Has(connector.Update) {
		env.Mode |= connector.Update // for the IDs of what it adds, which a prune must spare
	}
	if f.showsEntries() || f.Watch.Trace != nil {
		env.Attributes = s.Attributes
	}
	return env
}

// connectAll opens those of the picked steps that need nothing from a cycle.
func (f *fiber) connectAll(ctx context.Context, picked func(*program.Step) bool) error {
	for _, s := range f.line.Steps {
		if s.Connector == nil || s.Params != nil || s.IsLoop() || !picked(s) || s.Enclosing(func(s *program.Step) bool { return s.InHook && s.Parent.Verb == program.Root }) != nil {
			continue
		}
		f.at = s
		err := f.apart(ctx, s, func() error {
			_, err := f.connect(ctx, s)
			if isFailure(err) && s.Verb != program.Iterate && s.Hooks[hooks.OnError] != nil && !is[hooks.Signal](err) {
				return nil // it is tried again when the step runs, where its hook sees the error
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// connect returns the step's connection for its params as they are now.
func (f *fiber) connect(ctx context.Context, s *program.Step) (*connection, error) {
	if open := f.steps[s.ID].connection; open != nil && s.Params == nil {
		return open, nil
	}
	var params []entry.Value
	if err := f.evalMap(ctx, s.Params, func(_ string, value entry.Value) { params = append(params, value) }); err != nil {
		return nil, fmt.Errorf("params: %w", err)
	}
	return f.connectWith(ctx, s, params)
}

func (f *fiber) connectWith(ctx context.Context, s *program.Step, params []entry.Value) (*connection, error) {
	old := f.steps[s.ID].connection
	if old != nil && slices.EqualFunc(old.params, params, entry.Value.Equal) {
		return old, nil
	}
	settings, err := s.Settings(params)
	if err != nil {
		return nil, fmt.Errorf("params: %w", err)
	}
	f.secrets.Add(s.SecretsIn(settings)...)
	quietly := old != nil && s.OnlySelects(old.params, params)
	if !quietly && s.HasConnectionHooks() && !s.ReopensEachTime() {
		// A replay would find it open, and not fire the hooks again.
		if err := f.barrier(ctx); err != nil {
			return nil, err
		}
	}
	if err := f.disconnect(ctx, s, quietly); err != nil {
		return nil, err
	}
	if !quietly {
		if err := f.hook(ctx, s, hooks.BeforeInitialize); err != nil {
			return nil, err
		}
	}
	c, err := f.dial(ctx, s, settings, params)
	if f.steps[s.ID].connection = c; err != nil || quietly {
		return c, err
	}
	return c, f.hook(ctx, s, hooks.AfterInitialize)
}

func (f *fiber) dial(ctx context.Context, s *program.Step, settings connector.Connector, params []entry.Value) (*connection, error) {
	c := &connection{host: host{fiber: f, txs: f.txs}, step: s, settings: settings, params: params, traits: program.Traits(settings)}
	if s.Verb == program.Iterate {
		// The feed is read on another goroutine, so it shares no transaction with the Flow.
		c.txs = &commit.Transactions{}
	}
	if s.Mode == connector.Add && s.Params != nil && c.traits.Local {
		// Opening alone makes a file appear.
		if err := f.barrier(ctx); err != nil {
			return nil, err
		}
	}
	err := f.inTurn(ctx, reads, func() (err error) {
		c.conn, err = settings.Open(f.openContext(ctx), f.env(s, &c.host))
		return err
	})
	if err != nil {
		return nil, err
	}
	if err := checkAbilities(s, c.conn); err != nil {
		return nil, fatal{errors.Join(err, c.conn.Close())}
	}
	if identifier, ok := c.conn.(connector.Identifier); ok {
		c.system = identifier.System()
	} else {
		c.system = "step " + strconv.Itoa(s.ID)
	}
	c.rules.Comparer, _ = c.conn.(connector.Comparer)
	f.noteBatching(c)
	f.noteSystem(c)
	return c, nil
}

// openContext keeps one element's timeout from spoiling a connection that the next will use.
func (f *fiber) openContext(ctx context.Context) context.Context {
	if f.turn != nil {
		return f.statements
	}
	return ctx
}

// checkAbilities makes sure that a connection has the interfaces that its connector's modes promise.
func checkAbilities(s *program.Step, conn connector.Conn) error {
	var lacking []string
	need := func(needed bool, name string, has bool) {
		if needed && !has {
			lacking = append(lacking, "connector."+name)
		}
	}
	need(s.Mode == connector.Iterate || s.Prune != nil, "Iterable", has[connector.Iterable](conn))
	need(s.Mode.Has(connector.Resume), "Resumer", has[connector.Resumer](conn))
	need(s.Link != nil, "Finder", has[connector.Finder](conn))
	need(s.Writes(), "Applier", has[connector.Applier](conn))
	need(s.Mode == connector.Call, "Caller", has[connector.Caller](conn))
	need(s.Mode == connector.Pages, "Pager", has[connector.Pager](conn))
	if lacking != nil {
		return fmt.Errorf("the connector offers %s, but its connection %T is no %s", s.Mode, conn, strings.Join(lacking, " or "))
	}
	return nil
}

func has[Ability any](conn connector.Conn) bool {
	_, ok := conn.(Ability)
	return ok
}

// noteColumns keeps a connection's columns, by which a misspelt name is told from a missing value.
func (f *fiber) noteColumns(c *connection) {
	if state := &f.steps[c.step.ID]; state.columns == nil || c.step.Params != nil {
		if columned, ok := c.conn.(parsers.Columned); ok {
			state.columns = columned.Columns()
		}
	}
}

// disconnect closes the step's connection, if it is open.
func (f *fiber) disconnect(ctx context.Context, s *program.Step, quietly bool) error {
	state := &f.steps[s.ID]
	c := state.connection
	if c == nil {
		return nil
	}
	var err error
	if f.window.holdsFor(c) {
		err = f.send(ctx)
	}
	if !quietly && err == nil {
		err = f.hook(ctx, s, hooks.BeforeClose)
	}
	state.connection = nil
	closed := f.inTurn(f.closing, reads, func() (err error) {
		if state.reading != nil {
			err, state.reading = state.reading.close(), nil
		}
		if err = errors.Join(err, c.conn.Close()); c.txs != f.txs {
			err = errors.Join(err, c.txs.Close())
		}
		return err
	})
	if err = firstOf(err, closed); err == nil && !quietly {
		err = f.hook(ctx, s, hooks.AfterClose)
	}
	return err
}

// disconnectAll closes the fiber's connections, and those of its helpers.
func (f *fiber) disconnectAll(ctx context.Context) error {
	var failed error
	// A closing hook's steps may open a connection that the first pass has closed.
	for range 2 {
		for _, s := range f.line.Steps {
			state := &f.steps[s.ID]
			for _, helper := range state.helpers {
				helper.turn, helper.txs = nil, f.txs
				failed = firstOf(failed, helper.disconnectAll(ctx))
				helper.closeRuntime()
			}
			if state.helpers = nil; state.connection != nil {
				f.at = s
				failed = firstOf(failed, unlessEndOfRun(f.apart(ctx, s, func() error { return f.disconnect(ctx, s, false) })))
			}
		}
	}
	return failed
}
