// Package specialize fits an expression to what its result is for.
package specialize

import "github.com/loopline/loopline/hooks"

// Purpose says what the result of an expression is for, where that changes how it must be worked out.
type Purpose struct {
	// Exact asks for +, -, * and / with no binary remainder. Scale, if not nil, is the places that the caller rounds the result to,
	// so that one with no exact form can be rounded beforehand.
	Exact bool
	Scale *int
	// Float means that the caller converts the result to a float.
	Float bool
	// Format is the sample number by which arithmetic reads text. With none, text has a decimal point and no groups.
	Format string
	// Syntax is that of the text which the result stands for. An entry's value that is joined into it must not change its structure.
	Syntax Syntax
}

// Syntax is a kind of text that has a structure. Each is named as the template tag that escapes a value for it.
type Syntax string

// The syntaxes.
const (
	SyntaxDN     Syntax = "dn"
	SyntaxFilter Syntax = "filter"
	SyntaxPath   Syntax = "path"
	SyntaxURL    Syntax = "url"
)

// Specializer is an expression that can take its purpose into account.
type Specializer interface {
	// For returns the expression for that purpose. Its analysis stays the same.
	For(purpose Purpose) hooks.Expr
}

// Expr returns expr for a purpose, or as it is if it is no [Specializer].
func Expr(expr hooks.Expr, purpose Purpose) hooks.Expr {
	if specializer, ok := expr.(Specializer); ok && purpose != (Purpose{}) {
		return specializer.For(purpose)
	}
	return expr
}
