package assemblyline_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/loopline/loopline/assemblyline"
	"github.com/loopline/loopline/assemblyline/report"
	"github.com/loopline/loopline/internal/testservers"
)

func TestTheRowsOfAFailedCycleOrIterationAreLeftOut(t *testing.T) {
	for _, appends := range []bool{false, true} {
		for _, threads := range []int{1, 2} {
			f := newFolder(t)
			ran := f.run(three+fmt.Sprintf(`errors: {max: 1}
connectors: {out: {type: file, filePath: out.txt, parser: lines, append: %v}}
flow:
  - flowControl: {threads: %d, by: 1}
  - {name: Head, add: out, map: {line: '"head " + work.n'}}
  - forEach: [a, b]
    continueOnError: true
    do:
      - {name: Item, add: out, map: {line: item + work.n}}
      - script: if (item == "a") throw 1
  - lookup: {type: memory, entries: [{n: 1}, {n: 3}]}
    link: {n: work.n}
    hooks: {onError: [{add: out, map: {line: '"sorry " + work.n'}}, {script: throw 2}]}
  - {if: work.n == 3, then: [skipEntry]}`, appends, threads)).is(report.Partial, "")
			same(t, f.read("out.txt"), "head 1\nb1\nsorry 2\nhead 3\nb3\n")
			same(t, fmt.Sprint(ran.Step("Head").Added, ran.Step("Item").Added), "2 2")
		}
	}
}

func TestARowStaysAfterAChangeThatCannotBeUndone(t *testing.T) {
	d, f := testservers.OpenLDAP(t), newFolder(t)
	f.write("in.csv", "id,v\nal,1\nrefused,0\nbo,1\n")
	f.run(ldapLine(d, d.Address(), fromFile+`errors: {max: 2}
flow:
  - {add: {type: file, filePath: passwords.csv}, map: {id: work.id}}
  - `+ldapUpdate(d)+`
  - script: if (work.id == "bo") throw 1`)).is(report.Partial, "")
	same(t, f.read("passwords.csv"), "id\nal\nbo\n")
}

func TestADroppedFileHasNoAdds(t *testing.T) {
	f := newFolder(t)
	ran := f.run(three+"flow: [{name: Out, add: {type: file, filePath: out.csv}}, {script: if (work.n == 3) throw 1}]").is(report.Failed, "")
	same(t, fmt.Sprint(ran.Step("Out").Added, f.read("out.csv")), "0missing")
}

func TestALimitDoesNotCutDownTheFileThatItReads(t *testing.T) {
	f := newFolder(t)
	f.write("in.csv", people(3))
	line := fromFile + "flow: [{add: {type: file, filePath: %s}}]"
	f.runWith(t.Context(), fmt.Sprintf(line, "./in.csv"), assemblyline.Options{Limit: 1}).is(report.Failed, "").says("--limit")
	f.runWith(t.Context(), fmt.Sprintf(line, "out.csv"), assemblyline.Options{Limit: 1}).is(report.Succeeded, "")
	f.run(fmt.Sprintf(line, "in.csv")).is(report.Succeeded, "")
	same(t, f.read("in.csv")+f.read("out.csv"), people(3)+people(1))
}

func TestCallsAndMovesAreChanges(t *testing.T) {
	f := newFolder(t)
	f.exec("create table t (id int)")
	f.write("a.txt", "a")
	line := `flow:
  - {name: Write, call: {type: sql, url: "${DB}", query: insert into t values (1)}, map: {}}
  - {name: Read, call: {type: sql, url: "${DB}", query: select 1, readOnly: true}, map: {}}
  - {name: Move, move: {from: "'a.txt'", to: "'b.txt'"}}`
	for _, dry := range []bool{true, false} {
		var seen []string
		watch := report.Watch{Change: func(c report.Change) { seen = append(seen, string(c.Operation)) }}
		ran := f.runWith(t.Context(), line, assemblyline.Options{DryRun: dry, Watch: watch}).is(report.Succeeded, "")
		same(t, fmt.Sprint(ran.Changes(), ran.Step("Write").Called, ran.Step("Move").Moved, seen), "2 1 1 [call move]")
	}
	same(t, f.read("b.txt")+f.column("select count(*) from t"), "a1")
	same(t, f.run(`flow: [{move: {from: "'b.txt'", to: "'line.yaml/b.txt'"}}]`).is(report.Failed, "").Changes(), 0)
}

func TestTheCheckRefusesWhatWouldLoseEntries(t *testing.T) {
	const (
		inbox  = "feed: {iterate: {type: directory, path: in, moveTo: done}}\n"
		rows   = "flow: [{forEach: [1], continueOnError: true, do: [continueLoop]}]\n"
		split  = "vars: {n: 0}\n" + three + "flow: [{script: '%s = 1'}, {flowControl: {threads: 2}}, {set: {m: %[1]s}}]"
		toFile = inbox + "flow: [{add: {type: file, filePath: %s}}]"
	)
	for line, want := range map[string]string{
		inbox + rows: "rejects",
		inbox + rows + "errors: {rejects: r.jsonl}": "",
		three + rows:                                  "",
		fmt.Sprintf(toFile, "out.csv"):                "append",
		fmt.Sprintf(toFile, "out.csv, append: false"): "",
		fmt.Sprintf(toFile, "'-', parser: csv"):       "",
		fmt.Sprintf(split, "vars.n"):                  "vars.n",
		fmt.Sprintf(split, "work.n"):                  "",
	} {
		if _, err := newFolder(t).load(line); (err == nil) != (want == "") || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q for\n%s", err, want, line)
		}
	}
}

func TestARetryDoesNotMultiplyItsRejects(t *testing.T) {
	f := newFolder(t)
	f.write("rejects.jsonl", `{"step":"x","error":"e","source":"in.csv:2","entry":{"n":1}}`+"\n")
	f.run(`errors: {rejects: rejects.jsonl}
feed: {iterate: {type: file, filePath: rejects.jsonl, parser: {type: jsonl, record: entry}}}
flow: [{forEach: [a, b], continueOnError: true, do: [{script: throw 1}]}]`).is(report.Partial, "")
	same(t, strings.Count(f.read("rejects.jsonl"), `"entry":{"n":1}`), 1)
}
