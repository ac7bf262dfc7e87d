package assemblyline

import (
	"slices"
	"strconv"

	"github.com/loopline/loopline/assemblyline/internal/mapping"
	"github.com/loopline/loopline/assemblyline/internal/program"
	"github.com/loopline/loopline/assemblyline/internal/validate"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/hooks"
)

// Validate fails an entry once, with every rule that it breaks. It changes nothing.
type Validate struct {
	Name  string
	Rules []Rule
}

// Rule is what must hold for each value of an attribute. Only Required objects to an empty one.
type Rule struct {
	Attribute string
	Required  bool
	// Unique holds within one reading of the innermost loop, or else of the feed.
	Unique bool
	// Matches is a regular expression in the syntax of package regexp.
	Matches string
	// As, Format and Zone are as in an [Item]. The value must convert, and is compared as converted.
	As, Format, Zone string
	// Min and Max need an As of a number or a time. They are written without Format.
	Min, Max entry.Value
	OneOf    []entry.Value
}

func (v *Validate) node() Node { return Node{Verb: "validate", Name: v.Name} }

func (v *Validate) translate(t *translator) *program.Step {
	s := &program.Step{Verb: program.Validate, Name: v.Name}
	if len(v.Rules) == 0 {
		t.fault("validate needs a rule, such as {id: {required: true}}", "validate")
	}
	for _, rule := range v.Rules {
		s.Rules = append(s.Rules, t.at("validate", rule.Attribute).rule(rule))
	}
	return s
}

func (t *translator) rule(rule Rule) validate.Rule {
	item := Item{To: rule.Attribute, From: hooks.Work(rule.Attribute), As: rule.As, Format: rule.Format, Zone: rule.Zone}
	if rule.Attribute == "" || rule.Attribute == mapping.All {
		t.fault("a rule needs the name of one attribute")
		item.To = "unnamed"
	}
	translated := validate.Rule{Attribute: entry.NewName(rule.Attribute), Item: t.item(item, hooks.RootWork, ""), Required: rule.Required, Unique: rule.Unique}
	if rule.Matches != "" {
		var err error
		if translated.Matches, err = validate.Compile(rule.Matches); err != nil {
			t.fault("matches: "+err.Error(), "matches")
		}
	}
	hasBound := !rule.Min.IsNull() || !rule.Max.IsNull()
	switch {
	case hasBound && !slices.Contains([]string{"int", "decimal", "float", "date", "timestamp"}, rule.As):
		t.fault("min and max need as, with int, decimal, float, date or timestamp")
		return translated
	case !hasBound && !rule.Required && !rule.Unique && rule.Matches == "" && rule.As == "" && rule.OneOf == nil:
		t.fault("the rule asks for nothing")
	case rule.OneOf != nil && len(rule.OneOf) == 0:
		t.fault("oneOf needs a value", "oneOf")
	}
	translated.Min, translated.Max = t.operand(rule, rule.Min, "min"), t.operand(rule, rule.Max, "max")
	if !translated.Min.IsNull() && !translated.Max.IsNull() && validate.Compare(translated.Min, translated.Max) > 0 {
		t.fault("min is more than max", "min")
	}
	for i, value := range rule.OneOf {
		translated.Allow(t.operand(rule, value, "oneOf", strconv.Itoa(i)))
	}
	return translated
}

// operand converts a value that a rule compares with.
func (t *translator) operand(rule Rule, value entry.Value, keys ...string) entry.Value {
	if rule.As == "" || rule.As == "text" {
		return value
	}
	convert, _, err := Item{As: rule.As, Zone: rule.Zone}.conversion()
	if err != nil {
		return entry.Value{} // the rule's own conversion has reported it
	}
	if value, err = convert(value); err != nil {
		t.fault(keys[0]+": "+err.Error(), keys...)
		return entry.Value{}
	}
	return value
}
