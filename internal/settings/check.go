package settings

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/loopline/loopline/connector"
)

// Problem is one thing that is wrong with a connector's settings.
type Problem struct {
	// Path leads to the setting, which may be missing. It is empty for the connector as a whole.
	Path    []string
	Message string
}

// Missing starts the message of each [Problem] about a setting that is not given.
const Missing = "missing setting"

// Check returns all that is wrong with config. byParams lists the dotted paths of the settings that params will give.
func Check(config any, byParams []string) []Problem {
	c := checker{byParams: byParams}
	c.config(config, nil)
	return c.problems
}

type checker struct {
	byParams []string
	problems []Problem
}

func (c *checker) report(path []string, format string, args ...any) {
	c.problems = append(c.problems, Problem{Path: path, Message: fmt.Sprintf(format, args...)})
}

func (c *checker) config(config any, path []string) {
	v, s := structOf(reflect.ValueOf(config))
	before := len(c.problems)
	c.group(v, s.fields, path)
	own, ok := config.(connector.Checker)
	if !ok {
		return
	}
	found := c.problems[before:]
	for _, err := range split(own.Check()) {
		at, message := path, err.Error()
		name, _, _ := strings.Cut(message, " ")
		name = strings.TrimSuffix(name, ":")
		if _, err := Lookup(config, name); err == nil {
			at = slices.Concat(path, strings.Split(name, "."))
		}
		// A connector's Check may call its parser's, or test an enum again.
		repeats := func(p Problem) bool {
			return strings.HasSuffix(message, p.Message) || len(at) > len(path) && slices.Equal(p.Path, at)
		}
		if !slices.ContainsFunc(found, repeats) {
			c.report(at, "%s", message)
		}
	}
}

func split(err error) []error {
	joined, ok := err.(interface{ Unwrap() []error })
	switch {
	case err == nil:
		return nil
	case !ok:
		return []error{err}
	}
	var all []error
	for _, part := range joined.Unwrap() {
		all = append(all, split(part)...)
	}
	return all
}

// group runs each time that params are applied, so it does nothing for a setting that has no rule.
func (c *checker) group(owner reflect.Value, fields []Field, path []string) {
	for i := range fields {
		f := &fields[i]
		if f.Required && !c.given(owner, f, path) {
			c.report(inside(path, f.Name), "%s %q", Missing, dotted(path, f))
		}
		if f.need != "" && slices.IndexFunc(fields, func(other Field) bool { return other.need == f.need }) == i {
			c.need(owner, fields, f.need, path)
		}
		if (f.Enum != nil || f.Fields != nil || f.Type == Parser) && c.given(owner, f, path) {
			c.value(f, owner.FieldByIndex(f.index), inside(path, f.Name))
		}
	}
}

func inside(path []string, name string) []string { return append(slices.Clip(path), name) }

func dotted(path []string, f *Field) string { return strings.Join(inside(path, f.Name), ".") }

func (c *checker) given(owner reflect.Value, f *Field, path []string) bool {
	return !owner.FieldByIndex(f.index).IsZero() || len(c.byParams) > 0 && c.givenByParams(dotted(path, f))
}

// need checks one group, which a Go-only field may meet too, as a *sql.DB stands in for a URL.
func (c *checker) need(owner reflect.Value, fields []Field, group string, path []string) {
	for _, candidates := range [][]Field{fields, shapeOf(owner.Type()).goOnly} {
		for i := range candidates {
			if f := &candidates[i]; f.need == group && c.given(owner, f, path) {
				return
			}
		}
	}
	var choices []string
	for i := range fields {
		if f := &fields[i]; f.need == group {
			choices = append(choices, strconv.Quote(dotted(path, f)))
		}
	}
	c.report(path, "%s %s", Missing, strings.Join(choices, " or "))
}

func (c *checker) givenByParams(path string) bool {
	path += "."
	return slices.ContainsFunc(c.byParams, func(param string) bool {
		param += "."
		return param == "*." || strings.HasPrefix(param, path) || strings.HasPrefix(path, param)
	})
}

func (c *checker) value(f *Field, value reflect.Value, path []string) {
	switch typeOf(value.Type()) {
	case Text:
		text := reflect.Indirect(value)
		if text.IsValid() && text.String() != "" && f.Enum != nil && !slices.ContainsFunc(f.Enum, func(choice string) bool {
			return strings.EqualFold(choice, text.String())
		}) {
			_, err := assignment{field: f, secret: f.Secret}.choice(text.String())
			c.report(path, "%s: %v", f.Name, err)
		}
	case List:
		for i := range value.Len() {
			c.value(f, value.Index(i), inside(path, strconv.Itoa(i)))
		}
	case Group:
		if inner := reflect.Indirect(value); inner.IsValid() {
			c.group(inner, f.Fields, path)
		}
	case Parser:
		if !value.IsNil() {
			c.config(value.Interface(), path)
		}
	}
}
