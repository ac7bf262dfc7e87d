package workers

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/riverqueue/river"

	"github.com/loopline/loopline/internal/wait"
)

var (
	errSuperseded = errors.New("the batch was taken over by another worker, or withdrawn")
	errRunGone    = errors.New("the batch's run has ended")
)

// ownJob picks the job $1 so long as the attempt $2 has it.
const ownJob = "id = $1 AND attempt = $2 AND state = 'running'"

// attempt is one try at a job, and an [hosting.Attempt].
type attempt struct {
	*station
	job *river.Job[batchArgs]
	// accepted is set once the worker knows that it has the run's line. Only then does a heartbeat tell the run that work is going on.
	accepted  atomic.Bool
	cancelled atomic.Bool
	stopBeats func()
}

// startBeats keeps the job from being rescued, and cuts the attempt off once the job is no longer its own.
func (a *attempt) startBeats(cutOff context.CancelCauseFunc) {
	stopping, stop := context.WithCancel(context.Background())
	var beating sync.WaitGroup
	a.stopBeats = func() {
		stop()
		beating.Wait()
	}
	beating.Go(func() {
		for heard := time.Now(); wait.For(stopping, beat) == nil; {
			var cancelled, gone bool
			err := a.db.query(context.Background(), `UPDATE river_job SET attempted_at = now(),
				metadata = metadata || jsonb_build_object('beating', CASE WHEN $4 THEN attempt END)
				WHERE `+ownJob+` RETURNING metadata ? 'halted', `+runIsGone("$3"), a.job.ID, a.job.Attempt, a.job.Args.Run, a.accepted.Load())(&cancelled, &gone)
			switch {
			case isNoRow(err):
				cutOff(errSuperseded)
			case gone:
				cutOff(errRunGone)
			case err == nil:
				heard = time.Now()
				a.cancelled.Store(cancelled)
			case time.Since(heard) > a.Takeover:
				cutOff(err)
			}
		}
	})
}

func (a *attempt) Halted() bool { return a.cancelled.Load() || a.stopping.Err() != nil }

// Begin names the transaction, so that a later attempt can end it, and ends those of earlier ones.
func (a *attempt) Begin(ctx context.Context, tx *sql.Tx) error {
	if a.job.Attempt > 1 {
		if err := evict(ctx, tx, a.job.Args.Run, a.job.ID, a.job.Attempt-1); err != nil {
			return err
		}
	}
	_, err := tx.ExecContext(ctx, "SELECT set_config('application_name', $1, true)", sessionName(a.job.Args.Run, a.job.ID)+strconv.Itoa(a.job.Attempt))
	return err
}

// Complete stores the outcome only if the job is still this attempt's. The outcome's foreign key locks the job against
// another attempt and a withdrawal, so from here on the server ends the transaction if the worker is silent.
func (a *attempt) Complete(ctx context.Context, tx *sql.Tx, outcome []byte) error {
	a.stopBeats()
	var gone, own bool
	stored := tx.QueryRowContext(ctx, `INSERT INTO loopline_outcomes VALUES ($1, $2)
		RETURNING `+runIsGone("$3")+`, set_config('idle_in_transaction_session_timeout', $4, true)`,
		a.job.ID, outcome, a.job.Args.Run, fmt.Sprint(a.Takeover.Milliseconds()),
	).Scan(&gone, new(string))
	// The transaction itself may see the job as it was when the batch began.
	err := a.db.query(ctx, "SELECT EXISTS (SELECT FROM river_job WHERE "+ownJob+")", a.job.ID, a.job.Attempt)(&own)
	switch {
	case err == nil && !own:
		return errSuperseded
	case gone:
		return errRunGone
	default:
		return cmp.Or(stored, err)
	}
}

// awaitLaterAttempt waits until the database answers and no later attempt has the job. River applies what Work returns to
// whichever attempt is running, and drops it if the database is away for long.
func (a *attempt) awaitLaterAttempt() {
	for {
		var taken bool
		err := a.db.query(a.stopping, "SELECT EXISTS (SELECT FROM river_job WHERE id = $1 AND attempt <> $2 AND state = 'running')", a.job.ID, a.job.Attempt)(&taken)
		if err == nil && !taken || wait.For(a.stopping, beat) != nil {
			return
		}
	}
}

func (a *attempt) run(line *servedLine) error {
	ctx, cutOff := context.WithCancelCause(a.working)
	defer cutOff(nil)
	a.startBeats(cutOff)
	defer a.stopBeats()
	// An earlier attempt may have committed, and died before it could tell River.
	var gone, done bool
	err := a.db.query(a.working, "SELECT "+runIsGone("$1")+", EXISTS (SELECT FROM loopline_outcomes WHERE job = $2)", a.job.Args.Run, a.job.ID)(&gone, &done)
	switch {
	case err != nil || done:
		return err
	case gone:
		return errRunGone
	}
	line.mu.Lock()
	defer line.mu.Unlock()
	worker, err := line.workerFor(a.job.Args, a.Load)
	if err != nil {
		return err
	}
	a.accepted.Store(true)
	if err = worker.Run(ctx, a.job.Args.Batch, a); err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}
