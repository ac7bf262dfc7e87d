package jsonparser

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/parsers"
	"github.com/loopline/loopline/parsers/internal/record"
	"github.com/loopline/loopline/parsers/internal/textio"
)

type documentReader struct {
	scanner
	path    string
	decoder decoder
	end     record.End

	begun   bool
	inArray bool
	count   int
	parents []string // the key that was followed in each open object
}

func (r *documentReader) Read() (*entry.Entry, int, error) { return r.end.Read(r.read) }

func (r *documentReader) read() (*entry.Entry, int, error) {
	raw, line, err := r.next()
	if err != nil {
		if errors.Is(err, textio.ErrTooLarge) && !r.inArray {
			err = fmt.Errorf("%w; if it holds an array of entries, name that in record", err)
		}
		return nil, r.text.LineOfError(err), err
	}
	value, err := r.decoder.decode(raw)
	if err == nil && value.Entry() == nil {
		err = notAnObject(value)
	}
	if err != nil {
		return nil, line, &parsers.BadRecord{Raw: raw, Err: err}
	}
	return value.Entry(), line, nil
}

func (r *documentReader) next() (raw string, line int, err error) {
	if !r.begun {
		r.begun = true
		if err := r.begin(); err != nil {
			return "", 0, err
		}
	}
	more := r.count == 0
	if r.inArray {
		if more, err = r.more(']', r.count == 0); err != nil {
			return "", 0, err
		}
	}
	if !more {
		return "", 0, r.finish()
	}
	r.count++
	return r.value()
}

// begin moves to the first record.
func (r *documentReader) begin() error {
	if _, err := r.peek(); errors.Is(err, io.EOF) {
		return errors.New("the JSON document is empty")
	}
	for rest := r.path; rest != ""; {
		var err error
		if rest, err = r.descend(rest); err != nil {
			return err
		}
	}
	char, err := r.peekInside()
	if err != nil || char == '{' {
		return err
	}
	if r.inArray = char == '['; r.inArray {
		r.text.Advance(1)
		return nil
	}
	raw, _, err := r.value()
	if err != nil {
		return err
	}
	if r.path == "" {
		return fmt.Errorf("the document is %.40s, not an array or an object", raw)
	}
	return fmt.Errorf("record %q is %.40s, not an array or an object", r.path, raw)
}

// descend moves to the member that starts a path, and returns the rest of the path.
func (r *documentReader) descend(path string) (string, error) {
	if char, err := r.peekInside(); err != nil {
		return "", err
	} else if char != '{' {
		return "", fmt.Errorf("record %q is not in the document: there is no object to hold %q", r.path, path)
	}
	r.text.Advance(1)
	var others []string
	for first := true; ; first = false {
		if more, err := r.more('}', first); err != nil {
			return "", err
		} else if !more {
			return "", fmt.Errorf("record %q is not in the document: the object that should hold %q has %.200q",
				r.path, path, strings.Join(others, ", "))
		}
		key, err := r.key()
		if err != nil {
			return "", err
		}
		if rest, ok := step(path, key); ok {
			r.parents = append(r.parents, key)
			return rest, nil
		}
		if len(others) < 12 {
			others = append(others, key)
		}
		if err := r.skip(len(r.parents) + 1); err != nil {
			return "", err
		}
	}
}

// finish returns [io.EOF] if all that follows the records is whole.
func (r *documentReader) finish() error {
	for depth, followed := range slices.Backward(r.parents) {
		for {
			if more, err := r.more('}', false); err != nil {
				return err
			} else if !more {
				break
			}
			key, err := r.key()
			if err != nil {
				return err
			}
			if strings.EqualFold(key, followed) {
				return fmt.Errorf("record %q is ambiguous: the document has %q twice", r.path, key)
			}
			if err := r.skip(depth + 1); err != nil {
				return err
			}
		}
	}
	if _, err := r.peek(); err != nil {
		return err
	}
	return errors.New("more follows the end of the JSON document; for one object on each line, use the parser jsonl")
}

// IsList tells an array of one entry from an entry by itself, for the answer to a call.
func (r *documentReader) IsList() bool { return r.inArray }
