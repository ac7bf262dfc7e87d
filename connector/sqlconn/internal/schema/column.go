// Package schema describes tables and columns, and what values they hold, for any SQL database.
package schema

import (
	"strings"

	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/internal/convert"
)

// Kind is a family of types that hold values alike.
type Kind uint8

// The kinds. The last four are for SQLite alone.
const (
	KindOther Kind = iota // a type that travels as text, and that only the server can read
	KindText
	KindPadded   // char(n)
	KindCaseless // citext
	KindEnum
	KindInt
	KindDecimal
	KindMoney
	KindFloat
	KindBool
	KindDate
	KindTime
	KindBytes
	KindJSON
	KindUUID

	KindNumber // SQLite: an integer where that is exact, and else a float
	KindLoose  // SQLite: the same for what looks like a number, and else text
	KindDigits // SQLite: a decimal that is kept as text
	KindAny    // SQLite: whatever it is given
)

// Column describes a column, or a value that a statement takes.
type Column struct {
	Name, Quoted string
	Index        int
	Kind         Kind
	Codec        Codec
	// Selected is the expression that reads it.
	Selected string
	Array    bool
	// Cast is what the dialect needs to bind a value of the type, or empty.
	Cast string
	// Element is the type that the server reads one value of KindOther as.
	Element string
	// Size is the most characters, bits or digits, and Scale the digits after the point. They count if Sized is set.
	Sized       bool
	Size, Scale int
	Labels      []string
	// Mark is the decimal mark of money, and Bounds describes those of a range of times.
	Mark   string
	Bounds *Column
	// Rank names the SQL function by which the cells sort, if they do not by themselves.
	Rank    string
	Convert func(entry.Value) (entry.Value, error)
	// marks is shared by the copies of the column.
	marks *convert.MixedColumn

	NotNull, HasDefault bool
	// ByDefault is the default's SQL, if it is the column's own.
	ByDefault string
	// The server alone gives the value of a column that is computed from others, or is GENERATED ALWAYS AS IDENTITY.
	Computed, Identity bool
	// Collated says that texts which differ may be equal.
	Collated bool
	// Loose says that the column matches texts that it stores apart, such as those that differ in letter case.
	Loose bool
	// Verbatim, if set, is the expression that tells such texts apart.
	Verbatim string
	// AutoIncrement says that an add without a value gets the next number.
	AutoIncrement bool
	// NullCell is what is written for no value, if that is not NULL.
	NullCell any
	// Unreadable says that the user may read other columns of the table, but not this one.
	Unreadable bool
	// Unique says that the column takes part in a unique or exclusion constraint.
	Unique bool
}

// NewColumn returns a column that has no size.
func NewColumn(name, quoted string, kind Kind, codec Codec) *Column {
	col := &Column{Name: name, Quoted: quoted, Selected: quoted, Kind: kind, Codec: codec, marks: new(convert.MixedColumn)}
	as := ""
	switch kind {
	case KindInt:
		as = "int"
	case KindDecimal, KindMoney, KindNumber, KindDigits:
		as = "decimal"
	case KindFloat:
		as = "float"
	case KindBool:
		as = "bool"
	case KindDate:
		as = "date"
	case KindTime:
		as = "timestamp"
	}
	col.Convert, _ = convert.New(as, "", "")
	return col
}

// Ranked returns an operand of the column's type in a form that sorts by value.
func (col *Column) Ranked(operand string) string {
	if col.Rank == "" {
		return operand
	}
	return col.Rank + "(" + operand + ")"
}

// SortTerm is Ranked for ORDER BY. A cell that has no rank sorts as it is.
func (col *Column) SortTerm() string {
	if col.Rank == "" {
		return col.Quoted
	}
	return "coalesce(" + col.Ranked(col.Quoted) + ", " + col.Quoted + ")"
}

// Unsized returns the column without the size that would round or refuse a value. Floats and money keep theirs.
func (col *Column) Unsized() *Column {
	if col.Kind == KindFloat || col.Kind == KindMoney {
		return col
	}
	unsized := *col
	unsized.Sized = false
	return &unsized
}

// Scalar returns the column of one element of an array, or else the column itself.
func (col *Column) Scalar() *Column {
	if !col.Array {
		return col
	}
	element := *col
	element.Array, element.Cast = false, strings.TrimSuffix(col.Cast, "[]")
	return &element
}
