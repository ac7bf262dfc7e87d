package cli

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"
)

// stopTimeout is how long work has to return after a second signal. It outlasts the five seconds in which the engine
// commits the cycles that have finished.
const stopTimeout = 7 * time.Second

// interruptible returns a channel that the first SIGINT or SIGTERM closes, and a context that the second cancels, as
// does a failure of standard output. The process ends if the work outlasts the second signal by [stopTimeout], or at a
// third. Call release when the work is over.
func (a *app) interruptible(parent context.Context) (ctx context.Context, stop <-chan struct{}, release func()) {
	ctx, cancel := context.WithCancel(parent)
	stopping, released := make(chan struct{}), make(chan struct{})
	signals, pipes := make(chan os.Signal, 2), make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	// A closed pipe would otherwise kill the process, which could then not clean up.
	signal.Notify(pipes, syscall.SIGPIPE)

	signalled := func() bool {
		select {
		case <-signals:
			return true
		case <-a.console.outFailed:
		case <-ctx.Done():
		}
		return false
	}
	go func() {
		twice := false
		if signalled() {
			close(stopping)
			// Standard error may be what the work is stuck on.
			go a.messages.logger.Warn("stopping after the cycle in hand; interrupt again to undo it and stop at once")
			twice = signalled()
		}
		signal.Stop(signals)
		cancel()
		if twice {
			a.exitUnless(released)
		}
	}()
	return ctx, stopping, func() {
		close(released)
		cancel()
		signal.Stop(pipes)
	}
}

// exitUnless ends the process if the work does not return in time. To the targets and the state, that is a crash.
func (a *app) exitUnless(returned <-chan struct{}) {
	select {
	case <-returned:
	case <-time.After(stopTimeout):
		go a.messages.logger.Error("the work did not stop within " + stopTimeout.String() + ", so the process ends; what is not committed is lost")
		time.Sleep(250 * time.Millisecond) // for that line, unless standard error is stuck too
		os.Exit(exitInterrupted)
	}
}
