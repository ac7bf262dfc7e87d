// Package syntax recognises the shapes in goja's syntax tree, and the names, that mean something to Loopline.
package syntax

import (
	"strings"
	"unicode/utf8"

	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/token"

	"github.com/loopline/loopline/hooks"
)

// Name returns the name of an identifier, or "" for any other node.
func Name(node ast.Node) string {
	if id, ok := node.(*ast.Identifier); ok {
		return id.Name.String()
	}
	return ""
}

// String returns the text of a string literal that Go can hold exactly.
func String(node ast.Node) (string, bool) {
	literal, ok := node.(*ast.StringLiteral)
	if !ok {
		return "", false
	}
	text := literal.Value.String()
	return text, !strings.ContainsRune(text, utf8.RuneError)
}

// Digits returns a number literal as it is written, if a float could lose its zeros or some of its digits.
func Digits(node ast.Node) (string, bool) {
	const alwaysSurvive = 15
	literal, ok := node.(*ast.NumberLiteral)
	if !ok || literal.Kind != ast.NumberLiteralPlain || strings.Trim(literal.Literal, "0123456789.") != "" {
		return "", false
	}
	return literal.Literal, strings.Contains(literal.Literal, ".") || len(literal.Literal) > alwaysSurvive
}

// IsExact reports whether an operator is one of those that are exact in an item that asks for that.
func IsExact(operator token.Token) bool {
	return operator == token.PLUS || operator == token.MINUS || operator == token.MULTIPLY || operator == token.SLASH
}

// TakesNumbers reports whether an operator other than + takes its operands as numbers.
func TakesNumbers(operator token.Token, left, right ast.Expression) bool {
	switch operator {
	case token.MINUS, token.MULTIPLY, token.SLASH, token.REMAINDER, token.EXPONENT:
		return true
	case token.LESS, token.LESS_OR_EQUAL, token.GREATER, token.GREATER_OR_EQUAL:
		_, isLeft := left.(*ast.NumberLiteral)
		_, isRight := right.(*ast.NumberLiteral)
		return isLeft || isRight
	default:
		return false
	}
}

// Unwrap takes off the marks of optional chaining.
func Unwrap(node ast.Expression) ast.Expression {
	for {
		switch n := node.(type) {
		case *ast.Optional:
			node = n.Expression
		case *ast.OptionalChain:
			node = n.Expression
		default:
			return node
		}
	}
}

// Member takes object.name or object["name"] apart.
func Member(node ast.Expression) (object ast.Expression, name string, ok bool) {
	switch n := node.(type) {
	case *ast.DotExpression:
		return n.Left, n.Identifier.Name.String(), true
	case *ast.BracketExpression:
		name, ok = String(n.Member)
		return n.Left, name, ok
	default:
		return nil, "", false
	}
}

// Path returns the names in a chain of members that starts at an identifier, or nil for any other node.
func Path(node ast.Expression) []string {
	node = Unwrap(node)
	if name := Name(node); name != "" {
		return []string{name}
	}
	if object, name, ok := Member(node); ok {
		if path := Path(object); path != nil {
			return append(path, name)
		}
	}
	return nil
}

// IsRoot reports whether name is work, conn or current.
func IsRoot(name string) bool {
	root := hooks.Root(name)
	return root == hooks.RootWork || root == hooks.RootConn || root == hooks.RootCurrent
}

// IsReserved reports whether name keeps its meaning even if a loop gives it to its item.
func IsReserved(name string) bool {
	switch name {
	case "vars", "loop", "loops", "fiber", "system", "task", "console", "globalThis", "undefined", "NaN", "Infinity":
		return true
	}
	return IsRoot(name)
}

// IsMethod reports whether name is a method of entries, which hides an attribute of that very spelling.
func IsMethod(name string) bool {
	switch name {
	case "getValues", "getString", "getObject", "getAttribute", "setAttribute", "addAttributeValue", "removeAttribute",
		"removeAllAttributes", "getAttributeNames", "merge", "clone", "getOperation", "setOperation",
		"toJSON", "toString", "hasOwnProperty":
		return true
	}
	return false
}

// Signals returns the functions of system that steer the line, by name.
func Signals() map[string]func(argument string) hooks.Signal {
	bare := func(signal hooks.Signal) func(string) hooks.Signal {
		return func(string) hooks.Signal { return signal }
	}
	return map[string]func(string) hooks.Signal{
		"exitFlow":          bare(hooks.ExitFlow()),
		"skipEntry":         bare(hooks.SkipEntry()),
		"ignoreEntry":       bare(hooks.IgnoreEntry()),
		"retryEntry":        bare(hooks.RetryEntry()),
		"restartEntry":      bare(hooks.RestartEntry()),
		"exitBranch":        hooks.ExitBranch,
		"continueLoop":      hooks.ContinueLoop,
		"abortAssemblyLine": hooks.AbortAssemblyLine,
	}
}
