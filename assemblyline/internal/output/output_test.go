package output

import (
	"bytes"
	"errors"
	"io"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/loopline/loopline/assemblyline/internal/errs"
)

func TestOutputWaitsOnlyBriefly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var to bytes.Buffer
		w := New(&to)
		holds := func(want int) {
			t.Helper()
			synctest.Wait()
			w.mu.Lock()
			defer w.mu.Unlock()
			if to.Len() != want {
				t.Errorf("%d bytes were passed on, want %d", to.Len(), want)
			}
		}
		_, _ = w.Write([]byte("a"))
		holds(0)
		time.Sleep(delay)
		holds(1)
		_, _ = w.Write(make([]byte, bufferSize))
		holds(1 + bufferSize)
	})
}

func TestTheFirstErrorStaysAndFailsTheRun(t *testing.T) {
	reader, closed := io.Pipe()
	_ = reader.Close()
	w := New(closed)
	_, _ = w.Write([]byte("lost"))
	flushed, failed := w.Flush(), w.Fail(io.EOF)
	_, written := w.Write([]byte("more"))
	if !errors.Is(flushed, io.ErrClosedPipe) || !errors.Is(failed, io.ErrClosedPipe) || !errors.Is(written, io.ErrClosedPipe) || !errs.IsFatal(written) {
		t.Errorf("got %v, %v and %v", flushed, failed, written)
	}
}

func TestOutputComesBeforeALaterLogRecord(t *testing.T) {
	var terminal bytes.Buffer
	w := New(&terminal)
	logger := slog.New(w.Before(slog.NewTextHandler(&terminal, nil)))
	for _, logger := range []*slog.Logger{logger, logger.With("step", "a"), logger.WithGroup("g")} {
		_, _ = w.Write([]byte("printed\n"))
		logger.Info("logged")
		_ = w.Flush()
		if !strings.HasPrefix(terminal.String(), "printed\n") {
			t.Errorf("got %q", &terminal)
		}
		terminal.Reset()
	}
}
