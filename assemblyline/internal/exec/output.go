package exec

import (
	"context"
	"io"
	"log/slog"
	"sync"
	"time"
)

const (
	outputBuffer = 64 << 10
	// outputDelay is the longest that output waits for more.
	outputDelay = 50 * time.Millisecond
)

// output buffers the run's standard output, and keeps each write whole. It is safe for concurrent use.
type output struct {
	to io.Writer

	mu     sync.Mutex
	buffer []byte
	timer  *time.Timer
	err    error
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.buffer = append(o.buffer, p...); len(o.buffer) >= outputBuffer {
		o.flush()
	} else if o.timer == nil {
		o.timer = time.AfterFunc(outputDelay, func() { _ = o.Flush() }) // the error stays for the next call
	}
	if o.err != nil {
		return 0, fatal{o.err}
	}
	return len(p), nil
}

// Flush passes on what is buffered, and returns the first error that any write has had.
func (o *output) Flush() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.flush()
	return o.err
}

// fail makes err the error of all later calls, unless there is one already, and returns that error.
func (o *output) fail(err error) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.err = firstOf(o.err, err)
	return o.err
}

func (o *output) flush() {
	if o.timer != nil {
		o.timer.Stop()
		o.timer = nil
	}
	if len(o.buffer) > 0 && o.err == nil {
		_, o.err = o.to.Write(o.buffer)
	}
	o.buffer = o.buffer[:0]
}

// fiberOutput is the standard output that scripts see. What they print cannot be taken back.
type fiberOutput struct{ fiber *fiber }

func (o fiberOutput) Write(p []byte) (int, error) {
	o.fiber.this.irreversible = true
	return o.fiber.out.Write(p)
}

// flushFirst keeps the log and the output in order on a terminal.
type flushFirst struct {
	slog.Handler
	out *output
}

func (h flushFirst) Handle(ctx context.Context, record slog.Record) error {
	_ = h.out.Flush() // the error stays for the next commit
	return h.Handler.Handle(ctx, record)
}
