// Package scalar says how a single value appears in JavaScript, for the interpreter and the compiled code alike.
package scalar

import (
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/internal/exact"
)

// MaxSafe is the largest integer that JavaScript tells apart from its neighbours.
const MaxSafe = 1<<53 - 1

// Shown returns an attribute's values as a script reads them: an array and several values as they are, and else the one value.
func Shown(v entry.Value) entry.Value {
	if v.Kind() == entry.KindList && !v.IsArray() && v.Len() < 2 {
		return v.At(0)
	}
	return v
}

// Calculate applies one of the operators +, -, * and /. It reports false for a division by zero.
func Calculate(operator byte, a, b exact.Number) (exact.Number, bool) {
	switch operator {
	case '+':
		return a.Add(b), true
	case '-':
		return a.Add(b.Neg()), true
	case '*':
		return a.Mul(b), true
	default:
		return a.Div(b)
	}
}

var numeral = regexp.MustCompile(`^ *-?[0-9]+([.,][0-9]+)* *$`)

// IsNumeral reports whether text is a number as a file spells it, so that a + beside a number may be meant as a sum.
func IsNumeral(text string) bool { return numeral.MatchString(text) }

// Number returns v as a JavaScript number, if it appears as one.
func Number(v entry.Value) (float64, bool) {
	switch v.Kind() {
	case entry.KindInt:
		return float64(v.Int()), v.Int() >= -MaxSafe && v.Int() <= MaxSafe
	case entry.KindFloat:
		return v.Float(), true
	case entry.KindDecimal:
		return decimal(v.String())
	default:
		return 0, false
	}
}

// decimal accepts a number whose digits all survive the way there and back.
func decimal(text string) (float64, bool) {
	const alwaysSurvive = 15
	f, err := strconv.ParseFloat(text, 64)
	if err != nil || math.Abs(f) > MaxSafe {
		return 0, false
	}
	if len(text) <= alwaysSurvive && f != 0 {
		return f, true
	}
	return f, significant(text) == significant(strconv.FormatFloat(f, 'e', -1, 64))
}

func significant(text string) string {
	if at := strings.IndexAny(text, "eE"); at >= 0 {
		text = text[:at]
	}
	return strings.Trim(strings.Replace(text, ".", "", 1), "-0")
}

// Text returns the string that stands for a value that is not null, a boolean or a [Number].
// Times are in UTC, so that their text sorts as they do.
func Text(v entry.Value) string {
	if v.Kind() == entry.KindTime {
		return v.Time().UTC().Format(time.RFC3339Nano)
	}
	return v.String()
}

// FromNumber returns a computed number as a value.
func FromNumber(f float64) entry.Value {
	if f == math.Trunc(f) && math.Abs(f) <= MaxSafe {
		return entry.Int(int64(f))
	}
	return entry.Float(f)
}
