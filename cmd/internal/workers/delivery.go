package workers

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/rivertype"

	"github.com/loopline/loopline/internal/wait"
)

const (
	// A run says that it is waiting after announceAfter. It gives up after refusalWait if the only workers are ones that refuse.
	announceAfter = 2 * time.Second
	refusalWait   = 5 * time.Second
	// withdrawTimeout bounds the last exchange of a run that is ending.
	withdrawTimeout = 3 * time.Second
)

// delivery is one batch, from its insertion until the run knows what became of it.
type delivery struct {
	*queue
	batch []byte
	// job is 0 until the batch is known to be in the queue.
	job, number int64
	inserts     int
	// failures counts the failed attempts that the run has logged.
	failures  int
	cancelled bool
}

// jobStatus is how a job stands.
type jobStatus struct {
	state   rivertype.JobState
	outcome []byte
	// lastError ended the attempt lastFailed.
	lastError, refusal string
	lastFailed         int
	// working means that a worker is on the job. attended means that one is busy with the line, or will rescue the job.
	working, attended bool
}

const readJobStatus = `SELECT state, (SELECT outcome FROM loopline_outcomes o WHERE o.job = job.id),
	coalesce(errors[cardinality(errors)]->>'error', ''),
	coalesce((errors[cardinality(errors)]->>'attempt')::int, 0), coalesce(metadata->>'refusal', ''),
	state = 'running' AND attempted_at > now() - ` + silence + `,
	EXISTS (SELECT FROM river_job other WHERE other.state = 'running' AND other.queue = job.queue
		AND other.metadata->>'beating' = other.attempt::text AND other.attempted_at > now() - ` + silence + `)
	OR (state = 'retryable' OR state = 'running' AND attempted_at <= now() - ` + silence + `)
		AND EXISTS (SELECT FROM river_leader WHERE expires_at > now())
	FROM river_job job WHERE id = $1`

func isNoRow(err error) bool { return errors.Is(err, sql.ErrNoRows) }

// await returns the batch's outcome. However it ends, the batch cannot commit afterwards.
func (d *delivery) await(ctx context.Context, halted func() bool) ([]byte, error) {
	began := time.Now()
	var unreachable error
	for wait.For(ctx, min(time.Since(began)/20, 50*time.Millisecond)) == nil {
		if unreachable != nil && (halted() || wait.For(ctx, beat) != nil) {
			break
		}
		seen, err := d.look(ctx, unreachable != nil)
		unreachable = err
		if isNoRow(err) {
			return nil, errors.New("a batch has vanished from the queue, so it is not known whether it ran")
		}
		switch {
		case seen.outcome != nil:
			d.attended.Store(time.Now().UnixNano())
			_ = d.db.call(ctx, func(ctx context.Context) error { // or else River's cleaner does it
				_, err := d.db.pool.DB.ExecContext(ctx, "DELETE FROM river_job WHERE id = $1", d.job)
				return err
			})
			return seen.outcome, nil
		case seen.state == rivertype.JobStateDiscarded:
			return d.giveUp(fmt.Errorf("a batch failed on the workers %d times; the last: %s", seen.lastFailed, explainAttempt(seen.lastError)))
		case err != nil:
		case halted() && !seen.working:
			return d.giveUp(nil)
		case halted() && !d.cancelled:
			// River's JobCancel locks the whole row, and under repeatable read the batch could then no longer refer to it.
			d.cancelled = d.db.call(ctx, func(ctx context.Context) error {
				_, err := d.db.pool.DB.ExecContext(ctx, `UPDATE river_job SET metadata = metadata || '{"halted": true}' WHERE id = $1`, d.job)
				return err
			}) == nil
		case seen.state == rivertype.JobStateCancelled || seen.state == rivertype.JobStateCompleted:
			// A worker took the run for dead, as after a restart of the database.
			if d.inserts >= maxAttempts {
				return d.giveUp(errors.New("the workers cannot see this run's lock; state must not be reached through a pooler that shares sessions"))
			}
			outcome, err := d.db.withdraw(ctx, d.run, d.job)
			if outcome != nil {
				return outcome, nil
			}
			unreachable = err
			if err == nil {
				d.job, d.number = 0, 0
			}
		case seen.lastFailed > d.failures:
			d.failures = seen.lastFailed
			d.Logger.Warn(fmt.Sprintf("attempt %d of %d at a batch failed: %s", seen.lastFailed, maxAttempts, explainAttempt(seen.lastError)))
			_ = d.db.call(ctx, func(ctx context.Context) error { // the next attempt does it too
				return evict(ctx, d.db.pool.DB, d.run, d.job, seen.lastFailed)
			})
		}
		if err := d.checkWait(began, seen, unreachable); err != nil && ctx.Err() == nil {
			return d.giveUp(err)
		}
	}
	return d.giveUp(context.Cause(ctx))
}

// look puts the batch in the queue if it is not there yet, and returns how it stands.
func (d *delivery) look(ctx context.Context, afterError bool) (seen jobStatus, err error) {
	if afterError || d.job == 0 && d.inserts > 0 {
		err = d.keepLock(ctx)
	}
	if err == nil && d.job == 0 {
		err = d.db.call(ctx, d.insert)
	}
	if err == nil {
		err = d.db.query(ctx, readJobStatus, d.job)(&seen.state, &seen.outcome, &seen.lastError, &seen.lastFailed, &seen.refusal, &seen.working, &seen.attended)
	}
	if err != nil {
		return jobStatus{}, err
	}
	return seen, nil
}

func (d *delivery) insert(ctx context.Context) error {
	if d.number == 0 {
		d.number = d.sent.Add(1)
	}
	inserted, err := d.client.Insert(ctx, batchArgs{Run: d.run, Number: d.number, Digest: d.file.Digest, Batch: d.batch}, &river.InsertOpts{
		Queue: d.name, MaxAttempts: maxAttempts, UniqueOpts: river.UniqueOpts{ByArgs: true},
	})
	if err == nil {
		d.job, d.failures = inserted.Job.ID, 0
		d.inserts++
	}
	return err
}

// checkWait says when the run is waiting, and returns an error once it has for too long.
func (d *delivery) checkWait(began time.Time, seen jobStatus, unreachable error) error {
	now := time.Now()
	if seen.attended {
		d.attended.Store(now.UnixNano())
	}
	attended := d.attended.Load()
	waited, limit := min(now.Sub(began), now.Sub(time.Unix(0, attended))), d.Wait
	what := fmt.Sprintf("a worker that has the line %q: start one with loopline worker %s", d.file.Line.Name, d.file.Line.Dir)
	switch {
	case unreachable != nil:
		what = "the state database: " + unreachable.Error()
	case seen.refusal != "":
		what, limit = "a worker that takes its batches: "+seen.refusal, min(limit, refusalWait)
	}
	if waited >= limit {
		return fmt.Errorf("the run waited %s for %s", limit, what)
	}
	if waited >= min(announceAfter, limit/2) && d.announced.Swap(attended+1) != attended+1 {
		d.Logger.Warn(fmt.Sprintf("waiting up to %s for %s", limit, what))
	}
	return nil
}

// giveUp withdraws the batch. If it has committed after all, its outcome counts.
func (d *delivery) giveUp(cause error) ([]byte, error) {
	if d.job == 0 {
		return nil, cause
	}
	ctx, cancel := context.WithTimeout(context.Background(), withdrawTimeout)
	defer cancel()
	// If this fails, the end of the run's lock stops the batch.
	if outcome, _ := d.db.withdraw(ctx, d.run, d.job); outcome != nil {
		return outcome, nil
	}
	return nil, cause
}

func explainAttempt(message string) string {
	if strings.Contains(message, "JobRescuer") {
		return "its worker was killed, frozen or cut off"
	}
	return message
}
