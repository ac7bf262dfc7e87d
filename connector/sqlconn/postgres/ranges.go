package postgres

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/loopline/loopline/connector/sqlconn/internal/schema"
	"github.com/loopline/loopline/entry"
)

// rangeBounds has the type of the bounds of each type of range that the server would read month first.
var rangeBounds = map[string]string{
	"daterange": "date", "tsrange": "timestamp", "tstzrange": "timestamptz",
	"datemultirange": "date", "tsmultirange": "timestamp", "tstzmultirange": "timestamptz",
}

var rangeText = regexp.MustCompile(`([\[(])((?:"[^"]*"|[^,"])*),((?:"[^"]*"|[^\])"])*)([\])])`)

// coerceRanges spells each bound in a text as its own type would hold it. The server judges the rest.
func coerceRanges(col *schema.Column, text string) (entry.Value, error) {
	var refused error
	bound := func(text string) string {
		held, err := col.Codec.Coerce(col.Bounds, entry.Text(strings.Trim(text, `" `)))
		refused = cmp.Or(refused, err)
		if held.IsNull() {
			return ""
		}
		return `"` + spell(col.Bounds, held) + `"`
	}
	text = rangeText.ReplaceAllStringFunc(text, func(one string) string {
		parts := rangeText.FindStringSubmatch(one)
		return parts[1] + bound(parts[2]) + "," + bound(parts[3]) + parts[4]
	})
	return entry.Text(text), cmp.Or(refused, schema.CheckText(text))
}
