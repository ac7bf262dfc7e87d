package convert

import (
	"math"
	"strconv"
	"strings"

	"github.com/loopline/loopline/entry"
)

// maxExponent bounds the zeros that an exponent may add when a number is written out.
const maxExponent = 400

// number is a decimal number taken apart, so that no digit is lost on the way.
type number struct {
	sign, whole, fraction, exponent string
}

func (n number) String() string {
	if n.fraction == "" {
		return n.sign + n.whole + n.exponent
	}
	return n.sign + n.whole + "." + n.fraction + n.exponent
}

// expanded returns n without an exponent.
func (n number) expanded() (number, bool) {
	if n.exponent == "" {
		return n, true
	}
	shift, err := strconv.Atoi(n.exponent[1:])
	if err != nil || shift > maxExponent || shift < -maxExponent {
		return n, false
	}
	all, point := n.whole+n.fraction, len(n.whole)+shift
	all = strings.Repeat("0", max(0, -point)) + all + strings.Repeat("0", max(0, point-len(all)))
	point = max(0, point)
	return number{sign: n.sign, whole: trimZeros(all[:point]), fraction: all[point:]}, true
}

func trimZeros(whole string) string {
	whole = strings.TrimLeft(whole, "0")
	if whole == "" {
		return "0"
	}
	return whole
}

func newNumber(as, format string) (converter, error) {
	style, err := parseSample(format, as == "int")
	if err != nil {
		return nil, err
	}
	switch as {
	case "int":
		return style.toInt, nil
	case "float":
		return style.toFloat, nil
	default:
		return style.toDecimal, nil
	}
}

func (s numberStyle) toInt(v entry.Value) (entry.Value, error) {
	if v.Kind() == entry.KindInt {
		return v, nil
	}
	if v.Kind() == entry.KindText {
		if i, err := strconv.Atoi(v.String()); err == nil { // twice as fast as ParseInt
			return entry.Int(int64(i)), nil
		}
	}
	written, err := s.read(v, true)
	if err != nil {
		return entry.Value{}, err
	}
	n, ok := written.expanded()
	if ok && strings.Trim(n.fraction, "0") != "" {
		return entry.Value{}, refuse(v, "is not an int: it has a fraction, which as: decimal keeps")
	}
	// This is what a spreadsheet leaves of a long identifier.
	if v.Kind() == entry.KindText && written.fraction != "" && len(n.whole) > len(written.whole+written.fraction) {
		return entry.Value{}, refuse(v, "is not an int: its exponent may stand for digits that were cut off")
	}
	i, err := strconv.ParseInt(n.sign+n.whole, 10, 64)
	if !ok || err != nil {
		return entry.Value{}, refuse(v, "does not fit an int; as: decimal holds any size")
	}
	return entry.Int(i), nil
}

func (s numberStyle) toDecimal(v entry.Value) (entry.Value, error) {
	if v.Kind() == entry.KindDecimal {
		return v, nil
	}
	if s.mark != ',' && v.Kind() == entry.KindText {
		if plain, err := entry.Decimal(v.String()); err == nil {
			return plain, nil
		}
	}
	n, err := s.read(v, false)
	if err != nil {
		return entry.Value{}, err
	}
	return entry.Decimal(n.String())
}

func (s numberStyle) toFloat(v entry.Value) (entry.Value, error) {
	if v.Kind() == entry.KindFloat {
		return v, nil
	}
	exact, err := s.toDecimal(v)
	if err != nil {
		return entry.Value{}, err
	}
	text := exact.String()
	f, err := strconv.ParseFloat(text, 64)
	if err != nil || math.Abs(f) >= 1<<53 && isDigits(strings.TrimPrefix(text, "-")) && strconv.FormatFloat(f, 'f', -1, 64) != text {
		return entry.Value{}, refuse(v, "does not fit a float; as: decimal keeps every digit")
	}
	return entry.Float(f), nil
}

func newNumberText(format string) (converter, error) {
	style, err := parseSample(format, false)
	if err != nil {
		return nil, err
	}
	return func(v entry.Value) (entry.Value, error) {
		if f := v.Float(); v.Kind() == entry.KindFloat && f != math.Trunc(f) {
			// The digits after the fifteenth are the noise of binary arithmetic.
			v = entry.Text(strconv.FormatFloat(f, 'g', 15, 64))
		}
		n, err := numberStyle{}.read(v, false)
		if err != nil {
			return entry.Value{}, err
		}
		n, ok := n.expanded()
		if !ok {
			return entry.Value{}, refuse(v, "has too many digits to write out")
		}
		return entry.Text(style.write(n)), nil
	}, nil
}
