package server

import (
	"context"
	"errors"
	"fmt"

	"github.com/loopline/loopline/assemblyline"
	"github.com/loopline/loopline/assemblyline/plan"
	"github.com/loopline/loopline/assemblyline/report"
)

// execute carries out an order, and gives the recorder its outcome.
func (r *runner) execute(ctx context.Context, line *assemblyline.Line, o order, options assemblyline.Options, rec *recorder) {
	var planned *plan.Plan
	var result *report.Result
	var err error
	switch {
	case o.plan != nil:
		result, err = line.Apply(ctx, o.plan, options)
	case o.dryRun:
		planned, result, err = line.Plan(ctx, options)
		if result == nil {
			options.Logger.Warn("this dry run cannot be applied: " + err.Error())
			result, err = line.Run(ctx, options)
		}
	default:
		result, err = line.Run(ctx, options)
	}
	if keeping := r.keepChanges(line, planned, result, err, rec); keeping != nil {
		options.Logger.Error(keeping.Error())
	}
	rec.finish(result, err)
}

// keepChanges saves what a run has changed or would change: its plan if it has one, and the first of the changes.
func (r *runner) keepChanges(line *assemblyline.Line, planned *plan.Plan, result *report.Result, outcome error, rec *recorder) (err error) {
	held, isHeld := errors.AsType[*plan.Held](outcome)
	switch {
	case isHeld && held.Path != "":
		planned, err = plan.Open(held.Path)
	case isHeld:
		for _, change := range held.Unplanned {
			rec.keep(r.display.planned(change))
		}
	case result != nil && result.Run != "":
		return rec.takeRecorded(line.RecordedChanges(r.life.ctx, assemblyline.ChangeQuery{Run: result.Run}), result.Changes())
	}
	if planned != nil {
		defer planned.Close()
		if err = r.history.SavePlan(r.life.ctx, rec.snapshot().ID, planned); err == nil {
			err = rec.takePlan(planned)
		}
	}
	if err != nil {
		return fmt.Errorf("the plan cannot be kept, and so cannot be applied here: %w", err)
	}
	return nil
}
