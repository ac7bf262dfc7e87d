package js

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/dop251/goja"
	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/parser"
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
		program, err = goja.CompileAST(tree, false)
	}
	if bad := (*goja.CompilerSyntaxError)(nil); errors.As(err, &bad) {
		err = syntaxError(source, bad.Offset-len(prefix), bad.Message)
	}
	return tree, program, err
}

// parseFunction compiles the source as the body of a function, in which it stands between opening and closing.
func parseFunction(source Source, opening, closing string) (*ast.FunctionLiteral, *goja.Program, error) {
	// No parentheses around the function: with them, goja would blame an error on a wrong guess at an arrow function.
	tree, program, err := parse(source, "0,function(){"+opening, "\n"+closing+"}")
	if err != nil {
		return nil, nil, err
	}
	if statement, ok := tree.Body[0].(*ast.ExpressionStatement); ok && len(tree.Body) == 1 {
		if list, ok := statement.Expression.(*ast.SequenceExpression); ok && len(list.Sequence) == 2 {
			if function, ok := list.Sequence[1].(*ast.FunctionLiteral); ok {
				return function, program, nil
			}
		}
	}
	return nil, nil, syntaxError(source, 0, "The braces do not match")
}

// parseExpression compiles the source as the result of a function.
func parseExpression(source Source) (*ast.FunctionLiteral, ast.Expression, *goja.Program, error) {
	source.Text = strings.TrimRight(source.Text, "; \t\r\n")
	// Only an expression is valid in both kinds of bracket.
	if _, _, err := parseFunction(source, "return _[", "]"); err != nil {
		return nil, nil, nil, err
	}
	function, program, err := parseFunction(source, "return(", ")")
	if err != nil {
		return nil, nil, nil, err
	}
	return function, function.Body.List[0].(*ast.ReturnStatement).Argument, program, nil
}
