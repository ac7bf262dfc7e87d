package js

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/loopline/loopline/hooks"
	"github.com/loopline/loopline/internal/scripting"
	"github.com/loopline/loopline/internal/scripting/rawvars"
)

const someVariables = `vars.list = [1, {n: 1}]; vars.long = Array(70).fill(0); vars.seen = {a: 1, b: [1]}; vars.set = new Set([1, 2])
	vars.map = new Map([["a", [1]], ["b", 2]]); vars.alias = vars.list[1]; vars.entry = work.clone(); vars.day = new Date(0)
	vars.bytes = new Uint8Array(2); vars.n = 0; vars.pattern = /a/g; vars.other = []`

// spelt gives the variables as text, without the journal's help, by way of a copy in another scope.
func spelt(t rapid.TB, s *hooks.Scope) string {
	out := &strings.Builder{}
	err := run(newEngine(), &hooks.Scope{Vars: s.Vars.Clone(), Stdout: out}, `console.log(JSON.stringify(vars,
		(k, v) => v instanceof Map || v instanceof Set ? [...v] : v instanceof RegExp ? v.lastIndex : v))`)
	if err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestACheckpointChangesNothingAndRestoresAll(t *testing.T) {
	changes := []string{
		`vars.list.push(++vars.n)`, `vars.list.push({n: 2}, [])`, `vars.list.pop()`, `vars.list[5] = 1`, `vars.list.length = 1`,
		`vars.list.reverse()`, `vars.list.at(1)?.n && vars.list.at(1).n++`, `vars.list.forEach(x => { if (x?.n) x.n++ })`, `vars.list = []`,
		`const l = vars.list; l.push(3)`, `vars.other = vars.list`, `vars.other.push(9)`, `(vars.fresh ??= []).push(1)`, `vars.list = vars.list || []`,
		`vars.long[3]++`, `vars.long.shift()`, `vars.long.push(vars.list.includes(1))`, `vars.alias.n++`, `vars.seen.alias = vars.alias`,
		`vars.seen["k" + vars.n] = true`, `vars.seen.a && (vars.seen.a += 1)`, `delete vars.seen.a`, `vars.seen.b.push(2)`, `vars.seen.valueOf = 1`,
		`Object.assign(vars.seen, {z: 1})`, `vars.n += vars.seen.hasOwnProperty("a")`, `vars["se" + "en"].c = 1`, `const {seen} = vars; seen.d = 1`,
		`vars.set.add(vars.n).add(1)`, `vars.set.delete(1)`, `vars.n += vars.set.size + vars.set.has(2)`, `vars.seen.set = vars.set.add(7)`,
		`vars.map.set("b", vars.n)`, `vars.map.set(vars.n, 1)`, `vars.map.get("a")?.push(2)`, `vars.map.clear()`, `vars.seen.all = [vars.list]`,
		`vars.entry.addAttributeValue("mail", "c")`, `vars.entry.address.phone = 3`, `vars.day.setFullYear(2000)`, `vars.bytes[1]++`,
		`vars.pattern.test("aa")`, `vars.extra = 1`, `delete vars.extra`, `const o = {vars}; o.vars.seen.e = 1`,
	}
	opaque := []string{`globalThis.kept = vars.list`, `globalThis.kept?.push(4)`}
	rapid.Check(t, func(t *rapid.T) {
		e, plain, noted := newEngine(), newScope(), newScope()
		pool := changes
		if rapid.IntRange(0, 4).Draw(t, "opaque") == 0 {
			pool = slices.Concat(opaque, changes)
		}
		apply := func(s *hooks.Scope, texts []string) {
			for _, text := range texts {
				if err := run(e, s, text); err != nil {
					t.Fatal(text, err)
				}
			}
		}
		some := rapid.SliceOfN(rapid.SampledFrom(pool), 0, 8)
		for texts, round := []string{someVariables}, 0; round < 4; round++ {
			outer := rawvars.Of(noted.Vars).Checkpoint()
			apply(plain, texts)
			apply(noted, texts)
			inner := rawvars.Of(noted.Vars).Checkpoint()
			for range 2 {
				apply(noted, rapid.SliceOfN(rapid.SampledFrom(changes), 0, 8).Draw(t, "undone"))
				inner.Restore()
				if got, want := spelt(t, noted), spelt(t, plain); got != want {
					t.Fatalf("got %swant %s", got, want)
				}
			}
			inner.Release()
			outer.Release()
			texts = some.Draw(t, "kept")
		}
	})
}

func TestACheckpointCoversCodeThatKeptAnObject(t *testing.T) {
	e, s := newEngine(`const kept = []; function add(x) { kept.push(x) }`), newScope()
	wantOutput(t, e, s, `vars.list = kept; add(1)`, "")
	checkpoint := rawvars.Of(s.Vars).Checkpoint()
	defer checkpoint.Release()
	wantOutput(t, e, s, `add(2)`, "")
	checkpoint.Restore()
	wantOutput(t, e, s, `add(3); console.log(vars.list)`, "[1,3]")
}

func TestAddingToALargeVariableDoesNotCopyIt(t *testing.T) {
	e, s := newEngine(), newScope()
	wantOutput(t, e, s, `vars.list = []; vars.seen = {}; vars.set = new Set; vars.map = new Map
		for (let i = 0; i < 5000; i++) vars.list.push({i}), vars.seen["k" + i] = 1, vars.set.add(i), vars.map.set(i, [i])`, "")
	for text, copies := range map[string]bool{
		`vars.list.push({uid: work.uid}); work.n = vars.list.length`:         false,
		`if (!vars.seen) vars.seen = {}; vars.seen[work.uid] ??= 1`:          false,
		`if (!vars.set.has(work.uid)) vars.set.add(work.uid)`:                false,
		`vars.map.get(7).push(1); vars.map.set("new", 1); console.log("ok")`: false,
		`const list = vars.list; list.push(1)`:                               true,
	} {
		checkpoint := rawvars.Of(s.Vars).Checkpoint()
		if err := run(e, s, text); err != nil || checkpoint.Cost() > 100 != copies {
			t.Errorf("%s cost %d: %v", text, checkpoint.Cost(), err)
		}
		checkpoint.Release()
	}
}

func TestALongTextInAVariableGrowsAndGoesBack(t *testing.T) {
	e, s := newEngine(), newScope()
	wantOutput(t, e, s, `vars.text = ""`, "")
	grow := must(e.Script(at(`vars.text += work.uid + "é"`)))
	var checkpoint scripting.Checkpoint
	for i := range 3000 {
		if i == 2000 {
			checkpoint = rawvars.Of(s.Vars).Checkpoint()
		}
		if err := grow.Run(t.Context(), s); err != nil {
			t.Fatal(err)
		}
	}
	checkpoint.Restore()
	checkpoint.Release()
	want := strings.Repeat("anné", 2000)
	for _, vars := range []*hooks.Vars{s.Vars, s.Vars.Clone()} {
		got, err := must(e.Values(at(`vars.text`))).Eval(t.Context(), &hooks.Scope{Vars: vars})
		if err != nil || got.String() != want || vars.Get("text").String() != want {
			t.Errorf("got %d bytes, %v", len(got.String()), err)
		}
	}
}
