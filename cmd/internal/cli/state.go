package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/loopline/loopline/assemblyline"
	"github.com/loopline/loopline/assemblyline/state"
	"github.com/loopline/loopline/internal/suggest"
)

func (a *app) stateCommand() *cobra.Command {
	var set overrides
	var reset string
	command := &cobra.Command{
		Use:   "state LINE",
		Short: "Show or reset the positions and snapshots that a line has stored",
		Long: `Show what each step of a line has stored: its position if it has resume, or its snapshot if it has delta.
After --reset, the step's next run reads its whole source again.`,
		Example: `  loopline state sync.yaml
  loopline state sync.yaml --reset People`,
		Args:              oneLineFile,
		ValidArgsFunction: completeLineFiles,
		RunE: func(command *cobra.Command, args []string) error {
			if command.Flags().Changed("reset") && reset == "" {
				return errors.New("--reset needs a step's name")
			}
			file, err := a.load(args[0], set)
			if err != nil {
				return err
			}
			steps, err := state.Steps(command.Context(), file.Line.State, file.Line.Name)
			switch {
			case err != nil:
				return failed(err)
			case reset != "":
				return a.resetState(command.Context(), file.Line, steps, reset)
			default:
				a.printState(file.Line, steps)
				return failed(a.console.outputError())
			}
		},
	}
	set.addFlag(command)
	command.Flags().StringVar(&reset, "reset", "", "forget all that `STEP` has stored")
	return command
}

func (a *app) printState(line *assemblyline.Line, steps []state.Step) {
	if len(steps) == 0 {
		a.console.out.printf("%s has stored nothing\n", printable(line.Name))
		return
	}
	rows := [][]string{{"step", "kind", "count", "written", "source"}}
	for _, step := range steps {
		rows = append(rows, []string{
			printable(step.Name), string(step.Kind), grouped(step.Count), step.Written.UTC().Format(time.RFC3339), printable(step.Source),
		})
	}
	a.console.out.printf("%s", table(a.console.out, rows, len(rows[0])))
}

func (a *app) resetState(ctx context.Context, line *assemblyline.Line, steps []state.Step, name string) error {
	var names []string
	for _, step := range steps {
		names = append(names, step.Name)
	}
	if !slices.Contains(names, name) {
		hint := "no step has"
		if len(names) > 0 {
			hint = suggest.Hint(name, slices.Compact(names))
		}
		return exit{exitUsage, fmt.Errorf("the step %q of %s has stored nothing; %s", name, line.Name, hint)}
	}
	if err := state.Reset(ctx, line.State, line.Name, name); err != nil {
		return failed(err)
	}
	a.logger.Info("the step's state is forgotten, and its next run starts afresh", "step", name)
	return nil
}
