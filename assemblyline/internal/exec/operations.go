package exec

import (
	"context"
	"errors"
	"fmt"

	"github.com/loopline/loopline/assemblyline/internal/mapping"
	"github.com/loopline/loopline/assemblyline/internal/plan"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/hooks"
)

// errStepOver ends a step early and well, without its onSuccess.
const errStepOver control = "the step is over"

// operate runs a step that does one thing with a connector.
func (f *fiber) operate(ctx context.Context, s *plan.Step) error {
	scope := f.scope
	conn, current, matches := scope.Conn, scope.Current, scope.Matches
	scope.Conn, scope.Current, scope.Matches = nil, nil, nil
	err := f.operateInMode(ctx, s)
	if err == errStepOver { //nolint:errorlint // it is never wrapped
		err = nil
	} else if err != nil {
		if err = f.blame(s, err); isFailure(err) && (s.Writes() || s.Verb == plan.Call) {
			f.this.tainted = true
		}
		err = f.offer(ctx, s, err)
	}
	scope.Conn, scope.Current, scope.Matches = conn, current, matches
	return err
}

func (f *fiber) operateInMode(ctx context.Context, s *plan.Step) error {
	c, err := f.connect(ctx, s)
	if err != nil {
		return err
	}
	if len(s.Hooks) > 0 && s.Hooks[hooks.Override] != nil {
		f.noteTrouble(fmt.Errorf("the override of %s", s.Label))
		return f.hook(ctx, s, hooks.Override)
	}
	switch operation := f.scope.Work.Operation; {
	case s.Verb == plan.Lookup:
		err = f.lookup(ctx, c)
	case s.Verb == plan.Call:
		err = f.call(ctx, c)
	case s.Verb == plan.Add && s.Expr != nil:
		err = f.addEach(ctx, c)
	case s.Verb == plan.Add:
		err = f.add(ctx, c, nil)
	case s.Verb == plan.Delete, s.Verb == plan.Delta && operation == entry.Delete:
		err = f.delete(ctx, c)
	case operation == entry.Delete:
		err = errors.New("the entry is tagged delete, and update would write it back: use a delta step, which follows the tag")
	case s.Verb == plan.Delta && operation == "":
		err = errors.New("the entry has no operation: give its iterator delta or changes, call work.setOperation, or use update")
	default:
		err = f.update(ctx, c)
	}
	if err != nil {
		return err
	}
	return f.hook(ctx, s, hooks.OnSuccess)
}

// search evaluates the step's link, and returns it with all that it finds.
func (f *fiber) search(ctx context.Context, c *connection) (connector.Link, []connector.Record, error) {
	s := c.step
	if err := f.hook(ctx, s, hooks.BeforeLookup); err != nil {
		return nil, nil, err
	}
	if err := f.allow(ctx, s.Link.Usage.Effects); err != nil {
		return nil, nil, err
	}
	link, empty, err := s.Link.Eval(ctx, f.scope, f)
	if err == nil && empty != "" && s.Writes() {
		err = fmt.Errorf("the link's value for %s is empty, and a step that writes must know whom it means", empty)
	}
	if err != nil || len(link) == 0 {
		return link, nil, err
	}
	found, err := f.find(ctx, c, link)
	if err != nil {
		if s.Verb == plan.Loop && isFailure(err) {
			err = broken{err, s}
		}
		return nil, nil, err
	}
	f.noteColumns(c)
	f.tally.steps[s.ID].Found += len(found)
	return link, found, nil
}

// several fires onMultiple, and returns the match that it picks, or -1.
func (f *fiber) several(ctx context.Context, s *plan.Step, found []connector.Record) (int, error) {
	f.scope.Current, f.scope.Matches = nil, make([]*entry.Entry, len(found))
	for i, record := range found {
		f.scope.Matches[i] = record.Entry
	}
	if err := f.hook(ctx, s, hooks.OnMultiple); err != nil || f.scope.Current == nil {
		return -1, err
	}
	for i, record := range found {
		if record.Entry == f.scope.Current {
			return i, nil
		}
	}
	return -1, errors.New("onMultiple must set current to one of matches")
}

// theOne returns the single match that a step goes on with. With none it returns nil, if the step can do without.
func (f *fiber) theOne(ctx context.Context, s *plan.Step, link connector.Link, found []connector.Record, optional bool) (*connector.Record, error) {
	picked := 0
	switch {
	case len(found) == 0 && optional:
		return nil, nil
	case len(found) == 0 && s.Hooks[hooks.OnNoMatch] != nil:
		return nil, firstOf(f.hook(ctx, s, hooks.OnNoMatch), errStepOver)
	case len(found) == 0 && s.Verb == plan.Delta:
		return nil, errStepOver
	case len(found) == 0 && len(link) == 0:
		return nil, errors.New("the link's value is empty, which matches nothing; add an onNoMatch hook if that is fine")
	case len(found) == 0:
		return nil, fmt.Errorf("nothing matches %s; add an onNoMatch hook if that is fine", link)
	case len(found) > 1 && s.Hooks[hooks.OnMultiple] == nil:
		return nil, fmt.Errorf("%d entries match %s; narrow the link, or add an onMultiple hook", len(found), link)
	case len(found) > 1:
		var err error
		if picked, err = f.several(ctx, s, found); picked < 0 {
			return nil, firstOf(err, errStepOver)
		}
	}
	f.scope.Current = found[picked].Entry
	return &found[picked], nil
}

func (f *fiber) lookup(ctx context.Context, c *connection) error {
	s := c.step
	link, found, err := f.search(ctx, c)
	if err != nil {
		return err
	}
	match, err := f.theOne(ctx, s, link, found, false)
	if err != nil {
		return err
	}
	f.scope.Conn = match.Entry
	if err := f.hook(ctx, s, hooks.AfterLookup); err != nil {
		return err
	}
	return f.evalMap(ctx, s.Map, func(name string, value entry.Value) {
		if old, there := f.scope.Work.Lookup(name); !s.FillsGaps || !there || old.IsNull() {
			f.scope.Work.Set(name, value)
		}
	})
}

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

// replyAfter runs the hook that follows a write, and then maps what the target holds into work.
func (f *fiber) replyAfter(ctx context.Context, s *plan.Step, point hooks.Point, held *entry.Entry) error {
	if err := f.hook(ctx, s, point); err != nil || s.Reply == nil || held == nil {
		return err
	}
	f.scope.Conn = held
	return f.mapIntoWork(ctx, s.Reply)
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
	return change, f.withRules(ctx, c, func(ctx context.Context) error { return c.rules.Hold(ctx, change.Entry) })
}

func (f *fiber) add(ctx context.Context, c *connection, link connector.Link) error {
	change, err := f.newEntry(ctx, c, link)
	if err != nil {
		return err
	}
	result, err := f.write(ctx, c, change)
	if err != nil {
		return err
	}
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
	if f.isInferred() && (f.isLinked(c, match.ID) || f.links.Has(c.target().With(match.ID))) {
		f.tally.steps[s.ID].Unchanged++
		f.scope.Logger.Info(fmt.Sprintf("%s: %s stays, because another entry of the source links to it", s.Label, link))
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

// isInferred reports whether the entry in hand is a delete that a snapshot inferred.
func (f *fiber) isInferred() bool {
	for _, spot := range f.trail {
		if spot.inferred {
			return true
		}
	}
	return false
}

func (f *fiber) call(ctx context.Context, c *connection) error {
	s := c.step
	if err := f.build(ctx, s.Map, false); err != nil {
		return err
	}
	if err := f.hook(ctx, s, hooks.BeforeCall); err != nil {
		return err
	}
	if f.DryRun && !c.traits.ReadOnly {
		f.warnOnce(s.Label+"\x00", func() string {
			return s.Label + ": a dry run sends no call, so its reply is missing; set readOnly: true if the call changes nothing"
		})
		return errStepOver
	}
	how := access(!c.traits.ReadOnly)
	if how == writes {
		f.forgetLookups()
	}
	var answer *entry.Entry
	err := f.use(ctx, c, how, func(ctx context.Context) (err error) {
		answer, err = c.conn.(connector.Caller).Call(ctx, f.scope.Conn)
		return err
	})
	if err != nil {
		return err
	}
	f.tally.steps[s.ID].Read++
	if f.scope.Conn = answer; answer == nil {
		f.scope.Conn = entry.New()
	}
	return f.replyAfter(ctx, s, hooks.AfterCall, f.scope.Conn)
}
