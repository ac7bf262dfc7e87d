package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/loopline/loopline/assemblyline"
	"github.com/loopline/loopline/assemblyline/plan"
	"github.com/loopline/loopline/assemblyline/report"
)

func (a *app) planCommand() *cobra.Command {
	var f runFlags
	var out string
	command := &cobra.Command{
		Use:   "plan LINE --out FILE",
		Short: "Save a dry run, to review and then apply",
		Long: `Make a dry run, and save its changes in a file that only you can read. It holds no secret and no variable, so
give apply the same --set. Deletes that the delete guard refuses are listed, and fail nothing. Otherwise the exit
codes are those of run --dry-run.`,
		Example: `  loopline plan hr.yaml --out tonight.plan
  loopline show tonight.plan
  loopline apply hr.yaml tonight.plan`,
		Args:              oneLineFile,
		ValidArgsFunction: completeLineFiles,
		RunE: func(command *cobra.Command, args []string) error {
			f.options.DryRun = true
			if err := errors.Join(f.validate(command), checkOut(out)); err != nil {
				return err
			}
			f.perform = func(ctx context.Context, line *assemblyline.Line, options assemblyline.Options) (*report.Result, error) {
				return a.plan(ctx, line, options, out)
			}
			return a.run(command.Context(), args[0], f)
		},
	}
	f.addTo(command)
	command.Flags().StringVar(&out, "out", "", "write the plan to `FILE`")
	return command
}

// checkOut lets a plan replace only an earlier one, so that a slip cannot cost the line or its source.
func checkOut(path string) error {
	if path == "" || path == "-" {
		return errors.New("plan needs --out, with the name of a file for the plan")
	}
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && info.Mode().IsRegular() && info.Size() == 0 {
		return nil
	} else if err != nil {
		return fmt.Errorf("--out: %w", err)
	}
	if info.Mode().IsRegular() {
		earlier, err := plan.Open(path)
		if !errors.Is(err, plan.ErrNotPlan) {
			return earlier.Close()
		}
	}
	return fmt.Errorf("--out: %s is something other than a plan; name another file, or remove this one", path)
}

func (a *app) plan(ctx context.Context, line *assemblyline.Line, options assemblyline.Options, out string) (*report.Result, error) {
	options.Watch.Change, options.Watch.Withheld = nil, nil
	planned, result, err := line.Plan(ctx, options)
	if err != nil {
		return result, err
	}
	defer planned.Close()
	if err := planned.Save(out); err != nil {
		err = fmt.Errorf("--out: %w", err)
		result.Status, result.Error = report.Failed, err.Error()
		return result, err
	}
	for _, refusal := range planned.Refusals {
		a.messages.logger.Warn("the plan lists deletes that only apply --allow-deletes makes: " + refusal)
	}
	a.messages.logger.Info("the plan is saved; review it with: loopline show " + shellWord(out))
	return result, nil
}

func (a *app) applyCommand() *cobra.Command {
	var f runFlags
	command := &cobra.Command{
		Use:   "apply LINE PLAN",
		Short: "Run a line, and make no change that is not in a plan",
		Long: `Run a line for real, and make no change that is not in the plan. If a fresh dry run has other changes, nothing is
written: apply prints them, and exits with 5. Planned changes that are no longer needed are passed over, so apply can
be repeated. With --dry-run it only compares. The other exit codes are those of run.`,
		Example: `  loopline apply hr.yaml tonight.plan
  loopline apply hr.yaml .loopline/hr.plan --allow-deletes`,
		Args: argumentCount(2, 2, "apply takes a line file and a plan"),
		RunE: func(command *cobra.Command, args []string) error {
			if err := f.validate(command); err != nil {
				return err
			}
			if swapped, err := plan.Open(args[0]); err == nil {
				return errors.Join(errors.New("apply takes the line file first, and then the plan"), swapped.Close())
			}
			f.perform = func(ctx context.Context, line *assemblyline.Line, options assemblyline.Options) (*report.Result, error) {
				planned, err := plan.Open(args[1])
				if err != nil {
					return nil, err
				}
				defer planned.Close()
				return line.Apply(ctx, planned, options)
			}
			return a.run(command.Context(), args[0], f)
		},
	}
	f.addTo(command)
	command.Flags().Lookup("allow-deletes").Usage = "also make the deletes that the plan lists as refused"
	return command
}

// explainHeld prints the changes that a plan lacks, and returns the error that says how to go on.
func (a *app) explainHeld(held *plan.Held, linePath string, f runFlags) error {
	for _, change := range held.Unplanned {
		printPlanned(a.console.out, change)
	}
	advice := "To review the changes as they now are, make a new plan"
	switch {
	case held.Path != "":
		advice = fmt.Sprintf("Review it:  loopline show %s\nApply it:   loopline apply %s %[1]s", shellWord(held.Path), shellWord(linePath))
		if held.NeedsAllowDeletes || f.options.AllowDeletes {
			advice += " --allow-deletes"
		}
		if len(f.set)+len(f.only)+f.options.Limit > 0 {
			advice += "\nGive apply this run's --set, --only and --limit too"
		}
	case held.NeedsAllowDeletes:
		advice = "To make the deletes that the plan lists as refused, apply it with --allow-deletes"
	}
	return exit{exitHeld, fmt.Errorf("%w\n%s", held, advice)}
}

// shellWord quotes a path if a shell needs that.
func shellWord(path string) string {
	if !strings.ContainsAny(path, " \t'\"$&;|<>()*?[]#~!{}`") {
		return path
	}
	return "'" + strings.ReplaceAll(path, "'", `'\''`) + "'"
}
