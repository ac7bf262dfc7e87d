package exec

import (
	"errors"
	"slices"
	"time"

	"github.com/loopline/loopline/assemblyline/internal/program"
	"github.com/loopline/loopline/assemblyline/report"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
)

const rememberedIterations = 5

// tally is all that a fiber counts. A replay starts from a copy of it.
type tally struct {
	progressCounts
	failedIterations int
	steps            []stepTally
}

type progressCounts struct {
	cycles, skipped, failed, iterations int
}

type stepTally struct {
	report.Counts
	// linked counts the times that the step has looked for its entry.
	linked int
	// withheld says why the step must make no deletes. With deliberately set, that does not make the run partial.
	withheld     string
	deliberately bool
	// last is a ring of the latest of that many iterations.
	last       [rememberedIterations]iterationRecord
	remembered int
}

type iterationRecord struct {
	index   int
	place   connector.Place
	failure error
}

func newTally(line *program.Line) tally { return tally{steps: make([]stepTally, len(line.Steps))} }

func (t *tally) clone() tally {
	clone := *t
	clone.steps = slices.Clone(t.steps)
	return clone
}

func (t *tally) countWrite(step int, operation entry.Operation, n int) {
	switch counts := &t.steps[step]; operation {
	case entry.Add:
		counts.Added += n
	case entry.Modify:
		counts.Modified += n
	case entry.Delete:
		counts.Deleted += n
	}
}

// withhold records why a step must make no deletes. The first reason stands, but one that was not meant outweighs one that was.
func (s *stepTally) withhold(reason string, deliberately bool) {
	if s.withheld == "" || s.deliberately && !deliberately {
		s.withheld, s.deliberately = reason, deliberately
	}
}

func (s *stepTally) remember(iteration iterationRecord) {
	s.last[s.remembered%rememberedIterations] = iteration
	s.remembered++
}

func (s *stepTally) latest() []iterationRecord {
	var latest []iterationRecord
	for i := max(0, s.remembered-rememberedIterations); i < s.remembered; i++ {
		latest = append(latest, s.last[i%rememberedIterations])
	}
	return latest
}

// absorb moves another fiber's counts into this one's.
func (f *fiber) absorb(other *fiber) {
	other.showProgress()
	f.showProgress()
	f.tally.add(&other.tally)
	f.takeStepsAsShown(other)
	f.shown.add(other.shown)
	other.tally, other.shown = newTally(f.line), progressCounts{}
}

func (p *progressCounts) add(other progressCounts) {
	p.cycles += other.cycles
	p.skipped += other.skipped
	p.failed += other.failed
	p.iterations += other.iterations
}

func (t *tally) add(other *tally) {
	t.progressCounts.add(other.progressCounts)
	t.failedIterations += other.failedIterations
	for i := range t.steps {
		own, more := &t.steps[i], &other.steps[i]
		own.Read += more.Read
		own.Found += more.Found
		own.Added += more.Added
		own.Modified += more.Modified
		own.Unchanged += more.Unchanged
		own.Deleted += more.Deleted
		own.Iterations += more.Iterations
		own.Errors += more.Errors
		own.linked += more.linked
		if more.withheld != "" {
			own.withhold(more.withheld, more.deliberately)
		}
		for _, iteration := range more.latest() {
			own.remember(iteration)
		}
	}
}

// result describes the run as it stands, had it ended with err.
func (f *fiber) result(err error) *report.Result {
	result := &report.Result{
		Line: f.line.Name, Status: report.Succeeded, DryRun: f.DryRun, Duration: time.Since(f.began),
		Cycles: f.tally.cycles, Skipped: f.tally.skipped, Failed: f.tally.failed,
	}
	partial := f.tally.failed+f.tally.failedIterations > 0
	for _, s := range f.line.Steps[1:] {
		counted := &f.tally.steps[s.ID]
		if counted.withheld != "" {
			result.Withheld = append(result.Withheld, f.secrets.Text(s.Label+": "+counted.withheld))
			partial = partial || !counted.deliberately
		}
		if !s.Hidden {
			result.Steps = append(result.Steps, f.stepResult(s, counted))
		}
	}
	switch {
	case is[interruption](err):
		result.Status = report.Interrupted
	case err != nil:
		result.Status, result.Error = report.Failed, f.secrets.Text(err.Error())
	case partial:
		result.Status = report.Partial
	}
	return result
}

func (r *run) stepResult(s *program.Step, counted *stepTally) report.Step {
	step := report.Step{Name: s.Label, Verb: s.Word(), Depth: s.Depth, Branch: branchOf(s), Counts: counted.Counts}
	if s.IsLoop() {
		step.Last = []report.Iteration{}
	}
	for _, record := range counted.latest() {
		iteration := report.Iteration{Index: record.index, Source: r.secrets.Text(record.place.String())}
		if record.failure != nil {
			iteration.Error = r.secrets.Text(record.failure.Error())
		}
		step.Last = append(step.Last, iteration)
	}
	return step
}

// showOutcome lets the closing hooks see how the run went.
func (f *fiber) showOutcome(err error) {
	f.scope.Summary, f.scope.Error, f.scope.ErrorStep = f.result(err).Summary(), f.secrets.Error(err), ""
	if failure, ok := errors.AsType[*report.StepError](err); ok {
		f.scope.ErrorStep = failure.Step
	}
}
