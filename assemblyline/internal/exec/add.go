package exec

import (
	"context"
	"errors"

	"github.com/loopline/loopline/assemblyline/internal/mapping"
	"github.com/loopline/loopline/assemblyline/internal/unit"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/hooks"
	"github.com/loopline/loopline/parsers"
)

func (o operation) add(ctx context.Context) error {
	if err := o.keepEarlierFile(ctx); err != nil {
		return err
	}
	switch s := o.step; {
	case s.Expr != nil:
		return o.addEach(ctx)
	case len(s.Hooks) > 0 || s.Reply != nil || !o.conn.Borrows() || o.conn.Traits.Single:
		return o.addOne(ctx, nil)
	case s.Map.IsIdentity():
		return o.gate.Add(ctx, o.conn, o.scope.Work)
	case s.Map.MayBuildIn():
		row := &o.steps[s.ID].row
		if err := s.Map.BuildIn(ctx, o.scope, row); err != nil {
			return err
		}
		return o.gate.Add(ctx, o.conn, row)
	default:
		return o.addOne(ctx, nil)
	}
}

func (o operation) addOne(ctx context.Context, link connector.Link) error {
	change, err := o.newEntry(ctx, link)
	if err != nil {
		return err
	}
	result, err := o.write(ctx, change)
	if err != nil {
		return err
	}
	if err := o.forgetNamesake(ctx, change.Entry); err != nil {
		return err
	}
	foresight{o.fiber}.noteSimulated(o.step, result.Entry)
	o.cycle.lacksReply = o.cycle.lacksReply || o.DryRun && o.step.Reply != nil
	return o.replyAfter(ctx, hooks.AfterAdd, result.Entry)
}

// newEntry maps work into the add of a new entry.
func (o operation) newEntry(ctx context.Context, link connector.Link) (connector.Change, error) {
	s := o.step
	if err := o.buildConn(ctx, link, nil); err != nil {
		return connector.Change{}, err
	}
	mapping.Include(o.scope.Conn, link)
	foresight{o.fiber}.includeLink(ctx, s, link)
	if err := o.hook(ctx, s, hooks.BeforeAdd); err != nil {
		return connector.Change{}, err
	}
	if err := o.fillSingle(); err != nil {
		return connector.Change{}, err
	}
	change := connector.Change{Operation: entry.Add, Entry: o.scope.Conn, Link: link, Reply: s.Reply != nil}
	if len(s.Hooks) > 0 {
		change.Entry = change.Entry.Clone()
	}
	if o.conn.Rules.Comparer == nil && link == nil {
		return change, nil
	}
	if err := change.Entry.CheckNames(); err != nil {
		return change, err
	}
	return change, o.gate.Hold(ctx, o.conn, change.Entry)
}

// fillSingle makes a dry run, which writes no document, refuse a second entry for a document of one as a real run does.
func (o operation) fillSingle() error {
	// Without a reply, paths that would differ may be the same.
	if !o.DryRun || !o.conn.Traits.Single || o.cycle.lacksReply {
		return nil
	}
	place := o.gates.Place(o.conn)
	file := [...]string{place.File, place.System}
	if _, filled := o.singles.LoadOrStore(file, true); filled {
		return parsers.ErrSecondEntry
	}
	o.gate.Unit.Then(unit.Effect{Survives: unit.AllButFailure, Undo: func(*unit.Unit) error {
		o.singles.Delete(file)
		return nil
	}})
	return nil
}

func (o operation) addEach(ctx context.Context) error {
	s := o.step
	items, err := listOf(ctx, o.fiber, s, false)
	if err != nil {
		return err
	}
	frame := o.enterFrame(s, "item")
	defer o.leaveFrame(frame)
	point := func(i int) { frame.Index, frame.Times, frame.Item = i, i+1, items[i] }
	changes := make([]connector.Change, len(items))
	for i := range items {
		point(i)
		if changes[i], err = o.newEntry(ctx, nil); err != nil {
			return o.blame(s, err)
		}
	}
	results, err := o.gate.ApplyAll(ctx, o.conn, changes)
	if refused, ok := errors.AsType[*connector.BatchError](err); ok && refused.Index >= 0 && refused.Index < len(items) {
		point(refused.Index)
		return o.blame(s, err)
	}
	for i := 0; err == nil && i < len(items); i++ {
		point(i)
		o.scope.Conn = changes[i].Entry
		foresight{o.fiber}.noteSimulated(s, results[i].Entry)
		err = o.replyAfter(ctx, hooks.AfterAdd, results[i].Entry)
	}
	return err
}
