package fast

import (
	"cmp"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/dop251/goja/token"

	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/hooks/js/internal/scalar"
)

type operator func(a, b entry.Value) (entry.Value, bool)

func truthy(v entry.Value) bool {
	switch v.Kind() {
	case entry.KindBool:
		return v.Bool()
	case entry.KindList:
		return true
	}
	if f, ok := scalar.Number(v); ok {
		return f != 0 && !math.IsNaN(f)
	}
	return !v.IsEmpty()
}

// plainText returns text that means the same in UTF-8 as in JavaScript's UTF-16.
func plainText(v entry.Value) (string, bool) {
	if v.Kind() != entry.KindText {
		return "", false
	}
	text := v.String()
	return text, utf8.ValidString(text)
}

// shownText returns the string of any value that appears as one.
func shownText(v entry.Value) (string, bool) {
	if v.Kind() == entry.KindDate || v.Kind() == entry.KindTime || v.Kind() == entry.KindBytes {
		return scalar.Text(v), true
	}
	return plainText(v)
}

func toText(v entry.Value) (string, bool) {
	switch v.Kind() {
	case entry.KindText:
		return plainText(v)
	case entry.KindBool:
		return v.String(), true
	}
	f, ok := scalar.Number(v)
	if size := math.Abs(f); !ok || math.IsNaN(f) || size > scalar.MaxSafe || size < 1e-6 && f != 0 {
		return "", false
	}
	return scalar.FromNumber(f).String(), true
}

func toNumber(v entry.Value) (float64, bool) {
	switch v.Kind() {
	case entry.KindNull:
		return 0, true
	case entry.KindBool:
		if v.Bool() {
			return 1, true
		}
		return 0, true
	case entry.KindText:
		text := v.String()
		for i := range len(text) {
			if c := text[i]; (c < '0' || c > '9') && c != '.' && c != '-' {
				return 0, false
			}
		}
		f, err := strconv.ParseFloat(text, 64)
		return f, err == nil && isOrdinary(f)
	default:
		f, ok := scalar.Number(v)
		return f, ok && isOrdinary(f)
	}
}

// toOperand is toNumber for arithmetic, which takes no null.
func toOperand(v entry.Value) (float64, bool) {
	f, ok := toNumber(v)
	return f, ok && v.Kind() != entry.KindNull
}

// isOrdinary rules out what goja has special cases for: -0, NaN, and all beyond the safe integers.
func isOrdinary(f float64) bool { return math.Abs(f) <= scalar.MaxSafe && (f != 0 || !math.Signbit(f)) }

func computed(f float64, ok bool) (entry.Value, bool) {
	return scalar.FromNumber(f), ok && isOrdinary(f)
}

// asNumber is Number(v). What is a number already may pass unchanged in goja, so that is left to it.
func asNumber(v entry.Value) (entry.Value, bool) {
	f, ok := toOperand(v)
	return computed(f, ok && v.Kind() != entry.KindDecimal && v.Kind() != entry.KindFloat)
}

// shortCircuit returns the test of whether the left operand is the result.
func shortCircuit(operator token.Token) func(entry.Value) bool {
	switch operator {
	case token.LOGICAL_AND:
		return func(v entry.Value) bool { return !truthy(v) }
	case token.LOGICAL_OR:
		return truthy
	case token.COALESCE:
		return func(v entry.Value) bool { return !v.IsNull() }
	default:
		return nil
	}
}

func isEquality(op token.Token) bool {
	return op == token.EQUAL || op == token.NOT_EQUAL || op == token.STRICT_EQUAL || op == token.STRICT_NOT_EQUAL
}

func binaryOperator(op token.Token) operator {
	switch op {
	case token.PLUS:
		return add
	case token.MINUS:
		return arithmetic(func(a, b float64) float64 { return a - b })
	case token.MULTIPLY:
		return arithmetic(func(a, b float64) float64 { return a * b })
	case token.SLASH:
		return arithmetic(func(a, b float64) float64 { return a / b })
	case token.REMAINDER:
		return arithmetic(math.Mod)
	case token.EQUAL, token.NOT_EQUAL, token.STRICT_EQUAL, token.STRICT_NOT_EQUAL:
		strict := op == token.STRICT_EQUAL || op == token.STRICT_NOT_EQUAL
		want := op == token.EQUAL || op == token.STRICT_EQUAL
		return func(a, b entry.Value) (entry.Value, bool) {
			same, ok := equal(a, b, strict)
			return entry.Bool(same == want), ok
		}
	case token.LESS:
		return ordering(func(order int) bool { return order < 0 })
	case token.LESS_OR_EQUAL:
		return ordering(func(order int) bool { return order <= 0 })
	case token.GREATER:
		return ordering(func(order int) bool { return order > 0 })
	case token.GREATER_OR_EQUAL:
		return ordering(func(order int) bool { return order >= 0 })
	default:
		return nil
	}
}

func numbers(a, b entry.Value) (x, y float64, ok bool) {
	x, ok = toNumber(a)
	if ok {
		y, ok = toNumber(b)
	}
	return x, y, ok
}

func operands(a, b entry.Value) (x, y float64, ok bool) {
	x, y, ok = numbers(a, b)
	return x, y, ok && a.Kind() != entry.KindNull && b.Kind() != entry.KindNull
}

func arithmetic(f func(a, b float64) float64) operator {
	return func(a, b entry.Value) (entry.Value, bool) {
		x, y, ok := operands(a, b)
		return computed(f(x, y), ok)
	}
}

func add(a, b entry.Value) (entry.Value, bool) {
	if a.Kind() == entry.KindText || b.Kind() == entry.KindText {
		x, okA := toText(a)
		y, okB := toText(b)
		mayBeSum := a.Kind() != b.Kind() && scalar.IsNumeral(x) && scalar.IsNumeral(y) // the interpreter knows which are refused
		return entry.Text(x + y), okA && okB && !mayBeSum
	}
	x, y, ok := operands(a, b)
	return computed(x+y, ok)
}

func equal(a, b entry.Value, strict bool) (same, ok bool) {
	if a.IsNull() || b.IsNull() {
		return a.IsNull() == b.IsNull(), true
	}
	if x, ok := shownText(a); ok {
		if y, ok := shownText(b); ok {
			return x == y, true
		}
	}
	isText, isBool := a.Kind() == entry.KindText, a.Kind() == entry.KindBool
	sameType := isText == (b.Kind() == entry.KindText) && isBool == (b.Kind() == entry.KindBool)
	x, y, ok := numbers(a, b)
	return x == y && (sameType || !strict), ok
}

func ordering(holds func(order int) bool) operator {
	return func(a, b entry.Value) (entry.Value, bool) {
		if a.Kind() == entry.KindNull || b.Kind() == entry.KindNull {
			return entry.Bool(false), true
		}
		if x, ok := shownText(a); ok {
			if y, ok := shownText(b); ok {
				if x == "" && startsWithDigit(y) || y == "" && startsWithDigit(x) {
					return entry.Bool(false), true
				}
				// UTF-8 and UTF-16 sort alike unless both texts go beyond ASCII.
				return entry.Bool(holds(strings.Compare(x, y))), isASCII(x) || isASCII(y)
			}
		}
		x, y, ok := numbers(a, b)
		return entry.Bool(holds(cmp.Compare(x, y))), ok
	}
}

func startsWithDigit(text string) bool { return text != "" && text[0] >= '0' && text[0] <= '9' }
