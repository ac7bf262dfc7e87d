package httpconn_test

import (
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/connector/httpconn"
	"github.com/loopline/loopline/connector/internal/try"
	"github.com/loopline/loopline/parsers/jsonparser"
)

// script serves answers in turn. Each is its body after any of a status, headers and the "?query" that it expects, joined
// by " | ". In a body, @1 stands for the entry {"n": 1}.
func script(t *testing.T, answers []string) httpconn.Config {
	config, requests := serve(t, func(n int, w http.ResponseWriter, r *http.Request) {
		parts, status := strings.Split(answers[min(n, len(answers))-1], " | "), http.StatusOK
		for _, part := range parts[:len(parts)-1] {
			if name, value, ok := strings.Cut(part, ": "); ok {
				w.Header().Add(name, value)
			} else if part[0] == '?' {
				try.Equal(t, r.URL.RawQuery, part[1:])
			} else {
				status, _ = strconv.Atoi(part)
			}
		}
		w.WriteHeader(status)
		fmt.Fprint(w, regexp.MustCompile(`@(\d)`).ReplaceAllString(parts[len(parts)-1], `{"n": $1}`))
	})
	t.Cleanup(func() { try.Equal(t, int(requests.Load()), len(answers)) })
	if strings.Contains(answers[0], `"items"`) || strings.Contains(answers[0], `"kind"`) {
		config.Parser = jsonparser.Config{Record: "items"}
	}
	return config
}

func TestWhenAListHasEnded(t *testing.T) {
	type answers = []string
	var (
		none    = httpconn.Paging{}
		offsets = httpconn.Paging{Type: "offset"}
		pages   = httpconn.Paging{Type: "page", Start: new(1)}
		unsure  = httpconn.Paging{Type: "page"}
		links   = httpconn.Paging{Type: "link"}
		cursors = httpconn.Paging{Type: "cursor", Cursor: "meta.after"}
	)
	for name, c := range map[string]struct {
		paging  httpconn.Paging
		answers answers
		// read are the entries, and fault is a part of the error that follows them, if one does.
		read, fault string
	}{
		"one answer with a Link":          {none, answers{`Link: <?p=2>; rel="next" | [@1]`}, "1", "paging: {type: link}"},
		"one answer with OData's link":    {none, answers{`{"items": [@1], "@odata.nextLink": "People?$skip=1"}`}, "1", `cursor: "@odata.nextLink"`},
		"one answer with Slack's cursor":  {none, answers{`{"items": [@1], "response_metadata": {"next_cursor": "abc"}}`}, "1", "response_metadata.next_cursor"},
		"one answer with Stripe's flag":   {none, answers{"\uFEFF" + `{"has_more": true, "items": [@1]}`}, "1", "has_more: true"},
		"one answer short of its total":   {none, answers{`{"count": 2.0, "items": [@1]}`}, "1", "paging.total"},
		"one answer with a nested total":  {none, answers{`{"items": [@1], "meta": {"total": 2}}`}, "1", "meta.total gives a total of 2"},
		"one answer of three pages":       {none, answers{`{"items": [@1], "pagination": {"total_pages": 3}}`}, "1", "gives 3 pages"},
		"one answer of one page":          {none, answers{`{"items": [@1], "totalPages": 1, "last": true, "meta": {"total": 1}}`}, "1", ""},
		"one answer that is not the last": {none, answers{`{"items": [@1], "isLast": false}`}, "1", "isLast: false"},
		"a page past the last":            {pages, answers{`{"items": [@1], "last": true, "totalPages": 1}`, `{"items": [], "last": false}`}, "1", ""},
		"one answer with 206":             {none, answers{`206 | [@1]`}, "1", "206"},
		"one answer, and some bytes":      {none, answers{`206 | Content-Range: bytes 0-9/99 | [@1]`}, "1", "206"},
		"one answer, and all bytes":       {none, answers{`206 | Content-Range: bytes 0-9/10 | [@1]`}, "1", ""},
		"one answer as it is":             {httpconn.Paging{Off: true}, answers{`206 | Link: <?p=2>; rel=next | {"items": [@1], "total": 5}`}, "1", ""},
		"one answer with a sum":           {httpconn.Paging{Total: httpconn.NoTotal}, answers{`{"items": [@1], "total": 60}`}, "1", ""},
		"one entry with such names":       {none, answers{`{"n": 1, "total": 60, "next": "/2", "hasMore": true}`}, "1", ""},
		"entries with such names":         {none, answers{`{"items": [{"n": 1, "x": "\"]", "next": "/2"}], "next": "Monday", "total": 9.5}`}, "1", ""},
		"links about other things":        {none, answers{`Link: </a>; rel=next; anchor="/b", </c>; rel=prev; rel=next | [@1]`}, "1", ""},
		"no list and a total of 0":        {none, answers{`{"items": null, "totalResults": 0}`}, "", ""},
		"a null document, a total of 0":   {none, answers{`X-Total-Count: 0 | null`}, "", ""},
		"no list and no word of it":       {none, answers{`{"kind": "failure"}`}, "", "does not suit"},
		"204 with a total":                {none, answers{`204 | X-Total-Count: 3 | `}, "", "total of 3"},
		"Sentry's link past the end":      {links, answers{`Link: <?c=1>; rel="next"; results="false" | [@1]`}, "1", ""},
		"an empty page with a link":       {links, answers{`Link: <?c=1>; rel=next | []`, `?c=1 | [@1]`}, "1", ""},
		"an empty page with its own link": {links, answers{`Link: <?c=1>; rel=next | [@1]`, `Link: <?c=1>; rel=next | []`}, "1", ""},
		"empty pages in a circle":         {links, answers{`Link: <?c=1>; rel=next | []`, `Link: </api>; rel=next | []`, `Link: <?c=1>; rel=next | []`}, "", "repeats"},
		"204 after a link":                {links, answers{`Link: <?c=1>; rel=next | [@1]`, `204 | `}, "1", "announced more"},
		"more, and no link":               {links, answers{`{"items": [@1], "hasMore": true}`}, "1", "cannot follow"},
		"a link wins over counting":       {offsets, answers{`{"items": [@1], "next": "/api?c=x"}`, `?c=x | {"items": [@2]}`}, "1 2", ""},
		"counting past a proxy's link":    {offsets, answers{`Link: <http://inner.invalid/?offset=1>; rel=next | [@1]`, `?offset=1 | []`}, "1", ""},
		"204 after a full page":           {offsets, answers{`[@1]`, `204 | `}, "1", ""},
		"404 after the last":              {pages, answers{`{"items": [@1], "next": null}`, `404 | `}, "1", ""},
		"416 after the total":             {offsets, answers{`206 | Content-Range: 0-0/1 | [@1]`, `416 | `}, "1", ""},
		"404 with no word":                {pages, answers{`[@1]`, `404 | `}, "1", "404"},
		"404 short of the total":          {pages, answers{`{"items": [@1], "next": null, "total": 2}`, `404 | `}, "1", "total of 2"},
		"an empty page with more":         {pages, answers{`{"items": [], "hasMore": true}`, `?page=2 | {"items": [@1], "hasMore": false}`}, "1", ""},
		"an empty offset with more":       {offsets, answers{`{"items": [], "hasMore": true}`}, "", "hasMore: true"},
		"a total that falls":              {offsets, answers{`X-Total-Count: 3 | [@1]`, `X-Total-Count: 2 | [@3]`}, "1 3", "fell from 3 to 2"},
		"no total past the end":           {offsets, answers{`{"items": [@1], "total": 1}`, `{"items": [], "total": 0}`}, "1", ""},
		"a list that was emptied":         {offsets, answers{`{"items": [@1], "total": 2}`, `{"items": [], "total": 0}`}, "1", "total of 2"},
		"the page's own count":            {offsets, answers{`{"items": [@1, @2], "count": 2}`, `{"items": [@3], "count": 1}`, `{"count": 0}`}, "1 2 3", ""},
		"a total on the first page only":  {links, answers{`{"@odata.count": "3", "items": [@1], "@odata.nextLink": "?s=1"}`, `{"items": [@2]}`}, "1 2", "total of 3"},
		"a named total":                   {httpconn.Paging{Type: "link", Total: "a.hits"}, answers{`{"items": [@1], "total": 1, "a": {"hits": 2}}`}, "1", "a.hits"},
		"links in an array":               {httpconn.Paging{}, answers{`{"items": [@1], "links": [{"rel": "self", "href": "/a"}, {"rel": "next", "href": "/b"}]}`}, "1", "links.next"},
		"a misspelt total":                {httpconn.Paging{Type: "link", Total: "hit"}, answers{`{"items": [@1], "hits": 2}`}, "1", `"hit"`},
		"a start":                         {httpconn.Paging{Type: "offset", Start: new(1)}, answers{`?offset=1 | [@1]`, `?offset=2 | []`}, "1", ""},
		"pages from 0":                    {unsure, answers{`?page=1 | [@2]`, `[]`, `?page=0 | [@1]`}, "2", "paging.start"},
		"page 0 alone":                    {unsure, answers{`{"items": []}`, `?page=0 | {"items": [@1]}`}, "", "paging.start"},
		"page 0 is page 1":                {unsure, answers{`[@1]`, `[]`, `[@3, @1]`}, "1", ""},
		"page 0 is empty":                 {unsure, answers{`[@1]`, `[]`, `[]`}, "1", ""},
		"page 0 is refused":               {unsure, answers{`[@1]`, `[]`, `400 | `}, "1", ""},
		"page 0 is a message":             {unsure, answers{`[@1]`, `[]`, `{"error": "no such page"}`}, "1", ""},
		"page 0 is not known":             {unsure, answers{`[@1]`, `[]`, `403 | `}, "1", "page 0"},
		"a total spares page 0":           {unsure, answers{`X-Total-Count: 1 | [@1]`, `[]`}, "1", ""},
		"SCIM": {
			httpconn.Paging{Type: "offset", Param: "startIndex"},
			answers{`{"items": [@1], "startIndex": 1, "totalResults": 1}`, `?startIndex=2 | {"startIndex": 2, "totalResults": 1}`}, "1", "",
		},
		"a startIndex on another scale": {offsets, answers{`{"items": [@1], "startIndex": 1}`, `?offset=1 | {"items": []}`}, "1", ""},
		"a cursor, and no more":         {cursors, answers{`{"items": [@1], "meta": {"after": "a", "has_more": false}}`}, "1", ""},
		"a cursor and no list":          {cursors, answers{`{"kind": 1, "meta": {"after": "a"}}`, `?cursor=a | {"items": [@1]}`}, "1", ""},
		"its own cursor":                {cursors, answers{`{"items": [@1], "meta": {"after": 5}}`, `{"items": [], "meta": {"after": 5}}`}, "1", ""},
		"a misspelt cursor":             {cursors, answers{`{"items": [@1], "meta": {"aftr": null}}`}, "1", `did you mean "meta.aftr"`},
		"a cursor in another place":     {cursors, answers{`{"items": [@1], "nextPageToken": "a"}`}, "1", "nextPageToken"},
		"one page has no cursor":        {cursors, answers{`{"items": [@1], "meta": {"before": "a"}}`}, "1", ""},
		"a misspelt list":               {cursors, answers{`{"kind": 1, "item": [@1], "meta": {"after": "a"}}`, `{"meta": {"after": "a"}}`}, "", `one at "item"`},
	} {
		t.Run(name, func(t *testing.T) {
			config := script(t, c.answers)
			config.Paging = c.paging
			got := try.Read(t, config)
			try.Equal(t, got.Values("n"), c.read)
			if c.fault == "" {
				try.Must(t, got.Err)
			} else {
				try.Fails(t, got.Err, c.fault)
			}
		})
	}
}

func TestEndlessEmptyPages(t *testing.T) {
	config, requests := serve(t, func(n int, w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Link", fmt.Sprintf("<?page=%d>; rel=next", n+1))
		fmt.Fprint(w, "[]")
	})
	config.Paging.Type = "page"
	try.Fails(t, try.Read(t, config).Err, "1000 pages in a row")
	try.Equal(t, requests.Load(), 1000)
}

func TestLinkToAnotherOrigin(t *testing.T) {
	other, _ := serve(t, func(_ int, w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `[{"n": 2}]`) })
	for header, refused := range map[string]bool{"Accept-Language": false, "X-Api-Key": true} {
		config := script(t, []string{"Link: <" + other.URL + ">; rel=next | [@1]"})
		config.Paging.Type, config.Headers = "link", map[string]string{header: "some-value"}
		if got := try.Read(t, config); refused {
			try.Fails(t, got.Err, "another origin")
		} else {
			try.Equal(t, fmt.Sprintln(got.Values("n"), got.Err), "1 2 <nil>\n")
		}
	}
}

func TestAnEntryOnTwoPages(t *testing.T) {
	for second, want := range map[string]string{"[@2, @3]": "(page 2) has an entry that an earlier page had", "[@3, @3]": "whole"} {
		config, host := script(t, []string{"[@1, @2]", second, "[]"}), try.Host(t)
		config.Paging.Type = "offset"
		env := host.Env(connector.Iterate)
		env.InfersDeletes = true
		it, err := try.Open[connector.Iterable](t, config, env).Iterate(t.Context())
		got := try.Drain(t, it, err)
		try.Must(t, got.Err)
		try.Equal(t, len(got.Records), 4)
		if reason := cmp.Or(host.Incomplete(), "whole"); !strings.Contains(reason, want) {
			t.Errorf("with the second page %s, the reason is %q", second, reason)
		}
	}
}

func TestPagingCheck(t *testing.T) {
	for want, paging := range map[string]httpconn.Paging{
		"no other setting": {Off: true, Type: "page"},
		"offset and page":  {Type: "link", Start: new(1)},
		"negative":         {Type: "page", Start: new(-1)},
		"zeroBased means":  {Type: "page", Start: new(1), ZeroBased: true},
		"path or false":    {Total: "true"},
	} {
		try.Fails(t, httpconn.Config{Paging: paging}.Check(), want)
	}
}
