package cli

import (
	"context"
	"log/slog"

	"github.com/spf13/cobra"

	"github.com/loopline/loopline/cmd/internal/linetest"
)

func (a *app) testCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "test [PATH...]",
		Short: "Run the cases written beside a line, with no server",
		Long: `Run the cases in NAME.test.yaml against the line NAME.yaml. Given entries stand in for its connectors, and
each case states the writes or the error that it expects:

  cases:
    - name: adds a new person
      given:
        People: [{id: 7, name: Ada}]
      writes:
        Save:
          - add: {id: 7, name: Ada}

A PATH is a line, a file of cases, or a folder to search; by default the current one. The exit code is 1 if a case
misses, and 2 if a file is wrong. --log-level debug shows the lines' logs.`,
		Example: `  loopline test
  loopline test sync.yaml`,
		ValidArgsFunction: completeLineFiles,
		RunE: func(command *cobra.Command, paths []string) error {
			if len(paths) == 0 {
				paths = []string{"."}
			}
			var files []string
			for _, path := range paths {
				found, err := linetest.Find(path)
				if err != nil {
					return exit{exitUsage, err}
				}
				files = append(files, found...)
			}
			return a.test(command.Context(), files)
		},
	}
}

func (a *app) test(ctx context.Context, files []string) error {
	out, logger := a.console.out, slog.New(slog.DiscardHandler)
	if a.messages.level <= slog.LevelDebug {
		logger = a.messages.logger
	}
	var passed, missed, wrong int
	for _, path := range files {
		cases, err := linetest.Load(a.registry, path)
		if err != nil {
			a.messages.printError(err)
			wrong++
		}
		for _, c := range cases {
			misses, err := c.Run(ctx, logger)
			if err != nil {
				return failed(err)
			}
			verdict := out.paint(green, "ok  ")
			if len(misses) == 0 {
				passed++
			} else {
				verdict = out.paint(red, "FAIL")
				missed++
			}
			out.printf("%s  %s:%d  %s\n", verdict, printable(path), c.Line, printable(c.Name))
			for _, miss := range misses {
				out.printf("  %s\n", printableLines(miss))
			}
		}
	}
	if passed+missed > 0 {
		out.printf("%s: %s passed, %s failed\n", counted(passed+missed, "case"), grouped(passed), grouped(missed))
	}
	switch {
	case wrong > 0:
		return exit{code: exitUsage}
	case missed > 0:
		return exit{code: exitFailed}
	default:
		return failed(a.console.outputError())
	}
}
