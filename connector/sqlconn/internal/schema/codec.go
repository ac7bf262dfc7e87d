package schema

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/loopline/loopline/connector/sqlconn/internal/decimal"
	"github.com/loopline/loopline/connector/sqlconn/internal/timetext"
	"github.com/loopline/loopline/entry"
)

// Codec is how one database holds, sends and compares values. A cell is a value as its driver gives or takes it.
type Codec interface {
	// Coerce returns one value, which is not null, as the column would hold it.
	Coerce(col *Column, v entry.Value) (entry.Value, error)
	// Decode turns a cell into a value, and Param a held value that is not null into a cell.
	Decode(col *Column, cell any) entry.Value
	Param(col *Column, v entry.Value) any
	// Spell returns the text that finds a value again, or false if only its cell does.
	Spell(col *Column, v entry.Value, cell any) (string, bool)
	Key(col *Column, v entry.Value) string
	Comparable(col *Column, operand string) (form, cast string)
}

// Decode turns what the driver read into a value.
func (col *Column) Decode(cell any) entry.Value { return col.Codec.Decode(col, cell) }

// Param returns a held value, or all of an array's, for the driver to bind.
func (col *Column) Param(v entry.Value) any {
	if v.Kind() == entry.KindNull {
		return col.NullCell
	}
	return col.Codec.Param(col, v)
}

// Key returns the same text for held values that the column takes as equal.
func (col *Column) Key(v entry.Value) string { return col.Codec.Key(col, v) }

// Comparable returns an operand of the column's type in a form that has equality, and the cast for what it is compared with.
func (col *Column) Comparable(operand string) (form, cast string) {
	return col.Codec.Comparable(col, operand)
}

// CoerceStandard is the part of [Codec.Coerce] that databases have in common.
func (col *Column) CoerceStandard(v entry.Value) (entry.Value, error) {
	switch col.Kind {
	case KindInt, KindDecimal, KindMoney, KindFloat, KindNumber, KindDigits:
		return col.coerceNumber(v)
	case KindBool, KindDate, KindTime:
		v, err := col.Convert(v)
		if err == nil && v.Kind() == entry.KindTime {
			v = entry.Time(v.Time().UTC())
		}
		return v, err
	case KindBytes:
		if v.Kind() == entry.KindBytes {
			return v, nil
		}
		return entry.Bytes([]byte(v.String())), nil
	case KindJSON:
		return coerceJSON(v)
	case KindUUID:
		return coerceUUID(v)
	case KindEnum:
		if !slices.Contains(col.Labels, v.String()) {
			return v, fmt.Errorf("%.60q is not one of %s", v.String(), strings.Join(col.Labels, ", "))
		}
	}
	return entry.Text(v.String()), CheckText(v.String())
}

// IsBlank reports whether a column that is not for text takes the value for none.
func (col *Column) IsBlank(v entry.Value) bool {
	return v.Kind() == entry.KindText && (v.IsEmpty() || col.Kind != KindBytes && strings.TrimSpace(v.String()) == "")
}

// DecodeStandard is the part of [Codec.Decode] that databases have in common.
func (col *Column) DecodeStandard(cell any) entry.Value {
	switch cell := cell.(type) {
	case string:
		return col.DecodeText(cell)
	case int64:
		if col.Kind == KindBool && cell>>1 == 0 {
			return entry.Bool(cell == 1)
		}
		return entry.Int(cell)
	case float64:
		return entry.Float(cell)
	case bool:
		return entry.Bool(cell)
	case []byte:
		return entry.Bytes(cell)
	case time.Time:
		if col.Kind == KindDate {
			return entry.Date(cell)
		}
		return entry.Time(cell.UTC())
	}
	return entry.Value{}
}

// DecodeText reads a value of the column from its text.
func (col *Column) DecodeText(text string) entry.Value {
	switch col.Kind {
	case KindPadded:
		text = strings.TrimRight(text, " ")
	case KindDecimal, KindDigits:
		if number, err := entry.Decimal(text); err == nil {
			return number
		}
	case KindJSON:
		if col.IsDocument() {
			return decodeJSON(text)
		}
	case KindDate, KindTime:
		if t, ok := timetext.Parse(text); ok && len(text) == len(time.DateOnly) {
			return entry.Date(t)
		} else if ok {
			return entry.Time(t)
		}
	}
	return entry.Text(text)
}

// KeyStandard is the part of [Codec.Key] that databases have in common.
func (col *Column) KeyStandard(v entry.Value) string {
	switch {
	case col.Kind == KindJSON:
		return jsonKey(v)
	case v.Kind() == entry.KindTime || v.Kind() == entry.KindDate:
		return v.Time().UTC().Format(time.RFC3339Nano)
	case v.Kind() == entry.KindFloat && v.Float() == 0:
		return "0"
	case col.Kind == KindCaseless:
		return strings.ToLower(v.String())
	case (col.Kind == KindDecimal || col.Kind == KindDigits) && v.Kind() == entry.KindDecimal:
		return decimal.Parse(v.String()).Key()
	}
	return v.String()
}
