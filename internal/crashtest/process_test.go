//go:build unix

package crashtest

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"

	"github.com/loopline/loopline/cmd"
)

const beLoopline = "LOOPLINE_CRASH_CHILD"

// TestMain lets the test binary be the loopline command too.
func TestMain(m *testing.M) {
	if os.Getenv(beLoopline) != "" {
		os.Exit(cmd.Main(cmd.Builtins()))
	}
	m.Run()
}

// announce makes a line say when its work begins and ends, so that no kill is spent on starting or leaving.
const announce = `
hooks:
  prolog: console.log("begun")
  afterClose: console.log("ended")
`

const never = time.Hour

// runLine runs a line and sends it SIGKILL at the given time after its prolog. It reports whether that cut the work short,
// and how long the work lasted. A run that fails of itself fails the test.
func runLine(t *testing.T, line string, killAfter time.Duration) (cut bool, lasted time.Duration) {
	t.Helper()
	self, err := os.Executable()
	must(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	var stderr bytes.Buffer
	process := exec.CommandContext(ctx, self, "run", line)
	process.Env, process.Stderr = append(os.Environ(), beLoopline+"=1"), &stderr
	process.Cancel = func() error { return process.Process.Signal(syscall.SIGQUIT) } // shows where a run hangs
	pipe, err := process.StdoutPipe()
	must(t, err)
	must(t, process.Start())

	stdout := bufio.NewReader(pipe)
	first, _ := stdout.ReadString('\n')
	begun := time.Now()
	killer := time.AfterFunc(killAfter, func() { _ = process.Process.Kill() })
	rest, _ := io.ReadAll(stdout)
	lasted = time.Since(begun)
	killer.Stop()

	err = process.Wait()
	killed := process.ProcessState.Sys().(syscall.WaitStatus).Signal() == syscall.SIGKILL
	if first != "begun\n" || err != nil && !killed {
		t.Fatalf("the run failed: %v\n%s", err, &stderr)
	}
	return killed && len(rest) == 0, lasted
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
