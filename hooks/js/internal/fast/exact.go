package fast

import (
	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/token"

	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/hooks"
	"github.com/loopline/loopline/hooks/js/internal/scalar"
	"github.com/loopline/loopline/internal/exact"
	"github.com/loopline/loopline/internal/js/syntax"
)

// calculation gives an exact number, or gives up.
type calculation func(s *hooks.Scope) (exact.Number, bool)

// isCalculation reports whether a node is arithmetic that has to be exact.
func (c compiler) isCalculation(node ast.Expression) bool {
	if !c.purpose.Exact {
		return false
	}
	switch n := node.(type) {
	case *ast.BinaryExpression:
		return syntax.IsExact(n.Operator) && (n.Operator != token.PLUS || !startsAsText(termsOf(n)))
	case *ast.UnaryExpression:
		return n.Operator == token.PLUS || n.Operator == token.MINUS
	case *ast.CallExpression:
		return syntax.Name(n.Callee) == "Number" && len(n.ArgumentList) == 1
	}
	return false
}

// exactResult compiles the whole expression of an item, which alone may be rounded.
func (c compiler) exactResult(node ast.Expression) Expr {
	if n, ok := node.(*ast.ConditionalExpression); ok {
		return choice(c.truth(n.Test), c.exactResult(n.Consequent), c.exactResult(n.Alternate))
	}
	if !c.isCalculation(node) {
		return c.expr(node)
	}
	return c.finished(node, func(n exact.Number) (entry.Value, bool) {
		value, err := n.Result(c.purpose.Scale)
		return value, err == nil
	})
}

// exactNumber compiles arithmetic whose result goes into other code, which takes it for a JavaScript number.
func (c compiler) exactNumber(node ast.Expression) Expr {
	return c.finished(node, func(n exact.Number) (entry.Value, bool) {
		value, _ := n.Value()
		_, ok := scalar.Number(value)
		return value, ok
	})
}

func (c compiler) finished(node ast.Expression, finish func(exact.Number) (entry.Value, bool)) Expr {
	calculate := c.calculation(node, false)
	if calculate == nil {
		return nil
	}
	return func(s *hooks.Scope) (entry.Value, bool) {
		if n, ok := calculate(s); ok {
			return finish(n)
		}
		return giveUp()
	}
}

// operand compiles an operand of exact arithmetic. A literal keeps the digits that it was written with.
func (c compiler) operand(node ast.Expression, takesText bool) calculation {
	if digits, ok := syntax.Digits(node); ok {
		n, ok := exact.Of(entry.Text(digits))
		return func(*hooks.Scope) (exact.Number, bool) { return n, ok }
	}
	return c.calculation(node, takesText)
}

// calculation compiles any expression as a number. Text counts as one only with takesText, since beside + it would be joined.
func (c compiler) calculation(node ast.Expression, takesText bool) calculation {
	if !c.isCalculation(node) {
		return numberOf(c.expr(node), takesText)
	}
	switch n := node.(type) {
	case *ast.BinaryExpression:
		return combined(n.Operator.String()[0], c.operand(n.Left, n.Operator != token.PLUS), c.operand(n.Right, n.Operator != token.PLUS))
	case *ast.UnaryExpression:
		operand := c.operand(n.Operand, true)
		if operand == nil || n.Operator == token.PLUS {
			return operand
		}
		return func(s *hooks.Scope) (exact.Number, bool) {
			n, ok := operand(s)
			return n.Neg(), ok
		}
	default:
		return c.calculation(n.(*ast.CallExpression).ArgumentList[0], true)
	}
}

func numberOf(x Expr, takesText bool) calculation {
	if x == nil {
		return nil
	}
	return func(s *hooks.Scope) (exact.Number, bool) {
		if v, ok := x(s); ok && (takesText || v.Kind() != entry.KindText) {
			return exact.Of(v)
		}
		return exact.Number{}, false
	}
}

func combined(operator byte, left, right calculation) calculation {
	if left == nil || right == nil {
		return nil
	}
	return func(s *hooks.Scope) (exact.Number, bool) {
		if a, ok := left(s); ok {
			if b, ok := right(s); ok {
				return scalar.Calculate(operator, a, b)
			}
		}
		return exact.Number{}, false
	}
}
