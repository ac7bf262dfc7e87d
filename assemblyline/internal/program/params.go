package program

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/hooks"
	"github.com/loopline/loopline/internal/settings"
	"github.com/loopline/loopline/internal/suggest"
)

// param is one item of a step's Params.
type param struct {
	name string
	// index is its place among the items.
	index            int
	selects, secrecy bool
}

const parserSetting = "parser"

func (s *Step) describeParams() {
	for i, name := range s.Params.Targets() {
		field, _ := settings.Lookup(s.Connector, name) // the check has reported any error
		s.params = append(s.params, param{name: name, index: i, selects: field.Select, secrecy: settings.MayHoldSecret(s.Connector, name)})
	}
	// A parser's own settings come last, when it is known which parser it is.
	slices.SortStableFunc(s.params, func(a, b param) int { return rank(a) - rank(b) })
}

func (s *Step) hasSecretParams() bool {
	return slices.ContainsFunc(s.Params.Targets(), func(name string) bool { return settings.MayHoldSecret(s.Connector, name) })
}

func rank(p param) int {
	if strings.HasPrefix(p.name, parserSetting+".") {
		return 1
	}
	return 0
}

// Settings returns the step's connector with the values of its Params set. A null leaves the value as written.
func (s *Step) Settings(values []entry.Value) (connector.Connector, error) {
	c := s.Connector
	if len(s.params) == 0 {
		return c, nil
	}
	for _, p := range s.params {
		var err error
		switch value := values[p.index]; {
		case value.IsNull():
		case p.name == parserSetting && value.Kind() == entry.KindText:
			c, err = s.withParser(c, value.String())
		default:
			c, err = settings.With(c, p.name, value)
		}
		if err != nil {
			return nil, err
		}
	}
	var errs []error
	for _, problem := range settings.Check(c, nil) {
		errs = append(errs, errors.New(problem.Message))
	}
	if errs == nil {
		return c, checkMode(c, s.Mode, true)
	}
	return c, errors.Join(errs...)
}

func (s *Step) withParser(c connector.Connector, name string) (connector.Connector, error) {
	parser := s.Home.Parsers[name]
	if parser == nil {
		return nil, fmt.Errorf("there is no parser %q: %s", name, suggest.Hint(name, slices.Sorted(maps.Keys(s.Home.Parsers))))
	}
	return settings.WithParser(c, parser)
}

// SecretsIn returns the secrets that Params may have put into the step's settings.
func (s *Step) SecretsIn(c connector.Connector) []string {
	if !slices.ContainsFunc(s.params, func(p param) bool { return p.secrecy }) {
		return nil
	}
	return settings.Secrets(c)
}

// OnlySelects reports whether going from one set of Params' values to another needs no new connection.
func (s *Step) OnlySelects(before, after []entry.Value) bool {
	return !slices.ContainsFunc(s.params, func(p param) bool { return !p.selects && !before[p.index].Equal(after[p.index]) })
}

// ReopensEachTime reports whether the step opens and closes its connector at each visit.
func (s *Step) ReopensEachTime() bool {
	return s.Verb == Pages || s.Verb == Loop && s.Loop.Init == Initialize
}

// HasConnectionHooks reports whether a hook runs when the step's connector opens or closes.
func (s *Step) HasConnectionHooks() bool {
	return s.Hooks[hooks.BeforeInitialize] != nil || s.Hooks[hooks.AfterInitialize] != nil ||
		s.Hooks[hooks.BeforeClose] != nil || s.Hooks[hooks.AfterClose] != nil
}
