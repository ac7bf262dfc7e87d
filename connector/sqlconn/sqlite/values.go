package sqlite

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/loopline/loopline/connector/sqlconn/internal/decimal"
	"github.com/loopline/loopline/connector/sqlconn/internal/schema"
	"github.com/loopline/loopline/connector/sqlconn/internal/timetext"
	"github.com/loopline/loopline/entry"
)

// codec follows SQLite's rules of affinity.
type codec struct{}

func (codec) Coerce(col *schema.Column, v entry.Value) (entry.Value, error) {
	switch {
	case col.Kind == schema.KindText && v.Kind() == entry.KindBytes:
		return v, nil
	case col.Kind == schema.KindText:
		return entry.Text(v.String()), nil
	case col.Kind == schema.KindAny || col.Kind == schema.KindLoose:
		return coerceUntyped(col, v)
	case col.IsBlank(v):
		return entry.Value{}, nil
	}
	switch col.Kind {
	case schema.KindFloat, schema.KindNumber, schema.KindDigits:
		return coerceNumber(col, v)
	case schema.KindDate, schema.KindTime:
		// SQLite's users also keep times as Unix seconds and Julian days.
		if v.Kind() == entry.KindInt || v.Kind() == entry.KindFloat {
			return v, nil
		}
	}
	return col.CoerceStandard(v)
}

func coerceNumber(col *schema.Column, v entry.Value) (entry.Value, error) {
	if special, ok := schema.NotFinite(v); ok && col.Kind == schema.KindFloat && !math.IsNaN(special) {
		return entry.Float(special), nil
	}
	if v.Kind() == entry.KindBool {
		v = entry.Int(col.Param(v).(int64))
	}
	if col.Kind == schema.KindNumber && v.Kind() == entry.KindInt {
		return v, nil
	}
	v, err := col.CoerceStandard(v)
	if err == nil && col.Kind == schema.KindNumber {
		return coerceSQLiteNumber(v.String())
	}
	return v, err
}

// coerceSQLiteNumber lets a float round a fraction, but not the digits before the point.
func coerceSQLiteNumber(text string) (entry.Value, error) {
	const exactDigits = 15
	if whole, fraction, _ := strings.Cut(text, "."); strings.Trim(fraction, "0") == "" {
		text = whole
	}
	number, ok := sqliteNumber(text)
	if d := decimal.Parse(text); !ok || d.Whole() > exactDigits && d != decimal.Parse(number.String()) {
		return number, fmt.Errorf("%.60s is out of range for a number in SQLite; a text column keeps every digit", text)
	}
	return number, nil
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

// coerceUntyped follows SQLite for a column whose type says nothing that Loopline could check.
func coerceUntyped(col *schema.Column, v entry.Value) (entry.Value, error) {
	switch v.Kind() {
	case entry.KindInt, entry.KindBytes:
		return v, nil
	case entry.KindBool:
		return entry.Int(col.Param(v).(int64)), nil
	case entry.KindFloat:
		if col.Kind == schema.KindAny && !math.IsNaN(v.Float()) {
			return v, nil
		}
	}
	if number, ok := sqliteNumber(v.String()); ok && col.Kind == schema.KindLoose {
		if v.Kind() != entry.KindText {
			return coerceSQLiteNumber(v.String())
		}
		if number.String() != v.String() {
			return v, fmt.Errorf("SQLite would keep the text %.60q as the number %s; declare the column TEXT, or give the map item an as", v.String(), number)
		}
		return number, nil
	}
	return entry.Text(v.String()), nil
}

func (codec) Decode(col *schema.Column, raw any) entry.Value { return col.DecodeStandard(raw) }

func (codec) Param(col *schema.Column, v entry.Value) any {
	switch v.Kind() {
	case entry.KindInt:
		return v.Int()
	case entry.KindFloat:
		return v.Float()
	case entry.KindBool:
		if v.Bool() {
			return int64(1)
		}
		return int64(0)
	case entry.KindBytes:
		return append([]byte{}, v.Bytes()...)
	case entry.KindTime:
		if col.Kind == schema.KindTime {
			return timetext.Canonical(v.Time())
		}
	}
	return v.String()
}

// Spell gives nothing, since SQLite may keep one value in several spellings.
func (codec) Spell(*schema.Column, entry.Value, any) (string, bool) { return "", false }

func (codec) Key(col *schema.Column, v entry.Value) string {
	if col.Rank == rankTime && (v.Kind() == entry.KindInt || v.Kind() == entry.KindFloat) {
		if t, ok := timetext.FromNumber(v.Float()); ok {
			return t.Format(time.RFC3339Nano)
		}
		return v.String()
	}
	return col.KeyStandard(v)
}

func (codec) Comparable(_ *schema.Column, operand string) (string, string) { return operand, "" }
