package linefile

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/filesys"
	"github.com/loopline/loopline/internal/js/tags"
	"github.com/loopline/loopline/internal/settings"
)

// piece is a part of an expanded text.
type piece struct {
	text string
	// input names the input that it stands for, if any. given means that a caller chose it, and not the line or its operator.
	input string
	given bool
}

// pieces is a text that knows which of its parts are inputs.
type pieces []piece

func (p pieces) String() string {
	var text strings.Builder
	for _, part := range p {
		text.WriteString(part.text)
	}
	return text.String()
}

func (p pieces) firstInput() int {
	return slices.IndexFunc(p, func(part piece) bool { return part.input != "" })
}

func (p pieces) firstGiven() int {
	return slices.IndexFunc(p, func(part piece) bool { return part.given })
}

// confine returns the text with the caller's inputs as values in it, or says why they cannot be.
func (p pieces) confine(syntax settings.Syntax) (text string, err error) {
	if at := p.firstInput(); at >= 0 && syntax == settings.SQL {
		return "", fmt.Errorf(`the input %s would become part of the SQL; write :%[1]s in its place, without quotes, and add args: {%[1]s: "${%[1]s}"}`, p[at].input)
	} else if at >= 0 && syntax == settings.Filter {
		return "", fmt.Errorf("the input %s would become part of the filter; compare it in a link, or escape it as in params: {filter: 'filter`(ou=${vars.%[1]s})`'}", p[at].input)
	}
	at := p.firstGiven()
	switch {
	case at < 0 || syntax == "":
		return p.String(), nil
	case syntax == settings.Path:
		text, err = p.inFolder()
	case syntax == settings.DN:
		text, err = p.escape(syntax, isInDNValue)
	default:
		text, err = p.inURL()
	}
	if err != nil {
		return "", fmt.Errorf("the input %s: %w", p[at].input, err)
	}
	return text, nil
}

// inFolder keeps a path inside the folder that stands before its first input, or else inside the line's.
func (p pieces) inFolder() (string, error) {
	const separators = `/\`
	text := p.String()
	if filesys.IsURL(text) && strings.Count(p[:p.firstGiven()].String(), "/") < len("///") {
		return "", errors.New("it would choose the server; write sftp://user@host/ before it in the line")
	}
	below := text[strings.LastIndexAny(p[:p.firstGiven()].String(), separators)+1:]
	climbs := slices.ContainsFunc(p, func(part piece) bool {
		names := strings.Split(strings.ReplaceAll(part.text, `\`, "/"), "/")
		return part.given && (slices.Contains(names, "..") || len(names) > 1 && names[0] == "")
	})
	if climbs || text == "-" || below != "" && !filepath.IsLocal(below) {
		return "", errors.New("it leads out of the folder that the line names; give a path inside that folder, without .. or a leading /")
	}
	return text, nil
}

// isInDNValue reports whether what follows a DN's start is an attribute's value, and not further parts of the DN.
func isInDNValue(before string) bool {
	last := before[strings.LastIndexByte(strings.ReplaceAll(before, `\,`, "  "), ',')+1:]
	return strings.Contains(last, "=")
}

var (
	// fileURL is the start of an address such as sqlite:data/hr.db.
	fileURL = regexp.MustCompile(`^[a-z]+:(/?[^/]|/?$)`)
	// endsInHost is the start of an address whose host would go on with whatever follows.
	endsInHost = regexp.MustCompile(`://[^/?#]*[\pL\d]$`)
)

func (p pieces) inURL() (string, error) {
	at := p.firstGiven()
	before, after := p[:at].String(), p[at+1:].String()
	switch {
	case fileURL.MatchString(before):
		scheme, path, _ := strings.Cut(before, ":")
		text, err := slices.Concat(pieces{{text: path}}, p[at:]).inFolder()
		return scheme + ":" + text, err
	case endsInHost.MatchString(before) && p[at].text != "" && !strings.HasPrefix(after, ".") && !strings.Contains(after, "@"):
		return "", errors.New("it would change the host; put a / before it in the line")
	default:
		// An input that starts the address is the line's way to let its caller choose one.
		return p.escape(settings.URL, func(before string) bool { return before != "" })
	}
}

// escape passes the given inputs through a template tag, where the text before them makes them a value.
func (p pieces) escape(tag settings.Syntax, isValue func(before string) bool) (string, error) {
	parts, before := []string{""}, ""
	var values []entry.Value
	for _, part := range p {
		if part.given && isValue(before) {
			parts, values = append(parts, ""), append(values, entry.Text(part.text))
		} else {
			parts[len(parts)-1] += part.text
		}
		before += part.text
	}
	return tags.Apply(string(tag), parts, values)
}
