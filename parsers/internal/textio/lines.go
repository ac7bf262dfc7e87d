package textio

import (
	"bytes"
	"errors"
	"io"
)

// LineEnd returns the offset in the window just after the line that starts at from, within a record that
// starts at record. The last line may lack its newline; after it comes [io.EOF].
func (r *Reader) LineEnd(record, from int) (int, error) {
	if r.lineEnd == 0 {
		r.learnLineEnd()
	}
	for at := from; ; {
		window := r.Window()
		if i := bytes.IndexByte(window[at:], '\n'); i >= 0 {
			return at + i + 1, r.CheckSize(at + i - record)
		}
		at = len(window)
		if err := r.Widen(at - record); errors.Is(err, io.EOF) && at > from {
			return at, nil
		} else if err != nil {
			return from, err
		}
	}
}

// NextLine passes over one line and returns it, with its line end. It is valid until the window is widened.
func (r *Reader) NextLine() (text []byte, line int, err error) {
	end, err := r.LineEnd(0, 0)
	if err != nil {
		return nil, r.LineOfError(err), err
	}
	text, line = r.Window()[:end], r.line
	r.Advance(end)
	return text, line, nil
}

// TrimLineEnd returns a line without its line end.
func TrimLineEnd(line []byte) []byte {
	return bytes.TrimRight(bytes.TrimSuffix(line, []byte{'\n'}), "\r")
}

// learnLineEnd notices lines that end in a lone carriage return, as spreadsheets on a Mac may save them.
// An error that stops it comes again when the line is read.
func (r *Reader) learnLineEnd() {
	r.lineEnd = '\n'
	quoted, afterReturn := false, false
	// It looks just past the limit, so that a line's two ending bytes are seen together.
	for at := 0; at <= r.limit+1 && (at < len(r.Window()) || r.Widen(0) == nil); at++ {
		char := r.Window()[at]
		if char == '\n' {
			return
		}
		if afterReturn && char != '\r' {
			break
		}
		quoted = quoted != (char == '"')
		afterReturn = char == '\r' && !quoted
	}
	if afterReturn {
		r.lineEnd = '\r'
		returnsToNewlines(r.Window())
	}
}

func returnsToNewlines(text []byte) {
	for i, char := range text {
		if char == '\r' {
			text[i] = '\n'
		}
	}
}
