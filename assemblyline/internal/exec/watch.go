package exec

import (
	"context"
	"fmt"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/loopline/loopline/assemblyline/internal/diff"
	"github.com/loopline/loopline/assemblyline/report"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/internal/redact"
)

const progressInterval = 100 * time.Millisecond

// watcher keeps the caller's functions from being called at once, and gathers the fibers' progress.
type watcher struct {
	mu                                  sync.Mutex
	cycles, skipped, failed, iterations atomic.Int64
	// fraction has the bits of the fraction plus one, so that its zero means unknown.
	fraction atomic.Uint64
	steps    liveSteps
	// stop ends the progress reports, after a last one.
	stop func()
}

func (w *watcher) setFraction(fraction float64) {
	w.fraction.Store(math.Float64bits(max(fraction+1, 0)))
}

// tell calls one of the caller's functions, after the output so far. Its panic fails the run as a failed write of
// that output does, since it may come on a goroutine that has no fiber.
func tell[Event any](r *run, listener func(Event), event Event) (err error) {
	r.watcher.mu.Lock()
	defer r.watcher.mu.Unlock()
	defer func() {
		if cause := recover(); cause != nil {
			err = r.out.fail(fatal{fmt.Errorf("panic in a Watch function: %v", cause)})
		}
	}()
	err = r.out.Flush()
	listener(event)
	return err
}

// reportProgress reports until the function that it returns is called, and then once more.
func (r *run) reportProgress() (stop func()) {
	if r.Watch.Progress == nil {
		return func() {}
	}
	w := &r.watcher
	w.steps.sum = make([]stepTally, len(r.line.Steps))
	show := func() {
		_ = tell(r, r.Watch.Progress, report.Progress{ // the error stays for the next commit
			Cycles: int(w.cycles.Load()), Skipped: int(w.skipped.Load()), Failed: int(w.failed.Load()),
			Iterations: int(w.iterations.Load()), Fraction: math.Float64frombits(w.fraction.Load()) - 1, Steps: r.stepsSoFar(),
		})
	}
	done := make(chan struct{})
	var running sync.WaitGroup
	running.Go(func() {
		ticker := time.NewTicker(progressInterval)
		defer ticker.Stop()
		for {
			select {
			case <-ticker.C:
				show()
			case <-done:
				return
			}
		}
	})
	return func() {
		close(done)
		running.Wait()
		show()
	}
}

// showProgress adds what the fiber has counted since the last time.
func (f *fiber) showProgress() {
	if now, w := f.tally.progressCounts, &f.watcher; f.Watch.Progress != nil {
		w.cycles.Add(int64(now.cycles - f.shown.cycles))
		w.skipped.Add(int64(now.skipped - f.shown.skipped))
		w.failed.Add(int64(now.failed - f.shown.failed))
		w.iterations.Add(int64(now.iterations - f.shown.iterations))
		f.shown = now
		f.showSteps()
	}
}

func (r *run) showChange(change report.Change) error { return tell(r, r.Watch.Change, change) }

func (r *run) showFailure(failure *report.StepError, fed *entry.Entry) {
	if r.Watch.Failure == nil {
		return
	}
	shown := report.Failure{Error: &report.StepError{Step: failure.Step, Places: failure.Places, Err: r.secrets.Error(failure.Err)}}
	if fed != nil {
		shown.Entry = entry.New()
		for name, value := range fed.All() {
			shown.Entry.Set(name, r.secrets.Attribute(name, value.Clone()))
		}
	}
	_ = tell(r, r.Watch.Failure, shown) // the error stays for the next commit
}

// describe returns a change as it may be shown.
func (f *fiber) describe(ctx context.Context, c *connection, change connector.Change) report.Change {
	shown := report.Change{Step: c.step.Label, Operation: change.Operation, Key: change.Link.String(), Edits: change.Edits}
	if change.Operation != entry.Modify {
		shown.Edits = diff.Between(change.Target.Entry, change.Entry)
	}
	if shown.Key == "" {
		shown.Key = change.Target.Place.String()
	}
	shown.Key = f.secrets.Text(shown.Key)
	_ = f.withRules(ctx, c, func(ctx context.Context) error { // without its rules, no attribute of the target is a secret
		shown.Edits = f.hideSecrets(shown.Edits, func(name string) bool {
			rule, _ := c.rules.For(ctx, name)
			return rule.Secret
		})
		return nil
	})
	return shown
}

func (r *run) hideSecrets(edits []connector.Edit, isSecret func(name string) bool) []connector.Edit {
	shown := make([]connector.Edit, len(edits))
	for i, edit := range edits {
		secret := isSecret != nil && isSecret(edit.Name)
		hide := func(value entry.Value) entry.Value {
			if secret && !value.IsNull() {
				return entry.Text(redact.Mask)
			}
			return r.secrets.Attribute(edit.Name, value.Clone())
		}
		shown[i] = connector.Edit{Name: edit.Name, Old: hide(edit.Old), New: hide(edit.New)}
		for _, value := range edit.Added {
			shown[i].Added = append(shown[i].Added, hide(value))
		}
		for _, value := range edit.Removed {
			shown[i].Removed = append(shown[i].Removed, hide(value))
		}
	}
	return shown
}
