package server

import (
	"cmp"
	"errors"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/loopline/loopline/assemblyline"
	"github.com/loopline/loopline/assemblyline/report"
	"github.com/loopline/loopline/cmd/internal/history"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/internal/redact"
)

var (
	errReloaded   = errors.New("the line has been reloaded")
	errLineFailed = refusal{http.StatusInternalServerError, "the request failed"}
)

// endpoint is one version of a line that requests feed.
type endpoint struct {
	service *assemblyline.Service
	counts  *lineCounts
	// open is read-locked by each request, and locked for good when the endpoint closes.
	open sync.RWMutex
}

// requestServer answers the requests that feed lines.
type requestServer struct {
	life    *lifetime
	io      httpIO
	tokens  tokens
	codec   codec
	counts  *requestCounts
	metrics *metrics
	logger  *slog.Logger
	stdout  io.Writer
	display display
	// maxRequests is the most that each line works on at once.
	maxRequests int
}

func (s *requestServer) open(l *line) error {
	described := *l.file.Line
	described.Errors.Max = 0 // a run has one cycle, so its failure is the run's
	options := assemblyline.Options{Logger: s.logger.With("line", l.name), Stdout: s.stdout, StartedBy: "a request"}
	options.Command.CheckAnswer = s.codec.checkAnswer
	service, err := described.Serve(options)
	if err != nil {
		return err
	}
	l.endpoint = &endpoint{service: service, counts: s.counts.of(l.name)}
	return nil
}

// close waits for the requests in hand, and closes the kept connections.
func (s *requestServer) close(l *line) {
	l.endpoint.open.Lock()
	if err := l.endpoint.service.Close(); err != nil {
		s.logger.Error(err.Error(), "line", l.name)
	}
}

// serveLines answers a request for a path that those lines have.
func (s *requestServer) serveLines(w http.ResponseWriter, r *http.Request, lines []*line) error {
	token := bearer(r)
	has := s.tokens.accessOf(token)
	isOwnToken := func(l *line) bool { return opens(token, l.request().Token) }
	at := slices.IndexFunc(lines, func(l *line) bool { return answers(l.request().Method, r) })
	switch {
	case at < 0 && (has != nobody || slices.ContainsFunc(lines, isOwnToken)):
		return wrongMethod(w, lines, func(l *line) string { return l.request().Method })
	case at >= 0 && (has == operator || isOwnToken(lines[at])):
	case has == reader:
		return errReadOnly
	default:
		return errNoToken
	}
	status, err := s.serveLine(w, r, lines[at])
	if refused, ok := errors.AsType[refusal](err); ok {
		status = refused.status
	}
	if status != 0 {
		s.metrics.answered(lines[at].name, status)
	}
	return err
}

func (s *requestServer) serveLine(w http.ResponseWriter, r *http.Request, l *line) (status int, err error) {
	e := l.endpoint
	if e == nil {
		return 0, refuse(http.StatusServiceUnavailable, "this path is out of service")
	}
	if !e.open.TryRLock() {
		return 0, errReloaded
	}
	defer e.open.RUnlock()
	defer e.counts.atOnce.Add(-1)
	if e.counts.atOnce.Add(1) > int64(s.maxRequests) {
		return 0, errTooMany
	}
	if s.life.admit() {
		defer s.life.done()
	}
	work, err := s.workOf(w, r)
	if err != nil {
		return 0, err
	}
	began := time.Now()
	mapped, result, err := e.service.Handle(r.Context(), work)
	var a answer
	if err == nil {
		a, err = s.codec.answerOf(mapped) // checkAnswer has let it through
	}
	if result.Status == report.Succeeded {
		e.counts.add(history.Requests{Count: 1, Success: began.Add(result.Duration)})
	} else {
		s.recordFailure(l, began, work, result, err)
	}
	if err != nil {
		return 0, errLineFailed
	}
	maps.Copy(w.Header(), a.header)
	s.io.send(w, a.status, a.body)
	return a.status, nil
}

// recordFailure records a request that did not wholly succeed. Its headers may hold credentials under any name, and are left out.
func (s *requestServer) recordFailure(l *line, began time.Time, work *entry.Entry, result *report.Result, err error) {
	r := &recorder{display: s.display, run: history.Run{Brief: history.Brief{Line: l.name, Trigger: history.ByRequest, Started: began.UTC()}}}
	if result.Status == report.Interrupted {
		result.Error = cmp.Or(result.Error, "the caller went away, or the server was stopped at once")
	}
	r.finish(result, err)
	counts := history.Requests{Count: 1}
	if err != nil {
		counts.Failed = 1
		s.logger.Error("a request failed: "+result.Error, "line", l.name)
	}
	if failure, ok := errors.AsType[*report.StepError](err); ok {
		shown, secrets := entry.New(), redact.Secrets{Outer: s.display.secrets}
		secrets.Remember(redact.Gather(nil, work)...)
		for _, name := range []string{"query", "body"} {
			shown.Set(name, secrets.Attribute(name, work.Get(name)))
		}
		// Only the result's message is free of the line's secrets.
		r.failure(report.Failure{Error: &report.StepError{Step: failure.Step, Err: errors.New(result.Error)}, Entry: shown})
	}
	counts.Unsuccessful = []*history.Run{r.snapshot()}
	l.endpoint.counts.add(counts)
}
