package exec

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/loopline/loopline/assemblyline/internal/diff"
	"github.com/loopline/loopline/assemblyline/internal/errs"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/hooks"
)

func (o operation) update(ctx context.Context) error {
	if o.scope.Work.Operation == entry.Delete {
		return errors.New("the entry is tagged delete, and update would write it back: use a delta step, which follows the tag")
	}
	return o.gate.Keys.Exclusively(ctx, o.conn, o.addOrModify)
}

func (o operation) addOrModify(ctx context.Context) error {
	link, found, err := o.search(ctx)
	if err != nil {
		return err
	}
	if len(found) == 0 && diff.Renames(o.scope.Work) {
		// An earlier run may have made the rename. The step then goes on with the entry under its new name.
		restore := diff.TakeNewName(o.scope.Work)
		defer restore()
		newLink, renamed, err := o.find(ctx)
		switch {
		case err != nil:
			return err
		case len(renamed) > 0:
			link, found = newLink, renamed
		default:
			restore()
		}
	}
	if inferred := o.tracker.Inferred(); inferred != nil && o.step.DeletesSoftly && len(found) == 1 {
		if err := o.spareIfClaimed(ctx, inferred, link, found[0]); err != nil {
			return err
		}
	}
	match, repeats, err := o.claim(ctx, link, found)
	if err == nil {
		err = o.hook(ctx, o.step, hooks.AfterLookup)
	}
	switch {
	case err != nil:
		return err
	case match == nil:
		if o.scope.Work.Partial {
			defer diff.TakeAdded(o.scope.Work)()
		}
		return o.addOne(ctx, link)
	default:
		return o.modify(ctx, link, *match, repeats)
	}
}

// claim tells the [leavers.Tracker] what the link has found, and returns the match, if any. repeats means that another source
// entry has linked to it by this pruning step.
func (o operation) claim(ctx context.Context, link connector.Link, found []connector.Record) (match *connector.Record, repeats bool, err error) {
	pick := func() {
		if len(found) > 0 {
			match, err = o.theOne(ctx, link, found)
		}
	}
	if !o.line.TracksLinks {
		pick()
		return match, false, err
	}
	if o.isRevisit() {
		o.tracker.LinkedAgain(o.step)
		pick()
		return match, false, err
	}
	target, err := o.gate.Conns.Target(ctx, o.conn)
	if err != nil {
		return nil, false, err
	}
	var keys []uint64
	err = o.gate.WithRules(ctx, o.conn, func(ctx context.Context) error {
		keys = o.tracker.Linked(ctx, target, link, found)
		return nil
	})
	if err == nil {
		pick()
	}
	return match, err == nil && o.step.Prune != nil && o.tracker.Repeats(target, keys, match), err
}

func (o operation) modify(ctx context.Context, link connector.Link, match connector.Record, repeats bool) error {
	s := o.step
	if o.isRevisit() {
		return o.supplier().join(ctx, link)
	}
	repeats = repeats && !s.Supplied.Gathers
	if s.Supplied.Refers {
		o.supplier().repeats = repeats
	}
	if err := o.buildConn(ctx, link, match.Entry); err != nil {
		return err
	}
	back, err := o.comebackOf(ctx, match)
	if err := errs.First(err, back.restore(ctx, match)); err != nil {
		return err
	}
	if err := o.hook(ctx, s, hooks.BeforeModify); err != nil {
		return err
	}
	change, err := o.compare(ctx, back.policyOver(s.Map), match)
	if err != nil {
		return err
	}
	change.Edits = foresight{o.fiber}.withLater(s, change.Edits, match.Entry)
	change.Link, change.Reply = link, s.Reply != nil
	if len(change.Edits) == 0 {
		o.supplier().concluded(ctx, change, match)
		o.counts(s).Unchanged++
		back.done()
		return o.replyAfter(ctx, hooks.OnNoChanges, match.Entry)
	}
	if err := errs.First(o.keepEarlierGroup(link), o.guardClears(ctx, change.Edits)); err != nil {
		return err
	}
	if repeats {
		if err := o.refuseOverwriting(link, change.Edits); err != nil {
			return err
		}
	}
	result, err := o.write(ctx, change)
	if err != nil {
		return err
	}
	back.done()
	return o.replyAfter(ctx, hooks.AfterModify, result.Entry)
}

// refuseOverwriting keeps two source entries from changing one entry back and forth on every run.
func (o operation) refuseOverwriting(link connector.Link, edits []connector.Edit) error {
	at := slices.IndexFunc(edits, func(edit connector.Edit) bool { return o.step.Map.Policy(edit.Name).Overwrites() })
	if at < 0 {
		return nil
	}
	return fmt.Errorf("an earlier entry of the source has linked to %s too, and this one would change its %s: "+
		"keep one of them, link on more attributes, or give that map item policy: merge", link, edits[at].Name)
}

// compare returns the modify that gives the target the values of scope.Conn.
func (o operation) compare(ctx context.Context, policy func(name string) diff.Policy, target connector.Record) (connector.Change, error) {
	change := connector.Change{Operation: entry.Modify, Target: target}
	err := o.gate.WithRules(ctx, o.conn, func(ctx context.Context) (err error) {
		change.Edits, err = o.conn.Rules.Edits(ctx, target.Entry, o.scope.Conn, policy)
		return err
	})
	return change, err
}
