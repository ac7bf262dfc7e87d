// Package cli is the loopline command. Each subcommand has a file, and a line in [app.root].
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/loopline/loopline/assemblyline/linefile"
)

// The exit codes.
const (
	exitFailed      = 1
	exitUsage       = 2
	exitPartial     = 3
	exitChanges     = 4
	exitHeld        = 5
	exitInterrupted = 130
	// exitClosedPipe is what a shell shows for a program that SIGPIPE ended.
	exitClosedPipe = 141
)

// exit is an error that sets the exit code. Any other error of a command is a usage error. With no cause, the command
// has already said all that there is to say.
type exit struct {
	code  int
	cause error
}

func (e exit) Error() string { return fmt.Sprintf("exit %d: %v", e.code, e.cause) }

// failed marks an error that arose after the command had been accepted.
func failed(err error) error {
	if err == nil {
		return nil
	}
	return exit{exitFailed, err}
}

// app is what all commands share.
type app struct {
	registry linefile.Registry
	stdin    io.Reader
	console  *console
	messages messages
}

// Main runs the command with the given arguments, less the program's name, and returns its exit code.
func Main(registry linefile.Registry, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	a := &app{registry: registry, stdin: stdin, console: newConsole(stdout, stderr)}
	a.messages.stream = a.console.err
	root := a.root()
	root.SetArgs(append([]string{}, args...)) // cobra takes nil for os.Args
	root.SetIn(stdin)
	root.SetOut(a.console.out)
	root.SetErr(a.console.err)
	refuseUnknownTopics(root)

	command, err := root.ExecuteContextC(context.Background())
	outcome, ok := errors.AsType[exit](err)
	switch outErr := a.console.outputError(); {
	case a.console.pipeClosed():
		return exitClosedPipe
	case outErr != nil && !ok:
		outcome = exit{exitFailed, outErr}
	case err == nil:
		return 0
	case !ok:
		message := strings.TrimSuffix(strings.Join(strings.Fields(err.Error()), " "), ".")
		message = strings.Replace(message, " Did you mean this?", "; try", 1)
		outcome = exit{exitUsage, fmt.Errorf("%s; see %s --help", message, command.CommandPath())}
	}
	if outcome.cause != nil {
		a.messages.printError(outcome.cause)
	}
	return outcome.code
}

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "loopline",
		Short: "Move and synchronise entries between directories, databases, files and APIs",
		Long: `Loopline moves and synchronises entries between directories, databases, files and APIs.

A line file describes a job: a Feed gives entries, and each goes through a Flow of steps.`,
		Example: `  loopline init                       write a first line file
  loopline check sync.yaml            find the faults in a line file
  loopline run sync.yaml --dry-run    show what it would change
  loopline run sync.yaml              run it`,
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetVersionTemplate("loopline {{.Version}}\n")
	root.SetFlagErrorFunc(explainFlagError)
	a.messages.addFlags(root)
	root.AddCommand(
		a.runCommand(),
		a.planCommand(),
		a.showCommand(),
		a.applyCommand(),
		a.checkCommand(),
		a.initCommand(),
		a.discoverCommand(),
		a.testCommand(),
		a.graphCommand(),
		a.serveCommand(),
		a.workerCommand(),
		a.stateCommand(),
		a.historyCommand(),
		a.schemaCommand(),
		a.versionCommand(),
	)
	return root
}

// refuseUnknownTopics makes cobra's own commands fail on a word that they do not know, where they would print help and succeed.
func refuseUnknownTopics(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	for _, command := range root.Commands() {
		switch command.Name() {
		case "help":
			command.Args = func(_ *cobra.Command, args []string) error {
				_, _, err := root.Find(args)
				return err
			}
		case "completion":
			command.RunE = func(command *cobra.Command, _ []string) error { return command.Help() }
		}
	}
}
