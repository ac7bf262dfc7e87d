// Command loopline runs and checks line files.
package main

import (
	"io"
	"log"
	"os"
	"time"
	_ "time/tzdata" // a zone's name means the same on every machine

	"github.com/loopline/loopline/cmd"
)

func main() {
	// JavaScript's Date follows time.Local, and the machine's zone must never matter to a line.
	time.Local = time.UTC
	// What libraries print there would pass by --log-format and the hiding of secrets.
	log.SetOutput(io.Discard)
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		tuneCollector()
	}
	os.Exit(cmd.Main(cmd.Builtins()))
}
