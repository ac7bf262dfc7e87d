package linetest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/loopline/loopline/entry"
)

// write is one change that a case expects, or that a step made.
type write struct {
	verb string
	// values are what is added, changed or sent.
	values *entry.Entry
	// target is the entry that a modify or a delete applies to. A case gives enough of it to tell which.
	target *entry.Entry
}

// String returns the write as a case would state it.
func (w write) String() string {
	switch {
	case w.verb == "delete":
		return "delete: " + shown(entry.Nested(w.target))
	case w.target != nil:
		return w.verb + ": " + shown(entry.Nested(w.values)) + ", where: " + shown(entry.Nested(w.target))
	default:
		return w.verb + ": " + shown(entry.Nested(w.values))
	}
}

// shown returns a value as YAML on one line.
func shown(value entry.Value) string {
	var parts []string
	switch value.Kind() {
	case entry.KindNested:
		for name, inner := range value.Entry().All() {
			if strings.ContainsAny(name, `:,{}[]#'"`) {
				name = shown(entry.Text(name))
			}
			parts = append(parts, name+": "+shown(inner))
		}
		return "{" + strings.Join(parts, ", ") + "}"
	case entry.KindList:
		for item := range value.Values() {
			parts = append(parts, shown(item))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case entry.KindBytes:
		return "!!binary " + string(value.AppendJSON(nil))
	default:
		return string(value.AppendJSON(nil))
	}
}

// same compares values as text, so that a case need not care whether a source would give 7 or "7".
func same(want, got entry.Value) bool {
	if want.Kind() == entry.KindText && want.String() == anyValue {
		return !got.IsNull()
	}
	if want.Len() != got.Len() {
		return false
	}
	for i := range want.Len() {
		var equal bool
		switch w, g := want.At(i), got.At(i); {
		case w.Kind() == entry.KindNested && g.Kind() == entry.KindNested:
			equal = differences(w.Entry(), g.Entry(), true) == nil
		case w.Kind() == entry.KindList || g.Kind() == entry.KindList:
			equal = w.Kind() == g.Kind() && same(w, g)
		default:
			equal = w.String() == g.String()
		}
		if !equal {
			return false
		}
	}
	return true
}

// differences lists the attributes of want that got lacks or has otherwise and, if whole, those that only got has.
func differences(want, got *entry.Entry, whole bool) (found []string) {
	for name, value := range want.All() {
		if !same(value, got.Get(name)) {
			found = append(found, fmt.Sprintf("%s: want %s, got %s", name, shown(value), shown(got.Get(name))))
		}
	}
	for name, value := range got.All() {
		if _, stated := want.Lookup(name); whole && !stated && !value.IsNull() {
			found = append(found, fmt.Sprintf("%s: want none, got %s", name, shown(value)))
		}
	}
	return found
}

// against lists how a write of the same verb differs from the one expected.
func (w write) against(got write) []string {
	found := differences(w.values, got.values, true)
	if w.verb == "modify" { // there a null is a change: it clears
		for name, value := range got.values.All() {
			if _, stated := w.values.Lookup(name); !stated && value.IsNull() {
				found = append(found, name+": want it unchanged, got it cleared")
			}
		}
		for name, value := range w.values.All() {
			if _, changed := got.values.Lookup(name); !changed && value.IsNull() {
				found = append(found, name+": want it cleared, got it unchanged")
			}
		}
	}
	for _, difference := range differences(w.target, got.target, false) {
		found = append(found, "the entry's "+difference)
	}
	return found
}

func (w write) matches(got write) bool { return w.verb == got.verb && w.against(got) == nil }

// compareWrites lists how the writes under one name differ from those expected. A write too many or too few does not
// put those after it out of step.
func compareWrites(name string, want, got []write) (misses []string) {
	for number := 1; len(want)+len(got) > 0; number++ {
		switch {
		case len(want) > 0 && len(got) > 0 && want[0].matches(got[0]):
			want, got = want[1:], got[1:]
		case len(want) == 0 || len(got) > len(want) && slices.ContainsFunc(got, want[0].matches):
			misses, got = append(misses, fmt.Sprintf("%s: unexpected %s", name, got[0])), got[1:]
		case len(got) == 0 || len(want) > len(got) && slices.ContainsFunc(want, func(w write) bool { return w.matches(got[0]) }):
			misses, want = append(misses, fmt.Sprintf("%s: missing %s", name, want[0])), want[1:]
			number--
		default:
			details := []string{"want " + want[0].String(), "got  " + got[0].String()}
			if want[0].verb == got[0].verb {
				details = want[0].against(got[0])
			}
			misses = append(misses, fmt.Sprintf("%s: write %d (%s) differs:\n%s", name, number, got[0].verb, strings.Join(details, "\n")))
			want, got = want[1:], got[1:]
		}
	}
	return misses
}
