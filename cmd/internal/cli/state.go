package cli

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/loopline/loopline/assemblyline"
	"github.com/loopline/loopline/assemblyline/state"
	"github.com/loopline/loopline/internal/redact"
	"github.com/loopline/loopline/internal/suggest"
)

func (a *app) stateCommand() *cobra.Command {
	var set overrides
	var reset, accept string
	command := &cobra.Command{
		Use:   "state LINE",
		Short: "Show, reset or accept the positions and snapshots that a line has stored",
		Long: `Show what each step of a line has stored: its position if it has resume, or its snapshot if it has delta.
After --reset, the step's next run reads its whole source again.
After --accept, the step's snapshot counts as made for the line as it now is, and nobody is offered again.`,
		Example: `  loopline state sync.yaml
  loopline state sync.yaml --reset People
  loopline state sync.yaml --accept People`,
		Args:              oneLineFile,
		ValidArgsFunction: completeLineFiles,
		RunE: func(command *cobra.Command, args []string) error {
			for flag, step := range map[string]string{"reset": reset, "accept": accept} {
				if command.Flags().Changed(flag) && step == "" {
					return fmt.Errorf("--%s needs a step's name", flag)
				}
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
			case accept != "":
				return a.acceptState(command.Context(), file.Line, steps, accept)
			default:
				printState(a.console.out, file.Line, steps)
				return failed(a.console.outputError())
			}
		},
	}
	set.addFlag(command)
	command.Flags().StringVar(&reset, "reset", "", "forget all that `STEP` has stored")
	command.Flags().StringVar(&accept, "accept", "", "keep the snapshot of `STEP`, although the line has changed")
	command.MarkFlagsMutuallyExclusive("reset", "accept")
	return command
}

func printState(out *stream, line *assemblyline.Line, steps []state.Step) {
	if len(steps) == 0 {
		out.printf("%s has stored nothing\n", printable(line.Name))
		return
	}
	var secrets redact.Secrets
	secrets.Add(line.Secrets...)
	rows := [][]string{{"step", "kind", "count", "written", "source"}}
	for _, step := range steps {
		rows = append(rows, []string{
			printable(step.Name), string(step.Kind), grouped(step.Count), step.Written.UTC().Format(time.RFC3339), printable(secrets.Text(step.Source)),
		})
	}
	out.printf("%s", table(out, rows, len(rows[0])))
}

func (a *app) resetState(ctx context.Context, line *assemblyline.Line, steps []state.Step, name string) error {
	if err := findStep(line, steps, name, "nothing"); err != nil {
		return err
	}
	if err := state.Reset(ctx, line.State, line.Name, name); err != nil {
		return failed(err)
	}
	a.messages.logger.Info("the step's state is forgotten, and its next run starts afresh", "step", name)
	for _, step := range steps {
		switch {
		case step.Name != name || step.Count == 0:
		case step.Kind == state.Given:
			a.messages.logger.Warn("deleted people's values may now be given again", "step", name, "forgotten", step.Count)
		case step.Kind == state.Leavers:
			a.messages.logger.Warn("leavers who come back will not be restored", "step", name, "forgotten", step.Count)
		}
	}
	return nil
}

func (a *app) acceptState(ctx context.Context, line *assemblyline.Line, steps []state.Step, name string) error {
	snapshots := slices.DeleteFunc(steps, func(step state.Step) bool { return step.Kind != state.Snapshot })
	if err := findStep(line, snapshots, name, "no snapshot"); err != nil {
		return err
	}
	if err := line.AcceptState(ctx, name); err != nil {
		return failed(err)
	}
	a.messages.logger.Info("the step's snapshot now belongs to the line as it is, and its next run passes on only the news", "step", name)
	return nil
}

// findStep returns an error unless one of the steps has the name. lacking completes "has stored ..." in the message.
func findStep(line *assemblyline.Line, steps []state.Step, name, lacking string) error {
	var names []string
	for _, step := range steps {
		names = append(names, step.Name)
	}
	if slices.Contains(names, name) {
		return nil
	}
	hint := "no step has"
	if len(names) > 0 {
		hint = suggest.Hint(name, slices.Compact(names))
	}
	return exit{exitUsage, fmt.Errorf("the step %q of %s has stored %s; %s", name, line.Name, lacking, hint)}
}
