package cmd_test

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/loopline/loopline/cmd"
	"github.com/loopline/loopline/connector/memconn"
	"github.com/loopline/loopline/entry"
)

var update = flag.Bool("update", false, "rewrite docs/reference.md")

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"loopline": func() { os.Exit(cmd.Main(cmd.Builtins())) }})
}

func TestCommand(t *testing.T) {
	testscript.Run(t, testscript.Params{Dir: "testdata/command", Cmds: map[string]func(*testscript.TestScript, bool, []string){
		// status CODE ARGS runs loopline, and requires that exit code.
		"status": func(ts *testscript.TestScript, _ bool, args []string) {
			got := "exit status 0"
			if err := ts.Exec("loopline", args[1:]...); err != nil {
				got = err.Error()
			}
			if got != "exit status "+args[0] {
				ts.Fatalf("got %s, want %s", got, args[0])
			}
		},
	}})
}

func TestReferenceIsFresh(t *testing.T) {
	const path = "../docs/reference.md"
	want := cmd.Builtins().Reference()
	if *update {
		if err := os.WriteFile(path, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if got, err := os.ReadFile(path); err != nil || string(got) != want {
		t.Errorf("%s is stale (%v); run go test ./cmd -run Reference -update", path, err)
	}
}

// A program that passes this registry to [cmd.Main] is a loopline command that knows one more connector.
func ExampleBuiltins() {
	registry := cmd.Builtins()
	registry.Connectors["sites"] = memconn.Config{Entries: []*entry.Entry{entry.New().Set("site", entry.Text("north"))}}
	fmt.Println(strings.Contains(registry.Reference(), "Connector `sites`"))
	// Output: true
}
