package linefile

import (
	"fmt"
	"strings"

	"github.com/loopline/loopline/assemblyline"
	"github.com/loopline/loopline/assemblyline/report"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/internal/settings"
	"github.com/loopline/loopline/internal/suggest"
	"github.com/loopline/loopline/parsers"
)

// namedConnector is an item of "connectors". It is built when it is first needed, as one may use another.
type namedConnector struct {
	node                *node
	value               connector.Connector
	started, done, used bool
}

func (l *loader) readConnectors(n *node) {
	l.connectors = map[string]*namedConnector{}
	for _, item := range l.entries(n) {
		l.connectors[item.name()] = &namedConnector{node: item}
	}
	for _, item := range l.entries(n) {
		l.build(l.connectors[item.name()])
	}
}

func (l *loader) build(named *namedConnector) {
	if named.started {
		return
	}
	named.started = true
	named.value = l.readConnector(named.node)
	if named.value != nil {
		named.value = settings.WithName(named.value, named.node.name())
	}
	named.done = true
}

// checkUnusedConnectors checks the named connectors that no step uses, which the engine never sees. A missing setting is no fault,
// since a use could give it.
func (l *loader) checkUnusedConnectors() {
	for _, named := range l.connectors {
		if named.used || named.value == nil {
			continue
		}
		var faults report.Faults
		for _, problem := range settings.Check(named.value, []string{"*"}) {
			faults = append(faults, report.Fault{Path: problem.Path, Message: problem.Message})
		}
		l.place(named.node, faults)
	}
}

// site is a step's connector.
type site struct {
	node   *node
	value  *connector.Connector
	params *assemblyline.Map
}

// connector is the form of the connector that is read into a step's field.
func (l *loader) connector(field *connector.Connector, params *assemblyline.Map) form[connector.Connector] {
	return form[connector.Connector]{shape{label: "connector", schema: ref("connector")}, func(n *node) connector.Connector {
		l.sites = append(l.sites, site{n, field, params})
		return l.readConnector(n)
	}}
}

// nameConnectors notes the names that steps use. A table that starts empty has nothing but a name to tell it from
// another, so one that is written in its step gets a name of its own.
func (l *loader) nameConnectors() {
	l.file.Connectors = map[string]connector.Connector{}
	for name, named := range l.connectors {
		l.file.Connectors[name] = named.value
	}
	for _, s := range l.sites {
		if *s.value != nil {
			l.filters[settings.Identity(*s.value)] = s.writtenFilters()
		}
		switch entries := s.node.child("entries"); {
		case s.node.base != nil:
			l.uses[s.value] = s.node.base.name()
		case *s.value != nil && len(*s.params) == 0 && (entries == nil || len(entries.items) == 0):
			l.unnamed++
			*s.value = settings.WithName(*s.value, fmt.Sprintf("%s #%d", s.node.connectorType, l.unnamed))
		}
	}
}

func (l *loader) readConnector(n *node) connector.Connector {
	var base connector.Connector
	typeName, use := n.get("type"), n.get("use")
	switch {
	case n.isText():
		base = l.use(n, n)
	case !n.isMap():
		l.wrong(n, "a connector: its name, {type: ...} or {use: ...}")
	case typeName != nil && use != nil:
		l.fault(use.key, `a connector has "type" or "use", not both`)
	case use != nil:
		base = l.use(n, use)
	case typeName != nil:
		base, n.connectorType = prototype(l, typeName, "connector", l.registry.Connectors), l.expanded().read(typeName)
	default:
		l.fault(n.start(), `a connector needs "use" with a name from connectors, or "type"; %s`, suggest.Hint("", sortedKeys(l.registry.Connectors)))
	}
	if base == nil {
		n.rejected = true
		return nil
	}
	// The parser comes last, as the default one may depend on the other settings.
	for _, ofParser := range []bool{false, true} {
		for _, item := range n.items {
			first, _, _ := strings.Cut(item.name(), ".")
			if field, _ := settings.Lookup(base, first); item != typeName && item != use && (field.Type == settings.Parser) == ofParser {
				base = set(l, base, "", n, item)
			}
		}
	}
	return base
}

// use returns the connector that name names, for the connector n.
func (l *loader) use(n, name *node) connector.Connector {
	text := l.expanded().read(name)
	named := l.connectors[text]
	switch {
	case name.rejected:
	case named == nil && l.registry.Connectors[text] != nil:
		l.reject(name, "connectors has none named %q; for that type, write {type: %s, ...}", text, text)
	case named == nil:
		l.reject(name, "unknown connector %q; %s", text, suggest.Hint(text, sortedKeys(l.connectors)))
	case named.started && !named.done:
		l.reject(name, "the connector %q uses itself", text)
	default:
		l.build(named)
		named.used, n.base, n.connectorType = true, named.node, named.node.connectorType
		return named.value
	}
	return nil
}

// prototype returns the registered value of the type that n names, or nil.
func prototype[T any](l *loader, n *node, what string, registered map[string]T) T {
	name := l.expanded().read(n)
	value, ok := registered[name]
	if !ok {
		l.reject(n, "unknown %s type %q; %s", what, name, suggest.Hint(name, sortedKeys(registered)))
	}
	return value
}

// set returns config, which owner describes, with the setting that item gives. The prefix is the dotted path to item.
func set[T any](l *loader, config T, prefix string, owner, item *node) T {
	path := prefix + item.name()
	field, err := settings.Lookup(config, path)
	if err != nil {
		message := err.Error()
		if item.inFlow && item.isNull() && item.text == "" {
			message = "unknown setting; " + keyHint(item, nil) // the key may be the rest of a password
		}
		l.fault(item.key, "%s", message)
		owner.excused = append(owner.excused, "")
		return config
	}
	whole := strings.HasSuffix("."+path, "."+field.Name)
	switch {
	case whole && field.Type == settings.Parser && (item.isText() || item.get("type") != nil):
		if parser := l.readParser(item); parser != nil {
			config, err = settings.WithParser(config, parser)
		}
	case whole && (field.Type == settings.Parser || field.Type == settings.Group) && item.isMap():
		for _, inner := range item.items {
			config = set(l, config, path+".", owner, inner)
		}
	default:
		leaf := func(n *node) entry.Value { return l.settingValue(n, field) }
		if value := l.valueOf(item, leaf); !item.rejected {
			config, err = settings.With(config, path, value)
		}
	}
	// The default parser may depend on a setting that had a fault.
	if err != nil && field.Type == settings.Parser && owner.lacksSettings() {
		item.rejected = true
	} else if err != nil {
		l.reject(item, "%v", err)
	}
	if item.rejected {
		owner.excused = append(owner.excused, field.Name)
	}
	return config
}

// settingValue reads a single value of a setting.
func (l *loader) settingValue(n *node, field settings.Field) entry.Value {
	// A setting that is text gets what was written: a password may well look like a number or a boolean.
	expand := l.expandText
	if keepsTypes(field.Type) || keepsTypes(field.Item) {
		expand = l.expandExact
	}
	value, expanded := expand(n)
	if field.Syntax() == settings.URL {
		l.hostChoosers[n] = expanded.hostChooser()
	}
	switch text := l.confined(n, expanded, field.Syntax()); {
	case text == expanded.String():
		return value
	case value.Kind() == entry.KindList:
		l.reject(n, "%s: an input cannot be escaped inside a variable that is a list; write the list here", field.Name)
		return value
	default:
		return entry.Text(text)
	}
}

func (n *node) lacksSettings() bool {
	return n != nil && (len(n.excused) > 0 || n.base.lacksSettings())
}

func keepsTypes(t settings.Type) bool { return t == settings.Value || t == settings.Entry }

func (l *loader) readParser(n *node) parsers.Parser {
	typeName := n
	if n.isMap() {
		typeName = n.get("type")
	}
	parser := prototype(l, typeName, "parser", l.registry.Parsers)
	if parser == nil {
		n.rejected = true
		return nil
	}
	for _, item := range n.items {
		if item != typeName {
			parser = set(l, parser, "", n, item)
		}
	}
	return parser
}
