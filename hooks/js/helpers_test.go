package js

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/hooks"
)

var errNotFound = errors.New("not found")

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func at(text string) Source { return Source{Name: "line.yaml", Line: 12, Text: text} }

func texts(items ...string) entry.Value {
	values := make([]entry.Value, len(items))
	for i, item := range items {
		values[i] = entry.Text(item)
	}
	return entry.List(values...)
}

func newEngine(scripts ...string) *Engine {
	config := Config{
		Functions: map[string]Function{
			"test.kind": {Pure: true, Call: func(args ...entry.Value) (entry.Value, error) { return entry.Text(args[0].Kind().String()), nil }},
			"test.fail": {Call: func(...entry.Value) (entry.Value, error) { return entry.Value{}, errNotFound }},
		},
		Constants: map[string]entry.Value{"test.FLAG": entry.Int(2)},
	}
	for _, text := range scripts {
		config.Scripts = append(config.Scripts, Source{Name: "lib.js", Text: text})
	}
	return must(New(config))
}

// typed returns one of each value that JavaScript has no type for.
func typed() *entry.Entry {
	return entry.New().
		Set("price", must(entry.Decimal("1.10"))).
		Set("ten", must(entry.Decimal("10.00"))).
		Set("long", must(entry.Decimal("0.12345678901234567890123"))).
		Set("big", entry.Int(9007199254740993)).
		Set("whole", entry.Float(3)).
		Set("guid", entry.Bytes([]byte{0, 0x0a, 0x3b, 0xff})).
		Set("latin1", entry.Text("caf\xe9")).
		Set("day", entry.Date(time.Date(2021, 3, 25, 0, 0, 0, 0, time.UTC))).
		Set("when", entry.Time(time.Date(2021, 3, 25, 14, 5, 0, 123456789, time.FixedZone("", 7200))))
}

func newScope() *hooks.Scope {
	work := typed().Set("uid", entry.Text("ann")).Set("qty", entry.Int(10)).Set("mail", texts("a@x.test", "b@x.test")).
		Set("address", entry.Nested(entry.New().Set("phone", texts("1", "2"))))
	return &hooks.Scope{Work: work, Conn: entry.New(), Vars: &hooks.Vars{}, Stdout: &strings.Builder{}}
}

func run(e *Engine, s *hooks.Scope, text string) error {
	return must(e.Script(at(text))).Run(context.Background(), s)
}

// wantOutput runs a script, and compares what it prints.
func wantOutput(t *testing.T, e *Engine, s *hooks.Scope, text, want string) {
	t.Helper()
	out := &strings.Builder{}
	s.Stdout = out
	if err := run(e, s, text); err != nil {
		t.Errorf("%s: %v", text, err)
	} else if got := strings.TrimSuffix(out.String(), "\n"); got != want {
		t.Errorf("%s printed %q, want %q", text, got, want)
	}
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got the error %v, want %q in it", err, want)
	}
}
