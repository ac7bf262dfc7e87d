package tags

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/loopline/loopline/internal/scripting/specialize"
)

// Piece is part of a text that was joined without a tag.
type Piece struct {
	Text string
	// Name spells the code that gave an entry's value. It is empty for a piece that may have a structure of its own.
	Name string
}

// Check refuses the pieces if a value among them changes the structure of their text.
func Check(syntax specialize.Syntax, pieces []Piece) error {
	var whole strings.Builder
	for _, piece := range pieces {
		whole.WriteString(piece.Text)
	}
	text, start := whole.String(), 0
	for _, piece := range pieces {
		end := start + len(piece.Text)
		if piece.Name != "" && !staysText(syntax, text, start, end) {
			return fmt.Errorf("%s is %.60q, which would change the structure of the %s", piece.Name, piece.Text, advice(syntax))
		}
		start = end
	}
	return nil
}

// Harmless reports whether [Check] accepts a value wherever it stands.
func Harmless(syntax specialize.Syntax, value string) bool {
	switch syntax {
	case specialize.SyntaxDN:
		return !strings.ContainsAny(value, dnSpecials+"#")
	case specialize.SyntaxFilter:
		return !strings.ContainsAny(value, filterSpecials)
	case specialize.SyntaxURL:
		return !strings.ContainsAny(value, `/\?#&@%`) && !isDots(value)
	default:
		return isPlainName(value) && !isDots(value)
	}
}

func isDots(text string) bool { return strings.Trim(text, ".") == "" }

func advice(syntax specialize.Syntax) string {
	switch syntax {
	case specialize.SyntaxDN:
		return "DN; the tag dn escapes it, as in dn`uid=${work.uid},ou=people`"
	case specialize.SyntaxFilter:
		return "filter; the tag filter escapes it, as in filter`(cn=${work.cn})`"
	case specialize.SyntaxURL:
		return "URL; the tag url escapes it, as in vars.base + url`/users/${work.id}`"
	default:
		return "path; a value must be a plain name, as in path`out/${work.id}.csv`, and encodeURIComponent takes the slashes out of one"
	}
}

const (
	dnSpecials     = "\"+,;<>\\\x00"
	filterSpecials = "*()\"\\\x00"
)

// A value that the line's own code has escaped already is no danger.
var (
	dnEscape     = regexp.MustCompile(`\\([[:xdigit:]]{2}|[ "#+,;<=>\\])`)
	filterEscape = regexp.MustCompile(`\\[[:xdigit:]]{2}`)
)

func isPlainName(text string) bool {
	return !strings.ContainsAny(text, "/\\\x00") && filepath.VolumeName(text) == ""
}

func staysText(syntax specialize.Syntax, text string, start, end int) bool {
	before, value := text[:start], text[start:end]
	switch syntax {
	case specialize.SyntaxDN:
		before, value = dnEscape.ReplaceAllString(before, "_"), dnEscape.ReplaceAllString(value, "_")
		isBase := strings.LastIndexByte(before, '=') <= strings.LastIndexByte(before, ',')
		isHex := strings.HasSuffix(before, "=") && strings.HasPrefix(value, "#")
		return isBase || !isHex && !strings.ContainsAny(value, dnSpecials)
	case specialize.SyntaxFilter:
		return !strings.ContainsAny(filterEscape.ReplaceAllString(value, "_"), filterSpecials)
	case specialize.SyntaxURL:
		return staysTextInURL(before, value, text[end:])
	default:
		return isPlainName(value) && checkSegments(text, []int{start}, `/\`) == nil
	}
}

func staysTextInURL(before, value, after string) bool {
	switch {
	case strings.ContainsAny(before, "?#"):
		return !strings.ContainsAny(value, "&#")
	case strings.ContainsAny(value, `/\?#`):
		return false
	case inAuthority.MatchString(before):
		return !strings.Contains(value, "@") || endsAtSign([]string{after})
	default:
		// A server takes %2e for a dot.
		dots := strings.NewReplacer("%2e", ".", "%2E", ".")
		before = dots.Replace(before)
		return checkSegments(before+dots.Replace(value+after), []int{len(before)}, "/?#") == nil
	}
}
