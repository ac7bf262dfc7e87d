// Package parsertest checks that a format keeps the contract of package parsers.
package parsertest

import (
	"bytes"
	"errors"
	"io"
	"testing"
	"testing/iotest"

	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/parsers"
)

// Subject is a parser, and what its documents can show.
type Subject struct {
	Parser parsers.Parser
	// Entries must read back as they are written.
	Entries []*entry.Entry
	// RefusesEmpty says that input without a byte is a broken source.
	RefusesEmpty bool
	// ShowsCuts says that a document that lacks its end is always a broken source.
	ShowsCuts bool
}

// Run checks a round trip, reading a byte at a time, empty input, and a cut or a failure at every byte.
func Run(t *testing.T, subject Subject) {
	t.Helper()
	document := subject.write(t)
	for name, source := range map[string]io.Reader{
		"at once": bytes.NewReader(document), "bytewise": iotest.OneByteReader(bytes.NewReader(document)),
	} {
		got, err := subject.read(source)
		if err != nil || !entry.List(got...).Equal(subject.want()) {
			t.Errorf("read %s: got %v, %v; want %v", name, entry.List(got...), err, subject.want())
		}
	}
	if got, err := subject.read(bytes.NewReader(nil)); len(got) > 0 || (err != nil) != subject.RefusesEmpty {
		t.Errorf("empty input: got %d entries and the error %v", len(got), err)
	}
	for size := range len(bytes.TrimRight(document, "\r\n")) {
		if _, err := subject.read(bytes.NewReader(document[:size])); err == nil && subject.ShowsCuts {
			t.Errorf("the first %d bytes read as a whole document", size)
		}
		failing := io.MultiReader(bytes.NewReader(document[:size]), iotest.ErrReader(io.ErrUnexpectedEOF))
		if _, err := subject.read(failing); err == nil {
			t.Errorf("a source that fails after %d bytes read as a whole document", size)
		}
	}
}

func (s Subject) want() entry.Value {
	var values []entry.Value
	for _, e := range s.Entries {
		values = append(values, entry.Nested(e))
	}
	return entry.List(values...)
}

func (s Subject) write(t *testing.T) []byte {
	t.Helper()
	var document bytes.Buffer
	writer, err := s.Parser.NewWriter(&document, parsers.WriteOptions{})
	if err != nil {
		t.Fatal(err)
	}
	for _, e := range s.Entries {
		err = errors.Join(err, writer.Write(e), writer.Flush())
	}
	if err := errors.Join(err, writer.Close()); err != nil {
		t.Fatal(err)
	}
	return document.Bytes()
}

// read passes over bad records, and returns an error only for a broken source.
func (s Subject) read(source io.Reader) (entries []entry.Value, err error) {
	reader, err := s.Parser.NewReader(source)
	if closer, ok := reader.(io.Closer); ok {
		defer closer.Close()
	}
	for err == nil {
		var e *entry.Entry
		if e, _, err = reader.Read(); err == nil {
			entries = append(entries, entry.Nested(e))
		} else if _, bad := errors.AsType[*parsers.BadRecord](err); bad {
			err = nil
		}
	}
	if errors.Is(err, io.EOF) {
		return entries, nil
	}
	return entries, err
}
