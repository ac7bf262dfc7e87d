package httpconn

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// envelope has what a JSON answer holds outside its arrays. Each key is a path in lower case, with a dot before each
// name: ".meta.next". The document itself is under "".
type envelope map[string]member

type member struct {
	path string // as the answer spells it, and as a setting would
	kind kind
	text string
}

type kind int

const (
	absent kind = iota
	null
	boolean
	scalar // text or a number
	object
	array
	objectArray // an array that starts with an object
)

// keyOf returns the key for a dotted path from the settings.
func keyOf(path string) string { return strings.TrimSuffix("."+strings.ToLower(path), ".") }

// find returns the member that suits, and of several the first by name, so that messages do not vary.
func (e envelope) find(suits func(member) bool) (found member) {
	for _, m := range e {
		if suits(m) && (found.kind == absent || m.path < found.path) {
			found = m
		}
	}
	return found
}

// envelopeReader gathers one envelope. It passes over the contents of arrays, so that a list of any length can stream through it.
type envelopeReader struct {
	// list is the name of the array that holds the entries, in lower case.
	list string
	// limit is the most bytes outside the arrays.
	limit int64

	tokens  *jsontext.Decoder
	skipped int64
	found   envelope
}

// read returns nil if the body is an array, or no JSON.
func (r *envelopeReader) read(body io.Reader) (envelope, error) {
	text := transform.NewReader(body, unicode.BOMOverride(transform.Nop))
	r.tokens = jsontext.NewDecoder(text, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	if r.tokens.PeekKind() == '[' {
		return nil, nil
	}
	r.found = envelope{}
	err := r.value("", "")
	if tooLarge := r.checkSize(); tooLarge != nil {
		return nil, tooLarge
	}
	if err == nil {
		if _, end := r.tokens.ReadToken(); end == io.EOF { //nolint:errorlint // a wrapped EOF is a fault, not the end
			return r.found, nil
		}
	}
	return nil, nil // the parser says what is wrong with the body
}

func (r *envelopeReader) checkSize() error {
	if r.tokens.InputOffset()-r.skipped > r.limit {
		return fmt.Errorf("what stands beside the list is larger than maxBodySize, which is %d bytes", r.limit)
	}
	return nil
}

// value reads the member with that name. It skips what lies at a very long path, as each member has a copy of that.
func (r *envelopeReader) value(path, name string) error {
	const longestPath = 256
	if len(path) > longestPath {
		return r.skip()
	}
	token, err := r.tokens.ReadToken()
	if err != nil {
		return err
	}
	m := member{path: strings.TrimPrefix(path, "."), kind: null}
	switch token.Kind() {
	case 't', 'f':
		m.kind, m.text = boolean, token.String()
	case '"', '0':
		m.kind, m.text = scalar, token.String()
	case '{':
		m.kind, err = object, r.members(path)
	case '[':
		m.kind, err = r.elements(path, name != r.list && slices.Contains([]string{"link", "links", "_link", "_links"}, name))
	}
	r.found[strings.ToLower(path)] = m
	return cmp.Or(err, r.checkSize())
}

// members reads the rest of an object.
func (r *envelopeReader) members(path string) error {
	for {
		token, err := r.tokens.ReadToken()
		if err != nil || token.Kind() == '}' {
			return err
		}
		name := token.String()
		if err := r.value(path+"."+name, name); err != nil {
			return err
		}
	}
}

// elements reads the rest of an array. One of links, as [{"rel": "next", "href": "…"}], counts as an object of them.
func (r *envelopeReader) elements(path string, areLinks bool) (found kind, err error) {
	found = array
	if r.tokens.PeekKind() == '{' {
		found = objectArray
	}
	for err == nil && r.tokens.PeekKind() != ']' {
		if !areLinks {
			err = r.skip()
			continue
		}
		var isLink bool
		if isLink, err = r.link(path); isLink {
			found = object
		}
	}
	if err == nil {
		_, err = r.tokens.ReadToken()
	}
	return found, err
}

// link reads an element, and reports whether it is a link.
func (r *envelopeReader) link(path string) (bool, error) {
	element, err := r.tokens.ReadValue()
	var link struct{ Rel, Relation, Href, URL string }
	isLink := err == nil && json.Unmarshal(element, &link) == nil && link.Rel+link.Relation != ""
	if isLink {
		path += "." + cmp.Or(link.Rel, link.Relation)
		r.found[strings.ToLower(path)] = member{strings.TrimPrefix(path, "."), scalar, cmp.Or(link.Href, link.URL)}
	}
	return isLink, cmp.Or(err, r.checkSize())
}

// skip passes over a value, which does not count towards the limit.
func (r *envelopeReader) skip() error {
	start := r.tokens.InputOffset()
	err := r.tokens.SkipValue()
	r.skipped += r.tokens.InputOffset() - start
	return err
}

// envelopeWriter gathers the envelope of a body that is written to it, while the parser reads that body. It must be closed.
type envelopeWriter struct {
	pipe *io.PipeWriter
	done chan struct{}
	// found and err are set when done is closed.
	found envelope
	err   error
}

func newEnvelopeWriter(read func(io.Reader) (envelope, error)) *envelopeWriter {
	body, pipe := io.Pipe()
	w := &envelopeWriter{pipe: pipe, done: make(chan struct{})}
	go func() {
		defer close(w.done)
		defer body.Close()
		w.found, w.err = read(bufio.NewReaderSize(body, 64<<10))
	}()
	return w
}

func (w *envelopeWriter) Write(p []byte) (int, error) {
	_, _ = w.pipe.Write(p) // it fails only once the reader has seen enough
	return len(p), nil
}

// Close ends the body, and waits for its envelope.
func (w *envelopeWriter) Close() {
	_ = w.pipe.Close() // it never fails
	<-w.done
}
