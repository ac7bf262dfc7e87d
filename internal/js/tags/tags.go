// Package tags holds the template tags, which keep a value from changing the meaning of the text around it.
package tags

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/loopline/loopline/entry"
)

// Names returns the names of the tags.
func Names() []string { return []string{"dn", "filter", "url", "path"} }

// Apply joins the literal parts with the values, of which there is one fewer.
func Apply(name string, parts []string, values []entry.Value) (string, error) {
	for i, value := range values {
		switch value.Kind() {
		case entry.KindNull:
			return "", fmt.Errorf("%s`...`: the value after %q is null", name, parts[i])
		case entry.KindList, entry.KindNested:
			return "", fmt.Errorf("%s`...`: the value after %q is not a single value", name, parts[i])
		}
	}
	var text string
	var err error
	switch name {
	case "dn":
		text = joinLDAP(parts, values, escapeDN)
	case "filter":
		text = joinLDAP(parts, values, escapeFilter)
	case "url":
		text, err = joinURL(parts, values)
	default:
		text, err = joinPath(parts, values)
	}
	if err != nil {
		return "", fmt.Errorf("%s`...`: %w", name, err)
	}
	return text, nil
}

func joinLDAP(parts []string, values []entry.Value, escape func(out []byte, text string, at int) []byte) string {
	out := append(make([]byte, 0, 128), parts[0]...)
	for i, value := range values {
		text := value.String()
		if value.Kind() == entry.KindBytes {
			text = string(value.Bytes())
		}
		binary := value.Kind() == entry.KindBytes || !utf8.ValidString(text)
		for at := range len(text) {
			if binary || text[at] < ' ' {
				out = appendHex(out, text[at])
			} else {
				out = escape(out, text, at)
			}
		}
		out = append(out, parts[i+1]...)
	}
	return string(out)
}

func appendHex(out []byte, c byte) []byte { return fmt.Appendf(out, `\%02x`, c) }

// escapeDN follows RFC 4514.
func escapeDN(out []byte, text string, at int) []byte {
	c := text[at]
	if strings.IndexByte(`"+,;<=>\`, c) >= 0 || at == 0 && c == '#' || c == ' ' && (at == 0 || at == len(text)-1) {
		out = append(out, '\\')
	}
	return append(out, c)
}

// escapeFilter follows RFC 4515. It escapes a quote too, which would end a value in a SCIM filter.
func escapeFilter(out []byte, text string, at int) []byte {
	if strings.IndexByte(`*()"\`, text[at]) >= 0 {
		return appendHex(out, text[at])
	}
	return append(out, text[at])
}

var (
	inAuthority = regexp.MustCompile(`^([A-Za-z][A-Za-z0-9+.-]*:)?//[^/?#]*$`)
	hostAndPort = regexp.MustCompile(`^([\pL\d_][\pL\d_.-]*|\[[\da-fA-F:.]+\])(:\d+)?$`)
)

func joinURL(parts []string, values []entry.Value) (string, error) {
	out := parts[0]
	var inPath []int
	for i, value := range values {
		text := value.String()
		escaped := strings.ReplaceAll(url.QueryEscape(text), "+", "%20")
		switch {
		case out == "" && strings.Contains(text, "://"):
			return "", errors.New("a whole URL cannot be a value; join it on, as in vars.base + url`/users/${work.id}`")
		case strings.ContainsAny(out, "?#"):
		case !inAuthority.MatchString(out):
			inPath = append(inPath, len(out))
		case endsAtSign(parts[i+1:]):
		case hostAndPort.MatchString(text):
			escaped = text
		default:
			return "", fmt.Errorf("%q is not a host or a port", text)
		}
		out += escaped + parts[i+1]
	}
	return out, checkSegments(out, inPath, "/?#")
}

// endsAtSign reports whether the text that follows shows a value to be a user's name or password.
func endsAtSign(parts []string) bool {
	rest := strings.Join(parts, "")
	at := strings.IndexAny(rest, "@/?#")
	return at >= 0 && rest[at] == '@'
}

func joinPath(parts []string, values []entry.Value) (string, error) {
	out := parts[0]
	starts := make([]int, len(values))
	for i, value := range values {
		text := value.String()
		if !isPlainName(text) {
			return "", fmt.Errorf("%q is not a plain name, and could leave its folder", text)
		}
		if text == "" && strings.HasPrefix(parts[i+1], ".") && strings.LastIndexAny(out, `/\`) == len(out)-1 {
			return "", errors.New("a value is empty, and would leave a file with no name before its extension")
		}
		starts[i] = len(out)
		out += text + parts[i+1]
	}
	return out, checkSegments(out, starts, `/\`)
}

// checkSegments looks at whole segments, since two values, or a value and a dot beside it, can also make "..".
func checkSegments(text string, starts []int, separators string) error {
	for _, start := range starts {
		segment := text[strings.LastIndexAny(text[:start], separators)+1:]
		if end := strings.IndexAny(segment, separators); end >= 0 {
			segment = segment[:end]
		}
		if segment == "" || segment == "." || segment == ".." {
			return fmt.Errorf("a value makes the segment %q, which would leave its folder or stand for all of it", segment)
		}
	}
	return nil
}
