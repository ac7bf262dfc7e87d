package gate

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/loopline/loopline/assemblyline/internal/code"
	"github.com/loopline/loopline/assemblyline/internal/diff"
	"github.com/loopline/loopline/assemblyline/internal/errs"
	"github.com/loopline/loopline/assemblyline/internal/program"
	"github.com/loopline/loopline/assemblyline/internal/review"
	"github.com/loopline/loopline/assemblyline/internal/unit"
	"github.com/loopline/loopline/assemblyline/plan"
	"github.com/loopline/loopline/assemblyline/report"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/hooks"
)

// Unshown says what a plan cannot show of a step's change: what is known later, and which attributes are copies of a secret.
type Unshown func(s *program.Step, operation entry.Operation) (later plan.Later, secret []string)

// Reviewer puts a dry run's changes in its plan, and checks a real run's against the plan.
type Reviewer struct {
	*common
	// Unshown must be set if the run has a Review.
	Unshown Unshown
}

// errLeftOut tells a caller within the gate to go on without making its change, which has been vetoed.
var errLeftOut = errors.New("the change is left out")

// reviewed makes a write, if the run's plan has it.
func (g *Gate) reviewed(ctx context.Context, w *write, done *outcome) error {
	ticket, err := g.Plan.reviewWrite(ctx, w)
	if err == nil {
		err = g.write(ctx, w, done)
	}
	if errors.Is(err, errLeftOut) {
		done.result.Entry = w.change.Entry
		return nil
	}
	g.Plan.giveBackAfter(err, ticket)
	return err
}

// reviewedAll makes a batch of writes, if the run's plan has them all.
func (g *Gate) reviewedAll(ctx context.Context, c *Conn, changes []connector.Change) (results []connector.Record, err error) {
	tickets := make([]*review.Ticket, len(changes))
	for i := 0; i < len(changes) && err == nil; i++ {
		if tickets[i], err = g.Plan.reviewWrite(ctx, &write{c: c, change: changes[i]}); err != nil {
			err = &connector.BatchError{Index: i, Err: err}
		}
	}
	if err == nil {
		results, err = g.writeAll(ctx, c, changes)
	}
	for _, ticket := range tickets {
		g.Plan.giveBackAfter(err, ticket)
	}
	return results, err
}

// reviewedCall makes a call that changes something, if the run's plan has it.
func (g *Gate) reviewedCall(ctx context.Context, c *Conn, request *entry.Entry) (*entry.Entry, error) {
	change := plan.Change{Change: report.Change{Operation: report.Call, Edits: diff.Between(nil, request)}}
	g.Review.Classify(c.Step, &change, false)
	ticket, err := g.Plan.reviewOn(ctx, c, &change)
	if err != nil {
		return nil, err
	}
	answer, err := g.changeByCall(ctx, c, request)
	g.Plan.giveBackAfter(err, ticket)
	return answer, err
}

func (r *Reviewer) reviewWrite(ctx context.Context, w *write) (*review.Ticket, error) {
	c, change := w.c, plan.Change{Change: describe(w.change)}
	if w.change.Operation == entry.Modify {
		change.Edits = slices.Clone(change.Edits)
	}
	r.Review.Classify(c.Step, &change, w.change.Link != nil)
	return r.reviewOn(ctx, c, &change)
}

// reviewParent records or checks the add of a missing parent entry, which has none of the step's mapped values.
func (r *Reviewer) reviewParent(c *Conn, add connector.Change) error {
	if r.Review == nil {
		return nil
	}
	change := plan.Change{Change: describe(add)}
	change.Step, change.Source = c.Step.Label, r.source()
	r.Review.Classify(c.Step, &change, true)
	review.Describe(&change, r.Secrets(), func(string) bool { return false })
	_, err := r.review(c.Step, &change, c.Survival())
	return err
}

func (r *Reviewer) reviewMove(s *program.Step, from, to string) error {
	if r.Review == nil {
		return nil
	}
	edit := connector.Edit{Name: "path", Old: entry.Text(from), New: entry.Text(to)}
	change := plan.Change{Change: report.Change{Operation: report.Move, Key: from, Edits: []connector.Edit{edit}}}
	r.Review.Classify(s, &change, false)
	r.describeForPlan(s, &change, func(string) bool { return false })
	_, err := r.review(s, &change, unit.Nothing)
	return err
}

func (r *Reviewer) reviewOn(ctx context.Context, c *Conn, change *plan.Change) (*review.Ticket, error) {
	for i, name := range c.Step.Params.Targets() {
		change.Params = append(change.Params, connector.Edit{Name: name, New: c.Params[i]})
	}
	err := r.WithRules(ctx, c, func(ctx context.Context) error {
		r.describeForPlan(c.Step, change, func(name string) bool {
			rule, _ := c.Rules.For(ctx, name) // a name that the target does not know fails the write
			if c.Tree() != nil && !rule.KeepsCase && !rule.KeepsSpelling {
				r.Review.Permit.IgnoreSpelling(c.Step.Label, name, rule.Key)
			}
			return rule.Secret
		})
		return nil
	})
	if err != nil {
		return nil, err
	}
	survives := c.Survival()
	if c.Traits.Stages && !c.Step.InErrorHook {
		survives = unit.AllButFailure
	}
	return r.review(c.Step, change, survives)
}

func (r *Reviewer) describeForPlan(s *program.Step, change *plan.Change, isSecret func(name string) bool) {
	later, secret := r.Unshown(s, change.Operation)
	change.Step, change.Later = s.Label, later
	if r.Env.DryRun {
		change.Source = r.source()
	}
	if change.Operation == entry.Add || change.Operation == report.Call {
		change.Edits = review.Including(change.Edits, later.Attributes, nil)
	}
	review.Describe(change, r.Secrets(), func(name string) bool { return isSecret(name) || code.HasName(secret, name) })
}

// review records a dry run's change, or asks whether a real run's is in the plan.
//
// A plan lacks what its dry run undid. So where a change can be undone, it fails its cycle only if that would be kept, and a cycle
// that is skipped or fails does so as it would without a plan.
func (r *Reviewer) review(s *program.Step, change *plan.Change, survives unit.Survival) (*review.Ticket, error) {
	switch {
	case s.InHook(hooks.OnFailure):
		return nil, nil // no plan can foresee a failure, and its alarm must still sound
	case r.Env.DryRun:
		r.Unit.Then(unit.Effect{Survives: survives, Done: func(*unit.Unit) error { return r.Review.Record(change) }})
		return nil, nil
	}
	ticket, err := r.Review.Permit.Take(change, false)
	switch {
	case err != nil:
		return nil, errs.Fatal(err)
	case ticket.UsesUp():
		taken := new(ticket)
		r.Unit.Then(unit.Effect{Survives: survives, Undo: func(*unit.Unit) error {
			r.Review.Permit.GiveBack(taken)
			return nil
		}})
		return taken, nil
	case ticket.IsValid():
		return nil, nil
	case survives == unit.Everything:
		return nil, unplanned(change)
	}
	r.Unit.Veto(fmt.Errorf("%s: %w", s.Label, unplanned(change)))
	if survives == unit.AllButFailure {
		return nil, errLeftOut // a staged row may be written even if its cycle is undone
	}
	return nil, nil
}

// giveBackAfter lets a change that has failed be tried again.
func (r *Reviewer) giveBackAfter(err error, ticket *review.Ticket) {
	if err != nil && ticket != nil {
		r.Review.Permit.GiveBack(ticket)
	}
}

func unplanned(change *plan.Change) error {
	what := "this " + string(change.Operation)
	if change.Key != "" {
		what += " of " + change.Key
	}
	return fmt.Errorf("%s is not in the plan, as the source or the target has changed meanwhile; plan again to review it", what)
}
