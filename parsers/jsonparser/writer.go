package jsonparser

import (
	"fmt"
	"io"
	"strings"

	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/parsers"
	"github.com/loopline/loopline/parsers/internal/textio"
)

var (
	_ parsers.Splicer      = linesWriter{}
	_ parsers.Splicer      = (*documentWriter)(nil)
	_ parsers.WriteChecker = linesWriter{}
	_ parsers.WriteChecker = (*documentWriter)(nil)
)

// objectWriter is what both formats share: an entry as one compact object.
type objectWriter struct {
	out    *textio.Writer
	arrays *entry.Layout
	nulls  bool
	// opening and closing are the objects that put the records at their path.
	opening, closing string
	buffer           []byte
	keys             entry.PerLayout[[]key]
}

func newObjectWriter(config Config, target io.Writer, existing io.Reader) (*objectWriter, error) {
	if err := config.Check(); err != nil {
		return nil, err
	}
	out, err := textio.NewWriter(target, config.Encoding, existing, nil)
	if err != nil {
		return nil, err
	}
	w := &objectWriter{out: out, arrays: entry.NewLayout(config.Arrays...), nulls: config.WriteNulls}
	if config.Record != "" {
		for key := range strings.SplitSeq(config.Record, ".") {
			w.opening += "{" + string(entry.Text(key).AppendJSON(nil)) + ":"
			w.closing += "}"
		}
	}
	return w, nil
}

// key is a name as it is written, with its colon. With forced set, the setting arrays has it.
type key struct {
	spelt  []byte
	forced bool
}

func (w *objectWriter) keyOf(name string, room []byte) key {
	return key{append(entry.Text(name).AppendJSON(room), ':'), w.arrays.Index(name) >= 0}
}

func (w *objectWriter) keysOf(names []string) []key {
	keys := make([]key, len(names))
	for i, name := range names {
		keys[i] = w.keyOf(name, nil)
	}
	return keys
}

// encode fills the buffer with an entry between two texts.
func (w *objectWriter) encode(before string, e *entry.Entry, after string) (err error) {
	w.buffer, err = w.append(w.buffer[:0], before, e, after)
	return err
}

func (w *objectWriter) append(out []byte, before string, e *entry.Entry, after string) ([]byte, error) {
	out = append(append(out, before...), '{')
	empty := len(out)
	layout, _ := e.Row()
	keys, count := w.keys.Of(layout, w.keysOf), 0
	var own key
	for name, value := range e.All() {
		k := &own
		if keys != nil {
			k = &(*keys)[count]
			count++
		} else {
			own = w.keyOf(name, own.spelt[:0])
		}
		value = shape(value, k.forced)
		if value.Kind() == entry.KindNull && !value.IsJSONNull() && !w.nulls {
			continue
		}
		start := len(out)
		if start > empty {
			out = append(out, ',')
		}
		out = append(out, k.spelt...)
		if w.nulls {
			out = value.AppendJSONWithNulls(out)
		} else {
			out = value.AppendJSON(out)
		}
		if !w.out.IsUTF8() {
			if err := w.out.CheckText(string(out[start:])); err != nil {
				return nil, fmt.Errorf("attribute %q: %w", name, err)
			}
		}
	}
	return append(append(out, '}'), after...), nil
}

// shape decides whether an attribute is an array. One that did not come as an array is one only if it has several values, or
// if the setting arrays names it.
func shape(value entry.Value, forced bool) entry.Value {
	switch isList := value.Kind() == entry.KindList; {
	case forced && !isList && !value.IsNull():
		return entry.Array(value)
	case !forced && isList && !value.IsArray() && value.Len() <= 1 && value.At(0).Kind() != entry.KindList:
		return value.At(0)
	default:
		return value
	}
}

func (w *objectWriter) CheckWrite(e *entry.Entry, _ int) error {
	if w.out.IsUTF8() {
		return nil
	}
	return w.encode("", e, "")
}

func (w *objectWriter) Flush() error { return w.out.Flush() }

// encoder uses of its writer only what is safe for concurrent use.
type encoder struct {
	writer        *objectWriter
	before, after string
}

func (w *objectWriter) newEncoder(before, after string) parsers.Encoder {
	if !w.out.IsUTF8() {
		return nil
	}
	return encoder{w, before, after}
}

func (c encoder) Append(records []byte, e *entry.Entry) ([]byte, error) {
	return c.writer.append(records, c.before, e, c.after)
}

func (w *objectWriter) Splice(records []byte) error {
	w.out.StartLine()
	_, err := w.out.Write(records)
	return err
}

type linesWriter struct{ *objectWriter }

func (w linesWriter) Write(e *entry.Entry) error {
	if err := w.encode(w.opening, e, w.closing); err != nil {
		return err
	}
	return w.out.WriteLine(w.buffer)
}

func (w linesWriter) NewEncoder() parsers.Encoder {
	return w.newEncoder(w.opening, w.closing+w.out.Newline)
}

func (w linesWriter) Close() error { return w.out.Close() }

type documentWriter struct {
	*objectWriter
	single          bool
	written, closed bool
}

func (w *documentWriter) CheckWrite(e *entry.Entry, before int) error {
	if w.single && (before > 0 || w.written) {
		return parsers.ErrSecondEntry
	}
	return w.objectWriter.CheckWrite(e, before)
}

func (w *documentWriter) Write(e *entry.Entry) error {
	before := ",\n"
	switch {
	case w.single && w.written:
		return parsers.ErrSecondEntry
	case w.single:
		before = w.opening
	case !w.written:
		before = w.opening + "[\n"
	}
	if err := w.encode(before, e, ""); err != nil {
		return err
	}
	w.written = true
	if _, err := w.out.Write(w.buffer); err != nil || !w.single {
		return err
	}
	err := w.Close()
	w.objectWriter = nil // a run may write very many such documents
	return err
}

func (w *documentWriter) Flush() error {
	if w.closed {
		return nil
	}
	return w.objectWriter.Flush()
}

func (w *documentWriter) NewEncoder() parsers.Encoder {
	if w.single || !w.written {
		return nil
	}
	return w.newEncoder(",\n", "")
}

func (w *documentWriter) Close() error {
	if w.closed {
		return nil
	}
	w.closed = true
	end := "\n]"
	switch {
	case w.single && w.written:
		end = ""
	case w.single:
		end = w.opening + "{}"
	case !w.written:
		end = w.opening + "[]"
	}
	_, _ = w.out.WriteString(end + w.closing + "\n")
	return w.out.Close()
}
