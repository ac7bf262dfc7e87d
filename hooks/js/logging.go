package js

import (
	"io"
	"log/slog"
	"regexp"
	"strings"

	"github.com/dop251/goja"

	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/hooks/js/internal/builtin"
)

var secretName = regexp.MustCompile(`(?i)passw(or)?d|unicodePwd|secret|token|authorization`)

func (r *runtime) addLogging(library map[string]native) {
	library["console.log"], library["console.info"] = r.print, r.print
	for name, level := range map[string]slog.Level{"debug": slog.LevelDebug, "warn": slog.LevelWarn, "error": slog.LevelError} {
		library["console."+name] = func(call goja.FunctionCall) goja.Value { return r.log(level, r.showAll(call.Arguments)) }
	}
	library["task.logmsg"] = r.logmsg
	library["task.dumpEntry"] = func(call goja.FunctionCall) goja.Value {
		value := r.toValue(call.Argument(0))
		hideSecrets(value)
		return r.log(slog.LevelInfo, string(value.AppendJSON(nil)))
	}
}

func hideSecrets(v entry.Value) {
	for item := range v.Values() {
		for name, value := range item.Entry().All() {
			if secretName.MatchString(name) && !value.IsNull() {
				item.Entry().Set(name, entry.Text("***"))
			} else {
				hideSecrets(value)
			}
		}
	}
}

func (r *runtime) print(call goja.FunctionCall) goja.Value {
	if line := r.showAll(call.Arguments) + "\n"; r.scope.Stdout != nil {
		if _, err := io.WriteString(r.scope.Stdout, line); err != nil {
			r.throwf("console.log: %w", err)
		}
	}
	return goja.Undefined()
}

func (r *runtime) logmsg(call goja.FunctionCall) goja.Value {
	if len(call.Arguments) < 2 {
		return r.log(slog.LevelInfo, r.showAll(call.Arguments))
	}
	var level slog.Level
	if name := call.Argument(0).String(); level.UnmarshalText([]byte(name)) != nil {
		r.throwf("task.logmsg: the level %q is not debug, info, warn or error", name)
	}
	return r.log(level, r.showAll(call.Arguments[1:]))
}

func (r *runtime) log(level slog.Level, text string) goja.Value {
	if r.scope.Logger != nil {
		r.scope.Logger.Log(r.ctx, level, text)
	}
	return goja.Undefined()
}

func (r *runtime) showAll(args []goja.Value) string {
	texts := make([]string, len(args))
	for i, arg := range args {
		texts[i] = r.show(arg)
	}
	return strings.Join(texts, " ")
}

// show returns a value as text for people: data as JSON, and all else as JavaScript spells it.
func (r *runtime) show(v goja.Value) string {
	object, ok := v.(*goja.Object)
	if !ok {
		if original, ok := r.origins.find(v); ok {
			return original.String()
		}
		if builtin.JoinedLength(v) > maxText {
			r.throw(errLongText)
		}
		return v.String()
	}
	switch r.shapeOf(object) {
	case shapeOther, shapeRegExp:
		return v.String()
	case shapePlain, shapeArray:
		text, err := r.stringify(goja.Undefined(), v)
		if _, thrown := err.(*goja.Exception); !thrown { //nolint:errorlint // An interrupt that wraps one must go on.
			return r.must(text, err).String()
		}
	}
	return r.toLooseValue(v).String()
}
