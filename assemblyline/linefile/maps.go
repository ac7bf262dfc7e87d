package linefile

import (
	"slices"

	"github.com/loopline/loopline/assemblyline"
	"github.com/loopline/loopline/assemblyline/linefile/internal/yamltree"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/hooks"
)

// mapForms makes the forms of attribute maps and links.
type mapForms struct {
	check      *yamltree.Checker
	forms      *forms
	code       *scripts
	connectors *connectors
}

func (m *mapForms) mapping() form[assemblyline.Map] {
	return form[assemblyline.Map]{shape{label: "attribute map", schema: ref("map")}, func(n *yamltree.Node) assemblyline.Map {
		if n.IsNull() {
			m.check.Reject(n, "%s: is empty; write {} to map nothing", n.Name())
		}
		items := assemblyline.Map{}
		for _, value := range m.check.Entries(n) {
			if item, ok := m.item(value); ok {
				items = append(items, item)
			}
		}
		return items
	}}
}

// params is a map to a connector's settings. It names a nested one with a dot, since a YAML map is an item's long form.
func (m *mapForms) params() form[assemblyline.Map] {
	mapping := m.mapping()
	return form[assemblyline.Map]{mapping.shape, func(n *yamltree.Node) assemblyline.Map {
		keys := keyNames(m.itemLongKeys(&assemblyline.Item{}))
		isKey := func(inner *yamltree.Node) bool { return slices.Contains(keys, inner.Name()) }
		for _, param := range n.Items {
			if n.IsMap() && param.IsMap() && len(param.Items) > 0 && !slices.ContainsFunc(param.Items, isKey) {
				m.check.Reject(param, "params names a nested setting with a dot, as in %s.%s: ...; a map here needs from or value", param.Name(), param.Items[0].Name())
				return nil
			}
		}
		return mapping.read(n)
	}}
}

func (m *mapForms) item(n *yamltree.Node) (assemblyline.Item, bool) {
	to := n.Name()
	item := assemblyline.Item{To: to}
	switch {
	case to == "*" && n.IsMap():
		m.forms.readKeys(n, `"*"`, m.starKeys(&item))
	case to == "*":
		return item, m.forms.flag().read(n)
	case !n.IsMap():
		item.From = m.code.values().read(n)
	default:
		if n.Get("from") == nil && n.Get("value") == nil {
			item = assemblyline.Copy(to, to)
		} else if n.Get("from") != nil && n.Get("value") != nil {
			m.check.Fault(n.Get("value").Key, `%s: takes "from" or "value", not both`, to)
		}
		m.forms.readKeys(n, "the map item "+to, m.itemLongKeys(&item))
		item.Optional = n.Get("default") != nil
	}
	return item, true
}

func (m *mapForms) starKeys(item *assemblyline.Item) []key {
	return []key{bind("except", &item.Except, m.forms.names(), "For the item `\"*\"`, which copies everything: the attributes to leave out.")}
}

func (m *mapForms) itemLongKeys(item *assemblyline.Item) []key {
	return append([]key{
		bind("from", &item.From, m.code.values(), "What to set. With neither this nor `value`, it is the attribute of the same name."),
		bind("value", &item.From, converted(m.forms.literal(), func(_ *yamltree.Node, value entry.Value) hooks.Expr { return hooks.Literal(value) }),
			"What to set, taken as it is written."),
		bind("when", &item.When, m.code.condition(), "The item is left out unless this holds. It sees `current`."),
		bind("default", &item.Default, m.forms.literal(), "Used when the result is null or empty. It also makes the columns that the item reads optional."),
		bind("required", &item.Required, m.forms.flag(), "Makes a null or empty result an error."),
		bind("as", &item.As, word[string](m.forms, "text", "int", "decimal", "float", "bool", "date", "timestamp"), "Converts the result. Empty text becomes null."),
		bind("format", &item.Format, m.forms.text(), "A strftime pattern, or a sample number such as `1.234,5`."),
		bind("scale", &item.Scale, converted(m.forms.atLeast(0), func(_ *yamltree.Node, places int) *int { return &places }),
			"Rounds a decimal or an int to that many places. A half goes away from zero."),
		bind("zone", &item.Zone, m.forms.text(), "The time zone of a time that names none; UTC by default."),
		bind("policy", &item.Policy, word[assemblyline.Policy](m.forms, "force", "keep", "merge", "create", "gather"),
			"What a modify does: make it equal (the default), write only if the target has no value, add values and remove none, "+
				"write only on add, or hold after the run just what all the entries gave."),
	}, m.suppliedKeys(item)...)
}

func operators() []connector.Operator {
	return []connector.Operator{
		connector.Equals, connector.NotEquals, connector.Less, connector.LessOrEqual, connector.Greater,
		connector.GreaterOrEqual, connector.Contains, connector.StartsWith, connector.EndsWith,
	}
}

func (m *mapForms) link() form[assemblyline.Link] {
	return form[assemblyline.Link]{shape{label: "link", schema: ref("link")}, func(n *yamltree.Node) (link assemblyline.Link) {
		if n.IsList() && len(n.Items) == 0 {
			m.check.Reject(n, "link: is empty")
		}
		for _, group := range n.OneOrMore() {
			if !group.IsMap() {
				m.check.Wrong(group, "attributes and their values, such as {uid: work.uid}")
				link = append(link, nil)
				continue
			}
			link = append(link, m.criteria(group))
		}
		return link
	}}
}

func (m *mapForms) criteria(group *yamltree.Node) (criteria []assemblyline.Criterion) {
	for _, attribute := range group.Items {
		if !attribute.IsMap() {
			criteria = append(criteria, assemblyline.Criterion{Attribute: attribute.Name(), Value: m.code.values().read(attribute)})
			continue
		}
		// An empty criterion is refused, since without it the link would match more entries.
		if len(attribute.Items) == 0 {
			m.check.Reject(attribute, "%s: needs a value, or an operator with one", attribute.Name())
			group.Rejected = true
		}
		for _, operand := range attribute.Items {
			criteria = append(criteria, assemblyline.Criterion{
				Attribute: attribute.Name(), Operator: connector.Operator(operand.Name()), Value: m.code.values().read(operand),
			})
		}
	}
	return criteria
}

func (m *mapForms) linkKey(into *assemblyline.Link) key {
	return required(bind("link", into, m.link(), "The criteria that find the entry."))
}

func (m *mapForms) inputMapKey(into *assemblyline.Map) key {
	return bind("map", into, m.mapping(), "Maps from `conn` to `work`. Without it, everything is copied.")
}

func (m *mapForms) outputMapKey(into *assemblyline.Map) key {
	return bind("map", into, m.mapping(), "Maps from `work` to `conn`. Without it, everything is copied.")
}

func (m *mapForms) replyKey(into *assemblyline.Map, what string) key {
	return bind("reply", into, m.mapping(), "Maps "+what+" from `conn` to `work`.")
}
