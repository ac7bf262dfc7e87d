package exec

import (
	"slices"
	"sync"

	"github.com/loopline/loopline/assemblyline/internal/program"
	"github.com/loopline/loopline/assemblyline/report"
)

// liveSteps adds up the fibers' counts for each step while they run.
type liveSteps struct {
	mu  sync.Mutex
	sum []stepTally
}

type shownStep struct {
	report.Counts
	remembered int
}

// showSteps adds what each step has counted since the last time, which is less than nothing after an undo.
func (f *fiber) showSteps() {
	if f.shownSteps == nil {
		f.shownSteps = make([]shownStep, len(f.tally.steps))
	}
	live := &f.watcher.steps
	live.mu.Lock()
	defer live.mu.Unlock()
	for i := range f.tally.steps {
		now, shown, sum := &f.tally.steps[i], &f.shownSteps[i], &live.sum[i]
		sum.Read += now.Read - shown.Read
		sum.Found += now.Found - shown.Found
		sum.Added += now.Added - shown.Added
		sum.Modified += now.Modified - shown.Modified
		sum.Unchanged += now.Unchanged - shown.Unchanged
		sum.Deleted += now.Deleted - shown.Deleted
		sum.Iterations += now.Iterations - shown.Iterations
		sum.Errors += now.Errors - shown.Errors
		for n := max(shown.remembered, now.remembered-rememberedIterations); n < now.remembered; n++ {
			sum.remember(now.last[n%rememberedIterations])
		}
		*shown = shownStep{now.Counts, now.remembered}
	}
}

// takeStepsAsShown follows the absorbing of another fiber, when both had shown all that they counted.
func (f *fiber) takeStepsAsShown(other *fiber) {
	clear(other.shownSteps)
	for i := range f.shownSteps {
		f.shownSteps[i] = shownStep{f.tally.steps[i].Counts, f.tally.steps[i].remembered}
	}
}

func (r *run) stepsSoFar() (steps []report.Step) {
	live := &r.watcher.steps
	live.mu.Lock()
	defer live.mu.Unlock()
	for _, s := range r.line.Steps[1:] {
		if !s.Hidden {
			steps = append(steps, r.stepResult(s, &live.sum[s.ID]))
		}
	}
	return steps
}

// branchOf names the part of its parent in which a step stands.
func branchOf(s *program.Step) string {
	parent := s.Parent
	switch {
	case parent == nil:
	case s.InHook || !parent.IsBranch():
		for point, hook := range parent.Hooks {
			if hook != nil && slices.Contains(hook.Steps, s) {
				return string(point)
			}
		}
	case slices.Contains(parent.Body, s):
		return "then"
	case parent.Verb == program.If:
		return "else"
	default:
		for _, c := range parent.Cases {
			if slices.Contains(c.Steps, s) {
				return "case " + c.Value
			}
		}
		return "default"
	}
	return ""
}
