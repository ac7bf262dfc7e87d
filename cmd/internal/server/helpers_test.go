package server_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/loopline/loopline/cmd/internal/history"
	"github.com/loopline/loopline/cmd/internal/server"
	"github.com/loopline/loopline/cmd/internal/server/servertest"
)

type files = map[string]string

const (
	noToken   = "Authorization:"
	readToken = "Authorization: Bearer " + servertest.ReadToken
)

func start(t *testing.T, lines files) *servertest.Server {
	t.Helper()
	return servertest.Start(t, server.Config{}, lines)
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func same[T any](t *testing.T, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("-want +got:\n%s", diff)
	}
}

func read(t *testing.T, s *servertest.Server, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(s.Dir, name))
	check(t, err)
	return string(data)
}

func awaitAnswer(t *testing.T, s *servertest.Server, request, part string) {
	t.Helper()
	servertest.Await(t, request+" to give "+part, func() bool { return strings.Contains(s.Call(request, "").Body, part) })
}

func awaitRun(t *testing.T, s *servertest.Server, id int64, holds func(history.Run) bool) (run history.Run) {
	t.Helper()
	servertest.Await(t, fmt.Sprint("run ", id), func() bool {
		run = s.Call(fmt.Sprint("GET /api/runs/", id), "").Want(200).Run()
		return holds(run)
	})
	return run
}

func hasEnded(run history.Run) bool { return run.Status != history.Running }

// gate holds a line at one step, until the test lets it pass.
type gate struct {
	// step is that step, as YAML.
	step          string
	arrived, pass chan struct{}
}

func newGate(t *testing.T) *gate {
	g := &gate{arrived: make(chan struct{}, 100), pass: make(chan struct{}, 100)}
	api := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		g.arrived <- struct{}{}
		select {
		case <-g.pass:
		case <-r.Context().Done():
		}
	}))
	t.Cleanup(api.Close)
	g.step = fmt.Sprintf("{name: Gate, call: {type: http, method: GET, url: %q, timeout: 5m}, map: {}}", api.URL)
	return g
}

// letPass lets the line go on that many times, and returns when it has come to the gate again.
func (g *gate) letPass(times int) {
	for range times {
		<-g.arrived
		g.pass <- struct{}{}
	}
	<-g.arrived
}

// gatedLine saves three entries, and comes to the gate after each.
func gatedLine(g *gate) string {
	return `
commit: {every: 1}
feed: {name: People, iterate: {type: memory, entries: [{id: 1}, {id: 2}, {id: 3}]}}
flow:
  - {name: Save, update: {type: sql, url: "sqlite:people.db", table: people, create: true}, link: {id: work.id}}
  - ` + g.step
}
