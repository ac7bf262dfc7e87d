package gate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/loopline/loopline/assemblyline/internal/diff"
	"github.com/loopline/loopline/assemblyline/internal/leavers"
	"github.com/loopline/loopline/assemblyline/internal/program"
	"github.com/loopline/loopline/assemblyline/internal/unit"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/internal/ability"
	"github.com/loopline/loopline/parsers"
)

// Conn is a step's open connector.
type Conn struct {
	Step     *program.Step
	Settings connector.Connector
	Params   []entry.Value
	Traits   connector.Traits
	Rules    diff.Rules

	units  *unit.Run
	host   unit.Host
	conn   connector.Conn
	system string
	// place and target are made when they are first needed.
	place    *program.Target
	target   *leavers.Target
	hasAdded bool

	// canBuffer means that the connection can send writes in batches. repeatable means that reading from it has no side effect.
	canBuffer, repeatable bool
	// unique means that the target is known to refuse a second entry for one link.
	unique   bool
	batching batching
	ahead    lookAhead
	facts    recordFacts
	wide     wideConn
	whole    wholeRead
	replies  replies
	// beside has the connections that [Conns.OpenBeside] has opened for this one. In each of those, attributes is what it reads.
	beside     []*Conn
	attributes []string
	// keyed and key cache the last result of linkKey. keyed is the address of that link's first criterion.
	keyed *connector.Criterion
	key   string
}

// Undoable reports whether the connection's writes go with the cycle.
func (c *Conn) Undoable() bool { return len(c.host.Joined) > 0 && c.Step.Verb != program.Iterate }

// Repeatable reports whether the connection may be read ahead.
func (c *Conn) Repeatable() bool { return c.repeatable }

// Columns returns those of the connection, or nil if it has no fixed ones.
func (c *Conn) Columns() []string {
	if columned, ok := c.conn.(parsers.Columned); ok {
		return columned.Columns()
	}
	return nil
}

// Tree returns the connection as a tree, or nil if its entries hold no others.
func (c *Conn) Tree() connector.Tree {
	tree, _ := c.conn.(connector.Tree)
	return tree
}

func (c *Conn) sameSystem(other *Conn) bool { return other.system == c.system }

func (c *Conn) sharesWith(other *Conn) bool {
	return other.system == c.system || slices.ContainsFunc(other.host.Joined, func(tx *unit.Tx) bool { return slices.Contains(c.host.Joined, tx) })
}

// Place returns where a connection's settings lead.
func (r *Run) Place(c *Conn) program.Target {
	if c.Step.Params == nil {
		return c.Step.Target
	}
	if c.place == nil {
		c.place = new(r.Line.Locate(c.Step, c.Settings))
	}
	return *c.place
}

// sparesAdds reports whether an inferred delete could reach what an add step gives that connector.
func (r *Run) sparesAdds(c connector.Connector) bool {
	return r.Line.RemovesEntries && c.Modes().Has(connector.Update)
}

// EnvOf returns what a step's connector is given.
func (r *Run) EnvOf(s *program.Step, host *unit.Host) connector.Env {
	env := r.Env
	env.Mode, env.Attributes, env.Mentioned, env.Dir, env.Host = s.Mode, s.Narrowed, s.Mentioned, s.Home.Dir, host
	env.Feed, env.ByParams = s.Verb == program.Iterate, s.Params != nil
	env.Reply, env.Needed = s.Reply != nil, s.Needed
	if s.Writes() && s.Map != nil {
		env.Kinds = s.Kinds()
	}
	if s.Mode == connector.Add && r.sparesAdds(s.Connector) {
		env.Mode |= connector.Update // for the IDs of what it adds, which a delete must spare
	}
	if s.Supplied.Refers && s.Connector.Modes().Has(connector.Update) && !s.Traits.Stages {
		env.Mode |= connector.Update // a reference may follow its entry
	}
	if r.ShowsEntries {
		env.Attributes = s.Attributes
	}
	return env
}

// learn notes what the connection can do, once it is open.
func (c *Conn) learn() {
	if identifier, ok := c.conn.(connector.Identifier); ok {
		c.system = identifier.System()
	} else {
		c.system = "step " + strconv.Itoa(c.Step.ID)
	}
	c.Rules.Comparer, _ = c.conn.(connector.Comparer)
	repeater, _ := c.conn.(connector.Repeater)
	c.repeatable = c.Undoable() || repeater != nil && repeater.Repeatable()
	c.canBuffer = c.Step.Writes() && (c.Undoable() || !c.Traits.Local) && has[connector.BatchApplier](c.conn) && has[connector.Predictor](c.conn)
}

// checkAbilities makes sure that a connection has the interfaces that its connector's modes and traits promise.
func (c *Conn) checkAbilities() error {
	s := c.Step
	var lacking []string
	need := func(needed bool, name string, has bool) {
		if needed && !has {
			lacking = append(lacking, "connector."+name)
		}
	}
	need(s.Mode == connector.Iterate || s.Prune != nil, "Iterable", has[connector.Iterable](c.conn))
	need(s.Mode.Has(connector.Resume), "Resumer", has[connector.Resumer](c.conn))
	need(s.Link != nil, "Finder", has[connector.Finder](c.conn))
	need(s.Writes(), "Applier", has[connector.Applier](c.conn))
	need(s.Writes() && c.Traits.Stages, "Stager", has[connector.Stager](c.conn))
	need(s.Writes() && (c.Traits.CreatesParents || c.Traits.DeletesSubtrees), "Nester", has[connector.Nester](c.conn) && c.Tree() != nil)
	need(s.Mode == connector.Call, "Caller", has[connector.Caller](c.conn))
	need(s.Mode == connector.Pages, "Pager", has[connector.Pager](c.conn))
	if lacking != nil {
		return fmt.Errorf("the connector offers %s, but its connection %T is no %s", s.Mode, c.conn, strings.Join(lacking, " or "))
	}
	return nil
}

func has[Ability any](conn connector.Conn) bool {
	_, ok := conn.(Ability)
	return ok
}

// WithRules runs code that asks a connection for its rules, which it may have to read from its system.
func (f *common) WithRules(ctx context.Context, c *Conn, body func(context.Context) error) error {
	if !f.Unit.TakesTurns() || !c.Undoable() {
		return body(ctx)
	}
	return f.Unit.InTurn(ctx, unit.Reads, func() error { return body(f.Units.Statements) })
}

func (c *Conn) closeBeside() (err error) {
	for _, other := range c.beside {
		err = errors.Join(err, other.conn.Close())
	}
	return err
}

// System is the same for all connections that reach the same entries.
func (c *Conn) System() string { return c.system }

// Widened returns the settings that reach every entry of the connection's system which may hold the attribute.
func (c *Conn) Widened(attribute string) connector.Connector {
	if widener, ok := c.conn.(connector.Widener); ok {
		return widener.Widen(attribute)
	}
	return c.Settings
}

// Forgo tells a target that its step has failed to add.
func (c *Conn) Forgo() {
	if target, ok := c.conn.(ability.Forgoer); ok {
		target.Forgo()
	}
}

// WouldReplace reports whether an add would take the place of what the target holds.
func (c *Conn) WouldReplace(ctx context.Context) (bool, error) {
	if target, ok := c.conn.(ability.Replacer); ok && c.Traits.Replaces {
		return target.Exists(ctx)
	}
	return false, nil
}

// Survival says which rollbacks a connection's changes outlast, unless they are staged.
func (c *Conn) Survival() unit.Survival {
	if c.Undoable() {
		return unit.Nothing
	}
	return unit.Everything
}
