package workers

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"sync"
	"time"

	"github.com/riverqueue/river"

	"github.com/loopline/loopline/assemblyline"
	"github.com/loopline/loopline/assemblyline/linefile"
	"github.com/loopline/loopline/internal/hosting"
	"github.com/loopline/loopline/internal/wait"
)

const (
	// River cannot listen on lib/pq. So a worker polls a line's queue often while it is in use, and otherwise looks at all
	// its queues once in a beat.
	busyPoll  = 5 * time.Millisecond
	idleAfter = 5 * time.Second
	// retention is how long the jobs of a killed run stay, unless the line runs again.
	retention = time.Hour
)

// station works the queues of the lines that have one state database.
type station struct {
	river.WorkerDefaults[batchArgs]
	*Server
	// working ends to undo the batches in hand, and stopping to end them after the cycle in hand.
	working, stopping context.Context

	db     *database
	client *river.Client[*sql.Tx]
	// lines are by their queues' names.
	lines map[string]*servedLine
}

// servedLine is a line file, and the connections that it has open for each run.
type servedLine struct {
	path   string
	logger *slog.Logger
	// lastBusy is when its queue last had a job. It is zero while the queue is not being polled.
	lastBusy time.Time

	mu   sync.Mutex
	runs map[int64]hosting.Worker
	// refused is the run that was last told so in the log.
	refused int64
}

func (s *station) start() (err error) {
	kinds := river.NewWorkers()
	river.AddWorker(kinds, s)
	s.client, err = river.NewClient(s.db.driver, &river.Config{
		Workers: kinds, Logger: riverLogger(s.Logger), PollOnly: true, FetchCooldown: time.Millisecond,
		// A client needs a queue to start with.
		Queues: map[string]river.QueueConfig{"loopline": {MaxWorkers: 1, FetchPollInterval: time.Hour}},
		// A batch takes as long as it needs: Work does not heed the timeout, which only lets River rescue it.
		JobTimeout: s.Takeover, RescueStuckJobsAfter: s.Takeover, JobStuckThreshold: 365 * 24 * time.Hour,
		CancelledJobRetentionPeriod: retention, CompletedJobRetentionPeriod: retention, DiscardedJobRetentionPeriod: retention,
	})
	if err != nil {
		return err
	}
	return s.client.Start(context.WithoutCancel(s.working))
}

// serve returns once the worker is to stop, and its batches have ended.
func (s *station) serve() {
	var lost error
	for {
		var err error
		for name, line := range s.lines {
			if err == nil {
				err = s.tend(name, line)
			}
		}
		switch {
		case s.stopping.Err() != nil:
		case err != nil && lost == nil:
			s.Logger.Warn("waiting for the state database: " + err.Error())
		case err == nil && lost != nil:
			s.Logger.Info("the state database is back")
		}
		lost = err
		if wait.For(s.stopping, beat) != nil {
			break
		}
	}
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	defer context.AfterFunc(s.working, func() { time.AfterFunc(withdrawTimeout, cancel) })()
	if s.client.Stop(ctx) == nil {
		for _, line := range s.lines {
			line.closeRuns(func(int64) bool { return true })
		}
	}
}

// tend polls a line's queue while that is in use, and closes the connections of the runs that have ended.
func (s *station) tend(name string, line *servedLine) error {
	var busy bool
	err := s.db.query(s.stopping, "SELECT EXISTS (SELECT FROM river_job WHERE queue = $1 AND state IN ('available', 'running'))", name)(&busy)
	switch polled := !line.lastBusy.IsZero(); {
	case err != nil:
		return err
	case busy && !polled:
		if err := s.client.Queues().Add(name, river.QueueConfig{MaxWorkers: 1, FetchPollInterval: busyPoll}); err != nil {
			// A queue that could not start is listed all the same.
			return errors.Join(err, s.client.Queues().Remove(s.stopping, name))
		}
		fallthrough
	case busy:
		line.lastBusy = time.Now()
	case polled && time.Since(line.lastBusy) > idleAfter:
		if err := s.client.Queues().Remove(s.stopping, name); err != nil {
			return err
		}
		line.lastBusy = time.Time{}
	}
	line.closeRuns(func(run int64) bool {
		gone, _ := s.isGone(run) // if that is not known, it is asked again
		return gone
	})
	return nil
}

func (s *station) isGone(run int64) (gone bool, err error) {
	err = s.db.query(s.working, "SELECT "+runIsGone("$1"), run)(&gone)
	return gone, err
}

// closeRuns does nothing while the line has a batch in hand.
func (l *servedLine) closeRuns(ended func(run int64) bool) {
	if !l.mu.TryLock() {
		return
	}
	defer l.mu.Unlock()
	for run, worker := range l.runs {
		if ended(run) {
			delete(l.runs, run)
			if err := worker.Close(); err != nil {
				l.logger.Error(err.Error())
			}
		}
	}
}

// NextRetry keeps below River's scheduling interval, so that a retry need not wait for the scheduler.
func (s *station) NextRetry(job *river.Job[batchArgs]) time.Time {
	return time.Now().Add(beat << min(job.Attempt-1, 4))
}

func (s *station) Work(riverCtx context.Context, job *river.Job[batchArgs]) error {
	line := s.lines[job.Queue]
	a := &attempt{station: s, job: job}
	err := a.run(line)
	if err == nil {
		return nil
	}
	refused := errors.Is(err, errOtherCopy) || errors.Is(err, hosting.ErrBatchFormat)
	if !refused && s.working.Err() == nil {
		line.logger.Warn("a batch was undone: "+err.Error(), "attempt", job.Attempt)
	}
	a.awaitLaterAttempt()
	host, _ := os.Hostname()
	switch {
	case errors.Is(err, errRunGone):
		return river.JobCancel(err)
	case refused:
		// Another worker may be able to take it, so this does not count as an attempt.
		message := fmt.Sprintf("the worker on %s refuses them, because %v", host, err)
		if line.refused != job.Args.Run {
			line.refused = job.Args.Run
			line.logger.Warn("refusing a run's batches, because " + err.Error())
		}
		// A snoozed job keeps its attempt's number, so the heartbeat of an earlier try would count for each later one.
		if err := errors.Join(river.MetadataSet(riverCtx, "refusal", message), river.MetadataSet(riverCtx, "beating", nil)); err != nil {
			return err
		}
		return river.JobSnooze(beat)
	case s.working.Err() != nil:
		return river.JobSnooze(0)
	default:
		return fmt.Errorf("on %s: %w", host, err)
	}
}

var errOtherCopy = errors.New("its copy of the line differs from the run's")

// workerFor reads the line file again for each new run, as it or a file with a secret may have changed.
func (l *servedLine) workerFor(batch batchArgs, load func(path string) (*linefile.File, error)) (hosting.Worker, error) {
	if worker := l.runs[batch.Run]; worker != nil {
		return worker, nil
	}
	file, err := load(l.path)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errOtherCopy, err)
	}
	if file.Digest != batch.Digest {
		return nil, fmt.Errorf("%w; see %s and the files that it names", errOtherCopy, file.Paths[0])
	}
	worker, err := file.Line.Worker(assemblyline.Options{Logger: l.logger})
	if err == nil {
		l.runs[batch.Run] = worker
		l.logger.Info("joined a run")
	}
	return worker, err
}
