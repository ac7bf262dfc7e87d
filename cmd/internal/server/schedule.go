package server

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/loopline/loopline/cmd/internal/history"
	"github.com/loopline/loopline/internal/schedule"
	"github.com/loopline/loopline/internal/wait"
)

// A tick that is found later than this is passed over: a nightly job should not start at noon because the server did.
const lateness = time.Minute

// nextTick returns the zero time if the line will not run by itself.
func nextTick(l *line) time.Time {
	if l.faults != nil || l.file.Schedule == "" {
		return time.Time{}
	}
	ticks, err := schedule.Parse(l.file.Schedule)
	if err != nil {
		return time.Time{}
	}
	return ticks.Next(time.Now()).UTC()
}

// dueTicks sorts the ticks after one moment and up to now.
type dueTicks struct {
	// missed counts those from first to last that are too late, or that a later one has overtaken.
	missed      int
	first, last time.Time
	// run is the one to run, or zero.
	run time.Time
}

func ticksBetween(ticks schedule.Schedule, after, now time.Time) (due dueTicks) {
	miss := func() {
		due.missed++
		if due.missed == 1 {
			due.first = due.run
		}
		due.last, due.run = due.run, time.Time{}
	}
	for tick := ticks.Next(after); !tick.IsZero() && !tick.After(now); tick = ticks.Next(tick) {
		if !due.run.IsZero() {
			miss()
		}
		due.run = tick
	}
	if !due.run.IsZero() && now.Sub(due.run) > lateness {
		miss()
	}
	return due
}

// scheduled is a line's name and its schedule.
type scheduled struct{ line, schedule string }

// scheduler starts runs at their ticks, with a goroutine for each schedule.
type scheduler struct {
	life    *lifetime
	runner  *runner
	history *history.History
	metrics *metrics
	logger  *slog.Logger
	display display

	cancels map[scheduled]context.CancelFunc
	running sync.WaitGroup
}

// follow starts the schedules that are new in a catalog, and ends those that it no longer has.
func (s *scheduler) follow(c *catalog) {
	old := s.cancels
	s.cancels = map[scheduled]context.CancelFunc{}
	for name, l := range c.byName {
		if l.file == nil || l.file.Schedule == "" {
			continue
		}
		job := scheduled{name, l.file.Schedule}
		if cancel, ok := old[job]; ok {
			s.cancels[job] = cancel
			delete(old, job)
			continue
		}
		ctx, cancel := context.WithCancel(s.life.stopping)
		s.cancels[job] = cancel
		s.running.Go(func() { s.keepSchedule(ctx, job) })
	}
	for _, cancel := range old {
		cancel()
	}
}

func (s *scheduler) keepSchedule(ctx context.Context, job scheduled) {
	logger := s.logger.With("line", job.line)
	ticks, err := schedule.Parse(job.schedule)
	if err != nil {
		logger.Error("schedule: " + err.Error())
		return
	}
	handled := time.Now()
	if lines, err := s.history.Lines(ctx); err == nil && lines[job.line].Schedule == job.schedule {
		handled = lines[job.line].Tick
	}
	failing := false
	for next := ticks.Next(handled); !next.IsZero(); next = ticks.Next(handled) {
		// The waits are short because timers do not follow the clock when it is set, or the machine sleeps.
		if wait.For(ctx, min(time.Until(next), lateness/4)) != nil {
			return
		}
		now := time.Now()
		if now.Before(next) {
			continue
		}
		err := s.takeTicks(job, ticksBetween(ticks, handled, now))
		if err != nil && !failing {
			logger.Error("the schedule waits for the history: " + err.Error())
		}
		failing = err != nil
		if failing {
			_ = wait.For(ctx, beat) // the next wait sees the end
		} else {
			handled = now
		}
	}
	logger.Warn("the schedule names no time that will come")
}

// takeTicks handles those of the ticks that no other server has taken. After an error, the rest can be tried again.
func (s *scheduler) takeTicks(job scheduled, due dueTicks) error {
	if due.missed > 0 {
		if taken, err := s.history.TakeTick(s.life.ctx, job.line, job.schedule, due.last); err != nil {
			return err
		} else if taken {
			reason := "no server was ready at the time"
			if due.missed > 1 {
				reason = fmt.Sprintf("no server was ready for %d ticks, the first at %s", due.missed, due.first.UTC().Format(time.RFC3339))
			}
			s.recordTick(job.line, due.last, history.Skipped, reason)
		}
	}
	if due.run.IsZero() {
		return nil
	}
	if taken, err := s.history.TakeTick(s.life.ctx, job.line, job.schedule, due.run); err != nil || !taken {
		return err
	}
	_, err := s.runner.start(job.line, order{trigger: history.BySchedule})
	switch {
	case errors.Is(err, history.ErrBusy) || errors.Is(err, errStopping):
		s.recordTick(job.line, due.run, history.Skipped, err.Error())
	case err != nil:
		s.recordTick(job.line, due.run, history.Failed, err.Error())
	}
	return nil
}

// recordTick records a tick that started no run.
func (s *scheduler) recordTick(line string, tick time.Time, status history.Status, reason string) {
	s.logger.Warn("a tick is passed over: "+reason, "line", line)
	s.metrics.runs.WithLabelValues(line, string(status)).Inc()
	brief := history.Brief{Line: line, Status: status, Trigger: history.BySchedule, Started: tick.UTC(), Error: s.display.text(reason)}
	if err := s.history.Add(s.life.ctx, &history.Run{Brief: brief}); err != nil {
		s.logger.Error(err.Error(), "line", line)
	}
}
