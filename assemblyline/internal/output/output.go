// Package output buffers a run's standard output, and keeps it in order with the log.
package output

import (
	"context"
	"io"
	"log/slog"
	"sync"
	"time"

	"github.com/loopline/loopline/assemblyline/internal/errs"
)

const (
	bufferSize = 64 << 10
	// delay is the longest that output waits for more.
	delay = 50 * time.Millisecond
)

// Writer keeps each write whole. Its first error stays, and fails the run. It is safe for concurrent use.
type Writer struct {
	to io.Writer

	mu     sync.Mutex
	buffer []byte
	timer  *time.Timer
	err    error
}

// New returns a Writer that passes its output on to w.
func New(w io.Writer) *Writer { return &Writer{to: w} }

func (w *Writer) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.buffer = append(w.buffer, p...)
	if len(w.buffer) >= bufferSize {
		w.flush()
	} else if w.timer == nil {
		w.timer = time.AfterFunc(delay, func() { _ = w.Flush() }) // the error stays for the next call
	}
	if w.err != nil {
		return 0, errs.Fatal(w.err)
	}
	return len(p), nil
}

// Flush passes on what is buffered, and returns the first error that any write has had.
func (w *Writer) Flush() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.flush()
	return w.err
}

// Fail makes err the error of all later calls, unless there is one already, and returns that error.
func (w *Writer) Fail(err error) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.err = errs.First(w.err, err)
	return w.err
}

func (w *Writer) flush() {
	if w.timer != nil {
		w.timer.Stop()
		w.timer = nil
	}
	if len(w.buffer) > 0 && w.err == nil {
		_, w.err = w.to.Write(w.buffer)
	}
	w.buffer = w.buffer[:0]
}

// Before returns a handler that flushes the output before each record, so that the two are in order on a terminal.
func (w *Writer) Before(next slog.Handler) slog.Handler { return flushFirst{next, w} }

type flushFirst struct {
	slog.Handler
	out *Writer
}

func (h flushFirst) Handle(ctx context.Context, record slog.Record) error {
	_ = h.out.Flush() // the error stays for the next commit
	return h.Handler.Handle(ctx, record)
}

func (h flushFirst) WithAttrs(attrs []slog.Attr) slog.Handler {
	return h.out.Before(h.Handler.WithAttrs(attrs))
}

func (h flushFirst) WithGroup(name string) slog.Handler {
	return h.out.Before(h.Handler.WithGroup(name))
}
