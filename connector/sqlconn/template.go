package sqlconn

import (
	"errors"
	"slices"
	"strings"

	"github.com/loopline/loopline/connector/sqlconn/internal/dialect"
)

// template is a user's SQL, split at its :names.
type template struct {
	// texts has one more element than names.
	texts, names []string
	words        []word
	// several says that it holds more than one statement.
	several bool
	// positional says that it has a ? or a $1.
	positional bool
}

// word is a keyword or a bare name in lower case, or a string with its quotes.
type word struct {
	text  string
	depth int
	// called says that a parenthesis follows.
	called bool
}

func isNameByte(b byte) bool {
	return b == '_' || b >= 0x80 || isDigit(b) || b|0x20 >= 'a' && b|0x20 <= 'z'
}

func isDigit(b byte) bool { return b >= '0' && b <= '9' }

func nameLength(s string) int {
	n := 0
	for n < len(s) && isNameByte(s[n]) {
		n++
	}
	return n
}

// parseTemplate is scanTemplate for a setting, whose values all have names.
func parseTemplate(text string, syntax dialect.Syntax) (*template, error) {
	t, err := scanTemplate(text, syntax)
	if err == nil && t.positional {
		return nil, errors.New("write each value as :name, not as ? or $1")
	}
	return t, err
}

// scanTemplate finds the :names outside strings, quoted names and comments. It drops what follows the last statement.
func scanTemplate(text string, syntax dialect.Syntax) (*template, error) {
	t := &template{}
	var start, end, depth int
	ended := false
	for i := 0; i < len(text); {
		rest := text[i:]
		size, comment := syntax.Enclosed(rest)
		switch b := rest[0]; {
		case size < 0:
			return nil, errors.New("a quote or a comment is never closed")
		case comment || b <= ' ' || b == ';':
			ended = ended || b == ';'
			i += max(size, 1)
			continue
		case size > 0:
			t.words = append(t.words, word{text: strings.ToLower(rest[:size]), depth: depth})
		case strings.HasPrefix(rest, "::"):
			size = 2
		case b == ':' && nameLength(rest[1:]) > 0 && !isDigit(rest[1]) && (i == 0 || !isNameByte(text[i-1])):
			size = 1 + nameLength(rest[1:])
			t.texts = append(t.texts, text[start:i])
			t.names = append(t.names, rest[1:size])
			start = i + size
		case b == '?' && !syntax.Traits().Numbered || b == '$' && len(rest) > 1 && isDigit(rest[1]) && (i == 0 || !isNameByte(text[i-1])):
			t.positional = true
		case isNameByte(b):
			size = nameLength(rest)
			t.words = append(t.words, word{text: strings.ToLower(rest[:size]), depth: depth})
		case b == '(':
			depth++
			if len(t.words) > 0 && strings.HasSuffix(strings.ToLower(text[:end]), t.words[len(t.words)-1].text) {
				t.words[len(t.words)-1].called = true
			}
		case b == ')':
			depth--
			if depth < 0 {
				return nil, errors.New("a ) has no ( before it")
			}
		}
		t.several = t.several || ended
		i += max(size, 1)
		end = i
	}
	if end == 0 {
		return nil, errors.New("it holds no SQL")
	}
	t.texts = append(t.texts, text[start:end])
	return t, nil
}

// render returns the SQL with the driver's placeholders, and adds to names the name of each value that it takes.
func (t *template) render(syntax dialect.Syntax, names *[]string) string {
	var out strings.Builder
	for i, name := range t.names {
		out.WriteString(t.texts[i])
		at := slices.IndexFunc(*names, func(known string) bool { return strings.EqualFold(known, name) })
		if at < 0 || !syntax.Traits().Numbered {
			at = len(*names)
			*names = append(*names, name)
		}
		out.WriteString(syntax.Placeholder(at+1, ""))
	}
	return out.String() + t.texts[len(t.names)]
}

// verb returns the word that says what the statement does.
func (t *template) verb() string {
	for i, w := range t.words {
		if i == 0 && w.text != "with" || w.depth == 0 && dialect.OneOf(w.text, "select", "values", "table", "insert", "update", "delete", "merge", "replace") {
			return w.text
		}
	}
	return "select"
}

// altersSchema reports whether a statement with that verb may change what tables there are, or their columns.
func altersSchema(verb string) bool { return dialect.OneOf(verb, "create", "alter", "drop", "do") }

// has reports whether one of the words stands outside all parentheses.
func (t *template) has(words ...string) bool {
	return slices.ContainsFunc(t.words, func(w word) bool { return w.depth == 0 && slices.Contains(words, w.text) })
}

// word returns the word at a place, or "".
func (t *template) word(at int) string {
	if at < len(t.words) {
		return t.words[at].text
	}
	return ""
}

// givesRows reports whether the statement answers with rows, and not with a count.
func (t *template) givesRows() bool {
	return dialect.OneOf(t.verb(), "select", "values", "table", "show", "call", "pragma", "explain") || t.has("returning")
}

// commits says whether the statement would end the transaction.
func (t *template) commits(d dialect.Dialect) dialect.Commit {
	if dialect.OneOf(t.verb(), "begin", "start", "commit", "end", "rollback", "abort", "savepoint", "release", "prepare") {
		return dialect.Controls
	}
	if committer, ok := d.(dialect.Committer); ok {
		return committer.Commits(t.verb(), t.word(1))
	}
	return dialect.Never
}

// selects reports whether the statement only reads, unless it calls a function that writes.
func (t *template) selects() bool {
	return dialect.OneOf(t.verb(), "select", "values", "table") && t.nestable()
}

// nestable reports whether the statement can stand inside a WITH. One that has a WITH which writes cannot.
func (t *template) nestable() bool {
	return dialect.OneOf(t.verb(), "select", "values", "table", "insert", "update", "delete") && !slices.ContainsFunc(t.words, func(w word) bool {
		return w.depth > 0 && dialect.OneOf(w.text, "insert", "update", "delete", "merge")
	})
}

// isRowLocal reports whether a condition depends on its row alone. It errs towards false.
func (t *template) isRowLocal() bool {
	return !slices.ContainsFunc(t.words, func(w word) bool {
		if w.called {
			return !dialect.OneOf(w.text, "and", "or", "not", "in", "any", "all", "lower", "upper", "length", "trim", "coalesce", "nullif", "cast")
		}
		return strings.HasPrefix(w.text, "current_") ||
			dialect.OneOf(w.text, "select", "table", "localtime", "localtimestamp", "utc_date", "utc_time", "utc_timestamp", "'now'", "'today'", "'tomorrow'", "'yesterday'")
	})
}
