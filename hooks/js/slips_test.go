package js

import (
	"testing"

	"github.com/loopline/loopline/internal/scripting/specialize"
)

func TestATestDoesNotAssign(t *testing.T) {
	e := newEngine()
	script := func(s Source) error { _, err := e.Script(s); return err }
	condition := func(s Source) error { _, err := e.Condition(s); return err }
	value := func(s Source) error { _, err := e.Values(s); return err }
	for _, c := range []struct {
		compile     func(Source) error
		text, place string
	}{
		{condition, `work.a = "1"`, "1:1"}, {condition, `work.a = work.b && work.c`, "1:1"}, {condition, `work.b && !(vars.a = 1)`, "1:13"},
		{value, `work.a = "x" ? 1 : 2`, "1:1"}, {value, `(item["a b"] = work.b) ? 1 : 2`, "1:2"},
		{script, "let a\nif (conn.a = 1) a = 2", "2:5"}, {script, `conn.a = work.a = 1 ? 2 : 3`, "1:10"}, {script, `while (work.a = 1) {}`, "1:8"},
		{script, `do {} while (work.a = 1)`, "1:14"},
		{condition, `work.a == "1"`, ""}, {condition, `vars.n += 1`, ""}, {condition, `(vars.next = vars.queue.shift()) != null`, ""},
		{value, `vars.n = vars.n + 1`, ""}, {script, `work.a = work.b ? 1 : 2`, ""}, {script, `work.a && (work.b = 1)`, ""},
		{script, `let m; while (m = /a/.exec(work.a)) break`, ""},
	} {
		if err := c.compile(at(c.text)); c.place != "" {
			wantError(t, err, "line.yaml:"+c.place+": A single = would change")
		} else if err != nil {
			t.Errorf("%s: %v", c.text, err)
		}
	}
}

func TestInDoesNotSearchAList(t *testing.T) {
	wantResults(t, specialize.Purpose{}, rulesScope, map[string]string{
		`work.uid in ["ann"]`: "!list.includes(x)", `"web" in work.tags`: "!list.includes(x)", `"a" in work.mail`: "!getValues",
		`work.uid in {ann: 1}`: "true", `"uid" in work`: "true", `"x" in work.lines[0]`: "false",
	})
}

func TestAnUnknownWordSaysHowToWriteText(t *testing.T) {
	e := newEngine(`const known = "k"; const bad = {get a() { return nothing }}`)
	for text, want := range map[string]string{
		`HR`:          `write '"HR"', and for an attribute, work.HR or conn.HR (line.yaml:12)`,
		`example.com`: `write '"example.com"'`, `known + HR`: "ReferenceError: HR is not defined", `bad.a`: "ReferenceError: nothing is not defined",
	} {
		_, err := must(e.Values(at(text))).Eval(t.Context(), newScope())
		wantError(t, err, want)
	}
}
