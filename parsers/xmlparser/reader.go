package xmlparser

import (
	"bytes"
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/beevik/etree"

	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/parsers/internal/record"
	"github.com/loopline/loopline/parsers/internal/textio"
	"github.com/loopline/loopline/parsers/internal/xmlstream"
)

// textName holds the text of an element that also has children.
const textName = "#text"

type reader struct {
	tokens  *xmlstream.Tokens
	path    recordPath
	fields  []field
	builder record.Builder
	text    []byte // a stack: the text of each open element of the record
	end     record.End

	// Only fields need a tree: the open ancestors, the current record, and what its elements were read as.
	parent *etree.Element
	values map[*etree.Element]entry.Value

	sawRoot    bool
	sawList    bool // a record, or an empty list of them
	emptySoFar bool // the innermost open element has no content yet
	others     []string
}

func (r *reader) Read() (*entry.Entry, int, error) { return r.end.Read(r.read) }

func (r *reader) read() (*entry.Entry, int, error) {
	for {
		line := r.tokens.Line()
		token, err := r.tokens.Next()
		if errors.Is(err, io.EOF) {
			return nil, line, r.ending()
		}
		var e *entry.Entry
		if err == nil {
			e, err = r.outside(token)
		}
		if err == nil {
			err = r.tokens.Release()
		}
		if errors.Is(err, textio.ErrTooLarge) {
			return nil, line, err
		} else if err != nil {
			return nil, r.tokens.Line(), err
		}
		if e != nil {
			return e, line, nil
		}
	}
}

// outside takes a token that is in no record, and reads the record that it starts, if any.
func (r *reader) outside(token xml.Token) (*entry.Entry, error) {
	open := r.tokens.Open()
	switch token := token.(type) {
	case xml.StartElement:
		if len(open) == 1 && r.sawRoot {
			return nil, fmt.Errorf("not well-formed XML: <%.80s> is a second root element", xmlstream.FullName(token.Name))
		}
		r.sawRoot = true
		if r.path.matches(open) {
			r.sawList, r.emptySoFar = true, false
			return r.readRecord(token)
		}
		r.emptySoFar = true
		if len(r.others) < 8 && !r.sawList && !slices.Contains(r.others, token.Name.Local) {
			r.others = append(r.others, token.Name.Local)
		}
		if r.fields != nil {
			r.parent = addElement(r.parent, token)
		}
	case xml.EndElement:
		r.sawList = r.sawList || r.emptySoFar && r.path.isList(append(open, token.Name))
		r.emptySoFar = false
		if r.fields != nil {
			r.parent = detach(r.parent)
		}
	case xml.CharData:
		if len(bytes.TrimSpace(token)) > 0 {
			if len(open) == 0 {
				return nil, errors.New("not well-formed XML: there is text outside the root element")
			}
			r.emptySoFar = false
		}
	}
	return nil, nil
}

// ending tells an empty list from a document of something else, which must not look like zero records.
func (r *reader) ending() error {
	switch {
	case !r.sawRoot:
		return errors.New("the document is empty: it has no root element")
	case r.sawList:
		return io.EOF
	case r.path.text == "":
		return fmt.Errorf("the root <%.80s> holds only text; to read it as an entry, name it in record", r.others[0])
	}
	return fmt.Errorf("record %q matches no element; the document has %.200s", r.path.text, strings.Join(r.others, ", "))
}

func (r *reader) readRecord(start xml.StartElement) (*entry.Entry, error) {
	var tree *etree.Element
	if r.fields != nil {
		tree, r.values = addElement(r.parent, start), map[*etree.Element]entry.Value{}
	}
	text, hasChildren, err := r.readContent(start, tree)
	if err != nil {
		return nil, err
	}
	if !hasChildren && strings.TrimSpace(text) != "" {
		r.builder.Add(start.Name.Local, entry.Text(text))
	}
	e := r.builder.Entry(0)
	if tree != nil {
		r.values[tree] = entry.Text(text)
		if hasChildren {
			r.values[tree] = entry.Nested(e.Clone())
		}
		for _, field := range r.fields {
			e.Set(field.name, field.pick(tree, r.values))
		}
		detach(tree)
	}
	return e, nil
}

// readContent gathers an element's XML attributes and children, and returns its text if it has no children.
func (r *reader) readContent(start xml.StartElement, tree *etree.Element) (text string, hasChildren bool, err error) {
	for _, attribute := range start.Attr {
		if !isMarkup(attribute.Name) {
			r.builder.Add(attribute.Name.Local, entry.Text(attribute.Value))
		}
	}
	textStart := len(r.text)
	for {
		token, err := r.tokens.Next()
		if err != nil {
			return "", false, err
		}
		switch token := token.(type) {
		case xml.CharData:
			r.text = append(r.text, token...)
		case xml.StartElement:
			hasChildren = true
			if err := r.readChild(token, tree); err != nil {
				return "", false, err
			}
		case xml.EndElement:
			own := r.text[textStart:]
			r.text = r.text[:textStart]
			if !hasChildren {
				text = string(own)
			} else if own = bytes.TrimSpace(own); len(own) > 0 {
				r.builder.Add(textName, entry.Text(string(own)))
			}
			if tree != nil && text != "" {
				tree.SetText(text)
			}
			return text, hasChildren, nil
		}
	}
}

func (r *reader) readChild(start xml.StartElement, parent *etree.Element) error {
	var tree *etree.Element
	if parent != nil {
		tree = addElement(parent, start)
	}
	mark, name := r.builder.Mark(), start.Name.Local
	text, hasChildren, err := r.readContent(start, tree)
	if err != nil {
		return err
	}
	value := entry.Text(text)
	if hasChildren {
		value = entry.Nested(r.builder.Entry(mark))
	} else if text == "" && slices.ContainsFunc(start.Attr, isNil) {
		value = entry.Value{}
	}
	r.builder.Drop(mark)
	r.builder.Add(name, value)
	if !hasChildren {
		for _, attribute := range start.Attr {
			if !isMarkup(attribute.Name) {
				r.builder.Add(name+"@"+attribute.Name.Local, entry.Text(attribute.Value))
			}
		}
	}
	if tree != nil {
		r.values[tree] = value
	}
	return nil
}

// isMarkup reports whether an XML attribute is about the document, and not data.
func isMarkup(name xml.Name) bool {
	return cmp.Or(name.Space, name.Local) == "xmlns" || name == xml.Name{Space: "xsi", Local: "nil"}
}

func isNil(attribute xml.Attr) bool {
	return attribute.Name == xml.Name{Space: "xsi", Local: "nil"} && (attribute.Value == "true" || attribute.Value == "1")
}

func addElement(parent *etree.Element, start xml.StartElement) *etree.Element {
	element := etree.NewElement(xmlstream.FullName(start.Name))
	for _, attribute := range start.Attr {
		// CreateAttr would search the earlier ones each time.
		element.Attr = append(element.Attr, etree.Attr{Space: attribute.Name.Space, Key: attribute.Name.Local, Value: attribute.Value})
	}
	if parent != nil {
		parent.AddChild(element)
	}
	return element
}

// detach takes an element out of the tree, so that memory does not grow, and returns its parent.
func detach(element *etree.Element) *etree.Element {
	parent := element.Parent()
	if parent != nil {
		parent.RemoveChild(element)
	}
	return parent
}
