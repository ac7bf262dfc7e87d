// Command custom-connector is loopline with one more connector, "cards", and one more parser, "logfmt".
package main

import (
	"os"
	_ "time/tzdata" // a zone's name means the same on every machine

	"example.com/custom-connector/cardconn"
	"example.com/custom-connector/logfmtparser"

	"github.com/loopline/loopline/cmd"
)

func main() {
	registry := cmd.Builtins()
	registry.Parsers["logfmt"] = logfmtparser.Config{}
	registry.Connectors["cards"] = cardconn.Config{Parser: logfmtparser.Config{}} // its fields are the defaults
	os.Exit(cmd.Main(registry))
}
