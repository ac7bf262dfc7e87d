package tally

import (
	"github.com/loopline/loopline/assemblyline/internal/errs"
	"github.com/loopline/loopline/assemblyline/internal/program"
	"github.com/loopline/loopline/assemblyline/report"
	"github.com/loopline/loopline/internal/redact"
)

// Result describes a run with these counts, had it ended with err.
func (t *Tally) Result(line *program.Line, secrets *redact.Secrets, err error) *report.Result {
	final := t.Clone()
	final.Publish(err == nil)
	result := &report.Result{
		Line: line.Name, Status: report.Succeeded, Cycles: t.Cycles, Skipped: t.Skipped, Failed: t.Failed,
		Steps: final.stepResults(line, secrets),
	}
	switch {
	case errs.Is[errs.Interruption](err):
		result.Status = report.Interrupted
	case err != nil:
		result.Status, result.Error = report.Failed, secrets.Text(err.Error())
	case t.Failed+t.FailedIterations > 0:
		result.Status = report.Partial
	}
	return result
}

func (t *Tally) stepResults(line *program.Line, secrets *redact.Secrets) (steps []report.Step) {
	for _, s := range line.Steps[1:] {
		if s.Hidden {
			continue
		}
		counted := &t.Steps[s.ID]
		step := report.Step{Name: s.Label, Verb: s.Word(), Depth: s.Depth, Branch: s.Branch(), Counts: counted.Counts}
		if s.IsLoop() {
			step.Last = []report.Iteration{}
		}
		for _, iteration := range counted.Latest() {
			shown := report.Iteration{Index: iteration.Index, Source: secrets.Text(iteration.Place.String())}
			if iteration.Failure != nil {
				shown.Error = secrets.Text(iteration.Failure.Error())
			}
			step.Last = append(step.Last, shown)
		}
		steps = append(steps, step)
	}
	return steps
}
