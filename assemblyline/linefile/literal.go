package linefile

import (
	"encoding/base64"
	"strconv"
	"strings"
	"time"

	"github.com/loopline/loopline/entry"
)

func (l *loader) literal() form[entry.Value] {
	return form[entry.Value]{shape{label: "literal", schema: object{}}, func(n *node) entry.Value { return l.valueOf(n, l.exact) }}
}

// valueOf returns a tree of YAML as a value, whose single values come from leaf.
func (l *loader) valueOf(n *node, leaf func(*node) entry.Value) entry.Value {
	switch {
	case n.isList():
		values := make([]entry.Value, len(n.items))
		for i, item := range n.items {
			values[i] = l.valueOf(item, leaf)
			n.rejected = n.rejected || item.rejected
		}
		return entry.List(values...)
	case n.isMap():
		nested := entry.New()
		for _, item := range n.items {
			if _, twice := nested.Lookup(item.name()); twice {
				l.fault(item.key, "%q is given twice, as names ignore letter case", item.name())
			}
			nested.Set(item.name(), l.valueOf(item, leaf))
			n.rejected = n.rejected || item.rejected
		}
		return entry.Nested(nested)
	case n.isNull():
		return entry.Value{}
	default:
		return leaf(n)
	}
}

// exact returns a single value as the type that YAML gives it, if that type spells it the same way. So 007 stays text.
func (l *loader) exact(n *node) entry.Value {
	switch n.tag {
	case "!!bool":
		return entry.Bool(strings.EqualFold(n.text, "true"))
	case "!!int", "!!float":
		if value, ok := number(n.text); ok {
			return value
		}
	case "!!timestamp":
		if value, ok := moment(n.text); ok && value.String() == n.text {
			return value
		}
	case "!!binary":
		data, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(n.text), ""))
		if err != nil {
			l.reject(n, "a !!binary value must be base64")
		}
		return entry.Bytes(data)
	}
	return entry.Text(n.text)
}

func number(text string) (entry.Value, bool) {
	if n, err := strconv.ParseInt(text, 10, 64); err == nil && strconv.FormatInt(n, 10) == text {
		return entry.Int(n), true
	}
	value, err := entry.Decimal(text)
	return value, err == nil
}

func moment(text string) (entry.Value, bool) {
	if day, err := time.Parse(time.DateOnly, text); err == nil {
		return entry.Date(day), true
	}
	instant, err := time.Parse(time.RFC3339Nano, text)
	return entry.Time(instant), err == nil
}
