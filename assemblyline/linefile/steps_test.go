package linefile_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/loopline/loopline/assemblyline"
	"github.com/loopline/loopline/assemblyline/linefile"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/connector/fileconn"
	"github.com/loopline/loopline/entry"
)

func mustLoad(t *testing.T, files ...string) *linefile.File {
	t.Helper()
	file, faults := load(t, nil, files...)
	if file == nil {
		t.Fatal(faults)
	}
	return file
}

func TestEachInlineTableIsItsOwn(t *testing.T) {
	result, err := mustLoad(t, "a.yaml", `
connectors: {shared: {type: memory}}
flow:
  - {add: {type: memory}, map: {a: 1}}
  - {add: shared, map: {a: 1}}
  - {name: Other, loop: {type: memory}, do: []}
  - {name: Empty, loop: {type: memory, entries: []}, do: []}
  - {name: Called, line: b.yaml}
  - {name: Shared, loop: shared, do: []}
`, "b.yaml", "flow: [{name: Other, loop: {type: memory}, do: []}]").Line.Run(t.Context(), assemblyline.Options{})
	if err != nil {
		t.Fatal(err)
	}
	for step, want := range map[string]int{"Other": 0, "Empty": 0, "Called/Other": 0, "Shared": 1} {
		if got := result.Step(step).Iterations; got != want {
			t.Errorf("%s read %d entries, want %d", step, got, want)
		}
	}
}

func TestCallDepth(t *testing.T) {
	chain := func(calls int) (files []string) {
		for i := range calls {
			files = append(files, fmt.Sprintf("%d.yaml", i), fmt.Sprintf("flow: [{line: %d.yaml}]", i+1))
		}
		return append(files, fmt.Sprintf("%d.yaml", calls), "flow: []")
	}
	mustLoad(t, chain(16)...)
	if _, got := load(t, nil, chain(17)...); got != "16.yaml:1:15: lines call each other more than 16 deep" {
		t.Error(got)
	}
}

func TestRequestAndRespond(t *testing.T) {
	file := mustLoad(t, "a.yaml", `
feed: {request: {method: put, path: /people, token: "${HOME}"}}
flow:
  - respond: {status: 201, headers: {Location: '"/people/" + work.id'}, body: {id: {from: work.id, as: int}}}
`)
	if want := (linefile.Request{Method: "PUT", Path: "/people", Token: "from ${env}"}); *file.Request != want {
		t.Errorf("the request is %+v", file.Request)
	}
	service, err := file.Line.Serve(assemblyline.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer service.Close()
	answer, _, err := service.Handle(t.Context(), entry.New().Set("id", entry.Text("7")))
	if got := entry.Nested(answer).String(); err != nil || got != `{"status":201,"headers.Location":"/people/7","body.id":7}` {
		t.Errorf("the answer is %s, %v", got, err)
	}
}

func TestMove(t *testing.T) {
	for ending, moved := range map[string]bool{"": true, ", {script: throw new Error()}": false} {
		line := mustLoad(t, "a.yaml", `flow: [{move: {from: '"a.txt"', to: '"out/b.txt"'}}`+ending+"]", "a.txt", "text").Line
		_, err := line.Run(t.Context(), assemblyline.Options{})
		_, fromErr := os.Stat(filepath.Join(line.Dir, "a.txt"))
		text, _ := os.ReadFile(filepath.Join(line.Dir, "out", "b.txt"))
		if (err == nil) != moved || (fromErr != nil) != moved || (string(text) == "text") != moved {
			t.Errorf("with %q: the run gives %v, the old file %v, and the new one has %q", ending, err, fromErr, text)
		}
	}
}

func TestPlaceholders(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.yaml")
	registry := linefile.Registry{Connectors: map[string]connector.Connector{"file": fileconn.Config{}}}
	load := func(more string) (*linefile.File, error) {
		text := `{vars: {a: "${NOPE}/${file:nope}/${NOPE:-c}"}, connectors: {f: {type: file, filePath: "${a}"}}, flow: [{add: f}]` + more + "}"
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		return registry.Load(path, linefile.Options{Placeholders: true})
	}
	file, err := load("")
	if err != nil {
		t.Fatal(err)
	}
	step := file.Line.Flow[0].(*assemblyline.Add)
	if got := file.Line.Vars["a"].String(); got != "${NOPE}/${file:nope}/c" || file.Connectors["f"].(fileconn.Config).FilePath != "" || file.Line.FromFile.Uses[&step.Connector] != "f" {
		t.Errorf("the variable is %q in %+v", got, file)
	}
	if _, err := load(", feed: {iterate: {use: f, filepth: a}}"); err == nil || !strings.Contains(err.Error(), "filepth") {
		t.Errorf("a real fault gives %v", err)
	}
}
