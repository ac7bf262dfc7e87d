package entry

import (
	"math"
	"strconv"
	"strings"
	"unicode/utf8"
)

// MarshalJSON writes the entry as [Value.AppendJSON] does.
func (e *Entry) MarshalJSON() ([]byte, error) { return Nested(e).AppendJSON(nil), nil }

// MarshalJSON writes the value as [Value.AppendJSON] does.
func (v Value) MarshalJSON() ([]byte, error) { return v.AppendJSON(nil), nil }

// AppendJSON appends v as compact JSON. A list is an array, and an entry an object without its null
// attributes, other than a [JSONNull]. Numbers stay exact; what JSON has no type for is written as [Value.String] gives it.
func (v Value) AppendJSON(out []byte) []byte { return v.appendJSON(out, false) }

// AppendJSONWithNulls is [Value.AppendJSON] that leaves out no null attribute.
func (v Value) AppendJSONWithNulls(out []byte) []byte { return v.appendJSON(out, true) }

func (v Value) appendJSON(out []byte, nulls bool) []byte {
	switch v.kind {
	case KindNull:
		return append(out, "null"...)
	case KindInt:
		return strconv.AppendInt(out, v.Int(), 10)
	case KindDecimal, KindBool:
		return append(out, v.String()...)
	case KindFloat:
		if f := v.Float(); !math.IsNaN(f) && !math.IsInf(f, 0) {
			return append(out, v.String()...)
		}
	case KindList:
		out = append(out, '[')
		for i, item := range v.list() {
			if i > 0 {
				out = append(out, ',')
			}
			out = item.appendJSON(out, nulls)
		}
		return append(out, ']')
	case KindNested:
		out = append(out, '{')
		start := len(out)
		for name, value := range v.Entry().All() {
			if value.kind == KindNull && !value.IsJSONNull() && !nulls {
				continue
			}
			if len(out) > start {
				out = append(out, ',')
			}
			out = value.appendJSON(append(appendQuoted(out, name), ':'), nulls)
		}
		return append(out, '}')
	}
	return appendQuoted(out, v.String())
}

// appendQuoted escapes only what JSON requires; encoding/json would also escape U+2028 and U+2029.
func appendQuoted(out []byte, s string) []byte {
	const (
		hex     = "0123456789abcdef"
		special = "\"\\\n\r\t"
		escaped = `"\nrt`
	)
	plain := 0
	for plain < len(s) && s[plain]-' ' < utf8.RuneSelf-' ' && s[plain] != '"' && s[plain] != '\\' {
		plain++
	}
	out, s = append(append(out, '"'), s[:plain]...), s[plain:]
	if s != "" && !utf8.ValidString(s) {
		s = strings.ToValidUTF8(s, string(utf8.RuneError))
	}
	for i := range len(s) {
		c := s[i]
		if c >= ' ' && c != '"' && c != '\\' {
			out = append(out, c)
		} else if at := strings.IndexByte(special, c); at >= 0 {
			out = append(out, '\\', escaped[at])
		} else {
			out = append(out, '\\', 'u', '0', '0', hex[c>>4], hex[c&0xf])
		}
	}
	return append(out, '"')
}
