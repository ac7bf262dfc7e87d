package postgres

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/loopline/loopline/connector/sqlconn/internal/dialect"
)

var dollarTag = regexp.MustCompile(`^\$([\pL_][\pL\d_]*)?\$`)

func (postgresDialect) Enclosed(s string) (size int, comment bool) {
	switch {
	case strings.HasPrefix(s, "/*"): // comments nest
		size = dialect.Through(s, 2, "*/")
		for size > 0 && strings.Count(s[:size], "/*") > strings.Count(s[:size], "*/") {
			size = dialect.Through(s, size, "*/")
		}
		return size, true
	case s[0]|0x20 == 'e' && strings.HasPrefix(s[1:], "'"):
		return dialect.Escaped(s, 1), false
	case s[0] == '$':
		if tag := dollarTag.FindString(s); tag != "" {
			return dialect.Through(s, len(tag), tag), false
		}
	}
	return dialect.Standard{}.Enclosed(s)
}

func (postgresDialect) Placeholder(number int, cast string) string {
	text := "$" + strconv.Itoa(number)
	// The driver would spell a bytea a second time.
	if strings.Contains(cast, "bytea") {
		text += "::text"
	}
	if cast != "" {
		text += "::" + cast
	}
	return text
}
