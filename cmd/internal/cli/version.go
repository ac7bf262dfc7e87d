package cli

import (
	"reflect"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"
)

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "version",
		Short:             "Print the version",
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(*cobra.Command, []string) error {
			a.console.out.printf("loopline %s\n", version())
			return failed(a.console.outputError())
		},
	}
}

// version returns this module's version as the Go toolchain recorded it, also in a custom binary.
func version() string {
	number := "(devel)"
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, module := range append([]*debug.Module{&info.Main}, info.Deps...) {
			if module.Version != "" && strings.HasPrefix(reflect.TypeFor[app]().PkgPath(), module.Path+"/") {
				number = module.Version
			}
		}
	}
	return number + " " + runtime.Version() + " " + runtime.GOOS + "/" + runtime.GOARCH
}
