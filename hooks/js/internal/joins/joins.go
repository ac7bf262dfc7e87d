// Package joins finds where an expression joins its result together with + or a template, and from what.
package joins

import (
	"strings"

	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/token"

	"github.com/loopline/loopline/internal/js/syntax"
	"github.com/loopline/loopline/internal/scripting/specialize"
)

// Plan describes the joins of one syntax tree.
type Plan struct {
	// Roots has the outermost joins. None lies within another.
	Roots map[ast.Expression]bool
	// Terms has what they are joined from, and says of each whether it is an entry's value, which must be checked.
	Terms map[ast.Expression]bool
	// Templates has the templates among them, whose literal parts are terms too.
	Templates map[*ast.TemplateLiteral]bool
}

// Find returns the plan for a result in that syntax. IsOwn knows the global names that the line's author has declared.
func Find(result ast.Expression, in specialize.Syntax, isOwn func(name string) bool) Plan {
	f := finder{syntax: in, isOwn: isOwn, Plan: Plan{
		Roots: map[ast.Expression]bool{}, Terms: map[ast.Expression]bool{}, Templates: map[*ast.TemplateLiteral]bool{},
	}}
	f.roots(result)
	return f.Plan
}

type finder struct {
	Plan
	syntax specialize.Syntax
	isOwn  func(name string) bool
}

func isJoin(node ast.Expression) bool {
	switch n := node.(type) {
	case *ast.BinaryExpression:
		return n.Operator == token.PLUS
	case *ast.TemplateLiteral:
		return n.Tag == nil
	}
	return false
}

// outcomes returns the branches of an expression that picks one, or nil. What && stops at is empty, and so left out.
func outcomes(node ast.Expression) []ast.Expression {
	switch n := node.(type) {
	case *ast.ConditionalExpression:
		return []ast.Expression{n.Consequent, n.Alternate}
	case *ast.BinaryExpression:
		switch n.Operator {
		case token.LOGICAL_OR, token.COALESCE:
			return []ast.Expression{n.Left, n.Right}
		case token.LOGICAL_AND:
			return []ast.Expression{n.Right}
		}
	}
	return nil
}

func method(node ast.Expression) (receiver ast.Expression, name string, args []ast.Expression) {
	if call, ok := node.(*ast.CallExpression); ok {
		receiver, name, _ = syntax.Member(call.Callee)
		args = call.ArgumentList
	}
	return receiver, name, args
}

func (f finder) roots(node ast.Expression) {
	if isJoin(node) {
		f.Roots[node] = true
		f.terms(node, true)
		return
	}
	for _, outcome := range outcomes(node) {
		f.roots(outcome)
	}
	if receiver, name, args := method(node); receiver != nil {
		f.roots(receiver)
		if strings.HasPrefix(name, "replace") && len(args) == 2 {
			f.roots(args[1])
		}
	}
}

// terms notes the terms of a node. Base says that it stands where a value is the text's base, and the result says so of what follows.
func (f finder) terms(node ast.Expression, base bool) bool {
	if literal, ok := node.(*ast.StringLiteral); ok {
		f.Terms[node] = false
		return f.after(literal.Value.String(), base)
	}
	if template, ok := node.(*ast.TemplateLiteral); ok && isJoin(node) {
		f.Templates[template] = true
		for i, element := range template.Elements {
			base = f.after(element.Parsed.String(), base)
			if i < len(template.Expressions) {
				base = f.terms(template.Expressions[i], base)
			}
		}
		return base
	}
	if sum, ok := node.(*ast.BinaryExpression); ok && isJoin(node) {
		return f.terms(sum.Right, f.terms(sum.Left, base))
	}
	if receiver, name, _ := method(node); isJoin(receiver) && (name == "toLowerCase" || name == "toUpperCase" || name == "trim") {
		return f.terms(receiver, base)
	}
	branches := outcomes(node)
	for _, branch := range branches {
		f.terms(branch, base)
	}
	if branches == nil {
		f.Terms[node] = !base && f.readsEntry(node) && !f.hasTag(node)
	}
	tagged, ok := node.(*ast.TemplateLiteral)
	return ok && f.after(tagged.Elements[len(tagged.Elements)-1].Parsed.String(), false)
}

func (f finder) after(literal string, base bool) bool {
	if literal == "" {
		return base
	}
	return f.syntax == specialize.SyntaxDN && strings.HasSuffix(literal, ",") && !strings.HasSuffix(literal, `\,`)
}

// readsEntry takes any name that it does not know for a loop's item.
func (f finder) readsEntry(node ast.Node) (reads bool) {
	switch n := node.(type) {
	case *ast.Identifier:
		name := n.Name.String()
		return syntax.IsRoot(name) || !syntax.IsReserved(name) && !f.isOwn(name) && name != "Date" && name != "Math"
	case *ast.DotExpression:
		return f.readsEntry(n.Left)
	case *ast.BracketExpression:
		// In vars.folders[work.unit], the entry only picks what the line has written.
		return f.readsEntry(n.Left)
	}
	call, _ := node.(*ast.CallExpression)
	syntax.Children(node, func(child ast.Node) {
		isFunctionName := call != nil && child == call.Callee && syntax.Name(child) != ""
		reads = reads || !isFunctionName && f.readsEntry(child)
	})
	return reads
}

// hasTag reports whether a term is built with the syntax's own tag, and so has the structure that its author gave it.
func (f finder) hasTag(node ast.Node) (found bool) {
	if template, ok := node.(*ast.TemplateLiteral); ok && syntax.Name(template.Tag) == string(f.syntax) {
		return true
	}
	syntax.Children(node, func(child ast.Node) { found = found || f.hasTag(child) })
	return found
}
