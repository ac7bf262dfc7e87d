package server

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/loopline/loopline/assemblyline"
	"github.com/loopline/loopline/assemblyline/linefile"
	"github.com/loopline/loopline/assemblyline/plan"
	"github.com/loopline/loopline/assemblyline/report"
	"github.com/loopline/loopline/cmd/internal/history"
	"github.com/loopline/loopline/cmd/internal/workers"
)

// savingAttempts is how often the end of a run is offered to a history that is down, a beat apart.
const savingAttempts = 60

var errStopping = refusal{http.StatusServiceUnavailable, "the server is stopping"}

// order asks for a run.
type order struct {
	trigger history.Trigger
	// caller is the address that asked for it.
	caller string
	dryRun bool
	inputs map[string]string
	// plan, if set, is to be applied. It is that of the run with the ID applies.
	plan         *plan.Plan
	applies      int64
	allowDeletes bool
}

// startedBy is what the line's journal is told. All who have the token are one to the server.
func (o order) startedBy(run int64) string {
	switch {
	case o.trigger == history.BySchedule:
		return fmt.Sprintf("the schedule (server run %d)", run)
	case o.plan != nil:
		return fmt.Sprintf("%s, applying the plan of server run %d (server run %d)", o.caller, o.applies, run)
	default:
		return fmt.Sprintf("%s (server run %d)", o.caller, run)
	}
}

// activeRun is a run under way on this server.
type activeRun struct {
	*recorder
	// afterCycle and atOnce end the run.
	afterCycle, atOnce context.CancelFunc
	// done is closed once the outcome is saved, and the line is free again.
	done chan struct{}
}

func (a *activeRun) stop(how history.Stop, by history.Stopper) {
	if how == history.KeepGoing {
		return
	}
	a.markStopping(by)
	a.afterCycle()
	if how == history.AtOnce {
		a.atOnce()
	}
}

// runner starts runs, and keeps the history of those under way up to date.
type runner struct {
	life    *lifetime
	folder  *folder
	history *history.History
	sealer  *sealer
	metrics *metrics
	logger  *slog.Logger
	stdout  io.Writer
	display display

	mu     sync.Mutex
	active map[int64]*activeRun
}

// start begins a run, which goes on by itself.
func (r *runner) start(name string, o order) (*activeRun, error) {
	file, err := r.folder.prepare(name, o.inputs)
	if err != nil {
		return nil, err
	}
	if !r.life.admit() {
		return nil, errStopping
	}
	run := history.Run{
		Brief:  history.Brief{Line: name, Status: history.Running, Trigger: o.trigger, DryRun: o.dryRun, Started: time.Now().UTC(), Applies: o.applies},
		Detail: history.Detail{Inputs: slices.Sorted(maps.Keys(o.inputs))}, SealedInputs: r.sealer.seal(o.inputs),
	}
	claim, err := r.history.Begin(r.life.ctx, &run)
	if err != nil {
		r.life.done()
		return nil, err
	}
	ctx, atOnce := context.WithCancel(r.life.ctx)
	going, afterCycle := context.WithCancel(r.life.stopping)
	a := &activeRun{recorder: &recorder{display: r.display, run: run}, afterCycle: afterCycle, atOnce: atOnce, done: make(chan struct{})}
	r.mu.Lock()
	r.active[run.ID] = a
	r.mu.Unlock()

	logger := r.logger.With("line", name, "run", run.ID)
	options := assemblyline.Options{
		DryRun: o.dryRun, AllowDeletes: o.allowDeletes, Stop: going.Done(), Stdout: r.stdout, StartedBy: o.startedBy(run.ID),
		Logger: slog.New(slog.NewMultiHandler(logger.Handler(), runLog{recorder: a.recorder})),
		Watch:  report.Watch{Progress: a.progress, Failure: a.failure, Withheld: a.withheld},
	}
	if o.dryRun {
		options.Watch.Change = a.change
	}
	var release func()
	options.Command.Workers, release = workers.For(file, workers.Options{
		Logger: options.Logger, Reload: func() (*linefile.File, error) { return r.folder.load(file.Paths[0], nil) },
	})
	logger.Info("run started", "trigger", o.trigger, "dryRun", o.dryRun)
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		defer release()
		r.execute(ctx, file.Line, o, options, a.recorder)
	}()
	go func() {
		defer r.life.done()
		r.supervise(a, claim, logger, ended)
	}()
	return a, nil
}

// supervise saves a run as it goes and when it has ended, and passes on another server's request to stop it.
func (r *runner) supervise(a *activeRun, claim *history.Claim, logger *slog.Logger, ended <-chan struct{}) {
	for over := false; !over; {
		select {
		case <-ended:
			over = true
		case <-time.After(beat):
			run := a.snapshot()
			if err := claim.Keep(r.life.ctx, run.ID); errors.Is(err, history.ErrBusy) && !run.Stopping {
				logger.Error("stopping, since another run of the line began while the history was out of reach")
				a.stop(history.AfterCycle, history.ByOverlap)
			}
			how, _ := r.history.Save(r.life.ctx, run) // only the last save must succeed
			a.stop(how, history.ByPerson)
		}
	}
	a.afterCycle()
	a.atOnce()

	run := a.snapshot()
	var err error
	_, _ = backoff.Retry(r.life.stopping, func() (struct{}, error) {
		_, err = r.history.Save(r.life.ctx, run)
		return struct{}{}, err
	}, backoff.WithBackOff(backoff.NewConstantBackOff(beat)), backoff.WithMaxTries(savingAttempts))
	if err != nil {
		logger.Error("the outcome is not recorded: " + err.Error())
	}
	claim.Release()
	r.metrics.ended(run)
	level, message := slog.LevelInfo, fmt.Sprintf("run %s", run.Status)
	if run.StoppedBy != "" {
		logger = logger.With("stoppedBy", run.StoppedBy)
	}
	if run.Error != "" {
		level, message = slog.LevelError, message+": "+run.Error
	} else if run.Status != history.Succeeded {
		level = slog.LevelWarn
	}
	logger.Log(r.life.ctx, level, message, "seconds", run.Seconds, "cycles", run.Cycles, "failed", run.Failed, "changes", run.Changed())

	r.mu.Lock()
	delete(r.active, run.ID)
	r.mu.Unlock()
	close(a.done)
}

func (r *runner) activeRun(id int64) *activeRun {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.active[id]
}

// run returns a run as it stands. One that has ended shows so only once the history has it.
func (r *runner) run(ctx context.Context, id int64) (*history.Run, error) {
	if a := r.activeRun(id); a != nil {
		if run := a.snapshot(); run.Status == history.Running {
			return run, nil
		}
		select {
		case <-a.done:
		case <-time.After(beat):
		}
	}
	return r.history.Run(ctx, id)
}

// runAt returns the run that a request's path names.
func (r *runner) runAt(request *http.Request) (*history.Run, error) {
	id, err := strconv.ParseInt(request.PathValue("id"), 10, 64)
	if err != nil {
		return nil, history.ErrNoRun
	}
	return r.run(request.Context(), id)
}
