package cli

import (
	"github.com/spf13/cobra"

	"github.com/loopline/loopline/assemblyline/linefile"
	"github.com/loopline/loopline/cmd/internal/graph"
)

func (a *app) graphCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "graph LINE",
		Short: "Print a line as a Mermaid flowchart",
		Long: `Print a line as a Mermaid flowchart, which Markdown viewers draw from a mermaid code block. It shows no
connector's settings, and needs none of the line's environment variables.`,
		Example:           "  loopline graph sync.yaml > sync.mmd",
		Args:              oneLineFile,
		ValidArgsFunction: completeLineFiles,
		RunE: func(_ *cobra.Command, args []string) error {
			file, err := a.registry.Load(args[0], linefile.Options{Placeholders: true, LookupEnv: func(string) (string, bool) { return "", false }})
			if err != nil {
				return exit{exitUsage, err}
			}
			a.console.out.printf("%s", graph.Mermaid(a.registry, file))
			return failed(a.console.outputError())
		},
	}
}
