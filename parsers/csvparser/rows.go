package csvparser

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/gocarina/gocsv"

	"github.com/loopline/loopline/parsers/internal/textio"
)

// maxCells bounds the memory of a row, as a cell costs far more than its delimiter.
const maxCells = 100_000

var (
	errOpenQuote  = errors.New("a quote that opens in this row never closes")
	errStrayQuote = errors.New("a cell has a stray quote; double it inside a quoted cell, or set lazyQuotes")
	errTooWide    = fmt.Errorf("the row has more than %d cells", maxCells)
)

// noDelimiter stands for the delimiter of a table with one column.
const noDelimiter = '\uFFFF'

// dialect is how a table separates its cells.
type dialect struct {
	delimiter rune
	spaced    bool // a space after the delimiter belongs to it
}

// row is one record of the text window.
type row struct {
	cells []string // valid until the next row is read
	end   int      // the offset after it
	// tight is set if a delimiter has no space after it, and tightText if it has no quote there either. Only rows read as
	// spaced tell.
	tight, tightText bool
}

// rowReader reads a row at any offset of the window and in any dialect, so that dialects can be tried.
// It finds a record's end itself, because encoding/csv has no size limit and keeps no raw text, and with
// lazy quotes takes a file that is cut inside a quote for whole.
type rowReader struct {
	text    *textio.Reader
	record  bytes.Reader
	buffer  *bufio.Reader
	csv     *csv.Reader
	decoder gocsv.SimpleDecoder
	spaces  []int // offsets of the spaces that belong to delimiters
	trimmed []byte
}

func newRowReader(text *textio.Reader, lazyQuotes bool) *rowReader {
	r := &rowReader{text: text}
	r.buffer = bufio.NewReader(&r.record)
	r.csv = csv.NewReader(r.buffer)
	r.csv.FieldsPerRecord, r.csv.ReuseRecord, r.csv.LazyQuotes = -1, true, lazyQuotes
	r.decoder = gocsv.NewSimpleDecoderFromCSVReader(r.csv)
	return r
}

// read returns the row at an offset. After errStrayQuote, its end is still known.
func (r *rowReader) read(start int, d dialect) (found row, err error) {
	if found.end, err = r.text.LineEnd(start, start); err != nil {
		return found, err
	}
	r.spaces = r.spaces[:0]
	raw := r.text.Window()[start:found.end]
	if d.spaced || len(raw) > maxCells || bytes.IndexByte(raw, '"') >= 0 {
		if err := r.frame(start, d, &found); err != nil {
			return found, err
		}
		raw = r.withoutSpaces(start, found.end)
	}
	r.record.Reset(raw)
	r.buffer.Reset(&r.record)
	r.csv.Comma = d.delimiter
	if found.cells, err = r.decoder.GetCSVRow(); err != nil && !errors.Is(err, io.EOF) { // EOF: an empty line
		return found, errStrayQuote
	}
	return found, nil
}

func (r *rowReader) withoutSpaces(start, end int) []byte {
	window := r.text.Window()
	if len(r.spaces) == 0 {
		return window[start:end]
	}
	r.trimmed = r.trimmed[:0]
	for _, space := range r.spaces {
		r.trimmed = append(r.trimmed, window[start:space]...)
		start = space + 1
	}
	r.trimmed = append(r.trimmed, window[start:end]...)
	return r.trimmed
}

// frame walks a row's cells, and moves its end past the line ends inside quotes.
func (r *rowReader) frame(start int, d dialect, found *row) error {
	var spelling [utf8.UTFMax]byte
	delimiter := utf8.AppendRune(spelling[:0], d.delimiter)
	text := r.text.Window()[:found.end]
	for at, cells := start, 1; cells <= maxCells; cells++ {
		if at < len(text) && text[at] == '"' {
			var err error
			if at, err = r.closeQuote(start, at+1, delimiter, found); err != nil {
				return err
			}
			text = r.text.Window()[:found.end]
		}
		next := bytes.Index(text[at:], delimiter)
		if next < 0 {
			return nil
		}
		at += next + len(delimiter)
		if !d.spaced {
			continue
		}
		if at < len(text) && text[at] == ' ' {
			r.spaces = append(r.spaces, at)
			at++
		} else if len(textio.TrimLineEnd(text[at:])) > 0 {
			found.tight, found.tightText = true, found.tightText || text[at] != '"'
		}
	}
	return errTooWide
}

// closeQuote returns the offset after the quote that closes a cell whose text starts at an offset.
func (r *rowReader) closeQuote(start, at int, delimiter []byte, found *row) (int, error) {
	for firstEnd := found.end; ; {
		text := r.text.Window()[:found.end]
		next := bytes.IndexByte(text[at:], '"')
		if next < 0 {
			// The whole lines before the next quote are passed over at once.
			plain, _, _ := bytes.Cut(r.text.Window()[found.end:], []byte{'"'})
			at = found.end + bytes.LastIndexByte(plain, '\n') + 1
			end, err := r.text.LineEnd(start, at)
			switch {
			case errors.Is(err, io.EOF):
				return 0, errOpenQuote
			case errors.Is(err, textio.ErrTooLarge):
				return 0, fmt.Errorf("%w, or %w", err, errOpenQuote)
			case err != nil:
				return 0, err
			}
			found.end = end
			continue
		}
		at += next + 1
		switch rest := text[at:]; {
		case len(rest) > 0 && rest[0] == '"':
			at++
		case bytes.HasPrefix(rest, delimiter) || isLineEnd(rest):
			return at, nil
		case r.csv.LazyQuotes:
		case found.end != firstEnd:
			// This quote opens a later row's cell, and the rows between cannot be told apart any more.
			return 0, errOpenQuote
		default:
			return at, nil
		}
	}
}

func isLineEnd(rest []byte) bool {
	return len(rest) == 0 || string(rest) == "\n" || string(rest) == "\r\n" || string(rest) == "\r"
}
