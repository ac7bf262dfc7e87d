package js

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/hooks"
	"github.com/loopline/loopline/internal/entrycodec"
	"github.com/loopline/loopline/internal/exact"
	"github.com/loopline/loopline/internal/scripting"
	"github.com/loopline/loopline/internal/scripting/specialize"
)

type generator struct{ *rand.Rand }

func pick[T any](g generator, choices ...T) T { return choices[g.IntN(len(choices))] }

func (g generator) value() entry.Value {
	switch g.IntN(6) {
	case 0:
		return typed().Get(pick(g, typed().Names()...))
	case 1:
		return pick(g, entry.Value{}, entry.Bool(true), entry.Bool(false), entry.Int(0), entry.Int(-3), entry.Int(7), entry.Int(1<<53-1),
			entry.Float(0.1), entry.Float(1e-7), entry.Float(1e21), entry.Float(math.NaN()), entry.Float(math.Copysign(0, -1)),
			must(entry.Decimal("0.00")), must(entry.Decimal("-0.0")), must(entry.Decimal("1e400")), texts("x", "y"), entry.Bytes(nil),
			entry.Nested(entry.New().Set("a", entry.Text("inner"))), entry.Nested(entry.New().Set("a", texts("x", "y"))),
			entry.JSONNull(), entry.Float(math.Inf(1)), texts(), texts("one"), entry.Array(), entry.Array(entry.Int(1)), entry.Array(entry.Value{}, entry.Int(1)),
			must(entry.Decimal("19.99")), must(entry.Decimal("-2.5")), must(entry.Decimal("12345678901234.567")))
	default:
		return entry.Text(pick(g, "", " ", "a", "Ab c", " pad\t", "007", "-1.5", "1.", "-", "-0", "1e3", "0x10", "2021-03-25", "$&", "a,a", "..", "a/b", "(a*", "#a", "1.10",
			"Ünï", "straße", "İı", "ΟΔΟΣ", "😀a", "\uffee", "\ufeffx\u00a0", "\u0085x", "\xff", "\xfe", "a text of more than sixteen bytes é"))
	}
}

func (g generator) fill(form string, depth int) string {
	for strings.Contains(form, "@") {
		form = strings.Replace(form, "@", g.expression(depth), 1)
	}
	return form
}

func (g generator) expression(depth int) string {
	switch {
	case depth == 0 || g.IntN(5) == 0:
		return pick(g, "work.a", "work.B", `work["c"]`, "work.a", "work.b", "work.none", "work.a.a", "work.b?.a", "vars.v", "vars.none", "item",
			"loop.index", `work.getString("a")`, "null", "true", "0", "1", "2", "(-2)", "1.5", "3", "1.10", `""`, `"a"`, `"a="`, `","`, `"/"`, `"?"`, `"7"`, `"é"`, `"\ud83d"`)
	case g.IntN(2) == 0:
		return g.fill("(@ "+pick(g, strings.Fields("+ + - * / % == != === !== < <= > >= && || ??")...)+" @)", depth-1)
	default:
		return g.fill(pick(g, "(!@)", "(- @)", "(+ @)", "(@ ? @ : @)", "`${@}`", "`a${@}-${@}`", "dn`a=${@}`", "(@ == undefined)", "(@ !== null)", "(@).length",
			"Number(@)", "String(@)", "Boolean(@)", "(@).trim()", "(@).trimStart()", "(@).trimEnd()", "(@).toLowerCase()", "(@).toUpperCase()",
			"(@).startsWith(@)", "(@).endsWith(@)", "(@).includes(@)", "(@).indexOf(@)", "(@).replace(@, @)", "(@).replaceAll(@, @)",
			"(@).slice(@)", "(@).slice(@, @)", "(@).substring(@)", "(@).substring(@, @)", "(@).charAt(@)", `(@).padStart(5, @)`), depth-1)
	}
}

func (g generator) statement(depth int) string {
	if depth > 0 && g.IntN(3) == 0 {
		return g.fill("if (@) {"+g.statement(depth-1)+g.statement(depth-1)+"}"+pick(g, "", " else "+g.statement(depth-1)), 1)
	}
	return g.fill(pick(g, "work.a = @;", "work.B = @;", "work.fresh = @;", "work.none = @;", "work.c += @;", "work.a = null;", "vars.v = @;", "vars.none = @;",
		"vars.v++;", "work.b--;", "return;", "system.skipEntry();", "system.exitBranch(@);"), 1)
}

// scopes returns two equal scopes. The second takes over the runtime, which is slow to start.
func (g generator) scopes(shared scripting.Runtime) (compiled, interpreted *hooks.Scope) {
	s := hooks.Scope{
		Work: entry.New().Set("a", g.value()).Set("b", g.value()).Set("c", g.value()),
		Vars: &hooks.Vars{}, Loop: &hooks.Loop{ItemName: "item", Item: g.value(), Index: 3},
	}
	s.Engine.Runtime = shared
	s.Vars.Set("v", g.value())
	twin := s
	twin.Work, twin.Vars = s.Work.Clone(), s.Vars.Clone()
	return &s, &twin
}

func state(s *hooks.Scope) string {
	return fmt.Sprintf("%q %v %q", entrycodec.Append(nil, s.Work), s.Vars.Names(),
		entrycodec.AppendValue(nil, entry.List(s.Vars.Get("v"), s.Vars.Get("none"), s.Loop.Item)))
}

// rounded does to a number what an item's scale does.
func rounded(v entry.Value, scale *int) entry.Value {
	if n, ok := exact.Of(v); ok && scale != nil && v.Kind() != entry.KindText {
		return n.Round(*scale)
	}
	return v
}

func TestCompiledExpressionsAgreeWithGoja(t *testing.T) {
	g, e, shared := generator{rand.New(rand.NewPCG(1, 2))}, newEngine(), &runtimes{}
	compared := 0
	for i := range 12000 {
		text := g.expression(1 + i%3)
		x := must(e.compileExpr(at(text), i%5 == 0))
		if i%2 == 1 {
			x = x.For(pick(g, specialize.Purpose{Exact: true}, specialize.Purpose{Exact: true, Scale: new(2)}, specialize.Purpose{
				Syntax: pick(g, specialize.SyntaxDN, specialize.SyntaxFilter, specialize.SyntaxPath, specialize.SyntaxURL),
			})).(*expression)
		}
		compiled := x.fast
		x.fast = nil
		for j := 0; compiled != nil && j < 20; j++ {
			s, twin := g.scopes(shared)
			got, ok := compiled(s)
			if !ok {
				continue
			}
			compared++
			want, err := x.Eval(t.Context(), twin)
			if got, want = rounded(got, x.purpose.Scale), rounded(want, x.purpose.Scale); err != nil || !got.Equal(want) || got.IsJSONNull() != want.IsJSONNull() {
				t.Fatalf("%s for %+v on %s: compiled %v %q, goja %v %q, %v", text, x.purpose, state(s), got.Kind(), got, want.Kind(), want, err)
			}
		}
	}
	if compared < 40000 {
		t.Errorf("only %d results were compared", compared)
	}
}

func TestCompiledScriptsAgreeWithGoja(t *testing.T) {
	g, e, shared := generator{rand.New(rand.NewPCG(3, 4))}, newEngine(), &runtimes{}
	for range 2000 {
		text := g.statement(2) + g.statement(2) + g.statement(0)
		compiled := must(e.compileScript(at(text)))
		interpreted := &script{code: compiled.code}
		for j := 0; compiled.fast != nil && j < 10; j++ {
			s, twin := g.scopes(shared)
			before := state(s)
			got, want := fmt.Sprint(compiled.Run(t.Context(), s), state(s)), fmt.Sprint(interpreted.Run(t.Context(), twin), state(twin))
			if got != want {
				t.Fatalf("%s on %s:\ncompiled %s\ngoja     %s", text, before, got, want)
			}
		}
	}
}

func TestCompiledTextMethodsAgreeOnEachLetter(t *testing.T) {
	s := newScope()
	for _, method := range []string{"toLowerCase", "toUpperCase", "trim"} {
		x := must(newEngine().compileExpr(at("work.a."+method+"()"), false))
		compiled := x.fast
		x.fast = nil
		for r := range rune(0x3100) {
			s.Work.Set("a", entry.Text(string([]rune{r, 'a', r})))
			if got, ok := compiled(s); ok && !got.Equal(must(x.Eval(t.Context(), s))) {
				t.Errorf("%s differs on %U", method, r)
			}
		}
	}
}

func TestSimpleCodeStartsNoRuntime(t *testing.T) {
	s := newScope()
	err := run(newEngine(), s, "vars.n = work.qty * 2; vars.n++; work.id = `${work.uid.toUpperCase()}-${vars.n}`; if (work.id.length > 3) system.skipEntry()")
	if s.Engine.Runtime != nil || s.Work.String("id") != "ANN-21" || fmt.Sprint(err) != "skipEntry()" {
		t.Errorf("got %v, %v, and the runtime %v", s.Work.Get("id"), err, s.Engine.Runtime)
	}
}

func BenchmarkExpression(b *testing.B) {
	for name, text := range map[string]string{
		"join": `work.uid + " " + work.qty`, "lower": `work.uid.trim().toLowerCase()`, "compare": `work.uid == "x" || work.qty > 5`,
		"decimal": `work.price * 2`,
	} {
		for _, way := range []string{"compiled", "goja"} {
			x, s := must(newEngine().compileExpr(at(text), false)), newScope()
			if way == "goja" {
				x.fast = nil
			}
			b.Run(name+"/"+way, func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					must(x.Eval(b.Context(), s))
				}
			})
		}
	}
}

func BenchmarkScript(b *testing.B) {
	for name, text := range map[string]string{
		"compiled":   `if (work.qty > 5) { work.a = work.uid; work.b = work.qty + 1 }`,
		"goja-empty": `let a`,
		"goja-vars":  `(vars.seen ??= new Set()).add(work.uid)`,
	} {
		hook, s := must(newEngine().Script(at(text))), newScope()
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				must(0, hook.Run(b.Context(), s))
			}
		})
	}
}

func BenchmarkNewRuntime(b *testing.B) {
	e := newEngine()
	for b.Loop() {
		newRuntime(e)
	}
}
