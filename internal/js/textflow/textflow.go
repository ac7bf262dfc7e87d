// Package textflow finds the variables whose text an expression may put in its result.
package textflow

import (
	"slices"
	"strings"

	"github.com/dop251/goja"
	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/parser"
	"github.com/dop251/goja/token"

	"github.com/loopline/loopline/internal/js/syntax"
)

// VarUse is a variable whose text may become part of an expression's result.
type VarUse struct {
	// Name is empty if the expression computes it.
	Name string
	// Before and After are the literal text that the expression has on either side of it.
	Before, After string
}

// UnescapedVars lists the variables whose text may reach an expression's result without going through a template tag. One that
// is only tested, or picks from a table, or is made a number, does not. What the functions of script files read is not seen.
func UnescapedVars(expression, tag string) []VarUse {
	tree, err := goja.Parse("", "("+expression+"\n)", parser.WithDisableSourceMaps)
	if err != nil {
		if tree, err = goja.Parse("", expression, parser.WithDisableSourceMaps); err != nil { // it may end in a semicolon
			return nil
		}
	}
	flow := textFlow{tag: tag}
	flow.visit(tree)
	for i, use := range flow.uses {
		flow.uses[i].After = flow.before.String()[len(use.Before):]
	}
	return flow.uses
}

type textFlow struct {
	tag    string
	before strings.Builder
	uses   []VarUse
}

func (f *textFlow) visit(node ast.Node) {
	if expression, ok := node.(ast.Expression); ok {
		if object, name, ok := syntax.Member(expression); ok && syntax.Name(object) == "vars" || syntax.Name(node) == "vars" {
			f.uses = append(f.uses, VarUse{Name: name, Before: f.before.String()})
			return
		}
	}
	switch n := node.(type) {
	case *ast.StringLiteral:
		f.before.WriteString(n.Value.String())
	case *ast.TemplateLiteral:
		f.template(n)
	case *ast.ConditionalExpression:
		f.visit(n.Consequent)
		f.visit(n.Alternate)
	case *ast.BracketExpression:
		f.visit(n.Left)
	case *ast.UnaryExpression: // none gives its operand's text
	case *ast.BinaryExpression:
		switch n.Operator {
		case token.PLUS, token.LOGICAL_OR, token.COALESCE:
			f.visit(n.Left)
			f.visit(n.Right)
		case token.LOGICAL_AND:
			f.visit(n.Right)
		}
	case *ast.CallExpression:
		callee := syntax.Name(n.Callee)
		if !slices.Contains([]string{"Number", "parseInt", "parseFloat", "Boolean"}, callee) && (callee != "encodeURIComponent" || f.tag != "url") {
			syntax.Children(n, f.visit)
		}
	default:
		syntax.Children(node, f.visit)
	}
}

func (f *textFlow) template(n *ast.TemplateLiteral) {
	escapes := n.Tag != nil && f.tag != "" && syntax.Name(n.Tag) == f.tag
	for i, element := range n.Elements {
		f.before.WriteString(element.Parsed.String())
		if i < len(n.Expressions) && !escapes {
			f.visit(n.Expressions[i])
		}
	}
}
