package rewrite

import (
	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/token"

	"github.com/loopline/loopline/internal/js/syntax"
)

// madeNames has the local names that hold what the code has made itself, as mm does after mm = pad(month).
type madeNames map[string]bool

func (made madeNames) collect(node ast.Node) {
	switch n := node.(type) {
	case *ast.Binding:
		made.note(n.Target, n.Initializer)
	case *ast.AssignExpression:
		if n.Operator == token.ASSIGN {
			made.note(n.Left, n.Right)
		}
	}
	syntax.Children(node, made.collect)
}

func (made madeNames) note(target ast.Node, value ast.Expression) {
	if name := syntax.Name(target); name != "" && value != nil && !made.isData(value) {
		made[name] = true
	}
}

// isData reports whether a value may come from an entry or a variable, where a number is often text. Text that code has made
// is meant as text.
func (made madeNames) isData(node ast.Expression) bool {
	switch n := syntax.Unwrap(node).(type) {
	case *ast.DotExpression, *ast.BracketExpression:
		return true
	case *ast.Identifier:
		return !made[n.Name.String()]
	case *ast.ConditionalExpression:
		return made.isData(n.Consequent) || made.isData(n.Alternate)
	case *ast.BinaryExpression:
		_, orText := n.Right.(*ast.StringLiteral)
		return (n.Operator == token.LOGICAL_OR || n.Operator == token.COALESCE) && !orText && made.isData(n.Left)
	case *ast.CallExpression:
		switch object, method, _ := syntax.Member(n.Callee); method {
		case "getString", "getObject":
			return true
		case "trim", "replace", "replaceAll":
			return made.isData(object)
		}
	}
	return false
}

// mayBeAddend reports whether one side of a + may be meant as a number, if the other is one.
func (made madeNames) mayBeAddend(side, other ast.Expression, isLeft bool) bool {
	if call, ok := side.(*ast.CallExpression); ok && syntax.Name(call.Callee) == "String" {
		return false
	}
	if _, ok := other.(*ast.NumberLiteral); ok {
		return true // nobody joins text by writing a bare number beside it
	}
	// A loop's count numbers things, as in work.id + loop.times, and vars.digits += n builds a text.
	return made.isData(side) && rootOf(other) != "loop" && (!isLeft || rootOf(side) != "vars")
}

func rootOf(node ast.Expression) string {
	if path := syntax.Path(node); len(path) > 0 {
		return path[0]
	}
	return ""
}
