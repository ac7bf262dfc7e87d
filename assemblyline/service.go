package assemblyline

import (
	"context"

	"github.com/loopline/loopline/assemblyline/internal/exec"
	"github.com/loopline/loopline/assemblyline/internal/program"
	"github.com/loopline/loopline/assemblyline/report"
	"github.com/loopline/loopline/entry"
)

// Service runs a line that has no feed once for each request, on connections and scripts that it keeps between them. It is
// safe for concurrent use.
type Service struct {
	line    *program.Line
	options exec.Options
}

// Serve checks the line, and returns the service that runs it with those options. Connections open on the first request.
func (l *Line) Serve(options Options) (*Service, error) {
	served := *l
	served.FromFile.Requests = len(l.Feed) == 0
	compiled, err := served.compile()
	if err != nil {
		return nil, err
	}
	if len(l.Feed) > 0 {
		return nil, report.Faults{{Path: []string{"feed"}, Message: "a line that serves requests has no other feed"}}
	}
	if l.Guard != nil {
		return nil, report.Faults{{Path: []string{"guard"}, Message: "a request cannot wait for a person, so a line that serves them has no guard"}}
	}
	settled, err := options.settle(compiled)
	if err != nil {
		return nil, err
	}
	settled.Kept = &exec.Kept{}
	return &Service{compiled, settled}, nil
}

// Handle makes one run of one cycle, whose work starts as a copy of request. The answer is what the last [Respond] step
// mapped, or nil if none ran or the run failed; when Handle returns, the cycle has committed.
func (s *Service) Handle(ctx context.Context, request *entry.Entry) (answer *entry.Entry, result *Result, err error) {
	options := s.options
	if options.Input = request; request == nil {
		options.Input = entry.New()
	}
	if result, answer, err = exec.Run(ctx, s.line, options); err != nil {
		answer = nil
	}
	return answer, result, err
}

// Close closes the kept connections. No call of Handle may be under way.
func (s *Service) Close() error { return s.options.Kept.Close() }
