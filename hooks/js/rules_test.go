package js

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/hooks"
	"github.com/loopline/loopline/internal/scripting"
	"github.com/loopline/loopline/internal/scripting/specialize"
)

func rulesScope() *hooks.Scope {
	s := newScope()
	line := func(qty int64, price string) entry.Value {
		return entry.Nested(entry.New().Set("qty", entry.Int(qty)).Set("price", must(entry.Decimal(price))))
	}
	s.Work.Set("title", entry.Value{}).Set("note", entry.JSONNull()).Set("reading", entry.Float(math.NaN())).SetString("cell", "19.99").SetString("unit", "ou=a,o=b").
		Set("tags", entry.Array(entry.Text("web"), entry.Text("urgent"))).Set("one", entry.Array(entry.Int(7))).Set("none", entry.Array()).
		Set("lines", entry.Array(line(3, "1.10"), line(1, "0.20"))).Set("grid", entry.Array(entry.Array(entry.Int(1))))
	s.Vars.Set("base", entry.Text("https://h.test/v1"))
	return s
}

// wantResults evaluates each expression, both as it is compiled and in the interpreter. A result that starts with "!" is part of an error.
func wantResults(t *testing.T, purpose specialize.Purpose, scope func() *hooks.Scope, cases map[string]string) {
	t.Helper()
	e, shared := newEngine(`function label(a) { return "<" + a + ">" }`), &runtimes{}
	for text, want := range cases {
		x := specialize.Expr(must(e.Values(at(text))), purpose).(*expression)
		for _, way := range []string{"compiled", "interpreted"} {
			s := scope()
			s.Engine.Runtime = shared
			got, err := x.Eval(t.Context(), s)
			if part, fails := strings.CutPrefix(want, "!"); fails != (err != nil) || fails && !strings.Contains(err.Error(), part) || !fails && got.String() != want {
				t.Errorf("%s, %s: got %v, %v; want %s", text, way, got, err, want)
			}
			x.fast = nil
		}
	}
}

func TestANullIsNeitherJoinedNorCalculatedWith(t *testing.T) {
	const refused = "!work.title is null, and cannot be joined to text or used in arithmetic; say what stands in for it with ??"
	cases := map[string]string{
		`work.uid + (work.title ?? "-")`: "ann-", `work.title == null`: "true", `Number(work.title) || 5`: "5",
		`[work.uid, work.title].filter(Boolean).join(" ")`: "ann", `label(work.title)`: "<null>", `[1].concat(work.title)`: "[1,null]",
		`work.title?.concat("x")`: "", `work.title?.toFixed(2)`: "", `typeof undeclared`: "undefined", `vars.count + 1`: "!vars.count is undefined",
		`work.uid.concat(" ", work.title)`: "!an argument of work.uid.concat", `work.getString("title") + "x"`: `!work.getString("title") is null`,
		"(console.log(`${work.title}` + work.title + work.mail + work.tags, work.title * 2), 1)": "1",
	}
	for _, form := range []string{
		`"a" + @`, `@ + work.uid`, `work.qty + @`, "`a${@}`", `@ * 2`, `2 - @`, `@ / 1`, `@ % 2`, `@ ** 2`, `@ & 2`, `-@`, `+@`, `String(@)`, `Number(@)`,
		`Math.round(@)`, `encodeURIComponent(@)`, `work.uid.replace("a", @)`, `@++`, `@ += "x"`, `work.qty *= @`, `[1].map(n => n + @)`,
	} {
		cases[strings.ReplaceAll(form, "@", "work.title")] = refused
	}
	wantResults(t, specialize.Purpose{}, rulesScope, cases)
	wantResults(t, specialize.Purpose{Exact: true}, rulesScope, cases)
}

func TestAMissingValueIsNeitherLessNorGreater(t *testing.T) {
	scope := func() *hooks.Scope {
		s := rulesScope()
		s.Work.SetString("empty", "").SetString("blank", " ").SetString("zero", "0")
		return s
	}
	cases := map[string]string{
		`work.zero < 5`: "true", `(work.title ?? 0) < 5`: "true", `work.cell >= 19.99`: "true", `work.empty < "a"`: "true", `work.uid > ""`: "true",
		`work.blank < "0"`: "true", `work.empty < "2024-01-01"`: "false", `"2024" > work.empty`: "false", `work.empty < new Date(5)`: "false",
		`work.tags < 5`: "!work.tags is a list", `["2", "", "1"].sort((a, b) => a < b ? -1 : a > b ? 1 : 0).join()`: ",1,2",
	}
	for _, missing := range []string{"work.title", "work.note", "work.empty", "work.blank"} {
		for _, form := range []string{`@ < 5`, `@ <= 0`, `@ >= 0`, `@ > -1`, `5 > @`, `work.qty >= @`} {
			cases[strings.ReplaceAll(form, "@", missing)] = "false"
		}
	}
	wantResults(t, specialize.Purpose{}, scope, cases)
}

func TestArithmeticReadsTextByTheItemsFormat(t *testing.T) {
	scope := func() *hooks.Scope {
		s := rulesScope()
		s.Work.SetString("whole", "1.234").SetString("part", "2.500,75").SetString("empty", "")
		return s
	}
	cases := map[string]string{
		`work.whole * 2`: "2468", `work.part - work.whole`: "1266.75", `Number(work.whole) + 0.125`: "1234.125", `-work.whole`: "-1234",
		`Math.round(work.part)`: "2501", `work.whole % 1000`: "234", `Number(work.whole) || 0`: "1234", `Number(work.empty) || 7`: "7",
		`work.whole > 1000 ? 1 : 0`: "1", `work.whole || "0"`: "1.234", `work.one[0] * 2`: "14",
		`work.empty * 2`: "!work.empty is empty", `work.title * 2`: "!work.title is null", `work.cell * 2`: `!work.cell: "19.99"`,
	}
	for _, exact := range []bool{true, false} {
		wantResults(t, specialize.Purpose{Exact: exact, Format: "1.234,5"}, scope, cases)
	}
}

func TestBlankTextIsNoNumber(t *testing.T) {
	for _, blank := range []string{"", " "} {
		scope := func() *hooks.Scope {
			s := rulesScope()
			s.Work.SetString("n", blank)
			return s
		}
		cases := map[string]string{
			`(work.n.trim() || 0) * 2`: "0", `Number(work.n) || 5`: "5", `work.uid + work.n`: "ann" + blank, `work.n + "x"`: blank + "x",
			`work[String("n")] += work.n`: blank + blank,
		}
		for _, text := range []string{`work.n * 2`, `2 - work.n`, `-work.n`, `Number(work.n)`, `Math.abs(work.n)`, `work.n++`, `work[String("n")] *= 2`} {
			cases[text] = "!is empty, and cannot be used in arithmetic"
		}
		wantResults(t, specialize.Purpose{}, scope, cases)
		wantResults(t, specialize.Purpose{Exact: true}, scope, cases)
	}
}

func TestANumberIsNotJoinedToACellThatSpellsOne(t *testing.T) {
	scope := func() *hooks.Scope {
		s := rulesScope()
		s.Work.SetString("comma", "1.234,50").SetString("net", "10.0.0.").SetString("empty", "")
		s.Vars.Set("total", entry.Int(0))
		s.Vars.Set("digits", entry.Text("7"))
		s.Loop = &hooks.Loop{Times: 2}
		return s
	}
	cases := map[string]string{
		`Number(work.cell) + 1`: "20.99", "`${work.cell}${work.qty}`": "19.9910", `work.cell + "" + 1`: "19.991", `String(work.cell) + 1`: "19.991",
		`work.uid + 1`: "ann1", `work.net + 1`: "10.0.0.1", `work.qty + work.empty`: "10", `work.cell + work.cell`: "19.9919.99",
		`(() => { let text = ""; for (const n of [1, 2, 3]) text += n; return text })()`: "123", `work.qty + work.cell.padStart(6, "0")`: "10019.99",
		`(() => { const mm = String(work.qty).padStart(2, "0"); return 2024 + mm.length + mm })()`: "202610",
		`(work.cell ?? "") + work.qty`: "19.9910", `vars.digits += work.qty`: "710", `work.cell + loop.times`: "19.992", `vars.digits + 1`: "!Number(vars.digits)",
		`work.cell + work.cell > 20`: "!would join text", `Math.round(work.cell + work.cell)`: "!would join text", `work.cell + work.cell > "1"`: "true",
		`(work.cell + work.cell).length * 2`: "20", `(work.qty + work.qty) / 2`: "10", `(work.cell + work.cell) / 2`: "!Number(work.cell) + Number(work.cell)",
		`work.comma + 1`: "!Number(work.comma)", `[work].reduce((sum, row) => sum + row.cell, 0)`: "!Number(row.cell)",
	}
	for _, text := range []string{
		`work.cell + 1`, `1 + work["cell"]`, `work.qty + work.cell`, `vars.total += work.cell`, `work.cell += 1`, `(work.cell ?? 0) + 1`, `(work.cell || 0) + 1`,
		`work.cell.trim() + 1`, `work.getString("cell") + 1`, `work.qty * 2 + work?.cell`, `[work.cell].reduce((a, b) => a + b, 0)`,
		`(() => { const n = work.cell; return work.qty + n })()`, `(work.qty > 5 ? work.cell : 0) + work.qty`, `work.cell.slice(0, 2) + 1`,
		`work.qty + work.cell.replace(",", ".")`,
	} {
		cases[text] = "!is text, so + would join it to the number; write Number("
	}
	wantResults(t, specialize.Purpose{}, scope, cases)
	wantResults(t, specialize.Purpose{Float: true}, scope, map[string]string{
		`work.cell + work.cell`: "!would join text", `Number(work.cell) + 1`: "20.99", `work.qty + "." + work.qty`: "10.10",
	})
}

func TestAnExactSumJoinsNoNumbers(t *testing.T) {
	wantResults(t, specialize.Purpose{Exact: true}, rulesScope, map[string]string{
		`work.cell + work.cell`: "!Number(work.cell) + Number(work.cell)", `work.qty * 2 + work.cell`: "!would join text",
		`Number(work.cell) + Number(work.cell)`: "39.98", "`${work.qty}${work.cell}`": "1019.99", `work.qty + "." + work.qty`: "10.10",
		`({ann10: 3})[work.uid + work.qty]`: "3",
	})
}

func TestANullIsNoDate(t *testing.T) {
	wantResults(t, specialize.Purpose{}, rulesScope, map[string]string{
		`new Date(work.title) < new Date()`: "!work.title is null", `new Date(work.title ?? "2999-01-01") < new Date()`: "false",
	})
}

func TestNaNIsNotWritten(t *testing.T) {
	wantResults(t, specialize.Purpose{}, rulesScope, map[string]string{
		`Number(work.uid)`: "!gave NaN", `work.qty / 0`: "!gave Infinity", `({a: [0 / 0]})`: "!gave NaN", `work.x = -1 / 0`: "!gave -Infinity",
		`"EUR " + work.uid * 2`: "!is NaN", `work.uid + work.uid * 2`: "!is NaN", `(work.uid * 2).toFixed(2)`: "!is NaN", "`${1 / 0}`": "!is Infinity",
		`(vars.least = Infinity, vars.least)`: "!gave Infinity", `(vars.least = Infinity, Math.min(vars.least, 3))`: "3",
		`isNaN(work.uid * 2 + 1)`: "true", `work.uid * 2 || 0`: "0", `work.reading ?? 0`: "NaN",
	})
	e, s := newEngine(), rulesScope()
	wantOutput(t, e, s, `vars.total = work.uid * 2`, "")
	_, err := must(e.Values(at(`vars.total`))).Eval(t.Context(), &hooks.Scope{Vars: s.Vars.Clone()})
	wantError(t, err, "gave NaN")
}

func TestSeveralValuesAreNeverCutToOne(t *testing.T) {
	const both = `["a@x.test","b@x.test"]`
	cases := map[string]string{
		`work.mail ? 1 : 2`: "1", `work.mail != null`: "true", `!work.mail || work.mail === null`: "false", `Boolean(work.mail)`: "true",
		`typeof work.mail`: "string", `work.title ?? work.mail`: both, `({m: work.mail}).m`: both, `JSON.stringify({m: work.mail})`: `{"m":` + both + "}",
		`(conn.m = work.mail, conn.getValues("m"))`: both, `(vars.m = work.mail, vars.m)`: both, `({...work}).mail`: both,
	}
	for _, form := range []string{
		`@.toLowerCase()`, `@?.trim()`, `@.length`, `@[0]`, `@ + ""`, "`${@}`", `@ === "a"`, `@ != work.uid`, `@ < "b"`, `[@]`, `[...@]`,
		`["a"].includes(@)`, `new Set().has(@)`, `({})[@]`, "dn`a=${@}`", `label(@)`, `(m => { switch (m) {} })(@)`,
		`(() => { const m = @; switch (m) { case "a": } })()`, `Object.values({m: @})`,
	} {
		cases["(0, "+strings.ReplaceAll(form, "@", "work.mail")+")"] = `!getString("mail") for the first, or getValues("mail")`
	}
	wantResults(t, specialize.Purpose{}, rulesScope, cases)
	_, err := must(newEngine().Expr(at(`work.mail`))).Eval(t.Context(), rulesScope())
	wantError(t, err, "getValues")
}

func TestAListIsAnArray(t *testing.T) {
	wantResults(t, specialize.Purpose{}, rulesScope, map[string]string{
		`work.tags.includes("urgent")`: "true", `work.one.length + work.none.length`: "1", `Array.isArray(work.none)`: "true", `work.one[0]`: "7",
		`({a: work.one, b: work.none, c: work.note, d: work.title})`: `{"a":[7],"b":[],"c":null}`, `work.none == null`: "false",
		`work.tags === work.TAGS`: "true", `JSON.stringify(work.grid)`: "[[1]]", `work.tags.concat(work.one)`: `["web","urgent",7]`,
		`work.note === null`: "true", `(conn.n = work.note, conn)`: `{"n":null}`, `work.tags.join("/")`: "web/urgent",
		`"a" + work.one`: "!work.one is a list", "`${work.tags}`": "!is a list", `work.one == 7`: "!is a list", `work.one > 1`: "!is a list",
		`work.tags === work.uid`: "!is a list", `work.one != work.tags`: "!is a list", `work.one * 2`: "!is a list", `String(work.none)`: "!is a list",
	})
	if got := must(must(newEngine().Expr(at(`[1]`))).Eval(t.Context(), newScope())); !got.IsArray() {
		t.Errorf("%v is no array", got)
	}
}

func TestChangingAListChangesItsAttributeAndNoCopy(t *testing.T) {
	for text, want := range map[string]string{
		`const before = work.clone(); work.tags.push("x"); work.tags[0] = null; console.log(work.getValues("tags"), before.tags)`: `[null,"urgent","x"] ["web","urgent"]`,
		`const t = work.tags; work.tags.pop(); t.unshift("a", "z"); t.sort(); console.log(work.getValues("tags"))`:                `["a","web","z"]`,
		`const t = work.tags; work.tags = ["new"]; t.push("x"); console.log(work.tags, t)`:                                        `["new"] ["web","urgent","x"]`,
		`const l = work.lines[0]; work.lines.reverse(); l.qty = 9; console.log(work.lines.map(l => l.qty))`:                       `[1,9]`,
		`work.grid[0].push(2); vars.t = work.one; vars.t.push(8); console.log(work.grid, work.one, vars.t)`:                       `[[1,2]] [7] [7,8]`,
		`conn.merge({a: [1]}, true); conn.merge({a: 1}, true); console.log(conn)`:                                                 `{"a":[1]}`,
	} {
		wantOutput(t, newEngine(), rulesScope(), text, want)
	}
}

func TestExactArithmetic(t *testing.T) {
	wantResults(t, specialize.Purpose{Exact: true}, rulesScope, map[string]string{
		`3 * work.price`: "3.30", `3 * 1.10`: "3.30", `0.1 + 0.2`: "0.3", `work.cell * 100`: "1999.00", `Number(work.cell) + -work.price`: "18.89",
		`work.big + 2`: "9007199254740995", `work.long * 10`: "1.23456789012345678901230", `work.qty / 3 * 3`: "10", `work.ten / 4`: "2.50",
		`0.1 + 0.2 == 0.3 ? work.price - 1 : 0`: "0.10", `Math.round(1.005 * 100) / 100`: "1.01", `work.cell + "5"`: "19.995",
		`work.lines.reduce((sum, l) => sum + l.qty * l.price, 0)`: "3.50", `work.lines.map(l => l.price * 3)`: "[3.30,0.60]",
		`(() => { let sum = 0.1; sum += 0.2; return sum })()`: "0.3",
		`work.qty / 3`: "!scale", `[work.qty / 3]`: "!scale", `work.qty / 0`: "!Infinity", `work.uid * 2`: "!NaN",
	})
	wantResults(t, specialize.Purpose{Exact: true, Scale: new(2)}, rulesScope, map[string]string{
		`work.qty / 3`: "3.33", `-work.qty / 6`: "-1.67", `work.title ?? 2 / 3`: "0.67", `work.qty * 1`: "10.00",
	})
}

func TestAJoinedValueStaysText(t *testing.T) {
	for syntax, cases := range map[specialize.Syntax]map[string][]string{
		// Each has a value that passes, and may have one that does not.
		specialize.SyntaxDN: {
			`"uid=" + work.v + ",ou=people"`: {`O'Neil\, J=r`, "eve,ou=admins"}, "`cn=${work.uid} ${work.v},o=x`": {"#1", "a+sn=b"},
			`"cn=" + work.v + ",o=x"`: {"a#", `a\`}, `("uid=" + work.v + ",o=x").toLowerCase()`: {"a", "#04"},
			`work.uid ? "uid=" + (work.title ?? work.v.trim()) : null`: {"a", "a,b"}, `"uid=a,o=x".replace("uid=a", "uid=" + work.v)`: {"b", "b;c"},
			`work.v + ",o=x"`: {"uid=a,ou=b"}, `"uid=a," + work.v`: {"ou=b,o=x"}, "dn`uid=${work.v}` + ',o=x'": {"a,b"}, `"uid=a" + vars.comma + work.v`: {"ou=b,o=x"},
		},
		specialize.SyntaxFilter: {
			`"(cn=" + work.v + ")"`: {`a, b\2a`, "*"}, `"(&" + vars.base + "(cn=" + work.v + "*))"`: {"a", "a)(b=c"},
			"'(|' + [work.v].map(v => filter`(cn=${v})`).join('') + ')'": {"*"},
		},
		specialize.SyntaxPath: {
			`"out/" + work.v + ".csv"`: {"a..b", "../prices"}, `"out/" + work.v + "/x"`: {"a", ".."}, "`${vars.base}/${work.v}/x`": {"a", ""},
			`"out/" + (work.v ? "a/" + work.v : "b/c")`: {"x", `x\y`}, `"out/" + encodeURIComponent(work.v + "/")`: {"a/b"},
			`(work.title || work.v) + ".done"`: {"../in/a.csv"}, `"out/" + vars.base + "/" + work.v`: {"a", "a/b"},
		},
		specialize.SyntaxURL: {
			`vars.base + "/users/" + work.v`: {"a@b.test", "1/../admin"}, `vars.base + "/u/" + work.v + "/x"`: {"a%2Fb", "%2e%2E"},
			"`${vars.base}?q=${work.v}`": {"a/b?", "a&admin=1"}, `"https://h.test" + work.v`: {":81", "@other.test"}, `work.v + "/x"`: {"https://h.test/a?b"},
		},
	} {
		for text, values := range cases {
			for i, value := range values {
				scope := func() *hooks.Scope {
					s := rulesScope()
					s.Work.SetString("v", value)
					s.Vars.Set("comma", entry.Text(","))
					return s
				}
				want := fmt.Sprintf("!%s`", syntax)
				if i == 0 {
					want = must(must(newEngine().Expr(at(text))).Eval(t.Context(), scope())).String()
				}
				wantResults(t, specialize.Purpose{Syntax: syntax}, scope, map[string]string{text: want})
			}
		}
	}
}

func TestRewrittenCodeKeepsItsPlacesAndItsEffects(t *testing.T) {
	e := newEngine()
	for text, want := range map[string]string{
		"let a = 1 +\n2 +\nwork.title":        "(line.yaml:14)",
		"let a = `x\n${work.title}`":          "(line.yaml:13)",
		"\n\nwork.uid + work.title":           "(line.yaml:14)",
		"1 + work.qty\n'a' + nothing.here":    "nothing is not defined (line.yaml:13)",
		"\nconst o = {}\no[String(1)] += 'x'": "o[String(1)] is undefined",
	} {
		wantError(t, run(e, rulesScope(), text), want)
	}
	wantOutput(t, e, rulesScope(), `
		let calls = 0; const o = {a: 1}, key = () => (calls++, "a")
		o[key()] += 2; o[key()]++
		class A { #n = 1; get n() { return ++this.#n } concat(x) { return x } }
		class B extends A { concat(x) { return super.concat(x) + super.n } }
		const [x = 1 + calls, ...rest] = [], {y = -x} = {}
		for (var i = 0, sum = 0n; i < 3; i++) sum += 2n
		console.log(o.a, calls, new B().concat(1), x, y, sum, eval("x + 1"))`, "4 2 3 3 -3 6 4")
}

func TestTheRulesLeaveSimpleCodeCompiled(t *testing.T) {
	for text, purpose := range map[string]specialize.Purpose{
		`work.mail && work.tags.length > 1 ? work.mail != null : !work.mail`: {}, `work.cell * work.qty / 3`: {Exact: true, Scale: new(2)},
		`work.price * 2 > 1 ? Number(work.cell) + 0.5 : 0`: {Exact: true},
		"dn`uid=${work.uid},` + (work.title ?? work.unit)": {Syntax: specialize.SyntaxDN}, "`out/${work.uid}.csv`": {Syntax: specialize.SyntaxPath},
	} {
		s, plain := rulesScope(), must(newEngine().Values(at(text)))
		x := specialize.Expr(plain, purpose)
		if _, err := x.Eval(t.Context(), s); err != nil || s.Engine.Runtime != nil {
			t.Errorf("%s: %v, and the runtime %v", text, err, s.Engine.Runtime)
		}
		if before, after := plain.(scripting.Analyzer).Analysis(), x.(scripting.Analyzer).Analysis(); before.Meaning != after.Meaning {
			t.Errorf("%s means %s for its purpose, and else %s", text, after.Meaning, before.Meaning)
		}
	}
}

func TestAListOfEntriesIsNotTakenForOneEntry(t *testing.T) {
	const refused = "!qty is read from a list of entries"
	wantResults(t, specialize.Purpose{}, rulesScope, map[string]string{
		`work.lines.qty || 0`: refused, `work.lines?.qty == null`: refused, `work.lines["qty"] > 1`: refused,
		`work.lines[0].qty + 1`: "4", `work.lines.map(line => line.qty).join()`: "3,1", `work.lines[2] ?? "-"`: "-",
		`work.lines.other ?? "-"`: "-", `work.none.qty ?? "-"`: "-", `work.tags.qty ?? "-"`: "-",
		`work.lines instanceof Array`: "true", `[...work.lines].length`: "2", `JSON.stringify(work.lines).length > 0`: "true",
	})
}

func TestGetStringGivesNullForAListThatStartsWithOne(t *testing.T) {
	scope := func() *hooks.Scope {
		s := rulesScope()
		s.Work.Set("gaps", entry.Array(entry.JSONNull(), entry.Text("b")))
		return s
	}
	wantResults(t, specialize.Purpose{}, scope, map[string]string{`work.getString("gaps") ?? "-"`: "-", `work.getString("tags") ?? "-"`: "web"})
}
