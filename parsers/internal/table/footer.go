package table

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// Footer is the setting footer. The zero Footer expects none, and takes a last row of totals for a bad record.
type Footer struct {
	pattern *regexp.Regexp
	// none is footer: false, by which the last row is a record whatever it looks like.
	none bool
	// optional means that the data may end without the footer.
	optional bool
}

// Optional returns a footer that is passed over if it is there, whatever its count. A last row that does not match is a record.
func (f Footer) Optional() Footer {
	f.optional = f.pattern != nil
	return f
}

// ParseFooter reads the setting: a regular expression, or false.
func ParseFooter(setting string) (Footer, error) {
	switch setting {
	case "":
		return Footer{}, nil
	case "false":
		return Footer{none: true}, nil
	case "true":
		return Footer{}, errors.New("footer is true; it must be a regular expression that matches the last row, or false")
	}
	pattern, err := regexp.Compile(setting)
	if err != nil {
		return Footer{}, fmt.Errorf("footer: %w", err)
	}
	return Footer{pattern: pattern}, nil
}

// CheckWritable refuses to write a table that could not be read with the same setting.
func CheckWritable(footer string) error {
	if footer != "" && footer != "false" {
		return errors.New("footer is for reading: no footer can be written, so leave it out of a step that writes")
	}
	return nil
}

// match also tries the row without the spaces and empty cells that pad it.
func (f Footer) match(row *Row) []string {
	if f.pattern == nil {
		return nil
	}
	text := row.text(",")
	if groups := f.pattern.FindStringSubmatch(text); groups != nil {
		return groups
	}
	return f.pattern.FindStringSubmatch(strings.Trim(text, " \t,;|"))
}

func (f Footer) matches(row *Row) bool { return f.match(row) != nil }

// check returns an error unless the row is the footer of that many records.
func (f Footer) check(row *Row, records int) error {
	groups := f.match(row)
	if groups == nil {
		return fmt.Errorf("the last row, %.80q, does not match footer, so the data may be cut short", row.text(","))
	}
	at := f.pattern.SubexpIndex("count")
	if at < 0 || f.optional {
		return nil
	}
	digits := strings.NewReplacer(" ", "", ",", "", ".", "", "'", "").Replace(groups[at])
	if count, err := strconv.Atoi(digits); err != nil || count != records {
		return fmt.Errorf("the count in the footer is %.40q, but the data has %s", groups[at], counted(records, "record"))
	}
	return nil
}

func counted(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
