package server

import (
	"net/http"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/loopline/loopline/cmd/internal/history"
)

// metrics has this process's own counters. The gauges come from the history at each scrape, so they outlast a restart.
type metrics struct {
	registry                *prometheus.Registry
	runs, changes, requests *prometheus.CounterVec
}

func newMetrics() *metrics {
	m := &metrics{registry: prometheus.NewRegistry()}
	m.registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	counter := func(name, help, label string) *prometheus.CounterVec {
		vector := prometheus.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, []string{"line", label})
		m.registry.MustRegister(vector)
		return vector
	}
	m.runs = counter("loopline_runs_total", "Real runs that ended on this server, and ticks that it passed over.", "status")
	m.changes = counter("loopline_changes_total", "Entries that those runs changed, calls that they made and files that they moved.", "operation")
	m.requests = counter("loopline_requests_total", "Requests for a line that this server answered.", "code")
	return m
}

func (m *metrics) ended(run *history.Run) {
	if run.DryRun {
		return
	}
	m.runs.WithLabelValues(run.Line, string(run.Status)).Inc()
	for operation, n := range map[string]int{"add": run.Added, "modify": run.Modified, "delete": run.Deleted, "call": run.Called, "move": run.Moved} {
		m.changes.WithLabelValues(run.Line, operation).Add(float64(n))
	}
}

func (m *metrics) answered(line string, status int) {
	m.requests.WithLabelValues(line, strconv.Itoa(status)).Inc()
}

func (api *linesAPI) getMetrics(w http.ResponseWriter, r *http.Request) error {
	views, err := api.viewLines(r.Context())
	if err != nil {
		return err
	}
	now := prometheus.NewRegistry()
	gauge := func(name, help string) *prometheus.GaugeVec {
		vector := prometheus.NewGaugeVec(prometheus.GaugeOpts{Name: name, Help: help}, []string{"line"})
		now.MustRegister(vector)
		return vector
	}
	success := gauge("loopline_line_last_success_timestamp_seconds", "When a real run of the line last succeeded; 0 if none has.")
	next := gauge("loopline_line_next_run_timestamp_seconds", "The next tick of a line that has a schedule.")
	duration := gauge("loopline_line_last_duration_seconds", "How long the last real run took.")
	running := gauge("loopline_line_running", "1 while a run of the line is under way on any server.")
	held := gauge("loopline_line_held", "The number of held runs that wait for a person.")
	broken := gauge("loopline_line_broken", "The number of files of that name that cannot run.")
	for _, view := range views {
		broken.WithLabelValues(view.Name).Add(float64(min(len(view.Faults), 1)))
		if view.shadowed {
			continue
		}
		success.WithLabelValues(view.Name).Set(timestamp(view.LastSuccess))
		if !view.NextRun.IsZero() {
			next.WithLabelValues(view.Name).Set(timestamp(view.NextRun))
		}
		if view.Request != nil {
			continue
		}
		held.WithLabelValues(view.Name).Set(float64(len(view.Held)))
		underWay := running.WithLabelValues(view.Name)
		for _, run := range view.Recent {
			if run.Status == history.Running {
				underWay.Set(1)
			} else if !run.DryRun {
				duration.WithLabelValues(view.Name).Set(run.Seconds)
				break
			}
		}
	}
	api.io.startClock(w)
	promhttp.HandlerFor(prometheus.Gatherers{now, api.metrics.registry}, promhttp.HandlerOpts{}).ServeHTTP(w, r)
	return nil
}

func timestamp(t time.Time) float64 {
	if t.IsZero() {
		return 0
	}
	return float64(t.UnixMilli()) / 1000
}
