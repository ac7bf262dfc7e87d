package linefile

import (
	"github.com/loopline/loopline/assemblyline"
	"github.com/loopline/loopline/assemblyline/linefile/internal/yamltree"
	"github.com/loopline/loopline/entry"
)

func (l *loader) groupKey(into **assemblyline.Group) key {
	return bind("group", into, record(l.forms, func(group *assemblyline.Group) []key {
		return []key{
			required(bind("by", &group.By, l.forms.names(), "The attributes that a group's records share.")),
			bind("into", &group.Into, l.forms.text(), "The attribute that gets the list of its records; `rows` by default."),
			bind("sorted", &group.Sorted, l.forms.flag(), "Promises that a group's records are adjacent, so that the source need not be read whole first."),
		}
	}), "Gives one entry for each distinct value of `by`.")
}

func validateStep(l *loader) stepKeys {
	s := &assemblyline.Validate{}
	rule := record(l.forms, l.ruleKeys)
	rules := form[[]assemblyline.Rule]{shape{label: "map of attributes and their rules", schema: mapOf(rule.schema), keys: rule.keys}, func(n *yamltree.Node) (rules []assemblyline.Rule) {
		for _, item := range l.check.Entries(n) {
			read := rule.read(item)
			read.Attribute = item.Name()
			rules = append(rules, *read)
		}
		return rules
	}}
	return stepKeys{s, &s.Name, objectOf(&s.Rules, rules), nil}
}

func (l *loader) ruleKeys(rule *assemblyline.Rule) []key {
	// As text, so that 007 and 1.10 stay as they are written.
	asWritten := converted(l.forms.text(), func(_ *yamltree.Node, text string) entry.Value { return entry.Text(text) })
	choices := form[[]entry.Value]{shape{label: "list", schema: listOf(typed("string", "number", "boolean"))}, func(n *yamltree.Node) []entry.Value {
		values := []entry.Value{}
		for _, item := range n.OneOrMore() {
			values = append(values, asWritten.read(item))
		}
		return values
	}}
	return []key{
		bind("required", &rule.Required, l.forms.flag(), "Refuses an empty value, which no other rule does."),
		bind("unique", &rule.Unique, l.forms.flag(), "Refuses a value that an earlier entry of the innermost loop, or else of the feed, has had."),
		bind("matches", &rule.Matches, l.forms.text(), "A regular expression in RE2's syntax."),
		bind("oneOf", &rule.OneOf, choices, "The values that are allowed."),
		bind("as", &rule.As, word[string](l.forms, "text", "int", "decimal", "float", "bool", "date", "timestamp"), "What the value must convert to."),
		bind("format", &rule.Format, l.forms.text(), "As in a map item."),
		bind("zone", &rule.Zone, l.forms.text(), "As in a map item."),
		bind("min", &rule.Min, asWritten, "The least number or time that is allowed. It needs `as`."),
		bind("max", &rule.Max, asWritten, "The most that is allowed."),
	}
}
