package settings

import "strings"

// FormerIdentity returns the text under which state of format 1 stored a source's position, and serves only to find
// those positions. It is [Identity] with the Go name of each parser, such as `filePath="a.csv" parser=csv`.
func FormerIdentity(config any) string {
	d := describe(config)
	parts := d.parts
	for path, parser := range d.parsers {
		parts = append(parts, path+"="+strings.TrimSuffix(parser.String(), "parser.Config"))
	}
	return joinSorted(parts)
}
