package textio

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/loopline/loopline/internal/entrybuild"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	firstBufferSize = 4 << 10
	fullBufferSize  = 64 << 10
)

// ErrTooLarge is wrapped by the error for a record over the limit.
var ErrTooLarge = errors.New("the record is larger than maxRecordSize")

// ErrTooDeep is the error for nesting past [MaxDepth].
var ErrTooDeep = entrybuild.ErrTooDeep

// Reader is a window on a document's text, which is always valid UTF-8. A format widens the window until it
// holds a record, and then advances past that. It waits for no more input than the format asks for.
type Reader struct {
	source   io.Reader
	head     head
	fallback fallback
	encoding string // as the setting or the document names it, or ""
	limit    int

	buf        []byte // buf[start:end] is the window; the rest is not checked yet
	start, end int
	line       int // of the window's start
	sourceErr  error

	started bool
	decoded bool // the bytes were not UTF-8, so a U+FFFD stands for some that did not decode
	lineEnd byte // '\n' or '\r', once the first line has shown it
}

// inMemory is a [bytes.Reader] or a [strings.Reader].
type inMemory interface {
	Len() int
	Size() int64
}

// NewReader returns a reader of source. It waits for no input yet.
func NewReader(source io.Reader, encoding string, maxRecordSize int) (*Reader, error) {
	if err := Check(encoding, maxRecordSize); err != nil {
		return nil, err
	}
	r := &Reader{encoding: encoding, limit: cmp.Or(maxRecordSize, DefaultMaxRecordSize), line: 1}
	r.fallback.Transformer = transform.Nop
	if named, _ := lookup(encoding); named != nil {
		r.fallback.Transformer, r.decoded = named.NewDecoder(), true
	}
	decoder := unicode.BOMOverride(&r.fallback)
	if value, ok := source.(inMemory); ok && value.Len() <= firstBufferSize {
		// A stream's buffers would cost more than parsing so short a value.
		raw := make([]byte, value.Len())
		_, readErr := io.ReadFull(source, raw)
		text, _, err := transform.Bytes(decoder, raw)
		r.head, r.buf, r.sourceErr = raw[:min(len(raw), len(byteOrderMark))], text, cmp.Or(readErr, err, io.EOF)
		return r, nil
	}
	r.source, r.buf = transform.NewReader(io.TeeReader(source, &r.head), decoder), make([]byte, 0, firstBufferSize)
	return r, nil
}

// Window returns the text that is read and not yet passed. It is valid until the window is widened.
func (r *Reader) Window() []byte { return r.buf[r.start:r.end] }

// Line returns the line on which the window starts.
func (r *Reader) Line() int { return r.line }

// lineOf returns the line of the byte at an offset in the window.
func (r *Reader) lineOf(offset int) int {
	return r.line + bytes.Count(r.buf[r.start:r.start+offset], []byte{'\n'})
}

// LineOfError returns the line of an error from widening the window.
func (r *Reader) LineOfError(err error) int {
	if _, ok := errors.AsType[*decodeError](err); ok {
		return r.lineOf(r.end - r.start)
	}
	return r.line
}

// Advance passes over the window's first n bytes.
func (r *Reader) Advance(n int) {
	r.line = r.lineOf(n)
	r.start += n
}

// Limit returns the size of the largest record.
func (r *Reader) Limit() int { return r.limit }

// CheckSize refuses a record of size bytes if that is over the limit.
func (r *Reader) CheckSize(size int) error {
	if size > r.limit {
		return fmt.Errorf("%w (%d bytes)", ErrTooLarge, r.limit)
	}
	return nil
}

// Widen adds at least one byte to the window. pending is the size so far of the record being read, for the size limit.
// It returns [io.EOF] only for a source that has ended well.
func (r *Reader) Widen(pending int) error {
	if err := r.CheckSize(pending); err != nil {
		return err
	}
	if !r.started {
		r.readStart()
	}
	for !r.takeValidText() {
		switch rest := r.buf[r.end:]; {
		case utf8.FullRune(rest) || len(rest) > 0 && errors.Is(r.sourceErr, io.EOF):
			return r.decodeError()
		case r.sourceErr != nil:
			return r.sourceErr
		}
		r.fill()
	}
	return nil
}

type decodeError struct {
	encoding string
	hasBOM   bool
}

func (r *Reader) decodeError() error { return &decodeError{cmp.Or(r.encoding, "utf-8"), r.hasBOM()} }

func (e *decodeError) Error() string {
	if e.hasBOM {
		return "the bytes are not text in the encoding that their byte-order mark names; save the data again as utf-8"
	}
	return fmt.Sprintf("the bytes are not %s text; set encoding to the one that the data was saved in, "+
		"such as windows-1252 or utf-16le", e.encoding)
}

// hasBOM reports whether a byte-order mark has chosen the encoding.
func (r *Reader) hasBOM() bool { return !r.fallback.used }

// readStart reads the first two bytes of text, by which the decoder has seen whether there is a byte-order mark.
func (r *Reader) readStart() {
	r.started = true
	for r.sourceErr == nil && len(r.buf) < 2 {
		r.fill()
	}
	if r.hasBOM() {
		r.decoded = string(r.head) != byteOrderMark
	}
	// UTF-16 without a mark is often valid UTF-8, but no text starts with a NUL.
	if bytes.IndexByte(r.buf[:min(2, len(r.buf))], 0) >= 0 {
		r.buf, r.sourceErr = r.buf[:0], r.decodeError()
	}
}

// Declare switches to the encoding that the document declares, from an offset in the window on. A byte-order mark or the
// setting wins over it.
func (r *Reader) Declare(encoding string, offset int) error {
	if r.hasBOM() || r.encoding != "" {
		return nil
	}
	r.encoding = encoding
	named, err := lookup(encoding)
	if named == nil {
		return err
	}
	at, rest := r.start+offset, r.source
	if r.sourceErr != nil {
		rest = failedReader{r.sourceErr}
	}
	r.source = named.NewDecoder().Reader(io.MultiReader(bytes.NewReader(bytes.Clone(r.buf[at:])), rest))
	r.buf, r.end, r.sourceErr, r.decoded = r.buf[:at], at, nil, true
	return nil
}

type failedReader struct{ err error }

func (f failedReader) Read([]byte) (int, error) { return 0, f.err }

// takeValidText extends the window over the valid UTF-8 that follows it, and reports whether there was any.
func (r *Reader) takeValidText() bool {
	fresh := r.buf[r.end:]
	fresh = fresh[:validPrefix(fresh)]
	if r.decoded {
		fresh, _, _ = bytes.Cut(fresh, []byte("\uFFFD"))
	}
	if r.lineEnd == '\r' {
		returnsToNewlines(fresh)
	}
	r.end += len(fresh)
	return len(fresh) > 0
}

func validPrefix(text []byte) int {
	for cut := range min(utf8.UTFMax, len(text)+1) { // a read may end inside a character
		if utf8.Valid(text[:len(text)-cut]) {
			return len(text) - cut
		}
	}
	for at := 0; ; {
		char, size := utf8.DecodeRune(text[at:])
		if char == utf8.RuneError && size <= 1 {
			return at
		}
		at += size
	}
}

func (r *Reader) fill() {
	if len(r.buf) == cap(r.buf) {
		kept, room := r.buf[r.start:], r.buf[:0]
		if len(kept) > cap(r.buf)/2 || cap(r.buf) < fullBufferSize {
			room = make([]byte, 0, 2*cap(r.buf))
		}
		room = append(room, kept...)
		r.buf, r.start, r.end = room, 0, r.end-r.start
	}
	n, err := io.ReadAtLeast(r.source, r.buf[len(r.buf):min(cap(r.buf), len(r.buf)+fullBufferSize)], 1)
	r.buf = r.buf[:len(r.buf)+n]
	if err != io.EOF && errors.Is(err, io.EOF) { //nolint:errorlint // only io.EOF itself is a good end
		err = fmt.Errorf("%s: %w", err.Error(), io.ErrUnexpectedEOF)
	}
	r.sourceErr = err
}
