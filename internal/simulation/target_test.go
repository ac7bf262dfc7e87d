package simulation

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/parsers"
)

// attributes are those that the line maps. An entry also has a badge, which the target makes up when the entry is
// added. So an entry that was deleted and made again has another one.
var attributes = []string{"id", "login", "mail", "hours", "title", "status"}

// system is where a target's entries live.
type system interface {
	open(ctx context.Context, env connector.Env) (connector.Conn, error)
	// entries returns what is committed.
	entries() ([]values, error)
}

// targetConfig is the connector of all the kinds of target.
type targetConfig struct {
	System string `setting:"system,required" doc:"The target's name in the simulated world."`

	kind  targetKind
	world *world
}

func (targetConfig) Modes() connector.Mode {
	return connector.Iterate | connector.Lookup | connector.Add | connector.Update | connector.Delete
}

func (c targetConfig) Traits() connector.Traits {
	return connector.Traits{Local: c.kind == table, OneWriter: c.kind != directoryTarget}
}

func (c targetConfig) Location() connector.Location {
	return connector.Location{System: "simulated " + c.System}
}

func (c targetConfig) Open(ctx context.Context, env connector.Env) (connector.Conn, error) {
	conn, err := c.world.systems[c.System].open(ctx, env)
	if err != nil {
		return nil, err
	}
	return faultyConn{conn.(systemConn), c}, nil
}

// systemConn is what the connection of each system can do.
type systemConn interface {
	connector.Conn
	connector.Iterable
	connector.Finder
	connector.Applier
	connector.Predictor
	connector.Identifier
	connector.Keyed
	connector.Comparer
	parsers.Columned
}

// faultyConn asks the run's injector before each call, and adds batches.
type faultyConn struct {
	systemConn
	config targetConfig
}

var (
	_ connector.Describer    = targetConfig{}
	_ connector.Locator      = targetConfig{}
	_ connector.BatchFinder  = faultyConn{}
	_ connector.BatchApplier = faultyConn{}
)

func (c faultyConn) before(step stepKind, what, login string) error {
	return c.config.world.injector.Load().before(c.config.System, step, what, login)
}

func (c faultyConn) Unpredictable(ctx context.Context, link []string) (string, error) {
	if c.config.kind == batchingTable {
		return "", nil
	}
	return c.systemConn.Unpredictable(ctx, link)
}

// Rule keeps a batching table's promise that values match just when their keys are equal.
func (c faultyConn) Rule(ctx context.Context, attribute string) (connector.Rule, error) {
	if c.config.kind == batchingTable && attribute == "login" {
		return textRule(attribute), nil
	}
	return c.systemConn.Rule(ctx, attribute)
}

func (c faultyConn) Find(ctx context.Context, link connector.Link) ([]connector.Record, error) {
	if err := c.before(anyStep, "find "+link.String(), ""); err != nil {
		return nil, err
	}
	return c.systemConn.Find(ctx, link)
}

func (c faultyConn) FindAll(ctx context.Context, links []connector.Link) ([][]connector.Record, error) {
	c.config.world.batches.Add(1)
	found := make([][]connector.Record, len(links))
	for i, link := range links {
		var err error
		if found[i], err = c.Find(ctx, link); err != nil {
			return nil, err
		}
	}
	return found, nil
}

func (c faultyConn) Apply(ctx context.Context, change connector.Change) (connector.Record, error) {
	step, subject := writeStep, change.Target.Entry
	switch change.Operation {
	case entry.Add:
		subject = change.Entry
	case entry.Delete:
		step = deleteStep
	}
	login := subject.String("login")
	what := fmt.Sprint(change.Operation, " ", login)
	for _, edit := range change.Edits {
		what += fmt.Sprintf(" %s=%s", edit.Name, edit.New)
	}
	err := c.before(step, what, login)
	switch {
	case err == nil:
		return c.systemConn.Apply(ctx, change)
	case errors.Is(err, errAnswerLost):
		return connector.Record{}, c.applyAndFail(ctx, change, err)
	case errors.Is(err, errRefused) && c.config.kind == directoryTarget && len(change.Edits) > 1:
		// In a directory a rename is a request of its own, and goes first.
		if at := slices.IndexFunc(change.Edits, func(e connector.Edit) bool { return e.Name == "login" }); at >= 0 {
			change.Edits = change.Edits[at : at+1]
			return connector.Record{}, c.applyAndFail(ctx, change, err)
		}
	}
	return connector.Record{}, err
}

// applyAndFail makes a change, and returns the error of one whose outcome is unknown.
func (c faultyConn) applyAndFail(ctx context.Context, change connector.Change, cause error) error {
	result, _ := c.systemConn.Apply(ctx, change)
	if c.config.kind != directoryTarget {
		return cause
	}
	return &connector.InDoubt{Err: cause, ID: result.ID}
}

func (c faultyConn) ApplyAll(ctx context.Context, changes []connector.Change) ([]connector.Record, error) {
	if len(changes) > 1 {
		c.config.world.batches.Add(1)
	}
	results := make([]connector.Record, len(changes))
	for i, change := range changes {
		var err error
		results[i], err = c.Apply(ctx, change)
		switch {
		case err == nil:
		case c.config.kind == batchingTable:
			// Like PostgreSQL, it does not say which change it was.
			return nil, err
		default:
			return results, &connector.BatchError{Index: i, Err: err}
		}
	}
	return results, nil
}

func (c faultyConn) Iterate(ctx context.Context) (connector.Iterator, error) {
	iterator, err := c.systemConn.Iterate(ctx)
	if err != nil {
		return nil, err
	}
	return faultyIterator{iterator, c}, nil
}

type faultyIterator struct {
	connector.Iterator
	conn faultyConn
}

func (it faultyIterator) Next(ctx context.Context) (connector.Record, error) {
	if err := it.conn.before(anyStep, "read", ""); err != nil {
		return connector.Record{}, err
	}
	return it.Iterator.Next(ctx)
}
