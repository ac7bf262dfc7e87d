package textio

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/transform"
)

// Writer buffers text and encodes it. Its first write error stays, and Flush returns it.
type Writer struct {
	*bufio.Writer
	// Newline ends a line: "\n", or "\r\n" if the document that is appended to has that.
	Newline string

	name         string
	checker      *encoding.Encoder // nil for UTF-8
	encoder      io.Closer
	lacksLineEnd bool
	appended     bool
}

// NewWriter returns a writer to w. If existing is not nil, the text goes on after that document, in the
// encoding of its byte-order mark if it has one; inspect, if given, may read the document's start.
func NewWriter(w io.Writer, encodingName string, existing io.Reader, inspect func(io.Reader) error) (*Writer, error) {
	out := &Writer{Newline: "\n", name: encodingName, appended: existing != nil}
	var seen headAndTail
	var markSize int
	if existing != nil {
		if err := seen.read(existing, inspect); err != nil {
			return nil, fmt.Errorf("reading the document to append to: %w", err)
		}
		out.name, markSize = encodingToAppend(seen.head, out.name)
	}
	found, err := lookup(out.name)
	if err != nil {
		return nil, err
	}
	if found != nil {
		encoder := transform.NewWriter(w, found.NewEncoder())
		w, out.encoder, out.checker = encoder, encoder, found.NewEncoder()
	}
	out.Writer = bufio.NewWriterSize(w, fullBufferSize/2)
	if seen.size > int64(markSize) {
		out.followLineEnds(seen)
	}
	return out, nil
}

// encodingToAppend returns the encoding whose byte-order mark a document starts with, and that mark's size.
// For a document without a mark it returns the named encoding.
func encodingToAppend(start []byte, named string) (name string, markSize int) {
	for _, name := range []string{"utf-8", "utf-16le", "utf-16be"} {
		candidate, _ := lookup(name)
		if mark, _ := cmp.Or(candidate, encoding.Nop).NewEncoder().Bytes([]byte(byteOrderMark)); bytes.HasPrefix(start, mark) {
			return name, len(mark)
		}
	}
	if writesOwnBOM(named) {
		return "utf-16le", 0 // no mark in mid-document
	}
	return named, 0
}

func writesOwnBOM(name string) bool {
	return strings.EqualFold(name, "utf-16") || strings.EqualFold(name, "utf16")
}

func (w *Writer) followLineEnds(seen headAndTail) {
	encoded := func(text string) []byte {
		if w.checker != nil {
			text, _ = w.checker.String(text) // every encoding has line ends
		}
		return []byte(text)
	}
	first, _, found := bytes.Cut(seen.head, encoded("\n"))
	if bytes.HasSuffix(first, encoded("\r")) && found {
		w.Newline = "\r\n"
	}
	w.lacksLineEnd = !bytes.HasSuffix(seen.tail, encoded("\n"))
}

// WriteMark starts a new document with a byte-order mark, unless its encoding writes one anyway.
func (w *Writer) WriteMark() error {
	if w.appended || writesOwnBOM(w.name) {
		return nil
	}
	if w.CheckText(byteOrderMark) != nil {
		return fmt.Errorf("bom: encoding %s has no byte-order mark", w.name)
	}
	_, err := w.WriteString(byteOrderMark)
	return err
}

// StartLine ends the last line of the document that is appended to, if it lacks its line end.
func (w *Writer) StartLine() {
	if w.lacksLineEnd {
		w.lacksLineEnd = false
		_, _ = w.WriteString(w.Newline)
	}
}

// WriteLine writes one line and its end.
func (w *Writer) WriteLine(line []byte) error {
	w.StartLine()
	_, _ = w.Write(line)
	_, err := w.WriteString(w.Newline)
	return err
}

// IsUTF8 reports whether the output is UTF-8, which holds any text.
func (w *Writer) IsUTF8() bool { return w.checker == nil }

// CheckText reports text that the encoding cannot hold.
func (w *Writer) CheckText(text string) error {
	if w.checker == nil {
		return nil
	}
	if _, err := w.checker.String(text); err != nil {
		return fmt.Errorf("it has a character that encoding %s cannot hold", w.name)
	}
	return nil
}

// CheckLine is CheckText for text that must stay on one line.
func (w *Writer) CheckLine(text string) error {
	if strings.Contains(text, "\n") || strings.Contains(text, "\r") { // several times as fast as ContainsAny
		return errors.New("it has a line break, which this format cannot hold")
	}
	return w.CheckText(text)
}

// Close flushes, and ends the encoding. It does not close the underlying writer.
func (w *Writer) Close() error {
	if err := w.Flush(); err != nil || w.encoder == nil {
		return err
	}
	return w.encoder.Close()
}

// headAndTail keeps the first and last bytes of what is written to it.
type headAndTail struct {
	head, tail []byte
	size       int64
}

const tailSize = 2 // a newline in UTF-16

func (e *headAndTail) Write(p []byte) (int, error) {
	e.head = append(e.head, p[:min(len(p), firstBufferSize-len(e.head))]...)
	e.tail = append(e.tail, p[max(0, len(p)-tailSize):]...)
	e.tail = e.tail[max(0, len(e.tail)-tailSize):]
	e.size += int64(len(p))
	return len(p), nil
}

func (e *headAndTail) read(document io.Reader, inspect func(io.Reader) error) error {
	if inspect != nil {
		if err := inspect(io.TeeReader(document, e)); err != nil {
			return err
		}
	}
	if _, err := io.CopyN(e, document, firstBufferSize); errors.Is(err, io.EOF) {
		return nil
	} else if err != nil {
		return err
	}
	if seeker, ok := document.(io.Seeker); ok {
		_, _ = seeker.Seek(-tailSize, io.SeekEnd) // only a shortcut
	}
	_, err := io.Copy(e, document)
	return err
}
