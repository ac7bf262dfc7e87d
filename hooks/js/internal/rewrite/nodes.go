package rewrite

import (
	"strings"

	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/file"
	"github.com/dop251/goja/token"
	"github.com/dop251/goja/unistring"

	"github.com/loopline/loopline/internal/js/syntax"
)

// call returns the call of a helper, at the position of another node.
func call(helper string, at ast.Expression, args ...ast.Expression) ast.Expression {
	position := positionOf(at)
	return &ast.CallExpression{
		Callee: &ast.Identifier{Name: unistring.String(helper), Idx: position}, ArgumentList: args, LeftParenthesis: position, RightParenthesis: position,
	}
}

func literal(text string, at ast.Expression) ast.Expression {
	return &ast.StringLiteral{Idx: positionOf(at), Value: unistring.NewFromString(text)}
}

func boolean(value bool, at ast.Expression) ast.Expression {
	return &ast.BooleanLiteral{Idx: positionOf(at), Value: value}
}

// positionOf takes the right side of an operator, since going down a long sum from each of its terms would be slow.
func positionOf(node ast.Expression) file.Idx {
	if binary, ok := node.(*ast.BinaryExpression); ok {
		return binary.Right.Idx0()
	}
	return node.Idx0()
}

// spelling names a value for an error. It goes down only so far, as a chain of calls may be long.
func spelling(node ast.Expression) string { return spellingTo(node, 8) }

func spellingTo(node ast.Expression, depth int) string {
	if depth == 0 {
		return "…"
	}
	switch n := syntax.Unwrap(node).(type) {
	case *ast.Identifier:
		return n.Name.String()
	case *ast.StringLiteral:
		return n.Literal
	case *ast.NumberLiteral:
		return n.Literal
	case *ast.NullLiteral:
		return "null"
	case *ast.DotExpression:
		return spellingTo(n.Left, depth-1) + "." + n.Identifier.Name.String()
	case *ast.BracketExpression:
		return spellingTo(n.Left, depth-1) + "[" + spellingTo(n.Member, depth/2) + "]"
	case *ast.CallExpression:
		args := make([]string, min(len(n.ArgumentList), 3))
		for i := range args {
			args[i] = spellingTo(n.ArgumentList[i], depth/2)
		}
		return spellingTo(n.Callee, depth-1) + "(" + strings.Join(args, ", ") + ")"
	case *ast.BinaryExpression:
		return "(" + spellingTo(n.Left, depth/2) + " " + n.Operator.String() + " " + spellingTo(n.Right, depth/2) + ")"
	case *ast.UnaryExpression:
		if n.Operator == token.MINUS {
			return "-" + spellingTo(n.Operand, depth-1)
		}
	case *ast.ConditionalExpression:
		return "(… ? " + spellingTo(n.Consequent, depth/2) + " : " + spellingTo(n.Alternate, depth/2) + ")"
	case *ast.ArrayLiteral:
		return "[…]"
	}
	return "(…)"
}
