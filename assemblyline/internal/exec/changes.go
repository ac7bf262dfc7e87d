package exec

import (
	"context"
	"errors"
	"fmt"

	"github.com/loopline/loopline/assemblyline/internal/mapping"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/hooks"
)

func (f *fiber) update(ctx context.Context, c *connection) error {
	s := c.step
	link, found, err := f.search(ctx, c)
	if err != nil {
		return err
	}
	if err := f.noteLinked(ctx, c, link, found); err != nil {
		return err
	}
	match, err := f.theOne(ctx, s, link, found, true)
	if err == nil {
		err = f.hook(ctx, s, hooks.AfterLookup)
	}
	switch {
	case err != nil:
		return err
	case match == nil:
		return f.add(ctx, c, link)
	}
	if err := f.build(ctx, s.Map, true); err != nil {
		return err
	}
	if err := f.hook(ctx, s, hooks.BeforeModify); err != nil {
		return err
	}
	change, err := f.compare(ctx, c, s.Map, *match)
	if err != nil {
		return err
	}
	if len(change.Edits) == 0 {
		f.tally.steps[s.ID].Unchanged++
		return f.replyAfter(ctx, s, hooks.OnNoChanges, match.Entry)
	}
	change.Link = link
	result, err := f.write(ctx, c, change)
	if err != nil {
		return err
	}
	return f.replyAfter(ctx, s, hooks.AfterModify, result.Entry)
}

// compare returns the modify that gives the target the values of scope.Conn.
func (f *fiber) compare(ctx context.Context, c *connection, m *mapping.Map, target connector.Record) (connector.Change, error) {
	change := connector.Change{Operation: entry.Modify, Target: target, Reply: c.step.Reply != nil}
	err := f.withRules(ctx, c, func(ctx context.Context) (err error) {
		change.Edits, err = c.rules.Edits(ctx, target.Entry, f.scope.Conn, m.Policy)
		return err
	})
	return change, err
}

// withRules runs code that asks a connection for its rules, which it may have to read from its system.
func (f *fiber) withRules(ctx context.Context, c *connection, body func(context.Context) error) error {
	if f.turn == nil || !c.undoable() {
		return body(ctx)
	}
	return f.inTurn(ctx, reads, func() error { return body(f.statements) })
}

// newEntry maps work into the add of a new entry.
func (f *fiber) newEntry(ctx context.Context, c *connection, link connector.Link) (connector.Change, error) {
	s := c.step
	if s.Map.IsIdentity() && link == nil && len(s.Hooks) == 0 && s.Expr == nil && s.Reply == nil && c.rules.Comparer == nil && !c.canHold {
		// Nothing can change the entry before the connector is done with it.
		return connector.Change{Operation: entry.Add, Entry: f.scope.Work}, nil
	}
	if err := f.build(ctx, s.Map, false); err != nil {
		return connector.Change{}, err
	}
	mapping.Include(f.scope.Conn, link)
	if err := f.hook(ctx, s, hooks.BeforeAdd); err != nil {
		return connector.Change{}, err
	}
	change := connector.Change{Operation: entry.Add, Entry: f.scope.Conn, Link: link, Reply: s.Reply != nil}
	if len(s.Hooks) > 0 {
		change.Entry = change.Entry.Clone()
	}
	if c.rules.Comparer == nil && link == nil {
		return change, nil
	}
	rules := c.rules
	if c.undoable() && !f.DryRun && f.Watch.Change == nil {
		rules.Comparer = nil // a database converts as it writes, and nobody else sees the values
	}
	return change, f.withRules(ctx, c, func(ctx context.Context) error { return rules.Hold(ctx, change.Entry) })
}

func (f *fiber) add(ctx context.Context, c *connection, link connector.Link) error {
	var result connector.Record
	change, err := f.newEntry(ctx, c, link)
	if err == nil {
		result, err = f.write(ctx, c, change)
	}
	if isFailure(err) && !is[hooks.Signal](err) && c.step.Prune != nil {
		f.tally.steps[c.step.ID].withhold(fmt.Sprintf("deletes were withheld because %s could not be added, and may be there under another key", link), false)
	}
	if err != nil {
		return err
	}
	f.this.lacksReply = f.this.lacksReply || f.DryRun && c.step.Reply != nil
	return f.replyAfter(ctx, c.step, hooks.AfterAdd, result.Entry)
}

func (f *fiber) addEach(ctx context.Context, c *connection) error {
	s := c.step
	items, err := f.items(ctx, s, false)
	if err != nil {
		return err
	}
	frame := f.enterFrame(s, "item")
	defer f.leaveFrame(frame)
	point := func(i int) { frame.Index, frame.Times, frame.Item = i, i+1, items[i] }
	changes := make([]connector.Change, len(items))
	for i := range items {
		point(i)
		if changes[i], err = f.newEntry(ctx, c, nil); err != nil {
			return f.blame(s, err)
		}
	}
	results, err := f.writeAll(ctx, c, changes)
	if refused, ok := errors.AsType[*connector.BatchError](err); ok && refused.Index >= 0 && refused.Index < len(items) {
		point(refused.Index)
		return f.blame(s, err)
	}
	for i := 0; err == nil && i < len(items); i++ {
		point(i)
		var held *entry.Entry
		if f.scope.Conn = changes[i].Entry; i < len(results) {
			held = results[i].Entry
		}
		err = f.replyAfter(ctx, s, hooks.AfterAdd, held)
	}
	return err
}

func (f *fiber) delete(ctx context.Context, c *connection) error {
	s := c.step
	link, found, err := f.search(ctx, c)
	if err != nil {
		return err
	}
	match, err := f.theOne(ctx, s, link, found, false)
	if err != nil {
		return err
	}
	if inferred := f.inferredDelete(); inferred != nil && (f.isLinked(c, match.ID) || f.links.Has(c.target().With(match.ID))) {
		f.tally.steps[s.ID].Unchanged++
		why := "stays, because another entry of the source links to it"
		if inferred.change.Postpone() {
			why = "stays until the next run, because this one has written or linked to it"
		}
		f.scope.Logger.Info(fmt.Sprintf("%s: %s %s", s.Label, link, why))
		return errStepOver
	}
	if err := f.hook(ctx, s, hooks.AfterLookup); err != nil {
		return err
	}
	return f.remove(ctx, c, link, *match)
}

func (f *fiber) remove(ctx context.Context, c *connection, link connector.Link, target connector.Record) error {
	if err := f.hook(ctx, c.step, hooks.BeforeDelete); err != nil {
		return err
	}
	if _, err := f.write(ctx, c, connector.Change{Operation: entry.Delete, Target: target, Link: link}); err != nil {
		return err
	}
	return f.hook(ctx, c.step, hooks.AfterDelete)
}

// inferredDelete returns where the entry in hand comes from, if it is a delete that a snapshot inferred.
func (f *fiber) inferredDelete() *spot {
	for i := range f.trail {
		if f.trail[i].inferred {
			return &f.trail[i]
		}
	}
	return nil
}
