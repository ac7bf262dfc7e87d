package linefile

import (
	"fmt"
	"strings"
)

// term is a key, a setting or a hook, as the reference describes it.
type term struct {
	name, value, meaning string
	// parts are the keys inside it.
	parts []term
}

// referencePage is a Markdown document that describes each term once. Where a later section has the same term, it links back.
type referencePage struct {
	strings.Builder
	section string
	// described has a link to each term so far, under the term's whole text.
	described map[string]string
}

func newReferencePage() *referencePage { return &referencePage{described: map[string]string{}} }

func (p *referencePage) heading(level, title string) {
	p.section = title
	p.paragraph(level + " " + title)
}

func (p *referencePage) paragraph(text string) { p.WriteString("\n" + text + "\n") }

func (p *referencePage) list(terms []term) {
	p.WriteString("\n")
	p.items(terms, "", "")
}

// items writes the terms inside parent, which is empty or a dotted path that ends in a dot.
func (p *referencePage) items(terms []term, parent, indent string) {
	var links []string
	repeated := map[string][]string{}
	for _, t := range terms {
		text := fmt.Sprint(t)
		// A part is always spelt out, as words such as "that key" mean something else under another parent.
		if link, ok := p.described[text]; ok && parent == "" {
			if repeated[link] == nil {
				links = append(links, link)
			}
			repeated[link] = append(repeated[link], t.name)
			continue
		}
		p.described[text] = p.linkTo(parent)
		label := inCode(parent + t.name)
		if t.value != "" {
			label += " (" + t.value + ")"
		}
		fmt.Fprintf(p, "%s- %s: %s\n", indent, label, t.meaning)
		p.items(t.parts, parent+t.name+".", indent+"  ")
	}
	for _, link := range links {
		fmt.Fprintf(p, "- %s: As in %s.\n", codeList(repeated[link]), link)
	}
}

// linkTo links to the current section, under the name of a parent key if there is one.
func (p *referencePage) linkTo(parent string) string {
	title := p.section[strings.LastIndex(p.section, " `")+1:]
	if parent != "" {
		title = inCode(strings.TrimSuffix(parent, "."))
	}
	anchor := strings.NewReplacer(" ", "-", "`", "").Replace(strings.ToLower(p.section))
	return "[" + title + "](#" + anchor + ")"
}

func inCode(text string) string { return "`" + text + "`" }

func codeList(names []string) string { return inCode(strings.Join(names, "`, `")) }
