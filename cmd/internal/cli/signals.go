package cli

import (
	"context"
	"os"
	"os/signal"
	"syscall"
)

// interruptible returns a channel that the first SIGINT or SIGTERM closes, and a context that the second cancels, as
// does a failure of standard output. A third signal ends the process. Call release when the work is over.
func (a *app) interruptible(parent context.Context) (ctx context.Context, stop <-chan struct{}, release func()) {
	ctx, cancel := context.WithCancel(parent)
	stopping := make(chan struct{})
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
		defer cancel()
		defer signal.Stop(signals)
		if signalled() {
			close(stopping)
			a.logger.Warn("stopping after the cycle in hand; interrupt again to undo it and stop at once")
			signalled()
		}
	}()
	return ctx, stopping, func() {
		cancel()
		signal.Stop(pipes)
	}
}
