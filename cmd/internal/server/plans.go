package server

import (
	"cmp"
	"context"
	"net/http"
	"sync"

	"github.com/loopline/loopline/assemblyline/plan"
	"github.com/loopline/loopline/cmd/internal/history"
)

// planCache has the plans that were last looked at, since opening one reads all of it. They hold nothing that must be closed.
type planCache struct {
	history *history.History

	mu    sync.Mutex
	byRun map[int64]*plan.Plan
}

func (c *planCache) get(run int64) *plan.Plan {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.byRun[run]
}

func (c *planCache) put(run int64, p *plan.Plan) {
	const most = 16
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.byRun == nil || len(c.byRun) == most {
		c.byRun = map[int64]*plan.Plan{}
	}
	c.byRun[run] = p
}

// of returns a run's plan, or [history.ErrNoPlan].
func (c *planCache) of(ctx context.Context, run *history.Run) (*plan.Plan, error) {
	if run.Plan == nil {
		return nil, history.ErrNoPlan
	}
	stored, err := c.history.Plan(ctx, run.ID)
	if err != nil {
		return nil, err
	}
	if p := c.get(run.ID); p != nil {
		return p, nil
	}
	p, err := plan.Read(stored, stored.Size())
	if err != nil {
		return nil, refuse(http.StatusConflict, "the plan cannot be read: %v", err)
	}
	c.put(run.ID, p)
	return p, nil
}

func (api *runsAPI) postApply(w http.ResponseWriter, r *http.Request) error {
	p := parametersOf(r, "wait", "allowDeletes")
	wait, o := p.flag("wait"), order{trigger: history.ByHand, allowDeletes: p.flag("allowDeletes")}
	run, err := api.runner.runAt(r)
	err = cmp.Or(p.err, err)
	switch {
	case err != nil:
		return err
	case run.Review != history.Waiting:
		return history.ErrDecided
	}
	if o.plan, err = api.plans.of(r.Context(), run); err != nil {
		return err
	}
	if o.plan.Refusals != nil && !o.allowDeletes {
		return refuse(http.StatusConflict, "the delete guard refused %d of the plan's changes; to make them too, add ?allowDeletes=true", run.Refused)
	}
	if o.inputs, err = api.sealer.open(run.SealedInputs); err != nil {
		return err
	}
	o.applies = run.ID
	return api.startAndAnswer(w, r, run.Line, o, wait)
}

func (api *runsAPI) postDiscard(w http.ResponseWriter, r *http.Request) error {
	run, err := api.runner.runAt(r)
	if err = cmp.Or(parametersOf(r).err, err); err != nil {
		return err
	}
	if err := api.history.Discard(r.Context(), run.ID); err != nil {
		return err
	}
	api.logger.Info("plan discarded", "line", run.Line, "run", run.ID)
	run.Review = history.Discarded
	return api.io.sendJSON(w, http.StatusOK, run.Brief)
}

// postPlan starts a dry run with the inputs of an earlier run.
func (api *runsAPI) postPlan(w http.ResponseWriter, r *http.Request) error {
	p := parametersOf(r, "wait")
	wait, o := p.flag("wait"), order{trigger: history.ByHand, dryRun: true}
	run, err := api.runner.runAt(r)
	err = cmp.Or(p.err, err)
	switch {
	case err != nil:
		return err
	case run.Inputs != nil && run.SealedInputs == "":
		return refuse(http.StatusConflict, "the run's inputs are not kept; start a new dry run with them")
	}
	if o.inputs, err = api.sealer.open(run.SealedInputs); err != nil {
		return err
	}
	return api.startAndAnswer(w, r, run.Line, o, wait)
}
