package linefile

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/loopline/loopline/assemblyline/linefile/internal/yamltree"
	"github.com/loopline/loopline/internal/redact"
	"github.com/loopline/loopline/internal/settings"
)

var referenceStart = regexp.MustCompile(`\$\{([^{}:]+)`)

// definitions has a digest of each variable as the file writes it, so that delta notices an edit. What a run takes from the
// environment or is given is no part of it, since that may differ each night. A secret has none.
type definitions map[string]string

func (vs *variables) definitions() definitions {
	all := definitions{}
	var define func(name string) string
	define = func(name string) string {
		if _, started := all[name]; !started && vs.byName[name] != nil && !redact.IsSecret(name) {
			all[name] = "" // inside its own value, the name is the environment's
			all[name] = fmt.Sprintf("%x", sha256.Sum256([]byte(writtenValue(vs.byName[name].node, define))))
		}
		return all[name]
	}
	for _, name := range sortedKeys(vs.byName) {
		define(name)
	}
	return all
}

func writtenValue(n *yamltree.Node, define func(name string) string) string {
	items := make([]string, len(n.Items))
	for i, item := range n.Items {
		items[i] = fmt.Sprintf("%q:%s", item.Name(), writtenValue(item, define))
	}
	if n.IsMap() {
		slices.Sort(items)
	}
	return fmt.Sprintf("%s %q %s", n.Tag, writtenText(n.Text, define), items)
}

// writtenText returns text with its ${...} as it is written, and then the definitions of the variables that those name.
func writtenText(text string, define func(name string) string) string {
	parts := []string{text}
	for _, reference := range referenceStart.FindAllStringSubmatch(text, -1) {
		parts = append(parts, define(reference[1]))
	}
	return strings.Join(parts, "")
}

// writtenFilters returns a connector's conditions, queries, arguments and entries as they are written, or "" if it has none.
func (s stepConnector) writtenFilters(vars definitions) string {
	written, define := map[string]string{}, func(name string) string { return vars[name] }
	for n := s.node; n != nil; n = n.Base {
		for _, item := range n.Items {
			field, _ := settings.Lookup(*s.value, item.Name()) // type and use are no settings
			_, overridden := written[field.Name]
			switch syntax := field.Syntax(); {
			case overridden:
			case syntax == settings.SQL, syntax == settings.Filter:
				written[field.Name] = writtenText(strings.Join(strings.Fields(item.Text), " "), define)
			case field.Name == "args", field.Name == "entries":
				written[field.Name] = writtenValue(item, define)
			}
		}
	}
	if len(written) == 0 {
		return ""
	}
	return fmt.Sprintf("%q", written)
}
