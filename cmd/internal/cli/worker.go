package cli

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/loopline/loopline/assemblyline"
	"github.com/loopline/loopline/assemblyline/linefile"
	"github.com/loopline/loopline/cmd/internal/workers"
	"github.com/loopline/loopline/internal/duration"
	"github.com/loopline/loopline/internal/hosting"
)

func (a *app) workerCommand() *cobra.Command {
	server := workers.Server{Load: a.loadPlain}
	command := &cobra.Command{
		Use:   "worker DIR",
		Short: "Run the batches that runs of the line files in a folder hand out",
		Long: `Run the batches of the line files in DIR that have a flowControl with processes and a state in PostgreSQL.
Start as many workers as you like, on any machines that reach that database. Each takes one batch of a line at a time,
and uses its own copy of the line and its own environment.

An interrupt commits the cycles done so far and leaves the rest to other workers. A second one undoes the batch.`,
		Example: `  loopline worker lines &
  loopline worker lines &
  loopline run lines/load.yaml`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return fmt.Errorf("worker takes one folder of line files, and got %d arguments", len(args))
			}
			return nil
		},
		ValidArgsFunction: cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs),
		RunE: func(command *cobra.Command, args []string) error {
			if server.Takeover < time.Second || server.Takeover > 24*time.Hour {
				return errors.New("--takeover must be from 1s to 24h")
			}
			server.Dir, server.Logger = args[0], a.messages.logger
			files, err := server.Find()
			if err != nil {
				return exit{exitUsage, err}
			}
			ctx, stop, release := a.interruptible(command.Context())
			defer release()
			return failed(server.Serve(ctx, stop, files))
		},
	}
	command.Flags().Var(duration.NewFlag(&server.Takeover, workers.DefaultTakeover), "takeover", "how long a worker may be silent before another may take over its batch")
	return command
}

// loadPlain loads a line file as a worker does.
func (a *app) loadPlain(path string) (*linefile.File, error) {
	return a.registry.Load(path, linefile.Options{})
}

// workersFor returns the workers for one run, or nil.
func (a *app) workersFor(file *linefile.File, f runFlags) (_ hosting.Workers[assemblyline.Line], release func()) {
	options := workers.Options{Wait: f.workerWait, Logger: a.messages.logger}
	if len(f.set) > 0 {
		options.Reload = func() (*linefile.File, error) { return a.loadPlain(file.Paths[0]) }
	}
	return workers.For(file, options)
}
