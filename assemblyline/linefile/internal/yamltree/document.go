package yamltree

import (
	"errors"
	"io"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/loopline/loopline/entry"
)

// maxRepairs bounds how often a file is parsed again to find the values that need quotes.
const maxRepairs = 40

// LongestQuote is the most bytes of a line that a message repeats.
const LongestQuote = 200

var (
	yamlErrorLine = regexp.MustCompile(`^yaml: (?:line (\d+): )?`)
	// keyAndValue splits a line of block YAML into its indentation and dashes, its key, and its value.
	keyAndValue = regexp.MustCompile(`^( *(?:- +)*)((?:"[^"]*"|'[^']*'|[^\s"'{\[#][^:]*): +)(\S.*)$`)
)

// Document is the text of one file.
type Document struct {
	// Name is the file's path as messages show it.
	Name  string
	Lines []string
	// Root is nil until [Document.Parse] has succeeded.
	Root *Node

	check  *Checker
	cursor cursor
}

// NewDocument returns a document whose faults go to check.
func NewDocument(check *Checker, name, text string) *Document {
	return &Document{Name: name, Lines: strings.Split(text, "\n"), check: check}
}

// ParseValue reads text that stands in no file, and reports whether it is one YAML value without a fault.
func ParseValue(text string) (entry.Value, bool) {
	d := NewDocument(NewChecker(""), "", text)
	documents, _ := parseYAML(d.Lines)
	if len(documents) != 1 {
		return entry.Value{}, false
	}
	n := d.convert(documents[0], 0, false)
	if n == nil {
		return entry.Value{}, false
	}
	value := d.check.ValueOf(n, d.check.Exact)
	return value, len(d.check.faults) == 0
}

// Parse sets Root to the file's map of keys. It reports false after a fault that leaves nothing to check.
func (d *Document) Parse() bool {
	d.Root = d.parse()
	return d.Root != nil
}

func (d *Document) parse() *Node {
	for i, line := range d.Lines {
		if !utf8.ValidString(line) {
			d.check.Fault(d.At(i+1, 1), "this line is not UTF-8; save the file as UTF-8")
			return nil
		}
		if at := strings.IndexFunc(line, func(r rune) bool { return unicode.IsControl(r) && r != '\t' && r != '\r' }); at >= 0 {
			d.check.Fault(d.At(i+1, utf8.RuneCountInString(line[:at])+1), "a control character cannot stand in a line file")
			return nil
		}
	}
	documents, problem := parseYAML(d.Lines)
	for repairs := (repairs{left: maxRepairs}); problem != nil; {
		if d.reportTabs(problem) || d.reportNoBreakSpace(problem) {
			return nil
		}
		var repaired bool
		documents, problem, repaired = d.quoteOne(problem, &repairs)
		if !repaired {
			d.reportSyntax(problem)
			return nil
		}
	}
	if len(documents) == 0 {
		d.check.Fault(d.At(1, 1), "the file is empty; a line needs a feed or a flow")
		return nil
	}
	if len(documents) > 1 {
		d.check.Fault(d.At(documents[1].Line, 1), "a second YAML document starts here; a file holds one line")
	}
	root := d.convert(documents[0], 0, false)
	if root != nil && !root.IsMap() {
		d.check.Fault(root, "a line file is a map with keys such as feed and flow, not %s", root.Describe())
		return nil
	}
	return root
}

// At returns a node that is only a place in the file.
func (d *Document) At(line, column int) *Node { return &Node{file: d.Name, Line: line, Column: column} }

// syntaxError is a YAML error. Its line is where the parser's context began, which may be before the cause.
type syntaxError struct {
	line    int
	message string
}

// parseYAML returns the documents that are not empty.
func parseYAML(lines []string) ([]*yaml.Node, *syntaxError) {
	var documents []*yaml.Node
	for decoder := yaml.NewDecoder(strings.NewReader(strings.Join(lines, "\n"))); ; {
		var document yaml.Node
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			return documents, nil
		}
		if err != nil {
			problem := &syntaxError{line: 1, message: err.Error()}
			if match := yamlErrorLine.FindStringSubmatch(problem.message); match != nil {
				number, _ := strconv.Atoi(match[1])
				problem.line, problem.message = min(max(number, 1), len(lines)), problem.message[len(match[0]):]
			}
			return nil, problem
		}
		if len(document.Content) > 0 && document.Content[0].ShortTag() != "!!null" {
			documents = append(documents, document.Content[0])
		}
	}
}

// culprit returns the line at which the error arises: the first at which the file, cut there, has the same error.
func (d *Document) culprit(problem *syntaxError) int {
	low, high := problem.line, len(d.Lines)
	for low < high {
		middle := (low + high) / 2
		if _, cut := parseYAML(d.Lines[:middle]); cut != nil && *cut == *problem {
			high = middle
		} else {
			low = middle + 1
		}
	}
	return low
}

func indentation(line string) string { return line[:len(line)-len(strings.TrimLeft(line, " \t"))] }

// reportTabs reports whether the error comes from indenting with tabs.
func (d *Document) reportTabs(problem *syntaxError) bool {
	line := d.culprit(problem)
	column := strings.Index(indentation(d.Lines[line-1]), "\t")
	if column >= 0 {
		d.check.Fault(d.At(line, column+1), "this line is indented with a tab, which YAML does not allow; indent with spaces")
	}
	return column >= 0
}

// reportNoBreakSpace reports whether the error comes from no-break spaces, as text pasted from a web page has them.
func (d *Document) reportNoBreakSpace(problem *syntaxError) bool {
	const noBreak = "\u00a0"
	for line := d.culprit(problem); line > 0; line-- {
		text := d.Lines[line-1]
		key, _, _ := strings.Cut(text, ":")
		before, _, found := strings.Cut(text, noBreak)
		if !found || len(before) > len(key)+1 || strings.Contains(before, "#") {
			continue
		}
		mended := strings.ReplaceAll(strings.Join(d.Lines, "\n"), noBreak, " ")
		if _, left := parseYAML([]string{mended}); left != nil {
			return false
		}
		d.check.Fault(d.At(line, utf8.RuneCountInString(before)+1), "YAML does not take this no-break space for a space; type a plain one")
		return true
	}
	return false
}

// repairs tracks the lines that were quoted to get past YAML errors. None is quoted twice, which would double its quotes.
type repairs struct{ left, lastLine int }

// quoteOne looks for an unquoted value that causes the error, reports it, and quotes it so that the rest of the file can be
// checked. It returns the result of parsing the file again.
func (d *Document) quoteOne(problem *syntaxError, repairs *repairs) ([]*yaml.Node, *syntaxError, bool) {
	last := d.culprit(problem)
	for line := last; line >= last-1 && line > repairs.lastLine && repairs.left > 0; line-- {
		parts := keyAndValue.FindStringSubmatch(d.Lines[line-1])
		if parts == nil || !looksLikeCode(parts[3]) {
			continue
		}
		if _, alone := parseYAML([]string{parts[2] + parts[3]}); alone == nil {
			continue
		}
		repairs.left--
		mended := slices.Clone(d.Lines)
		mended[line-1] = parts[1] + parts[2] + Quoted(parts[3])
		if _, before := parseYAML(mended[:line]); before != nil {
			continue
		}
		d.check.Fault(d.At(line, utf8.RuneCountInString(parts[1]+parts[2])+1),
			"YAML cannot read this value as it stands; put it in quotes: %s", parts[2]+Quoted(parts[3]))
		d.Lines, repairs.lastLine = mended, line
		documents, next := parseYAML(mended)
		return documents, next, true
	}
	return nil, problem, false
}

// looksLikeCode tells an expression from YAML that is wrong in itself, which quotes would not mend.
func looksLikeCode(value string) bool {
	return !strings.ContainsAny(value[:1], "{|>*&") && !strings.HasPrefix(value, "[{") && strings.Count(value, "[") == strings.Count(value, "]") &&
		(!strings.ContainsAny(value[:1], `"'`) || strings.Contains(value[1:], value[:1]))
}

func (d *Document) reportSyntax(problem *syntaxError) {
	line := d.culprit(problem)
	text := d.Lines[line-1]
	hint := "check the indentation, and the quotes and brackets"
	switch {
	case strings.Contains(problem.message, "expected ',' or"):
		hint = `close the bracket, and inside {} or [] quote each value that has one of , : ? [ ] { }, as in {url: "${URL}"}`
	case strings.Contains(problem.message, "unknown anchor"):
		hint = `a value that starts with * needs quotes, as in "*.csv"`
	case strings.Contains(problem.message, "alphabetic or numeric"):
		hint = `a key or value that starts with * or & needs quotes, as in "*.csv"`
	}
	d.check.Fault(d.At(line, len(indentation(text))+1), "not valid YAML: %s; %s", problem.message, hint)
}

// Quoted returns text as a YAML scalar that means just that.
func Quoted(text string) string {
	text = strings.TrimSpace(text)
	if strings.Contains(text, "'") && !strings.ContainsAny(text, `"\`) {
		return `"` + text + `"`
	}
	return "'" + strings.ReplaceAll(text, "'", "''") + "'"
}

// TextFrom returns at most limit bytes of n's line from n on.
func (d *Document) TextFrom(n *Node, limit int) string {
	if n.Line < 1 || n.Line > len(d.Lines) {
		return ""
	}
	line := d.Lines[n.Line-1]
	offset, known := d.cursor.offset, d.cursor.line == n.Line && d.cursor.column <= n.Column
	column := d.cursor.column
	if !known {
		offset, column = 0, 1
	}
	for ; column < n.Column && offset < len(line); column++ {
		_, size := utf8.DecodeRuneInString(line[offset:])
		offset += size
	}
	d.cursor = cursor{line: n.Line, column: column, offset: offset}
	return line[offset:min(offset+limit, len(line))]
}

// cursor is the last position that textFrom found, so that a file on one long line is not scanned for each value.
type cursor struct{ line, column, offset int }

// QuotedFrom shows n in quotes, where it is known to run to the end of its line.
func (d *Document) QuotedFrom(n *Node) string {
	if n.InFlow {
		return "'...'"
	}
	return Quoted(d.TextFrom(n, LongestQuote))
}

// Beside resolves a path that the file names.
func (d *Document) Beside(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(d.Name), path)
}
