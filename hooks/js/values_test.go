package js

import (
	goruntime "runtime"
	"strings"
	"testing"

	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/hooks"
	"github.com/loopline/loopline/internal/scripting/rawvars"
)

func TestExpressions(t *testing.T) {
	for text, want := range map[string]string{
		`work.UID`:                         "text ann",
		`work.missing`:                     "null ",
		`undefined`:                        "null ",
		`work.getValues("mail")`:           `list ["a@x.test","b@x.test"]`,
		`work.getValues("missing")`:        "list []",
		`work.address.getString("phone")`:  "text 1",
		`work.getString("price")`:          "text 1.10",
		`work.price * 2`:                   "float 2.2",
		`work.price + 1 > 2`:               "bool true",
		`work.ten === work.qty`:            "bool true",
		`[work.ten, work.qty, 10, 5 * 2]`:  "list [10.00,10,10,10]",
		`typeof work.big + work.big`:       "text string9007199254740993",
		`BigInt(work.big) + 1n`:            "int 9007199254740994",
		`10n ** 20n`:                       "decimal 100000000000000000000",
		`"" + work.day`:                    "text 2021-03-25",
		`work.day + ""`:                    "text 2021-03-25",
		"`${work.day}`":                    "text 2021-03-25",
		`work.day < "2021-04-01"`:          "bool true",
		`"" + work.when`:                   "text 2021-03-25T12:05:00.123456789Z",
		`new Date(work.when)`:              "timestamp 2021-03-25T12:05:00.123Z",
		`new Uint8Array([1, 2])`:           "bytes AQI=",
		`6 / 3;`:                           "int 2",
		`[1, null, , "x"] // note`:         `list [1,null,null,"x"]`,
		`{a: 1, b: {c: [true]}}`:           `entry {"a":1,"b":{"c":[true]}}`,
		`new Map([["a", new Set([1])]])`:   `entry {"a":[1]}`,
		`test.kind(work.guid) + test.FLAG`: "text bytes2",
		`work.getAttribute("mail").size() + work.getAttribute("mail").getValue(1)`:                 "text 2b@x.test",
		`JSON.stringify(system.newEntry({p: work.price, b: work.big, m: work.getValues("mail")}))`: `text {"p":1.10,"b":9007199254740993,"m":["a@x.test","b@x.test"]}`,
		`system.ascii("Łukasz Müller-Øß") == "Lukasz Muller-Oss" && system.ascii(null) === null`:   "bool true",
		`/^[\da-f-]{36}$/.test(system.uuid()) && system.uuid() != system.uuid()`:                   "bool true",
		`[/[a-z]/, /[A-Z]/, /\d/, /^.{4}$/].every(r => r.test(system.randomPassword(4)))`:          "bool true",
		"dn`uid=${' a,b+c '},o=${'#x'}`":                                 `text uid=\ a\,b\+c\ ,o=\#x`,
		"filter`(&(cn=${'*)(\\\\'})(g=${work.guid}))`":                   `text (&(cn=\2a\29\28\5c)(g=\00\0a\3b\ff))`,
		"url`https://${'h.test:81'}/u/${'a/b c?'}?q=${'x&y=#'}&e=${''}`": "text https://h.test:81/u/a%2Fb%20c%3F?q=x%26y%3D%23&e=",
		"url`https://${'a@b'}:${'p/w'}@h.test/`":                         "text https://a%40b:p%2Fw@h.test/",
		"path`out/${work.price}.csv`":                                    "text out/1.10.csv",
	} {
		got, err := must(newEngine().Expr(at(text))).Eval(t.Context(), newScope())
		if shown := got.Kind().String() + " " + got.String(); err != nil || shown != want {
			t.Errorf("%s = %s, %v; want %s", text, shown, err, want)
		}
	}
}

func TestRefusedExpressions(t *testing.T) {
	for text, want := range map[string]string{
		`(a => (a.push(a), a))([])`: "contains itself",
		`() => 1`:                   "Function cannot be a value",
		`Promise.resolve(1)`:        "Promise cannot be a value",
		`[Symbol()]`:                "Symbol cannot be a value",
		`new Date("never")`:         "invalid Date",
		`{a: 1, A: 2}`:              "letter case",
		`{get a() { throw new Error("in a getter") }}`:   "in a getter (line.yaml:12)",
		`Array(600).fill(0).reduce(inner => [inner], 0)`: "more than 500 deep",
		`work.setOperation("upsert")`:                    "add, modify, delete",
		`system.randomPassword(1)`:                       "length from 4",
		`system.sleep("soon")`:                           "number of seconds",
		`task.logmsg("loud", "x")`:                       "not debug, info",
		`dn("uid=" + work.uid)`:                          "template tag",
		"dn`uid=${work.missing}`":                        "is null",
		"filter`(a=${[1, 2]})`":                          "not a single value",
		"url`https://h.test/u/${'..'}/x`":                "leave its folder",
		"url`https://h.test/u/${''}`":                    "all of it",
		"url`https://${'a.test/x'}/u`":                   "not a host",
		"url`${'https://h.test'}/u`":                     "join it on",
		"path`out/${''}.csv`":                            "no name",
		"path`out/${'../x'}.csv`":                        "leave its folder",
		"path`out/${'.'}${'.'}/x`":                       "leave its folder",
	} {
		t.Run(text, func(t *testing.T) {
			_, err := must(newEngine().Expr(at(text))).Eval(t.Context(), newScope())
			wantError(t, err, want)
		})
	}
}

func TestCopiedValuesNeverChange(t *testing.T) {
	for _, text := range []string{
		`for (const n of work.getAttributeNames()) conn[n] = work[n]`,
		`for (const n in work) conn.setAttribute(n, work.getValues(n))`,
		`for (const n in work) conn.addAttributeValue(n, work.getObject(n) ?? 0)`,
		`conn.merge(work.clone())`,
		`conn = {...work}`,
		`conn = new Map(Object.entries(work))`,
	} {
		s := &hooks.Scope{Work: typed(), Conn: entry.New()}
		if err := run(newEngine(), s, text); err != nil || !s.Conn.Equal(typed()) || s.Conn.String("when") != typed().String("when") {
			t.Errorf("%s gave %v, %v", text, entry.Nested(s.Conn), err)
		}
	}
}

func TestKeptValuesOutliveCollectionAndOthersDoNot(t *testing.T) {
	e, s := newEngine(), &hooks.Scope{Work: typed(), Conn: entry.New()}
	wantOutput(t, e, s, `vars.kept = {...work}`, "")
	for range 10 {
		wantOutput(t, e, s, `for (let i = 0; i < 2000; i++) work.day`, "")
		goruntime.GC()
	}
	if held := len(s.Engine.Runtime.(*runtimes).all[0].values.origins.byAddress); held > 10000 {
		t.Errorf("%d of 20000 dropped values are still recorded", held)
	}
	if err := run(e, s, `conn = vars.kept`); err != nil || !s.Conn.Equal(typed()) {
		t.Errorf("got %v, %v", entry.Nested(s.Conn), err)
	}
}

func TestEntries(t *testing.T) {
	for text, want := range map[string]string{
		`conn.a = [1, null, 2]; conn.b = 1; conn.b = null; console.log(conn, "b" in conn)`:       `{"a":[1,null,2]} false`,
		`conn.a = 1; conn.self = conn; conn.a = 2; console.log(conn)`:                            `{"a":2,"self":{"a":1}}`,
		`work.address.city = "Rome"; console.log(work.address)`:                                  `{"phone":["1","2"],"city":"Rome"}`,
		`conn.clone = "x"; console.log(conn.clone().getString("clone"), conn.CLONE)`:             "x x",
		`conn.constructor = conn.length = 1; console.log(conn, conn.valueOf)`:                    `{"length":1,"constructor":1} null`,
		`conn.m = ["a", "b"]; conn.merge({m: ["b", "c"]}, true); console.log(conn)`:              `{"m":["a","b","c"]}`,
		`work.setOperation("add"); work = {a: 1}; console.log(work, work.getOperation())`:        `{"a":1} add`,
		`work.removeAllAttributes(); console.log(work.getAttributeNames(), conn.getOperation())`: "[] generic",
		`console.log(work.address === work.address, current, work.price, [null], undefined)`:     "true null 1.10 [null] undefined",
	} {
		wantOutput(t, newEngine(), newScope(), text, want)
	}
}

func TestValues(t *testing.T) {
	e, s := newEngine(), newScope()
	s.Loop = &hooks.Loop{ItemName: "person", Item: entry.Nested(s.Work), Outer: &hooks.Loop{ItemName: "item", Item: texts("x", "y")}}
	wantOutput(t, e, s, `vars.last = {who: work.clone()}; vars.list = [1, 2]`, "")
	for text, want := range map[string]string{
		`work.mail`: `["a@x.test","b@x.test"]`, `work["address"]?.phone`: `["1","2"]`, `work.none.city`: "",
		`person.address.phone`: `["1","2"]`, `person.none.city`: "", `item`: `["x","y"]`,
		`vars.last.who.address.phone`: `["1","2"]`, `vars.none.city`: "", `vars.last.none.city`: "", `vars.list`: "[1,2]",
		`work.uid.length`: "3", `person.uid.length`: "3", `item.length`: "2", `vars.list.length`: "2",
		`work.mail ?? ""`: `["a@x.test","b@x.test"]`, `loop.index`: "0", `test.FLAG`: "2",
	} {
		for _, vars := range []*hooks.Vars{s.Vars.Clone(), s.Vars} {
			s.Vars = vars
			if got, err := must(e.Values(at(text))).Eval(t.Context(), s); err != nil || got.String() != want {
				t.Errorf("%s = %v, %v; want %s", text, got, err, want)
			}
		}
	}
	if got, ok := must(e.Values(at(` conn["e-mail"].x `))).(hooks.Reference); !ok || got.String() != "conn.e-mail.x" {
		t.Errorf("got the reference %v, %v", got, ok)
	}
}

func TestVariables(t *testing.T) {
	e, s := newEngine(`class Tally { n = 0; bump() { return ++this.n } }`), newScope()
	s.Vars.Set("start", entry.Nested(entry.New().Set("list", texts("a"))))
	wantOutput(t, e, s, `
		vars.start.list.push("b"); vars.n = 1.5; vars.big = 2n; vars.entry = work.clone(); vars.tally = new Tally()
		vars.all = {map: new Map([[1, new Set([work.price])]]), date: new Date(5), re: /a/g, A: 1, a: 2}
		vars.all.self = vars.all; vars.f = () => 7`, "")
	if n, _ := rawvars.Of(s.Vars).Load("n"); n.Object != nil || s.Vars.Get("start").String() != `{"list":["a","b"]}` {
		t.Errorf("got %v and %v", n, s.Vars.Get("start"))
	}
	saved := s.Vars.Clone()
	wantOutput(t, e, s, `vars.start.list.push("c"); vars.all.map.clear(); vars.entry.uid = "x"; vars.tally.bump()`, "")
	if got := saved.Get("start").String(); got != `{"list":["a","b"]}` {
		t.Errorf("the copy holds %s", got)
	}
	const show = `const a = vars.all
		console.log(vars.start.list, [...a.map.get(1)][0], +a.date, a.re, a.A, a.self === a, vars.entry.getString("uid"), vars.tally.bump(), vars.big + 1n)`
	const want = `["a","b"] 1.10 5 /a/g 1 true ann 1 3`
	fiber := &hooks.Scope{Vars: saved.Clone()}
	wantOutput(t, e, fiber, show, want)
	wantError(t, run(e, fiber, `vars.f()`), "vars.f holds a JavaScript Function")
	s.Vars = saved
	wantOutput(t, e, s, show, want)
	wantOutput(t, e, s, `console.log(vars.f(), vars.none)`, "7 undefined")
	wantOutput(t, newEngine(), s, `vars.start.list.push("d"); console.log(vars.start.list.join(""), typeof Tally)`, "abd undefined")
	if strings.Count(s.Vars.Get("start").String(), "d") != 1 {
		t.Errorf("another engine's change was lost: %v", s.Vars.Get("start"))
	}
}
