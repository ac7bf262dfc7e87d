package js

import (
	"crypto/rand"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strings"
	"time"

	"github.com/gosimple/unidecode"

	"github.com/dop251/goja"
	"github.com/google/uuid"

	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/hooks"
	"github.com/loopline/loopline/hooks/js/internal/machine"
	"github.com/loopline/loopline/internal/js/syntax"
	"github.com/loopline/loopline/internal/js/tags"
	"github.com/loopline/loopline/internal/wait"
)

// library has the functions under system, the template tags, and the engine's own.
type library struct {
	vm      *machine.VM
	engine  *Engine
	runtime *runtime
	current *invocation
	values  *converter
	console *console
}

func optionalText(v goja.Value) string {
	if isNullish(v) {
		return ""
	}
	return v.String()
}

func (l *library) define() {
	functions := map[string]machine.Native{
		"system.ascii":          l.ascii,
		"system.commit":         l.commit,
		"system.sleep":          l.sleep,
		"system.sum":            l.sum,
		"system.newEntry":       l.newEntry,
		"system.uuid":           func(goja.FunctionCall) goja.Value { return l.vm.ToValue(uuid.NewString()) },
		"system.randomPassword": l.randomPassword,
	}
	l.console.addTo(functions)
	for name, signal := range syntax.Signals() {
		functions["system."+name] = func(call goja.FunctionCall) goja.Value { return l.vm.Halt(signal(optionalText(call.Argument(0)))) }
	}
	for _, name := range tags.Names() {
		functions[name] = func(call goja.FunctionCall) goja.Value { return l.tag(name, call) }
	}
	for name, function := range l.engine.functions {
		functions[name] = func(call goja.FunctionCall) goja.Value { return l.callGo(name, function, call) }
	}
	for name, f := range functions {
		l.vm.Define(name, l.vm.Function(name, f))
	}
	for name, value := range l.engine.constants {
		l.vm.Define(name, l.values.toPlain(value))
	}
}

func (l *library) callGo(name string, function Function, call goja.FunctionCall) goja.Value {
	result, err := function.Call(l.values.toValues(call.Arguments)...)
	switch {
	case err == nil:
	case errors.As(err, new(hooks.Signal)):
		return l.vm.Halt(err)
	case strings.HasPrefix(err.Error(), name):
		l.vm.Throw(err)
	default:
		l.vm.Throwf("%s: %w", name, err)
	}
	return l.values.toJS(result.Clone())
}

func (l *library) tag(name string, call goja.FunctionCall) goja.Value {
	literals, ok := call.Argument(0).(*goja.Object)
	if !ok || literals.Get("raw") == nil || literals.Get("length").ToInteger() != int64(len(call.Arguments)) {
		l.vm.Throwf("%s is a template tag, and is written %s`...${value}...`", name, name)
	}
	parts := make([]string, len(call.Arguments))
	for i := range parts {
		part := literals.GetIdx(int64(i))
		if isNullish(part) {
			l.vm.Throwf("%s`...`: a backslash must be doubled", name)
		}
		parts[i] = part.String()
	}
	text, err := tags.Apply(name, parts, l.values.toValues(call.Arguments[1:]))
	if err != nil {
		l.vm.Throw(err)
	}
	return l.vm.ToValue(text)
}

func (l *library) newEntry(call goja.FunctionCall) goja.Value {
	if isNullish(call.Argument(0)) {
		return l.values.wrap(entry.New())
	}
	return l.values.wrap(l.values.toEntry(call.Argument(0), 0, "system.newEntry"))
}

func (l *library) commit(goja.FunctionCall) goja.Value {
	ctx, scope := l.current.ctx, l.current.scope
	if scope.Commit == nil {
		return l.vm.Halt(errors.New("system.commit() cannot be used here"))
	}
	err := scope.Commit(ctx)
	// A commit may run other code of the line in this very runtime.
	if ended := l.runtime.begin(ctx, scope); err == nil {
		err = ended
	}
	if err != nil {
		return l.vm.Halt(err)
	}
	return goja.Undefined()
}

func (l *library) sleep(call goja.FunctionCall) goja.Value {
	const longest = 365 * 24 * time.Hour
	seconds := call.Argument(0).ToFloat()
	if fits := seconds <= longest.Seconds(); !fits {
		l.vm.Throwf("system.sleep takes a number of seconds, up to a year")
	}
	if err := wait.For(l.current.ctx, time.Duration(max(0, seconds)*float64(time.Second))); err != nil {
		return l.vm.Halt(err)
	}
	return goja.Undefined()
}

// randomPassword draws until the password has each kind of character, as directories' rules ask.
func (l *library) randomPassword(call goja.FunctionCall) goja.Value {
	const usual, shortest, longest = 20, 4, 1024
	kinds := []string{"abcdefghijkmnopqrstuvwxyz", "ABCDEFGHJKLMNPQRSTUVWXYZ", "23456789", "!#%*?_"}
	alphabet := strings.Join(kinds, "")
	length := int64(usual)
	if !isNullish(call.Argument(0)) {
		length = call.Argument(0).ToInteger()
	}
	if length < shortest || length > longest {
		l.vm.Throwf("system.randomPassword takes a length from %d to %d", shortest, longest)
	}
	password := make([]byte, length)
	for slices.ContainsFunc(kinds, func(kind string) bool { return !strings.ContainsAny(string(password), kind) }) {
		for i := range password {
			n, err := rand.Int(rand.Reader, big.NewInt(int64(len(alphabet))))
			if err != nil {
				l.vm.Throw(fmt.Errorf("system.randomPassword: %w", err))
			}
			password[i] = alphabet[n.Int64()]
		}
	}
	return l.vm.ToValue(string(password))
}

// ascii spells text in ASCII. A null stays one, so that a missing name does not become the login "null".
func (l *library) ascii(call goja.FunctionCall) goja.Value {
	value := l.values.toValue(call.Argument(0))
	if value.IsNull() {
		return goja.Null()
	}
	if value.Len() > 1 {
		l.vm.Throwf("system.ascii takes one text, and got %d values", value.Len())
	}
	return l.vm.ToValue(unidecode.Unidecode(value.At(0).String()))
}
