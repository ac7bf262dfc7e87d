package js

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/token"

	"github.com/loopline/loopline/internal/js/syntax"
)

// checkTests refuses code that assigns where it seems to compare, as work.id = "1" does in a condition.
func checkTests(node ast.Node, source Source, opening string) (err error) {
	var test ast.Expression
	switch n := node.(type) {
	case *ast.ExpressionStatement:
		if assignment, ok := n.Expression.(*ast.AssignExpression); ok {
			node = assignment // a statement is meant to assign
		}
	case *ast.IfStatement:
		test = n.Test
	case *ast.WhileStatement:
		test = n.Test
	case *ast.DoWhileStatement:
		test = n.Test
	case *ast.ConditionalExpression:
		test = n.Test
	case *ast.AssignExpression:
		// work.a = "x" ? 1 : 2 assigns the whole choice, whose test is then a constant.
		if choice, ok := n.Right.(*ast.ConditionalExpression); ok && isLiteral(choice.Test) {
			test = n
		}
	}
	err = checkTest(test, source, opening)
	syntax.Children(node, func(child ast.Node) {
		if err == nil {
			err = checkTests(child, source, opening)
		}
	})
	return err
}

// checkTest lets a script's own variable be assigned, as in while (match = pattern.exec(text)).
func checkTest(test ast.Expression, source Source, opening string) error {
	switch n := test.(type) {
	case *ast.UnaryExpression:
		if n.Operator == token.NOT {
			return checkTest(n.Operand, source, opening)
		}
	case *ast.BinaryExpression:
		if n.Operator == token.LOGICAL_AND || n.Operator == token.LOGICAL_OR {
			if err := checkTest(n.Left, source, opening); err != nil {
				return err
			}
			return checkTest(n.Right, source, opening)
		}
	case *ast.AssignExpression:
		if path := syntax.Path(n.Left); n.Operator == token.ASSIGN && len(path) > 1 {
			offset := int(n.Idx0()) - 1 - max(0, source.Line-1) - len(functionOpening+opening)
			return syntaxError(source, offset, fmt.Sprintf("A single = would change %s; to compare, write ==", strings.Join(path, ".")))
		}
	}
	return nil
}

func isLiteral(node ast.Expression) bool {
	switch node.(type) {
	case *ast.StringLiteral, *ast.NumberLiteral, *ast.BooleanLiteral, *ast.NullLiteral:
		return true
	}
	return false
}

// bareWord matches an expression such as HR or example.com, and its first name.
var bareWord = regexp.MustCompile(`^(\pL[\pL\d_]*)[\pL\d_.-]*$`)

// explainWord says how to write a word as text, if the expression has failed for being nothing but an unknown word.
func explainWord(err error, source Source) error {
	word := bareWord.FindStringSubmatch(source.Text)
	if word == nil || !strings.HasPrefix(err.Error(), "ReferenceError: "+word[1]+" is not defined") {
		return err
	}
	hint := fmt.Sprintf(`%[1]s is not defined; for the text itself, write '"%[1]s"', and for an attribute, work.%[1]s or conn.%[1]s`, source.Text)
	return placed(errors.New(hint), source)
}

// listCall matches a call such as work.Line.map(, with its entry, attribute and method.
var listCall = regexp.MustCompile(`([\pL\d_.]+)\.([\pL\d_]+)\.(map|flatMap|filter|forEach|reduce|find|findIndex|some|every|join|sort)\(`)

// explainListCall says how to get a list, if code may have failed for calling a list's method on one value, as a lone XML child is.
func explainListCall(err error, source Source) error {
	calls := listCall.FindAllStringSubmatch(source.Text, -1)
	// An entry gives null for the method, as for any name that it lacks.
	onEntry := err.Error() == "TypeError: Value is not an object: null"
	var suspects []string
	var last []string
	for _, call := range calls {
		if path := call[1] + "." + call[2]; !slices.Contains(suspects, path) && (onEntry || err.Error() == "TypeError: Object has no member '"+call[3]+"'") {
			suspects, last = append(suspects, path), call
		}
	}
	if last == nil {
		return err
	}
	return fmt.Errorf("%w; it seems that %s is no list; %s.getValues(%q).%s takes any number of values",
		err, strings.Join(suspects, " or "), last[1], last[2], last[3])
}
