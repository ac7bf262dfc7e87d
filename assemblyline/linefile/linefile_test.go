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
	"github.com/loopline/loopline/connector/memconn"
	"github.com/loopline/loopline/parsers"
	"github.com/loopline/loopline/parsers/csvparser"
)

// load reads the first of the files, which alternate name and text.
func load(t *testing.T, set map[string]string, files ...string) (*linefile.File, string) {
	t.Helper()
	dir := t.TempDir()
	for i := 0; i < len(files); i += 2 {
		if err := os.WriteFile(filepath.Join(dir, files[i]), []byte(files[i+1]), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	registry := linefile.Registry{
		Connectors: map[string]connector.Connector{
			"memory": memconn.Config{}, "file": fileconn.Config{ByExtension: map[string]parsers.Parser{".csv": csvparser.Config{}}},
		},
		Parsers: map[string]parsers.Parser{"csv": csvparser.Config{}},
	}
	env := func(name string) (string, bool) { return "from ${env}", name == "HOME" }
	file, err := registry.Load(filepath.Join(dir, files[0]), linefile.Options{Set: set, LookupEnv: env})
	if err != nil {
		return nil, strings.ReplaceAll(err.Error(), dir+string(filepath.Separator), "")
	}
	return file, ""
}

// wrongLines pairs a file with its faults: for each, its place and a part of its message.
var wrongLines = [][]string{
	{"# nothing\n", "1:1 empty"},
	{"- a", "1:1 not a list"},
	{"flow:\r  - comit", `2:5 "commit"`},
	{"flow: [{set: {a: work.b ?? 1}}]", "1:1 one of , : ?"},
	{"flow:\n\t- commit", "2:1 tab"},
	{"name:\u00a0a\nflow: [commit]", "1:6 no-break"},
	{"flow: []\nflow: []", "2:1 twice"},
	{"flow: []\n---\nflow: []", "3:1 second"},
	{"name: caf\xe9", "1:1 UTF-8"},
	{"name: &a [*a]", "1: holds itself"},
	{"\ufeffflw: []\r\nerrors: {max: -2}\r\n", `1:1 "flow"`, "2:15 -1 or more"},
	{"schedule: CRON_TZ=UTC", "1:11 five fields"},
	{"inputs: [nme]\nvars: {name: a}", `1:10 "name"`},
	{"flow:\n  - if: !work.a", "2:9 '!work.a'"},
	{"flow:\n  - if: ! work.a", "2:9 '! work.a'"},
	{"flow:\n  - if: !(work.a && work.b)", "2:9 '!(work.a && work.b)'"},
	{"flow:\n  - set:\n      a: work.a ? 1 : 2\n      b: \"Dr \" + work.b\n  - comit", "3:10 'work.a ? 1 : 2'", `4:10 '"Dr " + work.b'`, `5:5 "commit"`},
	{"flow:\n  - script: f(\"a #b\")", "2: comment"},
	{"flow:\n  - set: {a: [work.a, 1]}", "2:15 quotes"},
	{"flow:\n  - set: {a: 'work.a', b: f(0, 2)}", "2: comma", "2:32 comma"},
	{"flow:\n  - set:\n      a:\n", "3: needs an expression"},
	{"flow:\n  - set: {a: 555-1234, b: '2024-01-02', c: 3/4/2021, d: '0044', e: '+49'}", `2:14 '"555-1234"'`, "2: 2024-01-02", "2: 3/4/2021", "2: 0044", "2: +49"},
	{"flow:\n  - set: {a: 5 - 1, b: 1/3, c: 0044, d: 2024-01-02, e: '0', f: '-1', g: '0.5'}\n  - comit", `3:5 "commit"`},
	{"flow:\n  - if: work.a = 1\n    then: [commit]", "2:9 write =="},
	{"flow:\n  - set:\n      a: work.a == 1 and work.b\n      b: work.Staff No", "3: &&", `4: 'work["Staff No"]'`},
	{"flow:\n  - add: {type: file, filePath: a.csv}\n    params: {parser: {delimiter: work.a}}", "3:22 parser.delimiter"},
	{"feed:\n  iterate: {type: file, filePath: ${A}}", "2:3 quote each value"},
	{"flow:\n  - script: |\n      let a = 1\n      a +* 2\n", "4:10 JavaScript"},
	{"feed:\n  iterate: {type: file, filepth: a.csv}", `2:25 "filePath"`},
	{"feed:\n  iterate: {type: file, filepath: a.csv}", `2:25 "filePath"`},
	{"flow:\n  - add: {type: file, filePath: a.csv}\n    params: {filepath: work.a}", `3:14 "filePath"`},
	{"feed:\n  iterate: {type: file, filePath: '${NOPE}'}", "2:35 ${NOPE} is not set"},
	{"feed:\n  iterate: {type: file}", "2:3 missing setting"},
	{"feed:\n  iterate: {type: fil}", `2:19 "file"`},
	{"connectors:\n  a: {type: file, parser: {type: csv, delimiter: abc}}", "2:39 delimiter"},
	{"connectors:\n  a: {type: file, filePath: a, parser: {type: csv, skipRows: -1}}\nflow:\n  - add: a\n  - add: {use: a}", "2:52 skipRows"},
	{"feed:\n  iterate: {type: file, filePath: '${NOPE}', parser: {header: false}}", "2:35 ${NOPE} is not set"},
	{"connectors: {a: {type: file, filePath: a.csv}}\nflow: [{call: a}]", "2:9 file connector cannot"},
	{"connectors: {a: {use: a}}", "1:23 uses itself"},
	{"flow:\n  - updte: {type: memory}\n    lnk: {a: 1}", `2:5 "update"`, `3:5 "link"`},
	{"flow:\n  - script: a()\n    set: {}", "3:5 one verb"},
	{"flow:\n  - lookup: {type: memory}\n    link: {a: {les: 1}}\n    hooks: {onNoMach: skip()}", `3: "less"`, `4:13 "onNoMatch"`},
	{"flow:\n  - set:\n      a: {from: work.a, as: itn}", `3:25 "itn"`},
	{"flow:\n  - switch: work.a\n    cases:\n      007: [{exitBranch: X}]", "4:14 X"},
	{"hooks: {prolog: ignoreEntry}", "1:17 system.ignoreEntry()"},
	{"flow: [{line: a.yaml}]", "1:15 a.yaml -> a.yaml"},
	{"flow: [{line: b.yaml}]", "1:15 cannot read b.yaml"},
	{"feed:\n  request: {method: GT, path: x, token: ''}", `2:21 "GET"`, "2:31 start with /", "2:41 empty"},
	{"feed:\n  request: {}\n  name: A", `2:3 needs "path"`, `3:3 unknown key "name"`},
	{"flow:\n  - move: {from: work.a}", `2:5 needs "to"`},
	{"feed: {request: {path: /}}\nflow:\n  - respond: {stats: 1, body: {'*': true}}", `3:15 "status"`, "3:31 body: work"},
}

func TestFaults(t *testing.T) {
	for _, test := range wrongLines {
		_, text := load(t, nil, "a.yaml", test[0])
		got := strings.Split(text, "\n")
		ok := len(got) == len(test)-1
		for i := 0; ok && i < len(got); i++ {
			place, part, _ := strings.Cut(test[i+1], " ")
			ok = strings.HasPrefix(got[i], "a.yaml:"+place) && strings.Contains(got[i], part)
		}
		if !ok {
			t.Errorf("%q\ngives %s\nwant %q", test[0], text, test[1:])
		}
	}
}

func TestFaultsInOtherFiles(t *testing.T) {
	_, got := load(t, nil, "a.yaml", "scripts: [c.js]\nflow: [{line: b.yaml}]", "b.yaml", "flow:\n  - add: {type: file}", "c.js", "\nlet = = 1")
	if !strings.Contains(got, "b.yaml:2:5: missing setting") || !strings.Contains(got, "c.js:2:") {
		t.Error(got)
	}
}

func TestExpansionIsBounded(t *testing.T) {
	anchors, variables := "vars:\n  a0: &a0 [x, x]\n", "vars:\n  a0: xx\n"
	for i := range 40 {
		anchors += fmt.Sprintf("  a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
		variables += fmt.Sprintf("  a%d: ${a%d}${a%[2]d}\n", i+1, i)
	}
	for _, text := range []string{anchors, variables} {
		if _, got := load(t, nil, "a.yaml", text); !strings.Contains(got, "too large") || strings.Contains(got, "\n") {
			t.Error(got)
		}
	}
}

func TestValues(t *testing.T) {
	file, faults := load(t, map[string]string{"n": "08", "list": "a, 007", "secret": "${HOME}"}, "people.yaml", `
schedule: 30 2 * * *
vars:
  exact: [007, 1.10, 92233720368547758070, 0x10, 2021-03-25, true]
  path: ${dir}/${NOPE:-${n}}$${x}.csv
  dir: ${HOME}
  n: 1
  list: []
  secret: ${NOPE}
  token: ${file:token}
connectors:
  base: &base {type: file, filePath: "${path}"}
  other: {<<: *base, parser.delimiter: ";"}
flow:
  - {add: {use: other, parser: {header: false}}}
  - {while: "true", limit: 0, do: [exitFlow]}
`, "token", "abc\n")
	if file == nil {
		t.Fatal(faults)
	}
	const path = "from ${env}/8${x}.csv"
	for name, want := range map[string]string{
		"exact": `["007",1.10,92233720368547758070,"0x10","2021-03-25",true]`, "path": path, "list": `["a","007"]`, "secret": "${HOME}", "token": "abc",
	} {
		if got := file.Line.Vars[name].String(); got != want {
			t.Errorf("%s is %s, want %s", name, got, want)
		}
	}
	target := file.Line.Flow[0].(*assemblyline.Add).Connector.(fileconn.Config)
	if csv := target.Parser.(csvparser.Config); target.FilePath != path || csv.Delimiter != ";" || !csv.NoHeader {
		t.Errorf("the connector is %+v", target)
	}
	if file.Line.Name != "people" || file.Schedule != "CRON_TZ=UTC 30 2 * * *" || file.Line.Flow[1].(*assemblyline.While).Limit != -1 {
		t.Errorf("the file is %+v", file)
	}
}

func FuzzLoad(f *testing.F) {
	for _, test := range wrongLines {
		f.Add(test[0])
	}
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(text, "/") {
			t.Skip("it could name a file outside the test's folder")
		}
		if file, faults := load(t, nil, "a.yaml", text); file == nil && faults == "" {
			t.Error("neither a line nor a fault")
		}
	})
}
