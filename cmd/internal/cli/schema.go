package cli

import "github.com/spf13/cobra"

func (a *app) schemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "schema",
		Short: "Print the JSON Schema of line files, for editors",
		Long: `Print the JSON Schema of line files. An editor with a YAML language server then completes and explains
keys in any file that starts with:

  # yaml-language-server: $schema=loopline.schema.json`,
		Example:           "  loopline schema > loopline.schema.json",
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(*cobra.Command, []string) error {
			schema, err := a.registry.Schema()
			if err == nil {
				_, err = a.console.out.Write(append(schema, '\n'))
			}
			return failed(err)
		},
	}
}
