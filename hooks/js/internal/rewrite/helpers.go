package rewrite

// The global functions that rewritten code calls. No script can spell their names.
//
// A name among their arguments is the code that gave the value before it, for the error.
const (
	// Single (value, name) refuses several values.
	Single = "<single>"
	// Compared (value, name) also refuses a list.
	Compared = "<compared>"
	// Present (value, name) also refuses a null.
	Present = "<present>"
	// Operand (value, name) is Present for arithmetic, and also refuses blank text.
	Operand = "<operand>"
	// Joined (value, name) is Present for text, and also refuses NaN and the infinities.
	Joined = "<joined>"
	// Finite (value, name) refuses just those.
	Finite = "<finite>"
	// Keyed (value, name) refuses several values and a list on the right of in, which would test their indexes.
	Keyed = "<keyed>"
	// Logged (value) makes several values text.
	Logged = "<logged>"
	// First (value) gives the first of several values.
	First = "<first>"

	// Add (a, name, b, name, isAddend, isAddend) is a + b, where it is not known whether that joins text. Beside a number, it
	// refuses an addend that is the text of one.
	Add = "<add>"
	// Sum (a, name, b, name) is Add where a number is wanted, and refuses to join two such texts as well.
	Sum = "<sum>"
	// Equal (a, name, b, name, strict) is a == b, or a === b.
	Equal = "<equal>"
	// Order (operator, a, b) is a < b and its like, but false if either has no value.
	Order = "<order>"
	// Formatted (value, name) reads text as a number, by the item's format.
	Formatted = "<formatted>"
	// Concat (receiver, name, args...) is receiver.concat(args...).
	Concat = "<concat>"
	// Place (object, key, name, check) gives an object whose member value stands for object[key], which must pass the check.
	Place = "<place>"

	// Calculate (operator, a, name, b, name) is exact.
	Calculate = "<calculate>"
	// Number (value) is Number(value), and Negate (value) is -value. Both are exact.
	Number = "<number>"
	Negate = "<negate>"

	// Piece (value, name) notes a term of a join. It has a name if it is an entry's value.
	Piece = "<piece>"
	// Pieces (text) checks the terms that were noted since the last call.
	Pieces = "<pieces>"
)
