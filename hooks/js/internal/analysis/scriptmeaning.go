package analysis

import (
	"slices"

	"github.com/dop251/goja/ast"

	"github.com/loopline/loopline/internal/js/syntax"
)

// ScriptMeaning is [Meaning] for the body of a script. It leaves out the statements that only log, and is empty if all do.
func ScriptMeaning(body *ast.BlockStatement, text string, files *Files) string {
	if onlyLogs(body) {
		return ""
	}
	p := newPrinter(text)
	p.skipsLogs = true
	p.node(body)
	return p.using(files)
}

func onlyLogs(node ast.Node) bool {
	switch n := node.(type) {
	case nil, *ast.EmptyStatement:
		return true
	case *ast.BlockStatement:
		return !slices.ContainsFunc(n.List, func(s ast.Statement) bool { return !onlyLogs(s) })
	case *ast.IfStatement:
		return onlyLogs(n.Consequent) && onlyLogs(n.Alternate)
	case *ast.ExpressionStatement:
		call, ok := n.Expression.(*ast.CallExpression)
		return ok && syntax.IsLog(call)
	default:
		return false
	}
}
