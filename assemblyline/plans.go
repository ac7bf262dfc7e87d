package assemblyline

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"log/slog"
	"os"
	"slices"
	"time"

	"github.com/loopline/loopline/assemblyline/internal/exec"
	"github.com/loopline/loopline/assemblyline/internal/later"
	"github.com/loopline/loopline/assemblyline/internal/program"
	"github.com/loopline/loopline/assemblyline/internal/review"
	"github.com/loopline/loopline/assemblyline/plan"
	"github.com/loopline/loopline/assemblyline/report"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/hooks"
)

// Plan makes a dry run, and returns its changes as a plan, which the caller must close. The result and the error are as for
// [Line.Run], except that deletes which the delete guard refuses are listed and fail nothing. With an error there is no plan.
func (l *Line) Plan(ctx context.Context, options Options) (*plan.Plan, *Result, error) {
	options.DryRun = true
	p, err := l.newPlanner(options)
	if err != nil {
		return nil, nil, err
	}
	var faults program.Faults
	if checkPlannable(p.line, &faults, "a plan", nil); faults.List != nil {
		return nil, nil, faults.List
	}
	planned, result, err := p.plan(ctx, p.options, nil)
	if err != nil {
		planned.Close()
		return nil, result, err
	}
	return planned, result, nil
}

// Apply runs the line for real, and makes no change that is not in the plan. The line's Guard does not bind it.
//
// It first compares a dry run with the plan. If that has other changes, nothing is written: the status is [report.Held], and the
// error a [*plan.Held]. A change that turns up only afterwards fails its cycle. A planned change that is no longer needed is passed
// over, so Apply may be repeated. With Options.DryRun it only compares.
//
// A plan of another line is refused with [report.Faults], and so is a source that cannot be read twice.
func (l *Line) Apply(ctx context.Context, planned *plan.Plan, options Options) (*Result, error) {
	if planned == nil {
		return nil, report.Faults{{Message: "the plan is nil"}}
	}
	p, err := l.newPlanner(options)
	if err != nil {
		return nil, err
	}
	var faults program.Faults
	if planned.Line != p.line.Name {
		faults.Add(nil, "the plan was made for the line %q, and this is %q", planned.Line, p.line.Name)
	}
	checkPlannable(p.line, &faults, "apply", nil)
	checkRereadable(p.line, &faults, "apply", nil)
	permit := review.NewPermit(p.line, options.AllowDeletes)
	if err := permit.Load(planned); err != nil {
		faults.Add(nil, "%v", err)
	}
	if faults.List != nil {
		return nil, faults.List
	}

	permit.Start(planned)
	compared := &review.Review{Later: p.later, Permit: permit}
	result, err := p.dryRun(ctx, p.quiet(), compared)
	if err == nil {
		if held := p.differences(planned, compared); held != nil {
			return p.unwritten(result, report.Held, held)
		}
	}
	if p.options.DryRun || p.options.Preview {
		return result, err
	}
	return p.apply(ctx, planned, permit, result, err)
}

// planner makes the passes of one call: a dry run, and perhaps a real one.
type planner struct {
	line    *program.Line
	options exec.Options
	bounds  []review.Bound
	later   later.Table
	began   time.Time
}

func (l *Line) newPlanner(options Options) (*planner, error) {
	compiled, err := l.compile()
	if err != nil {
		return nil, err
	}
	options.Command.Workers = nil // the plan is in this process
	settled, err := options.settle(compiled)
	if err != nil {
		return nil, err
	}
	return &planner{line: compiled, options: settled, bounds: l.Guard.bounds(&program.Faults{}), later: later.Analyse(compiled), began: time.Now()}, nil
}

// quiet returns the options for a dry run of which only the progress shows.
func (p *planner) quiet() exec.Options {
	options := p.options
	options.Logger, options.Stdout, options.Watch = slog.New(slog.DiscardHandler), io.Discard, report.Watch{Progress: options.Watch.Progress}
	return options
}

func (p *planner) dryRun(ctx context.Context, options exec.Options, r *review.Review) (*Result, error) {
	options.DryRun, options.Review = true, r
	result, _, err := exec.Run(ctx, p.line, options)
	return result, err
}

// plan returns a plan even beside an error. permit, if not nil, learns its changes.
func (p *planner) plan(ctx context.Context, options exec.Options, permit *review.Permit) (*plan.Plan, *Result, error) {
	r := &review.Review{Later: p.later, Builder: &plan.Builder{}, Permit: permit}
	var listing error
	tell := options.Watch.Withheld
	options.Watch.Withheld = func(w report.WithheldDelete) {
		if listing == nil {
			listing = r.Record(p.withheld(w))
		}
		if tell != nil {
			tell(w)
		}
	}
	result, err := p.dryRun(ctx, options, r)
	if err == nil && listing != nil {
		result.Status, result.Error, err = report.Failed, listing.Error(), listing
	}
	planned := r.Builder.Plan()
	planned.Line, planned.Made, planned.Failed, planned.Refusals = p.line.Name, p.began.UTC().Truncate(time.Second), result.Failed, r.Refusals
	for i, totals := range planned.Steps {
		planned.Steps[i].Target = targetOf(p.step(totals.Step))
	}
	planned.Passed = review.Passed(p.bounds, p.line, planned.Summary, result)
	return planned, result, err
}

func (p *planner) withheld(w report.WithheldDelete) *plan.Change {
	change := &plan.Change{Change: report.Change{Step: w.Step, Operation: entry.Delete, Key: w.Key}, Withheld: true, Reason: w.Reason}
	if s := p.step(w.Step); s != nil && s.Prune != nil && s.Prune.Set != nil {
		change.Operation, change.Marks = entry.Modify, true
	}
	return change
}

func (p *planner) step(label string) *program.Step {
	if at := slices.IndexFunc(p.line.Steps[1:], func(s *program.Step) bool { return s.Label == label }); at >= 0 {
		return p.line.Steps[1+at]
	}
	return nil
}

// targetOf is part of a plan's format. It is a digest, since a variable may be a part of the target's name.
func targetOf(s *program.Step) string {
	if s == nil || !s.Target.IsNamed() {
		return ""
	}
	return fmt.Sprintf("%.8x", sha256.Sum256(fmt.Appendf(nil, "%+q", []string{s.Target.System, s.Target.Path, s.Target.Base})))
}

// differences returns why a plan cannot be applied after that dry run, or nil.
func (p *planner) differences(planned *plan.Plan, compared *review.Review) *plan.Held {
	held := &plan.Held{Reasons: compared.Refusals, NeedsAllowDeletes: compared.Refusals != nil}
	for _, totals := range planned.Steps {
		if s := p.step(totals.Step); s != nil && totals.Target != targetOf(s) {
			held.Reasons = append(held.Reasons, totals.Step+" has another target than when the plan was made")
		}
	}
	// Without AllowDeletes all the refused changes seem to be missing, and would hide those that are.
	if !held.NeedsAllowDeletes && compared.UnplannedCount > 0 {
		reason := fmt.Sprintf("%d of its changes would be outside the plan", compared.UnplannedCount)
		held.Unplanned, held.NeedsAllowDeletes = compared.Unplanned, planned.Refusals != nil && !p.options.AllowDeletes
		if held.NeedsAllowDeletes {
			reason += ", whose refused deletes count only with --allow-deletes"
		}
		held.Reasons = append(held.Reasons, reason)
	}
	if held.Reasons == nil {
		return nil
	}
	return held
}

// apply makes the real run after a dry one. If that has failed, only the line's closing hooks run, so that someone hears of it.
func (p *planner) apply(ctx context.Context, planned *plan.Plan, permit *review.Permit, dry *Result, failure error) (*Result, error) {
	if dry.Status == report.Interrupted {
		return p.unwritten(dry, dry.Status, failure)
	}
	permit.Start(planned)
	options := p.options
	options.Review, options.Failed = &review.Review{Later: p.later, Permit: permit}, failure
	result, _, err := exec.Run(ctx, p.line, options)
	if result.Duration = time.Since(p.began); failure != nil {
		result.Cycles, result.Skipped, result.Failed = dry.Cycles, dry.Skipped, dry.Failed
	}
	if err == nil {
		if err = p.checkNotUsedUp(planned, result); err != nil {
			result.Status, result.Error = report.Failed, err.Error()
		}
	}
	return result, err
}

// checkNotUsedUp keeps a run from passing for done when a dry run has drained its source. Nothing tells beforehand whether a
// program's own sequence starts anew, as that of a slice does, or goes on, as that of a channel does.
func (p *planner) checkNotUsedUp(planned *plan.Plan, result *Result) error {
	if len(planned.Steps) == 0 || result.Changes() > 0 {
		return nil
	}
	for _, s := range p.line.Feed {
		if s.Traits.MayReadOnce && result.Step(s.Label).Read == 0 {
			return fmt.Errorf("the plan's changes were not made, as %s gave no entries; a sequence that a dry run uses up must be collected first", s.Label)
		}
	}
	return nil
}

// unwritten turns the result of a dry run into that of a real one which has ended before its first write.
func (p *planner) unwritten(result *Result, status report.Status, cause error) (*Result, error) {
	result.Status, result.DryRun, result.Duration = status, p.options.DryRun, time.Since(p.began)
	if status != report.Interrupted {
		result.Error = cause.Error()
	}
	for i := range result.Steps {
		counts := &result.Steps[i].Counts
		counts.Added, counts.Modified, counts.Deleted, counts.Called, counts.Moved = 0, 0, 0, 0, 0
	}
	return result, cause
}

// checkPlannable finds the changes that a dry run never comes to. who is what needs a plan.
func checkPlannable(line *program.Line, faults *program.Faults, who string, path []string) {
	for _, s := range line.Steps {
		if s.Traits.Follows && !s.Writes() {
			faults.Add(path, "%s needs a source that ends, and %s follows its source; leave follow out", who, s.Label)
		}
		inner := s.Enclosing(func(s *program.Step) bool {
			return (s.Point == hooks.AfterCall || s.Point == hooks.OnSuccess) && s.Parent.Verb == program.Call && s.Parent.Changes()
		})
		if inner != nil && s.Changes() {
			faults.Add(path, "%s cannot foresee %s, since a dry run sends no call and so skips the %s of %s; make it a step after that call",
				who, s.Label, inner.Point, inner.Parent.Label)
		}
	}
}

// checkRereadable finds the sources that a dry run would use up.
func checkRereadable(line *program.Line, faults *program.Faults, who string, path []string) {
	for _, s := range line.Steps {
		if s.Connector == nil || s.Writes() {
			continue
		}
		info, err := os.Stat(s.Target.File)
		if s.Traits.ReadsOnce || err == nil && info.Mode()&(os.ModeNamedPipe|os.ModeSocket) != 0 {
			faults.Add(path, "%s reads each source twice, but that of %s is a stream; save it to a file first", who, s.Label)
		}
	}
}
