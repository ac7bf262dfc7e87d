package exec

import (
	"context"
	"errors"
	"fmt"

	"github.com/loopline/loopline/assemblyline/internal/errs"
	"github.com/loopline/loopline/assemblyline/internal/gate"
	"github.com/loopline/loopline/assemblyline/internal/program"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/hooks"
)

// errStepOver ends a step early and well, without its onSuccess.
const errStepOver errs.Control = "the step is over"

// operation is one use of a step that does one thing with a connector.
type operation struct {
	*fiber
	step *program.Step
	conn *gate.Conn
}

// operate returns the performer of such a step.
func operate(mode func(operation, context.Context) error) func(context.Context, *fiber, *program.Step) error {
	return func(ctx context.Context, f *fiber, s *program.Step) error {
		scope := f.scope
		conn, current, matches := scope.Conn, scope.Current, scope.Matches
		scope.Conn = nil
		if s.Link != nil {
			// A step without a link sees the current of the hook or the loop that it stands in.
			scope.Current, scope.Matches = nil, nil
		}
		err := operation{fiber: f, step: s}.run(ctx, mode)
		if err == errStepOver { //nolint:errorlint // it is never wrapped
			err = nil
		} else if err != nil {
			if err = f.blame(s, err); errs.IsFailure(err) && (s.Writes() || s.Verb == program.Call) {
				f.cycle.fault(s)
			}
			err = f.offer(ctx, s, err)
		}
		if s.Verb == program.Lookup || s.Reply != nil || len(s.Hooks) > 0 {
			// Work may have taken values from these.
			cycleSecrets{f}.note(scope.Conn)
			cycleSecrets{f}.note(scope.Current)
		}
		scope.Conn, scope.Current, scope.Matches = conn, current, matches
		return err
	}
}

func (o operation) run(ctx context.Context, mode func(operation, context.Context) error) (err error) {
	s := o.step
	if by := o.tracker.Spares(s); by != nil {
		o.scope.Logger.Info(fmt.Sprintf("%s is left out, as the entry of %s stays", s.Label, by.Label))
		return nil
	}
	if o.conn, err = o.connections().open(ctx, s); err != nil {
		return err
	}
	if len(s.Hooks) > 0 && s.Hooks[hooks.Override] != nil {
		if s.Updates() {
			o.tracker.PassedOver(s, fmt.Errorf("the override of %s", s.Label))
		}
		return o.hook(ctx, s, hooks.Override)
	}
	err = mode(o, ctx)
	if supplier := o.supplier(); supplier != nil {
		supplier.end(err)
	}
	if err != nil {
		o.conn.Forgo()
		return err
	}
	return o.hook(ctx, s, hooks.OnSuccess)
}

func (o operation) lookup(ctx context.Context) error {
	s := o.step
	link, found, err := o.search(ctx)
	if err != nil {
		return err
	}
	if s.Into != "" {
		return o.lookupAll(ctx, found)
	}
	match, err := o.theOne(ctx, link, found)
	if err != nil {
		return err
	}
	o.scope.Conn = match.Entry
	if err := o.hook(ctx, s, hooks.AfterLookup); err != nil {
		return err
	}
	return o.evalMap(ctx, s.Map, func(name string, value entry.Value) {
		if old, there := o.scope.Work.Lookup(name); !s.FillsGaps || !there || old.IsNull() {
			o.scope.Work.Set(name, value)
		}
	})
}

func (o operation) delta(ctx context.Context) error {
	switch o.scope.Work.Operation {
	case "":
		return errors.New("the entry has no operation: give its iterator delta or changes, call work.setOperation, or use update")
	case entry.Delete:
		return o.delete(ctx)
	default:
		return o.update(ctx)
	}
}

func (o operation) call(ctx context.Context) error {
	s := o.step
	if err := o.build(ctx, s.Map, false); err != nil {
		return err
	}
	if err := o.hook(ctx, s, hooks.BeforeCall); err != nil {
		return err
	}
	answer, err := o.gate.Call(ctx, o.conn, o.scope.Conn)
	if err != nil {
		return err
	}
	if answer == nil {
		foresight{o.fiber}.noteSimulated(s, entry.New())
		o.warnOnce(s.Label+"\x00", func() string {
			return s.Label + ": a dry run sends no call, so its reply is missing; set readOnly: true if the call changes nothing"
		})
		return errStepOver
	}
	o.counts(s).Read++
	o.scope.Conn = answer
	return o.replyAfter(ctx, hooks.AfterCall, answer)
}

// replyAfter runs the hook that follows a write, and then maps what the target holds into work.
func (o operation) replyAfter(ctx context.Context, point hooks.Point, held *entry.Entry) error {
	if err := o.hook(ctx, o.step, point); err != nil || o.step.Reply == nil || held == nil {
		return err
	}
	o.scope.Conn = held
	return o.mapIntoWork(ctx, o.step.Reply)
}
