package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/loopline/loopline/assemblyline"
	"github.com/loopline/loopline/assemblyline/report"
)

type historyFlags struct {
	set       overrides
	query     assemblyline.ChangeQuery
	json, csv bool
}

func (a *app) historyCommand() *cobra.Command {
	var f historyFlags
	command := &cobra.Command{
		Use:   "history LINE",
		Short: "Show the runs and the changes in a line's journal",
		Long: `List the runs of a line that has a journal, oldest first. With --run or --entry, list changes instead.
A change is in doubt if its run did not learn whether it was made, as when the run was killed.`,
		Example: `  loopline history hr.yaml
  loopline history hr.yaml --entry 1004
  loopline history hr.yaml --run 7 --csv >changes.csv`,
		Args:              oneLineFile,
		ValidArgsFunction: completeLineFiles,
		RunE: func(command *cobra.Command, args []string) error {
			for flag, value := range map[string]string{"run": f.query.Run, "entry": f.query.Entry} {
				if command.Flags().Changed(flag) && strings.TrimSpace(value) == "" {
					return fmt.Errorf("--%s needs a value", flag)
				}
			}
			file, err := a.load(args[0], f.set)
			if err != nil {
				return err
			}
			if f.query == (assemblyline.ChangeQuery{}) {
				return a.listRuns(command.Context(), file.Line, f)
			}
			return a.listChanges(command.Context(), file.Line, f)
		},
	}
	f.set.addFlag(command)
	flags := command.Flags()
	flags.StringVar(&f.query.Run, "run", "", "list the changes of the run with that `ID`")
	flags.StringVar(&f.query.Entry, "entry", "", "list the changes of the entry with that `VALUE` of a link's attribute, that key or that DN")
	flags.BoolVar(&f.json, "json", false, "write a line of JSON for each run or change")
	flags.BoolVar(&f.csv, "csv", false, "write a table for a spreadsheet, with a row for each run or each changed attribute")
	command.MarkFlagsMutuallyExclusive("json", "csv")
	return command
}

// noJournal refuses an empty answer that could pass for "nothing has changed".
func noJournal(line *assemblyline.Line) error {
	return exit{exitUsage, fmt.Errorf("%s keeps no journal; add journal: true to its file", line.Name)}
}

func (a *app) listRuns(ctx context.Context, line *assemblyline.Line, f historyFlags) error {
	runs, err := line.RecordedRuns(ctx)
	switch {
	case err != nil:
	case len(runs) == 0 && line.Journal == nil:
		return noJournal(line)
	case f.csv:
		err = writeRunsCSV(a.console.out, runs)
	case f.json:
		for i := 0; i < len(runs) && err == nil; i++ {
			err = json.NewEncoder(a.console.out).Encode(runs[i])
		}
	case len(runs) == 0:
		a.console.out.printf("%s has recorded no run\n", printable(line.Name))
	default:
		printRuns(a.console.out, runs)
	}
	return failed(err)
}

func printRuns(out *stream, runs []report.RecordedRun) {
	const filesShown, digestShown = 3, 12
	rows := [][]string{{"run", "started", "by", "status", "changes", "files"}}
	for _, run := range runs {
		var files []string
		for _, file := range run.Files[:min(len(run.Files), filesShown)] {
			files = append(files, fmt.Sprintf("%s (%.*s)", printable(file.Name), digestShown, file.SHA256))
		}
		if more := len(run.Files) - filesShown; more > 0 {
			files = append(files, grouped(more)+" more")
		}
		changes := grouped(run.Changes)
		if run.Status == report.Unfinished {
			changes = "?"
		}
		rows = append(rows, []string{run.ID, run.Started.Format(time.RFC3339), printable(run.StartedBy), string(run.Status), changes, strings.Join(files, ", ")})
	}
	out.printf("%s", table(out, rows, len(rows[0])))
}

func (a *app) listChanges(ctx context.Context, line *assemblyline.Line, f historyFlags) (err error) {
	write := func(change report.RecordedChange) error { return printRecorded(a.console.out, change) }
	switch {
	case f.json:
		write = func(change report.RecordedChange) error { return json.NewEncoder(a.console.out).Encode(change) }
	case f.csv:
		if write, err = changesCSV(a.console.out); err != nil {
			return failed(err)
		}
	}
	found := false
	for change, err := range line.RecordedChanges(ctx, f.query) {
		if err == nil {
			found = true
			err = write(change)
		}
		if errors.Is(err, assemblyline.ErrNoRun) {
			return exit{exitUsage, fmt.Errorf("the journal of %s has no run %q; without --run, history lists them", line.Name, f.query.Run)}
		} else if err != nil {
			return failed(err)
		}
	}
	switch {
	case found:
	case line.Journal == nil && f.query.Run == "":
		return noJournal(line)
	case f.query.Entry != "":
		a.messages.logger.Info("the journal has no such change; --entry takes the whole value of a link's attribute, without its name, or a key or a DN")
	default:
		a.messages.logger.Info("the journal has no such change")
	}
	return nil
}

func printRecorded(out *stream, change report.RecordedChange) error {
	about := fmt.Sprintf("# %s, run %s", change.Time.Format(time.RFC3339), change.Run)
	if change.Source != "" {
		about += ", from " + change.Source
	}
	if change.Target != "" {
		about += ", in " + change.Target
	}
	about = out.paint(faint, printable(about))
	if change.InDoubt {
		about += out.paint(yellow, ": in doubt")
	}
	out.printf("%s\n", about)
	printChange(out, change.WithDifferences())
	return out.console.outputError()
}
