//go:build unix

package server_test

import (
	"bufio"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/loopline/loopline/cmd"
	"github.com/loopline/loopline/cmd/internal/history"
	"github.com/loopline/loopline/cmd/internal/server/servertest"
	"github.com/loopline/loopline/internal/testservers"
)

// With this variable set, the test binary is the loopline command.
const asCommand = "LOOPLINE_TEST_AS_COMMAND"

func TestMain(m *testing.M) {
	if os.Getenv(asCommand) != "" {
		os.Exit(cmd.Main(cmd.Builtins()))
	}
	os.Exit(m.Run())
}

func command(t *testing.T, token string, args ...string) *exec.Cmd {
	c := exec.CommandContext(t.Context(), os.Args[0], append([]string{"serve"}, args...)...)
	c.Env = append(os.Environ(), asCommand+"=1", "LOOPLINE_TOKEN="+token)
	return c
}

// launch starts a server's process, and returns its address and all that it logged up to there.
func launch(t *testing.T, token string, args ...string) (process *exec.Cmd, url, log string) {
	t.Helper()
	process = command(t, token, append(args, "--listen", "127.0.0.1:0")...)
	stderr, err := process.StderrPipe()
	check(t, err)
	check(t, process.Start())
	t.Cleanup(func() { _ = process.Wait() })
	for lines := bufio.NewScanner(stderr); lines.Scan(); {
		log += lines.Text() + "\n"
		if _, rest, found := strings.Cut(lines.Text(), "listening on "); found {
			go func() { _, _ = io.Copy(io.Discard, stderr) }()
			return process, strings.Fields(rest)[0], log
		}
	}
	t.Fatal("the server did not start: " + log)
	return nil, "", ""
}

func TestSignals(t *testing.T) {
	t.Parallel()
	for name, state := range map[string]func(testing.TB) string{"sqlite": func(testing.TB) string { return "" }, "postgres": testservers.Postgres} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			g, dir, state := newGate(t), t.TempDir(), state(t)
			servertest.Attach(t, "", dir).Write("slow.yaml", gatedLine(g))
			restart := func() (*exec.Cmd, *servertest.Server) {
				process, url, _ := launch(t, servertest.Token, dir, "--state", state)
				return process, servertest.Attach(t, url, dir)
			}

			process, s := restart()
			s.Call("POST /api/lines/slow/runs", "").Want(202)
			<-g.arrived
			check(t, process.Process.Signal(syscall.SIGTERM))
			awaitAnswer(t, s, "GET /healthz", "stopping")
			g.pass <- struct{}{}
			check(t, process.Wait())

			process, s = restart()
			if run := s.Runs("slow")[0]; run.Status != history.Interrupted || run.Added != 1 || run.Error != "" {
				t.Fatalf("SIGTERM should let the cycle commit: %+v", run)
			}
			s.Call("POST /api/lines/slow/runs", "").Want(202)
			<-g.arrived
			check(t, process.Process.Kill())
			_ = process.Wait()

			_, s = restart()
			if run := s.Runs("slow")[0]; run.ID != 2 || run.Status != history.Interrupted {
				t.Fatalf("after a crash: %+v", run)
			}
			close(g.pass)
			run := s.Call("POST /api/lines/slow/runs?wait=true", "").Want(200).Run()
			same(t, history.Step{Found: run.Steps["Save"].Found, Added: 2, Unchanged: 1}, run.Steps["Save"])
		})
	}
}

func TestAMadeTokenAndTLS(t *testing.T) {
	t.Parallel()
	lender := httptest.NewTLSServer(nil) // for its certificate, and a client that trusts it
	defer lender.Close()
	key, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	check(t, err)
	dir := t.TempDir()
	pair := filepath.Join(dir, "pair.pem")
	check(t, os.WriteFile(pair, append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...), 0o600))

	_, url, log := launch(t, "", dir, "--tls-cert", pair, "--tls-key", pair)
	made := regexp.MustCompile(`token=(\w{26})`).FindStringSubmatch(log)
	if made == nil || !strings.HasPrefix(url, "https://") {
		t.Fatal(log)
	}
	for token, want := range map[string]int{made[1]: 200, "": 401} {
		r, err := http.NewRequest(http.MethodGet, url+"/api/lines", nil)
		check(t, err)
		r.Header.Set("Authorization", "Bearer "+token)
		got, err := lender.Client().Do(r)
		check(t, err)
		check(t, got.Body.Close())
		same(t, want, got.StatusCode)
	}
}

func TestWrongCommands(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	for want, args := range map[string][]string{
		"one folder": {}, "is not a folder": {os.Args[0]}, "go together": {dir, "--tls-cert", "x"}, "--keep-days": {dir, "--keep-days", "0"},
		"a host and a port": {dir, "--listen", "8080"}, "--state": {dir, "--state", "mysql://x"},
	} {
		out, err := command(t, "token", args...).CombinedOutput()
		if exit, ok := errors.AsType[*exec.ExitError](err); !ok || exit.ExitCode() != 2 || !strings.Contains(string(out), want) {
			t.Errorf("%q: %v: %s", args, err, out)
		}
	}
}
