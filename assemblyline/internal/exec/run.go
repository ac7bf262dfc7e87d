// Package exec runs a plan. [Run] reads as the whole run, and fiber.cycle as one entry's way through it.
package exec

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/loopline/loopline/assemblyline/internal/commit"
	"github.com/loopline/loopline/assemblyline/internal/delta"
	"github.com/loopline/loopline/assemblyline/internal/dryrun"
	"github.com/loopline/loopline/assemblyline/internal/program"
	"github.com/loopline/loopline/assemblyline/report"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/hooks"
	"github.com/loopline/loopline/internal/redact"
)

const (
	// After cancellation, a statement in a transaction gets a moment to finish, since cutting it off loses the finished
	// cycles too. Committing those and the closing hooks get a little longer.
	statementGrace = time.Second
	closingGrace   = 5 * time.Second

	previewSize = 5
)

// Options are the choices for one run. None of the streams is nil.
type Options struct {
	Vars                          map[string]entry.Value
	Limit                         int
	DryRun, Preview, AllowDeletes bool
	Stop                          <-chan struct{}
	Logger                        *slog.Logger
	Stdin                         io.Reader
	Stdout                        io.Writer
	Watch                         report.Watch

	// Input is the work entry of a line without a feed.
	Input *entry.Entry
	// CheckAnswer, if set, may refuse what a respond step has mapped.
	CheckAnswer func(*entry.Entry) error
	// Kept, if set, has the connections that outlive the run.
	Kept *Kept
	// Workers, if set, run the batches of a flowControl with processes.
	Workers *Workers
}

// run is what all the fibers of one run share.
type run struct {
	line *program.Line
	Options
	began time.Time
	// statements and closing outlast the run's context by their grace.
	statements, closing context.Context

	resources commit.Resources
	secrets   redact.Secrets
	out       *output
	watcher   watcher
	failures  failures
	state     sharedState
	links     delta.Links
	scopes    pruneScopes
	systems   systemNames
	outbox    *outbox // of a worker
	simulated dryrun.Writes
	warned    sync.Map
	movedTo   delta.Links
	answer    *entry.Entry
	// leftUnread means that the feed, or a loop over the old rejects, was left before its end.
	leftUnread atomic.Bool
}

// Run runs the line, and returns its result and what its respond step answered.
func Run(ctx context.Context, line *program.Line, options Options) (*report.Result, *entry.Entry, error) {
	r, release := newRun(ctx, line, options)
	defer release()
	f := r.mainFiber()
	defer f.dispose()

	err := f.protect(func() error { return f.open(ctx) })
	if err == nil {
		err = f.protect(func() error { return f.process(ctx) })
	}
	if ctx.Err() != nil && err != nil {
		err = interruption{context.Cause(ctx)}
	}
	err = f.close(err)
	err = f.sayGoodbye(err)

	r.watcher.stop()
	if flushed := r.out.Flush(); err == nil {
		err = flushed
	}
	result := f.result(err)
	for _, reason := range result.Withheld {
		r.Logger.Warn(reason)
	}
	return result, r.answer, r.secrets.Error(err)
}

func newRun(ctx context.Context, line *program.Line, options Options) (r *run, release func()) {
	r = &run{line: line, Options: options, began: time.Now(), out: &output{to: options.Stdout}}
	if r.Preview {
		r.DryRun = true
		if r.Limit == 0 || r.Limit > previewSize {
			r.Limit = previewSize
		}
	}
	if r.Kept != nil {
		r.resources.Kept = &r.Kept.resources
	}
	r.secrets.Add(line.Secrets...)
	r.Logger = slog.New(r.secrets.Handler(flushFirst{r.Logger.Handler(), r.out}))
	var endStatements, endClosing func()
	r.statements, endStatements = withGrace(ctx, statementGrace)
	r.closing, endClosing = withGrace(ctx, closingGrace)
	r.watcher.stop = sync.OnceFunc(r.reportProgress())
	return r, func() {
		r.watcher.stop()
		endStatements()
		endClosing()
	}
}

// withGrace returns a context that ends some time after ctx does.
func withGrace(ctx context.Context, grace time.Duration) (context.Context, func()) {
	later, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(grace, cancel) })
	return later, func() {
		stop()
		cancel()
	}
}

// open takes the lock and opens the connectors, between the line's first two hooks.
func (f *fiber) open(ctx context.Context) error {
	if err := f.unlessStopped(ctx, f.lock); err != nil {
		return err
	}
	if err := f.lineHook(ctx, hooks.BeforeInitialize); err != nil {
		return err
	}
	if err := f.connectFirst(ctx, func(s *program.Step) bool { return !s.InFiber || !f.splits() }); err != nil {
		return err
	}
	return f.lineHook(ctx, hooks.Prolog)
}

// connectFirst is connectAll before the fiber's first cycle.
func (f *fiber) connectFirst(ctx context.Context, picked func(*program.Step) bool) error {
	return f.unlessStopped(ctx, func(ctx context.Context) error { return f.connectAll(ctx, picked) })
}

// unlessStopped runs something that no cycle waits for. A stop cancels it after a moment, as a server may never answer.
func (r *run) unlessStopped(ctx context.Context, body func(context.Context) error) error {
	if r.Stop == nil {
		return body(ctx)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		select {
		case <-r.Stop:
			time.AfterFunc(statementGrace, cancel)
		case <-ctx.Done():
		}
	}()
	err := body(ctx)
	if err != nil && ctx.Err() != nil {
		return interruption{context.Cause(ctx)}
	}
	return err
}

// process drives the feed through the Flow, and then prunes. Whatever ends it, the finished cycles are committed.
func (f *fiber) process(ctx context.Context) error {
	err := f.protect(func() error { return f.readFeed(ctx) })
	if f.dispatcher != nil {
		err = f.dispatcher.finish(ctx, err)
	}
	if settled := f.closeWindow(ctx); settled != nil {
		err = settled
	}
	if committed := f.commit(); committed != nil {
		err = errors.Join(unlessEndOfRun(err), committed)
	}
	if err = unlessEndOfRun(err); err == nil {
		err = f.protect(func() error { return f.prune(ctx) })
		err = firstOf(err, f.commit())
	}
	return err
}

// close runs the epilog and closes the connectors. If all went well, replaced files appear, and what waited for them follows.
func (f *fiber) close(err error) error {
	if errors.Is(err, errEndOfRun) {
		err = nil
	}
	err = f.closingHook(hooks.Epilog, err)
	err = firstOf(err, f.protect(func() error { return f.disconnectAll(f.closing) }))
	err = firstOf(err, f.failures.close(f.run, err == nil))
	return f.release(err)
}

// sayGoodbye runs the last hooks. Their steps open connectors anew, so that a failed run can still write its report.
func (f *fiber) sayGoodbye(err error) error {
	for _, point := range []hooks.Point{hooks.AfterClose, hooks.OnSuccess, hooks.OnFailure} {
		applies := point == hooks.AfterClose || (err == nil) == (point == hooks.OnSuccess)
		if applies && f.line.Root.Hooks[point] != nil {
			f.showOutcome(err)
			own := f.protect(func() error { return unlessEndOfRun(f.lineHook(f.closing, point)) })
			own = firstOf(own, f.protect(func() error { return f.disconnectAll(f.closing) }))
			err = f.alsoFailed(err, f.release(own))
		}
	}
	return firstOf(err, f.unlock())
}

func (f *fiber) closingHook(point hooks.Point, err error) error {
	if f.line.Root.Hooks[point] == nil {
		return err
	}
	f.showOutcome(err)
	return f.alsoFailed(err, f.protect(func() error { return unlessEndOfRun(f.lineHook(f.closing, point)) }))
}

// alsoFailed keeps the run's first error, and logs a later one.
func (f *fiber) alsoFailed(first, later error) error {
	if first != nil && later != nil {
		f.Logger.Error(later.Error())
	}
	return firstOf(first, later)
}

// release publishes the run's files unless it has failed, and closes its transactions and resources.
func (f *fiber) release(err error) error {
	if err == nil && !f.DryRun {
		err = f.protect(f.publish)
	}
	f.state.waiting.Clear()
	f.ledger.Clear()
	f.doubts.Clear()
	if f.Kept == nil || f.line.NeedsLock || f.lost {
		err = firstOf(err, firstOf(f.unlock(), f.protect(f.txs.Close)))
	}
	return firstOf(err, f.protect(f.resources.Close))
}

// stopped reports whether the caller has asked for the run to end after the cycle in hand.
func (r *run) stopped() bool {
	select {
	case <-r.Stop:
		return true
	default:
		return false
	}
}

// interrupted returns the error with which a run that was stopped or cancelled ends, or nil.
func (r *run) interrupted(ctx context.Context) error {
	if r.stopped() || ctx.Err() != nil {
		return interruption{context.Cause(ctx)}
	}
	return nil
}

// warnOnce logs a warning the first time that its key comes up.
func (r *run) warnOnce(key string, message func() string) {
	if _, repeated := r.warned.LoadOrStore(key, true); !repeated {
		r.Logger.Warn(message())
	}
}
