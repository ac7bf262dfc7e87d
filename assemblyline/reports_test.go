package assemblyline_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/loopline/loopline/assemblyline"
	"github.com/loopline/loopline/assemblyline/report"
)

func TestRowsThatFailOnThreadsAfterTheReadingShareOneReport(t *testing.T) {
	f := newFolder(t)
	rows := "id\n"
	for id := range 60 {
		rows += fmt.Sprintln(id)
	}
	f.write("in.csv", rows)
	f.run(`
errors: {max: -1, report: refused}
commit: {every: 1}
feed: {name: Rows, iterate: {type: file, filePath: in.csv}, delta: {key: id}}
flow: [{flowControl: {threads: 3}}, {validate: {id: {matches: '[02468]$'}}}]`).is(report.Partial, "")
	same(t, strings.Count(f.read("refused/in.csv"), "\n"), 31)
	same(t, f.read("refused/in-1.csv"), "missing")
}

func TestAReportHasItsCellsAsTheyWereWritten(t *testing.T) {
	for _, keys := range []string{"", ", group: {by: id}", ", group: {by: id}, map: {id: conn.id}"} {
		f := newFolder(t)
		f.write("in.csv", "id;note;tags\n1;n/a;a|b\n")
		f.run(`
errors: {max: -1, report: refused}
feed: {iterate: {type: file, filePath: in.csv, parser: {type: csv, nulls: [n/a], separator: "|"}}`+keys+`}
flow: [{validate: {id: {matches: x}}}]`).is(report.Partial, "")
		same(t, f.read("refused/in.csv"), "id;note;tags;line;error\n"+`1;n/a;a|b;2;"id: ""1"" does not match x"`+"\n")
	}
}

func TestAReportThatIsSentBackDeletesNobody(t *testing.T) {
	for name, keys := range map[string][2]string{"prune": {"", "update: %s, prune: true"}, "delta": {"delta: {key: id, store: work.name}", "delta: %s"}} {
		t.Run(name, func(t *testing.T) {
			f := newFolder(t)
			line := `
errors: {max: -1, report: refused}
feed: {iterate: {type: directory, path: in}}
flow:
  - name: Rows
    loop: {type: file}
    params: {filePath: work.path}
    continueOnError: true
    ` + keys[0] + `
    do:
      - validate: {n: {as: int}}
      - {link: {id: work.id}, map: {n: work.n}, ` + fmt.Sprintf(keys[1], `{type: sql, url: "${DB}", table: people, create: true}`) + `}`
			people := func() string { return f.column("select id || n from people order by id") }
			f.write("in/people.csv", "id,n\na,1\nb,many\nc,3\n")
			f.run(line).is(report.Partial, "")
			f.write("in/people.csv", strings.Replace(f.read("refused/people.csv"), "many", "2", 1))
			f.run(line).is(report.Partial, "").says("in/people.csv has the columns line and error")
			same(t, people(), "a1 b2 c3")
			f.write("in/people.csv", "id,n\na,1\nb,2\n")
			f.run(line).is(report.Succeeded, "")
			same(t, people(), "a1 b2")
		})
	}
}

func TestAGroupsRejectCanBeTriedAgain(t *testing.T) {
	f := newFolder(t)
	f.write("in.csv", "k,n\na,1\nb,2\na,3\n")
	const line = `
errors: {max: -1, rejects: rejects.jsonl}
feed: {iterate: {type: file, %s}, map: {key: conn.k, n: conn.n * 10}, group: {by: key}}
flow: [{script: 'if (work.key == "%s") throw "no"; console.log(work.rows.map(row => row.n).join("+"))'}]`
	f.run(fmt.Sprintf(line, "filePath: in.csv", "a")).is(report.Partial, "20")
	same(t, strings.Contains(f.read("rejects.jsonl"), `"entry":{"key":"a","rows":[{"k":"a","n":"1"},{"k":"a","n":"3"}]}`), true)
	f.run(fmt.Sprintf(line, "filePath: rejects.jsonl, parser: {type: jsonl, record: entry.rows}", "")).is(report.Succeeded, "10+30")
	same(t, f.read("rejects.jsonl"), "")
}

func TestADryRunRefusesASecondEntryForASingleDocument(t *testing.T) {
	for _, dry := range []bool{true, false} {
		f := newFolder(t)
		f.write("in.csv", "id,ok\na,no\na,yes\nb,yes\na,yes\n")
		r := f.runWith(context.Background(), `
errors: {max: -1}
feed: {iterate: {type: file, filePath: in.csv}}
flow:
  - add: {type: file, parser: {type: json, single: true}}
    params: {filePath: work.id + ".json"}
  - validate: {ok: {oneOf: ["yes"]}}`, assemblyline.Options{DryRun: dry})
		r.is(report.Partial, "").says("in.csv:5: the document is a single entry")
		same(t, r.Failed, 2)
	}
}

func TestAFileThatCannotBeUnpackedIsNamedOnce(t *testing.T) {
	f := newFolder(t)
	f.write("in/a.zip", "no zip")
	for _, line := range []string{
		"feed: {iterate: {type: file, filePath: in/a.zip}}\nflow: []",
		"feed: {iterate: {type: directory, path: in}}\nflow: [{loop: {type: file}, params: {filePath: work.path}, do: [skipEntry]}]",
	} {
		same(t, strings.Count(f.run(line).says("in/a.zip: the name ends in .zip").Error, "a.zip"), 1)
	}
}
