package gate

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/loopline/loopline/assemblyline/internal/errs"
	"github.com/loopline/loopline/assemblyline/internal/unit"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
)

// Find returns what a link matches.
func (g *Gate) Find(ctx context.Context, c *Conn, link connector.Link) ([]connector.Record, error) {
	if found, known := g.Window.recallAnswer(c, link); known {
		return found, nil
	}
	if err := g.Cycle.takeTurn(ctx); err != nil {
		return nil, err
	}
	if err := g.Keys.beforeFind(ctx, c, link); err != nil {
		return nil, err
	}
	found, known, err := g.Lookups.find(ctx, c, link)
	if !known && err == nil {
		err = g.Window.lookUp(ctx, c, func(ctx context.Context) (err error) {
			found, err = c.conn.(connector.Finder).Find(ctx, link)
			return err
		})
	}
	if err == nil && g.Env.DryRun {
		err = g.WithRules(ctx, c, func(ctx context.Context) error {
			g.renames.Follow(c.system, c.conn, found...)
			found = g.simulation.Find(ctx, c.view(), link, found)
			return g.simulation.Failure()
		})
	}
	if err != nil {
		return nil, err
	}
	if g.Window.rememberAnswer(c, link, found) {
		return found, g.Window.barrier(ctx)
	}
	return found, nil
}

// WithSimulated completes a scan's matches for a link with the entries that a dry run has only pretended to add. In a real run
// it returns them as they are.
func (g *Gate) WithSimulated(ctx context.Context, c *Conn, link connector.Link, found []connector.Record) ([]connector.Record, error) {
	if !g.Env.DryRun {
		return found, nil
	}
	err := g.WithRules(ctx, c, func(ctx context.Context) error {
		found = g.simulation.Find(ctx, c.view(), link, found)
		return g.simulation.Failure()
	})
	return found, err
}

// Iterate starts a reading, from a position if the step resumes.
func (g *Gate) Iterate(ctx context.Context, c *Conn, from connector.Position) (iterator connector.Iterator, err error) {
	if err := g.Cycle.takeTurn(ctx); err != nil {
		return nil, err
	}
	err = g.Window.use(ctx, c, unit.Reads, func(ctx context.Context) (err error) {
		if c.Step.Resume != nil {
			iterator, err = c.conn.(connector.Resumer).Resume(ctx, from)
		} else {
			iterator, err = c.conn.(connector.Iterable).Iterate(ctx)
		}
		return err
	})
	return iterator, err
}

// Page reads one page.
func (g *Gate) Page(ctx context.Context, c *Conn, page connector.Page) (entries []*entry.Entry, err error) {
	if err := g.Cycle.takeTurn(ctx); err != nil {
		return nil, err
	}
	err = g.Window.use(ctx, c, unit.Reads, func(ctx context.Context) (err error) {
		entries, err = c.conn.(connector.Pager).Page(ctx, page)
		return err
	})
	return entries, err
}

// Iterable reports whether the connection can be scanned.
func (c *Conn) Iterable() bool { return has[connector.Iterable](c.conn) }

// Scan visits every entry in a connection's scope. Anything short of all of them is an error.
func (g *Gate) Scan(ctx context.Context, c *Conn, visit func(connector.Record) error) error {
	if !g.Env.DryRun && c.whole.showsNoLeaver(c.Tree()) {
		for record := range c.whole.mirror.All() {
			if err := visit(record); err != nil {
				return err
			}
		}
		return nil
	}
	c.whole.drop()
	return g.Window.use(ctx, c, unit.Reads, func(ctx context.Context) (err error) {
		iterator, err := c.conn.(connector.Iterable).Iterate(ctx)
		if err != nil {
			return err
		}
		defer func() { err = errors.Join(err, iterator.Close()) }()
		for {
			record, err := iterator.Next(ctx)
			g.renames.Follow(c.system, c.conn, record)
			switch {
			case err == io.EOF: //nolint:errorlint // an error that only wraps io.EOF means that the source was cut off
				return g.simulation.Failure()
			case err != nil:
				return fmt.Errorf("the whole target could not be read: %w", err)
			case record.Entry == nil || g.Env.DryRun && !g.simulation.Revise(c.view(), record):
				continue
			case record.ID == "":
				return errors.New("prune needs the connector to give each entry an ID")
			}
			if err := visit(record); err != nil {
				return err
			}
		}
	})
}

// TryScan is a scan that the caller can do without. It reports whether visit saw every entry and never asked to stop. A failure of
// the connection is only logged.
func (g *Gate) TryScan(ctx context.Context, c *Conn, visit func(connector.Record) (more bool)) (whole bool, err error) {
	if !c.Iterable() || !c.Settings.Modes().Has(connector.Iterate) {
		return false, nil
	}
	if err := errs.First(g.Cycle.takeTurn(ctx), g.Window.flush(ctx)); err != nil {
		return false, err
	}
	if records := g.Lookups.mirrored(c); records != nil {
		for record := range records {
			visit(record)
		}
		return true, nil
	}
	// A failed statement aborts a transaction, so the scan gets a part that can be rolled back alone.
	part := g.Parts.Begin()
	failed := g.Scan(ctx, c, func(record connector.Record) error {
		if !visit(record) {
			return errors.New("it has too many entries")
		}
		return nil
	})
	switch {
	case errs.IsControl(failed):
		return false, failed
	case failed != nil:
		g.Logger.Debug("a target was not read whole, so its entries are looked up one by one", "step", c.Step.Label, "cause", failed)
		return false, g.Parts.undo(part, unit.Everything)
	default:
		return true, g.Parts.Keep(part)
	}
}

// ReferenceAttribute is [connector.Referable.ReferenceAttribute], or "" for a connection that does not say.
func (g *Gate) ReferenceAttribute(ctx context.Context, c *Conn) (name string, err error) {
	if referable, ok := c.conn.(connector.Referable); ok {
		err = g.Window.use(ctx, c, unit.Reads, func(ctx context.Context) (err error) {
			name, err = referable.ReferenceAttribute(ctx)
			return err
		})
	}
	return name, err
}

// IsPredictable reports whether a lookup's answer stays right until the entries that it depends on are written.
func (g *Gate) IsPredictable(ctx context.Context, c *Conn) (is bool, err error) {
	err = g.WithRules(ctx, c, func(ctx context.Context) error {
		is = c.obstacle(ctx) == ""
		return nil
	})
	return is, err
}
