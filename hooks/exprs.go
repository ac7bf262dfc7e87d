package hooks

import (
	"context"
	"slices"

	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/internal/scripting"
)

// Root names one of the entries of a [Scope].
type Root = scripting.Root

// The entries that a reference can start from.
const (
	RootWork    Root = "work"
	RootConn    Root = "conn"
	RootCurrent Root = "current"
)

// Reference is an [Expr] that gives all the values of an attribute. A longer Path goes into nested entries.
type Reference struct {
	Root Root
	Path []string
}

// Work refers to an attribute of the work entry.
func Work(path ...string) Reference { return Reference{Root: RootWork, Path: path} }

// Conn refers to an attribute of the connector's entry.
func Conn(path ...string) Reference { return Reference{Root: RootConn, Path: path} }

// Eval returns the values, or null.
func (r Reference) Eval(_ context.Context, s *Scope) (entry.Value, error) {
	value := entry.Nested(s.Entry(r.Root))
	for _, name := range r.Path {
		if value.Kind() != entry.KindList {
			value = value.Entry().Get(name)
			continue
		}
		var gathered []entry.Value
		for item := range value.Values() {
			gathered = slices.AppendSeq(gathered, item.Entry().Get(name).Values())
		}
		value = value.WithItems(gathered)
	}
	return value, nil
}

// Analysis describes the reference to the engine.
func (r Reference) Analysis() scripting.Analysis {
	if len(r.Path) == 0 {
		return scripting.Analysis{Whole: []Root{r.Root}, Pure: true, ReadOnly: true, Simple: true, Meaning: r.meaning()}
	}
	read := scripting.Attribute{Root: r.Root, Name: r.Path[0]}
	analysis := scripting.Analysis{Reference: (*scripting.Reference)(&r), Reads: []scripting.Attribute{read}, Pure: true, ReadOnly: true, Simple: true, Meaning: r.meaning()}
	if r.Root != RootCurrent {
		analysis.Needs = []scripting.Need{{Attribute: read}}
	}
	return analysis
}

// String returns the reference as a script spells it.
func (r Reference) String() string { return scripting.Reference(r).String() }

// Entry returns the entry that root names, or nil.
func (s *Scope) Entry(root Root) *entry.Entry {
	switch root {
	case RootWork:
		return s.Work
	case RootConn:
		return s.Conn
	case RootCurrent:
		return s.Current
	default:
		return nil
	}
}

// Literal returns an [Expr] that always gives value.
func Literal(value entry.Value) Expr { return literal{value} }

type literal struct{ value entry.Value }

func (l literal) Eval(context.Context, *Scope) (entry.Value, error) { return l.value.Clone(), nil }

func (l literal) Analysis() scripting.Analysis {
	return scripting.Analysis{Kind: l.value.Kind(), Pure: true, ReadOnly: true, Simple: true, Meaning: meaningOf(l.value)}
}
