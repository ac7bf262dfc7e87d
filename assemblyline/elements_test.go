package assemblyline_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/loopline/loopline/assemblyline/report"
)

const groupedByK = "feed: {name: Rows, iterate: {type: file, filePath: in.csv}, group: {by: k}%s}\nflow: [%s]"

func TestAListsEntriesMustHaveWhatTheLineReads(t *testing.T) {
	f := newFolder(t)
	f.write("in.csv", "k,amount\na,1\na,2\n")
	const lookup = "{lookup: {type: file, filePath: in.csv}, link: {k: work.k}, into: found%s}, "
	for _, c := range []struct{ feed, flow, prints string }{
		{"", `{script: 'console.log(system.sum(work.rows.map(row => row.%s)))'}`, "3"},
		{"", `{script: 'console.log(work.rows.filter(r => r.k).reduce((all, r) => all + r["%s"], ""))'}`, "12"},
		{"", `{script: 'for (const row of work.rows) console.log(row.%s)'}`, "1|2"},
		{"", `{forEach: work.rows, do: [{set: {n: item.%s}}, {script: console.log(work.n)}]}`, "1|2"},
		{"", `{add: {type: file, filePath: "-", parser: lines}, each: work.rows, map: {n: item.%s}}`, "1|2"},
		{", map: {k: conn.k, amount: conn.k}", `{script: 'console.log(work.rows.map(row => row.%s).join())'}`, "a,a"},
		{"", fmt.Sprintf(lookup, "") + `{script: 'console.log(work.found.map(row => row.%s).join())'}`, "1,2"},
	} {
		f.run(fmt.Sprintf(groupedByK, c.feed, fmt.Sprintf(c.flow, "AMOUNT"))).is(report.Succeeded, c.prints)
		f.run(fmt.Sprintf(groupedByK, c.feed, fmt.Sprintf(c.flow, "amont"))).is(report.Failed, "").says("reads amont", `Did you mean "amount"`)
	}
	for _, flow := range []string{
		`{set: {x: 'work.rows.map(row => row.getString("note") ? row.note : 1)'}}`,
		`{set: {x: {from: 'work.rows.map(row => row.note)', default: none}}}`,
		`{script: 'for (const row of work.rows) row.note = 1'}, {set: {x: 'work.rows.map(row => row.note)'}}`,
		`{set: {x: 'work.rows.map(row => ({note: 1})).map(row => row.note)'}}`,
		`{set: {x: 'work.rows.map(row => [{note: 1}].map(row => row.note))'}}`,
		`{set: {rows: '[{note: 1}]'}}, {set: {x: 'work.rows.map(row => row.note)'}}`,
		`{forEach: work.rows, do: [{forEach: '[{note: 1}]', do: [{set: {x: item.note}}]}]}`,
		fmt.Sprintf(lookup, ", map: {note: conn.k}") + `{set: {x: 'work.found.map(row => row.note)'}}`,
	} {
		f.run(fmt.Sprintf(groupedByK, "", flow)).is(report.Succeeded, "")
	}
}

func TestASumKeepsOneDecimalMarkInAFile(t *testing.T) {
	const total = `{script: 'console.log(String(system.sum(work.rows.map(row => row.n))))'}`
	f := newFolder(t)
	f.write("in.csv", "k;n;weight\na;1,5;0.5\nb;2.500;1.250\n")
	f.run(fmt.Sprintf(groupedByK, "", total)).is(report.Succeeded, "1.5|2500")
	f.run(fmt.Sprintf(groupedByK, "", `{set: {n: 'system.sum(work.rows.map(r => r.n))', w: 'system.sum(work.rows.map(r => r.weight))'}},
  {script: 'console.log(work.getString("n"), work.getString("w"))'}`)).is(report.Succeeded, "1.5 0.5|2500 1.250")

	underDelta := fmt.Sprintf(groupedByK, ", delta: {key: k}", total)
	f.run(underDelta).is(report.Succeeded, "1.5|2500")
	f.write("in.csv", "k;n;weight\na;1,5;0.5\nb;3.500;1.250\n")
	f.run(underDelta).is(report.Succeeded, "3500")

	f.write("in.csv", "k;n\nb;2.500\na;1,5\n")
	f.run("errors: {max: -1}\n"+fmt.Sprintf(groupedByK, "", total)).is(report.Failed, "2.5").says("decimal mark is a comma")
}

func TestASumReadsTextByTheFormatOfItsItem(t *testing.T) {
	f := newFolder(t)
	f.write("in.csv", "k;n\na;1.000\na;2.000\nb;1,5\nb;\n")
	f.run(fmt.Sprintf(groupedByK, "", `{set: {n: {from: 'system.sum(work.rows.map(row => row.n))', as: decimal, format: "1.234,5"}}},
  {script: 'console.log(work.getString("n"))'}`)).is(report.Succeeded, "3000|1.5")
}

func TestOneChildThatIsTakenForAListIsNamed(t *testing.T) {
	const line = "feed: {iterate: {type: file, filePath: in.xml}}\nflow: [{script: 'console.log(%s)'}]"
	f := newFolder(t)
	f.write("in.xml", "<all><order><tag>a</tag><Line><n>1</n></Line></order></all>")
	f.run(fmt.Sprintf(line, "work.Line.map(l => l.n)")).is(report.Failed, "").says(`work.Line is no list`, `work.getValues("Line").map`)
	f.run(fmt.Sprintf(line, `work.tag.join("")`)).is(report.Failed, "").says(`work.getValues("tag").join`)
	f.run(fmt.Sprintf(line, `work.getValues("Line").map(l => l.n).join()`)).is(report.Succeeded, "1")
	same(t, strings.Contains(f.run(fmt.Sprintf(line, "work.nothing(), work.Line.toJSON()")).Error, "getValues"), false)
}

func TestARecordThatBreaksAGroupedFeedIsReported(t *testing.T) {
	f := newFolder(t)
	f.write("in.csv", "k,n\na,1\nb,many\n")
	f.run("errors: {max: -1, report: refused}\n"+fmt.Sprintf(groupedByK, ", map: {k: conn.k, n: {from: conn.n, as: int}}", "")).is(report.Failed, "")
	same(t, fmt.Sprintf("%.24s", f.read("refused/in.csv")), "k,n,line,error\nb,many,3,")
}

func TestAFailedMapLeavesTheFileThatParamsName(t *testing.T) {
	for _, parser := range []string{"csv", "{type: json, single: true}"} {
		f := newFolder(t)
		f.write("in.csv", "id,n\nold,many\nnew,many\ngood,1\n")
		f.write("out/old", "delivered")
		f.run(fromFile+`errors: {max: -1}
flow:
  - add: {type: file, parser: `+parser+`}
    params: {filePath: '"out/" + work.id'}
    map: {n: {from: work.n, as: int}}`).is(report.Partial, "")
		same(t, f.read("out/old")+" "+f.read("out/new"), "delivered missing")
		same(t, f.read("out/good") == "missing", false)
	}
}
