package server_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/loopline/loopline/cmd/internal/history"
	"github.com/loopline/loopline/cmd/internal/server"
	"github.com/loopline/loopline/cmd/internal/server/servertest"
	"github.com/loopline/loopline/connector/sqlconn/postgres"
	"github.com/loopline/loopline/internal/testservers"
)

const eachSecond = "schedule: '@every 1s'\n"

func awaitTick(t *testing.T, s *servertest.Server, line string, status history.Status, reason string) {
	t.Helper()
	servertest.Await(t, "a tick that is "+string(status), func() bool {
		return slices.ContainsFunc(s.Runs(line), func(run history.Brief) bool {
			return run.Trigger == history.BySchedule && run.Status == status && strings.Contains(run.Error, reason)
		})
	})
}

func TestALineNeverOverlapsItself(t *testing.T) {
	t.Parallel()
	g := newGate(t)
	s := start(t, files{"slow.yaml": eachSecond + "flow: [" + g.step + "]"})
	<-g.arrived
	awaitTick(t, s, "slow", history.Skipped, "still under way")
	same(t, 0, len(g.arrived))
	close(g.pass)
	awaitTick(t, s, "slow", history.Succeeded, "")
}

func TestTicksWithNoServerAreRecorded(t *testing.T) {
	t.Parallel()
	s := start(t, files{"tick.yaml": eachSecond + "flow: []"})
	awaitTick(t, s, "tick", history.Succeeded, "")
	s.Stop()
	time.Sleep(3 * time.Second)
	awaitTick(t, servertest.Start(t, server.Config{Dir: s.Dir}, nil), "tick", history.Skipped, "no server was ready for")
}

func TestFilesAreReloaded(t *testing.T) {
	t.Parallel()
	s := start(t, files{
		"tick.yaml": eachSecond + "flow: []", "wrong.yaml": "flow: [{updat: x}]", "word.js": "const word = 'one'",
		"word.yaml": "scripts: [word.js]\nfeed: {request: {method: GET, path: /word}}\nflow: [{respond: {body: word}}]",
	})
	s.Call("GET /api/lines/wrong", "").Want(200, "wrong.yaml:1:")
	s.Call("POST /api/lines/wrong/runs", "").Want(422, "update")
	s.Call("GET /word", "").Want(200, "one")
	awaitTick(t, s, "tick", history.Succeeded, "")

	s.Write("word.js", "const word = 'second'")
	s.Write("wrong.yaml", "name: mended\nflow: []")
	s.Write("tick.yaml", "flow: [")
	servertest.Await(t, "the new script", func() bool { return s.Call("GET /word", "").Want(200).Body == "second" })
	awaitAnswer(t, s, "POST /api/lines/mended/runs?wait=true", "succeeded")
	awaitTick(t, s, "tick", history.Failed, "tick.yaml:")
	s.Call("GET /metrics", "").Want(200, `loopline_line_broken{line="tick"} 1`)

	s.Write("word.js", "const word = ")
	awaitAnswer(t, s, "GET /word", "out of service")
	check(t, os.Remove(filepath.Join(s.Dir, "word.yaml")))
	awaitAnswer(t, s, "GET /word", "nothing is served")
}

func TestALinesCasesAreNotServed(t *testing.T) {
	t.Parallel()
	s := start(t, files{"sync.yaml": "flow: []", "sync.test.yaml": "cases: []"})
	s.Call("GET /api/lines/sync", "").Want(200)
	s.Call("GET /api/lines/sync.test", "").Want(404)
}

func TestClashesAreReported(t *testing.T) {
	t.Parallel()
	const route = "feed: {request: {path: /orders}}\n"
	s := start(t, files{
		"m.yaml": route + "flow: [{respond: {body: \"'m'\"}}]", "own.yaml": "feed: {request: {path: /api/runs/x}}",
		"pattern.yaml": "feed: {request: {path: '/orders/{id}'}}", "both.yaml": eachSecond + "feed: {request: {path: /both}}",
	})
	s.Call("GET /api/lines", "").Want(200, "is the server's own", "must be a plain one", "takes no schedule")
	s.Write("a.yaml", route)
	s.Write("b.yaml", "name: m\nflow: []")
	awaitAnswer(t, s, "GET /api/lines", `b.yaml: the name \"m\" is taken by m.yaml`)
	s.Call("GET /api/lines", "").Want(200, "a.yaml: POST /orders is taken by m.yaml")
	same(t, "m", s.Call("POST /orders", "").Want(200).Body)
	s.Call("GET /metrics", "").Want(200, `loopline_line_broken{line="m"} 1`)

	check(t, os.Remove(filepath.Join(s.Dir, "m.yaml")))
	servertest.Await(t, "the other line to get the route", func() bool { return s.Call("POST /orders", "").Status == 204 })
}

func TestTwoServersShareOnePostgres(t *testing.T) {
	t.Parallel()
	g := newGate(t)
	config := server.Config{History: postgres.URL(testservers.Postgres(t))}
	lines := files{"tick.yaml": eachSecond + "flow: []", "slow.yaml": gatedLine(g)}
	began := time.Now()
	first, second := servertest.Start(t, config, lines), servertest.Start(t, config, lines)

	id := first.Call("POST /api/lines/slow/runs", "").Want(202).Run().ID
	g.letPass(1)
	second.Call("POST /api/lines/slow/runs", "").Want(409)
	awaitRun(t, second, id, func(run history.Run) bool { return run.Added == 1 })
	second.Call(fmt.Sprintf("POST /api/runs/%d/stop?now=true", id), "").Want(202)
	same(t, history.Interrupted, awaitRun(t, second, id, hasEnded).Status)

	servertest.Await(t, "five ticks", func() bool { return len(first.Runs("tick")) >= 5 })
	// However late some ran, each tick gives one row at most, so there are no more rows than seconds.
	runs := second.Runs("tick")
	if passed := time.Since(began); len(runs) > int(passed.Seconds())+1 {
		t.Fatalf("%d rows in %s: %+v", len(runs), passed, runs)
	}
}

func TestACycleInHandMayCallTheStoppingServer(t *testing.T) {
	t.Parallel()
	g := newGate(t)
	s := start(t, files{
		"inner.yaml": "feed: {request: {path: /inner}}\nflow: [{add: {type: file, filePath: called.jsonl, append: true}, map: {called: true}}]",
		"outer.yaml": "feed: {request: {path: /outer}}\nflow: [" + g.step + `, {call: {type: http, url: "${LOOPLINE_URL}/inner", auth: {token: "${LOOPLINE_TOKEN}"}}}]`,
		"other.yaml": "flow: []",
	})
	answered := make(chan servertest.Answer)
	go func() { answered <- s.Call("POST /outer", "") }()
	<-g.arrived
	go s.Stop()
	awaitAnswer(t, s, "GET /healthz", "stopping")
	s.Call("POST /api/lines/other/runs", "").Want(503)
	close(g.pass)
	(<-answered).Want(204)
	same(t, "{\"called\":true}\n", read(t, s, "called.jsonl"))
}
