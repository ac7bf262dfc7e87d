package connector

import (
	"context"

	"github.com/loopline/loopline/entry"
)

// Comparer is a [Conn] whose system has its own idea of which values are the same. Without it, values are compared
// as text.
type Comparer interface {
	// Rule describes an attribute. The error for one that the system cannot hold lists those it can.
	Rule(ctx context.Context, attribute string) (Rule, error)
}

// Rule says how a system holds and compares the values of one attribute.
type Rule struct {
	// Hold returns one value as the system would hold it: 7 for "007" in an integer column, and null for what it
	// takes as no value. Its error means that the system would refuse the value. Nil holds values as they are.
	Hold func(value entry.Value) (entry.Value, error)
	// Key returns the same text for held values that the system takes as equal. Nil is [entry.Value.String].
	Key func(value entry.Value) string
	// Distinct means that the system refuses two values with one Key, so only the first is written.
	Distinct bool
	// Ordered means that the system keeps an [entry.Array] as it is, as an SQL array does: empty or not, with its order, its
	// repeats and its nulls. Hold and Key are asked about each element but the nulls.
	Ordered bool
	// Whole means that the system keeps a list as one value, as a JSON column does. Hold is given all of it, even if it is
	// an empty [entry.Array], and so is Key.
	Whole bool
	// KeepsCase means that a single value is corrected when it differs in letter case alone, though its Key is equal.
	KeepsCase bool
	// KeepsSpelling means that a single value is corrected whenever its text differs, as by an accent or a space at its end.
	KeepsSpelling bool
	// Additive means that the system adds values of its own, so those that a map does not give are never removed.
	Additive bool
	// Keeps, if set, reports a value that the system holds on to though the map does not give it, as a directory does
	// the one in an entry's name. It is never removed. Wanted is all that the map gives.
	Keeps func(current, wanted *entry.Entry, value entry.Value) bool
	// Unset, if set, reports a held value that stands for none, such as a date that means "never". It is compared as null.
	Unset func(value entry.Value) bool
	// WriteOnly means that the values cannot be read back and compared, so a modify writes them only if the map insists.
	WriteOnly bool
	// Renames means that the attribute is the entry's name, so that changing it moves the entry and all inside it.
	Renames bool
	// Secret means that the values are never shown.
	Secret bool
}
