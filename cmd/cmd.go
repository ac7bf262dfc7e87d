// Package cmd is the loopline command as a library. To build one with a connector or a parser of your own, add it to
// [Builtins] and call [Main].
package cmd

import (
	"os"

	"github.com/loopline/loopline/assemblyline/linefile"
	"github.com/loopline/loopline/cmd/internal/cli"
)

// Main runs the command on the process's arguments and standard streams, and returns its exit code.
func Main(registry linefile.Registry) int {
	return cli.Main(registry, os.Args[1:], os.Stdin, cli.Stdout(), os.Stderr)
}
