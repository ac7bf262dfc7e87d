package gate

import (
	"context"
	"errors"
	"slices"

	"github.com/loopline/loopline/assemblyline/internal/errs"
	"github.com/loopline/loopline/assemblyline/internal/leavers"
	"github.com/loopline/loopline/assemblyline/internal/program"
	"github.com/loopline/loopline/assemblyline/internal/unit"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
)

// Conns opens and closes the connections of a fiber's steps.
type Conns struct {
	*common
	cycle  *Cycle
	window *Window

	// open has each step's connection, or nil.
	open []*Conn
}

// Of returns a step's open connection, or nil.
func (cs *Conns) Of(s *program.Step) *Conn { return cs.open[s.ID] }

// Open opens a step's connection, with the settings that those params give.
func (cs *Conns) Open(ctx context.Context, s *program.Step, settings connector.Connector, params []entry.Value) (*Conn, error) {
	c := &Conn{Step: s, Settings: settings, Params: params, Traits: s.Traits, units: cs.Units}
	c.host = cs.host()
	if s.Params != nil {
		c.Traits = program.Traits(settings)
	}
	if s.Verb == program.Iterate {
		// The feed is read on another goroutine, so it shares no transaction with the Flow.
		c.host.Transactions = &unit.Transactions{}
	}
	if err := cs.beforeOpen(ctx, c); err != nil {
		return nil, err
	}
	err := cs.Unit.InTurn(ctx, unit.Reads, func() (err error) {
		if cs.Unit.TakesTurns() {
			ctx = cs.Units.Statements // one element's timeout must not spoil a connection that the next will use
		}
		c.conn, err = settings.Open(ctx, cs.EnvOf(s, &c.host))
		return err
	})
	if err != nil {
		return nil, err
	}
	if err := c.checkAbilities(); err != nil {
		return nil, errs.Fatal(errors.Join(err, c.conn.Close()))
	}
	c.learn()
	cs.window.noteConn(c)
	cs.open[s.ID] = c
	return c, nil
}

func (cs *Conns) beforeOpen(ctx context.Context, c *Conn) error {
	if cs.Limited && !cs.Env.DryRun {
		if err := cs.files.note(c, cs.Place(c)); err != nil {
			return errs.Fatal(err)
		}
	}
	if c.Step.Params != nil && c.Step.Writes() && c.Traits.Replaces {
		return cs.window.barrier(ctx) // opening creates the file, which a replay could not take back
	}
	return nil
}

// Close closes a connection, whatever goes wrong. It sends the connection's buffered writes, calls before, and closes the
// reading that is still open on it, if any.
func (cs *Conns) Close(ctx context.Context, c *Conn, before, closeReading func() error) error {
	var err error
	if cs.window.hasPending(c.sharesWith) {
		err = cs.window.flush(ctx)
	}
	if err == nil {
		err = before()
	}
	c.ahead.next.take()
	cs.open[c.Step.ID] = nil
	return errs.First(err, cs.Unit.InTurn(cs.Units.Closing, unit.Reads, func() error {
		err := errors.Join(closeReading(), c.wide.close(), c.closeBeside(), c.conn.Close())
		if c.Step.Verb == program.Iterate {
			err = errors.Join(err, c.host.Transactions.Close())
		}
		return err
	}))
}

// Target returns the connection as package leavers knows it.
func (cs *Conns) Target(ctx context.Context, c *Conn) (*leavers.Target, error) {
	if c.target != nil {
		return c.target, nil
	}
	target := cs.Book.NewTarget(c.Step, c.Params, cs.Place(c), c.system)
	target.Rules = c.Rules
	if keyed, ok := c.conn.(connector.Keyed); ok {
		err := cs.WithRules(ctx, c, func(ctx context.Context) (err error) {
			target.LastingIDs, err = keyed.LastingIDs(ctx)
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	c.target = target
	return target, nil
}

// OpenBeside opens an extra connection for the lookups of one of a step's map items. It reads only the given attributes, or all if
// they are nil, and is closed with its owner.
func (cs *Conns) OpenBeside(ctx context.Context, owner *Conn, lookup *program.Step, settings connector.Connector, attributes []string) (*Conn, error) {
	c := &Conn{Step: lookup, Settings: settings, Traits: program.Traits(settings), attributes: attributes, units: cs.Units}
	c.place = new(cs.Line.Locate(lookup, settings))
	c.host = cs.host()
	if err := cs.cycle.takeTurn(ctx); err != nil {
		return nil, err
	}
	// Opening may ask the database, which a buffered write may be on its way to.
	if err := cs.window.flush(ctx); err != nil {
		return nil, err
	}
	env := cs.EnvOf(lookup, &c.host)
	env.Attributes = attributes
	err := cs.Unit.InTurn(ctx, unit.Reads, func() (err error) {
		if cs.Unit.TakesTurns() {
			ctx = cs.Units.Statements
		}
		c.conn, err = settings.Open(ctx, env)
		if err == nil {
			c.learn()
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	if err := c.checkAbilities(); err != nil {
		return nil, errs.Fatal(errors.Join(err, c.conn.Close()))
	}
	owner.beside = append(owner.beside, c)
	return c, nil
}

// Finder returns a connection that can find what c has added, which is c itself if its step has a link.
func (cs *Conns) Finder(ctx context.Context, c *Conn) (*Conn, error) {
	if c.Step.Link != nil {
		return c, nil
	}
	if at := slices.IndexFunc(c.beside, func(other *Conn) bool { return other.Step == c.Step.Supplied.Own }); at >= 0 {
		return c.beside[at], nil
	}
	return cs.OpenBeside(ctx, c, c.Step.Supplied.Own, c.Settings, nil)
}
