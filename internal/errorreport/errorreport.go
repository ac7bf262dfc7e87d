// Package errorreport has what the writer of errors.report shares with those who read a report that is sent back.
package errorreport

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
)

// The columns that a report adds. Each gets a leading _ for as long as the source has a column of that name.
const (
	LineColumn  = "line"
	ErrorColumn = "error"
)

// WholeFile ends the error of a row that failed its whole file. The report then lacks rows that were not taken either.
const WholeFile = "; this failed the whole file, so send all of it again"

// SplitGroup ends the error of a row whose group has rows in other tables too, and so in other reports.
const SplitGroup = "; other files have rows of this group too, so send them all in one, without the columns line and error"

// WholeGroup ends the error of each row of a group that a report has whole. A row that comes back under another key lacks it.
func WholeGroup(key []string) string { return " (group " + strings.Join(key, ", ") + ")" }

// HasColumns reports whether a header has the columns that a report adds. Its sender may have moved them, or put others between.
func HasColumns(columns []string) bool {
	has := func(name string) bool {
		return slices.ContainsFunc(columns, func(column string) bool { return strings.EqualFold(strings.TrimLeft(column, "_"), name) })
	}
	return has(LineColumn) && has(ErrorColumn)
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
