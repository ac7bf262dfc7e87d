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
		if name, _, ok := strings.Cut(message, ": "); ok {
			if _, err := Lookup(config, name); err == nil {
				at = slices.Concat(path, strings.Split(name, "."))
			}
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

func (c *checker) group(owner reflect.Value, fields []Field, path []string) {
	var needs []string
	choices, met := map[string][]string{}, map[string]bool{}
	for i := range fields {
		f := &fields[i]
		at, value := append(slices.Clone(path), f.Name), owner.FieldByIndex(f.index)
		dotted := strings.Join(at, ".")
		given := !value.IsZero() || c.givenByParams(dotted)
		if f.Required && !given {
			c.report(at, "%s %q", Missing, dotted)
		}
		if f.need != "" {
			if choices[f.need] == nil {
				needs = append(needs, f.need)
			}
			choices[f.need] = append(choices[f.need], strconv.Quote(dotted))
			met[f.need] = met[f.need] || given
		}
		if given {
			c.value(f, value, at)
		}
	}
	for _, need := range metInGo(owner) {
		met[need] = true
	}
	for _, need := range needs {
		if !met[need] {
			c.report(path, "%s %s", Missing, strings.Join(choices[need], " or "))
		}
	}
}

// metInGo returns the need groups that owner's Go-only fields meet, as a *sql.DB stands in for a URL.
func metInGo(owner reflect.Value) []string {
	owner, s := structOf(owner)
	var met []string
	for _, index := range s.goOnly {
		_, options, _ := strings.Cut(owner.Type().FieldByIndex(index).Tag.Get("setting"), ",")
		for option := range strings.SplitSeq(options, ",") {
			if group, ok := strings.CutPrefix(option, "need="); ok && !owner.FieldByIndex(index).IsZero() {
				met = append(met, group)
			}
		}
	}
	return met
}

func (c *checker) givenByParams(path string) bool {
	path = strings.ToLower(path) + "."
	return slices.ContainsFunc(c.byParams, func(param string) bool {
		param = strings.ToLower(param) + "."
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
			c.value(f, value.Index(i), append(slices.Clone(path), strconv.Itoa(i)))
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
