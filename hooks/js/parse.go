package js

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/dop251/goja"
	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/file"
	"github.com/dop251/goja/parser"

	"github.com/loopline/loopline/internal/js/syntax"
)

// SyntaxError is code that is not JavaScript.
type SyntaxError struct {
	// Name is that of the [Source].
	Name string
	// Line and Column count from 1 within the source's Text, and Column counts characters.
	Line, Column int
	Message      string
}

// Error returns the place and the message.
func (e *SyntaxError) Error() string {
	return strings.TrimPrefix(fmt.Sprintf("%s:%d:%d: %s", e.Name, e.Line, e.Column, e.Message), ":")
}

func syntaxError(source Source, offset int, message string) error {
	if offset >= len(source.Text) {
		offset, message = len(strings.TrimRight(source.Text, " \t\r\n")), "Unexpected end of input"
	}
	before := source.Text[:max(0, offset)]
	return &SyntaxError{
		Name:    source.Name,
		Line:    strings.Count(before, "\n") + 1,
		Column:  utf8.RuneCountInString(before[strings.LastIndexByte(before, '\n')+1:]) + 1,
		Message: message,
	}
}

// parse compiles the source between a prefix and a suffix. Empty lines before it make goja count as the file does.
func parse(source Source, prefix, suffix string) (*ast.Program, *goja.Program, error) {
	prefix = strings.Repeat("\n", max(0, source.Line-1)) + prefix
	tree, err := goja.Parse(source.Name, prefix+source.Text+suffix, parser.WithDisableSourceMaps)
	var program *goja.Program
	if err == nil {
		err = limitTree(tree, maxDepth)
	}
	if err == nil {
		program, err = goja.CompileAST(tree, false)
	}
	if bad := (*goja.CompilerSyntaxError)(nil); errors.As(err, &bad) {
		err = syntaxError(source, bad.Offset-len(prefix), strings.Replace(bad.Message, tooDeepToParse, deepCode, 1))
	}
	return tree, program, err
}

const tooDeepToParse = "Maximum nesting depth exceeded"

// deepCode is the message for code that goja's parser, or else its compiler, cannot go to the bottom of.
var deepCode = fmt.Sprintf("The code has more than %d levels of syntax", maxDepth)

// evalCheck names the global function that checks the argument of eval. No script can spell it.
const evalCheck = "<eval>"

// limitTree refuses a tree with more levels than that, or with too deep a regular expression. The parser alone lets
// through a chain such as 1+1+1 of any length.
func limitTree(node ast.Node, levels int) (err error) {
	refuse := func(at file.Idx, message string) error {
		return &goja.CompilerSyntaxError{CompilerError: goja.CompilerError{Message: message, Offset: int(at) - 1}}
	}
	if levels == 0 {
		return refuse(1, deepCode) // asking the node for its place would go down the whole chain
	}
	syntax.Children(node, func(child ast.Node) {
		if err == nil {
			err = limitTree(child, levels-1)
		}
	})
	switch n := node.(type) {
	case *ast.RegExpLiteral:
		if !patternFits(n.Pattern) {
			return refuse(n.Idx, errDeepPattern.Error())
		}
	case *ast.CallExpression:
		// goja runs a direct eval without calling the built-in, so its argument is checked on the way in.
		if syntax.Name(n.Callee) == "eval" && len(n.ArgumentList) > 0 {
			check := &ast.Identifier{Name: evalCheck, Idx: n.LeftParenthesis}
			n.ArgumentList = []ast.Expression{&ast.CallExpression{
				Callee: check, ArgumentList: n.ArgumentList, LeftParenthesis: n.LeftParenthesis, RightParenthesis: n.RightParenthesis,
			}}
		}
	}
	return err
}

// checkEvaluated applies the limits to code that a script runs with eval or Function. It leaves other faults to those.
func checkEvaluated(text string) error {
	if len(text) <= maxPatternDepth {
		return nil
	}
	tree, err := goja.Parse("", "0,function(){"+text+"\n}", parser.WithDisableSourceMaps)
	if err == nil {
		return limitTree(tree, maxDepth)
	}
	if strings.Contains(err.Error(), tooDeepToParse) {
		return errors.New(deepCode)
	}
	return nil
}

// What stands before the source in the function that is parsed, and after that before an expression.
const (
	functionOpening   = "0,function(){"
	expressionOpening = "return("
)

// parseFunction compiles the source as the body of a function, in which it stands between opening and closing.
func parseFunction(source Source, opening, closing string) (*ast.Program, *ast.FunctionLiteral, error) {
	// No parentheses around the function: with them, goja would blame an error on a wrong guess at an arrow function.
	tree, _, err := parse(source, functionOpening+opening, "\n"+closing+"}")
	if err != nil {
		return nil, nil, err
	}
	if statement, ok := tree.Body[0].(*ast.ExpressionStatement); ok && len(tree.Body) == 1 {
		if list, ok := statement.Expression.(*ast.SequenceExpression); ok && len(list.Sequence) == 2 {
			if function, ok := list.Sequence[1].(*ast.FunctionLiteral); ok {
				return tree, function, nil
			}
		}
	}
	return nil, nil, syntaxError(source, 0, "The braces do not match")
}

// parseExpression compiles the source as the result of a function.
func parseExpression(source Source) (*ast.Program, *ast.FunctionLiteral, error) {
	source.Text = strings.TrimRight(source.Text, "; \t\r\n")
	// Only an expression is valid in both kinds of bracket.
	if _, _, err := parseFunction(source, "return _[", "]"); err != nil {
		return nil, nil, err
	}
	return parseFunction(source, expressionOpening, ")")
}

func parseScript(source Source) (*ast.Program, *ast.FunctionLiteral, error) {
	return parseFunction(source, "", "")
}

// resultOf returns the expression that parseExpression has put in a function.
func resultOf(function *ast.FunctionLiteral) ast.Expression {
	return function.Body.List[0].(*ast.ReturnStatement).Argument
}
