package cli

import (
	"errors"
	"log/slog"

	"github.com/spf13/cobra"
)

func (a *app) checkCommand() *cobra.Command {
	var set overrides
	command := &cobra.Command{
		Use:   "check LINE...",
		Short: "Find the faults in line files, without connecting to anything",
		Long: `Find the faults in line files, without connecting to anything. All are reported at once on standard error,
each as file:line:column: message. The exit code is 2 if there are any.`,
		Example: `  loopline check sync.yaml
  loopline check lines/*.yaml`,
		Args:              someLineFiles,
		ValidArgsFunction: completeLineFiles,
		RunE: func(_ *cobra.Command, paths []string) error {
			var outcome error
			for _, path := range paths {
				_, err := a.load(path, set)
				switch faulty, ok := errors.AsType[exit](err); {
				case ok:
					a.messages.printError(faulty.cause)
					outcome = exit{code: faulty.code}
				case err != nil:
					return err
				case a.messages.json:
					a.messages.logger.Info("no faults", "file", path)
				case a.messages.level <= slog.LevelInfo:
					a.console.err.printf("%s: %s\n", printable(path), a.console.err.paint(green, "ok"))
				}
			}
			return outcome
		},
	}
	set.addFlag(command)
	return command
}
