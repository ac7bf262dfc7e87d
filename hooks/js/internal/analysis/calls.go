package analysis

import (
	"slices"
	"strings"

	"github.com/dop251/goja/ast"

	"github.com/loopline/loopline/hooks"
	"github.com/loopline/loopline/internal/js/syntax"
	"github.com/loopline/loopline/internal/js/tags"
	"github.com/loopline/loopline/internal/scripting"
)

type effect int

const (
	none effect = iota
	changes
	impure
	unknown
)

func (w *walker) note(e effect) {
	w.changes = w.changes || e >= changes
	w.impure = w.impure || e >= impure
	w.opaque = w.opaque || e == unknown
}

func (w *walker) call(callee ast.Expression, args []ast.Expression, isNew bool) {
	callee = syntax.Unwrap(callee)
	path := w.global(callee)
	object, method, isMember := syntax.Member(callee)
	isLocalFunction, _ := w.local(syntax.Name(callee))
	takesCallback := isMember && slices.Contains([]string{
		"map", "filter", "forEach", "some", "every", "find", "findIndex", "findLast", "findLastIndex", "flatMap",
		"reduce", "reduceRight", "sort", "toSorted", "replace", "replaceAll", "from", "parse", "stringify",
	}, method)
	switch {
	case len(path) > 0 && w.isDeclared(path[0]):
		w.note(unknown)
	case len(path) == 1 && slices.Contains(tags.Names(), path[0]):
		w.fears |= MakesGlobals
	case len(path) > 0 && w.isBuiltin(path[0]):
		w.note(w.effectOf(path, args, isNew))
		if path[0] == "Object" && len(args) > 0 && w.effectOf(path, args, isNew) != none {
			w.notePatch(args[0])
		}
	case len(path) == 2 && syntax.IsRoot(path[0]):
		w.entryMethod(hooks.Root(path[0]), method, args)
	case isMember:
		w.note(w.methodEffect(method))
		w.walk(object)
	case isFunctionLiteral(callee):
		w.function(callee)
	case !isLocalFunction:
		w.note(unknown)
		w.walk(callee)
	}
	for i, arg := range args {
		// The starting value of reduce is the one argument of these that can be kept.
		if takesCallback && (i == 0 || !strings.HasPrefix(method, "reduce")) {
			w.callback(arg)
		} else {
			w.walk(arg)
		}
	}
}

func (w *walker) isDeclared(name string) bool {
	_, declared := w.globals.Declared[name]
	return declared
}

func (w *walker) notePatch(target ast.Expression) {
	if path := w.global(target); path != nil && w.isBuiltin(path[0]) {
		w.Causes |= PatchesBuiltins
	}
}

// callback walks an argument that is called at once, and not kept.
func (w *walker) callback(arg ast.Expression) {
	if isFunctionLiteral(arg) {
		w.function(arg)
	} else if isFunction, _ := w.local(syntax.Name(arg)); !isFunction {
		w.walk(arg)
	}
}

func (w *walker) effectOf(path []string, args []ast.Expression, isNew bool) effect {
	name := strings.Join(path, ".")
	if pure, ok := w.globals.Functions[name]; ok {
		if pure {
			return none
		}
		return impure
	}
	if len(path) == 2 && path[0] == "system" && syntax.Signals()[path[1]] != nil {
		return changes
	}
	switch name {
	case "system.ascii", "system.newEntry", "system.sum", "Date.parse", "Date.UTC", "JSON.parse", "JSON.stringify",
		"Object.keys", "Object.values", "Object.entries", "Object.fromEntries", "Object.hasOwn":
		return none
	case "task.logmsg", "task.dumpEntry", "Object.assign":
		return changes
	case "system.commit":
		return unknown
	case "Math.random", "Date.now", "system.sleep", "system.uuid", "system.randomPassword",
		"console.log", "console.info", "console.debug", "console.warn", "console.error":
		return impure
	case "Date":
		if isNew && len(args) > 0 {
			if _, spread := args[0].(*ast.SpreadElement); !spread {
				return none
			}
		}
		return impure
	}
	if len(path) == 1 && isPureBuiltin(name) ||
		len(path) == 2 && (path[0] == "Math" || isPureBuiltin(path[0])) && path[1] != "prototype" && w.methodEffect(path[1]) == none {
		return none
	}
	return unknown
}

// methodEffect returns the effect of the built-in method of that name. Code that could add other methods counts among the
// [Hazards].
func (w *walker) methodEffect(name string) effect {
	switch name {
	case "constructor", "call", "apply", "bind", "then", "catch", "finally", "__proto__",
		"__defineGetter__", "__defineSetter__", "__lookupGetter__", "__lookupSetter__":
		return unknown
	case "test", "exec", "match", "replace", "replaceAll":
		w.matchesText = true
	}
	if changesReceiver(name) {
		return changes
	}
	return none
}

// changesReceiver reports whether a built-in method of that name changes its object in place.
func changesReceiver(name string) bool {
	switch name {
	case "push", "pop", "shift", "unshift", "splice", "sort", "reverse", "fill", "copyWithin", "delete", "clear",
		"merge", "next", "return", "throw", "compile", "getOrInsert", "getOrInsertComputed":
		return true
	}
	return strings.HasPrefix(name, "set") || strings.HasPrefix(name, "add") || strings.HasPrefix(name, "remove")
}

func (w *walker) entryMethod(root hooks.Root, method string, args []ast.Expression) {
	w.note(w.methodEffect(method))
	switch method {
	case "setAttribute", "removeAttribute", "removeAllAttributes", "getOperation", "setOperation":
		return
	case "getValues", "getString", "getObject", "getAttribute", "addAttributeValue", "hasOwnProperty":
		if len(args) > 0 {
			if name, ok := syntax.String(args[0]); ok {
				w.read(scripting.Attribute{Root: root, Name: name})
				return
			}
		}
	}
	w.useWhole(root)
}
