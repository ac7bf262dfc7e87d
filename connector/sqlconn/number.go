package sqlconn

import (
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"

	"github.com/loopline/loopline/entry"
)

func (col *column) holdNumber(v entry.Value) (entry.Value, error) {
	if special, ok := notFinite(v); ok {
		switch {
		case col.kind == kindFloat && (col.postgres || !math.IsNaN(special)):
			return entry.Float(special), nil
		case col.kind == kindDecimal:
			return entry.Text(col.text(entry.Float(special))), nil
		}
		return v, fmt.Errorf("it cannot hold %s", v)
	}
	if !col.postgres && v.Kind() == entry.KindBool {
		v = entry.Int(col.param(v).(int64))
	}
	if col.kind == kindNumber && v.Kind() == entry.KindInt {
		return v, nil
	}
	v, err := col.convert(v)
	switch {
	case err != nil:
	case col.kind == kindInt && col.size < 64 && v.Int()>>(col.size-1) != 0 && v.Int()>>(col.size-1) != -1:
		err = fmt.Errorf("%s is out of range for an integer of %d bits", v, col.size)
	case col.kind == kindFloat && col.size == 32:
		// The server prints a real with the fewest digits that tell it from other reals.
		short, err := strconv.ParseFloat(strconv.FormatFloat(v.Float(), 'g', -1, 32), 64)
		if err != nil || math.IsInf(short, 0) || short == 0 && v.Float() != 0 {
			return v, fmt.Errorf("%s is out of range for a real", v)
		}
		return entry.Float(short), nil
	case col.kind == kindDecimal:
		return col.holdDecimal(v)
	case col.kind == kindNumber:
		return holdSQLiteNumber(v.String())
	}
	return v, err
}

// holdSQLiteNumber lets a float round a fraction, but not the digits before the point.
func holdSQLiteNumber(text string) (entry.Value, error) {
	const exactDigits = 15
	if whole, fraction, _ := strings.Cut(text, "."); strings.Trim(fraction, "0") == "" {
		text = whole
	}
	number, ok := sqliteNumber(text)
	if d := parseDecimal(text); !ok || len(d.digits)+d.exponent > exactDigits && d.key() != parseDecimal(number.String()).key() {
		return number, fmt.Errorf("%.60s is out of range for a number in SQLite; a text column keeps every digit", text)
	}
	return number, nil
}

func notFinite(v entry.Value) (float64, bool) {
	f := v.Float()
	if text := ""; v.Kind() == entry.KindText {
		if text = v.String(); oneOf(text, "NaN", "Infinity", "-Infinity", "+Inf", "-Inf") {
			f, _ = strconv.ParseFloat(text, 64)
		}
	}
	return f, math.IsNaN(f) || math.IsInf(f, 0)
}

// sqliteNumber returns the number that numeric affinity makes of a text.
func sqliteNumber(text string) (entry.Value, bool) {
	text = strings.TrimSpace(text)
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return entry.Int(n), true
	}
	f, err := strconv.ParseFloat(text, 64)
	switch {
	case err != nil || strings.Trim(text, "0123456789+-.eE") != "":
		return entry.Value{}, false
	case f == math.Trunc(f) && math.Abs(f) < 1<<63:
		return entry.Int(int64(f)), true
	}
	return entry.Float(f), true
}

// decimal is sign × digits × 10^exponent. Its digits have no zero at either end, so zero has none.
type decimal struct {
	sign, digits string
	exponent     int
}

// parseDecimal reads a number as JSON spells it.
func parseDecimal(text string) decimal {
	var d decimal
	if at := strings.IndexAny(text, "eE"); at >= 0 {
		// Out of range it gives the nearest bound, which is far beyond what any column holds.
		exponent, _ := strconv.ParseInt(text[at+1:], 10, 30)
		text, d.exponent = text[:at], int(exponent)
	}
	if rest, negative := strings.CutPrefix(text, "-"); negative {
		text, d.sign = rest, "-"
	}
	whole, fraction, _ := strings.Cut(text, ".")
	all := strings.TrimLeft(whole+fraction, "0")
	if d.digits = strings.TrimRight(all, "0"); d.digits == "" {
		return decimal{}
	}
	d.exponent += len(all) - len(d.digits) - len(fraction)
	return d
}

func (d decimal) key() string {
	if d.digits == "" {
		return "0"
	}
	return d.sign + d.digits + "e" + strconv.Itoa(d.exponent)
}

// holdDecimal rounds to the column's scale, with halves away from zero.
func (col *column) holdDecimal(v entry.Value) (entry.Value, error) {
	const mostWhole, mostFraction = 131072, 16383
	d := parseDecimal(v.String())
	if len(d.digits)+d.exponent > mostWhole || -d.exponent > mostFraction {
		return v, fmt.Errorf("%.60s is out of range for a numeric", v.String())
	}
	if !col.sized {
		return v, nil
	}
	// units counts in steps of the last digit that the column keeps.
	units := d.digits + strings.Repeat("0", max(0, d.exponent+col.scale))
	if keep := len(d.digits) + d.exponent + col.scale; keep < len(d.digits) {
		units = d.digits[:max(0, keep)]
		if keep >= 0 && d.digits[keep] >= '5' {
			n, _ := new(big.Int).SetString("0"+units, 10)
			units = n.Add(n, big.NewInt(1)).String()
		}
	}
	if units = strings.TrimLeft(units, "0"); len(units) > col.size {
		return v, fmt.Errorf("%.60s is out of range for numeric(%d,%d)", v.String(), col.size, col.scale)
	}
	if units == "" {
		d.sign = ""
	} else {
		units += strings.Repeat("0", max(0, -col.scale))
	}
	scale := max(0, col.scale)
	units = strings.Repeat("0", max(0, scale+1-len(units))) + units
	point := len(units) - scale
	return entry.Decimal(d.sign + strings.TrimSuffix(units[:point]+"."+units[point:], "."))
}
