// Package rewrite makes the operators in a line's own code refuse what JavaScript would guess at, such as a null in a sum.
//
// goja has no hooks for operators, so calls are put around their operands in the syntax tree. Each call has the position of its
// operand, and all other nodes keep theirs.
package rewrite

import (
	"slices"
	"strings"

	"github.com/dop251/goja/ast"

	"github.com/loopline/loopline/hooks/js/internal/joins"
	"github.com/loopline/loopline/internal/js/syntax"
	"github.com/loopline/loopline/internal/scripting/specialize"
)

// Function changes the body of a function in place.
func Function(function *ast.FunctionLiteral, purpose specialize.Purpose, plan joins.Plan) {
	made := madeNames{}
	made.collect(function)
	rewriter{exact: purpose.Exact, hasFormat: purpose.Format != "", plan: plan, made: made, wantsNumber: purpose.Float}.children(function)
}

type rewriter struct {
	exact, hasFormat bool
	plan             joins.Plan
	made             madeNames
	// wantsNumber is set where the result of a + is taken as a number, as in (a + b) / 2.
	wantsNumber bool
	// logged is set within the arguments of a log call.
	logged bool
	// sorting is set within the arguments of sort, which needs an order for missing values too.
	sorting bool
}

// shape is what is known of a value without running the code.
type shape uint8

const (
	anything   shape = iota
	notSeveral       // anything but an attribute's several values
	nothing          // null or undefined
	number           // which may be NaN
	text
	harmless // a boolean, a function or a finite number
)

// term is a rewritten expression.
type term struct {
	node  ast.Expression
	shape shape
	// source is the node that it came from.
	source ast.Expression
	name   string
}

func (w rewriter) children(node ast.Node) {
	syntax.Replace(node, func(parent ast.Node, child ast.Expression) ast.Expression {
		if choice, ok := parent.(*ast.SwitchStatement); ok && child == choice.Discriminant {
			return w.check(child, Compared)
		}
		return w.term(child).node
	})
}

func (w rewriter) term(node ast.Expression) term {
	t := term{source: node, name: spelling(node)}
	t.node, t.shape = w.rewritten(node)
	if isValue, ok := w.plan.Terms[node]; ok {
		name := ""
		if isValue {
			name = t.name
		}
		t.node = call(Piece, node, t.node, literal(name, node))
	}
	if w.plan.Roots[node] {
		t.node = call(Pieces, node, t.node)
	}
	return t
}

func (w rewriter) rewritten(node ast.Expression) (ast.Expression, shape) {
	if n, ok := node.(*ast.BinaryExpression); ok {
		return w.binary(n)
	}
	w.wantsNumber = false
	switch n := node.(type) {
	case *ast.StringLiteral:
		return n, text
	case *ast.NullLiteral:
		return n, nothing
	case *ast.NumberLiteral, *ast.BooleanLiteral, *ast.RegExpLiteral:
		return n, harmless
	case *ast.Identifier:
		if n.Name == "undefined" {
			return n, nothing
		}
	case *ast.FunctionLiteral, *ast.ArrowFunctionLiteral, *ast.ClassLiteral:
		w.children(n)
		return n, harmless
	case *ast.UnaryExpression:
		return w.unary(n)
	case *ast.AssignExpression:
		return w.assignment(n), anything
	case *ast.TemplateLiteral:
		return w.template(n)
	case *ast.CallExpression:
		return w.call(n)
	case *ast.NewExpression:
		check := Single
		if syntax.Name(n.Callee) == "Date" { // a null would be the start of 1970
			check = Present
		}
		n.Callee = w.term(n.Callee).node
		w.checkEach(n.ArgumentList, check)
		return n, notSeveral
	case *ast.ArrayLiteral:
		w.checkEach(n.Value, Single)
		return n, notSeveral
	case *ast.ObjectLiteral:
		w.children(n)
		return n, notSeveral
	}
	w.children(node)
	return node, anything
}

// checked returns a term within the call of a check, unless its shape shows that it would pass.
func (w rewriter) checked(t term, check string) ast.Expression {
	if check == Operand {
		t = w.formatted(t)
	}
	switch {
	case t.shape == text, t.shape == harmless:
	case t.shape == number && check != Joined && check != Finite:
	case t.shape == notSeveral && check == Single:
	case t.shape == nothing && check != Present && check != Operand && check != Joined:
	case !w.logged:
		return call(check, t.source, t.node, literal(t.name, t.source))
	case t.shape == anything && check != Finite:
		return call(Logged, t.source, t.node)
	}
	return t.node
}

// formatted has an operand of arithmetic read by the item's format, if it may be text.
func (w rewriter) formatted(t term) term {
	if _, isLiteral := t.source.(*ast.StringLiteral); w.hasFormat && !w.logged && !isLiteral && t.shape != number && t.shape != harmless {
		t.node = call(Formatted, t.source, t.named()...)
	}
	return t
}

func (w rewriter) check(node ast.Expression, check string) ast.Expression {
	if spread, ok := node.(*ast.SpreadElement); ok {
		w.children(spread)
		return spread
	}
	return w.checked(w.term(node), check)
}

func (w rewriter) checkEach(nodes []ast.Expression, check string) {
	for i, node := range nodes {
		if node != nil {
			nodes[i] = w.check(node, check)
		}
	}
}

func (w rewriter) template(n *ast.TemplateLiteral) (ast.Expression, shape) {
	if n.Tag != nil {
		n.Tag = w.term(n.Tag).node
		w.checkEach(n.Expressions, Single)
		return n, notSeveral
	}
	w.checkEach(n.Expressions, Joined)
	if !w.plan.Templates[n] {
		return n, text
	}
	// The literal parts become expressions too, so that all the terms are noted in their order.
	noted := &ast.TemplateLiteral{OpenQuote: n.OpenQuote, CloseQuote: n.CloseQuote}
	for i, element := range n.Elements {
		part := &ast.StringLiteral{Idx: element.Idx, Value: element.Parsed}
		noted.Expressions = append(noted.Expressions, call(Piece, n, part, literal("", n)))
		noted.Expressions = append(noted.Expressions, n.Expressions[i:min(i+1, len(n.Expressions))]...)
	}
	noted.Elements = slices.Repeat([]*ast.TemplateElement{{Idx: n.OpenQuote, Valid: true}}, len(noted.Expressions)+1)
	return noted, text
}

func (w rewriter) call(n *ast.CallExpression) (ast.Expression, shape) {
	name := strings.Join(syntax.Path(n.Callee), ".")
	object, method, _ := syntax.Member(n.Callee)
	args := n.ArgumentList
	switch {
	case syntax.IsLog(n):
		w.logged = true
		w.children(n)
		return n, notSeveral
	case name == "Boolean", name == "JSON.stringify", method == "setAttribute", method == "addAttributeValue":
		w.children(n)
		return n, notSeveral
	case name == "Number" && len(args) == 1:
		w.checkEach(args, Operand)
		return w.converted(n), number
	case strings.HasPrefix(name, "Math."):
		w.wantsNumber = true
		w.checkEach(args, Operand)
		return n, number
	case name == "String", name == "encodeURI", name == "encodeURIComponent":
		w.checkEach(args, Joined)
		return n, notSeveral
	case method == "concat" && !w.logged && !isOptional(object):
		name := literal("an argument of "+spelling(n), n)
		w.checkEach(args, Single)
		return call(Concat, n, append([]ast.Expression{w.term(object).node, name}, args...)...), notSeveral
	}
	if dot, ok := n.Callee.(*ast.DotExpression); ok && spellsNumber(method) && !isOptional(object) {
		dot.Left = w.check(object, Finite)
	} else {
		n.Callee = w.term(n.Callee).node
	}
	w.sorting = w.sorting || method == "sort" || method == "toSorted"
	if len(args) == 2 && (method == "replace" || method == "replaceAll" || method == "padStart" || method == "padEnd") {
		args[0], args[1] = w.check(args[0], Single), w.check(args[1], Joined)
	} else {
		w.checkEach(args, Single)
	}
	return n, notSeveral
}

// converted returns the call of Number, which is exact if the arithmetic is.
func (w rewriter) converted(n *ast.CallExpression) ast.Expression {
	if w.exact {
		return call(Number, n, n.ArgumentList...)
	}
	return n
}

func spellsNumber(method string) bool {
	return slices.Contains([]string{"toFixed", "toPrecision", "toExponential", "toLocaleString", "toString"}, method)
}

// isOptional reports a link of a chain that cannot become an argument, as ?. may cut it short or it is super.
func isOptional(node ast.Expression) bool {
	switch n := node.(type) {
	case *ast.Optional, *ast.SuperExpression:
		return true
	case *ast.DotExpression:
		return isOptional(n.Left)
	case *ast.PrivateDotExpression:
		return isOptional(n.Left)
	case *ast.BracketExpression:
		return isOptional(n.Left)
	case *ast.CallExpression:
		return isOptional(n.Callee)
	}
	return false
}
