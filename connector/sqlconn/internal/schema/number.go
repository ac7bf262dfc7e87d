package schema

import (
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/loopline/loopline/connector/sqlconn/internal/decimal"
	"github.com/loopline/loopline/entry"
)

func (col *Column) coerceNumber(v entry.Value) (entry.Value, error) {
	if _, ok := NotFinite(v); ok {
		return v, fmt.Errorf("it cannot hold %s", v)
	}
	if err := col.marks.Check(v); err != nil {
		return v, err
	}
	v, err := col.Convert(v)
	switch {
	case err != nil:
	case col.Kind == KindInt && col.Size < 64 && v.Int()>>(col.Size-1) != 0 && v.Int()>>(col.Size-1) != -1:
		err = fmt.Errorf("%s is out of range for an integer of %d bits", v, col.Size)
	case col.Kind == KindFloat && col.Size == 32:
		// The server prints a real with the fewest digits that tell it from other reals.
		short, err := strconv.ParseFloat(strconv.FormatFloat(v.Float(), 'g', -1, 32), 64)
		if err != nil || math.IsInf(short, 0) || short == 0 && v.Float() != 0 {
			return v, fmt.Errorf("%s is out of range for a real", v)
		}
		return entry.Float(short), nil
	case col.Kind == KindDecimal || col.Kind == KindMoney || col.Kind == KindDigits:
		return col.coerceDecimal(v)
	}
	return v, err
}

// NotFinite returns an infinity or NaN, which may be given as text.
func NotFinite(v entry.Value) (float64, bool) {
	var f float64
	if v.Kind() == entry.KindFloat {
		f = v.Float()
	}
	if v.Kind() == entry.KindText {
		text := v.String()
		if slices.Contains([]string{"NaN", "Infinity", "-Infinity", "+Inf", "-Inf"}, text) {
			f, _ = strconv.ParseFloat(text, 64)
		}
	}
	return f, math.IsNaN(f) || math.IsInf(f, 0)
}

func (col *Column) coerceDecimal(v entry.Value) (entry.Value, error) {
	const mostWhole, mostFraction = 131072, 16383
	d := decimal.Parse(v.String())
	switch {
	case d.Whole() > mostWhole || -d.Exponent > mostFraction:
		return v, fmt.Errorf("%.60s is out of range for a numeric", v.String())
	case col.Sized:
		return col.RoundDecimal(d)
	case col.Kind == KindDigits && strings.ContainsAny(v.String(), "eE"):
		return entry.Decimal(d.Plain()) // a link finds it by its first digits
	}
	return v, nil
}

// RoundDecimal rounds to the column's scale, with halves away from zero.
func (col *Column) RoundDecimal(d decimal.Number) (entry.Value, error) {
	// units counts in steps of the last digit that the column keeps.
	units := d.Digits + strings.Repeat("0", max(0, d.Exponent+col.Scale))
	if keep := d.Whole() + col.Scale; keep < len(d.Digits) {
		units = d.Digits[:max(0, keep)]
		if keep >= 0 && d.Digits[keep] >= '5' {
			n, _ := new(big.Int).SetString("0"+units, 10)
			units = n.Add(n, big.NewInt(1)).String()
		}
	}
	units = strings.TrimLeft(units, "0")
	if len(units) > col.Size {
		return entry.Value{}, fmt.Errorf("%.60s is out of range for numeric(%d,%d)", d.Plain(), col.Size, col.Scale)
	}
	if units == "" {
		d.Sign = ""
	} else {
		units += strings.Repeat("0", max(0, -col.Scale))
	}
	scale := max(0, col.Scale)
	units = strings.Repeat("0", max(0, scale+1-len(units))) + units
	point := len(units) - scale
	return entry.Decimal(d.Sign + strings.TrimSuffix(units[:point]+"."+units[point:], "."))
}
