package schema

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	filter "github.com/scim2/filter-parser/v2"

	"github.com/loopline/loopline/entry"
)

// maxFilterLength is far above what a URL holds, and bounds the parser's depth.
const maxFilterLength = 16 << 10

// Filter tests a resource, or an element of an attribute.
type Filter struct {
	Text    string
	Matches func(*entry.Entry) bool
	// seed has the parts that a new element needs in order to match, or is nil if the filter does not say.
	seed *entry.Entry
}

// escapes matches those of JSON, and those that the template tag filter makes, which are LDAP's.
var escapes = regexp.MustCompile(`\\[0-7][0-9a-f]|\\.`)

// Parse checks a filter's syntax, and returns it as the server must get it.
func Parse(text string) (string, filter.Expression, error) {
	if len(text) > maxFilterLength {
		return "", nil, fmt.Errorf("it is longer than %d bytes", maxFilterLength)
	}
	text = escapes.ReplaceAllStringFunc(strings.TrimSpace(text), func(escape string) string {
		code, err := strconv.ParseUint(escape[1:], 16, 8)
		if len(escape) < len(`\22`) || err != nil {
			return escape
		}
		quoted := string(entry.Text(string(rune(code))).AppendJSON(nil))
		return quoted[1 : len(quoted)-1]
	})
	parsed, err := filter.ParseFilterNumber([]byte(text))
	if err != nil {
		return "", nil, errors.New(`it is no SCIM filter, such as externalId pr or userType eq "Employee"`)
	}
	return text, parsed, nil
}

// Filter returns the filter of a text.
func (t *Type) Filter(text string) (*Filter, error) {
	text, parsed, err := Parse(text)
	if err != nil {
		return nil, err
	}
	matches, err := t.compile(parsed)
	return &Filter{Text: text, Matches: matches}, err
}

func (a *Attribute) elementFilter(text string, parsed filter.Expression) (*Filter, error) {
	parts := &Type{Core: Schema{Attributes: a.SubAttributes}}
	matches, err := parts.compile(parsed)
	if err != nil {
		return nil, fmt.Errorf("in %s: %w", a.Name, err)
	}
	f := &Filter{Text: text, Matches: matches, seed: entry.New()}
	if !parts.fillSeed(f.seed, parsed) {
		f.seed = nil
	}
	return f, nil
}

// fillSeed sets the parts that a filter of equalities asks for, and reports whether it is one.
func (t *Type) fillSeed(seed *entry.Entry, parsed filter.Expression) bool {
	switch n := parsed.(type) {
	case *filter.LogicalExpression:
		return n.Operator == filter.AND && t.fillSeed(seed, n.Left) && t.fillSeed(seed, n.Right)
	case *filter.AttributeExpression:
		p, value, _ := t.operands(n) // it has been compiled
		seed.Set(p.Attribute.Name, value)
		return n.Operator == filter.EQ
	default:
		return false
	}
}

func (t *Type) compile(parsed filter.Expression) (func(*entry.Entry) bool, error) {
	switch n := parsed.(type) {
	case *filter.LogicalExpression:
		left, leftErr := t.compile(n.Left)
		right, rightErr := t.compile(n.Right)
		if n.Operator == filter.AND {
			return func(e *entry.Entry) bool { return left(e) && right(e) }, cmp.Or(leftErr, rightErr)
		}
		return func(e *entry.Entry) bool { return left(e) || right(e) }, cmp.Or(leftErr, rightErr)
	case *filter.NotExpression:
		inner, err := t.compile(n.Expression)
		return func(e *entry.Entry) bool { return !inner(e) }, err
	case *filter.ValuePath:
		p, err := t.resolve(n.AttributePath)
		if err == nil {
			p.Sub = nil
			p.Filter, err = p.Attribute.elementFilter("", n.ValueFilter)
		}
		return func(e *entry.Entry) bool { return !p.Values(e).IsNull() }, err
	case *filter.AttributeExpression:
		p, wanted, err := t.operands(n)
		return func(e *entry.Entry) bool { return compares(p.Leaf(), p.Values(e), n.Operator, wanted) }, err
	default:
		return nil, errors.New("it has a part that cannot be checked")
	}
}

func (t *Type) operands(n *filter.AttributeExpression) (p Path, value entry.Value, err error) {
	if p, err = t.resolve(n.AttributePath); err != nil || n.CompareValue == nil {
		return p, value, err
	}
	if p.Sub == nil && p.Attribute.isComplex() {
		p.Sub = find(p.Attribute.SubAttributes, "value")
		if p.Sub == nil {
			return p, value, fmt.Errorf("%s is made of parts, so name one to compare", p.Attribute.Name)
		}
	}
	text := fmt.Sprint(n.CompareValue)
	// The parser leaves the escapes in a string.
	if _, quoted := n.CompareValue.(string); quoted {
		if err := json.Unmarshal([]byte(`"`+text+`"`), &text); err != nil {
			return p, value, err
		}
	}
	if value, err = p.Leaf().Hold(entry.Text(text)); err != nil {
		err = fmt.Errorf("%s: %w", p.Name(), err)
	}
	return p, value, err
}

func compares(a *Attribute, held entry.Value, operator filter.CompareOperator, wanted entry.Value) bool {
	switch {
	case operator == filter.NE:
		return !compares(a, held, filter.EQ, wanted)
	case operator == filter.PR || wanted.IsNull():
		return held.IsNull() == (operator == filter.EQ)
	}
	want := a.Key(wanted)
	return slices.ContainsFunc(slices.Collect(held.Values()), func(value entry.Value) bool {
		have := a.Key(value)
		order := strings.Compare(have, want)
		if wanted.Kind() == entry.KindTime {
			order = value.Time().Compare(wanted.Time())
		} else if wanted.Kind() == entry.KindInt || wanted.Kind() == entry.KindDecimal {
			x, _ := strconv.ParseFloat(have, 64)
			y, _ := strconv.ParseFloat(want, 64)
			order = cmp.Compare(x, y)
		}
		switch operator {
		case filter.CO:
			return strings.Contains(have, want)
		case filter.SW:
			return strings.HasPrefix(have, want)
		case filter.EW:
			return strings.HasSuffix(have, want)
		case filter.GT, filter.GE:
			return order > 0 || order == 0 && operator == filter.GE
		case filter.LT, filter.LE:
			return order < 0 || order == 0 && operator == filter.LE
		default:
			return have == want
		}
	})
}
