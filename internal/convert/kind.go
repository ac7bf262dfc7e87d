package convert

import "github.com/loopline/loopline/entry"

// Kind returns the kind of the values that a conversion gives, or null for an unknown name.
func Kind(as string) entry.Kind {
	return map[string]entry.Kind{
		"text": entry.KindText, "int": entry.KindInt, "decimal": entry.KindDecimal, "float": entry.KindFloat,
		"bool": entry.KindBool, "date": entry.KindDate, "timestamp": entry.KindTime,
	}[as]
}
