package linefile

import (
	"fmt"
	"slices"
	"strings"

	"github.com/loopline/loopline/assemblyline"
	"github.com/loopline/loopline/internal/settings"
)

const referenceIntroduction = `# Reference

Every key, step, hook and setting of a line file. This page is generated from their declarations, as is the JSON Schema
that ` + "`loopline schema`" + ` prints.

- [The file](#the-file)
- [Steps](#steps)
- [Maps and links](#maps-and-links)
- [Hooks](#hooks)
- [Connectors](#connectors)
- [Parsers](#parsers)
`

// Reference returns, in Markdown, the tables of all the keys, steps, hooks and settings that files may use.
func (r Registry) Reference() string {
	l, p := describer(), &page{}
	p.WriteString(referenceIntroduction)
	p.section("## The file", "")
	p.keys(l.fileKeys())
	p.steps(l)
	p.maps(l)

	p.section("## Hooks", "A hook is a script or a list of steps. A step has the hooks that its work passes.")
	p.points("Hook of the line", linePoints())
	p.points("Hook of a connector", connectorPoints())

	p.section("## Connectors", "A connector is written as a name from `connectors`, as `{type: T, ...}`, or as `{use: NAME, ...}` with settings that\noverride. A setting that takes a list also takes one value.")
	for _, name := range sortedKeys(r.Connectors) {
		p.section("### Connector `"+name+"`", "")
		p.settings(r.Connectors[name])
	}
	p.section("## Parsers", "A parser is written as its name, or as `{type: T, ...}`.")
	for _, name := range sortedKeys(r.Parsers) {
		p.section("### Parser `"+name+"`", "")
		p.settings(r.Parsers[name])
	}
	return p.String()
}

// page is a Markdown document.
type page struct{ strings.Builder }

func (p *page) section(heading, text string) {
	p.WriteString("\n" + heading + "\n")
	if text != "" {
		p.WriteString("\n" + text + "\n")
	}
}

func (p *page) header(cells ...string) {
	p.WriteString("\n")
	p.row(cells...)
	p.WriteString(strings.Repeat("|---", len(cells)) + "|\n")
}

func (p *page) row(cells ...string) {
	for _, cell := range cells {
		fmt.Fprintf(p, "| %s ", strings.ReplaceAll(cell, "|", `\|`))
	}
	p.WriteString("|\n")
}

func inCode(text string) string {
	if text == "" {
		return ""
	}
	return "`" + text + "`"
}

func (p *page) keys(keys []key) {
	p.header("Key", "Value", "Meaning")
	p.keyRows("", keys)
}

func (p *page) keyRows(prefix string, keys []key) {
	for _, k := range keys {
		label := k.label
		if k.required {
			label += "; required"
		}
		p.row(inCode(prefix+k.name), label, k.doc)
		p.keyRows(prefix+k.name+".", k.keys)
	}
}

func (p *page) steps(l *loader) {
	p.section("## Steps", "A step is a verb with its object. These may also stand alone: `"+strings.Join(bareVerbs(), "`, `")+"`.\n\nEvery step takes:")
	p.keys(l.commonKeys(nil, nil))
	shared := l.loopKeys(nil, &assemblyline.LoopOptions{})
	p.WriteString("\nEvery loop takes:\n")
	p.keys(shared)
	for _, v := range verbs() {
		keys := v.keys(v.declare(l))
		keys[0].required = false
		own := slices.DeleteFunc(slices.Clone(keys), func(k key) bool { return slices.Contains(keyNames(shared), k.name) })
		note := ""
		if len(own) < len(keys) {
			note = "It also takes the keys of every loop."
		}
		p.section("### `"+v.name+"`", note)
		p.keys(own)
	}
}

func (p *page) maps(l *loader) {
	item := &assemblyline.Item{}
	p.section("## Maps and links", "An attribute map lists `target: expression`, evaluated in the order written. A YAML number, boolean, date or list is a\nliteral. In its long form, an item is a map of these keys:")
	p.keys(slices.Concat(l.itemLongKeys(item), l.starKeys(item)))
	var names []string
	for _, operator := range operators() {
		names = append(names, inCode(string(operator)))
	}
	p.WriteString("\nA link lists `attribute: expression`, all of which must hold; a list of such maps means any of them. Write\n" +
		"`attribute: {operator: expression}` for one of " + strings.Join(names, ", ") + ".\n")
}

func (p *page) points(title string, points []point) {
	p.header(title, "When it runs")
	for _, at := range points {
		p.row(inCode(string(at.name)), at.doc)
	}
}

func (p *page) settings(prototype any) {
	p.header("Setting", "Value", "Default", "Meaning")
	p.settingRows("", settings.Fields(prototype))
}

func (p *page) settingRows(prefix string, fields []settings.Field) {
	for _, field := range fields {
		label := string(field.Type)
		if field.Item != "" {
			label += " of " + strings.Replace(string(field.Item), string(settings.Entry), "entries", 1)
		}
		if field.Enum != nil {
			label = strings.Join(field.Enum, ", ")
		}
		if field.Required {
			label += "; required"
		}
		if field.Secret {
			label += "; secret"
		}
		p.row(inCode(prefix+field.Name), label, inCode(field.Default), field.Doc)
		p.settingRows(prefix+field.Name+".", field.Fields)
	}
}
