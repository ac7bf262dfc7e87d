package exec

import (
	"context"
	"errors"
	"fmt"

	"github.com/loopline/loopline/assemblyline/internal/program"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/hooks"
)

// errStepOver ends a step early and well, without its onSuccess.
const errStepOver control = "the step is over"

// operate runs a step that does one thing with a connector.
func (f *fiber) operate(ctx context.Context, s *program.Step) error {
	scope := f.scope
	conn, current, matches := scope.Conn, scope.Current, scope.Matches
	scope.Conn, scope.Current, scope.Matches = nil, nil, nil
	err := f.operateInMode(ctx, s)
	if err == errStepOver { //nolint:errorlint // it is never wrapped
		err = nil
	} else if err != nil {
		if err = f.blame(s, err); isFailure(err) && (s.Writes() || s.Verb == program.Call) {
			f.this.tainted = true
		}
		err = f.offer(ctx, s, err)
	}
	scope.Conn, scope.Current, scope.Matches = conn, current, matches
	return err
}

func (f *fiber) operateInMode(ctx context.Context, s *program.Step) error {
	c, err := f.connect(ctx, s)
	if err != nil {
		return err
	}
	if len(s.Hooks) > 0 && s.Hooks[hooks.Override] != nil {
		f.noteTrouble(fmt.Errorf("the override of %s", s.Label))
		return f.hook(ctx, s, hooks.Override)
	}
	switch operation := f.scope.Work.Operation; {
	case s.Verb == program.Lookup:
		err = f.lookup(ctx, c)
	case s.Verb == program.Call:
		err = f.call(ctx, c)
	case s.Verb == program.Add && s.Expr != nil:
		err = f.addEach(ctx, c)
	case s.Verb == program.Add:
		err = f.add(ctx, c, nil)
	case s.Verb == program.Delete, s.Verb == program.Delta && operation == entry.Delete:
		err = f.inOneTurn(ctx, c, f.delete)
	case operation == entry.Delete:
		err = errors.New("the entry is tagged delete, and update would write it back: use a delta step, which follows the tag")
	case s.Verb == program.Delta && operation == "":
		err = errors.New("the entry has no operation: give its iterator delta or changes, call work.setOperation, or use update")
	default:
		err = f.inOneTurn(ctx, c, f.update)
	}
	if err != nil {
		return err
	}
	return f.hook(ctx, s, hooks.OnSuccess)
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

// replyAfter runs the hook that follows a write, and then maps what the target holds into work.
func (f *fiber) replyAfter(ctx context.Context, s *program.Step, point hooks.Point, held *entry.Entry) error {
	if err := f.hook(ctx, s, point); err != nil || s.Reply == nil || held == nil {
		return err
	}
	f.scope.Conn = held
	return f.mapIntoWork(ctx, s.Reply)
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
