package linefile

import (
	"fmt"
	"strings"

	"github.com/loopline/loopline/assemblyline"
	"github.com/loopline/loopline/assemblyline/linefile/internal/yamltree"
	"github.com/loopline/loopline/assemblyline/report"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/internal/settings"
	"github.com/loopline/loopline/internal/suggest"
	"github.com/loopline/loopline/parsers"
)

// connectors builds a file's connectors and their parsers.
type connectors struct {
	load  *load
	check *yamltree.Checker
	doc   *yamltree.Document
	vars  *variables
	forms *forms

	named   map[string]*namedConnector
	inSteps []stepConnector
}

// namedConnector is an item of "connectors". It is built when it is first needed, as one may use another.
type namedConnector struct {
	node                *yamltree.Node
	value               connector.Connector
	started, done, used bool
}

func (cs *connectors) readNamed(n *yamltree.Node) {
	cs.named = map[string]*namedConnector{}
	for _, item := range cs.check.Entries(n) {
		cs.named[item.Name()] = &namedConnector{node: item}
	}
	for _, item := range cs.check.Entries(n) {
		cs.build(cs.named[item.Name()])
	}
}

func (cs *connectors) build(named *namedConnector) {
	if named.started {
		return
	}
	named.started = true
	named.value = cs.read(named.node)
	if named.value != nil {
		named.value = settings.WithName(named.value, named.node.Name())
	}
	named.done = true
}

// checkUnused checks the named connectors that no step uses, which the engine never sees. A missing setting is no fault,
// since a use could give it.
func (cs *connectors) checkUnused() {
	for _, named := range cs.named {
		if named.used || named.value == nil {
			continue
		}
		var faults report.Faults
		for _, problem := range settings.Check(named.value, []string{"*"}) {
			faults = append(faults, report.Fault{Path: problem.Path, Message: problem.Message})
		}
		cs.check.Place(named.node, faults)
	}
}

// stepConnector is a connector where a step names it, and the step's fields that get it and its params.
type stepConnector struct {
	node   *yamltree.Node
	value  *connector.Connector
	params *assemblyline.Map
}

// form is the form of the connector that is read into a step's field.
func (cs *connectors) form(field *connector.Connector, params *assemblyline.Map) form[connector.Connector] {
	return form[connector.Connector]{shape{label: "connector", schema: ref("connector")}, func(n *yamltree.Node) connector.Connector {
		cs.inSteps = append(cs.inSteps, stepConnector{n, field, params})
		return cs.read(n)
	}}
}

// byName returns the connectors that the file names.
func (cs *connectors) byName() map[string]connector.Connector {
	values := map[string]connector.Connector{}
	for name, named := range cs.named {
		values[name] = named.value
	}
	return values
}

// noteNames notes the names that steps use. A table that starts empty has nothing but a name to tell it from
// another, so one that is written in its step gets a name of its own.
func (cs *connectors) noteNames(vars definitions) {
	for _, s := range cs.inSteps {
		if *s.value != nil {
			cs.load.filters[settings.Identity(*s.value)] = s.writtenFilters(vars)
		}
		switch entries := s.node.Child("entries"); {
		case s.node.Base != nil:
			cs.load.uses[s.value] = s.node.Base.Name()
		case *s.value != nil && len(*s.params) == 0 && (entries == nil || len(entries.Items) == 0):
			cs.load.unnamed++
			*s.value = settings.WithName(*s.value, fmt.Sprintf("%s #%d", s.node.ConnectorType, cs.load.unnamed))
		}
	}
}

func (cs *connectors) read(n *yamltree.Node) connector.Connector {
	var base connector.Connector
	typeName, use := n.Get("type"), n.Get("use")
	switch {
	case n.IsText():
		base = cs.use(n, n)
	case !n.IsMap():
		cs.check.Wrong(n, "a connector: its name, {type: ...} or {use: ...}")
	case typeName != nil && use != nil:
		cs.check.Fault(use.Key, `a connector has "type" or "use", not both`)
	case use != nil:
		base = cs.use(n, use)
	case typeName != nil:
		base, n.ConnectorType = prototype(cs, typeName, "connector", cs.load.registry.Connectors), cs.forms.expanded().read(typeName)
	default:
		cs.check.Fault(n.Start(), `a connector needs "use" with a name from connectors, or "type"; %s`, suggest.Hint("", sortedKeys(cs.load.registry.Connectors)))
	}
	if base == nil {
		n.Rejected = true
		return nil
	}
	// The parser comes last, as the default one may depend on the other settings.
	for _, ofParser := range []bool{false, true} {
		for _, item := range n.Items {
			first, _, _ := strings.Cut(item.Name(), ".")
			if field, _ := settings.Lookup(base, first); item != typeName && item != use && (field.Type == settings.Parser) == ofParser {
				base = set(cs, base, "", n, item)
			}
		}
	}
	return base
}

// use returns the connector that name names, for the connector n.
func (cs *connectors) use(n, name *yamltree.Node) connector.Connector {
	text := cs.forms.expanded().read(name)
	named := cs.named[text]
	switch {
	case name.Rejected:
	case named == nil && cs.load.registry.Connectors[text] != nil:
		cs.check.Reject(name, "connectors has none named %q; for that type, write {type: %s, ...}", text, text)
	case named == nil:
		cs.check.Reject(name, "unknown connector %q; %s", text, suggest.Hint(text, sortedKeys(cs.named)))
	case named.started && !named.done:
		cs.check.Reject(name, "the connector %q uses itself", text)
	default:
		cs.build(named)
		named.used, n.Base, n.ConnectorType = true, named.node, named.node.ConnectorType
		return named.value
	}
	return nil
}

// prototype returns the registered value of the type that n names, or nil.
func prototype[T any](cs *connectors, n *yamltree.Node, what string, registered map[string]T) T {
	name := cs.forms.expanded().read(n)
	value, ok := registered[name]
	if !ok {
		cs.check.Reject(n, "unknown %s type %q; %s", what, name, suggest.Hint(name, sortedKeys(registered)))
	}
	return value
}

// set returns config, which owner describes, with the setting that item gives. The prefix is the dotted path to item.
func set[T any](cs *connectors, config T, prefix string, owner, item *yamltree.Node) T {
	path := prefix + item.Name()
	field, err := settings.Lookup(config, path)
	if err != nil {
		message := err.Error()
		if item.InFlow && item.IsNull() && item.Text == "" {
			message = "unknown setting; " + keyHint(item, nil) // the key may be the rest of a password
		}
		cs.check.Fault(item.Key, "%s", message)
		owner.Excused = append(owner.Excused, "")
		return config
	}
	whole := strings.HasSuffix("."+path, "."+field.Name)
	switch {
	case whole && field.Type == settings.Parser && (item.IsText() || item.Get("type") != nil):
		if parser := cs.readParser(item); parser != nil {
			config, err = settings.WithParser(config, parser)
		}
	case whole && (field.Type == settings.Parser || field.Type == settings.Group) && item.IsMap():
		for _, inner := range item.Items {
			config = set(cs, config, path+".", owner, inner)
		}
	default:
		leaf := func(n *yamltree.Node) entry.Value { return cs.settingValue(n, field) }
		if value := cs.check.ValueOf(item, leaf); !item.Rejected {
			config, err = settings.With(config, path, value)
		}
	}
	// The default parser may depend on a setting that had a fault.
	if err != nil && field.Type == settings.Parser && owner.LacksSettings() {
		item.Rejected = true
	} else if err != nil {
		cs.check.Reject(item, "%v", err)
	}
	if item.Rejected {
		owner.Excused = append(owner.Excused, field.Name)
	}
	return config
}

// settingValue reads a single value of a setting.
func (cs *connectors) settingValue(n *yamltree.Node, field settings.Field) entry.Value {
	// A setting that is text gets what was written: a password may well look like a number or a boolean.
	expand := cs.vars.expandText
	if keepsTypes(field.Type) || keepsTypes(field.Item) {
		expand = cs.vars.expandExact
	}
	value, expanded := expand(n)
	if field.Syntax() == settings.URL {
		cs.load.hostChoosers[n] = expanded.hostChooser()
	}
	switch text := cs.vars.confined(n, expanded, field.Syntax()); {
	case text == expanded.String():
		return value
	case value.Kind() == entry.KindList:
		cs.check.Reject(n, "%s: an input cannot be escaped inside a variable that is a list; write the list here", field.Name)
		return value
	default:
		return entry.Text(text)
	}
}

func keepsTypes(t settings.Type) bool { return t == settings.Value || t == settings.Entry }

func (cs *connectors) readParser(n *yamltree.Node) parsers.Parser {
	typeName := n
	if n.IsMap() {
		typeName = n.Get("type")
	}
	parser := prototype(cs, typeName, "parser", cs.load.registry.Parsers)
	if parser == nil {
		n.Rejected = true
		return nil
	}
	for _, item := range n.Items {
		if item != typeName {
			parser = set(cs, parser, "", n, item)
		}
	}
	return parser
}
