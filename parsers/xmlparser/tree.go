package xmlparser

import (
	"encoding/xml"
	"fmt"
	"slices"

	"github.com/beevik/etree"

	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/parsers/internal/record"
	"github.com/loopline/loopline/parsers/internal/xmlstream"
)

// tree keeps as much of a document as the fields can reach: the current record, its ancestors, and those of their
// children since the previous record that a field names.
type tree struct {
	fields []field
	tokens *xmlstream.Tokens
	open   []ancestor
	// record is the current record, and inner its innermost open element.
	record, inner *etree.Element

	content content
	replay  []xml.Token
}

// ancestor is an open element that is in no record.
type ancestor struct {
	element *etree.Element
	// kept means that a field names the element or one around it, so it stays in the tree when it ends.
	kept bool
	// size is that of the children and the text that are kept, in bytes. Past the limit they are dropped, and it stays.
	size int
	// found has what each field last found from here. It is nil until a record lies inside the element.
	found []finding
}

type finding struct {
	value entry.Value
	asked bool
}

func newTree(fields []field, tokens *xmlstream.Tokens) *tree {
	t := &tree{fields: fields, tokens: tokens}
	t.content.count = tokens.Count
	t.content.next = func() (xml.Token, error) {
		last := len(t.replay) - 1
		token := t.replay[last]
		t.replay = t.replay[:last]
		return token, nil
	}
	return t
}

// outside takes a token that is in no record.
func (t *tree) outside(token xml.Token) error {
	last := len(t.open) - 1
	switch token := token.(type) {
	case xml.StartElement:
		named := slices.ContainsFunc(t.fields, func(f field) bool { return f.child == token.Name.Local })
		t.open = append(t.open, ancestor{element: t.attach(token), kept: last >= 0 && (named || t.open[last].kept)})
	case xml.CharData:
		if last >= 0 && t.open[last].kept {
			t.keep(etree.NewText(string(token)), len(token)+xmlstream.BytesPerNode)
		}
	case xml.EndElement:
		ended := t.open[last]
		t.open = t.open[:last]
		detach(ended.element)
		if ended.kept {
			t.keep(ended.element, ended.size+sizeOfTag(ended.element))
		}
		return t.checkLaterChildren(ended)
	}
	return nil
}

// keep adds a child to the innermost ancestor. Too many are an error only once a record asks for them.
func (t *tree) keep(child etree.Token, size int) {
	parent := &t.open[len(t.open)-1]
	parent.size += size
	if t.tokens.CheckSize(parent.size) != nil {
		parent.element.Child = nil
		return
	}
	parent.element.AddChild(child)
}

// checkLaterChildren refuses a field that the records did not get only because it comes after them.
func (t *tree) checkLaterChildren(ended ancestor) error {
	for i, found := range ended.found {
		if !found.asked || !found.value.IsNull() {
			continue
		}
		f := t.fields[i]
		if value, err := t.pick(f, ended.element); err != nil {
			return err
		} else if !value.IsNull() {
			return fmt.Errorf("fields.%s: <%.80s> comes after the records that need it; to read it, set record to %.80s",
				f.name, f.child, ended.element.Tag)
		}
	}
	return nil
}

func (t *tree) startRecord(start xml.StartElement) {
	t.record = t.attach(start)
	t.inner = t.record
	for i := range t.open {
		if a := &t.open[i]; a.found == nil {
			a.kept, a.found = false, make([]finding, len(t.fields))
		}
	}
}

// nextInRecord reads a token, and adds it to the record's tree.
func (t *tree) nextInRecord() (xml.Token, error) {
	token, err := t.tokens.Next()
	switch token := token.(type) {
	case xml.StartElement:
		child := newElement(token)
		t.inner.AddChild(child)
		t.inner = child
	case xml.CharData:
		t.inner.CreateText(string(token))
	case xml.EndElement:
		t.inner = t.inner.Parent()
	}
	return token, err
}

// endRecord sets the fields in the record's entry, and forgets the children that have been read for it.
func (t *tree) endRecord(e *entry.Entry) error {
	for i, f := range t.fields {
		value, err := t.valueOfField(i)
		if err != nil {
			return fmt.Errorf("fields.%s: %w", f.name, err)
		}
		e.Set(f.name, value)
	}
	detach(t.record)
	for i := range t.open {
		if t.open[i].size > 0 {
			t.forgetChildren(i)
		}
	}
	return nil
}

// forgetChildren leaves an ancestor only the child that is open.
func (t *tree) forgetChildren(level int) {
	a := &t.open[level]
	inner := t.open[level+1:]
	if len(inner) > 0 {
		detach(inner[0].element)
	}
	a.element.Child, a.size = nil, 0
	if len(inner) > 0 {
		a.element.AddChild(inner[0].element)
	}
}

// valueOfField returns, for a path that starts at an ancestor, what it has found there most recently.
func (t *tree) valueOfField(i int) (entry.Value, error) {
	f := t.fields[i]
	level := len(t.open) - f.up
	switch {
	case f.up == 0:
		return t.pick(f, t.record)
	case level < 0:
		return entry.NotFound(), nil
	}
	from, inside := &t.open[level], t.record
	if f.up > 1 {
		inside = t.open[level+1].element
	}
	if inside.Tag == f.child {
		return entry.Value{}, fmt.Errorf("<%.80s> is or holds a record, and those are not kept; go up only as far as it", f.child)
	}
	if err := t.tokens.CheckSize(from.size); err != nil {
		return entry.Value{}, fmt.Errorf("with the earlier children of <%.80s>, %w", from.element.Tag, err)
	}
	found := &from.found[i]
	if !found.asked || from.size > 0 {
		value, err := t.pick(f, from.element)
		if err != nil {
			return value, err
		}
		if !value.IsNull() || !found.asked {
			found.value = value
		}
		found.asked = true
	}
	return found.value.Clone(), nil
}

func (t *tree) pick(f field, from *etree.Element) (entry.Value, error) {
	var found []entry.Value
	elements := from.FindElementsPath(f.path)
	for _, element := range elements {
		if f.attribute != "" {
			if attribute := element.SelectAttr(f.attribute); attribute != nil {
				found = append(found, entry.Text(attribute.Value))
			}
			continue
		}
		t.pushContent(element)
		value, err := t.content.readValue(startOf(element))
		if err != nil {
			return value, err
		}
		if !value.IsNull() {
			found = append(found, value)
		}
	}
	if len(elements) == 0 || f.attribute != "" && len(found) == 0 {
		return entry.NotFound(), nil
	}
	return record.Several(found), nil
}

// pushContent stacks the tokens that follow an element's start, so that it is read by the same rules as a record.
func (t *tree) pushContent(element *etree.Element) {
	t.replay = append(t.replay, xml.EndElement{})
	for _, child := range slices.Backward(element.Child) {
		switch child := child.(type) {
		case *etree.CharData:
			t.replay = append(t.replay, xml.CharData(child.Data))
		case *etree.Element:
			t.pushContent(child)
			t.replay = append(t.replay, startOf(child))
		}
	}
}

// attach makes an element a child of the innermost ancestor, where a path's filter can find the namespaces.
func (t *tree) attach(start xml.StartElement) *etree.Element {
	element := newElement(start)
	if len(t.open) > 0 {
		t.open[len(t.open)-1].element.AddChild(element)
	}
	return element
}

func detach(element *etree.Element) {
	if parent := element.Parent(); parent != nil {
		parent.RemoveChild(element)
	}
}

func newElement(start xml.StartElement) *etree.Element {
	element := etree.NewElement(xmlstream.FullName(start.Name))
	for _, attribute := range start.Attr {
		// CreateAttr would search the earlier ones each time.
		element.Attr = append(element.Attr, etree.Attr{Space: attribute.Name.Space, Key: attribute.Name.Local, Value: attribute.Value})
	}
	return element
}

func startOf(element *etree.Element) xml.StartElement {
	start := xml.StartElement{Name: xml.Name{Space: element.Space, Local: element.Tag}}
	for _, attribute := range element.Attr {
		start.Attr = append(start.Attr, xml.Attr{Name: xml.Name{Space: attribute.Space, Local: attribute.Key}, Value: attribute.Value})
	}
	return start
}

func sizeOfTag(element *etree.Element) int {
	size := xmlstream.BytesPerNode + len(element.Tag)
	for _, attribute := range element.Attr {
		size += xmlstream.BytesPerNode + len(attribute.Key) + len(attribute.Value)
	}
	return size
}
