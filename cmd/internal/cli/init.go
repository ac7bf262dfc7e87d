package cli

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/loopline/loopline/cmd/internal/starter"
)

func (a *app) initCommand() *cobra.Command {
	var sample string
	command := &cobra.Command{
		Use:   "init [DIR]",
		Short: "Write a first line, with a little data and a test",
		Long: `Write a commented line.yaml that runs at once, its data, its test, and the JSON Schema for editors, into DIR or
the current folder. If any file is in the way, nothing is written.

Samples:
  ` + strings.Join(starter.Samples(), "\n  "),
		Example: `  loopline init && loopline run line.yaml
  loopline init orders --sample orders`,
		Args:              argumentCount(0, 1, "init takes at most one folder"),
		ValidArgsFunction: cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs),
		RunE: func(_ *cobra.Command, args []string) error {
			return a.writeStarter(filepath.Clean(strings.Join(args, "")), sample)
		},
	}
	command.Flags().StringVar(&sample, "sample", "", "start from the sample of that `NAME`")
	// This fails only for a flag that does not exist.
	_ = command.RegisterFlagCompletionFunc("sample", cobra.FixedCompletions(starter.Samples(), cobra.ShellCompDirectiveNoFileComp))
	return command
}

func (a *app) writeStarter(dir, sample string) error {
	schema, err := a.registry.Schema()
	if err != nil {
		return failed(err)
	}
	files, err := starter.Files(sample, schema)
	if err != nil {
		return exit{exitUsage, err}
	}
	if paths := starter.InTheWay(dir, files); paths != nil {
		return failed(fmt.Errorf("nothing was written, as init would overwrite %s; name a new folder: loopline init DIR", strings.Join(paths, ", ")))
	}
	if err := starter.Write(dir, files); err != nil {
		return failed(err)
	}
	for _, file := range files {
		a.console.out.printf("created %s\n", printable(filepath.Join(dir, file.Path)))
	}
	next := "loopline run " + filepath.Join(dir, "line.yaml")
	if sample != "" {
		next = "read " + filepath.Join(dir, "README.md")
	}
	a.console.out.printf("\nNext: %s\n", printable(next))
	return failed(a.console.outputError())
}
