package js

import (
	"io"
	"log/slog"
	"strings"

	"github.com/dop251/goja"

	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/hooks/js/internal/builtin"
	"github.com/loopline/loopline/hooks/js/internal/machine"
	"github.com/loopline/loopline/internal/redact"
)

// console prints and logs for scripts.
type console struct {
	vm      *machine.VM
	current *invocation
	values  *converter
}

func (c *console) addTo(functions map[string]machine.Native) {
	functions["console.log"], functions["console.info"] = c.print, c.print
	for name, level := range map[string]slog.Level{"debug": slog.LevelDebug, "warn": slog.LevelWarn, "error": slog.LevelError} {
		functions["console."+name] = func(call goja.FunctionCall) goja.Value { return c.log(level, c.showAll(call.Arguments, true)) }
	}
	functions["task.logmsg"] = c.logmsg
	functions["task.dumpEntry"] = func(call goja.FunctionCall) goja.Value {
		return c.log(slog.LevelInfo, string(masked(c.values.toValue(call.Argument(0))).AppendJSON(nil)))
	}
}

// masked returns a value without its secret attributes. The run's logger hides the secrets that are known by value.
func masked(v entry.Value) entry.Value { return new(redact.Secrets).Attribute("", v) }

// maskProperty is a replacer for JSON.stringify that hides secret attributes.
func (c *console) maskProperty(call goja.FunctionCall) goja.Value {
	if value := call.Argument(1); goja.IsNull(value) || goja.IsUndefined(value) || !redact.IsSecret(call.Argument(0).String()) {
		return value
	}
	return c.vm.ToValue(redact.Mask)
}

func (c *console) print(call goja.FunctionCall) goja.Value {
	if line := c.showAll(call.Arguments, false) + "\n"; c.current.scope.Stdout != nil {
		if _, err := io.WriteString(c.current.scope.Stdout, line); err != nil {
			c.vm.Throwf("console.log: %w", err)
		}
	}
	return goja.Undefined()
}

func (c *console) logmsg(call goja.FunctionCall) goja.Value {
	if len(call.Arguments) < 2 {
		return c.log(slog.LevelInfo, c.showAll(call.Arguments, true))
	}
	var level slog.Level
	if name := call.Argument(0).String(); level.UnmarshalText([]byte(name)) != nil {
		c.vm.Throwf("task.logmsg: the level %q is not debug, info, warn or error", name)
	}
	return c.log(level, c.showAll(call.Arguments[1:], true))
}

func (c *console) log(level slog.Level, text string) goja.Value {
	if c.current.scope.Logger != nil {
		c.current.scope.Logger.Log(c.current.ctx, level, text)
	}
	return goja.Undefined()
}

func (c *console) showAll(args []goja.Value, mask bool) string {
	texts := make([]string, len(args))
	for i, arg := range args {
		texts[i] = c.show(arg, mask)
	}
	return strings.Join(texts, " ")
}

// show returns a value as text for people: data as JSON, and all else as JavaScript spells it. With mask, secret attributes are hidden.
func (c *console) show(v goja.Value, mask bool) string {
	object, ok := v.(*goja.Object)
	if !ok {
		if original, ok := c.values.origins.find(v); ok {
			return original.String()
		}
		if builtin.JoinedLength(v) > maxText {
			c.vm.Throw(errLongText)
		}
		return v.String()
	}
	switch c.values.shapeOf(object) {
	case shapeOther, shapeRegExp:
		return v.String()
	case shapePlain, shapeArray:
		replacer := goja.Undefined()
		if mask {
			replacer = c.vm.ToValue(c.maskProperty)
		}
		text, err := c.vm.Stringify(goja.Undefined(), v, replacer)
		if _, thrown := err.(*goja.Exception); !thrown { //nolint:errorlint // An interrupt that wraps one must go on.
			return machine.Must(text, err).String()
		}
	}
	if mask {
		return masked(c.values.toLooseValue(v)).String()
	}
	return c.values.toLooseValue(v).String()
}
