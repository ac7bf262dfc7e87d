package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/loopline/loopline/assemblyline"
	"github.com/loopline/loopline/assemblyline/plan"
	"github.com/loopline/loopline/assemblyline/report"
	"github.com/loopline/loopline/cmd/internal/workers"
	"github.com/loopline/loopline/internal/duration"
)

type runFlags struct {
	options         assemblyline.Options
	set             overrides
	summary         string
	exitCode, trace bool
	workerWait      time.Duration
	only            []string
	// perform is what the command does with the line, if that is more than to run it.
	perform func(context.Context, *assemblyline.Line, assemblyline.Options) (*report.Result, error)
}

func (a *app) runCommand() *cobra.Command {
	var f runFlags
	command := &cobra.Command{
		Use:   "run LINE",
		Short: "Run a line file",
		Long: `Run a line file. Data goes to standard output; the log, the progress bar and the closing table go to
standard error. An interrupt lets the cycle in hand finish and commit, and a second one undoes it.

Exit codes:
    0  succeeded
    1  failed
    2  bad command or line file; nothing ran
    3  partial: some cycles or iterations failed, or deletes were withheld
    4  --dry-run --exit-code found changes to make
    5  held by the line's guard; nothing was written
  130  interrupted
  141  the reader of standard output went away`,
		Example: `  loopline run sync.yaml --dry-run
  loopline run sync.yaml --preview
  loopline run sync.yaml --only id=1004
  loopline run load.yaml --set file=monday.csv --summary run.json`,
		Args:              oneLineFile,
		ValidArgsFunction: completeLineFiles,
		RunE: func(command *cobra.Command, args []string) error {
			if err := f.validate(command); err != nil {
				return err
			}
			return a.run(command.Context(), args[0], f)
		},
	}
	f.addTo(command)
	return command
}

func (f *runFlags) addTo(command *cobra.Command) {
	f.set.addFlag(command)
	flags := command.Flags()
	flags.IntVar(&f.options.Limit, "limit", 0, "stop after `N` feed entries, which is not a complete read")
	flags.StringArrayVar(&f.only, "only", nil, "take only the feed's entries with `name=value`, changed or not; may be repeated")
	flags.BoolVar(&f.options.DryRun, "dry-run", false, "read for real, change nothing, and print what would change")
	flags.BoolVar(&f.exitCode, "exit-code", false, "with --dry-run, exit with 4 if there are changes to make")
	flags.BoolVar(&f.options.Preview, "preview", false, "a traced dry run of five feed entries, and five iterations of each loop")
	flags.BoolVar(&f.trace, "trace", false, "show each step and hook as it runs, with what it changed in work")
	flags.StringVar(&f.summary, "summary", "", "write the outcome and the counts to `FILE` as JSON; - is standard output")
	flags.BoolVar(&f.options.AllowDeletes, "allow-deletes", false, "lift the delete guard for this run")
	flags.Var(duration.NewFlag(&f.workerWait, workers.DefaultWait), "worker-wait", "how long flowControl's processes wait while there is no worker, or no database")
}

// validate checks the flags against each other, and completes the options.
func (f *runFlags) validate(command *cobra.Command) error {
	switch {
	case command.Flags().Changed("limit") && f.options.Limit < 1:
		return errors.New("--limit must be 1 or more")
	case f.workerWait <= 0:
		return errors.New("--worker-wait must be more than 0s")
	case f.exitCode && !f.options.DryRun && !f.options.Preview:
		return errors.New("--exit-code needs --dry-run")
	}
	for _, assignment := range f.only {
		name, value, _ := strings.Cut(assignment, "=")
		if name == "" || value == "" {
			return errors.New("--only takes name=value")
		}
		f.options.Only = append(f.options.Only, assemblyline.Match{Attribute: name, Value: value})
	}
	return nil
}

func (a *app) run(ctx context.Context, path string, f runFlags) error {
	file, err := a.load(path, f.set)
	if err == nil && file.Request != nil {
		err = exit{exitUsage, fmt.Errorf("%s is fed by HTTP requests, so it runs under loopline serve", path)}
	}
	// The summary is opened first, so that a run never happens unrecorded, and an earlier one never passes for this.
	summary, openErr := a.openSummary(ctx, f.summary, file)
	if openErr != nil {
		return exit{exitUsage, fmt.Errorf("--summary: %w", openErr)}
	}
	var result *report.Result
	if err == nil {
		var release func()
		f.options.Command.Workers, release = a.workersFor(file, f)
		defer release()
		result, err = a.runLine(ctx, path, file.Line, f)
	}
	if result == nil {
		result = &report.Result{Line: path, Status: report.Failed, Error: err.Error()}
		if outcome, ok := errors.AsType[exit](err); ok {
			result.Error = outcome.cause.Error()
		}
	}
	if writeErr := writeSummary(summary, result); writeErr != nil {
		a.messages.printError(fmt.Errorf("--summary: %w", writeErr))
		if err == nil {
			err = exit{code: exitFailed}
		}
	}
	return err
}

// runLine runs a line and shows how it went. The error gives the exit code.
func (a *app) runLine(ctx context.Context, path string, line *assemblyline.Line, f runFlags) (*report.Result, error) {
	ctx, stop, release := a.interruptible(ctx)
	defer release()

	options, hideProgress := f.options, func() {}
	options.Stop, options.Logger, options.Stdin, options.Stdout = stop, a.messages.logger, a.stdin, a.console.out
	options.DryRun = options.DryRun || options.Preview
	if options.DryRun {
		options.Watch.Change = func(change report.Change) { printChange(a.console.out, change) }
		options.Watch.Withheld = withheldPrinter(a.console.out)
	}
	switch {
	case f.trace || options.Preview:
		options.Watch.Trace = a.messages.tracer()
	case a.console.err.terminal && !a.messages.json:
		options.Watch.Progress, hideProgress = a.console.showProgress()
	}
	var result *report.Result
	var err error
	if f.perform != nil {
		result, err = f.perform(ctx, line, options)
	} else {
		result, err = line.Run(ctx, options)
	}
	hideProgress()
	if result == nil {
		return nil, exit{exitUsage, err}
	}
	if outErr := a.console.outputError(); outErr != nil && result.Status != report.Failed {
		err = outErr
		result.Status, result.Error = report.Failed, err.Error()
	}
	a.messages.printResult(result)

	held, isHeld := errors.AsType[*plan.Held](err)
	switch {
	case isHeld:
		return result, a.explainHeld(held, path, f)
	case result.Status == report.Interrupted:
		return result, exit{code: exitInterrupted}
	case err != nil:
		return result, failed(err)
	case result.Status == report.Partial:
		return result, exit{code: exitPartial}
	case f.exitCode && result.Changes() > 0:
		return result, exit{code: exitChanges}
	default:
		return result, nil
	}
}
