package assemblyline

import (
	"context"
	"io"
	"log/slog"
	"maps"
	"slices"
	"strings"

	"github.com/loopline/loopline/assemblyline/internal/exec"
	"github.com/loopline/loopline/assemblyline/internal/program"
	"github.com/loopline/loopline/assemblyline/report"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/internal/hosting"
	"github.com/loopline/loopline/internal/suggest"
)

// Result is the outcome of a run.
type Result = report.Result

// Options are the choices for one run. The zero Options run the line for real, and quietly.
type Options struct {
	// Vars overrides the starting values of variables that the line declares.
	Vars map[string]entry.Value
	// Limit stops after that many feed entries, which is not a complete read.
	Limit int
	// Only takes just the feed's entries that have one of these values, changed or not. No delete is inferred and no position
	// moves. The run fails if none matches.
	Only []Match
	// DryRun reads for real, and changes no target and no state. Watch.Change gets what would be written.
	DryRun bool
	// Preview is a dry run on one thread, of five feed entries and five iterations of each loop at most.
	Preview bool
	// AllowDeletes lifts the delete guard.
	AllowDeletes bool
	// Stop, once it is closed, lets the cycle in hand finish and commit, and ends the run as interrupted. Cancelling
	// the context undoes that cycle instead.
	Stop <-chan struct{}
	// StartedBy is whom a [Journal] names for the run. By default that is the process's user and host.
	StartedBy string

	// Logger, Stdin and Stdout are empty or discard by default.
	Logger *slog.Logger
	Stdin  io.Reader
	Stdout io.Writer
	Watch  report.Watch

	// Command is for the loopline command alone.
	Command hosting.Command[Line]
}

// Check reports all that is wrong with the line, as [report.Faults], without opening anything.
func (l *Line) Check() error {
	_, err := l.compile()
	return err
}

// Run runs the line. The error is nil if the run succeeded or is partial. The result is nil only if the line is wrong,
// and the error then is [report.Faults].
func (l *Line) Run(ctx context.Context, options Options) (*Result, error) {
	if l.Guard != nil && !options.DryRun && !options.Preview {
		return l.runGuarded(ctx, options)
	}
	compiled, err := l.compile()
	if err != nil {
		return nil, err
	}
	settled, err := options.settle(compiled)
	if err != nil {
		return nil, err
	}
	result, _, err := exec.Run(ctx, compiled, settled)
	return result, err
}

// settle checks the options against a line, and fills in their defaults.
func (o Options) settle(line *program.Line) (exec.Options, error) {
	var faults program.Faults
	declared := line.Root.Home.Vars
	for _, name := range slices.Sorted(maps.Keys(o.Vars)) {
		if _, ok := declared[name]; !ok {
			faults.Add([]string{"vars"}, "the line declares no variable %q: %s", name, suggest.Hint(name, slices.Sorted(maps.Keys(declared))))
		}
	}
	if o.Limit < 0 {
		faults.Add(nil, "the limit cannot be negative")
	}
	only := o.settleOnly(line, &faults)
	if faults.List != nil {
		return exec.Options{}, faults.List
	}
	settled := exec.Options{
		Vars: o.Vars, Limit: o.Limit, DryRun: o.DryRun, Preview: o.Preview, AllowDeletes: o.AllowDeletes, Stop: o.Stop,
		Logger: o.Logger, Stdin: o.Stdin, Stdout: o.Stdout, Watch: o.Watch, CheckAnswer: o.Command.CheckAnswer, Only: only, StartedBy: o.StartedBy,
	}
	if o.Logger == nil {
		settled.Logger = slog.New(slog.DiscardHandler)
	}
	if o.Stdin == nil {
		settled.Stdin = strings.NewReader("")
	}
	if o.Stdout == nil {
		settled.Stdout = io.Discard
	}
	var err error
	settled.Workers, err = o.settleWorkers(line)
	return settled, err
}
