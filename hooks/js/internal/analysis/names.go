package analysis

import (
	"slices"
	"strings"

	"github.com/dop251/goja/ast"

	"github.com/loopline/loopline/hooks"
	"github.com/loopline/loopline/internal/js/syntax"
	"github.com/loopline/loopline/internal/scripting"
)

// use notes that the value of a name or of a member is taken.
func (w *walker) use(node ast.Expression) {
	path := w.global(node)
	object, name, isMember := syntax.Member(node)
	if isMember && (name == "constructor" || name == "prototype" || name == "__proto__") {
		w.opaque = true
	}
	switch {
	case len(path) == 2 && syntax.IsRoot(path[0]) && !syntax.IsMethod(name):
		w.read(scripting.Attribute{Root: hooks.Root(path[0]), Name: name})
	case len(path) == 1, len(path) > 1 && w.isBuiltin(path[0]):
		w.useGlobal(path)
	case isMember:
		w.walk(object)
	case syntax.Name(node) == "":
		w.children(node)
	default:
		if isFunction, _ := w.local(syntax.Name(node)); isFunction {
			w.Causes |= LeaksFunctions
		}
	}
}

func (w *walker) read(read scripting.Attribute) {
	if !slices.Contains(w.reads, read) {
		w.reads = append(w.reads, read)
	}
}

func (w *walker) useWhole(root hooks.Root) {
	if !slices.Contains(w.whole, root) {
		w.whole = append(w.whole, root)
	}
}

func (w *walker) useGlobal(path []string) {
	name := path[0]
	isFunction, declared := w.globals.Declared[name]
	switch {
	case declared:
		w.opaque = true
		if isFunction {
			w.Causes |= LeaksFunctions
		}
	case syntax.IsRoot(name):
		w.useWhole(hooks.Root(name))
	case name == "matches":
		w.useWhole(hooks.RootCurrent)
		w.useWhole(hooks.RootConn)
	case name == "vars":
		w.usesVars = true
		w.fears |= LeaksFunctions
	case slices.Contains([]string{"globalThis", "eval", "Function", "Reflect", "Proxy"}, name):
		w.opaque = true
		w.Causes |= MakesGlobals | LeaksFunctions
	case w.isBuiltin(name):
		if !w.isConstant(path) && w.effectOf(path, nil, false) != none {
			w.opaque = true
			w.Causes |= LeaksFunctions
		}
	case !syntax.IsReserved(name) && name != "error" && name != "summary":
		w.fears |= MakesGlobals
	}
}

func (w *walker) isConstant(path []string) bool {
	if len(path) == 2 && (path[0] == "Math" || path[0] == "Number") {
		return path[1] == strings.ToUpper(path[1])
	}
	return w.globals.Constants[strings.Join(path, ".")]
}

func (w *walker) isBuiltin(name string) bool {
	if _, declared := w.globals.Declared[name]; declared {
		return false
	}
	return w.globals.Roots[name] || isStandard(name)
}

// isStandard reports whether every engine has a global of that name.
func isStandard(name string) bool {
	switch name {
	case "system", "task", "console", "Object", "Date", "Math", "JSON", "Promise", "Symbol", "WeakMap", "WeakSet", "WeakRef":
		return true
	}
	return isPureBuiltin(name)
}

func isPureBuiltin(name string) bool {
	switch name {
	case "String", "Number", "Boolean", "BigInt", "Array", "Map", "Set", "RegExp", "Uint8Array",
		"Error", "TypeError", "RangeError", "SyntaxError", "parseInt", "parseFloat", "isNaN", "isFinite",
		"encodeURI", "encodeURIComponent", "decodeURI", "decodeURIComponent":
		return true
	}
	return false
}

// assign notes an assignment to each target of a pattern.
func (w *walker) assign(pattern ast.Expression) {
	eachTarget(pattern, w.evaluate, func(target ast.Expression) {
		target = syntax.Unwrap(target)
		path := w.global(target)
		if path == nil && syntax.Name(target) != "" {
			return
		}
		w.changes = true
		switch {
		case len(path) > 0 && len(path) <= 2 && syntax.IsRoot(path[0]):
		case len(path) > 0 && w.isBuiltin(path[0]), len(path) == 1 && syntax.IsReserved(path[0]):
			w.Causes |= PatchesBuiltins
		case len(path) == 1:
			w.opaque = true
			w.Causes |= MakesGlobals
		default:
			w.walk(target)
		}
	})
}
