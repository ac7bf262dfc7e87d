package entry

import (
	"encoding/base64"
	"fmt"
	"iter"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unsafe"
)

// Kind says what a [Value] holds.
type Kind uint8

// The kinds of value. KindList stands for an attribute's several values, or for an array.
const (
	KindNull Kind = iota
	KindText
	KindInt
	KindDecimal
	KindFloat
	KindBool
	KindTime
	KindDate
	KindBytes
	KindNested
	KindList

	// kindRemoved marks the slot of a removed attribute, and never leaves an Entry.
	kindRemoved
)

// String returns the kind's name as messages spell it.
func (k Kind) String() string {
	names := [...]string{"null", "text", "int", "decimal", "float", "bool", "timestamp", "date", "bytes", "entry", "list"}
	if int(k) >= len(names) {
		return "unknown"
	}
	return names[k]
}

// Value is what an attribute holds: nothing, one value or a list of them. The zero Value is null.
//
// An accessor returns its zero result for a value that it cannot convert; the typed reads, such as [Entry.Int], give an error
// instead. Compare with [Value.Equal].
type Value struct {
	_ [0]func() // == would compare addresses

	// Three words, because a million entries hold ten million of these. With one more field, the compiler would no longer
	// keep a Value in registers.
	ptr  unsafe.Pointer
	num  uint64
	kind Kind
}

// A list's num has its length, and above that these bits. buffered marks a list that lies in a [buffer], flat one that
// also has no entries or lists, and array one that [Array] made. A buffered list has no nulls unless it is an array.
const (
	buffered uint64 = 1 << 63
	flat     uint64 = 1 << 62
	array    uint64 = 1 << 61
)

func (v Value) listLength() int { return int(v.num &^ (buffered | flat | array)) }

func (v Value) is(bits uint64) bool { return v.kind == KindList && v.num&bits == bits }

func stringValue(kind Kind, s string) Value {
	return Value{kind: kind, ptr: unsafe.Pointer(unsafe.StringData(s)), num: uint64(len(s))}
}

// Text returns a text value.
func Text(s string) Value { return stringValue(KindText, s) }

// Int returns an integer value.
func Int(n int64) Value { return Value{kind: KindInt, num: uint64(n)} }

// Float returns a floating-point value.
func Float(f float64) Value { return Value{kind: KindFloat, num: math.Float64bits(f)} }

// Bool returns a boolean value.
func Bool(b bool) Value {
	if b {
		return Value{kind: KindBool, num: 1}
	}
	return Value{kind: KindBool}
}

// Time returns an instant. It keeps its zone's offset.
func Time(t time.Time) Value { return Value{kind: KindTime, ptr: unsafe.Pointer(&t)} }

// Date returns the calendar day that t shows in its own zone.
func Date(t time.Time) Value {
	year, month, day := t.Date()
	midnight := time.Date(year, month, day, 0, 0, 0, 0, time.UTC)
	return Value{kind: KindDate, ptr: unsafe.Pointer(&midnight)}
}

// Bytes returns a binary value that holds a copy of b.
func Bytes(b []byte) Value { return stringValue(KindBytes, string(b)) }

// Nested returns e as a value, or null if e is nil. The entry is not copied.
func Nested(e *Entry) Value {
	if e == nil {
		return Value{}
	}
	return Value{kind: KindNested, ptr: unsafe.Pointer(e)}
}

// List returns several values as one, such as those of a directory's attribute. A list of one stands for that value.
// The caller must not change the slice afterwards.
func List(values ...Value) Value {
	return Value{kind: KindList, ptr: unsafe.Pointer(unsafe.SliceData(values)), num: uint64(len(values))}
}

// Array returns a list that came as an array, from JSON or SQL for example. It stays a list with one element or none, and
// keeps its order, its repeats and its nulls. The caller must not change the slice afterwards.
func Array(values ...Value) Value {
	list := List(values...)
	list.num |= array
	return list
}

// IsArray reports whether v is a list that came as an array, and not an attribute's several values.
func (v Value) IsArray() bool { return v.is(array) }

// WithItems returns a list of the items, which is an [Array] if v is one.
func (v Value) WithItems(items []Value) Value {
	if v.IsArray() {
		return Array(items...)
	}
	return List(items...)
}

// JSONNull returns a null that a JSON document spelt out. It is a null like any other, but is written to JSON again.
func JSONNull() Value { return Value{num: 1} }

// IsJSONNull reports whether v is the result of [JSONNull].
func (v Value) IsJSONNull() bool { return v.kind == KindNull && v.num == 1 }

// NotFound returns the null of an attribute that a parser looked for, and that the record does not have. It is a null like any
// other, but a source in which no record has more than that is taken to lack the attribute.
func NotFound() Value { return Value{num: 2} }

// Decimal returns an exact number that keeps its spelling, such as 1.10 or -2.5e10.
// The spelling is that of JSON, so every writer can emit it as it is.
func Decimal(digits string) (Value, error) {
	if !isDecimal(digits) {
		return Value{}, fmt.Errorf("%q is not a decimal number", digits)
	}
	return stringValue(KindDecimal, digits), nil
}

func isDecimal(s string) bool {
	const digits = "0123456789"
	s = strings.TrimPrefix(s, "-")
	rest := strings.TrimLeft(s, digits)
	if whole := len(s) - len(rest); whole == 0 || whole > 1 && s[0] == '0' {
		return false
	}
	if fraction, ok := strings.CutPrefix(rest, "."); ok {
		if rest = strings.TrimLeft(fraction, digits); rest == fraction {
			return false
		}
	}
	if rest == "" {
		return true
	}
	_, err := strconv.ParseInt(rest[1:], 10, 32)
	return (rest[0] == 'e' || rest[0] == 'E') && err == nil
}

// Kind returns what v holds.
func (v Value) Kind() Kind { return v.kind }

// Len returns the number of values: 0 for null, the length of a list, and 1 otherwise.
func (v Value) Len() int {
	switch v.kind {
	case KindNull:
		return 0
	case KindList:
		return v.listLength()
	default:
		return 1
	}
}

// IsNull reports whether v holds no value: it is null, or an empty list.
func (v Value) IsNull() bool { return v.Len() == 0 }

// IsEmpty reports whether v holds nothing but nulls and empty text.
func (v Value) IsEmpty() bool {
	if v.kind == KindList {
		return !slices.ContainsFunc(v.list(), func(item Value) bool { return !item.IsEmpty() })
	}
	return v.kind == KindNull || (v.kind == KindText || v.kind == KindBytes) && v.num == 0
}

// At returns the value at index i, or null if there is none. A single value stands at index 0.
func (v Value) At(i int) Value {
	switch {
	case i < 0 || i >= v.Len():
		return Value{}
	case v.kind == KindList:
		return v.list()[i]
	default:
		return v
	}
}

// Values yields each of v's values.
func (v Value) Values() iter.Seq[Value] {
	return func(yield func(Value) bool) {
		for i := range v.Len() {
			if !yield(v.At(i)) {
				return
			}
		}
	}
}

func (v Value) list() []Value { return unsafe.Slice((*Value)(v.ptr), v.listLength()) }

func (v Value) text() string { return unsafe.String((*byte)(v.ptr), v.num) }

// Int returns what [Entry.Int] reads, or 0 in place of its error.
func (v Value) Int() int64 {
	if v.kind == KindInt {
		return int64(v.num)
	}
	n, _ := v.toInt()
	return n
}

// Float returns what [Entry.Float] reads, or 0 in place of its error.
func (v Value) Float() float64 {
	if v.kind == KindFloat {
		return math.Float64frombits(v.num)
	}
	f, _ := v.toFloat()
	return f
}

// Bool returns what [Entry.Bool] reads, or false in place of its error.
func (v Value) Bool() bool {
	if v.kind == KindBool {
		return v.num == 1
	}
	b, _ := v.toBool()
	return b
}

// Time returns what [Entry.Time] reads, or the zero time in place of its error.
func (v Value) Time() time.Time {
	t, _ := v.toTime()
	return t
}

// Bytes returns a copy of a binary value, or the UTF-8 of text.
func (v Value) Bytes() []byte {
	if v.kind != KindBytes && v.kind != KindText {
		return nil
	}
	return []byte(v.text())
}

// Entry returns a nested entry.
func (v Value) Entry() *Entry {
	if v.kind != KindNested {
		return nil
	}
	return (*Entry)(v.ptr)
}

// String returns any value as text: null is empty, a time is in RFC 3339, a date is 2006-01-02,
// bytes are in base64, and a nested entry or a list is JSON.
func (v Value) String() string {
	if v.kind == KindText {
		return v.text() // kept apart from the rest so that it is inlined
	}
	return v.format()
}

func (v Value) format() string {
	switch v.kind {
	case KindDecimal:
		return v.text()
	case KindInt:
		return strconv.FormatInt(v.Int(), 10)
	case KindFloat:
		return formatFloat(v.Float())
	case KindBool:
		return strconv.FormatBool(v.Bool())
	case KindTime:
		return v.Time().Format(time.RFC3339Nano)
	case KindDate:
		return v.Time().Format(time.DateOnly)
	case KindBytes:
		return base64.StdEncoding.EncodeToString(v.Bytes())
	case KindNested, KindList:
		return string(v.AppendJSON(nil))
	default:
		return ""
	}
}

// formatFloat uses an exponent only where plain digits would be unreadable.
func formatFloat(f float64) string {
	if size := math.Abs(f); size != 0 && (size < 1e-6 || size >= 1e21) {
		return strconv.FormatFloat(f, 'g', -1, 64)
	}
	return strconv.FormatFloat(f, 'f', -1, 64)
}

// Equal reports whether both are of one kind and hold the same. Times are compared as instants.
func (v Value) Equal(other Value) bool {
	if v.kind != other.kind {
		return false
	}
	switch v.kind {
	case KindNull:
		return true
	case KindText, KindDecimal, KindBytes:
		return v.text() == other.text()
	case KindTime, KindDate:
		return v.Time().Equal(other.Time())
	case KindNested:
		return v.Entry().Equal(other.Entry())
	case KindList:
		return slices.EqualFunc(v.list(), other.list(), Value.Equal)
	default:
		return v.num == other.num
	}
}

// Clone returns v with copies of its nested entries, which are all that can change in a Value.
func (v Value) Clone() Value {
	if v.kind < KindNested {
		return v
	}
	return v.cloneParts()
}

func (v Value) cloneParts() Value {
	switch {
	case v.kind == KindNested:
		return Nested(v.Entry().Clone())
	case v.kind == KindList && !v.is(flat) && slices.ContainsFunc(v.list(), Value.isComposite):
		items := make([]Value, v.listLength())
		for i, item := range v.list() {
			items[i] = item.Clone()
		}
		return v.WithItems(items)
	default:
		return v
	}
}

// Size returns roughly how many bytes of memory v takes.
func (v Value) Size() int {
	var parts []Value
	size := int(unsafe.Sizeof(v))
	switch v.kind {
	case KindText, KindDecimal, KindBytes:
		return size + int(v.num)
	case KindNested:
		parts = v.Entry().values
	case KindList:
		parts = v.list()
	}
	for i := range parts {
		if part := &parts[i]; part.kind == KindText {
			size += int(unsafe.Sizeof(v)) + int(part.num)
		} else {
			size += part.Size()
		}
	}
	return size
}

func (v Value) isComposite() bool { return v.kind == KindNested || v.kind == KindList }
