// Package errorreport has what the writer of errors.report shares with those who read a report that is sent back.
package errorreport

import (
	"bytes"
	"regexp"
	"strings"
)

// The columns that a report adds. Each gets a leading _ for as long as the source has a column of that name.
const (
	LineColumn  = "line"
	ErrorColumn = "error"
)

// WholeFile ends the error of a row that failed its whole file. The report then lacks rows that were not taken either.
const WholeFile = "; this failed the whole file, so send all of it again"

// HasColumns reports whether a header has the columns that a report adds, side by side.
func HasColumns(columns []string) bool {
	is := func(at int, name string) bool { return strings.EqualFold(strings.TrimLeft(columns[at], "_"), name) }
	for at := 1; at < len(columns); at++ {
		if is(at-1, LineColumn) && is(at, ErrorColumn) {
			return true
		}
	}
	return false
}

const delimiter = `[^\pL\pN_" ]`

var header = regexp.MustCompile(`(` + delimiter + `)"?_*` + LineColumn + `"?` + delimiter + `"?_*` + ErrorColumn + `\W*$`)

// HeaderWidth counts the cells of a line of text that ends in those columns, whatever its delimiter is. For another line it is 0.
func HeaderWidth(line []byte) int {
	match := header.FindSubmatch(line)
	if match == nil {
		return 0
	}
	return bytes.Count(line, match[1]) + 1
}
