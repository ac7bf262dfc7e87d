package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// TestMain lets the test binary stand in for the command.
func TestMain(m *testing.M) {
	if os.Getenv("AS_LOOPLINE") != "" {
		main()
	}
	m.Run()
}

func TestTheCommandHasBothTypes(t *testing.T) {
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("demo")); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(dir, "wrong.yaml"), []byte("flow: [{add: {type: cards, paht: x, key: id}}]"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ args, want string }{
		{"check wrong.yaml", `did you mean "path"?`},
		{"schema", "The folder that holds the cards."},
		{"run --dry-run sync.yaml", "3 changes"},
		{"run sync.yaml", "3 changes"},
		{"run sync.yaml", "0 changes"},
	} {
		command := exec.CommandContext(t.Context(), os.Args[0], strings.Fields(c.args)...)
		command.Dir, command.Env = dir, append(os.Environ(), "AS_LOOPLINE=1")
		if out, err := command.CombinedOutput(); !strings.Contains(string(out), c.want) {
			t.Errorf("%s: got %v, and no %q in:\n%.2000s", c.args, err, c.want, out)
		}
	}
	card, err := os.ReadFile(filepath.Join(dir, "cards", "002.card"))
	if string(card) != "id=002 name=\"Bo Sample\" team=sales team=support\n" {
		t.Errorf("got %q, %v", card, err)
	}
}
