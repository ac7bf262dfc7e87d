// Package errorreport has what the writer of errors.report shares with those who read a report that is sent back.
package errorreport

import (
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

var header = regexp.MustCompile(delimiter + `"?_*` + LineColumn + `"?` + delimiter + `"?_*` + ErrorColumn + `\W*$`)

// IsHeader reports whether a line of text ends in those columns, whatever its delimiter is.
func IsHeader(line []byte) bool { return header.Match(line) }
