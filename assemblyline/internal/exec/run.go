// Package exec is the interpreter. It drives a program's feed through its Flow: steps, loops, hooks and signals.
//
// [Run] reads as the whole run, and cycle.run as one entry's way through it.
package exec

import (
	"context"
	"io"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/loopline/loopline/assemblyline/internal/delta"
	"github.com/loopline/loopline/assemblyline/internal/errs"
	"github.com/loopline/loopline/assemblyline/internal/gate"
	"github.com/loopline/loopline/assemblyline/internal/lanes/remote"
	"github.com/loopline/loopline/assemblyline/internal/leavers"
	"github.com/loopline/loopline/assemblyline/internal/output"
	"github.com/loopline/loopline/assemblyline/internal/program"
	"github.com/loopline/loopline/assemblyline/internal/rejects"
	"github.com/loopline/loopline/assemblyline/internal/review"
	"github.com/loopline/loopline/assemblyline/internal/source"
	"github.com/loopline/loopline/assemblyline/internal/tally"
	"github.com/loopline/loopline/assemblyline/internal/unit"
	"github.com/loopline/loopline/assemblyline/internal/validate"
	"github.com/loopline/loopline/assemblyline/report"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/internal/redact"
	"github.com/loopline/loopline/internal/store"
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
	StartedBy                     string

	// Input is the work entry of a line without a feed.
	Input *entry.Entry
	// CheckAnswer, if set, may refuse what a respond step has mapped.
	CheckAnswer func(*entry.Entry) error
	// Kept, if set, has the connections that outlive the run.
	Kept *Kept
	// Workers, if set, run the batches of a flowControl with processes.
	Workers *remote.Workers
	// Only, if set, chooses among the feed's entries.
	Only []Wanted
	// Review, if set, makes a plan or keeps the run to one. Failed is the error of that plan's dry run, which leaves only the
	// closing hooks to run.
	Review *review.Review
	Failed error
}

// run is what all the fibers of one run share.
type run struct {
	Options
	line  *program.Line
	verbs verbTable
	began time.Time

	units     *unit.Run
	gates     *gate.Run
	snapshots *delta.Snapshots
	positions *source.Positions
	ended     endedReadings
	parts     leavers.Parts
	registers map[*program.Step]*leavers.Register
	failures  failures
	chooser   chooser
	// simulatedOutside is [stepState.simulated] for the steps that run before or after all cycles.
	simulatedOutside sync.Map
	supplies         supplies
	// seen has, by the steps' IDs, the values that must be unique within the feed.
	seen []validate.Seen

	// lineSecrets are those of the settings and variables. secrets adds those of recent cycles, for what is shown outside a cycle.
	lineSecrets, secrets redact.Secrets
	// log is the caller's, and hides nothing.
	log slog.Handler

	out      *output.Writer
	watcher  *tally.Watcher
	progress *tally.Progress
	warned   sync.Map
	// notWhole means that a source has reported that it was not read whole.
	notWhole atomic.Bool
	answer   atomic.Pointer[entry.Entry]
	// failedUncancelled means that the run had failed before it began to drain its feed, so that a later cancel is not the cause.
	failedUncancelled bool
	// singles has the files of one entry that a dry run has filled.
	singles sync.Map
}

// Run runs the line, and returns its result and what its respond step answered.
func Run(ctx context.Context, line *program.Line, options Options) (*report.Result, *entry.Entry, error) {
	r, release := newRun(ctx, line, options)
	defer release()
	main := newLifecycle(r)
	defer main.dispose()

	err := main.protect(func() error { return main.open(ctx) })
	if err == nil {
		err = main.process(ctx)
	}
	if ctx.Err() != nil && err != nil && !r.failedUncancelled {
		err = errs.Interruption{Cause: context.Cause(ctx)}
	}
	err = main.runLastHooks(main.close(err))

	main.tally.Show()
	r.progress.Stop()
	err = errs.First(err, r.out.Flush())
	err = main.alsoFailed(err, main.endJournal(err))
	return main.result(err), r.answer.Load(), r.secrets.Error(err)
}

func newRun(ctx context.Context, line *program.Line, options Options) (r *run, release func()) {
	r = &run{
		Options: options, line: line, verbs: newVerbTable(), began: time.Now(), out: output.New(options.Stdout),
		snapshots: delta.NewSnapshots(line), positions: &source.Positions{Line: line},
		chooser: chooser{wanted: options.Only, met: map[Wanted]bool{}},
	}
	if r.Preview {
		r.DryRun = true
		if r.Limit == 0 || r.Limit > previewSize {
			r.Limit = previewSize
		}
	}
	r.lineSecrets.Add(line.Secrets...)
	for name, value := range r.Vars {
		r.lineSecrets.Add(redact.GatherNamed(nil, name, value)...)
	}
	r.secrets.Outer, r.log = &r.lineSecrets, r.out.Before(r.Logger.Handler())
	r.Logger = slog.New(r.secrets.Handler(r.log))
	r.watcher = tally.NewWatcher(r.Watch, &r.secrets, r.out)
	r.failures = failures{file: rejects.New(r.rejectsConfig()), budget: &rejects.Budget{Max: line.MaxErrors}, watcher: r.watcher, logger: r.Logger}
	r.failures.reports, r.seen = &rejects.Reports{}, make([]validate.Seen, len(line.Steps))
	if line.Report != "" && !r.DryRun {
		r.failures.reports.Folder = connector.Env{Dir: line.Root.Home.Dir}.Path(line.Report)
	}

	r.units = &unit.Run{DryRun: r.DryRun, OpenStore: r.openStore, SyncRejects: r.failures.sync, FlushOutput: r.out.Flush}
	r.units.KeepsPositions = len(r.Only) > 0
	if r.Kept != nil {
		r.units.Resources.Kept = &r.Kept.resources
	}
	var endStatements, endClosing func()
	r.units.Statements, endStatements = withGrace(ctx, statementGrace)
	r.units.Closing, endClosing = withGrace(ctx, closingGrace)
	r.gates = &gate.Run{
		Line: line, Units: r.units, Book: &leavers.Book{}, Watcher: r.watcher, Logger: r.Logger,
		ShowsEntries: r.showsEntries() || r.watcher.WantsTraces() || len(r.Only) > 0, Limited: r.isLimited(), Review: r.Review,
		Env: connector.Env{DryRun: r.DryRun, InfersDeletes: len(line.Inferrers) > 0, Stdin: r.Stdin, Stdout: r.out, Logger: r.Logger},
	}
	r.gates.Observers = r.supplies.start(line, r.leavesRowsOut())
	if r.keepsJournal() {
		r.gates.Env.NoteFile = r.noteFile
	}
	r.gates.Env.NotWhole, r.gates.Env.WantsOriginals = r.noteNotWhole, line.Report != ""
	r.progress = r.watcher.StartProgress(line)
	return r, func() {
		r.progress.Stop()
		r.supplies.drop()
		r.gates.Close()
		endStatements()
		endClosing()
	}
}

func (r *run) rejectsConfig() rejects.Config {
	line := r.line
	if line.Rejects == "" {
		return rejects.Config{Secrets: &r.secrets}
	}
	return rejects.Config{
		Path: connector.Env{Dir: line.Root.Home.Dir}.Path(line.Rejects), Name: line.Rejects, RealPath: line.RejectsFile,
		Append: line.PassesFailures || r.Kept != nil, DryRun: r.DryRun, Secrets: &r.secrets, Logger: r.Logger,
	}
}

func (r *run) openStore(ctx context.Context, txs *unit.Transactions) (*store.Store, error) {
	return store.Open(ctx, r.gates.EnvOf(r.line.Root, &unit.Host{Resources: &r.units.Resources, Transactions: txs}), r.line.State, r.line.Name)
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

// showsEntries reports whether someone may be shown a feed's entry as it came.
func (r *run) showsEntries() bool {
	return r.line.Rejects != "" || r.line.Report != "" || r.watcher.WantsFailures()
}

// splits reports whether the steps after flowControl run in other fibers.
func (r *run) splits() bool { return r.line.HasFibers() && !r.Preview }

// Stopped reports whether the caller has asked for the run to end after the cycle in hand.
func (r *run) Stopped() bool {
	select {
	case <-r.Stop:
		return true
	default:
		return false
	}
}

// interrupted returns the error with which a run that was stopped or cancelled ends, or nil.
func (r *run) interrupted(ctx context.Context) error {
	if r.Stopped() || ctx.Err() != nil {
		return errs.Interruption{Cause: context.Cause(ctx)}
	}
	return nil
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
		return errs.Interruption{Cause: context.Cause(ctx)}
	}
	return err
}

func (r *run) noteNotWhole(reason string) {
	r.notWhole.Store(true)
	r.Logger.Warn("a source was not read whole: " + reason)
}

// warnOnce logs a warning the first time that its key comes up.
func (r *run) warnOnce(key string, message func() string) {
	if _, repeated := r.warned.LoadOrStore(key, true); !repeated {
		r.Logger.Warn(message())
	}
}
