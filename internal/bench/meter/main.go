// Command meter runs a program, and writes its wall time, processor time and peak memory to a file.
//
// On Linux a child's peak memory starts at its parent's. This parent is a few MiB, whatever the benchmark holds.
package main

import (
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"
)

func main() {
	if len(os.Args) < 3 {
		fmt.Fprintln(os.Stderr, "usage: meter FILE PROGRAM [ARGUMENT...]")
		os.Exit(2)
	}
	if err := measure(os.Args[1], exec.Command(os.Args[2], os.Args[3:]...)); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func measure(file string, child *exec.Cmd) error {
	child.Stdout, child.Stderr = os.Stdout, os.Stderr
	stops := make(chan os.Signal, 1)
	signal.Notify(stops, syscall.SIGTERM)
	began := time.Now()
	if err := child.Start(); err != nil {
		return err
	}
	go func() {
		for stop := range stops {
			_ = child.Process.Signal(stop)
		}
	}()
	if err := child.Wait(); err != nil {
		return err
	}
	wall, state := time.Since(began), child.ProcessState
	return os.WriteFile(file, fmt.Appendf(nil, "%d %d %d\n", wall, state.UserTime()+state.SystemTime(), peakBytes(state)), 0o600)
}
