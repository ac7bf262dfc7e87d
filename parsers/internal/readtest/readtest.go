// Package readtest shortens the tests and examples of the formats.
package readtest

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/parsers"
)

// Transcript returns each entry as its tag and JSON, and each fault with its line, joined by spaces.
func Transcript(parser parsers.Parser, source io.Reader) string {
	reader, err := parser.NewReader(source)
	if err != nil {
		return "settings: " + err.Error()
	}
	var parts []string
	for {
		e, line, err := reader.Read()
		switch _, bad := errors.AsType[*parsers.BadRecord](err); {
		case err == nil:
			parts = append(parts, string(e.Operation)+entry.Nested(e).String())
		case bad:
			parts = append(parts, fmt.Sprintf("bad@%d: %v", line, err))
		case errors.Is(err, io.EOF):
			return strings.Join(parts, " ")
		default:
			return strings.Join(append(parts, fmt.Sprintf("broken@%d: %v", line, err)), " ")
		}
	}
}

// Case is a document and its transcript, in which … stands for any text.
type Case struct {
	Parser   parsers.Parser
	In, Want string
}

// Check reads each case at once and a byte at a time.
func Check(t *testing.T, cases []Case) {
	t.Helper()
	for _, c := range cases {
		for _, source := range []io.Reader{strings.NewReader(c.In), iotest.OneByteReader(strings.NewReader(c.In))} {
			if got := Transcript(c.Parser, source); !matches(got, c.Want) {
				t.Errorf("%.200q\n got %.300s\nwant %s", c.In, got, c.Want)
				break
			}
		}
	}
}

func matches(got, want string) bool {
	head, tail, wild := strings.Cut(want, "…")
	rest, ok := strings.CutPrefix(got, head)
	for at := 0; wild && ok && at <= len(rest); at++ {
		if matches(rest[at:], tail) {
			return true
		}
	}
	return !wild && got == want
}

// Fuzz seeds with the cases, and holds that nothing panics and that how the bytes arrive changes nothing.
func Fuzz(f *testing.F, cases []Case) {
	for i, c := range cases {
		f.Add(uint8(i), c.In)
	}
	f.Fuzz(func(t *testing.T, which uint8, in string) {
		parser := cases[int(which)%len(cases)].Parser
		whole, bytewise := Transcript(parser, strings.NewReader(in)), Transcript(parser, iotest.OneByteReader(strings.NewReader(in)))
		// A message may quote whatever has arrived.
		whole, _, brokenWhole := strings.Cut(whole, "broken@")
		bytewise, _, brokenBytewise := strings.Cut(bytewise, "broken@")
		if whole != bytewise || brokenWhole != brokenBytewise {
			t.Errorf("at once: %s\nbytewise: %s", whole, bytewise)
		}
	})
}

// Convert reads a document in one format, and returns it in another.
func Convert(from parsers.Parser, in string, to parsers.Parser, options parsers.WriteOptions) (string, error) {
	var out strings.Builder
	reader, readErr := from.NewReader(strings.NewReader(in))
	writer, err := to.NewWriter(&out, options)
	for err = errors.Join(readErr, err); err == nil; {
		var e *entry.Entry
		if e, _, err = reader.Read(); err == nil {
			err = writer.Write(e)
		}
	}
	if errors.Is(err, io.EOF) {
		err = writer.Close()
	}
	return out.String(), err
}
