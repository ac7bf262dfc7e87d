package hooks

import (
	"strconv"
	"strings"

	"github.com/loopline/loopline/entry"
)

// State holds digests of the forms in this file, so they must never change. They quote to ASCII, since what else counts
// as printable depends on Go's version.

func (r Reference) meaning() string {
	if len(r.Path) == 0 {
		return string(r.Root)
	}
	words := []string{"values", string(r.Root)}
	for _, name := range r.Path {
		words = append(words, strconv.QuoteToASCII(name))
	}
	return "(" + strings.Join(words, " ") + ")"
}

func meaningOf(value entry.Value) string {
	words := []string{value.Kind().String()}
	switch value.Kind() {
	case entry.KindList:
		for item := range value.Values() {
			words = append(words, meaningOf(item))
		}
	case entry.KindNested:
		if operation := value.Entry().Operation; operation != "" {
			words = append(words, string(operation))
		}
		for name, attribute := range value.Entry().All() {
			words = append(words, strconv.QuoteToASCII(name), meaningOf(attribute))
		}
	default:
		words = append(words, strconv.QuoteToASCII(value.String()))
	}
	return "(" + strings.Join(words, " ") + ")"
}
