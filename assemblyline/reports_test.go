package assemblyline_test

import (
	"archive/zip"
	"context"
	"fmt"
	"io"
	"regexp"
	"slices"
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
	for keys, group := range map[string]string{"": "", ", group: {by: id}": " (group 1)", ", group: {by: id}, map: {id: conn.id}": " (group 1)"} {
		f := newFolder(t)
		f.write("in.csv", "id;note;tags\n1;n/a;a|b\n")
		f.run(`
errors: {max: -1, report: refused}
feed: {iterate: {type: file, filePath: in.csv, parser: {type: csv, nulls: [n/a], separator: "|"}}`+keys+`}
flow: [{validate: {id: {matches: x}}}]`).is(report.Partial, "")
		same(t, f.read("refused/in.csv"), "id;note;tags;line;error\n"+`1;n/a;a|b;2;"id: ""1"" does not match x`+group+"\"\n")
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

func TestAReportWithMoreColumnsIsStillOne(t *testing.T) {
	f := newFolder(t)
	line := reportedLine("loop: {type: file}")
	f.write("in/a.csv", "id,n\na,1\nb,2\n")
	f.run(line).is(report.Succeeded, "")
	f.write("in/a.csv", "id,n,line,comment,error\nb,3,3,mended,no number\n")
	f.run(line).is(report.Partial, "").says("has the columns line and error")
	same(t, f.column("select id || n from people order by id"), "a1 b3")
}

func TestAReportDoesNotReplaceWhatWasMadeFromTheOtherRows(t *testing.T) {
	const total = `map: {total: system.sum(work.rows.map(row => row.n))}`
	for name, c := range map[string]struct {
		step  string
		total func(f *folder, id string) string
	}{
		"document": {
			"{add: {type: file, parser: {type: json, single: true}}, params: {filePath: 'path`out/${work.id}`'}, " + total + "}",
			func(f *folder, id string) string { return regexp.MustCompile(`\d+`).FindString(f.read("out/" + id)) },
		},
		"row": {
			`{update: {type: sql, url: "${DB}", table: totals, create: true}, link: {id: work.id}, ` + total + "}",
			func(f *folder, id string) string { return f.column("select total from totals where id = '" + id + "'") },
		},
	} {
		for place, line := range map[string]string{
			"loop": `flow: [{loop: {type: file, filePath: in.csv}, group: {by: id}, continueOnError: true, do: [%s]}]`,
			"feed": "feed: {iterate: {type: file, filePath: in.csv}, group: {by: id}}\nflow: [%s]",
		} {
			t.Run(name+" in a "+place, func(t *testing.T) {
				f := newFolder(t)
				line := "errors: {max: -1, report: refused}\n" + fmt.Sprintf(line, `{validate: {id: {matches: '^A-\d$'}}}, `+c.step)
				f.write("in.csv", "id,n\nA-1,10\nA1,2\nA-1,30\nA2,5\n")
				f.run(line).is(report.Partial, "")
				f.write("in.csv", strings.NewReplacer("\nA1", "\nA-1", "\nA2", "\nA-2").Replace(f.read("refused/in.csv")))
				f.run(line).is(report.Partial, "").says("is there already")
				same(t, c.total(f, "A-1")+" "+c.total(f, "A-2"), "40 5")
				f.write("in.csv", f.read("refused/in-1.csv"))
				f.run(line).is(report.Partial, "").says("is there already")

				f.write("in.csv", "id,n\nA-1,10\nA1,2\nA-1,many\n")
				f.run(line).is(report.Partial, "")
				f.write("in.csv", strings.NewReplacer("\nA1", "\nA-1", ",many,", ",30,").Replace(f.read("refused/in-3.csv")))
				f.run(line).is(report.Succeeded, "")
				same(t, c.total(f, "A-1"), "42")
			})
		}
	}
}

func TestAReportReplacesAFileOfOneRowAndNoFileOfMany(t *testing.T) {
	f := newFolder(t)
	const line = `
errors: {max: -1, report: refused}
feed: {iterate: {type: file, filePath: in.csv}}
flow: [{validate: {n: {as: int}}}, {add: {type: file, parser: {type: json, single: %t}}, params: {filePath: work.id + ".json"}, map: {n: work.n}}]`
	for _, single := range []bool{false, true} {
		f.write("a.json", "earlier")
		f.write("in.csv", "id,n,line,error\na,2,3,no number\n")
		same(t, f.run(fmt.Sprintf(line, single)).Status == report.Succeeded, single)
		same(t, f.read("a.json") != "earlier", single)
	}
}

func TestAReportDoesNotReplaceACopyOfTheWholeSource(t *testing.T) {
	const line = "errors: {max: -1, report: refused}\nfeed: {iterate: {type: file, filePath: in.csv}}\nflow: [{add: {type: file, filePath: out.csv}, map: {n: {from: work.n, as: int}}}]"
	for _, rows := range []string{"2,3,no number\n", "many,3,no number\n", strings.Repeat("2,3,no number\n", 500)} {
		f := newFolder(t)
		f.write("in.csv", "n,line,error\n"+rows)
		same(t, f.run(line).err, nil)
		f.write("out.csv", "n\n1\n")
		f.run(line).is(report.Failed, "").says("send the whole file")
		same(t, f.read("out.csv"), "n\n1\n")
	}
}

func TestAGroupFromAReportReplacesOnlyWhatIsItsOwn(t *testing.T) {
	const line = "errors: {max: -1, report: refused}\nfeed: {iterate: {type: file, filePath: in.csv}, group: {by: [id, to]}}\nflow: [%s]"
	f := newFolder(t)
	f.write("in.csv", "id,to,line,error\n1,acme,2,\"wrong (group 1, acme) mended \"\n")
	for path, status := range map[string]report.Status{"work.to": report.Partial, "work.to + work.id": report.Succeeded} {
		f.write("acme.jsonl", "earlier")
		f.write("acme1.jsonl", "earlier")
		f.run(fmt.Sprintf(line, `{add: {type: file}, params: {filePath: `+path+` + ".jsonl"}, map: {id: work.id}}`)).is(status, "")
		same(t, f.read("acme.jsonl"), "earlier")
	}
	f.exec("create table customers (id text primary key, last text); insert into customers values ('acme', '1')")
	f.write("in.csv", "id,to,line,error\n2,acme,2,\"wrong (group two, acme)\"\n")
	f.run(fmt.Sprintf(line, `{update: {type: sql, url: "${DB}", table: customers}, link: {id: work.to}, map: {last: work.id}}`)).is(report.Succeeded, "")
	same(t, f.column("select last from customers"), "2")
}

func TestTheReportOnAPartOfAGroupCannotStandInForIt(t *testing.T) {
	f := newFolder(t)
	line := reportedLine(`continueOnError: true, loop: {type: file, member: "*.csv"}, group: {by: [id, n]}`)
	f.write("in/x.zip", zipOf(t, "a.csv", "id,n\na,many\nb,1\n", "b.csv", "id,n\na,many\n"))
	f.run(line).is(report.Partial, "")
	f.write("in/x.zip", zipOf(t, "a.csv", strings.ReplaceAll(f.read("refused/x-a.csv"), "many", "2")))
	f.run(line).is(report.Partial, "").says("this report lacks rows", "send them all in one")
	same(t, f.column("select id from people"), "b")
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

// reportedLine reads in/* with the given keys on its loop, refuses the rows whose n is no number, and stores the others.
func reportedLine(keys string) string {
	return `
errors: {max: -1, report: refused}
feed: {iterate: {type: directory, path: in}}
flow:
  - {params: {filePath: work.path}, ` + keys + `, do: [
      {validate: {n: {as: decimal}}},
      {update: {type: sql, url: "${DB}", table: people, create: true}, link: {id: work.id}, map: {n: work.n}, prune: true}]}`
}

func TestALineReadsItsOwnReport(t *testing.T) {
	for _, c := range []struct{ parser, data, added, want string }{
		{"encoding: windows-1252", "id;n\nM\xfcller;many\nz;1\n", "", "Müller2 z1"},
		{"skipRows: 2", "Title\nDay\nid;n\na;many\nb;many\nc;many\nz;1\n", "", "a2 b2 c2 z1"},
		{"header: false, columns: [id, n]", "a;many\nz;1\n", "", "a2 z1"},
		{"columns: [id, n]", "key;count\na;many\ny;1\nz;1\n", "", "a2 y1 z1"},
		{`footer: '^END;(?P<count>\d+)'`, "id;n\na;many\nz;1\nEND;2\n", "", "a2 z1"},
		{`footer: '^END;(?P<count>\d+)'`, "id;n\na;many\nz;1\nEND;2\n", "END;2;;\n", "a2 z1"},
		{"quote: none", "id;n\n27\";many\nz;1\n", "", `27"2 z1`},
		{`delimiter: "^"`, "id^n\n@ann^many\nz^1\n", "", "@ann2 z1"},
	} {
		t.Run(c.parser, func(t *testing.T) {
			f := newFolder(t)
			line := reportedLine("continueOnError: true, loop: {type: file, parser: {type: csv, " + c.parser + "}}")
			f.write("in/a.csv", c.data)
			f.run(line).is(report.Partial, "")
			f.write("in/a.csv", strings.ReplaceAll(f.read("refused/a.csv"), "many", "2")+c.added)
			f.run(line).says("has the columns line and error")
			same(t, f.read("refused/a-1.csv"), "missing")
			same(t, f.column("select id || n from people order by id"), c.want)
		})
	}
}

func TestTheReportOnAFileThatFailedWholeCannotStandInForIt(t *testing.T) {
	for _, keys := range []string{"", ", continueOnError: true, group: {by: [id, n]}, map: {id: conn.id, n: {as: int}}"} {
		f := newFolder(t)
		line := reportedLine("loop: {type: file}" + keys)
		f.write("in/a.csv", "id,n\na,1\nb,many\n")
		f.run(line).is(report.Partial, "")
		same(t, strings.Count(f.read("refused/a.csv"), "send all of it again"), 1)
		f.write("in/a.csv", strings.ReplaceAll(f.read("refused/a.csv"), "many", "2"))
		f.run(line).is(report.Partial, "").says("in/a.csv:2: this is the report on a file that failed whole")
		f.write("in/a.csv", "id,n\na,1\nb,2\n")
		f.run(line).is(report.Succeeded, "")
	}
}

func TestAReportDoesNotGuessItsDecimalMark(t *testing.T) {
	const line = `
errors: {max: -1, report: refused}
feed: {iterate: {type: file, filePath: in.csv}, map: {n: {as: decimal%s}}%s}
flow: [{script: console.log(work.n)}]`
	for _, group := range []string{"", ", group: {by: n}"} {
		f := newFolder(t)
		f.write("in.csv", "n;line;error\n1.000;3;no id\n")
		f.run(fmt.Sprintf(line, "", group)).says("has two readings")
		f.run(fmt.Sprintf(line, `, format: "1.234,5"`, group)).is(report.Succeeded, "1000")
		f.write("in.csv", "n;line;error\n2,5;2;no id\n1.000;3;no id\n")
		f.run(fmt.Sprintf(line, "", group)).is(report.Succeeded, "2.5|1000")
	}
}

func zipOf(t *testing.T, namesAndTexts ...string) string {
	var data strings.Builder
	archive := zip.NewWriter(&data)
	for pair := range slices.Chunk(namesAndTexts, 2) {
		member, err := archive.Create(pair[0])
		same(t, err, nil)
		_, err = io.WriteString(member, pair[1])
		same(t, err, nil)
	}
	same(t, archive.Close(), nil)
	return data.String()
}

func TestEachMemberOfAZipHasItsOwnHeader(t *testing.T) {
	for _, keys := range []string{"", ", group: {by: [id, n]}"} {
		f := newFolder(t)
		line := reportedLine(`continueOnError: true, loop: {type: file, member: "*.csv"}` + keys)
		f.write("in/x.zip", zipOf(t, "a.csv", "id,n,note\na,1,\nb,x,\n", "b.csv", "n;id\n3;c\nx;d\n"))
		same(t, strings.Contains(f.run(line).log, "x.zip, "), false)
		for name, want := range map[string]string{"a": "id,n,note,line,error\nb,x,,3,", "b": "n;id;line;error\nx;d;3;"} {
			start, _, _ := strings.Cut(f.read("refused/x-"+name+".csv"), `"`)
			same(t, start, want)
		}
		f.write("in/x.zip", zipOf(t, "a.csv", "id,n\na,1\n", "b.csv", "n;id;line;error\n4;d;3;no number\n"))
		f.run(line).says("x.zip[b.csv] has the columns line and error")
		same(t, f.column("select id || n from people order by id"), "a1 c3 d4")
	}
}

func TestARowOfTotalsBelowAReportIsNoEntry(t *testing.T) {
	f := newFolder(t)
	f.write("in/a.csv", "id,n,line,error\na,2,3,bad\nb,4,7,bad\nTotal,6,,\n")
	f.run(reportedLine("continueOnError: true, loop: {type: file}")).says("looks like the totals")
	same(t, f.column("select id from people order by id"), "a b")
}

func TestARowThatFailsSeveralTimesIsReportedOnce(t *testing.T) {
	const inner = `{forEach: 'work.t.split(" ")', continueOnError: true, do: [{script: 'if (item != "ok") throw item'}]},
  {script: 'if (work.id == "3") throw "last"'}`
	const feed = "feed: {iterate: {type: file, filePath: in.csv}%s}\nflow: [%s" + inner + "]"
	const want = "id,t,line,error\n1,a ok b a,2,a; b\n1,a,3,a\n3,c,5,c; last\n"
	const grouped = "id,t,line,error\n1,a ok b a,2,\"a; b (group 1, a ok b a)\"\n1,a,3,\"a (group 1, a)\"\n3,c,5,\"c; last (group 3, c)\"\n"
	for line, want := range map[string]string{
		fmt.Sprintf(feed, "", ""):                                                                    want,
		fmt.Sprintf(feed, ", group: {by: [id, t]}", ""):                                              grouped,
		fmt.Sprintf(feed, "", "{flowControl: {threads: 2, by: '1'}}, "):                              want,
		"flow: [{loop: {type: file, filePath: in.csv}, continueOnError: true, do: [" + inner + "]}]": want,
	} {
		f := newFolder(t)
		f.write("in.csv", "id,t\n1,a ok b a\n1,a\n2,ok\n3,c\n")
		f.run("errors: {max: -1, report: refused}\n"+line).is(report.Partial, "")
		same(t, f.read("refused/in.csv"), want)
	}
	f := newFolder(t)
	f.write("in.json", `[{"id": 1, "t": "a b"}, {"id": 1, "t": "a b"}]`)
	f.run("errors: {report: refused}\nfeed: {iterate: {type: file, filePath: in.json}}\nflow: [" + inner + "]")
	same(t, f.read("refused/in.csv"), "id,t,line,error\n1,a b,1,a; b\n1,a b,1,a; b\n")
}

func TestAReportRepeatsAColumnAsItsSourceDoes(t *testing.T) {
	f := newFolder(t)
	f.write("in.csv", "id,mail,mail,n\n1,a,b,x\n2,c,,y\n")
	f.run("errors: {max: -1, report: refused}\n"+fromFile+`flow: [{script: 'throw "no"'}]`).is(report.Partial, "")
	same(t, f.read("refused/in.csv"), "id,mail,mail,n,line,error\n1,a,b,x,2,no\n2,c,,y,3,no\n")
}

func TestColumnsTellsAnOrdinaryFileFromAReport(t *testing.T) {
	f := newFolder(t)
	line := reportedLine("loop: {type: file, parser: {type: csv, columns: [id, n, at, fault]}}")
	f.write("in/a.csv", "id,n,line,error\n'=a,1,7,none\nb,2,8,none\nc,3,9,none\n")
	f.run(line).is(report.Succeeded, "")
	f.write("in/a.csv", "id,n,line,error\n'=a,1,7,none\nb,2,8,none\n")
	f.run(reportedLine("loop: {type: file}")).is(report.Partial, "").says("rename them with the parser's columns")
	f.run(line).is(report.Succeeded, "")
	same(t, f.column("select id from people order by id"), "'=a b")
}
