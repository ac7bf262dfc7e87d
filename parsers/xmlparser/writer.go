package xmlparser

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"

	"github.com/beevik/etree"

	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/parsers"
	"github.com/loopline/loopline/parsers/internal/textio"
	"github.com/loopline/loopline/parsers/internal/xmlstream"
)

var (
	_ parsers.Splicer      = (*writer)(nil)
	_ parsers.WriteChecker = (*writer)(nil)
)

const defaultRoot = "entries"

type writer struct {
	namespaces namespaces
	// emptyRoot is the root of a document that should have been one entry, and got none.
	emptyRoot string
	// out is nil once the document has ended, since a run may write very many.
	out       *textio.Writer
	ancestors []string // none if the one record is the document
	record    string
	written   bool
	flat      flatRecords
	buffer    []byte
}

func newWriter(config Config, target io.Writer, single bool) (*writer, error) {
	path, _ := parseRecordPath(cmp.Or(config.Record, "entry"))
	if slices.Contains(path.steps, "*") {
		return nil, fmt.Errorf("record is %q; to write, it must name each element", config.Record)
	}
	last := len(path.steps) - 1
	w := &writer{namespaces: config.Namespaces, emptyRoot: defaultRoot}
	// The path has dropped the prefixes, as reading does. Without namespaces, writing does too.
	if spelt := strings.Split(config.Record, "/"); len(w.namespaces) > 0 && config.Record != "" {
		path.steps = spelt[len(spelt)-len(path.steps):]
	}
	for _, name := range path.steps {
		if err := w.namespaces.checkName(name); err != nil {
			return nil, fmt.Errorf("record is %q: %w", config.Record, err)
		}
	}
	w.ancestors, w.record = path.steps[:last], path.steps[last]
	if config.Single {
		w.emptyRoot = w.record
	}
	switch {
	case path.fromRoot && last > 0, last > 0 && path.steps[0] == config.Root:
	case config.Root != "":
		w.ancestors = slices.Insert(w.ancestors, 0, config.Root)
	case last == 0 && !single:
		w.ancestors = []string{defaultRoot}
	}
	var err error
	if w.out, err = textio.NewWriter(target, config.Encoding, nil, nil); err != nil {
		return nil, err
	}
	declared := "UTF-8"
	if !w.out.IsUTF8() {
		declared = config.Encoding
	}
	if strings.HasPrefix(strings.ToLower(declared), "utf-16") {
		declared = "UTF-16"
		if err := w.out.WriteMark(); err != nil {
			return nil, err
		}
	}
	start := `<?xml version="1.0" encoding="` + declared + `"?>` + "\n"
	for i, name := range w.ancestors {
		if i == 0 {
			start += strings.TrimSuffix(w.namespaces.emptyRoot(name), "/>") + ">\n"
			continue
		}
		start += "<" + name + ">\n"
	}
	if err := w.out.CheckText(start + w.namespaces.emptyRoot(w.record)); err != nil {
		return nil, fmt.Errorf("root or record: %w", err)
	}
	_, err = w.out.WriteString(start)
	return w, err
}

// CheckWrite leaves the entry in the buffer.
func (w *writer) CheckWrite(e *entry.Entry, before int) error {
	switch {
	case len(w.ancestors) == 0 && (before > 0 || w.written):
		return parsers.ErrSecondEntry
	case w.out == nil:
		return fs.ErrClosed
	}
	record, err := w.Append(w.buffer[:0], e)
	if err == nil {
		w.buffer = record
	}
	return err
}

func (w *writer) Write(e *entry.Entry) error {
	if err := w.CheckWrite(e, 0); err != nil {
		return err
	}
	if err := w.Splice(w.buffer); err != nil || len(w.ancestors) > 0 {
		return err
	}
	return w.Close()
}

// NewEncoder returns the writer itself, since Append changes nothing in one of UTF-8.
func (w *writer) NewEncoder() parsers.Encoder {
	if len(w.ancestors) == 0 || !w.out.IsUTF8() {
		return nil
	}
	return w
}

func (w *writer) Splice(records []byte) error {
	w.written = true
	_, err := w.out.Write(records)
	return err
}

func (w *writer) Append(records []byte, e *entry.Entry) ([]byte, error) {
	isRoot := len(w.ancestors) == 0
	if !isRoot {
		records = append(records, "  "...)
	}
	if !isRoot && w.out.IsUTF8() && len(w.ancestors)+1 < textio.MaxDepth {
		if longer, isFlat := w.flat.append(records, w.record, e); isFlat {
			return append(longer, w.out.Newline...), nil
		}
	}
	element := etree.NewElement(w.record)
	if isRoot {
		w.namespaces.declare(element)
	}
	if err := w.fill(element, e, len(w.ancestors)+1); err != nil {
		return nil, err
	}
	buffer := bytes.NewBuffer(records)
	// The canonical forms escape the white space that a reader would otherwise change.
	element.WriteTo(buffer, &etree.WriteSettings{CanonicalText: true, CanonicalAttrVal: true})
	return append(buffer.Bytes(), w.out.Newline...), nil
}

// fill adds an entry's attributes to an element: children first, then the XML attributes of those.
func (w *writer) fill(element *etree.Element, e *entry.Entry, depth int) error {
	if depth >= textio.MaxDepth {
		return textio.ErrTooDeep
	}
	for _, xmlAttributes := range []bool{false, true} {
		for name, value := range e.All() {
			owner, key, isAttribute := strings.Cut(name, "@")
			if value.IsNull() || isAttribute != xmlAttributes {
				continue
			}
			var err error
			if isAttribute {
				err = w.addAttribute(element, owner, key, value)
			} else {
				err = w.addChildren(element, name, value, depth)
			}
			if errors.Is(err, textio.ErrTooDeep) && depth > len(w.ancestors)+1 {
				return err
			} else if err != nil {
				return fmt.Errorf("attribute %q: %w", name, err)
			}
		}
	}
	return nil
}

func (w *writer) addChildren(parent *etree.Element, name string, values entry.Value, depth int) error {
	if name != textName {
		if err := w.checkName(name); err != nil {
			return err
		}
	}
	for value := range values.Values() {
		if nested := value.Entry(); nested != nil && name != textName {
			if err := w.fill(parent.CreateElement(name), nested, depth+1); err != nil {
				return err
			}
			continue
		}
		if value.IsNull() && name != textName {
			child := parent.CreateElement(name)
			child.CreateAttr("xmlns:xsi", "http://www.w3.org/2001/XMLSchema-instance")
			child.CreateAttr("xsi:nil", "true")
			continue
		}
		text, err := w.text(value)
		if err != nil {
			return err
		}
		if name == textName {
			parent.CreateText(text)
		} else if child := parent.CreateElement(name); text != "" {
			child.CreateText(text)
		}
	}
	return nil
}

// addAttribute writes @id on the element itself, and each value of phone@type on the matching phone.
func (w *writer) addAttribute(element *etree.Element, owner, key string, values entry.Value) error {
	if err := w.checkName(key); err != nil {
		return err
	}
	owners := []*etree.Element{element}
	if owner != "" {
		if err := w.checkName(owner); err != nil {
			return err
		}
		owners = slices.DeleteFunc(element.ChildElements(), func(child *etree.Element) bool {
			return !strings.EqualFold(child.FullTag(), owner)
		})
		if len(owners) == 0 {
			for range values.Len() {
				owners = append(owners, element.CreateElement(owner))
			}
		}
	}
	if len(owners) != values.Len() {
		return fmt.Errorf("it must have one value for each <%s>, but has %d for %d", owners[0].Tag, values.Len(), len(owners))
	}
	for i, target := range owners {
		if values.At(i).IsNull() {
			continue
		}
		text, err := w.text(values.At(i))
		if err != nil {
			return err
		}
		target.CreateAttr(key, text)
	}
	return nil
}

func (w *writer) checkName(name string) error {
	if err := w.namespaces.checkName(name); err != nil {
		return fmt.Errorf("%w; give it another in the map", err)
	}
	return w.out.CheckText(name)
}

// text refuses what etree would silently replace.
func (w *writer) text(value entry.Value) (string, error) {
	text := value.String()
	if err := xmlstream.CheckText(text); err != nil {
		return "", err
	}
	return text, w.out.CheckText(text)
}

func (w *writer) Flush() error {
	if w.out == nil {
		return nil
	}
	return w.out.Flush()
}

func (w *writer) Close() error {
	out := w.out
	if out == nil {
		return nil
	}
	w.out, w.buffer = nil, nil
	if len(w.ancestors) == 0 && !w.written {
		_, _ = out.WriteString(w.namespaces.emptyRoot(w.emptyRoot) + "\n")
	}
	for _, name := range slices.Backward(w.ancestors) {
		_, _ = out.WriteString("</" + name + ">\n")
	}
	return out.Close()
}
