package assemblyline_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/loopline/loopline/assemblyline"
	"github.com/loopline/loopline/assemblyline/report"
)

const saveID = `{add: {type: sql, url: "${DB}", table: log, create: true}, map: {id: work.id}}, commit, `

func TestAMissingColumnFailsBeforeTheFirstWrite(t *testing.T) {
	for _, step := range []string{
		`{set: {a: 'work.id + work.mial'}}`,
		`{set: {a: 'work.mial ?? work.mail'}}`,
		`{set: {a: 'work.mial?.trim() || "none"'}}`,
		`{set: {mial: {from: work.mial, as: text}}}`,
		`{if: work.mial != "x", then: [exitFlow]}`,
		`{if: work.id == "never", then: [{set: {a: work.mial}}]}`,
		`{switch: work.mial, cases: {a: [exitFlow]}}`,
		`{script: "// work.mial = 1\nconsole.log(work.mial)"}`,
		`{script: 'if (work.mial) work.mial = work.mial.trim()'}`,
		`{script: 'const {mial} = work'}`,
		`{script: 'console.log(JSON.stringify(work), work["mial"])'}`,
		`{script: 'console.log(label(work), work.mial)'}`,
		`{script: console.log(conn.mial)}`,
		`{set: {a: work.mial}}, {set: {mial: {value: late}}}`,
		`{if: work.id == "1", then: [{set: {mial: {value: x}}}], else: [{set: {a: work.mial}}]}`,
		`{loop: {type: file}, params: {filePath: work.mial}, do: [exitFlow]}`,
		`{lookup: {type: memory}, link: {id: '"E" + work.mial'}}`,
		`{loop: {type: memory, entries: [{mial: x}]}, do: [exitBranch]}, {set: {a: work.mial}}`,
		`{add: {type: memory}, hooks: {afterAdd: console.log(work.mial)}}`,
	} {
		t.Run(step, func(t *testing.T) {
			f := newFolder(t)
			f.exec("create table log (id text)")
			f.write("in.csv", "id,mail\n1,a@example.com\n")
			f.write("lib.js", `function label(e) { return e.id }`)
			f.run("scripts: lib.js\nerrors: {max: -1}\n"+fromFile+"flow: ["+saveID+step+"]").is(report.Failed, "").
				says(".mial cannot be there", `Did you mean "mail"?`, "Found: id, mail", "default")
			same(t, f.column("select count(*) from log"), "0")
		})
	}
}

func TestANameThatMayBeThereIsRead(t *testing.T) {
	const show = `, {script: 'console.log(work.nick ?? "none")'}`
	for step, want := range map[string]string{
		`{set: {nick: {from: work.nick, default: null}}}` + show:                               "none",
		`{set: {nick: {from: 'work.nick?.trim()', default: x}}}` + show:                        "x",
		`{script: 'if (work.id == "2") work.nick = "x"'}` + show:                               "none",
		`{script: 'work.setAttribute("nick", "x")'}` + show:                                    "x",
		`{script: 'work["ni" + "ck"] = "x"'}` + show:                                           "x",
		`{script: 'work.merge({nick: "x"})'}` + show:                                           "x",
		`{script: 'Object.assign(work, {nick: "x"})'}` + show:                                  "x",
		`{script: 'const w = work; w.nick = "x"'}` + show:                                      "x",
		`{script: name(work)}` + show:                                                          "x",
		`{script: nameWork()}` + show:                                                          "x",
		`{if: work.id == "2", then: [{set: {nick: {value: x}}}]}` + show:                       "none",
		`{lookup: {type: memory, entries: [{id: "1", nick: x}]}, link: {id: work.id}}` + show:  "x",
		`{script: 'if (work.getString("nick")) console.log(work.nick)'}`:                       "",
		`{if: '"nick" in work', then: [{set: {a: work.nick}}]}`:                                "",
		`{script: '[{nick: 1}].forEach(work => console.log(work.nick))'}`:                      "1",
		`{forEach: "[1, 2]", do: [{set: {nick: '(work.nick ?? 0) + item'}}]}` + show:           "3",
		`{script: 'for (const n of [1, 2]) work.nick = (work.nick ?? 0) + n'}` + show:          "3",
		`{while: '!work.nick', do: [{set: {nick: {value: x}}}]}` + show:                        "x",
		`{script: 'if (!work.nick) { work.nick = "x"; system.restartEntry() }'}` + show:        "x",
		`{loop: {type: memory, entries: [{nick: x}]}, keep: true, do: [{script: "0"}]}` + show: "x",
	} {
		t.Run(step, func(t *testing.T) {
			f := newFolder(t)
			f.write("in.csv", "id\n1\n")
			f.write("lib.js", `function name(e) { e.nick = "x" } function nameWork() { name(work) }`)
			f.run("scripts: lib.js\n"+fromFile+"flow: ["+step+"]").is(report.Succeeded, want)
		})
	}
}

func TestEachFileOfALoopMustHaveTheColumn(t *testing.T) {
	f := newFolder(t)
	f.write("in/a.csv", "id,mail\n1,a\n")
	f.write("in/b.csv", "id,email\n2,b\n")
	f.run(`
feed: {iterate: {type: directory, path: in}}
flow: [{loop: {type: file}, params: {filePath: work.path}, do: [{script: 'console.log(work.id); if (work.mail) work.mail = "x"'}]}]`).
		is(report.Failed, "1").says("b.csv:2", "work.mail cannot be there")
}

func TestAnotherFeedsColumnFailsOnlyWhenItIsReached(t *testing.T) {
	const feeds = "feed: [{iterate: {type: file, filePath: staff.csv}}, {iterate: {type: file, filePath: temps.csv}}]\nflow: ["
	for _, split := range []string{"", "{flowControl: {threads: 2, by: '1'}}, "} {
		f := newFolder(t)
		f.write("staff.csv", "id,kind\n1,staff\n2,other\n")
		f.write("temps.csv", "id,kind,agency\n3,temp,Paints\n")
		run := func(step string) ran { return f.run(feeds + split + "{script: console.log(work.id)}, " + step + "]") }
		for _, step := range []string{`{if: work.kind == "%s", then: [{set: {a: work.%s}}]}`, `{set: {a: 'work.kind == "%s" ? work.%s : null'}}`} {
			run(fmt.Sprintf(step, "temp", "agency")).is(report.Succeeded, "1|2|3")
			run(fmt.Sprintf(step, "other", "agency")).is(report.Failed, "1|2").says("work.agency cannot be there")
			run(fmt.Sprintf(step, "temp", "agenzy")).is(report.Failed, "").says("work.agenzy cannot be there")
		}
		f.run(feeds+split+saveID+"{set: {a: work.agency}}]").is(report.Failed, "")
		same(t, f.column("select count(*) from sqlite_master where name = 'log'"), "0")
	}
}

func TestCheckRefusesAVariableThatNothingSets(t *testing.T) {
	const reads = "vars: {domain: x}\nflow: [%s{script: console.log(vars.domian)}]"
	f := newFolder(t)
	if _, err := f.load(fmt.Sprintf(reads, "")); err == nil || !strings.Contains(err.Error(), "did you mean vars.domain?") {
		t.Errorf("got %v", err)
	}
	for _, setter := range []string{`{script: vars.domian = 1}, `, `{script: 'vars["dom" + "ian"] = 1'}, `} {
		f.run(fmt.Sprintf(reads, setter)).is(report.Succeeded, "1")
	}
}

// records returns JSON lines with the ids from 1 on, each with the fields that rest gives.
func records(n int, rest func(id int) string) string {
	var text strings.Builder
	for id := 1; id <= n; id++ {
		fmt.Fprintf(&text, `{"id": %d%s}`+"\n", id, rest(id))
	}
	return text.String()
}

func each(fields string) func(int) string { return func(int) string { return fields } }

func TestALostOrEmptiedNameClearsNothing(t *testing.T) {
	const (
		feed   = "feed: {name: Rows, iterate: {type: file, filePath: in.jsonl}"
		target = `: {type: sql, url: "${DB}", table: people}, link: {id: work.id}`
		plain  = "{update" + target + ", map: {mail: work.mail}}"
		count  = 3000 // more than is read ahead anyway
	)
	for name, line := range map[string]string{
		"a reference":    feed + "}\nflow: [" + plain + "]",
		"a feed's map":   feed + ", map: {id: conn.id, address: conn.mail}}\nflow: [{update" + target + ", map: {mail: work.address}}]",
		"an expression":  feed + "}\nflow: [{update" + target + ", map: {mail: 'work.mail?.trim()'}}]",
		"a loop":         "flow: [{loop: {type: file, filePath: in.jsonl}, do: [" + plain + "]}]",
		"threads":        feed + "}\nflow: [{flowControl: {threads: 2}}, " + plain + "]",
		"delta":          feed + ", delta: {key: id}}\nflow: [{delta" + target + ", map: {mail: work.mail}}]",
		"a delta's copy": feed + ", delta: {key: id}}\nflow: [{delta" + target + "}]",
	} {
		t.Run(name, func(t *testing.T) {
			f := newPostgresFolder(t)
			f.exec("create table people (id int primary key, mail text, email text)")
			held := func(want int) {
				t.Helper()
				same(t, f.column("select count(nullif(mail, '')) from people"), fmt.Sprint(want))
			}
			f.write("in.jsonl", records(count, each(`, "mail": "a"`)))
			f.run(line).is(report.Succeeded, "")

			f.write("in.jsonl", records(count, each(`, "email": "a"`)))
			f.run(line).is(report.Failed, "").says("has mail", `Did you mean "email"?`, "default")
			f.write("in.jsonl", records(count, each(`, "mail": ""`)))
			f.run(line).is(report.Failed, "").says("mail is empty in every row", "--allow-deletes")
			held(count)

			// Every record that was read ahead still comes, and in order.
			f.write("in.jsonl", records(count, func(id int) string { return map[int]string{count - 1: `, "mail": "b"`}[id] }))
			f.run(line).is(report.Succeeded, "")
			same(t, f.column("select id from people where mail is not null"), fmt.Sprint(count-1))

			// The last few values may be withdrawn.
			f.write("in.jsonl", records(count, each(`, "mail": null`)))
			f.run(line).is(report.Succeeded, "")
			held(0)
		})
	}
}

func TestAClearThatIsMeantIsMade(t *testing.T) {
	const update = `flow: [{update: {type: sql, url: "${DB}", table: people}, link: {id: work.id}, map: {mail: %s}}]`
	const feed = "feed: {name: Rows, iterate: {type: file, filePath: in.jsonl}%s}\n"
	for name, c := range map[string]struct {
		feed, item, data string
		allow            bool
		left             string
	}{
		"allowed":     {"", "work.mail", records(20, each("")), true, "0"},
		"a default":   {"", "{from: work.mail, default: null}", records(20, each("")), false, "0"},
		"a method":    {"", `work.getString("mail")`, records(20, each("")), false, "0"},
		"one record":  {"", "work.mail", records(1, each("")), false, "19"},
		"ten rows":    {"", "work.mail", records(10, each(`, "mail": null`)), false, "10"},
		"resume":      {", resume: true", "work.mail", records(20, each("")), false, "0"},
		"eleven rows": {"", "work.mail", records(11, each(`, "mail": null`)), false, "20"},
		"a new path":  {"", "work.home.mail", records(2, each(`, "home": {"email": "a"}`)), false, "20"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFolder(t)
			f.exec("create table people as with recursive n(id) as (select 1 union all select id + 1 from n where id < 20) select id, 'a' mail from n")
			f.write("in.jsonl", c.data)
			r := f.runWith(context.Background(), fmt.Sprintf(feed+update, c.feed, c.item), assemblyline.Options{AllowDeletes: c.allow})
			same(t, r.err != nil, c.left == "20")
			same(t, f.column("select count(mail) from people"), c.left)
		})
	}
}

func TestAnXMLFieldThatNoRecordHasClearsNothing(t *testing.T) {
	const line = `
feed: {iterate: {type: file, filePath: in.xml, parser: {type: xml, record: p, fields: {town: home/city, unit: ../@unit}}}}
flow: [{update: {type: sql, url: "${DB}", table: t, create: true}, link: {id: work.id}, map: {town: work.town, unit: work.unit}}]`
	const both = `<all unit="A"><p id="1"><home><city>Oslo</city></home></p><p id="2"><home><city>Rome</city></home></p></all>`
	f := newFolder(t)
	f.write("in.xml", both)
	f.run(line).is(report.Succeeded, "")
	for old, field := range map[string]string{"city": "town", "unit": "unit"} {
		f.write("in.xml", strings.ReplaceAll(both, old, "other"))
		f.run(line).is(report.Failed, "").says("has "+field, "default")
		same(t, f.column("select town || unit from t order by id"), "OsloA RomeA")
	}
	f.write("in.xml", strings.Replace(both, "<city>Oslo</city>", "", 1))
	f.run(line).is(report.Succeeded, "")
	same(t, f.column("select id from t where town is null"), "1")
	f.write("in.xml", `<all unit="A"><p id="1"/><p id="2"><home><city/></home></p></all>`)
	f.run(line).is(report.Succeeded, "")
	same(t, f.column("select count(*) from t where town <> ''"), "0")
}

func TestAFileThatLacksAColumnIsPutAside(t *testing.T) {
	const (
		inbox = `{type: directory, path: in, moveTo: done, moveFailedTo: failed}`
		load  = `{loop: {type: file}, params: {filePath: work.path}, do: [{add: {type: sql, url: "${DB}", table: t}, map: {mail: work.mail}}]}`
	)
	for _, line := range []string{
		"feed: {iterate: " + inbox + "}\nflow: [" + load + "]",
		"feed: {iterate: " + inbox + "}\nflow: [{flowControl: {threads: 2, by: '1'}}, " + load + "]",
		"flow: [{loop: " + inbox + ", do: [" + load + "]}]",
	} {
		f := newFolder(t)
		f.exec("create table t (mail text)")
		f.write("in/a.csv", "id,mail\n1,a\n")
		f.write("in/b.csv", "id,email\n2,b\n")
		f.write("in/c.csv", "id,mail\n3,c\n")
		f.run(line).is(report.Failed, "").says(`Did you mean "email"?`)
		same(t, f.read("failed/b.csv"), "id,email\n2,b\n")
		f.run(line).is(report.Succeeded, "")
		same(t, f.column("select mail from t order by mail"), "a c")
	}

	// A table that lacks a column is no fault of the file.
	f := newFolder(t)
	f.exec("create table t (email text); insert into t values ('a')")
	f.write("in/a.csv", "id\n1\n")
	f.run("feed: {iterate: "+inbox+`}
flow: [{loop: {type: sql, url: "${DB}", table: t}, do: [{set: {to: work.mail}}]}]`).is(report.Failed, "")
	same(t, f.read("in/a.csv"), "id\n1\n")
}
