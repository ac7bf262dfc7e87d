//go:build unix

package workers_test

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	_ "github.com/lib/pq"

	"github.com/loopline/loopline/cmd"
	"github.com/loopline/loopline/internal/testservers"
)

// asCommand makes the test binary the loopline command.
const asCommand = "LOOPLINE_TEST_AS_COMMAND"

// patience is the two minutes within which a batch must be taken over.
const patience = 2 * time.Minute

func TestMain(m *testing.M) {
	if os.Getenv(asCommand) != "" {
		os.Exit(cmd.Main(cmd.Builtins()))
	}
	os.Exit(m.Run())
}

// site is a folder with line.yaml, and the database that is its $DB.
type site struct {
	*testing.T
	dir, url string
	db       *sql.DB
}

func newSite(t *testing.T, url string) *site {
	db, err := sql.Open("postgres", url)
	testservers.Check(t, err)
	t.Cleanup(func() { db.Close() })
	return &site{T: t, dir: t.TempDir(), url: url, db: db}
}

// line writes line.yaml, with its state and the connector db.
func (s *site) line(text string) {
	s.write("line.yaml", "state: ${DB}\nconnectors: {db: {type: sql, url: '${TARGET:-${DB}}'}}\n"+text)
}

func (s *site) write(name, text string) {
	testservers.Check(s, os.WriteFile(filepath.Join(s.dir, name), []byte(text), 0o600))
}

func (s *site) read(name string) string {
	text, _ := os.ReadFile(filepath.Join(s.dir, name))
	return string(text)
}

// numbers writes in.csv, whose ids count from 1.
func (s *site) numbers(count int) {
	text := "id\n"
	for i := range count {
		text += fmt.Sprintln(i + 1)
	}
	s.write("in.csv", text)
}

func (s *site) exec(statements string) {
	s.Helper()
	_, err := s.db.Exec(statements)
	testservers.Check(s, err)
}

// value returns a query's one value, or its error, as text.
func (s *site) value(query string) string {
	var text sql.NullString
	if err := s.db.QueryRow(query).Scan(&text); err != nil {
		return err.Error()
	}
	return text.String
}

func (s *site) expect(query, want string) {
	s.Helper()
	if got := s.value(query); got != want {
		s.Errorf("%s\n got %s\nwant %s", query, got, want)
	}
}

func (s *site) until(what string, done func() bool) {
	s.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(25 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.Fatalf("it never came true: %s", what)
		}
	}
}

func (s *site) untilTrue(query string) {
	s.Helper()
	s.until(query, func() bool { return s.value(query) == "true" })
}

type process struct {
	*site
	command        *exec.Cmd
	stdout, stderr *buffer
	ended          chan struct{}
}

type buffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *buffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *buffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

// start starts the command. Words before its first argument that have an equals sign are its environment.
func (s *site) start(words ...string) *process {
	s.Helper()
	env := append(os.Environ(), asCommand+"=1", "DB="+s.url)
	for ; strings.Contains(words[0], "="); words = words[1:] {
		env = append(env, words[0])
	}
	self, err := os.Executable()
	testservers.Check(s, err)
	p := &process{site: s, command: exec.Command(self, words...), stdout: &buffer{}, stderr: &buffer{}, ended: make(chan struct{})}
	p.command.Dir, p.command.Env, p.command.Stdout, p.command.Stderr = s.dir, env, p.stdout, p.stderr
	testservers.Check(s, p.command.Start())
	go func() {
		_ = p.command.Wait()
		close(p.ended)
	}()
	s.Cleanup(func() {
		p.kill()
		if s.Failed() {
			s.Logf("loopline %s:\n%s", strings.Join(words, " "), p.stderr)
		}
	})
	return p
}

func (s *site) worker(env ...string) *process {
	s.Helper()
	p := s.start(append(env, "worker", ".", "--takeover", "5s")...)
	p.awaitLog("ready for")
	return p
}

func (s *site) run(args ...string) *process {
	return s.start(append([]string{"run", "line.yaml", "--summary", "summary.json"}, args...)...)
}

func (p *process) signal(signal syscall.Signal) { _ = p.command.Process.Signal(signal) }

func (p *process) kill() {
	p.signal(syscall.SIGKILL)
	<-p.ended
}

func (p *process) hasEnded() bool {
	select {
	case <-p.ended:
		return true
	default:
		return false
	}
}

func (p *process) awaitLog(text string) {
	p.Helper()
	p.until(text, func() bool { return p.hasEnded() || strings.Contains(p.stderr.String(), text) })
	if !strings.Contains(p.stderr.String(), text) {
		p.Fatalf("the process ended without saying %q", text)
	}
}

// ends waits for the process, and checks its exit code and its log.
func (p *process) ends(code int, texts ...string) *process {
	p.Helper()
	p.until("the end of the process", p.hasEnded)
	if got := p.command.ProcessState.ExitCode(); got != code {
		p.Fatalf("the exit code is %d, not %d", got, code)
	}
	for _, text := range texts {
		p.awaitLog(text)
	}
	return p
}

type summary struct {
	Status                  string
	Cycles, Skipped, Failed int
	Steps                   map[string]struct{ Read, Found, Added, Modified, Unchanged, Deleted, Called, Moved, Iterations, Errors int }
}

func (s *site) summary() (result summary) {
	s.Helper()
	testservers.Check(s, json.Unmarshal([]byte(s.read("summary.json")), &result))
	return result
}
