package assemblyline_test

import (
	"strings"
	"testing"

	"github.com/loopline/loopline/assemblyline"
	"github.com/loopline/loopline/assemblyline/report"
)

const three = "feed: {iterate: {type: memory, entries: [{n: 1}, {n: 2}, {n: 3}]}}\n"

type lineCase struct {
	name, yaml string
	status     report.Status
	out        string
	says       []string
}

func runCases(t *testing.T, cases []lineCase) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			f := newFolder(t)
			f.write("people.csv", "id,mail\n1,a@x\n2,b@x\n")
			f.write("ragged.csv", "id,mail\n1,a@x\n2\n3,c@x\n")
			f.write("cut.xml", "<all><one id='1'/><one id='2'/><on")
			f.write("double.yaml", "vars: {calls: 0}\nflow:\n  - set: {twice: work.x * 2, calls: ++vars.calls}\n")
			f.run(c.yaml).is(c.status, c.out).says(c.says...)
		})
	}
}

func TestMaps(t *testing.T) {
	runCases(t, []lineCase{
		{"a reference copies all values, and an expression takes the one it names", `
feed: {iterate: {type: memory, entries: [{m: [a, b]}, {m: [c, d]}]}}
flow:
  - set: {all: work.m, first: 'work.m[0] + "!"'}
  - script: console.log(work.getValues("all").join(), work.first)`,
			report.Succeeded, "a,b a!|c,d c!", nil},
		{"default, as and except", `
feed: {iterate: {type: memory, entries: [{a: "", b: "010", c: x}]}}
flow:
  - add: {type: file, filePath: "-", parser: jsonl}
    map: {"*": {except: [C]}, a: {from: work.a, default: none}, b: {from: work.b, as: int}}`,
			report.Succeeded, `{"a":"none","b":10}`, nil},
		{"required", three + "flow: [{name: S, set: {x: {from: '\"\"', required: true}}}]", report.Failed, "", []string{"S: ", "x: it is required"}},
		{"policies", `
connectors: {m: {type: memory, entries: [{id: 1, force: old, keep: old, merge: [a], create: old}]}}
feed: {iterate: {type: memory, entries: [{id: 1}, {id: 2}]}}
flow:
  - update: m
    link: {id: work.id}
    map:
      force: {from: "null"}
      keep: {value: new, policy: keep}
      merge: {value: [b], policy: merge}
      create: {value: new, policy: create}
  - lookup: m
    link: {id: work.id}
  - script: console.log(work.force, work.keep, work.getValues("merge").join(), work.create)`,
			report.Succeeded, "null old a,b old|null new b new", nil},
		{"a change record adds and removes single values", `
connectors: {m: {type: memory, entries: [{$dn: cn=a, member: [x, y], kept: k}]}}
feed:
  iterate:
    type: formEntry
    parser: ldif
    entryRawData: "dn: cn=a\nchangetype: modify\nadd: member\nmember: z\n-\ndelete: member\nmember: x\n-\n\ndn: cn=a\nchangetype: modrdn\nnewrdn: cn=b\ndeleteoldrdn: 1\n"
flow: [{delta: m, link: {$dn: work.$dn}}]
hooks: {epilog: [{loop: m, do: [{script: console.log(JSON.stringify(work))}]}]}`,
			report.Succeeded, `{"$dn":"cn=b","member":["y","z"],"kept":"k","cn":["b"]}`, nil},
		{"a rename that has already been made changes nothing", `
connectors: {m: {type: memory, entries: [{$dn: cn=b, cn: b}]}}
feed: {iterate: {type: formEntry, parser: ldif, entryRawData: "dn: cn=a\nchangetype: modrdn\nnewrdn: cn=b\ndeleteoldrdn: 1\n"}}
flow:
  - {delta: m, link: {$dn: work.$dn}, hooks: {onNoChanges: console.log("unchanged")}}
  - script: console.log(work.$dn)
hooks: {epilog: [{loop: m, do: [{script: console.log(JSON.stringify(work))}]}]}`,
			report.Succeeded, `unchanged|cn=a|{"$dn":"cn=b","cn":"b"}`, nil},
		{"a misspelt column fails whatever is tolerated", `
errors: {max: -1}
feed: {iterate: {type: file, filePath: people.csv}}
flow: [{set: {m: work.mial}}]`, report.Failed, "", []string{"work.mial", `"mail"`, "id, mail"}},
		{"so it does in an input map", "feed: {iterate: {type: file, filePath: people.csv}, map: {m: conn.mial}}\nflow: [{script: '0'}]",
			report.Failed, "", []string{"conn.mial"}},
		{"a name that a script mentions, or that has a default, may be absent", `
feed: {iterate: {type: file, filePath: people.csv}}
flow:
  - script: if (work.id == 2) work.extra = "yes"
  - set: {a: work.extra, b: {from: work.other, default: "no"}}
  - script: console.log(work.a, work.b)`, report.Succeeded, "null no|yes no", nil},
		{"a lookup without a map fills only gaps", `
feed: {iterate: {type: memory, entries: [{id: 1, a: mine}]}}
flow:
  - {lookup: {type: memory, entries: [{id: 1, a: theirs, b: theirs}]}, link: {id: work.id}}
  - script: console.log(work.a, work.b)`, report.Succeeded, "mine theirs", nil},
		{"another line has its own work and variables", three + `
flow:
  - {line: double.yaml, map: {x: work.n}, reply: {y: conn.twice, calls: conn.calls}}
  - script: console.log(work.y, work.calls, work.x)`, report.Succeeded, "2 1 null|4 2 null|6 3 null", nil},
	})
}

func TestLinks(t *testing.T) {
	const ages = "connectors: {m: {type: memory, entries: [{u: al, age: 9}, {u: bo, age: 18}, {u: cy, age: 40}]}}\n"
	loop := func(link string) string {
		return ages + "flow: [{loop: m, link: " + link + ", do: [{script: console.log(work.u)}]}]"
	}
	runCases(t, []lineCase{
		{"an operator", loop("{age: {greaterOrEqual: 18}}"), report.Succeeded, "bo|cy", nil},
		{"or", loop("[{age: 9}, {age: 40}]"), report.Succeeded, "al|cy", nil},
		{"none of several", loop("{age: {notEquals: [9, 40]}}"), report.Succeeded, "bo", nil},
		{"an empty value matches nothing", loop(`{age: 9, u: '""'}`), report.Succeeded, "", nil},
		{"an empty value is an error in a step that writes", ages + `flow: [{delete: m, link: {u: '""'}}]`, report.Failed, "", []string{"for u is empty"}},
		{"several need a hook", ages + "flow: [{name: Drop, delete: m, link: {age: {less: 20}}}]", report.Failed, "", []string{"Drop: 2 entries", "onMultiple"}},
		{"onMultiple picks the one to delete", ages + `
flow:
  - {delete: m, link: {age: {less: 20}}, hooks: {onMultiple: "current = matches[1]"}}
  - {loop: m, do: [{script: console.log(work.u)}]}`, report.Succeeded, "al|cy", nil},
		{"delta needs a tag", ages + "flow: [{delta: m, link: {age: 9}}]", report.Failed, "", []string{"no operation"}},
		{"update refuses a delete", ages + `flow: [{script: 'work.setOperation("delete")'}, {update: m, link: {age: 9}}]`, report.Failed, "", []string{"tagged delete"}},
	})
}

func TestErrors(t *testing.T) {
	runCases(t, []lineCase{
		{"the run stops past max", three + "errors: {max: 1}\nflow: [{script: 'console.log(work.n); throw new Error(\"no\")'}]",
			report.Failed, "1|2", []string{"errors.max"}},
		{"onError goes on with the next step", three + `
flow:
  - name: Find
    lookup: {type: memory, entries: [{n: 2}]}
    link: {n: work.n}
    hooks: {onError: console.log(error.step)}
  - script: console.log(work.n)`, report.Succeeded, "Find|1|2|Find|3", nil},
		{"a bad record fails alone", "errors: {max: 1}\nfeed: {iterate: {type: file, filePath: ragged.csv}}\nflow: [{script: console.log(work.id)}]",
			report.Partial, "1|3", []string{"ragged.csv:3"}},
		{"a loop's onError takes a bad record", `
flow:
  - loop: {type: file, filePath: ragged.csv}
    hooks: {onError: console.log("bad")}
    do: [{script: console.log(work.id)}]`, report.Succeeded, "1|bad|3", nil},
		{"a broken feed fails the run", `
errors: {max: -1}
feed: {iterate: {type: file, filePath: cut.xml}, hooks: {onError: "0"}}
flow: [{script: console.log(work.id)}]`, report.Failed, "1|2", []string{"cut.xml"}},
		{"a broken loop fails the enclosing iteration", `
flow:
  - forEach: '["cut.xml", "people.csv"]'
    continueOnError: true
    do:
      - loop: {type: file}
        params: {filePath: item}
        continueOnError: true
        hooks: {onError: "0"}
        do: [{script: "0"}]
      - script: console.log(item)`, report.Partial, "people.csv", []string{"cut.xml"}},
		{"malformed data in an attribute is an ordinary error", `
flow:
  - loop: {type: formEntry, parser: xml, entryRawData: "<a><b"}
    hooks: {onError: console.log("bad")}
    do: [{script: "0"}]
  - script: console.log("on")`, report.Succeeded, "bad|on", nil},
		{"abort is not tolerated", three + "errors: {max: -1}\nflow: [{script: 'system.abortAssemblyLine(\"enough\")'}]", report.Failed, "", []string{"enough"}},
		{"retry and restart", `
vars: {a: 0, b: 0}
flow:
  - script: console.log("top")
  - script: if (vars.a++ < 2) system.retryEntry()
  - script: if (vars.b++ < 1) system.restartEntry()
  - script: console.log(vars.a)`, report.Succeeded, "top|top|4", nil},
		{"retrying has an end", "flow: [{script: system.retryEntry()}]", report.Failed, "", []string{"100 times"}},
		{"the closing hooks see a failure", `
hooks:
  epilog: console.log(summary.status)
  onSuccess: console.log("well")
  onFailure:
    - {add: {type: file, filePath: "-", parser: jsonl}, map: {step: error.step}}
flow: [{name: Boom, script: throw new Error("no")}]`, report.Failed, `failed|{"step":"Boom"}`, nil},
	})
}

func TestHooks(t *testing.T) {
	notes := func(points ...string) string {
		for i, point := range points {
			points[i] = point + `: console.log("` + point + `")`
		}
		return "{" + strings.Join(points, ", ") + "}"
	}
	const one = "{type: memory, entries: [{n: 1}]}"
	runCases(t, []lineCase{
		{"iterator", "flow: [{loop: " + one + ", do: [{script: console.log(1)}], hooks: " +
			notes("beforeInitialize", "afterInitialize", "beforeGetNext", "afterGetNext", "onSuccess", "onEndOfData", "beforeClose", "afterClose") + "}]",
			report.Succeeded, "beforeInitialize|afterInitialize|beforeGetNext|afterGetNext|onSuccess|1|beforeGetNext|onEndOfData|beforeClose|afterClose", nil},
		{"lookup loop", "flow: [{loop: {type: memory, entries: [{n: 1}, {n: 1}]}, link: {n: 1}, do: [{script: '0'}], hooks: " +
			notes("beforeLookup", "onMultiple", "afterLookup", "onSuccess") + "}]",
			report.Succeeded, "beforeLookup|onMultiple|afterLookup|onSuccess|afterLookup|onSuccess", nil},
		{"delete", "flow: [{delete: " + one + ", link: {n: 1}, hooks: " + notes("beforeLookup", "afterLookup", "beforeDelete", "afterDelete", "onSuccess") + "}]",
			report.Succeeded, "beforeLookup|afterLookup|beforeDelete|afterDelete|onSuccess", nil},
		{"the step is over after onNoMatch", "flow: [{lookup: " + one + ", link: {n: 2}, hooks: " + notes("onNoMatch", "afterLookup", "onSuccess") + "}]",
			report.Succeeded, "onNoMatch", nil},
		{"call", "flow: [{call: " + one + ", map: {n: 7}, reply: {got: conn.n}, hooks: " + notes("beforeCall", "afterCall", "onSuccess") + "}, {script: console.log(work.got)}]",
			report.Succeeded, "beforeCall|afterCall|onSuccess|7", nil},
		{"override", "flow: [{lookup: " + one + ", link: {n: 2}, hooks: " + notes("override", "beforeLookup") + "}]", report.Succeeded, "override", nil},
		{"override in a feed gives the entries", `
vars: {n: 0}
feed: {iterate: {type: memory}, hooks: {override: if (vars.n < 2) conn.n = ++vars.n}}
flow: [{script: console.log(work.n)}]`, report.Succeeded, "1|2", nil},
		{"an override that fails is not the end of the data", `
errors: {max: -1}
feed: {iterate: {type: memory}, hooks: {override: throw new Error("no"), onError: "0"}}
flow: [commit]`, report.Failed, "", []string{"override: no"}},
		{"continueLoop at the end of the data ends the loop", "flow: [{loop: " + one + ", do: [{script: console.log(1)}], hooks: {onEndOfData: system.continueLoop()}}]",
			report.Succeeded, "1", nil},
		{"ignoreEntry in the feed", `
feed:
  iterate: {type: memory, entries: [{n: 1}, {n: 2}]}
  hooks: {afterGetNext: if (conn.n == 1) system.ignoreEntry()}
flow: [{script: console.log(work.n)}]`, report.Succeeded, "2", nil},
	})
}

func TestLoops(t *testing.T) {
	runCases(t, []lineCase{
		{"what a record hid comes back", three + `
flow:
  - loop: {type: memory, entries: [{n: 9, only: x}, {n: 8}]}
    do: [{script: 'work.seen = (work.seen ?? "") + work.n + (work.only ?? "-")'}]
  - script: console.log(work.n, work.only, work.seen); system.exitBranch("AssemblyLine")`, report.Succeeded, "1 null 9x8-", nil},
		{"keep leaves the last record alone", `
flow:
  - {loop: {type: memory, entries: [{a: 1, b: 1}, {a: 2}]}, keep: true, do: [{script: "0"}]}
  - script: console.log(work.a, work.b)`, report.Succeeded, "2 null", nil},
		{"init none reads on to the end", three + `
flow:
  - loop: {type: memory, entries: [{c: a}, {c: b}, {c: c}]}
    init: none
    limit: 2
    onLimit: stop
    do: [{script: 'console.log(work.n, work.c)'}]`, report.Succeeded, "1 a|1 b|2 c", nil},
		{"init select reopens only for a new connection", `
feed: {iterate: {type: memory, entries: [{d: "a\n1"}, {d: "a\n2"}]}}
flow:
  - loop: {type: formEntry, parser: csv}
    init: select
    params: {entryRawData: work.d}
    hooks: {afterInitialize: console.log("open")}
    do: [{script: console.log(work.a)}]`, report.Succeeded, "open|1|2", nil},
		{"an object gives keys and values", `flow: [{forEach: "({a: 1, b: 2})", do: [{script: 'console.log(item.key, item.value)'}]}]`,
			report.Succeeded, "a 1|b 2", nil},
		{"one value is a list of one", three + "flow: [{forEach: work.n, do: [{script: console.log(item)}]}]", report.Succeeded, "1|2|3", nil},
		{"a number is no collection", "flow: [{forEach: 1 + 2, do: [{script: '0'}]}]", report.Failed, "", []string{"needs a list"}},
		{"lists in step must be equally long", "flow: [{forEach: {a: '[1]', b: '[1, 2]'}, do: [{script: '0'}]}]", report.Failed, "", []string{"differ in length"}},
		{"a limit that is just enough", "flow: [{forEach: '[1, 2]', limit: 2, do: [{script: console.log(item)}]}]", report.Succeeded, "1|2", nil},
		{"the limit is not tolerated", "flow: [{while: 'true', limit: 2, continueOnError: true, do: [{script: console.log(loop.index)}]}]",
			report.Failed, "0|1", []string{"limit of 2"}},
		{"an error names its element", `flow: [{parallelForEach: '["a", "b"]', do: [{script: if (item == "b") throw new Error("no")}]}]`,
			report.Failed, "", []string{"item 2 (b)"}},
		{"locals hide variables, and end with the loop", `
vars: {n: 9}
flow:
  - {doWhile: vars.n < 2, locals: {n: 0, own: 1}, do: [{script: 'console.log(vars.n++)'}]}
  - script: console.log(vars.n, vars.own ?? "none")`, report.Succeeded, "0|1|9 none", nil},
		{"batches, lists in step and stopAtNull", `
flow:
  - {forEach: "[1, 2, 3]", batchSize: 2, as: some, do: [{script: console.log(some.join())}]}
  - {forEach: {a: "[1, 2, 3]", b: "[4, null, 6]"}, stopAtNull: true, do: [{script: 'console.log(item.a, item.b)'}]}`, report.Succeeded, "1,2|3|1 4", nil},
		{"an attribute of an item is a list", `flow: [{forEach: "[{m: 1}, {m: [2, 3]}]", as: p, do: [{forEach: p.m, do: [{script: console.log(item)}]}]}]`,
			report.Succeeded, "1|2|3", nil},
		{"results keep the order of the elements, which share nothing", `
vars: {n: 0}
flow:
  - {parallelForEach: "[3, 2, 1]", result: item * 10 + vars.n, do: [{script: 'vars.n++; work.x = 1; system.sleep(item / 50)'}]}
  - script: console.log(work.getValues("results").join(), vars.n, work.getString("x"))`, report.Succeeded, "31,21,11 0 null", nil},
		{"an element's timeout", "flow: [{parallelForEach: '[1]', timeout: 20ms, do: [{script: 'for (;;) {}'}]}]", report.Failed, "", []string{"timeout of 20ms"}},
		{"each writes its items", `flow: [{add: {type: file, filePath: "-", parser: jsonl}, each: "[{a: 1}, {a: 2}]"}]`, report.Succeeded, `{"a":1}|{"a":2}`, nil},
		{"params pick the parser", `flow: [{loop: {type: formEntry, entryRawData: "a!b\n1!2"}, params: {parser.delimiter: '"!"', parser: '"csv"'}, do: [{script: console.log(work.b)}]}]`,
			report.Succeeded, "2", nil},
		{"a disabled step does not run", "flow: [{script: console.log(1), enabled: false}, {script: console.log(2)}]", report.Succeeded, "2", nil},
		{"pages", `
flow:
  - pages: {type: memory, entries: [{n: 1}, {n: 2}, {n: 3}, {n: 4}]}
    size: 2
    do: [{script: 'console.log(page.offset, page.entries.length, page.firstPage, page.lastPage)'}]`,
			report.Succeeded, "0 2 true false|2 2 false false|4 0 false true", nil},
		{"a page that repeats", "flow: [{pages: {type: memory, entries: [{n: 1}, {n: 1}]}, size: 1, do: [{script: '0'}]}]", report.Failed, "", []string{"repeats"}},
	})
}

func TestAFailedPageCountsOnce(t *testing.T) {
	r := newFolder(t).run("flow: [{name: P, pages: {type: memory, entries: [{n: 1}, {n: 1}]}, size: 1, do: [{script: '0'}]}]")
	same(t, r.says("P: page 2: ").Step("P").Errors, 1)
}

func TestAMissingFileToMoveUndoesItsCycle(t *testing.T) {
	r := newFolder(t).run("flow: [{name: A, add: {type: memory}, map: {n: 1}}, {move: {from: \"'a'\", to: \"'b'\"}}]")
	same(t, r.is(report.Failed, "").says("there is no file").Step("A").Added, 0)
}

func TestAStandardStreamNeedsAParserUnlessParamsMayGiveOne(t *testing.T) {
	const step = "flow: [{add: {type: file, filePath: '-'}, map: {n: 1}"
	if _, err := newFolder(t).load(step + "}]"); err == nil || !strings.Contains(err.Error(), "parser: it must be given") {
		t.Errorf("got %v, want the missing parser", err)
	}
	newFolder(t).run(step+`, params: {parser: '"jsonl"'}}]`).is(report.Succeeded, `{"n":1}`)
}

func TestARefusedValueNamesItsAttributeOnce(t *testing.T) {
	f := newFolder(t)
	f.exec("create table t (id int primary key, qty int); insert into t values (1, 1)")
	r := f.runWith(t.Context(), database+"flow: [{name: Save, update: db, link: {id: 1}, map: {qty: {value: many}}}]", assemblyline.Options{DryRun: true})
	r.is(report.Failed, "").says(`Save: qty: "many"`)
}

func TestFaults(t *testing.T) {
	const table, source = "{type: sql, url: 'sqlite:t.db', table: t}", "iterate: {type: file, filePath: in.csv}"
	for yaml, want := range map[string]string{
		"flow: [{name: Loop, script: '0'}]":                                                                          "reserved",
		"flow: [{name: a, script: '0'}, {name: A, script: '0'}]":                                                     "unique",
		"feed: {name: F, iterate: " + table + ", resume: true}\nflow: [commit]":                                      "needs cursor",
		"feed: {name: F, iterate: {type: ldap, url: 'ldap://127.0.0.1:1', base: o=x}, resume: true}\nflow: [commit]": "needs changes",
		"feed: {iterate: {type: ldap, url: 'ldap://127.0.0.1:1', base: o=x, changes: syncrepl}}\nflow: [commit]":     "resume: true",
		"flow: [{add: " + table + ", map: {a: 1, b: conn.a, mail: conn.mail}}]":                                      "did you mean work.mail",
		"errors: {rejects: ./in.csv}\nfeed: {" + source + "}":                                                        "give rejects another name",
		"flow: [continueLoop]":                                                                                      "no such step",
		"flow: [{add: " + table + ", hooks: {beforeAd: '0'}}]":                                                      `"beforeAdd"`,
		"flow: [{add: " + table + ", params: {tabel: '1'}}]":                                                        `"table"`,
		"flow: [{add: " + table + "}, {flowControl: {threads: 2}}]":                                                 "which writes",
		"flow: [{if: 'true', then: [{flowControl: {threads: 2}}]}]":                                                 "top level",
		"flow: [{flowControl: {threads: 2, batch: all, by: work.a}}]":                                               "does not go with",
		"flow: [{flowControl: {processes: 2}}, {add: {type: file, filePath: a.csv}}]":                               "local to one machine",
		"flow: [{parallelForEach: '[]', do: [commit]}]":                                                             "commit cannot",
		"flow: [{loop: " + table + ", init: none, link: {a: 1}, do: [commit]}]":                                     "no params or link",
		"flow: [{name: L, loop: " + table + ", params: {table: '1'}, delta: {key: a}, do: [commit]}]":               "needs store",
		"feed: {" + source + ", resume: true}\nflow: [commit]":                                                      "needs a name",
		"feed: {name: F, " + source + ", resume: true, delta: {key: a}}\nflow: [commit]":                            "do not go together",
		"errors: {max: 1}\nfeed: {name: F, " + source + ", resume: true}\nflow: [commit]":                           "errors.rejects",
		"feed: {name: F, " + source + ", resume: true}\nflow: [{add: {type: file, filePath: o.csv}}]":               "append: true",
		"feed: {name: F, " + source + ", resume: true}\nflow: [{update: " + table + ", link: {a: 1}, prune: true}]": "must see every entry",
		"flow: [{update: " + table + ", link: {a: 1}, prune: {maxDeletes: lots}}]":                                  "percentage",
	} {
		if _, err := newFolder(t).load(yaml); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\ngot %v, want %q", yaml, err, want)
		}
	}
}
