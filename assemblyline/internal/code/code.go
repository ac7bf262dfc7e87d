// Package code sums up what a line's hooks and expressions may do, from what they say of themselves.
package code

import (
	"slices"
	"strings"

	"github.com/loopline/loopline/hooks"
	"github.com/loopline/loopline/internal/scripting"
)

// Effects is a set of things that code may do beyond giving a value.
type Effects uint8

const (
	// ChangesEntries is code that may change work, conn or current, or write to the log.
	ChangesEntries Effects = 1 << iota
	// ChangesVars is code that may change a variable.
	ChangesVars
	// Impure is code that cannot be run again unnoticed.
	Impure
	// Opaque is code that says nothing of itself, and so may even write to a target.
	Opaque
)

// Usage is what some code reads and does. The zero Usage is that of no code.
type Usage struct {
	Effects Effects
	// Retries, Restarts, Retags, ReadsOtherVars and SetsOtherVars are as in [scripting.Analysis].
	Retries, Restarts, Retags, ReadsOtherVars, SetsOtherVars bool
	// Complex means that some of it is not [scripting.Analysis.Simple].
	Complex bool

	reads, sets             []scripting.Attribute
	needs                   []scripting.Need
	elementNeeds            []scripting.ElementNeed
	membersSet              []string
	whole                   []hooks.Root
	varsRead, varsSet       []string
	globalsRead, globalsSet []string
}

// OfExpr returns the usage of an expression, which may be nil.
func OfExpr(expr hooks.Expr) Usage {
	analyzer, _ := expr.(scripting.Analyzer)
	return of(analyzer, expr != nil)
}

// OfHook returns the usage of a hook, which may be nil.
func OfHook(hook hooks.Hook) Usage {
	analyzer, _ := hook.(scripting.Analyzer)
	return of(analyzer, hook != nil)
}

func of(analyzer scripting.Analyzer, exists bool) Usage {
	if !exists {
		return Usage{}
	}
	if analyzer == nil {
		return Usage{
			Effects: ChangesEntries | ChangesVars | Impure | Opaque, SetsOtherVars: true, Complex: true,
			sets: []scripting.Attribute{{Root: hooks.RootWork, Name: "*"}, {Root: hooks.RootConn, Name: "*"}},
		}
	}
	analysis := analyzer.Analysis()
	usage := Usage{
		reads: analysis.Reads, whole: analysis.Whole, varsRead: analysis.VarsRead, varsSet: analysis.VarsSet,
		globalsRead: analysis.GlobalsRead, globalsSet: analysis.GlobalsSet, needs: analysis.Needs, sets: analysis.Sets,
		elementNeeds: analysis.ElementNeeds, membersSet: analysis.MembersSet, ReadsOtherVars: analysis.ReadsOtherVars,
		Retries: analysis.Retries, Restarts: analysis.Restarts, Retags: analysis.Retags, SetsOtherVars: analysis.SetsOtherVars, Complex: !analysis.Simple,
	}
	if analysis.ReadOnly {
		return usage
	}
	usage.Effects = ChangesEntries
	if analysis.UsesVars {
		usage.Effects |= ChangesVars
	}
	if !analysis.Pure {
		usage.Effects |= Impure | ChangesVars
	}
	return usage
}

// Whole returns the usage of code that reads all of an entry.
func Whole(root hooks.Root) Usage { return Usage{whole: []hooks.Root{root}} }

// Add merges other into u.
func (u *Usage) Add(other Usage) {
	u.Effects |= other.Effects
	u.Complex, u.Retags, u.ReadsOtherVars = u.Complex || other.Complex, u.Retags || other.Retags, u.ReadsOtherVars || other.ReadsOtherVars
	u.reads = append(slices.Clip(u.reads), other.reads...)
	u.whole = append(slices.Clip(u.whole), other.whole...)
	u.needs = append(slices.Clip(u.needs), other.needs...)
	u.elementNeeds = append(slices.Clip(u.elementNeeds), other.elementNeeds...)
	u.membersSet = append(slices.Clip(u.membersSet), other.membersSet...)
	u.sets = append(slices.Clip(u.sets), other.sets...)
	u.Retries, u.Restarts, u.SetsOtherVars = u.Retries || other.Retries, u.Restarts || other.Restarts, u.SetsOtherVars || other.SetsOtherVars
	u.varsRead = append(slices.Clip(u.varsRead), other.varsRead...)
	u.varsSet = append(slices.Clip(u.varsSet), other.varsSet...)
	u.globalsRead = append(slices.Clip(u.globalsRead), other.globalsRead...)
	u.globalsSet = append(slices.Clip(u.globalsSet), other.globalsSet...)
}

// VarsRead returns the variables that the code is known to read, each once.
func (u Usage) VarsRead() []string { return slices.Compact(slices.Sorted(slices.Values(u.varsRead))) }

// VarsSet returns the variables that the code is known to change.
func (u Usage) VarsSet() []string { return u.varsSet }

// GlobalsRead is VarsRead for the globals of the scripts.
func (u Usage) GlobalsRead() []string {
	return slices.Compact(slices.Sorted(slices.Values(u.globalsRead)))
}

// GlobalsSet is VarsSet for the globals of the scripts.
func (u Usage) GlobalsSet() []string { return u.globalsSet }

// Reads returns the uses of attributes by name.
func (u Usage) Reads() []scripting.Attribute { return u.reads }

// Names returns the attributes of those entries that the code needs, with "*" if it may need any other.
func (u Usage) Names(roots ...hooks.Root) []string {
	names := []string{}
	if u.Effects&Opaque != 0 || slices.ContainsFunc(u.whole, func(r hooks.Root) bool { return slices.Contains(roots, r) }) {
		names = append(names, "*")
	}
	for _, read := range u.reads {
		if slices.Contains(roots, read.Root) {
			names = AppendName(names, read.Name)
		}
	}
	return names
}

// Needs returns the reads of attributes that must be there.
func (u Usage) Needs() []scripting.Need { return u.needs }

// ElementNeeds returns the reads of attributes that the entries of a list must have.
func (u Usage) ElementNeeds() []scripting.ElementNeed { return u.elementNeeds }

// MembersSet returns the names that the code may set in objects other than work and conn.
func (u Usage) MembersSet() []string { return u.membersSet }

// NeedsAttribute reports whether that attribute is among the needs.
func (u Usage) NeedsAttribute(a scripting.Attribute) bool {
	return slices.ContainsFunc(u.needs, func(need scripting.Need) bool { return need.Root == a.Root && strings.EqualFold(need.Name, a.Name) })
}

// Sets returns the attributes that the code may set, with "*" for those that cannot be known.
func (u Usage) Sets() []scripting.Attribute { return u.sets }

// HasName reports whether names has the attribute name, in any letter case.
func HasName(names []string, name string) bool {
	return slices.ContainsFunc(names, func(have string) bool { return strings.EqualFold(have, name) })
}

// HasNames reports whether names has each of the wanted ones.
func HasNames(names, wanted []string) bool {
	return !slices.ContainsFunc(wanted, func(name string) bool { return !HasName(names, name) })
}

// AppendName appends those of the attribute names that names lacks.
func AppendName(names []string, more ...string) []string {
	for _, name := range more {
		if !HasName(names, name) {
			names = append(names, name)
		}
	}
	return names
}
