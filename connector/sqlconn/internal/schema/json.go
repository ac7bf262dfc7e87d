package schema

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/loopline/loopline/connector/sqlconn/internal/decimal"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/internal/jsonvalue"
)

// IsDocument reports whether the column holds one JSON value, which may be an array.
func (col *Column) IsDocument() bool { return col.Kind == KindJSON && !col.Array }

// decodeJSON reads an object or an array. Any other value stays JSON text, since text is written to the column as JSON.
func decodeJSON(text string) entry.Value {
	if start := strings.TrimSpace(text); strings.HasPrefix(start, "{") || strings.HasPrefix(start, "[") {
		if value, err := jsonvalue.Parse(text); err == nil {
			return value
		}
	}
	return entry.Text(text)
}

// coerceJSON returns JSON text.
func coerceJSON(v entry.Value) (entry.Value, error) {
	if v.Kind() != entry.KindText {
		v = entry.Text(string(v.AppendJSON(nil)))
	} else if !jsontext.Value(v.Bytes()).IsValid(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)) {
		return v, fmt.Errorf("%.60q is not JSON; JSON.stringify in the map makes it so", v.String())
	}
	return v, CheckText(v.String())
}

// jsonKey ignores spacing, the order of keys and the spelling of numbers, as jsonb does. It takes JSON text, or a document
// that was read.
func jsonKey(v entry.Value) string {
	if v.Kind() != entry.KindNested && !v.IsArray() {
		text := v.String()
		var err error
		if v, err = jsonvalue.Parse(text); err != nil {
			return strconv.Quote(text)
		}
	}
	var space [512]byte
	return string(append(appendKey(space[:0], v), '\n'))
}

func appendKey(out []byte, v entry.Value) []byte {
	switch kind := v.Kind(); {
	case kind == entry.KindNested:
		return appendObjectKey(out, v.Entry())
	case v.IsArray():
		out = append(out, '[')
		for i := range v.Len() {
			if i > 0 {
				out = append(out, ',')
			}
			out = appendKey(out, v.At(i))
		}
		return append(out, ']')
	case kind == entry.KindList: // of a name that is repeated, the last value counts
		return appendKey(out, v.At(v.Len()-1))
	case kind == entry.KindInt || kind == entry.KindDecimal || kind == entry.KindFloat:
		return append(out, decimal.Parse(v.String()).Key()...)
	case kind == entry.KindText:
		return appendTextKey(out, v.String())
	}
	return v.AppendJSON(out)
}

func appendObjectKey(out []byte, object *entry.Entry) []byte {
	names := object.Names()
	slices.Sort(names)
	out = append(out, '{')
	for i, name := range names {
		if i > 0 {
			out = append(out, ',')
		}
		out = appendKey(append(appendTextKey(out, name), ':'), object.Get(name))
	}
	return append(out, '}')
}

// appendTextKey spells a text as encoding/json does, without its cost where nothing needs an escape.
func appendTextKey(out []byte, text string) []byte {
	if !strings.ContainsFunc(text, func(r rune) bool {
		return r < ' ' || r == '"' || r == '\\' || r == '<' || r == '>' || r == '&' || r == '\u2028' || r == '\u2029'
	}) {
		return append(append(append(out, '"'), text...), '"')
	}
	quoted, _ := json.Marshal(text)
	return append(out, quoted...)
}
