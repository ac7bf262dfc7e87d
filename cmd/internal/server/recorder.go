package server

import (
	"cmp"
	"context"
	"iter"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/loopline/loopline/assemblyline/plan"
	"github.com/loopline/loopline/assemblyline/report"
	"github.com/loopline/loopline/cmd/internal/history"
	"github.com/loopline/loopline/entry"
)

// What is kept of one run.
const (
	keptFailures = 200
	keptChanges  = 1000
	keptWithheld = 1000
	keptLogLines = 500
	// keptBytes bounds the values in the failures, and again those in the changes and in the withheld deletes.
	keptBytes = 512 << 10
)

// recorder gathers what a run reports. It is safe for concurrent use.
type recorder struct {
	display display

	mu                                       sync.Mutex
	run                                      history.Run
	failureBytes, changeBytes, withheldBytes int
	withheldKeys                             int
	// stopper is what first asked the run to stop.
	stopper history.Stopper
}

// snapshot returns the run as it stands, in a copy that later events leave alone.
func (r *recorder) snapshot() *history.Run {
	r.mu.Lock()
	defer r.mu.Unlock()
	run := r.run
	run.Log, run.WithheldDeletes = slices.Clone(run.Log), slices.Clone(run.WithheldDeletes)
	if run.Status == history.Running {
		run.Seconds = seconds(time.Since(run.Started))
	}
	return &run
}

func seconds(d time.Duration) float64 { return float64(d.Milliseconds()) / 1000 }

func (r *recorder) markStopping(by history.Stopper) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.run.Stopping = r.run.Status == history.Running
	r.stopper = cmp.Or(r.stopper, by)
}

func (r *recorder) progress(p report.Progress) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.run.Cycles, r.run.Skipped, r.run.Failed, r.run.Fraction = p.Cycles, p.Skipped, p.Failed, max(p.Fraction, 0)
	r.setSteps(p.Steps)
}

// finish takes what a run returned.
func (r *recorder) finish(result *report.Result, err error) {
	if result == nil {
		result = &report.Result{Status: report.Failed, Error: err.Error()}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	run := &r.run
	run.Status, run.Error, run.Withheld = history.Status(result.Status), r.display.text(result.Error), result.Withheld
	run.Cycles, run.Skipped, run.Failed = result.Cycles, result.Skipped, result.Failed
	run.Seconds, run.Fraction, run.Stopping = seconds(result.Duration), 0, false
	r.setSteps(result.Steps)
	run.Journal = result.Run
	switch run.Status {
	case history.Interrupted:
		run.StoppedBy = cmp.Or(r.stopper, history.ByShutdown)
	case history.Held:
		run.Review = history.Waiting
	}
}

func (r *recorder) setSteps(steps []report.Step) {
	run := &r.run
	run.Steps, run.Outline = make(map[string]history.Step, len(steps)), make([]history.Node, len(steps))
	run.Added, run.Modified, run.Deleted, run.Called, run.Moved = 0, 0, 0, 0, 0
	for i, s := range steps {
		step := history.Step{
			Read: s.Read, Found: s.Found, Added: s.Added, Modified: s.Modified, Unchanged: s.Unchanged, Deleted: s.Deleted,
			Called: s.Called, Moved: s.Moved, Iterations: s.Iterations, Errors: s.Errors,
		}
		if s.Last != nil {
			step.Last = []history.Iteration{}
		}
		for _, pass := range s.Last {
			iteration := history.Iteration{Index: pass.Index, Status: history.Succeeded, Source: r.display.text(pass.Source)}
			if pass.Error != "" {
				iteration.Status, iteration.Error = history.Failed, r.display.text(pass.Error)
			}
			step.Last = append(step.Last, iteration)
		}
		run.Steps[s.Name], run.Outline[i] = step, history.Node{Name: s.Name, Verb: s.Verb, Depth: s.Depth, Branch: s.Branch}
		run.Added, run.Modified, run.Deleted = run.Added+s.Added, run.Modified+s.Modified, run.Deleted+s.Deleted
		run.Called, run.Moved = run.Called+s.Called, run.Moved+s.Moved
	}
}

func (r *recorder) failure(f report.Failure) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.run.Failures) >= keptFailures || r.failureBytes >= keptBytes {
		r.run.Omitted.Failures++
		return
	}
	kept := history.Failure{Step: f.Error.Step, Source: r.display.text(f.Error.Source()), Error: r.display.text(f.Error.Err.Error())}
	for name, value := range f.Entry.All() {
		if len(kept.Entry) < keptAttributes {
			values := r.display.texts(value)
			kept.Entry = append(kept.Entry, history.Attribute{Name: cut(name), Values: values})
			r.failureBytes += size(values)
		}
	}
	r.run.Failures = append(r.run.Failures, kept)
}

func (r *recorder) change(c report.Change) { r.keep(r.display.change(c)) }

// keep reports whether there was room for a change.
func (r *recorder) keep(change history.Change) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.run.Changes) >= keptChanges || r.changeBytes >= keptBytes {
		r.run.Omitted.Changes++
		return false
	}
	for _, edit := range change.Edits {
		r.changeBytes += size(edit.Old) + size(edit.New)
	}
	r.run.Changes = append(r.run.Changes, change)
	return true
}

func size(texts []string) (bytes int) {
	for _, text := range texts {
		bytes += len(text)
	}
	return bytes
}

// takeRecorded keeps the first of a run's changes from its journal.
func (r *recorder) takeRecorded(changes iter.Seq2[report.RecordedChange, error], total int) error {
	for change, err := range changes {
		if err != nil {
			return err
		}
		if !r.keep(r.display.recorded(change)) {
			break
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.run.Omitted.Changes = max(r.run.Omitted.Changes, total-len(r.run.Changes))
	return nil
}

// takePlan notes that the run has a plan, and keeps the first of its changes in place of those so far.
func (r *recorder) takePlan(planned *plan.Plan) error {
	r.mu.Lock()
	r.run.Changes, r.run.WithheldDeletes, r.run.Refused, r.run.Omitted.WithheldDeletes = nil, nil, 0, 0
	r.changeBytes, r.withheldBytes, r.withheldKeys = 0, 0, 0
	r.mu.Unlock()
	for change, err := range planned.Changes(plan.Filter{}) {
		if err != nil {
			return err
		}
		if change.Refused || change.Withheld {
			r.withheld(report.WithheldDelete{Step: change.Step, Key: change.Key, Reason: change.Reason, Refused: change.Refused})
		} else if !r.keep(r.display.planned(change)) && change.Operation != entry.Delete {
			break // those that are refused or withheld come between the deletes and the rest
		}
	}
	summary, changes := &history.Plan{Steps: []history.PlanStep{}}, 0
	for _, reason := range slices.Concat(planned.Passed, planned.Refusals) {
		summary.Reasons = append(summary.Reasons, r.display.text(reason))
	}
	for _, totals := range planned.Steps {
		summary.Steps = append(summary.Steps, showTotals(totals))
		changes += totals.Changes()
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.run.Plan, r.run.Omitted.Changes = summary, changes-len(r.run.Changes)
	if changes+r.run.Refused > 0 {
		r.run.Review = history.Waiting
	}
	return nil
}

func (r *recorder) withheld(w report.WithheldDelete) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if w.Refused {
		r.run.Refused++
	}
	if r.withheldKeys >= keptWithheld || r.withheldBytes >= keptBytes {
		r.run.Omitted.WithheldDeletes++
		return
	}
	groups, reason, key := r.run.WithheldDeletes, r.display.text(w.Reason), r.display.text(w.Key)
	i := slices.IndexFunc(groups, func(g history.WithheldDeletes) bool { return g.Step == w.Step && g.Reason == reason })
	if i < 0 {
		i = len(groups)
		groups = append(groups, history.WithheldDeletes{Step: w.Step, Reason: reason, Refused: w.Refused})
		r.withheldBytes += len(reason)
	}
	groups[i].Keys = append(groups[i].Keys, key)
	r.run.WithheldDeletes = groups
	r.withheldKeys++
	r.withheldBytes += len(key)
}

// runLog keeps the end of a run's log, whatever the server's own level is.
type runLog struct {
	recorder *recorder
	attrs    string
}

func (runLog) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelInfo }

func (l runLog) WithGroup(string) slog.Handler { return l }

func (l runLog) WithAttrs(attrs []slog.Attr) slog.Handler {
	for _, attr := range attrs {
		l.attrs += " " + attr.String()
	}
	return l
}

func (l runLog) Handle(_ context.Context, record slog.Record) error {
	message := record.Message + l.attrs
	for attr := range record.Attrs {
		message += " " + attr.String()
	}
	r := l.recorder
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.run.Log) == keptLogLines {
		r.run.Log = r.run.Log[1:]
		r.run.Omitted.Log++
	}
	r.run.Log = append(r.run.Log, history.LogLine{Time: record.Time.UTC(), Level: strings.ToLower(record.Level.String()), Message: r.display.text(message)})
	return nil
}
