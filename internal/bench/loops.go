package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync"
	"time"
)

func loopRows() []row {
	return []row{
		{id: "threads", title: "%s calls of 10 ms, on 16 threads", size: 2000, setUp: callSlowly(threadsLine), beside: "one thread", speedUp: 12},
		{id: "parallel", title: "The same by `parallelForEach`", size: 2000, setUp: callSlowly(parallelLine), beside: "one at a time", speedUp: 12},
		{id: "pages", title: "%s entries by HTTP, 1,000 a page", size: 1e6, setUp: readPages, tenth: timeGrows},
	}
}

// endpoint serves a handler, which lines find in ENDPOINT.
func (s *site) endpoint(handler http.HandlerFunc) {
	server := httptest.NewServer(handler)
	s.atEnd(func() error {
		server.Close()
		return nil
	})
	s.setEnv("ENDPOINT", server.URL)
}

const threadsLine = peopleFeed + `flow:
  - flowControl: {threads: %d}
  - call: {type: http, url: "${ENDPOINT}", method: POST}
    map: {id: work.id}
`

const parallelLine = `feed:
  iterate: {type: file, filePath: ids.json}
flow:
  - parallelForEach: work.ids
    maxConcurrency: %d
    do:
      - call: {type: http, url: "${ENDPOINT}", method: POST}
        map: {id: item}
`

func callSlowly(line string) func(*site) contest {
	return func(s *site) contest {
		var ids []string
		var want, called digest
		for p := range s.people() {
			ids = append(ids, p[colID])
			want.add(p[colID])
		}
		list, err := json.Marshal(map[string][]string{"ids": ids})
		s.ok(err)
		s.write("ids.json", string(list))
		s.peopleCSV()
		var mu sync.Mutex
		s.endpoint(func(w http.ResponseWriter, r *http.Request) {
			var call struct{ ID string }
			_ = json.NewDecoder(r.Body).Decode(&call) // the digest shows a bad one
			time.Sleep(10 * time.Millisecond)
			mu.Lock()
			defer mu.Unlock()
			called.add(call.ID)
			fmt.Fprint(w, `{"ok": true}`)
		})
		at := func(concurrency int) func() usage {
			run := s.line(fmt.Sprintf("line-%d.yaml", concurrency), fmt.Sprintf(line, concurrency), counts{})
			return func() usage {
				u := run()
				mu.Lock()
				defer mu.Unlock()
				s.expect("the endpoint", called, want)
				called = digest{}
				return u
			}
		}
		return contest{loopline: side{run: at(16)}, peer: side{run: at(1), once: true}}
	}
}

const pagesLine = `flow:
  - pages: {type: http, url: "${ENDPOINT}"}
    size: 1000
    do:
      - add: {type: file, filePath: out.csv}
        each: page.entries
`

func readPages(s *site) contest {
	s.peopleCSV()
	s.endpoint(func(w http.ResponseWriter, r *http.Request) {
		limit, _ := strconv.Atoi(r.FormValue("limit"))
		offset, _ := strconv.Atoi(r.FormValue("offset"))
		page := bytes.NewBufferString("[")
		for i := range min(limit, s.size-offset) {
			jsonItem(page, i, person(offset+i))
		}
		_, _ = w.Write(append(page.Bytes(), ']'))
	})
	return contest{
		loopline: side{before: s.remove("out.csv"), run: s.line("line.yaml", pagesLine, counts{Added: s.size})},
		check:    s.sameFiles("out.csv", "people.csv"),
	}
}
