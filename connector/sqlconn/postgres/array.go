package postgres

import (
	"encoding/hex"
	"strconv"
	"strings"

	"github.com/loopline/loopline/connector/sqlconn/internal/schema"
	"github.com/loopline/loopline/entry"
)

// arrayWriter builds a PostgreSQL array literal.
type arrayWriter struct{ out []byte }

func (a *arrayWriter) addBare(text string) { a.out = append(append(a.out, ','), text...) }

func (a *arrayWriter) add(text string) {
	a.out = append(a.out, ',', '"')
	for i := range len(text) {
		if text[i] == '"' || text[i] == '\\' {
			a.out = append(a.out, '\\')
		}
		a.out = append(a.out, text[i])
	}
	a.out = append(a.out, '"')
}

// addValue adds a held value, which may be null, as one text.
func (a *arrayWriter) addValue(col *schema.Column, v entry.Value) {
	if v.Kind() == entry.KindNull {
		a.addBare("NULL")
	} else {
		a.add(spell(col, v))
	}
}

func (a *arrayWriter) String() string { return "{" + string(a.out[min(1, len(a.out)):]) + "}" }

// decodeArray reads an array as the server prints it.
func decodeArray(col *schema.Column, text string) entry.Value {
	_, rest, _ := strings.Cut(text, "{") // bounds such as [0:2]= may come first
	list, _ := decodeElements(col, rest)
	return list
}

func decodeElements(col *schema.Column, text string) (list entry.Value, rest string) {
	var items []entry.Value
	for text != "" && text[0] != '}' {
		switch text[0] {
		case ',':
			text = text[1:]
		case '{':
			list, text = decodeElements(col, text[1:])
			items = append(items, list)
		case '"':
			var element []byte
			i := 1
			for ; i < len(text)-1 && text[i] != '"'; i++ {
				if text[i] == '\\' {
					i++
				}
				element = append(element, text[i])
			}
			items = append(items, decodeElement(col, string(element)))
			text = text[min(i+1, len(text)):]
		default:
			end := strings.IndexAny(text, ",}")
			if end < 0 {
				end = len(text)
			}
			if text[:end] == "NULL" {
				items = append(items, entry.Value{})
			} else {
				items = append(items, decodeElement(col, text[:end]))
			}
			text = text[end:]
		}
	}
	return entry.Array(items...), strings.TrimPrefix(text, "}")
}

func decodeElement(col *schema.Column, text string) entry.Value {
	switch col.Kind {
	case schema.KindInt:
		if n, err := strconv.ParseInt(text, 10, 64); err == nil {
			return entry.Int(n)
		}
	case schema.KindFloat:
		if f, err := strconv.ParseFloat(text, 64); err == nil {
			return entry.Float(f)
		}
	case schema.KindBool:
		return entry.Bool(text == "t")
	case schema.KindBytes:
		if data, err := hex.DecodeString(strings.TrimPrefix(text, `\x`)); err == nil {
			return entry.Bytes(data)
		}
	}
	return decodeText(col, text)
}
