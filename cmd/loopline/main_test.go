package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

const lineVariable = "LOOPLINE_TEST_LINE"

func TestTheMachinesZoneDoesNotMatter(t *testing.T) {
	if line := os.Getenv(lineVariable); line != "" {
		os.Args = []string{"loopline", "run", line, "--log-level", "warn"}
		main()
	}
	line := filepath.Join(t.TempDir(), "line.yaml")
	if err := os.WriteFile(line, []byte("flow:\n  - script: console.log(new Date(0).getHours(), new Date(2020, 0, 1).toISOString())"), 0o600); err != nil {
		t.Fatal(err)
	}
	command := exec.Command(os.Args[0], "-test.run", t.Name())
	command.Env = append(os.Environ(), lineVariable+"="+line, "TZ=Asia/Tokyo")
	if output, err := command.Output(); err != nil || string(output) != "0 2020-01-01T00:00:00.000Z\n" {
		t.Errorf("got %q, %v", output, err)
	}
}
