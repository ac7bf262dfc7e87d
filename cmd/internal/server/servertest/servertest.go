// Package servertest starts a server for a test, and calls it.
package servertest

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/loopline/loopline/cmd"
	"github.com/loopline/loopline/cmd/internal/history"
	"github.com/loopline/loopline/cmd/internal/server"
	"github.com/loopline/loopline/connector/sqlconn/sqlite"
)

// The tokens of every test server.
const (
	Token     = "token-that-runs"
	ReadToken = "token-that-looks"
)

// Server is a running server. It ends with its test.
type Server struct {
	URL, Dir string
	// Stop does what a first SIGTERM does, and waits for the end.
	Stop func()
	t    testing.TB
}

// Start serves config.Dir, or else a new folder, after writing those files to it.
func Start(t testing.TB, config server.Config, files map[string]string) *Server {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	s := &Server{URL: "http://" + listener.Addr().String(), Dir: cmp.Or(config.Dir, t.TempDir()), t: t}
	for name, text := range files {
		s.Write(name, text)
	}
	config.Dir, config.Registry, config.Token, config.ReadToken = s.Dir, cmd.Builtins(), Token, ReadToken
	config.Logger = slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn}))
	if config.History.IsZero() {
		config.History = sqlite.File(filepath.Join(s.Dir, ".loopline", "history.db"))
	}
	ctx, cancel := context.WithCancel(context.Background())
	stop, ended := make(chan struct{}), make(chan error)
	go func() { ended <- server.Serve(ctx, config, listener, stop) }()
	s.Stop = sync.OnceFunc(func() {
		close(stop)
		if err := <-ended; err != nil {
			t.Error(err)
		}
	})
	t.Cleanup(func() {
		cancel()
		s.Stop()
	})
	s.Call("GET /healthz", "").Want(http.StatusOK)
	return s
}

// Attach returns a server that another process runs, with [Token].
func Attach(t testing.TB, url, dir string) *Server { return &Server{URL: url, Dir: dir, t: t} }

// Write puts a whole file in the server's folder.
func (s *Server) Write(name, text string) {
	s.t.Helper()
	path := filepath.Join(s.Dir, name)
	if err := cmp.Or(os.WriteFile(path+".new", []byte(text), 0o666), os.Rename(path+".new", path)); err != nil {
		s.t.Fatal(err)
	}
}

// Answer is what a call got. Its Status is 0 if there was no answer, and Body then says why.
type Answer struct {
	Status int
	Header http.Header
	Body   string
	t      testing.TB
}

// Call sends a request such as "GET /healthz", with [Token]. Each header is "Name: value", and replaces any other.
func (s *Server) Call(request, body string, headers ...string) Answer {
	method, path, _ := strings.Cut(request, " ")
	r, err := http.NewRequest(method, s.URL+path, strings.NewReader(body))
	if err != nil {
		return Answer{Body: err.Error(), t: s.t}
	}
	r.Close = true
	for _, header := range append([]string{"Authorization: Bearer " + Token}, headers...) {
		name, value, _ := strings.Cut(header, ":")
		r.Header.Set(name, strings.TrimSpace(value))
	}
	got, err := http.DefaultClient.Do(r)
	if err != nil {
		return Answer{Body: err.Error(), t: s.t}
	}
	defer got.Body.Close()
	data, err := io.ReadAll(got.Body)
	if err != nil {
		return Answer{Body: err.Error(), t: s.t}
	}
	return Answer{got.StatusCode, got.Header, string(data), s.t}
}

// Want ends the test unless the answer has that status, and those parts in its body.
func (a Answer) Want(status int, parts ...string) Answer {
	a.t.Helper()
	if a.Status != status {
		a.t.Fatalf("got %d, want %d: %s", a.Status, status, a.Body)
	}
	for _, part := range parts {
		if !strings.Contains(a.Body, part) {
			a.t.Fatalf("the answer lacks %q: %s", part, a.Body)
		}
	}
	return a
}

// Decode reads the body as JSON.
func (a Answer) Decode(into any) {
	a.t.Helper()
	if err := json.Unmarshal([]byte(a.Body), into); err != nil {
		a.t.Fatalf("%v: %s", err, a.Body)
	}
}

// Run reads the body as a run.
func (a Answer) Run() (run history.Run) {
	a.t.Helper()
	a.Decode(&run)
	return run
}

// Runs returns a line's history, the latest first.
func (s *Server) Runs(line string) []history.Brief {
	s.t.Helper()
	var page struct{ Runs []history.Brief }
	s.Call("GET /api/lines/"+line+"/runs?limit=500", "").Want(http.StatusOK).Decode(&page)
	return page.Runs
}

// Await waits until something holds.
func Await(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(25 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("waited in vain for " + what)
		}
	}
}
