package xmlparser

import (
	"bytes"
	"cmp"
	"encoding/xml"
	"slices"
	"strings"

	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/internal/entrybuild"
	"github.com/loopline/loopline/internal/textblock"
)

// textName holds the text of an element that also has children.
const textName = "#text"

// content turns the tokens of an element into a value.
type content struct {
	next func() (xml.Token, error)
	// count adds to the nodes of the record, which are limited.
	count   func(nodes int) error
	builder entrybuild.Builder
	texts   textblock.Block
	text    []byte // a stack: the text of each open element
}

// readRecord also reports whether the element has text and nothing else.
func (c *content) readRecord(start xml.StartElement) (e *entry.Entry, isText bool, err error) {
	text, hasChildren, err := c.gather(start)
	if err != nil {
		return nil, false, err
	}
	if !hasChildren && strings.TrimSpace(text) != "" {
		isText = c.builder.Mark() == 0
		c.builder.Add(start.Name.Local, entry.Text(text))
	}
	e, err = c.takeEntry(0)
	return e, isText, err
}

// readValue returns an element with children as a nested entry, and any other as its text.
func (c *content) readValue(start xml.StartElement) (entry.Value, error) {
	mark := c.builder.Mark()
	text, hasChildren, err := c.gather(start)
	if err != nil {
		return entry.Value{}, err
	}
	if hasChildren {
		e, err := c.takeEntry(mark)
		return entry.Nested(e), err
	}
	c.builder.Drop(mark)
	if text == "" && slices.ContainsFunc(start.Attr, isNil) {
		return entry.Value{}, nil
	}
	return entry.Text(text), nil
}

// gather gives the builder an element's XML attributes and children, and returns its text if it has no children.
func (c *content) gather(start xml.StartElement) (text string, hasChildren bool, err error) {
	for _, attribute := range start.Attr {
		if !isMarkup(attribute.Name) {
			c.builder.Add(attribute.Name.Local, entry.Text(attribute.Value))
		}
	}
	textStart := len(c.text)
	for {
		token, err := c.next()
		if err != nil {
			return "", false, err
		}
		switch token := token.(type) {
		case xml.CharData:
			c.text = append(c.text, token...)
		case xml.StartElement:
			hasChildren = true
			if err := c.gatherChild(token); err != nil {
				return "", false, err
			}
		case xml.EndElement:
			own := c.text[textStart:]
			c.text = c.text[:textStart]
			if !hasChildren {
				return c.texts.String(own), false, nil
			}
			own = bytes.TrimSpace(own)
			if len(own) > 0 {
				c.builder.Add(textName, entry.Text(string(own)))
			}
			return "", true, nil
		}
	}
}

func (c *content) gatherChild(start xml.StartElement) error {
	value, err := c.readValue(start)
	name := start.Name.Local
	c.builder.Add(name, value)
	if value.Kind() != entry.KindNested {
		for _, attribute := range start.Attr {
			if !isMarkup(attribute.Name) {
				c.builder.Add(name+"@"+attribute.Name.Local, entry.Text(attribute.Value))
			}
		}
	}
	return err
}

// takeEntry makes an entry of what was gathered since a mark.
func (c *content) takeEntry(mark int) (*entry.Entry, error) {
	names, values := c.builder.Since(mark)
	e := c.builder.Entry(mark)
	if mayBeUnpaired(e, names, values) {
		return e, pair(e, names, values, c.count)
	}
	return e, nil
}

// isMarkup reports whether an XML attribute is about the document, and not data.
func isMarkup(name xml.Name) bool {
	return cmp.Or(name.Space, name.Local) == "xmlns" || name == xml.Name{Space: "xsi", Local: "nil"}
}

func isNil(attribute xml.Attr) bool {
	return attribute.Name == xml.Name{Space: "xsi", Local: "nil"} && (attribute.Value == "true" || attribute.Value == "1")
}
