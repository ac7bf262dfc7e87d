package server

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"strconv"
	"time"

	"github.com/loopline/loopline/cmd/internal/history"
)

// maxDrained is the most of a refused body that is read and dropped.
const maxDrained = 256 << 20

// refusal is an error that the caller is told, with its status.
type refusal struct {
	status  int
	message string
}

func (r refusal) Error() string { return r.message }

func refuse(status int, format string, args ...any) error {
	return refusal{status, fmt.Sprintf(format, args...)}
}

// httpIO reads requests and sends answers, within the limits that a client is given.
type httpIO struct {
	maxBody int64
	timeout time.Duration
	logger  *slog.Logger
	display display
}

func (h httpIO) readBody(w http.ResponseWriter, r *http.Request) (data []byte, err error) {
	if r.ContentLength == 0 {
		return nil, nil
	}
	if r.ContentLength <= h.maxBody {
		data, err = io.ReadAll(http.MaxBytesReader(w, r.Body, h.maxBody))
	}
	switch _, over := errors.AsType[*http.MaxBytesError](err); {
	case over || r.ContentLength > h.maxBody:
		return nil, refuse(http.StatusRequestEntityTooLarge, "the body is over %d bytes; the server's --max-body sets that limit", h.maxBody)
	case errors.Is(err, os.ErrDeadlineExceeded):
		return nil, refuse(http.StatusRequestTimeout, "the body did not arrive within %s", h.timeout)
	case err != nil:
		return nil, refuse(http.StatusBadRequest, "the body is cut short")
	}
	return data, nil
}

// startClock gives the client its time to take the answer. That starts only now, since a run may take hours.
func (h httpIO) startClock(w http.ResponseWriter) {
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(h.timeout))
}

func (h httpIO) send(w http.ResponseWriter, status int, body []byte) {
	h.startClock(w)
	if len(body) > 0 {
		w.Header()["Content-Length"] = []string{strconv.Itoa(len(body))}
	}
	w.WriteHeader(status)
	_, _ = w.Write(body) // a client that has gone cannot be told
}

func (h httpIO) sendJSON(w http.ResponseWriter, status int, value any) error {
	body, err := json.Marshal(value)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", jsonType)
	h.send(w, status, append(body, '\n'))
	return nil
}

func (h httpIO) sendError(w http.ResponseWriter, r *http.Request, err error) {
	told, ok := errors.AsType[refusal](err)
	switch {
	case ok:
	case errors.Is(err, history.ErrBusy):
		told = refusal{http.StatusConflict, history.ErrBusy.Error()}
	case errors.Is(err, history.ErrDecided):
		told = refusal{http.StatusConflict, history.ErrDecided.Error()}
	case errors.Is(err, history.ErrNoPlan):
		told = refusal{http.StatusConflict, history.ErrNoPlan.Error()}
	case errors.Is(err, history.ErrNoRun):
		told = refusal{http.StatusNotFound, history.ErrNoRun.Error()}
	default:
		h.logger.Error(err.Error())
		told = refusal{http.StatusServiceUnavailable, "the history cannot be reached; the server's log says why"}
	}
	switch told.status {
	case http.StatusUnauthorized:
		w.Header().Set("WWW-Authenticate", `Bearer realm="loopline"`)
	case http.StatusTooManyRequests:
		w.Header().Set("Retry-After", "1")
	case http.StatusRequestEntityTooLarge:
		// Many clients send their whole body before they read, and would see only a broken connection.
		w.Header().Set("Connection", "close")
		defer func() {
			if http.NewResponseController(w).Flush() == nil {
				_, _ = io.CopyN(io.Discard, r.Body, maxDrained)
			}
		}()
	}
	_ = h.sendJSON(w, told.status, map[string]string{"error": h.display.text(told.message)}) // text always has a JSON form
}
