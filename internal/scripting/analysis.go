// Package scripting is what the engine and a line's code tell each other beyond package hooks: what the code reads and does, and
// the state that a scripting language keeps in a scope.
package scripting

import (
	"strings"

	"github.com/loopline/loopline/entry"
)

// Root names one of the entries of a scope.
type Root string

// Reference is the path to an attribute.
type Reference struct {
	Root Root
	Path []string
}

// String returns the reference as a script spells it.
func (r Reference) String() string { return string(r.Root) + "." + strings.Join(r.Path, ".") }

// Analyzer is a hook or an expression that can say what it does. The engine uses that to catch misspelt
// attributes, to ask a source for less, and to batch. Of any other it assumes that it may do anything.
type Analyzer interface {
	Analysis() Analysis
}

// Analysis describes code without running it.
type Analysis struct {
	// Reference is set if the code is nothing but a reference that stands for all of an attribute's values.
	Reference *Reference
	// AllValues means that the code is nothing but a reference to an attribute of some other entry, such as a loop's item.
	AllValues bool
	// Kind is that of a literal's value, and null for any other code.
	Kind entry.Kind
	// Reads lists the attributes of work, conn and current that the code names.
	Reads []Attribute
	// Needs lists those of work and conn that it takes to be there: it reads them as members, before it may have set them
	// or has asked for them through a method.
	Needs []Need
	// Sets lists the attributes that it may bring into work and conn. The name "*" stands for those that cannot be known.
	Sets []Attribute
	// ElementNeeds lists what it reads, as members, of the entries in a list.
	ElementNeeds []ElementNeed
	// MembersSet names the members that it may set in objects other than work and conn, with "*" as in Sets.
	MembersSet []string
	// Retries and Restarts mean that it may signal retryEntry and restartEntry.
	Retries, Restarts bool
	// Retags means that it may change an entry's operation.
	Retags bool
	// Whole lists the entries that it uses beyond Reads, such as by a computed name or as an argument.
	Whole []Root
	// Pure means that it touches only the entries, the variables and the log, and gives the same result
	// when it is run again on the same: no output, clock, chance, commit or state of its own.
	Pure bool
	// ReadOnly means that it is pure, and changes no entry and no variable and logs nothing.
	ReadOnly bool
	// Simple means that it is pure, logs nothing, keeps no entry and heeds [State.NoRuntime]. The engine may then try it ahead
	// of an entry's turn, on many goroutines at once.
	Simple bool
	// UsesVars means that it reads or changes a variable.
	UsesVars bool
	// VarsRead and VarsSet name the variables that it reads and that it may change, in place too. Those that it reaches
	// by a computed name are left out, and one that it always sets first does not count as read.
	VarsRead, VarsSet []string
	// ReadsOtherVars and SetsOtherVars mean that it may read or set variables beyond those.
	ReadsOtherVars, SetsOtherVars bool
	// GlobalsRead and GlobalsSet are the same for the language's own global variables.
	GlobalsRead, GlobalsSet []string
	// Meaning is the same for two expressions that differ only in comments and layout, and differs if they may give other
	// values. State holds a digest of it, so it stays the same from one release to the next. It covers what the expression
	// uses of the script files, but not the values of variables. It is empty for a Go function, and for a script that only logs.
	Meaning string
	// Source is the code's text, if it has one.
	Source string
}

// Attribute names an attribute of one of a scope's entries.
type Attribute struct {
	Root Root
	Name string
}

// Need is a read of an attribute that must be there.
type Need struct {
	Attribute
	// Conditional means that the code may run without coming to the read.
	Conditional bool
}

// ElementNeed is a read of an attribute that the entries of a list must have.
type ElementNeed struct {
	// List is the attribute of work that holds them. If it is empty, Item is a name that a loop may have given to each.
	List, Item string
	Name       string
}
