package js

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/hooks"
)

func TestSyntaxErrors(t *testing.T) {
	e := newEngine()
	script := func(s Source) error { _, err := e.Script(s); return err }
	expr := func(s Source) error { _, err := e.Expr(s); return err }
	for _, c := range []struct {
		compile     func(Source) error
		text, place string
	}{
		{script, "a = 1\n'é' + * 2", "2:7"}, {script, "let a; let a", "1:12"}, {script, "if (a) {\n", "1:9"},
		{script, "}, function() {", "1:1"}, {expr, "work.a +", "1:9"}, {expr, "a) + (b", "1:2"},
		{expr, "a; b", "1:2"}, {expr, "", "1:1"}, {expr, "John Smith", "1:6"},
	} {
		var bad *SyntaxError
		if err := c.compile(at(c.text)); !errors.As(err, &bad) || fmt.Sprintf("%d:%d", bad.Line, bad.Column) != c.place {
			t.Errorf("%q: got %v, want an error at %s", c.text, err, c.place)
		}
	}
	_, err := New(Config{Scripts: []Source{{Name: "a.js", Text: "+"}, {Name: "b.js", Text: "\n)"}}})
	wantError(t, err, "a.js:1:2: Unexpected end of input\nb.js:2:1:")
	_, err = New(Config{Constants: map[string]entry.Value{"a": {}, "a.b": {}}})
	wantError(t, err, `"a" cannot name`)
}

func TestErrorMessages(t *testing.T) {
	e, s := newEngine("\nfunction fail() { throw new RangeError('far') }"), newScope()
	for text, want := range map[string]string{
		`throw new Error("no good")`:       "no good (line.yaml:12)",
		"\n\nthrow 'text'":                 "text (line.yaml:14)",
		`throw {code: 7}`:                  `{"code":7} (line.yaml:12)`,
		`fail()`:                           "RangeError: far (lib.js:2)",
		`nothing`:                          "ReferenceError: nothing is not defined (line.yaml:12)",
		`test.fail()`:                      "test.fail: not found (line.yaml:12)",
		`function f() { f() } f()`:         "the script's calls nest more than 2000 deep (line.yaml:12)",
		`(async () => { throw "late" })()`: "late (line.yaml:12)",
		`test.kind()`:                      "the script could not be run: runtime error: index out of range [0] with length 0 (line.yaml:12)",
	} {
		if err := run(e, s, text); err == nil || err.Error() != want {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
		wantOutput(t, e, s, `console.log("still works")`, "still works")
	}
	if err := run(e, s, `test.fail()`); !errors.Is(err, errNotFound) {
		t.Errorf("%v does not wrap its cause", err)
	}
}

func TestNothingRunsAfterASignal(t *testing.T) {
	e, s := newEngine(), newScope()
	s.Commit = func(context.Context) error { return errNotFound }
	for call, want := range map[string]error{
		`system.exitFlow()`: hooks.ExitFlow(), `system.skipEntry()`: hooks.SkipEntry(), `system.ignoreEntry()`: hooks.IgnoreEntry(),
		`system.retryEntry()`: hooks.RetryEntry(), `system.restartEntry()`: hooks.RestartEntry(),
		`system.exitBranch()`: hooks.ExitBranch(""), `system.continueLoop("Rows")`: hooks.ContinueLoop("Rows"),
		`system.abortAssemblyLine("why")`: hooks.AbortAssemblyLine("why"), `system.commit()`: errNotFound,
		`["A", "B"].forEach(system.exitBranch)`: hooks.ExitBranch("A"),
	} {
		for _, form := range []string{
			`%s; work.after = 1`,
			`try { %s } catch { work.after = 1 } finally { work.after = 1 }`,
			`function* g() { try { yield 1 } finally { work.after = 1 } } for (const x of g()) { %s }`,
			`function* g() { try { %s } finally { work.after = 1 } } [...g()]`,
			`work.after = {get a() { %s }}`,
			`console.log({toJSON() { %s }}); work.after = 1`,
			`Promise.resolve().then(() => { %s }).finally(() => { work.after = 1 })`,
		} {
			text := fmt.Sprintf(form, call)
			if err := run(e, s, text); !errors.Is(err, want) || !s.Work.Get("after").IsNull() {
				t.Fatalf("%s: got %v, and after = %v", text, err, s.Work.Get("after"))
			}
			wantOutput(t, e, s, `Promise.resolve(1).then(console.log)`, "1")
		}
	}
}

func TestCancelling(t *testing.T) {
	e, s := newEngine(), newScope()
	for _, text := range []string{`vars.a = [1]; for (;;) try { while (true) {} } catch {}`, `try { system.sleep(600) } catch {}`} {
		ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
		if err := must(e.Script(at(text))).Run(ctx, s); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("%s: got %v", text, err)
		}
		cancel()
		if got := s.Vars.Clone().Get("a").String(); got != "[1]" {
			t.Errorf("vars.a is %s", got)
		}
		wantOutput(t, e, s, `console.log("again")`, "again")
	}
	s.Engine.Runtime.Close()
}

func TestCommitMayRunScripts(t *testing.T) {
	e, s := newEngine(), newScope()
	s.Loop = &hooks.Loop{ItemName: "item", Item: entry.Int(4)}
	s.Commit = func(context.Context) error {
		loop := s.Loop
		s.Loop = nil
		if err := run(e, s, `console.log(typeof item); system.skipEntry()`); !errors.Is(err, hooks.SkipEntry()) {
			t.Errorf("got %v", err)
		}
		s.Loop = loop
		return nil
	}
	wantOutput(t, e, s, `system.commit(); console.log(item)`, "undefined\n4")
}

func TestDeclarations(t *testing.T) {
	e, s := newEngine(`console.log("loaded"); const notes = []`, `function note(x) { return notes.push(x) }`), newScope()
	if err := errors.Join(e.Load().Run(t.Context(), s), e.Load().Run(t.Context(), s)); err != nil || fmt.Sprint(s.Stdout) != "loaded\n" {
		t.Errorf("loading printed %q, %v", s.Stdout, err)
	}
	wantOutput(t, e, s, `var own = 1; globalThis.shared = note(1); return; console.log("no")`, "")
	wantOutput(t, e, s, `console.log(typeof own, shared, note(2))`, "undefined 1 2")
	wantOutput(t, e, newScope(), `console.log(typeof shared, note(1))`, "loaded\nundefined 1")
	s.Loop = &hooks.Loop{ItemName: "notes"}
	wantError(t, run(e, s, `work.a = notes`), "give the item another name")
	wantError(t, newEngine(`throw new Error("at load")`).Load().Run(t.Context(), newScope()), "at load (lib.js:1)")
}

func TestScope(t *testing.T) {
	e, s := newEngine(), newScope()
	page := entry.New().Set("entries", entry.Nested(s.Work)).Set("batchExecutionId", entry.Text("b")).
		Set("headers", entry.Nested(entry.New().Set("limit", entry.Int(5))))
	s.Loop = &hooks.Loop{ItemName: "url", Item: entry.Text("u"), Index: 1, Times: 2,
		Outer: &hooks.Loop{Name: "Pages", ItemName: "page", Item: entry.Nested(page), Index: 7}}
	s.Fiber, s.Error, s.ErrorStep, s.Summary = 3, errNotFound, "Save", entry.New().Set("last", texts("x"))
	s.Matches = []*entry.Entry{entry.New(), entry.New()}
	wantOutput(t, e, s, `console.log(url, loop.index, loop.times, loops.Pages.index, fiber.index, error.message, error.step, summary.last)`,
		`u 1 2 7 3 not found Save ["x"]`)
	for range 2 {
		wantOutput(t, e, s, `console.log(page.entries.length, page.entries.pop().uid, page.headers)`, `1 ann {"limit":5}`)
	}
	wantError(t, run(e, s, `url = 1`), "url cannot be assigned")
	if err := run(e, s, `current = matches[1]`); err != nil || s.Current != s.Matches[1] {
		t.Errorf("current is not the second match: %v", err)
	}
	s.Loop, s.Work = nil, entry.New().Set("uid", entry.Text("b c"))
	wantOutput(t, e, s, "console.log(typeof page, loop, url`/${work.uid}`)", "undefined null /b%20c")
}

func TestLog(t *testing.T) {
	var log strings.Builder
	s := newScope()
	s.Logger = slog.New(slog.NewTextHandler(&log, nil))
	wantOutput(t, newEngine(), s, `task.logmsg("Warn", "w"); task.logmsg("plain"); task.logmsg("debug", "quiet")
		conn = {uid: "ann", inner: {userPassword: "hunter"}}; task.dumpEntry(conn); console.log(conn.inner.userPassword)`, "hunter")
	for text, want := range map[string]bool{"level=WARN msg=w": true, "level=INFO msg=plain": true, "ann": true, "quiet": false, "hunter": false} {
		if strings.Contains(log.String(), text) != want {
			t.Errorf("%q in the log should be %v: %s", text, want, &log)
		}
	}
}

func TestFibersShareCodeAndCopies(t *testing.T) {
	e, s := newEngine(), newScope()
	wantOutput(t, e, s, `vars.seen = new Map([["e", work]])`, "")
	start := s.Vars.Clone()
	hook := must(e.Script(at("vars.seen.set(vars.seen.size, dn`a=${/n+/.exec(vars.seen.get('e').uid)[0]}`); vars.n = vars.seen.size")))
	var fibers sync.WaitGroup
	for range 4 {
		fibers.Go(func() {
			own := &hooks.Scope{Vars: start.Clone()}
			for range 50 {
				if err := hook.Run(t.Context(), own); err != nil {
					t.Error(err)
				}
			}
			if n := own.Vars.Get("n").Int(); n != 51 {
				t.Errorf("the fiber's map has %d keys", n)
			}
		})
	}
	fibers.Wait()
}

func TestOddCodeGivesAnErrorOrAResult(t *testing.T) {
	e, s := newEngine(), newScope()
	wantError(t, run(e, s, `function f() { [1].map(f) } f()`), "nest more than")
	wantError(t, run(e, s, `for (;;) conn.a = conn`), "more than 500 deep")
	wantError(t, run(e, s, `const {getString} = work; getString("a")`), "must be called on an entry")
	wantError(t, run(e, s, `throw {toJSON() { throw 1 }, get a() { throw 2 }}`), "cannot be shown (line.yaml:12)")
	wantOutput(t, e, s, `const a = [1]; a.push(a); console.log(a, Symbol("s"), Object.create(null), new Error("e"))`, "[1,null] s {} Error: e")
	wantOutput(t, e, s, `console.log(`+strings.Repeat("(", 500)+"1"+strings.Repeat(")", 500)+`)`, "1")
}
