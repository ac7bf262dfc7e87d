package assemblyline_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/loopline/loopline/assemblyline"
	"github.com/loopline/loopline/assemblyline/report"
	"github.com/loopline/loopline/connector/fileconn"
	"github.com/loopline/loopline/connector/memconn"
	"github.com/loopline/loopline/connector/sqlconn"
	"github.com/loopline/loopline/connector/sqlconn/postgres"
	"github.com/loopline/loopline/hooks"
	"github.com/loopline/loopline/internal/testservers"
	"github.com/loopline/loopline/parsers/csvparser"
)

func csvFeed(text string) []assemblyline.Iterator {
	return []assemblyline.Iterator{{Connector: fileconn.Config{Reader: strings.NewReader(text), Parser: csvparser.Config{}}}}
}

func TestAPureFuncKeepsTheCheckForMisspeltColumns(t *testing.T) {
	neverSets := func(context.Context, *hooks.Scope) error { return nil }
	for _, c := range []struct {
		step   assemblyline.Step
		caught bool
	}{
		{assemblyline.PureFunc("", neverSets), true},
		{assemblyline.PureFunc("", neverSets, "mailHost"), true},
		{assemblyline.PureFunc("", neverSets, "id", "MAIL"), false},
		{assemblyline.Func("", neverSets), false},
	} {
		line := &assemblyline.Line{
			Feed: csvFeed("id,mial\n1,a\n"),
			Flow: []assemblyline.Step{c.step, &assemblyline.Set{Map: assemblyline.Map{assemblyline.Copy("to", "mail")}}},
		}
		_, err := line.Run(t.Context(), assemblyline.Options{})
		same(t, strings.Contains(fmt.Sprint(err), "work.mail cannot be there"), c.caught)
	}
}

func TestAPureFuncKeepsBatching(t *testing.T) {
	const rows = 500
	url, text := testservers.Postgres(t), "id\n"
	for i := range rows {
		text += fmt.Sprintln(i)
	}
	host := regexp.MustCompile(`127\.0\.0\.1:\d+`).FindString(url)
	roundTrips := func(table string, step assemblyline.Step) int {
		relay := testservers.Proxy(t, host)
		line := &assemblyline.Line{Feed: csvFeed(text), Flow: []assemblyline.Step{step, &assemblyline.Update{
			Connector: sqlconn.Config{DB: postgres.URL(relay.URL(url)), Table: table, Create: true}, Link: assemblyline.On("id"),
		}}}
		if result, err := line.Run(t.Context(), assemblyline.Options{}); err != nil || result.Changes() != rows {
			t.Fatalf("got %+v, %v", result, err)
		}
		return relay.RoundTrips()
	}
	label := func(_ context.Context, s *hooks.Scope) error {
		s.Work.SetString("label", "#"+s.Work.String("id"))
		return nil
	}
	pure, plain := roundTrips("a", assemblyline.PureFunc("", label, "label")), roundTrips("b", assemblyline.Func("", label))
	if pure > rows/4 || plain < rows {
		t.Errorf("a pure function took %d round trips, and a plain one %d", pure, plain)
	}
}

func TestCancellingKeepsFinishedCycles(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	table := &memconn.Table{}
	line := &assemblyline.Line{Feed: csvFeed("id,n\n1,a\n2,b\n3,c\n4,d\n"), Flow: []assemblyline.Step{
		&assemblyline.Add{Connector: memconn.Config{Table: table}},
		assemblyline.Func("", func(ctx context.Context, s *hooks.Scope) error {
			if s.Work.String("id") == "3" {
				cancel()
			}
			return ctx.Err()
		}),
	}}
	result, err := line.Run(ctx, assemblyline.Options{})
	same(t, fmt.Sprint(result.Status, " ", errors.Is(err, context.Canceled), len(table.Entries())), "interrupted true 2")
}

func TestAPanicInAWatchFailsTheRun(t *testing.T) {
	leavesNoGoroutine(t)
	for name, watch := range map[string]report.Watch{
		"progress": {Progress: func(report.Progress) { panic("boom") }},
		"change":   {Change: func(report.Change) { panic("boom") }},
		"failure":  {Failure: func(report.Failure) { panic("boom") }},
		"trace":    {Trace: func(report.Trace) { panic("boom") }},
	} {
		line := &assemblyline.Line{
			Feed: csvFeed("id,n\n1,a\n2\n"), Errors: assemblyline.Errors{Max: -1},
			Flow: []assemblyline.Step{&assemblyline.Add{Connector: memconn.Config{Table: &memconn.Table{}}}},
		}
		if result, err := line.Run(t.Context(), assemblyline.Options{Watch: watch}); result.Status != report.Failed || !strings.Contains(fmt.Sprint(err), "boom") {
			t.Errorf("%s: got %s, %v", name, result.Status, err)
		}
	}
}

// Each block of the page is a piece of an example or a sample, which other tests run.
func TestTheEmbeddingPageShowsCodeThatRuns(t *testing.T) {
	read := func(path string) string {
		text, err := os.ReadFile(filepath.Join("..", path))
		if err != nil {
			t.Fatal(err)
		}
		return string(text)
	}
	words := func(text string) string { return strings.Join(strings.Fields(text), " ") }
	page := read("docs/embedding.md")
	blocks := regexp.MustCompile("(?s)<!-- from (\\S+) -->\n```go\n(.*?)```").FindAllStringSubmatch(page, -1)
	if len(blocks) == 0 || len(blocks) != strings.Count(page, "```go") {
		t.Errorf("%d blocks of Go name their source, of %d", len(blocks), strings.Count(page, "```go"))
	}
	for _, block := range blocks {
		if !strings.Contains(words(read(block[1])), words(block[2])) {
			t.Errorf("%s does not have this code:\n%s", block[1], block[2])
		}
	}
}
