package assemblyline_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/loopline/loopline/assemblyline"
	"github.com/loopline/loopline/assemblyline/report"
)

const showGroup = `{script: 'console.log(work.k, work.rows.map(row => row.n).join("+"))'}`

func TestGroups(t *testing.T) {
	const file = "{type: file, filePath: in.csv}"
	for name, line := range map[string]string{
		"a feed":  "feed: {iterate: " + file + ", %s}\nflow: [" + showGroup + "]",
		"a loop":  "flow: [{loop: " + file + ", %s, do: [" + showGroup + "]}]",
		"matches": "flow: [{loop: " + file + ", link: {k: {notEquals: {value: none}}}, %s, do: [" + showGroup + "]}]",
		"threads": "feed: {iterate: " + file + ", %s}\nflow: [{flowControl: {threads: 2, by: '1'}}, " + showGroup + "]",
	} {
		t.Run(name, func(t *testing.T) {
			f := newFolder(t)
			run := func(data, keys string) ran {
				f.write("in.csv", data)
				return f.run("errors: {max: -1}\n" + fmt.Sprintf(strings.Replace(line, "{value: none}", `'"none"'`, 1), keys))
			}
			const mapped = "group: {by: k}, map: {k: conn.k, m: {from: conn.n, as: int}, n: work.m * 2}"
			run("k,n\nb,1\na,2\nb,03\n", "group: {by: k}").is(report.Succeeded, "b 1+03|a 2")
			run("k,n\nb,1\na,2\nb,03\n", mapped).is(report.Succeeded, "b 2+6|a 4")
			run("k,n\nb,1\nb,2\na,3\n", "group: {by: k, sorted: true}").is(report.Succeeded, "b 1+2|a 3")
			run("k,n\n", "group: {by: k}").is(report.Succeeded, "")
			for _, r := range []ran{
				run("k,n\nb,1\na,many\n", mapped).says("in.csv:3", "a group would lack this record"),
				run("k,count\nb,1\n", mapped).says("conn.n cannot be there"),
				run("k,n\nb,1\n", "group: {by: [k, key]}").says("conn.key cannot be there"),
				run("k,n\nb,1\na,2\nb,3\n", "group: {by: k, sorted: true}").says("in.csv:4", "not sorted"),
			} {
				same(t, r.out, "")
				same(t, r.Status == report.Succeeded, false)
			}
		})
	}
}

func TestAGroupThatLacksARecordDeletesNobody(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, f *folder) {
		const line = `
errors: {max: -1}
feed: {name: Rows, iterate: {type: file, filePath: in.csv}, group: {by: k}, delta: {key: k}}
flow:
  - delta: {type: sql, url: "${DB}", table: totals, create: true}
    link: {k: work.k}
    map: {total: {from: system.sum(work.rows.map(row => row.n)), as: text}}`
		held := func() string { return f.column("select k || '=' || total from totals order by k") }
		f.write("in.csv", "k,n\na,0.10\nb,1\na,0.20\n")
		f.run(line).is(report.Succeeded, "")
		same(t, held(), "a=0.30 b=1")
		f.write("in.csv", "k,n\na,0.10\nc,1\na\nc,1\n")
		f.run(line).is(report.Failed, "").says("in.csv:4")
		same(t, held(), "a=0.30 b=1")
		f.write("in.csv", "k,n\na,0.10\nc,1\n")
		f.run(line).is(report.Succeeded, "")
		same(t, held(), "a=0.10 c=1")
	})
}

func TestSum(t *testing.T) {
	for list, want := range map[string]string{
		`[]`: "0", `[0.1, 0.2]`: "0.3", `["1.10", "", null, 2]`: "3.10", `["9007199254740993.15", 1]`: "9007199254740994.15", `["2.500,75", "1.234"]`: "3734.75",
		`["12 boxes"]`: "", `[true]`: "", `[[1]]`: "", `["1,234"]`: "", `"1"`: "", `null`: "",
	} {
		r := newFolder(t).run(`flow: [{add: {type: file, filePath: "-", parser: lines}, map: {sum: 'system.sum(` + list + `)'}}]`)
		if r.out != want || (r.err != nil) != (want == "") {
			t.Errorf("%s: got %q, %v; want %q", list, r.out, r.err, want)
		}
	}
}

func TestLookupInto(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, f *folder) {
		f.exec("create table orders (id int primary key, customer text, amount int)")
		f.exec("insert into orders values (1, 'a', 5), (2, 'b', 6), (3, 'a', 7)")
		f.write("in.csv", "id\na\nb\nc\n")
		f.run(fromFile+`flow:
  - {lookup: {type: sql, url: "${DB}", table: orders}, link: {customer: work.id}, into: orders, map: {n: conn.amount, of: work.id}}
  - script: console.log(JSON.stringify(work))`).is(report.Succeeded,
			`{"id":"a","orders":[{"n":5,"of":"a"},{"n":7,"of":"a"}]}|{"id":"b","orders":[{"n":6,"of":"b"}]}|{"id":"c","orders":[]}`)
	})
}

func TestValidate(t *testing.T) {
	for _, c := range []struct{ rule, good, bad, says string }{
		{"required: true", "0", " ", "required"},
		{"matches: '^a+$'", "aa|", "ab", "does not match"},
		{"oneOf: [007, true]", "007|true|", "7", "none of"},
		{"as: int, oneOf: [7]", "007", "8", "none of"},
		{"as: int, min: 1, max: 9", "1|9|", "10", "more than"},
		{"as: decimal, min: 0.10", "0.1|1e3", "0.099999999999999999999", "less than"},
		{"as: date, format: '%d/%m/%Y', max: 2024-04-03", "03/04/2024", "04/04/2024", "more than"},
		{"as: bool", "yes", "perhaps", "perhaps"},
		{"unique: true", "a|A||", "a", "came first at in.csv:2"},
		{"unique: true, as: decimal", "1.10|11", "1.1", "came first at in.csv:2"},
	} {
		f := newFolder(t)
		f.write("in.csv", "id,v\nx,"+strings.ReplaceAll(c.good, "|", "\nx,")+"\nbad,"+c.bad+"\n")
		r := f.run(fromFile + "errors: {max: -1}\nflow: [{validate: {v: {" + c.rule + "}}}, {script: 'console.log(\"<\" + work.v + \">\")'}]")
		same(t, r.is(report.Partial, "<"+strings.ReplaceAll(c.good, "|", ">|<")+">").says("v: ", c.says).Failed, 1)
	}
}

func TestUniqueHoldsWhenABatchIsReplayed(t *testing.T) {
	f := newPostgresFolder(t)
	f.exec("create table t (id int primary key check (id <> 30))")
	var rows strings.Builder
	for id := range 60 {
		fmt.Fprintln(&rows, id%59)
	}
	f.write("in.csv", "id\n"+rows.String())
	r := f.run(fromFile + `errors: {max: -1}
flow: [{validate: {id: {unique: true}}}, {update: {type: sql, url: "${DB}", table: t}, link: {id: work.id}}]`)
	same(t, r.is(report.Partial, "").says("in.csv:61", "came first at in.csv:2").Failed, 2)
	same(t, f.column("select count(*) from t"), "58")
}

func TestLinesThatCannotGroupOrValidate(t *testing.T) {
	const feed = "feed: {name: Rows, iterate: {type: file, filePath: in.csv}, "
	for line, want := range map[string]string{
		feed + "group: {by: k}, resume: true}":                                    "resume",
		feed + "group: {by: k}, map: {key: conn.k}}":                              `does not set "k"`,
		feed + "group: {by: k, into: K}}":                                         "different names",
		feed + "group: {by: k}, delta: {key: n}}":                                 "compares groups",
		feed + "delta: {key: k}}\nflow: [{validate: {n: {unique: true}}}]":        "must see every entry",
		"flow: [{validate: {n: {min: 1}}}]":                                       "need as",
		"flow: [{validate: {n: {as: int, min: 2, max: 1}}}]":                      "more than max",
		"flow: [{validate: {n: {matches: '('}}}]":                                 "matches",
		"flow: [{validate: {n: {}}}]":                                             "asks for nothing",
		"errors: {rejects: refused.CSV}":                                          "errors.report",
		"feed: {iterate: {type: directory, path: in, moveTo: x}, group: {by: k}}": "moveTo",
	} {
		if _, err := newFolder(t).load(line); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", line, err, want)
		}
	}
}

func TestReport(t *testing.T) {
	f := newFolder(t)
	f.write("in/a.2026.CSV", "id;line;n\n1;x;1\n2;=A1;-5.00 EUR\n3;y\n4;y;2\n5;y;3\n")
	f.write("in/b.jsonl", `{"id": 4, "n": "few"}`+"\n"+`{"id": 5, "n": "many", "tags": ["x"]}`+"\n")
	f.write("in/c.csv", "id,n\n6,1\n")
	const line = `
errors: {max: -1, rejects: rejects.jsonl, report: refused}
feed: {iterate: {type: directory, path: in}}
flow:
  - loop: {type: file}
    params: {filePath: work.path}
    continueOnError: %t
    do: [{script: 'conn.id = "changed"'}, {validate: {n: {matches: '^\d$'}}}]`
	f.runWith(context.Background(), fmt.Sprintf(line, true), assemblyline.Options{DryRun: true})
	same(t, f.read("refused/b.csv"), "missing")

	f.run(fmt.Sprintf(line, true)).is(report.Partial, "")
	first := strings.Split(f.read("refused/a.2026.csv"), "\n")
	same(t, first[0], "id;line;n;_line;error")
	same(t, first[1], `2;'=A1;-5.00 EUR;3;"n: ""-5.00 EUR"" does not match ^\d$"`)
	same(t, strings.HasPrefix(first[2], "3;y;;4;"), true)
	same(t, strings.HasPrefix(f.read("refused/b.csv"), "id,n,tags,line,error\n4,few,,1,"), true)
	same(t, f.read("refused/c.csv"), "missing")

	// A row that fails its whole file is still shown, and the earlier report stays.
	f.run(fmt.Sprintf(line, false)).is(report.Partial, "")
	same(t, f.read("refused/a.2026-1.csv"), first[0]+"\n"+strings.TrimSuffix(first[1], `"`)+`; this failed the whole file, so send all of it again"`+"\n")
	same(t, strings.Contains(f.read("rejects.jsonl"), `"record":{"id":"2","line":"=A1"`), true)
}

func TestAFailedGroupIsReportedAsItsRowsCame(t *testing.T) {
	f := newFolder(t)
	f.write("in.csv", "k,n\na,01\nb,2\na,03\n")
	f.run(`
errors: {max: -1, report: refused}
feed: {iterate: {type: file, filePath: in.csv}, map: {key: conn.k, n: {from: conn.n, as: int}}, group: {by: key}}
flow: [{script: 'if (work.key == "a") throw "no"'}]`).is(report.Partial, "")
	rows := strings.Split(f.read("refused/in.csv"), "\n")
	same(t, len(rows), 4)
	same(t, rows[0]+"|"+rows[1][:7]+"|"+rows[2][:7], "k,n,line,error|a,01,2,|a,03,4,")
}
