package jsonparser

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/parsers"
	"github.com/loopline/loopline/parsers/internal/record"
	"github.com/loopline/loopline/parsers/internal/textio"
)

type linesReader struct {
	text    *textio.Reader
	path    string
	decoder decoder
	end     record.End

	// The current line, its records, and how many of those were given.
	raw     string
	line    int
	records entry.Value
	given   int
}

func (r *linesReader) Read() (*entry.Entry, int, error) { return r.end.Read(r.read) }

func (r *linesReader) read() (*entry.Entry, int, error) {
	for r.given >= r.records.Len() {
		if err := r.readLine(); err != nil {
			return nil, r.line, err
		}
	}
	value := r.records.At(r.given)
	r.given++
	if value.Entry() == nil {
		return nil, r.line, &parsers.BadRecord{Raw: r.raw, Err: notAnObject(value)}
	}
	return value.Entry(), r.line, nil
}

func (r *linesReader) readLine() error {
	text, line, err := r.text.NextLine()
	r.line, r.records, r.given = line, entry.Value{}, 0
	if err != nil {
		return err
	}
	trimmed := bytes.TrimSpace(text)
	if len(trimmed) == 0 {
		return nil
	}
	r.raw = string(trimmed)
	if _, err := syntaxFault(trimmed); err != nil {
		if line == 1 && (r.raw == "[" || r.raw == "{") {
			return errors.New("this is one JSON document over many lines; use the parser json")
		}
		if !bytes.HasSuffix(text, []byte{'\n'}) {
			return fmt.Errorf("the last line is cut short: %w", err)
		}
		return &parsers.BadRecord{Raw: r.raw, Err: err}
	}
	value, err := r.decoder.decode(r.raw)
	switch {
	case errors.Is(err, textio.ErrTooDeep):
		return err
	case err != nil:
	case value.Entry() == nil:
		err = notAnObject(value)
	default:
		r.records, err = r.follow(value)
	}
	if err != nil {
		return &parsers.BadRecord{Raw: r.raw, Err: err}
	}
	return nil
}

func (r *linesReader) follow(value entry.Value) (entry.Value, error) {
	for path := r.path; path != ""; {
		parent := value.Entry()
		value = entry.Value{}
		for key, child := range parent.All() {
			if rest, ok := step(path, key); ok {
				path, value = rest, child
				break
			}
		}
		if value.Kind() == entry.KindNull {
			return value, fmt.Errorf("record %q is not in this line", r.path)
		}
	}
	return value, nil
}
