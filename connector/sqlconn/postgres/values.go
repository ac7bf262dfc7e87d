package postgres

import (
	"encoding/hex"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/loopline/loopline/connector/sqlconn/internal/dialect"
	"github.com/loopline/loopline/connector/sqlconn/internal/schema"
	"github.com/loopline/loopline/entry"
)

// codec carries all values as text.
type codec struct{}

func (codec) Coerce(col *schema.Column, v entry.Value) (entry.Value, error) {
	switch col.Kind {
	case schema.KindText, schema.KindPadded, schema.KindCaseless:
		return coerceText(col, v)
	}
	if col.IsBlank(v) {
		return entry.Value{}, nil
	}
	switch col.Kind {
	case schema.KindFloat, schema.KindDecimal:
		if special, ok := schema.NotFinite(v); ok && col.Kind == schema.KindFloat {
			return entry.Float(special), nil
		} else if ok {
			return entry.Text(spell(col, entry.Float(special))), nil
		}
	case schema.KindDate, schema.KindTime:
		return coerceTime(col, v)
	case schema.KindOther:
		if col.Bounds != nil {
			return coerceRanges(col, v.String())
		}
	}
	return col.CoerceStandard(v)
}

func coerceText(col *schema.Column, v entry.Value) (entry.Value, error) {
	text := v.String()
	if col.Kind == schema.KindPadded {
		text = strings.TrimRight(text, " ")
	}
	if col.Sized && len(text) > col.Size {
		// The server drops spaces that do not fit, and refuses anything else.
		if excess := utf8.RuneCountInString(text) - col.Size; excess > len(text)-len(strings.TrimRight(text, " ")) {
			return v, fmt.Errorf("the value is too long: it has %d characters, and %d fit", col.Size+excess, col.Size)
		} else if excess > 0 {
			text = text[:len(text)-excess]
		}
	}
	return entry.Text(text), schema.CheckText(text)
}

func coerceTime(col *schema.Column, v entry.Value) (entry.Value, error) {
	if v.Kind() == entry.KindText && dialect.OneOf(v.String(), "infinity", "-infinity") {
		return v, nil
	}
	v, err := col.CoerceStandard(v)
	if err != nil || v.Kind() != entry.KindTime {
		return v, err
	}
	instant := v.Time().Round(time.Microsecond)
	if col.Sized {
		instant = instant.Round(time.Second / time.Duration(math.Pow10(col.Scale)))
	}
	return entry.Time(instant), nil
}

func (codec) Decode(col *schema.Column, raw any) entry.Value {
	switch raw := raw.(type) {
	case []byte:
		if col.Array {
			return decodeArray(col, string(raw))
		} else if col.Kind != schema.KindBytes {
			return decodeText(col, string(raw))
		}
	case time.Time:
		if col.Kind == schema.KindOther {
			return decodeClock(col, raw)
		}
	}
	return col.DecodeStandard(raw)
}

func decodeText(col *schema.Column, text string) entry.Value {
	if col.Kind == schema.KindMoney {
		return decodeMoney(col, text)
	}
	return col.DecodeText(text)
}

// decodeClock reads a time of day, which the driver gives as an instant on the first day of year 0, and 24:00 on the second.
func decodeClock(col *schema.Column, raw time.Time) entry.Value {
	clock := raw.Format("15:04:05.999999")
	if raw.Day() > 1 {
		clock = "24:00:00"
	}
	if strings.Contains(col.Cast, "timetz") {
		clock += strings.TrimSuffix(raw.Format("-07:00"), ":00")
	}
	return entry.Text(clock)
}

func (codec) Param(col *schema.Column, v entry.Value) any { return spell(col, v) }

func (codec) Spell(col *schema.Column, v entry.Value, _ any) (string, bool) {
	return spell(col, v), true
}

func (codec) Key(col *schema.Column, v entry.Value) string {
	if v.Kind() != entry.KindList || col.Kind == schema.KindJSON {
		return col.KeyStandard(v)
	}
	var keys arrayWriter
	for item := range v.Values() {
		if item.Kind() == entry.KindNull {
			keys.addBare("NULL")
		} else {
			keys.add(col.Key(item))
		}
	}
	return keys.String()
}

func (codec) Comparable(col *schema.Column, operand string) (string, string) {
	switch {
	case col.IsDocument():
		return operand + "::jsonb", "jsonb"
	case col.Cast == "":
		return operand + "::text", "text"
	}
	return operand, col.Cast
}

// spell writes a held value as the server reads it.
func spell(col *schema.Column, v entry.Value) string {
	switch v.Kind() {
	case entry.KindDecimal:
		if col.Kind == schema.KindMoney {
			return strings.Replace(v.String(), ".", col.Mark, 1)
		}
	case entry.KindList:
		if col.IsDocument() {
			break
		}
		var array arrayWriter
		for item := range v.Values() {
			if item.Kind() == entry.KindList {
				array.addBare(spell(col, item))
			} else {
				array.addValue(col, item)
			}
		}
		return array.String()
	case entry.KindBytes:
		return `\x` + hex.EncodeToString(v.Bytes())
	case entry.KindFloat:
		if math.IsInf(v.Float(), 0) {
			return strings.TrimPrefix(v.String(), "+") + "inity"
		}
		return strconv.FormatFloat(v.Float(), 'g', -1, 64)
	case entry.KindDate, entry.KindTime:
		t, layout := v.Time().UTC(), "-01-02"
		if v.Kind() == entry.KindTime {
			layout += " 15:04:05.999999+00"
		}
		if t.Year() < 1 {
			return fmt.Sprintf("%04d%s BC", 1-t.Year(), t.Format(layout))
		}
		return t.Format("2006" + layout)
	}
	return v.String()
}
