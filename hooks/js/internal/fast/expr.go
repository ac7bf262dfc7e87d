// Package fast compiles simple JavaScript to Go closures, which need no interpreter.
//
// Compiled code gives the result that goja would, or gives up with nothing changed, and then goja runs the code.
// So it need not know how anything fails.
package fast

import (
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/token"

	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/hooks"
	"github.com/loopline/loopline/hooks/js/internal/joins"
	"github.com/loopline/loopline/hooks/js/internal/scalar"
	"github.com/loopline/loopline/internal/js/syntax"
	"github.com/loopline/loopline/internal/js/tags"
	"github.com/loopline/loopline/internal/scripting/rawvars"
	"github.com/loopline/loopline/internal/scripting/specialize"
)

// Expr gives null or a single value that is not an entry, or else gives up.
type Expr func(s *hooks.Scope) (value entry.Value, ok bool)

func giveUp() (entry.Value, bool) { return entry.Value{}, false }

func constant(v entry.Value) Expr { return func(*hooks.Scope) (entry.Value, bool) { return v, true } }

// compiler holds what the purpose of an expression changes.
type compiler struct {
	purpose specialize.Purpose
	plan    joins.Plan
}

// CompileCondition is as [CompileExpr], but gives the truth of the result.
func CompileCondition(node ast.Expression) Expr { return compiler{}.truth(node) }

// CompileExpr returns nil for an expression that is not simple.
func CompileExpr(node ast.Expression, purpose specialize.Purpose, plan joins.Plan) Expr {
	if purpose.Format != "" && mayTakeNumbers(node) {
		return nil // only the interpreter reads operands by a format
	}
	c := compiler{purpose: purpose, plan: plan}
	if purpose.Exact {
		return c.exactResult(node)
	}
	if purpose.Float {
		return unlessJoined(node, c.expr(node))
	}
	return c.expr(node)
}

func mayTakeNumbers(node ast.Node) (found bool) {
	switch n := node.(type) {
	case *ast.BinaryExpression:
		found = shortCircuit(n.Operator) == nil && !isEquality(n.Operator)
	case *ast.UnaryExpression:
		found = n.Operator != token.NOT
	case *ast.CallExpression:
		found = syntax.Name(n.Callee) == "Number"
	}
	syntax.Children(node, func(child ast.Node) { found = found || mayTakeNumbers(child) })
	return found
}

// truth compiles a test, which lists and entries pass too.
func (c compiler) truth(node ast.Expression) Expr {
	if n, ok := node.(*ast.BinaryExpression); ok && (n.Operator == token.LOGICAL_AND || n.Operator == token.LOGICAL_OR) {
		return firstOrSecond(c.truth(n.Left), c.truth(n.Right), shortCircuit(n.Operator))
	}
	if n, ok := node.(*ast.BinaryExpression); ok && isEquality(n.Operator) {
		return c.reference(node)
	}
	return apply(c.reference(node), func(v entry.Value) (entry.Value, bool) { return entry.Bool(truthy(v)), true })
}

func (c compiler) expr(node ast.Expression) Expr {
	x := c.unchecked(node)
	if !c.plan.Terms[node] {
		return x
	}
	// Whether any other value may stand there depends on the text around it, which the interpreter looks at.
	return apply(x, func(v entry.Value) (entry.Value, bool) {
		return v, v.IsNull() || tags.Harmless(c.purpose.Syntax, v.String())
	})
}

func (c compiler) unchecked(node ast.Expression) Expr {
	if c.isCalculation(node) {
		return c.exactNumber(node)
	}
	switch n := node.(type) {
	case *ast.NullLiteral:
		return constant(entry.Value{})
	case *ast.BooleanLiteral:
		return constant(entry.Bool(n.Value))
	case *ast.StringLiteral:
		if text, ok := syntax.String(n); ok {
			return constant(entry.Text(text))
		}
	case *ast.NumberLiteral:
		switch number := n.Value.(type) {
		case int64:
			return constant(scalar.FromNumber(float64(number)))
		case float64:
			if !math.IsInf(number, 0) {
				return constant(scalar.FromNumber(number))
			}
		}
	case *ast.Identifier, *ast.DotExpression, *ast.BracketExpression:
		return c.singleReference(node)
	case *ast.OptionalChain:
		// Members give up on null, which is the only case in which ?. differs.
		return c.expr(n.Expression)
	case *ast.Optional:
		return c.expr(n.Expression)
	case *ast.UnaryExpression:
		return c.compileUnary(n)
	case *ast.BinaryExpression:
		return c.compileBinary(n.Operator, n.Left, n.Right)
	case *ast.ConditionalExpression:
		return choice(c.truth(n.Test), c.expr(n.Consequent), c.expr(n.Alternate))
	case *ast.TemplateLiteral:
		return c.compileTemplate(n)
	case *ast.CallExpression:
		return c.compileCall(n)
	}
	return nil
}

func (c compiler) compileAll(nodes ...ast.Expression) ([]Expr, bool) {
	all := make([]Expr, len(nodes))
	for i, node := range nodes {
		all[i] = c.expr(node)
		if all[i] == nil {
			return nil, false
		}
	}
	return all, true
}

func single(x Expr) Expr {
	if x == nil {
		return nil
	}
	return func(s *hooks.Scope) (entry.Value, bool) {
		v, ok := x(s)
		return v, ok && v.Kind() != entry.KindNested && v.Kind() != entry.KindList
	}
}

// singleReference compiles a reference that must give a single value. Most are to an attribute of work, conn or current, which it
// reads in one call.
func (c compiler) singleReference(node ast.Expression) Expr {
	object, name, ok := syntax.Member(syntax.Unwrap(node))
	if !ok || !syntax.IsRoot(syntax.Name(object)) || syntax.IsMethod(name) {
		return single(c.reference(node))
	}
	root, member := hooks.Root(syntax.Name(object)), entry.NewName(name)
	return func(s *hooks.Scope) (entry.Value, bool) {
		e := s.Entry(root)
		v, _ := member.Lookup(e)
		if v.Kind() == entry.KindList {
			v = scalar.Shown(v)
		}
		return v, e != nil && v.Kind() != entry.KindNested && v.Kind() != entry.KindList
	}
}

// reference compiles a name or a member. Unlike any other Expr, it may give an entry or a list.
func (c compiler) reference(node ast.Expression) Expr {
	node = syntax.Unwrap(node)
	if name := syntax.Name(node); name != "" {
		return named(name)
	}
	object, name, ok := syntax.Member(node)
	if !ok {
		if _, computed := node.(*ast.BracketExpression); computed {
			return nil
		}
		return c.unchecked(node)
	}
	if x := scopeMember(syntax.Name(object), name); x != nil {
		return x
	}
	base := c.reference(object)
	if base == nil || syntax.IsMethod(name) {
		return nil
	}
	isLength, isItem, attribute := name == "length", syntax.Name(object) != "", entry.NewName(name)
	return func(s *hooks.Scope) (entry.Value, bool) {
		v, ok := base(s)
		switch {
		case !ok:
		case v.Kind() == entry.KindNested:
			member, _ := attribute.Lookup(v.Entry())
			// A plain object shows any list as an array, but only where it was reached from a loop's item.
			return scalar.Shown(member), !v.Entry().Plain || member.Kind() != entry.KindList || member.IsArray()
		case isLength && (v.IsArray() || isItem && v.Kind() == entry.KindList):
			return entry.Int(int64(v.Len())), true
		case isLength && v.Kind() == entry.KindText:
			return entry.Int(int64(utf16Length(v.String()))), utf8.ValidString(v.String())
		}
		return giveUp()
	}
}

func named(name string) Expr {
	switch {
	case syntax.IsRoot(name):
		return func(s *hooks.Scope) (entry.Value, bool) { return entry.Nested(s.Entry(hooks.Root(name))), true }
	case syntax.IsReserved(name), name == "page", name == "arguments":
		return nil
	default:
		return func(s *hooks.Scope) (entry.Value, bool) { return s.Item(name) }
	}
}

func scopeMember(object, name string) Expr {
	switch {
	case syntax.IsRoot(object) && !syntax.IsMethod(name):
		member := entry.NewName(name)
		return func(s *hooks.Scope) (entry.Value, bool) {
			e := s.Entry(hooks.Root(object))
			v, _ := member.Lookup(e)
			return scalar.Shown(v), e != nil
		}
	case object == "vars":
		return single(func(s *hooks.Scope) (entry.Value, bool) {
			if s.Vars == nil {
				return giveUp()
			}
			variable, ok := rawvars.Of(s.Vars).Load(name)
			return variable.Value, ok && variable.Object == nil
		})
	case object == "fiber" && name == "index":
		return func(s *hooks.Scope) (entry.Value, bool) { return entry.Int(int64(s.Fiber)), true }
	case object == "loop" && (name == "index" || name == "times"):
		return func(s *hooks.Scope) (entry.Value, bool) {
			switch {
			case s.Loop == nil:
				return giveUp()
			case name == "index":
				return entry.Int(int64(s.Loop.Index)), true
			default:
				return entry.Int(int64(s.Loop.Times)), true
			}
		}
	default:
		return nil
	}
}

func (c compiler) unary(node ast.Expression, f func(entry.Value) (entry.Value, bool)) Expr {
	return apply(c.expr(node), f)
}

func apply(operand Expr, f func(entry.Value) (entry.Value, bool)) Expr {
	if operand == nil {
		return nil
	}
	return func(s *hooks.Scope) (entry.Value, bool) {
		if v, ok := operand(s); ok {
			return f(v)
		}
		return giveUp()
	}
}

func (c compiler) compileUnary(n *ast.UnaryExpression) Expr {
	switch n.Operator {
	case token.NOT:
		return apply(c.truth(n.Operand), func(v entry.Value) (entry.Value, bool) { return entry.Bool(!v.Bool()), true })
	case token.PLUS:
		return c.unary(n.Operand, asNumber)
	case token.MINUS:
		return c.unary(n.Operand, func(v entry.Value) (entry.Value, bool) {
			f, ok := toOperand(v)
			return computed(-f, ok)
		})
	default:
		return nil
	}
}

func (c compiler) compileBinary(operator token.Token, leftNode, rightNode ast.Expression) Expr {
	if (operator == token.EQUAL || operator == token.NOT_EQUAL) && syntax.Name(rightNode) == "undefined" {
		rightNode = &ast.NullLiteral{}
	}
	if _, withNull := rightNode.(*ast.NullLiteral); withNull && isEquality(operator) {
		want := operator == token.EQUAL || operator == token.STRICT_EQUAL
		return apply(c.reference(leftNode), func(v entry.Value) (entry.Value, bool) { return entry.Bool((v.Kind() == entry.KindNull) == want), true })
	}
	if operator == token.PLUS {
		if terms := append(termsOf(leftNode), rightNode); startsAsText(terms) {
			return c.compileConcatenation(terms)
		}
	}
	left, right := c.expr(leftNode), c.expr(rightNode)
	if syntax.TakesNumbers(operator, leftNode, rightNode) {
		left, right = unlessJoined(leftNode, left), unlessJoined(rightNode, right)
	}
	if left == nil || right == nil {
		return nil
	}
	if settles := shortCircuit(operator); settles != nil {
		return firstOrSecond(left, right, settles)
	}
	operate := binaryOperator(operator)
	if operate == nil {
		return nil
	}
	if text, ok := syntax.String(rightNode); ok && isEquality(operator) && isASCII(text) && !c.plan.Terms[rightNode] {
		return equalsText(left, text, operator == token.EQUAL || operator == token.STRICT_EQUAL, operate)
	}
	return func(s *hooks.Scope) (entry.Value, bool) {
		if a, ok := left(s); ok {
			if b, ok := right(s); ok {
				return operate(a, b)
			}
		}
		return giveUp()
	}
}

// unlessJoined gives up where a number is wanted and a + has joined text, which the interpreter may refuse.
func unlessJoined(node ast.Expression, x Expr) Expr {
	if sum, ok := node.(*ast.BinaryExpression); !ok || sum.Operator != token.PLUS {
		return x
	}
	return apply(x, func(v entry.Value) (entry.Value, bool) { return v, v.Kind() != entry.KindText })
}

// equalsText compares with a literal in ASCII, which no other text equals in JavaScript, whether that is valid UTF-8 or not.
func equalsText(left Expr, text string, want bool, otherwise operator) Expr {
	return func(s *hooks.Scope) (entry.Value, bool) {
		switch v, ok := left(s); {
		case !ok:
			return giveUp()
		case v.Kind() == entry.KindText:
			return entry.Bool((v.String() == text) == want), true
		default:
			return otherwise(v, entry.Text(text))
		}
	}
}

func firstOrSecond(first, second Expr, settles func(entry.Value) bool) Expr {
	if first == nil || second == nil {
		return nil
	}
	return func(s *hooks.Scope) (entry.Value, bool) {
		if v, ok := first(s); !ok || settles(v) {
			return v, ok
		}
		return second(s)
	}
}

func choice(test, yes, no Expr) Expr {
	if test == nil || yes == nil || no == nil {
		return nil
	}
	return func(s *hooks.Scope) (entry.Value, bool) {
		switch holds, ok := test(s); {
		case !ok:
			return giveUp()
		case holds.Bool():
			return yes(s)
		default:
			return no(s)
		}
	}
}

func (c compiler) compileTemplate(n *ast.TemplateLiteral) Expr {
	values, ok := c.compileAll(n.Expressions...)
	parts := make([]string, len(n.Elements))
	for i, element := range n.Elements {
		parts[i] = element.Parsed.String()
		ok = ok && element.Valid && !strings.ContainsRune(parts[i], utf8.RuneError)
	}
	switch {
	case !ok:
		return nil
	case n.Tag != nil:
		return compileTag(syntax.Name(n.Tag), parts, values)
	}
	return interpolation(parts, values)
}

// termsOf returns a, b and c for a + b + c.
func termsOf(node ast.Expression) []ast.Expression {
	if sum, ok := node.(*ast.BinaryExpression); ok && sum.Operator == token.PLUS {
		return append(termsOf(sum.Left), sum.Right)
	}
	return []ast.Expression{node}
}

func startsAsText(terms []ast.Expression) bool {
	return slices.ContainsFunc(terms[:2], func(node ast.Expression) bool {
		_, ok := node.(*ast.StringLiteral)
		return ok
	})
}

// compileConcatenation compiles a sum that is text from its first + on, and so needs only one allocation.
func (c compiler) compileConcatenation(terms []ast.Expression) Expr {
	parts, values := []string{""}, []Expr(nil)
	for _, term := range terms {
		if text, ok := syntax.String(term); ok {
			parts[len(parts)-1] += text
		} else if value := c.expr(term); value != nil {
			parts, values = append(parts, ""), append(values, value)
		} else {
			return nil
		}
	}
	return interpolation(parts, values)
}

// interpolation puts each value between two of the parts.
func interpolation(parts []string, values []Expr) Expr {
	return func(s *hooks.Scope) (entry.Value, bool) {
		out := append(make([]byte, 0, 128), parts[0]...)
		for i, x := range values {
			v, ok := x(s)
			text, isText := toText(v)
			if !ok || !isText {
				return giveUp()
			}
			out = append(append(out, text...), parts[i+1]...)
		}
		return entry.Text(s.Engine.Texts.String(out)), true
	}
}

func compileTag(name string, parts []string, values []Expr) Expr {
	if !slices.Contains(tags.Names(), name) {
		return nil
	}
	return func(s *hooks.Scope) (entry.Value, bool) {
		if _, hidden := s.Item(name); hidden {
			return giveUp()
		}
		args := make([]entry.Value, len(values))
		for i, x := range values {
			var ok bool
			if args[i], ok = x(s); !ok {
				return giveUp()
			}
		}
		text, err := tags.Apply(name, parts, args)
		return entry.Text(text), err == nil
	}
}
