package server_test

import (
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/loopline/loopline/cmd/internal/history"
	"github.com/loopline/loopline/cmd/internal/server"
	"github.com/loopline/loopline/cmd/internal/server/servertest"
)

const echoLine = "feed: {request: {path: /echo}}\nflow: [{respond: {body: work.body}}]"

func TestBodies(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, server.Config{MaxBody: 1000}, files{"echo.yaml": echoLine})
	for _, body := range []string{
		`{"id":9007199254740993,"price":1.10,"zip":"007"}`, `[]`, `[{"a":1}]`, `[{"a":1},{"a":2}]`, `{"one":["x"],"none":[]}`, `[1,2.50]`, `7`,
	} {
		got := s.Call("POST /echo", body).Want(200)
		same(t, body+"\n", got.Body)
		same(t, "application/json", got.Header.Get("Content-Type"))
	}
	for _, c := range []struct {
		mediaType, body string
		status          int
		part            string
	}{
		{"application/vnd.shop+json; charset=UTF-8", "\ufeff{\"a\":1}", 200, `{"a":1}`},
		{"text/csv", "a;b\n1;2\n", 200, `[{"a":"1","b":"2"}]`},
		{"application/x-ndjson", `{"a":1}`, 200, `[{"a":1}]`},
		{"text/xml", "<all><one><a>1</a></one></all>", 200, `[{"a":"1"}]`},
		{"text/xml", "<order><id>1</id><to><city>Oslo</city></to></order>", 200, `{"id":"1","to":{"city":"Oslo"}}`},
		{"text/xml", "<order><id>1</id><to>Oslo</to>", 400, "malformed"},
		{"application/x-www-form-urlencoded", "a=1&a=2&b=x+y", 200, `{"a":["1","2"],"b":"x y"}`},
		{"application/x-www-form-urlencoded", `{"a":1}`, 200, `{"a":1}`},
		{"text/plain", "<b>", 200, "<b>"},
		{"application/json", "", 204, ""},
		{"application/json", `[{"a":1},`, 400, "malformed"},
		{"application/json", `1,"other":2`, 400, "malformed"},
		{"application/json", strings.Repeat("[", 200) + strings.Repeat("]", 200), 400, "malformed"},
		{"text/csv", "a,b\n1,2\n3\n", 400, "line 3"},
		{"text/plain", "\xff", 400, "UTF-8"},
		{"text/csv; charset=windows-1252", "a\n1\n", 415, "UTF-8"},
		{"image/png", "x", 415, "image/png"},
		{"application/json", strings.Repeat(" ", 1001), 413, "1000 bytes"},
	} {
		s.Call("POST /echo", c.body, "Content-Type: "+c.mediaType).Want(c.status, c.part)
	}
	s.Call("POST /echo?a=%zz", "").Want(400)
}

func TestAClientThatSendsAllBeforeItReadsGetsThe413(t *testing.T) {
	t.Parallel()
	const size = 32 << 20
	s := start(t, files{"in.yaml": "feed: {request: {path: /in}}"})
	conn, err := net.Dial("tcp", strings.TrimPrefix(s.URL, "http://"))
	check(t, err)
	defer conn.Close()
	_, err = fmt.Fprintf(conn, "POST /in HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer %s\r\nContent-Length: %d\r\n\r\n%s",
		servertest.Token, size, make([]byte, size))
	check(t, err)
	answer, err := io.ReadAll(conn)
	check(t, err)
	same(t, true, strings.HasPrefix(string(answer), "HTTP/1.1 413"))
}

func TestAnswers(t *testing.T) {
	t.Parallel()
	s := start(t, files{
		"work.yaml": "feed: {request: {method: GET, path: /work}}\nflow: [{respond: {body: work}}]",
		"made.yaml": `
feed: {request: {path: /made}}
flow:
  - respond:
      status: {from: work.query.status, default: 201}
      headers: {X-Note: work.query.note, Content-Length: 1}
      body: {n: {from: work.query.n, as: int}, tags: 'work.query.getValues("tag")'}`,
		"csv.yaml": `
feed: {request: {path: /csv}}
flow: [{respond: {headers: {value: {Content-Type: text/csv}}, body: work.body}}]`,
	})
	got := s.Call("GET /work?a=1&a=2", "", "X-Trace: 7").Want(200, `"query":{"a":["1","2"]}`, `"X-Trace":"7"`)
	if strings.Contains(got.Body, servertest.Token) {
		t.Errorf("work has the token: %s", got.Body)
	}
	s.Call("HEAD /work", "").Want(200)
	same(t, "GET, HEAD", s.Call("POST /work", "").Want(405).Header.Get("Allow"))
	s.Call("GET /work/more", "").Want(404)

	got = s.Call("POST /made?n=007&tag=x&note=a%0D%0ASet-Cookie:+b", "").Want(201, `{"n":7,"tags":["x"]}`)
	same(t, []string{"a  Set-Cookie: b", ""}, []string{got.Header.Get("X-Note"), got.Header.Get("Set-Cookie")})
	s.Call("POST /made?status=99", "").Want(500)
	same(t, true, strings.Contains(s.Runs("made")[0].Error, "status must be"))
	same(t, "a\n1\n2\n", s.Call("POST /csv", `[{"a":1},{"a":2}]`).Want(200).Body)
}

func TestAFailedRequestIsUndoneAndRecorded(t *testing.T) {
	t.Parallel()
	const table = `{type: sql, url: "sqlite:shop.db", table: orders, create: true}`
	s := start(t, files{
		"save.yaml": `
errors: {max: -1}
feed: {request: {path: /orders}}
flow:
  - {name: Save, update: ` + table + `, link: {id: work.body.id}, map: {}}
  - respond: {status: {from: work.body.status, default: 201}}
  - {name: Check, script: "if (work.body.id < 0) throw new Error('inner workings')"}`,
		"count.yaml": `
feed: {request: {method: GET, path: /orders}}
flow: [{lookup: {type: sql, url: "sqlite:shop.db", query: "select count(*) n, 1 one from orders"}, link: {one: 1}}, {respond: {body: work.n}}]`,
	})
	s.Call("POST /orders", `{"id": 100}`).Want(201)
	same(t, `{"error":"the request failed"}`+"\n", s.Call("POST /orders", `{"id": -1, "password": "hunter22"}`).Want(500).Body)
	s.Call("POST /orders", `{"id": 101, "status": "none"}`).Want(500)
	var callers sync.WaitGroup
	for id := range 20 {
		callers.Go(func() {
			if got := s.Call("POST /orders", fmt.Sprintf(`{"id": %d}`, id)); got.Status != 201 {
				t.Errorf("got %d %s", got.Status, got.Body)
			}
		})
	}
	callers.Wait()
	same(t, "21\n", s.Call("GET /orders", "").Want(200).Body)
	s.Call("GET /metrics", "").Want(200, `loopline_requests_total{code="201",line="save"} 21`)

	s.Stop()
	s = servertest.Start(t, server.Config{Dir: s.Dir}, nil)
	s.Call("GET /api/lines/save", "").Want(200, `"count":23,"failed":2`, "lastSuccess")
	same(t, 2, len(s.Runs("save")))
	run := s.Call("GET /api/runs/1", "").Want(200, "inner workings").Run()
	same(t, history.Attribute{Name: "body", Values: []string{`{"id":-1,"password":"********"}`}}, run.Failures[0].Entry[1])
}

func TestALinesOwnTokenOpensNothingElse(t *testing.T) {
	t.Parallel()
	s := start(t, files{
		"echo.yaml": echoLine, "hook.yaml": "feed: {request: {path: /hook, token: for-the-hook}}", "look.yaml": "feed: {request: {method: GET, path: /hook}}",
	})
	const own = "Authorization: Bearer for-the-hook"
	s.Call("POST /hook", "", own).Want(204)
	s.Call("POST /hook", "").Want(204)
	s.Call("PUT /hook", "", own).Want(405)
	s.Call("GET /hook", "", readToken).Want(403)
	for _, request := range []string{"GET /hook", "POST /echo", "GET /api/lines", "GET /metrics"} {
		s.Call(request, "", own).Want(401)
	}
	for _, request := range []string{"POST /hook", "GET /hook", "PUT /hook"} {
		s.Call(request, "", noToken).Want(401)
		s.Call(request, "", "Authorization: Bearer ").Want(401)
	}
	same(t, false, strings.Contains(s.Call("GET /api/lines", "").Want(200).Body, "for-the-hook"))
}

func TestTooManyRequests(t *testing.T) {
	t.Parallel()
	g := newGate(t)
	s := servertest.Start(t, server.Config{MaxRequests: 1}, files{"echo.yaml": echoLine, "slow.yaml": "feed: {request: {path: /slow}}\nflow: [" + g.step + "]"})
	answered := make(chan servertest.Answer)
	go func() { answered <- s.Call("POST /slow", "") }()
	<-g.arrived
	same(t, "1", s.Call("POST /slow", "").Want(429).Header.Get("Retry-After"))
	s.Call("POST /echo", "1").Want(200)

	// The request in hand ends on the version that it began with.
	s.Write("slow.yaml", "description: second version\nfeed: {request: {path: /slow}}")
	awaitAnswer(t, s, "GET /api/lines/slow", "second version")
	close(g.pass)
	(<-answered).Want(204)
	s.Call("POST /slow", "").Want(204)
}

func TestSlowClientsTimeOutAndSlowLinesDoNot(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, server.Config{ClientTimeout: time.Second, MaxBody: 10}, files{
		"echo.yaml": echoLine, "slow.yaml": "feed: {request: {path: /slow}}\nflow: [{script: system.sleep(1.5)}]",
	})
	const head = "POST /echo HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer " + servertest.Token + "\r\n"
	for sent, want := range map[string]string{
		head: "", head + "Content-Length: 9\r\n\r\n[": "HTTP/1.1 408", head + "Transfer-Encoding: chunked\r\n\r\nb\r\n[1,2,3,4,5]\r\n": "HTTP/1.1 413",
	} {
		conn, err := net.Dial("tcp", strings.TrimPrefix(s.URL, "http://"))
		check(t, err)
		check(t, conn.SetDeadline(time.Now().Add(time.Minute)))
		_, err = io.WriteString(conn, sent)
		check(t, err)
		got, err := io.ReadAll(conn)
		check(t, err)
		check(t, conn.Close())
		same(t, want, string(got[:min(len(got), len("HTTP/1.1 000"))]))
	}
	s.Call("POST /slow", "1").Want(204)
}
