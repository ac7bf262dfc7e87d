package rows

import "github.com/loopline/loopline/parsers"

// Columns returns the columns of a reader or an iterator, or nil if it has no fixed set.
func Columns(source any) []string {
	if columned, ok := source.(parsers.Columned); ok {
		return columned.Columns()
	}
	return nil
}

// Delimiter returns that of a reader or an iterator, or "" if it has none.
func Delimiter(source any) string {
	if delimited, ok := source.(parsers.Delimited); ok {
		return delimited.Delimiter()
	}
	return ""
}
