package discover

import (
	"slices"
	"strings"

	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/internal/convert"
)

const mostExamples = 3

// Attribute is what was seen of one attribute.
type Attribute struct {
	Name string
	// Filled counts the entries in which it has a value.
	Filled   int
	Examples []entry.Value

	kinds   []string
	several bool
	// readings are the types that all its text so far converts to.
	readings []reading
}

type reading struct {
	as      string
	convert func(entry.Value) (entry.Value, error)
}

func newAttribute(name string) *Attribute {
	a := &Attribute{Name: name}
	for _, as := range []string{"int", "decimal", "bool", "date", "timestamp"} {
		if conversion, err := convert.New(as, "", ""); err == nil {
			a.readings = append(a.readings, reading{as, conversion})
		}
	}
	return a
}

func (a *Attribute) see(values entry.Value) {
	if values.IsEmpty() {
		return
	}
	a.Filled++
	a.several = a.several || values.Len() > 1
	for value := range values.Values() {
		if kind := value.Kind().String(); !value.IsNull() && !slices.Contains(a.kinds, kind) {
			a.kinds = append(a.kinds, kind)
		}
		if len(a.Examples) < mostExamples && !slices.ContainsFunc(a.Examples, value.Equal) {
			a.Examples = append(a.Examples, value.Clone())
		}
		a.readings = slices.DeleteFunc(a.readings, func(r reading) bool { return !r.fits(value) })
	}
}

// fits reports whether text converts and loses nothing by it, as 007 and +1555 would.
func (r reading) fits(value entry.Value) bool {
	if value.Kind() != entry.KindText {
		return false
	}
	converted, err := r.convert(value)
	switch text := value.String(); {
	case err != nil:
		return false
	case converted.IsNull():
		return true
	case r.as == "date":
		return !strings.Contains(text, ":") && strings.ContainsAny(text, "-/. ")
	case r.as == "timestamp":
		return strings.Contains(text, ":")
	default:
		return strings.EqualFold(converted.String(), text)
	}
}

// as returns the type that all the attribute's text reads as, if there is one.
func (a *Attribute) as() string {
	if a.Filled == 0 || len(a.readings) == 0 {
		return ""
	}
	return a.readings[0].as
}

// Type describes the values: "text", "text (date)" for text that reads as dates, or "list of text".
func (a *Attribute) Type() string {
	description := strings.Join(a.kinds, " or ")
	if description == "" {
		return "unknown"
	}
	if as := a.as(); as != "" {
		description += " (" + as + ")"
	}
	if a.several {
		return "list of " + description
	}
	return description
}
