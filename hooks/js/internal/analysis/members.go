package analysis

import (
	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/token"

	"github.com/loopline/loopline/internal/js/syntax"
)

// UsedByMember returns the variables of which the code only takes members, as in vars.list.push(x) or vars.seen[id].
// Besides, it may test such a variable or store it in another, but it never holds the object itself.
func UsedByMember(function *ast.FunctionLiteral) map[string]bool {
	u := memberUses{only: map[string]bool{}}
	u.kept(function)
	if u.unknown {
		return nil
	}
	return u.only
}

type memberUses struct {
	only map[string]bool
	// unknown means that the code may reach any variable.
	unknown bool
}

func variableName(node ast.Expression) (string, bool) {
	object, name, ok := syntax.Member(syntax.Unwrap(node))
	return name, ok && syntax.Name(syntax.Unwrap(object)) == "vars"
}

// kept walks a node whose value may go anywhere.
func (u *memberUses) kept(node ast.Node) {
	if expression, ok := node.(ast.Expression); ok {
		if name, ok := variableName(expression); ok {
			u.only[name] = false
			return
		}
	}
	switch n := node.(type) {
	case *ast.Identifier:
		u.unknown = u.unknown || n.Name == "vars"
	case *ast.DotExpression:
		u.passing(n.Left)
	case *ast.BracketExpression:
		u.passing(n.Left)
		u.kept(n.Member)
	case *ast.CallExpression:
		if collection, ok := returnedBy(n); ok {
			u.kept(collection)
			u.arguments(n)
		} else {
			syntax.Children(node, u.kept)
		}
	case *ast.TemplateLiteral:
		// A method that is a tag is called too.
		u.unknown = u.unknown || n.Tag != nil && syntax.Name(n.Tag) == ""
		syntax.Children(node, u.kept)
	case *ast.ExpressionStatement:
		u.passing(n.Expression)
	case *ast.UnaryExpression:
		if n.Operator == token.NOT {
			u.passing(n.Operand)
		} else {
			u.kept(n.Operand)
		}
	default:
		syntax.Children(node, u.kept)
	}
}

// passing walks an expression whose value is only tested, stored in a variable, or asked for a member.
func (u *memberUses) passing(node ast.Expression) {
	if name, ok := variableName(node); ok {
		if _, met := u.only[name]; !met {
			u.only[name] = true
		}
		return
	}
	switch n := syntax.Unwrap(node).(type) {
	case *ast.CallExpression:
		if collection, ok := returnedBy(n); ok {
			u.passing(collection)
			u.arguments(n)
			return
		}
	case *ast.BinaryExpression:
		if picksAnOperand(n.Operator) {
			u.passing(n.Left)
			u.passing(n.Right)
			return
		}
	case *ast.AssignExpression:
		if _, ok := variableName(n.Left); ok && (n.Operator == token.ASSIGN || picksAnOperand(n.Operator)) {
			u.passing(n.Left)
			u.passing(n.Right)
			return
		}
	}
	u.kept(node)
}

// returnedBy returns the object of a call that may give back that very object, as add and set do.
func returnedBy(call *ast.CallExpression) (ast.Expression, bool) {
	object, method, named := syntax.Member(syntax.Unwrap(call.Callee))
	return object, named && (method == "add" || method == "set")
}

func (u *memberUses) arguments(call *ast.CallExpression) {
	for _, arg := range call.ArgumentList {
		u.kept(arg)
	}
}

func picksAnOperand(operator token.Token) bool {
	return operator == token.LOGICAL_OR || operator == token.LOGICAL_AND || operator == token.COALESCE
}
