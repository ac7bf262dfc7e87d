package rewrite

import (
	"slices"

	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/token"
	"github.com/dop251/goja/unistring"

	"github.com/loopline/loopline/internal/js/syntax"
)

func (w rewriter) binary(n *ast.BinaryExpression) (ast.Expression, shape) {
	w.wantsNumber = syntax.TakesNumbers(n.Operator, n.Left, n.Right) || n.Operator == token.PLUS && w.wantsNumber
	switch n.Operator {
	case token.LOGICAL_OR:
		// Number(work.qty) || 0 says itself what a null is to be.
		if left, ok := n.Left.(*ast.CallExpression); ok && syntax.Name(left.Callee) == "Number" && len(left.ArgumentList) == 1 && !isSpread(left.ArgumentList[0]) {
			left.ArgumentList[0] = w.checked(w.formatted(w.term(left.ArgumentList[0])), Compared)
			n.Left, n.Right = w.converted(left), w.term(n.Right).node
			return n, anything
		}
		fallthrough
	case token.LOGICAL_AND, token.COALESCE:
		w.children(n)
		return n, anything
	case token.IN:
		source, name := n.Right, spelling(n.Right)
		w.children(n)
		n.Right = call(Keyed, source, n.Right, literal(name, source))
		return n, harmless
	case token.INSTANCEOF:
		w.children(n)
		return n, harmless
	}
	left, right := w.term(n.Left), w.term(n.Right)
	switch n.Operator {
	case token.EQUAL, token.NOT_EQUAL, token.STRICT_EQUAL, token.STRICT_NOT_EQUAL:
		return w.equality(n, left, right), harmless
	case token.LESS, token.LESS_OR_EQUAL, token.GREATER, token.GREATER_OR_EQUAL:
		return w.order(n, left, right), harmless
	default:
		return w.arithmetic(n.Operator, left, right)
	}
}

func isSpread(node ast.Expression) bool {
	_, ok := node.(*ast.SpreadElement)
	return ok
}

func (w rewriter) order(n *ast.BinaryExpression, left, right term) ast.Expression {
	if left.isNumeric() || right.isNumeric() {
		left, right = w.formatted(left), w.formatted(right)
	}
	n.Left, n.Right = w.checked(left, Compared), w.checked(right, Compared)
	if w.sorting || left.isNumeric() && right.isNumeric() {
		return n
	}
	return call(Order, n, literal(n.Operator.String(), n), n.Left, n.Right)
}

func (t term) isNumeric() bool { return t.shape == number || t.shape == harmless }

func (t term) named() []ast.Expression { return []ast.Expression{t.node, literal(t.name, t.source)} }

func (t term) isPrimitive() bool { return t.shape == number || t.shape == text || t.shape == harmless }

func (w rewriter) equality(n *ast.BinaryExpression, left, right term) ast.Expression {
	switch {
	case left.shape == nothing, right.shape == nothing:
		n.Left, n.Right = left.node, right.node
	case left.isPrimitive(), right.isPrimitive(), w.logged:
		n.Left, n.Right = w.checked(left, Compared), w.checked(right, Compared)
	default:
		strict := boolean(n.Operator == token.STRICT_EQUAL || n.Operator == token.STRICT_NOT_EQUAL, n)
		same := call(Equal, n, append(append(left.named(), right.named()...), strict)...)
		if n.Operator == token.EQUAL || n.Operator == token.STRICT_EQUAL {
			return same
		}
		return &ast.UnaryExpression{Operator: token.NOT, Idx: positionOf(n), Operand: same}
	}
	return n
}

func (w rewriter) arithmetic(operator token.Token, left, right term) (ast.Expression, shape) {
	check, result := Operand, number
	switch {
	case operator != token.PLUS:
	case left.shape == text, right.shape == text:
		check, result = Joined, text
	case !left.isPrimitive(), !right.isPrimitive():
		result = notSeveral
	}
	switch {
	case w.exact && !w.logged && result != text && syntax.IsExact(operator):
		if operator != token.PLUS {
			left, right = w.formatted(left), w.formatted(right)
		}
		args := append(w.exactly(left).named(), w.exactly(right).named()...)
		return call(Calculate, right.source, append([]ast.Expression{literal(operator.String(), right.source)}, args...)...), result
	case !w.logged && result == notSeveral && w.wantsNumber:
		return call(Sum, right.source, append(left.named(), right.named()...)...), result
	case !w.logged && result == notSeveral:
		addends := []ast.Expression{
			boolean(w.made.mayBeAddend(left.source, right.source, true), right.source),
			boolean(w.made.mayBeAddend(right.source, left.source, false), right.source),
		}
		return call(Add, right.source, slices.Concat(left.named(), right.named(), addends)...), result
	default:
		return &ast.BinaryExpression{Operator: operator, Left: w.checked(left, check), Right: w.checked(right, check)}, result
	}
}

// exactly makes a literal such as 1.10 keep its digits.
func (rewriter) exactly(t term) term {
	if digits, ok := syntax.Digits(t.source); ok {
		t.node = call(Number, t.source, literal(digits, t.source))
	}
	return t
}

func (w rewriter) unary(n *ast.UnaryExpression) (ast.Expression, shape) {
	switch n.Operator {
	case token.INCREMENT, token.DECREMENT:
		return w.update(n, &n.Operand, Operand), number
	case token.PLUS, token.MINUS, token.BITWISE_NOT:
		operand := w.term(n.Operand)
		if !w.exact || n.Operator == token.BITWISE_NOT {
			n.Operand = w.checked(operand, Operand)
			return n, number
		}
		helper := map[token.Token]string{token.PLUS: Number, token.MINUS: Negate}[n.Operator]
		return call(helper, n, w.checked(w.exactly(operand), Operand)), number
	case token.TYPEOF:
		w.children(n)
		// A name that is not declared may only stand here alone.
		if syntax.Name(n.Operand) == "" {
			n.Operand = call(First, n, n.Operand)
		}
		return n, text
	case token.VOID:
		w.children(n)
		return n, nothing
	default:
		w.children(n)
		return n, harmless
	}
}

func (w rewriter) assignment(n *ast.AssignExpression) ast.Expression {
	switch n.Operator {
	case token.ASSIGN, token.LOGICAL_AND, token.LOGICAL_OR, token.COALESCE:
		w.children(n)
		return n
	}
	if !isRepeatable(n.Left) {
		check := Operand
		if n.Operator == token.PLUS {
			check = Present
		}
		n.Right = w.check(n.Right, check)
		return w.update(n, &n.Left, check)
	}
	n.Right, _ = w.arithmetic(n.Operator, term{node: n.Left, source: n.Left, name: spelling(n.Left)}, w.term(n.Right))
	n.Operator = token.ASSIGN
	return n
}

// update returns a node that reads and sets a target, with a check of what the target holds.
func (w rewriter) update(node ast.Expression, target *ast.Expression, check string) ast.Expression {
	old := *target
	name := literal(spelling(old), old)
	if isRepeatable(old) && !w.logged {
		return &ast.SequenceExpression{Sequence: []ast.Expression{call(check, old, old, name), node}}
	}
	w.children(old)
	var object, key ast.Expression
	switch member := old.(type) {
	case *ast.DotExpression:
		object, key = member.Left, literal(member.Identifier.Name.String(), old)
	case *ast.BracketExpression:
		object, key = member.Left, member.Member
	}
	if object != nil && !isOptional(object) && !w.logged {
		helper := &ast.Identifier{Name: unistring.String(check), Idx: old.Idx0()}
		*target = &ast.DotExpression{Left: call(Place, old, object, key, name, helper), Identifier: ast.Identifier{Name: "value", Idx: old.Idx0()}}
	}
	return node
}

// isRepeatable reports whether working out which target is meant has no effect, so that it can be done twice.
func isRepeatable(node ast.Expression) bool {
	switch n := node.(type) {
	case *ast.Identifier, *ast.ThisExpression, *ast.StringLiteral, *ast.NumberLiteral:
		return true
	case *ast.DotExpression:
		return isRepeatable(n.Left)
	case *ast.PrivateDotExpression:
		return isRepeatable(n.Left)
	case *ast.BracketExpression:
		return isRepeatable(n.Left) && isRepeatable(n.Member)
	}
	return false
}
