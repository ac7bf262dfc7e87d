package assemblyline_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/loopline/loopline/assemblyline"
	"github.com/loopline/loopline/assemblyline/report"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/connector/fileconn"
	"github.com/loopline/loopline/connector/memconn"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/hooks"
	"github.com/loopline/loopline/parsers/csvparser"
)

func Example() {
	people := &memconn.Table{}
	line := &assemblyline.Line{
		Feed: []assemblyline.Iterator{{
			Connector: fileconn.Config{Reader: strings.NewReader("id,city\n1,Oslo\n2,Rome\n1,Bern\nEND,\n"), Parser: csvparser.Config{}},
		}},
		Flow: []assemblyline.Step{
			assemblyline.PureFunc("Trailer", func(_ context.Context, s *hooks.Scope) error {
				if s.Work.String("id") == "END" {
					return hooks.SkipEntry()
				}
				return nil
			}),
			&assemblyline.Update{Name: "Save", Connector: memconn.Config{Table: people}, Link: assemblyline.On("id")},
		},
	}
	result, err := line.Run(context.Background(), assemblyline.Options{})
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(result.Status, result.Step("Save").Added, result.Step("Save").Modified, people.Entries()[0].String("city"))
	// Output: succeeded 2 1 Bern
}

func TestErrorsKeepTheirCauseStepAndPlace(t *testing.T) {
	cause := errors.New("no")
	line := &assemblyline.Line{
		Feed: []assemblyline.Iterator{{Connector: fileconn.Config{Reader: strings.NewReader("a\n1\n"), Parser: csvparser.Config{}}}},
		Flow: []assemblyline.Step{assemblyline.Func("Check", func(context.Context, *hooks.Scope) error { return cause })},
	}
	_, err := line.Run(context.Background(), assemblyline.Options{})
	failure, ok := errors.AsType[*report.StepError](err)
	if !ok || !errors.Is(err, cause) || failure.Step != "Check" || failure.Places[0].Line != 2 {
		t.Errorf("got %#v", err)
	}
}

type panicking struct{}

func (panicking) Modes() connector.Mode                                       { return connector.Add }
func (panicking) Open(context.Context, connector.Env) (connector.Conn, error) { panic("boom") }

func TestAPanicIsAnErrorOfThatRun(t *testing.T) {
	leavesNoGoroutine(t)
	boom := assemblyline.Func("", func(context.Context, *hooks.Scope) error { panic("boom") })
	feed := []assemblyline.Iterator{{Connector: memconn.Config{Entries: numbered(3)}}}
	for name, line := range map[string]*assemblyline.Line{
		"step":      {Flow: []assemblyline.Step{boom}},
		"hook":      {Hooks: hooks.Set{hooks.Epilog: assemblyline.Steps(boom)}},
		"connector": {Flow: []assemblyline.Step{&assemblyline.Add{Connector: panicking{}}}},
		"feed":      {Feed: []assemblyline.Iterator{{Connector: memconn.From(func(func(*entry.Entry) bool) { panic("boom") })}}},
		"fiber":     {Feed: feed, Flow: []assemblyline.Step{&assemblyline.FlowControl{Threads: 2}, boom}},
		"element":   {Flow: []assemblyline.Step{&assemblyline.ParallelForEach{Items: hooks.Literal(entry.List(entry.Int(1))), Do: []assemblyline.Step{boom}}}},
	} {
		line.Errors.Max = -1
		if result, err := line.Run(context.Background(), assemblyline.Options{}); err == nil || result.Status != report.Failed || !strings.Contains(err.Error(), "boom") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestAWrongLineIsRefusedWhole(t *testing.T) {
	var missing *assemblyline.Add
	circle := &assemblyline.If{Condition: hooks.Work("a")}
	circle.Then = []assemblyline.Step{circle}
	line := &assemblyline.Line{Flow: []assemblyline.Step{nil, missing, &assemblyline.Lookup{}, circle}}
	line.Flow = append(line.Flow, &assemblyline.Subline{Line: line})
	result, err := line.Run(context.Background(), assemblyline.Options{})
	faults, _ := errors.AsType[report.Faults](err)
	var paths []string
	for _, fault := range faults {
		paths = append(paths, strings.Join(fault.Path, "."))
	}
	same(t, fmt.Sprint(paths), "[flow.0 flow.1 flow.2.lookup flow.2.link flow.3.then.0 flow.4.line]")
	same(t, result, nil)
}

func TestOneLineRunsInManyGoroutines(t *testing.T) {
	leavesNoGoroutine(t)
	line, err := newFolder(t).load("vars: {sum: 0, seen: []}\n" + three + `
flow:
  - script: vars.sum += work.n; vars.seen.push(work.n)
  - {name: Save, update: {type: memory, entries: [{n: 1}]}, link: {n: work.n}}
hooks: {epilog: 'console.log(vars.sum, vars.seen.length, summary.steps.Save.added)'}`)
	if err != nil {
		t.Fatal(err)
	}
	var running sync.WaitGroup
	for range 100 {
		running.Go(func() {
			var out strings.Builder
			_, err := line.Run(context.Background(), assemblyline.Options{Stdout: &out})
			same(t, fmt.Sprint(out.String(), err), "6 3 2\n<nil>")
		})
	}
	running.Wait()
}

func TestAServiceAnswersAfterItsCommit(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, f *folder) {
		f.exec("create table t (n int primary key)")
		line, err := f.load(database + "vars: {calls: 0}\nfeed: {request: {path: /n}}\n" +
			"flow: [{respond: {body: ++vars.calls + work.n}}, {add: db}, {if: work.n == 3, then: [skipEntry]}]")
		if err != nil {
			t.Fatal(err)
		}
		service, err := line.Serve(assemblyline.Options{})
		if err != nil {
			t.Fatal(err)
		}
		for _, request := range []struct {
			n            int64
			answer, rows string
		}{{1, "2", "1"}, {1, "", "1"}, {3, "4", "1"}, {5, "6", "1 5"}} {
			answer, _, err := service.Handle(context.Background(), entry.New().Set("n", entry.Int(request.n)))
			same(t, answer.String("body"), request.answer)
			same(t, err != nil, request.answer == "")
			same(t, f.column("select n from t order by n"), request.rows)
		}
		same(t, service.Close(), nil)
	})
}

type panickingWriter struct{}

func (panickingWriter) Write([]byte) (int, error) { panic("boom") }

func TestAPanicAfterTheFeedIsNotBlamedOnIt(t *testing.T) {
	boom := hooks.Func(func(context.Context, *hooks.Scope) error { panic("boom") })
	write := &assemblyline.Add{Connector: fileconn.Config{Writer: panickingWriter{}, Parser: csvparser.Config{}}}
	for want, line := range map[string]*assemblyline.Line{
		"panic: boom":               {Hooks: hooks.Set{hooks.Epilog: boom}},
		"the writer panicked: boom": {Flow: []assemblyline.Step{write}},
	} {
		line.Feed = []assemblyline.Iterator{{Name: "People", Connector: memconn.Config{Entries: numbered(3)}}}
		_, err := line.Run(t.Context(), assemblyline.Options{})
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "People") {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
