package linefile

import (
	"errors"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/loopline/loopline/assemblyline/linefile/internal/yamltree"
	"github.com/loopline/loopline/assemblyline/report"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/hooks"
	"github.com/loopline/loopline/hooks/js"
)

var (
	singleWord = regexp.MustCompile(`^[A-Za-z]+$`)
	// reference matches text that was surely meant as an expression, such as work.name.
	reference = regexp.MustCompile(`^(work|conn|current|vars|item|page|loop|loops)(\.[\pL_$]|\[)`)
	// sentence matches plain words, which were surely not meant as an expression.
	sentence = regexp.MustCompile(`^[\pL\d][\pL\d@=,./-]*( [\pL\d@=,./-]+)*$`)
	// numbering matches a phone number, a date or a code, of which JavaScript would make another number: 555-1234 gives -679.
	numbering = regexp.MustCompile(`^(\+?\d+(-\d+)+|\d+/\d+/\d+|[0+]\d+)$`)
	// wordOperator matches the operators of SQL and Python, and spacedName a name such as work.First Name.
	wordOperator = regexp.MustCompile(`(?i)\s(and|or)\s|^not\s`)
	spacedName   = regexp.MustCompile(`^(work|conn|current)\.([\pL\d_]+( [\pL\d_]+)+)$`)
)

func isWord(text string) bool { return singleWord.MatchString(text) }

// scripts compiles a file's JavaScript.
type scripts struct {
	load  *load
	check *yamltree.Checker
	doc   *yamltree.Document

	engine *js.Engine
	// hasFiles is set if the file names script files.
	hasFiles bool
}

func (sc *scripts) readFiles(n *yamltree.Node) {
	var sources []js.Source
	for _, item := range n.OneOrMore() {
		name, ok := sc.check.Scalar(item, "the path of a JavaScript file")
		if !ok || !sc.check.Spend(item, fileCost) {
			continue
		}
		_, text, err := sc.load.readSource(sc.doc.Beside(name))
		if err != nil {
			sc.check.Reject(item, "%v", err)
			continue
		}
		sources = append(sources, js.Source{Name: sc.doc.Beside(name), Line: 1, Text: text})
	}
	sc.hasFiles = len(sources) > 0
	sc.start(sources)
}

// start makes the engine that compiles the file's code. After a fault the earlier one stays, to check the rest.
func (sc *scripts) start(sources []js.Source) {
	engine, err := js.New(js.Config{Scripts: sources, Functions: sc.load.registry.Functions, Constants: sc.load.registry.Constants})
	if err == nil {
		sc.engine = engine
		return
	}
	causes := []error{err}
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		causes = joined.Unwrap()
	}
	for _, cause := range causes {
		if syntax, ok := errors.AsType[*js.SyntaxError](cause); ok {
			sc.check.Add(report.Fault{File: syntax.Name, Line: syntax.Line, Column: syntax.Column, Message: "JavaScript: " + syntax.Message})
		} else {
			sc.check.Fault(sc.doc.Root, "%v", cause)
		}
	}
}

// values is the form of an expression in which a bare reference stands for all of an attribute's values.
func (sc *scripts) values() form[hooks.Expr] { return sc.form((*js.Engine).Values, true) }

func (sc *scripts) expression() form[hooks.Expr] { return sc.form((*js.Engine).Expr, false) }

func (sc *scripts) condition() form[hooks.Expr] { return sc.form((*js.Engine).Condition, false) }

// form is the form of an expression. YAML's own numbers and booleans are literals, and with lists set, so are its lists.
func (sc *scripts) form(compile func(*js.Engine, js.Source) (hooks.Expr, error), lists bool) form[hooks.Expr] {
	schema := typed("string", "number", "boolean")
	if lists {
		schema = typed("string", "number", "boolean", "null", "array")
	}
	return form[hooks.Expr]{shape{label: "expression", schema: schema}, func(n *yamltree.Node) hooks.Expr {
		switch {
		case n.Rejected:
		case n.IsNull() && n.Text == "" && n.InFlow:
			sc.check.Reject(n.Start(), "%q has no expression; %s", n.Name(), keyHint(n, nil))
		case n.IsNull() && (n.Text == "" || !lists), n.IsText() && strings.TrimSpace(n.Text) == "":
			sc.check.Reject(n, `%s: needs an expression; for empty text, write '""'`, n.Name())
		case n.IsMap(), n.IsList() && !lists:
			sc.misread(n)
		case !n.IsText():
			return hooks.Literal(sc.check.ValueOf(n, sc.listItem))
		case numbering.MatchString(n.Text):
			sc.check.Reject(n, "%s: JavaScript would make a number of %s; for the text itself, write %s", n.Name(), n.Text, yamltree.Quoted(`"`+n.Text+`"`))
		default:
			expr, err := compile(sc.engine, sc.source(n))
			if err == nil {
				return expr
			}
			sc.report(n, err)
		}
		n.Rejected = true
		return hooks.Literal(entry.Value{})
	}}
}

// listItem reads a value inside a YAML list that stands where an expression may.
func (sc *scripts) listItem(n *yamltree.Node) entry.Value {
	if n.IsText() && n.Style == 0 && reference.MatchString(n.Text) {
		sc.check.Reject(n, "a YAML list is taken as written, so %s would be that text; put the whole list in quotes to make it an expression: '[%s, ...]'", n.Text, n.Text)
	}
	return sc.check.Exact(n)
}

func (sc *scripts) script() form[hooks.Hook] {
	return form[hooks.Hook]{shape{label: "JavaScript", schema: typed("string")}, func(n *yamltree.Node) hooks.Hook {
		switch {
		case n.Rejected:
		case n.IsMap() || n.IsList():
			sc.misread(n)
		case isSignalName(n.Text):
			sc.check.Reject(n, "%s alone does nothing; call it: system.%s()", n.Text, strings.TrimPrefix(n.Text, "system."))
		default:
			hook, err := sc.engine.Script(sc.source(n))
			if err == nil {
				return hook
			}
			sc.report(n, err)
		}
		return nil
	}}
}

// misread rejects code that YAML took for a map or a list.
func (sc *scripts) misread(n *yamltree.Node) {
	if n.Style&yaml.FlowStyle == 0 {
		sc.check.Reject(n, "%s: takes JavaScript, and YAML reads this as %s; put it in quotes, or write %s: | above it", n.Name(), n.Describe(), n.Name())
		return
	}
	sc.check.Reject(n, "%s: takes JavaScript, and YAML reads this as %s; put it in quotes: %s", n.Name(), n.Describe(), sc.doc.QuotedFrom(n))
}

func (sc *scripts) source(n *yamltree.Node) js.Source {
	source := js.Source{Name: sc.doc.Name, Line: n.Line, Text: n.Text}
	if n.IsBlock() {
		source.Line++
	}
	return source
}

// report shows a syntax error where it lies in the file.
func (sc *scripts) report(n *yamltree.Node, err error) {
	syntax, ok := errors.AsType[*js.SyntaxError](err)
	if !ok {
		sc.check.Reject(n, "JavaScript: %v", err)
		return
	}
	n.Rejected = true
	at, lines := sc.doc.At(n.Line, n.Column), strings.Split(strings.TrimRight(n.Text, "\n"), "\n")
	inner := min(max(syntax.Line, 1), len(lines))
	// Folding and escapes move the text, and then the value's start is all that is known.
	if line := sc.source(n).Line + inner - 1; line <= len(sc.doc.Lines) {
		if offset := strings.LastIndex(sc.doc.Lines[line-1], lines[inner-1]); offset >= 0 {
			at = sc.doc.At(line, len([]rune(sc.doc.Lines[line-1][:offset]))+min(max(syntax.Column, 1), len(lines[inner-1])+1))
		}
	}
	sc.check.Fault(at, "JavaScript: %s%s", syntax.Message, sc.hint(n))
}

// hint names the likely cause of a syntax error, such as how YAML read the text.
func (sc *scripts) hint(n *yamltree.Node) string {
	rest := strings.TrimSpace(strings.TrimPrefix(sc.doc.TextFrom(n, len(n.Text)+yamltree.LongestQuote), n.Text))
	switch {
	case n.Style == 0 && strings.HasPrefix(rest, "#") && (strings.Count(n.Text, `"`)+strings.Count(n.Text, "'"))%2 == 1:
		return `; YAML takes " #" for the start of a comment, so put the value in quotes: ` + sc.doc.QuotedFrom(n)
	case n.Style == 0 && n.InFlow && strings.Count(n.Text, "(") > strings.Count(n.Text, ")"):
		return "; inside {} a comma ends the value, so put the expression in quotes"
	case strings.HasPrefix(n.Text, "${"):
		return "; ${...} works in settings and vars, and an expression reads a variable as vars.name"
	case sentence.MatchString(n.Text) && !reference.MatchString(n.Text) && !strings.Contains(n.Text, "=="):
		return "; for the text itself, write " + yamltree.Quoted(`"`+n.Text+`"`)
	case wordOperator.MatchString(n.Text):
		return "; JavaScript writes and, or and not as &&, || and !"
	case spacedName.MatchString(n.Text):
		return "; for a name with a space, write " + yamltree.Quoted(spacedName.ReplaceAllString(n.Text, `$1["$2"]`))
	default:
		return ""
	}
}
