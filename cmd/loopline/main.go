// Command loopline runs and checks line files.
package main

import (
	"os"
	_ "time/tzdata" // a zone's name means the same on every machine

	"github.com/loopline/loopline/cmd"
)

func main() {
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		tuneCollector()
	}
	os.Exit(cmd.Main(cmd.Builtins()))
}
