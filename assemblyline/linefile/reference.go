package linefile

import (
	"slices"
	"strings"

	"github.com/loopline/loopline/assemblyline"
	"github.com/loopline/loopline/internal/settings"
)

const referenceIntroduction = `# Reference

This page lists every key of a line file: those of [the file](#the-file), [steps](#steps), [maps and links](#maps-and-links),
[hooks](#hooks), [connectors](#connectors) and [parsers](#parsers). It is generated from their declarations.
`

// Reference returns, in Markdown, a list of all the keys, steps, hooks and settings that files may use.
func (r Registry) Reference() string {
	l, p := describer(), newReferencePage()
	p.WriteString(referenceIntroduction)
	p.heading("##", "The file")
	p.list(keyTerms(l.fileKeys()))
	writeSteps(p, l)
	writeMaps(p, l)

	p.heading("##", "Hooks")
	p.paragraph("A hook is a script or a list of steps. The line's own hooks run in this order:")
	p.list(hookTerms(linePoints()))
	p.paragraph("A step with a connector has those of these hooks that its work passes:")
	p.list(hookTerms(connectorPoints()))

	p.heading("##", "Connectors")
	p.paragraph("A connector is written as a name from `connectors`, as `{type: T, ...}`, or as `{use: NAME, ...}` with settings that\noverride. A setting that takes a list also takes one value.")
	for _, name := range sortedKeys(r.Connectors) {
		p.heading("###", "Connector "+inCode(name))
		p.list(settingTerms(settings.Fields(r.Connectors[name])))
	}
	p.heading("##", "Parsers")
	p.paragraph("A parser is written as its name, or as `{type: T, ...}`.")
	for _, name := range sortedKeys(r.Parsers) {
		p.heading("###", "Parser "+inCode(name))
		p.list(settingTerms(settings.Fields(r.Parsers[name])))
	}
	return p.String()
}

func writeSteps(p *referencePage, l *loader) {
	p.heading("##", "Steps")
	p.paragraph("A step is a verb with its object. These may also stand alone: " + codeList(bareVerbs()) + ". Every step takes:")
	p.list(keyTerms(l.commonKeys(nil, nil)))

	ofLoops := l.loopKeys(nil, &assemblyline.LoopOptions{})
	own := map[string][]key{}
	var loops []string
	for _, v := range verbs() {
		keys := v.keys(v.declare(l))
		keys[0].required = false
		own[v.name] = slices.DeleteFunc(slices.Clone(keys), func(k key) bool { return slices.Contains(keyNames(ofLoops), k.name) })
		if len(own[v.name]) < len(keys) {
			loops = append(loops, v.name)
		}
	}
	p.paragraph("The loops (" + codeList(loops) + ") also take:")
	p.list(keyTerms(ofLoops))
	for _, v := range verbs() {
		p.heading("###", inCode(v.name))
		p.list(keyTerms(own[v.name]))
	}
}

func writeMaps(p *referencePage, l *loader) {
	item := &assemblyline.Item{}
	p.heading("##", "Maps and links")
	p.paragraph("An attribute map lists `target: expression`, evaluated in the order written. A YAML number, boolean, date or list is a\nliteral. In its long form, an item is a map of these keys:")
	p.list(keyTerms(slices.Concat(l.maps.itemLongKeys(item), l.maps.starKeys(item))))
	var names []string
	for _, operator := range operators() {
		names = append(names, string(operator))
	}
	p.paragraph("A link lists `attribute: expression`, or `attribute: {operator: expression}` with one of\n" + codeList(names) + ".")
}

func keyTerms(keys []key) (terms []term) {
	for _, k := range keys {
		t := term{name: k.name, value: k.label, meaning: k.doc, parts: keyTerms(k.keys)}
		if k.required {
			t.value += "; required"
		}
		terms = append(terms, t)
	}
	return terms
}

func hookTerms(points []point) (terms []term) {
	for _, at := range points {
		terms = append(terms, term{name: string(at.name), meaning: at.doc})
	}
	return terms
}

func settingTerms(fields []settings.Field) (terms []term) {
	for _, field := range fields {
		t := term{name: field.Name, value: string(field.Type), meaning: field.Doc, parts: settingTerms(field.Fields)}
		if field.Item != "" {
			t.value += " of " + strings.Replace(string(field.Item), string(settings.Entry), "entries", 1)
		}
		if field.Enum != nil {
			t.value = strings.Join(field.Enum, ", ")
		}
		if field.Required {
			t.value += "; required"
		}
		if field.Secret {
			t.value += "; secret"
		}
		if field.Default != "" {
			t.value += "; default " + inCode(field.Default)
		}
		terms = append(terms, t)
	}
	return terms
}
