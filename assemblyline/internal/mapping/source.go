// Package mapping evaluates a step's maps and its link.
package mapping

import (
	"context"

	"github.com/loopline/loopline/assemblyline/internal/code"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/hooks"
	"github.com/loopline/loopline/internal/scripting"
)

// Source is an expression that gives an attribute's values.
type Source struct {
	Expr  hooks.Expr
	Usage code.Usage
	// Reference is set if the expression is nothing but that.
	Reference *scripting.Reference
	// NamesAttribute means that it is nothing but a reference into a loop's item, so that one value is a list of one.
	NamesAttribute bool

	// first is the first name of the reference.
	first *entry.Name
}

// NewSource returns expr as a Source, or nil for none.
func NewSource(expr hooks.Expr) *Source {
	if expr == nil {
		return nil
	}
	source := &Source{Expr: expr, Usage: code.OfExpr(expr)}
	if analyzer, ok := expr.(scripting.Analyzer); ok {
		analysis := analyzer.Analysis()
		source.Reference, source.NamesAttribute = analysis.Reference, analysis.AllValues
	}
	if source.Reference != nil {
		source.first = entry.NewName(source.Reference.Path[0])
	}
	return source
}

// Eval returns the values. They share nothing with the entry that they came from.
func (s *Source) Eval(ctx context.Context, scope *hooks.Scope) (entry.Value, error) {
	if ref := s.Reference; ref != nil {
		value, there := s.first.Lookup(scope.Entry(ref.Root))
		if !there && scope.Engine.Absent != nil {
			return value, scope.Engine.Absent(scripting.Attribute{Root: ref.Root, Name: ref.Path[0]})
		}
		if len(ref.Path) == 1 {
			return value.Clone(), nil
		}
	}
	value, err := s.Expr.Eval(ctx, scope)
	return value.Clone(), err
}

// Truthy reports whether a condition's value counts as true.
func Truthy(value entry.Value) bool {
	switch value.Kind() {
	case entry.KindBool:
		return value.Bool()
	case entry.KindInt:
		return value.Int() != 0
	case entry.KindFloat:
		return value.Float() > 0 || value.Float() < 0
	default:
		return !value.IsEmpty()
	}
}

// Meaning is the expression's [scripting.Analysis.Meaning]. The source may be nil.
func (s *Source) Meaning() string {
	if s == nil {
		return ""
	}
	if analyzer, ok := s.Expr.(scripting.Analyzer); ok {
		return analyzer.Analysis().Meaning
	}
	return ""
}
