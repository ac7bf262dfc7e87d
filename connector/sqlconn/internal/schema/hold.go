package schema

import (
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/loopline/loopline/entry"
)

// Refusal is the error for a value that a column cannot hold.
type Refusal struct {
	Column string
	Err    error
}

func (r Refusal) Error() string { return fmt.Sprintf("column %q: %v", r.Column, r.Err) }

func (r Refusal) Unwrap() error { return r.Err }

// HoldAll returns all of an attribute's values as the column would hold them: a list for an array, else one value.
func (col *Column) HoldAll(v entry.Value) (entry.Value, error) {
	switch {
	case col.Array:
		return col.holdArray(v)
	case col.Kind == KindJSON && (v.IsArray() || v.Len() > 1):
		return col.Hold(v)
	case v.Len() > 1:
		return v, Refusal{col.Name, fmt.Errorf("it holds one value, and the entry has %d; join them or pick one in the map", v.Len())}
	}
	return col.Hold(v.At(0))
}

// holdArray keeps the nulls and the emptiness of what came as an array. Several values have neither.
func (col *Column) holdArray(v entry.Value) (entry.Value, error) {
	items := make([]entry.Value, 0, v.Len())
	for item := range v.Values() {
		held, err := col.Hold(item)
		if err != nil {
			return v, err
		}
		if v.IsArray() || !held.IsNull() {
			items = append(items, held)
		}
	}
	if len(items) == 0 && !v.IsArray() && !col.NotNull {
		return entry.Value{}, nil
	}
	return entry.Array(items...), nil
}

// Hold returns one value as the column would hold it. A list is a row of an array with several dimensions.
func (col *Column) Hold(v entry.Value) (entry.Value, error) {
	switch {
	case v.Kind() == entry.KindNull:
		return entry.Value{}, nil
	case v.Kind() == entry.KindList && col.Kind != KindJSON:
		return col.HoldAll(v)
	}
	held, err := col.Codec.Coerce(col, v)
	if err != nil {
		return v, Refusal{col.Name, err}
	}
	return held, nil
}

// CheckText reports text that a server cannot store.
func CheckText(text string) error {
	// Most values are short and plain, and one pass costs less than two calls.
	for text != "" && text[0] != 0 && text[0] < utf8.RuneSelf {
		text = text[1:]
	}
	switch {
	case text == "":
	case strings.IndexByte(text, 0) >= 0:
		return errors.New("the text has a NUL character, which PostgreSQL cannot store")
	case !utf8.ValidString(text):
		return errors.New("the text is not valid UTF-8")
	}
	return nil
}

func coerceUUID(v entry.Value) (entry.Value, error) {
	const size = 16
	raw := v.Bytes()
	if v.Kind() != entry.KindBytes {
		var err error
		if raw, err = hex.DecodeString(strings.ReplaceAll(strings.Trim(v.String(), "{} "), "-", "")); err != nil {
			raw = nil
		}
	}
	if len(raw) != size {
		return v, fmt.Errorf("%.60q is not a UUID", v.String())
	}
	digits := hex.EncodeToString(raw)
	return entry.Text(digits[:8] + "-" + digits[8:12] + "-" + digits[12:16] + "-" + digits[16:20] + "-" + digits[20:]), nil
}

// ComparesExactly reports whether Key tells equal values apart just as the server does.
func (col *Column) ComparesExactly() bool {
	return !col.Array && !col.Collated && col.Kind != KindOther && col.Kind != KindCaseless && col.Kind != KindJSON
}

// RoundTrips reports whether a held value reads back spelt just as it was written.
func (col *Column) RoundTrips() bool {
	return col.ComparesExactly() && (col.Kind != KindDecimal || col.Sized)
}
