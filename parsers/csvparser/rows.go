package csvparser

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/bits"
	"strings"

	"github.com/loopline/loopline/internal/textblock"
	"github.com/loopline/loopline/parsers/internal/table"
	"github.com/loopline/loopline/parsers/internal/textio"
)

// maxCells bounds the memory of a row, as a cell costs far more than its delimiter.
const maxCells = 100_000

// byteOrderMark starts a row where two files were joined.
const byteOrderMark = "\uFEFF"

var (
	errOpenQuote  = errors.New("a quote that opens in this row never closes; if quotes are only text here, set quote: none")
	errStrayQuote = errors.New("a quoted cell goes on after its closing quote; double the quotes inside it, or set quote: none or lazyQuotes")
	errTooWide    = fmt.Errorf("the row has more than %d cells", maxCells)
)

// dialect is how a table separates its cells.
type dialect struct {
	delimiter string // "" in a table of one column
	spaced    bool   // a space after the delimiter belongs to it
}

// cut splits text around the first delimiter.
func (d dialect) cut(text string) (before, after string, found bool) {
	switch {
	case d.delimiter == "" || text == "":
		return text, "", false
	case len(d.delimiter) == 1 && text[0] == d.delimiter[0]: // as after each quoted cell
		return "", text[1:], true
	default:
		return strings.Cut(text, d.delimiter)
	}
}

// scanner splits a row at any offset of the window and in any dialect, so that dialects can be tried. encoding/csv has
// no size limit, drops the carriage returns inside a cell, and with lazy quotes takes a file that is cut inside a quote for whole.
type scanner struct {
	text           *textio.Reader
	noQuotes, lazy bool
	texts          textblock.Block

	// Of the row that was scanned last: multiline is set if a cell has a line break, and tightText if a delimiter has neither
	// a space nor a quote after it. Only a spaced dialect tells the latter.
	multiline, tightText bool
}

// scan fills in the row at an offset, all but its place, and returns the offset after it.
func (s *scanner) scan(start int, d dialect, row *table.Row) (end int, err error) {
	if end, err = s.text.LineEnd(start, start); err != nil {
		return 0, err
	}
	line := textio.TrimLineEnd(s.text.Window()[start:end])
	quoted := !s.noQuotes && bytes.IndexByte(line, '"') >= 0
	firstEnd := end
	if quoted {
		if end, err = s.frame(start, end, d); err != nil {
			return 0, err
		}
		line = textio.TrimLineEnd(s.text.Window()[start:end])
	}
	s.multiline = end != firstEnd
	row.Raw, row.Cells, row.Err = s.texts.String(line), row.Cells[:0], nil
	text := strings.TrimPrefix(row.Raw, byteOrderMark)
	if quoted || d.spaced || len(d.delimiter) != 1 || len(text) >= maxCells {
		return end, s.split(text, d, row)
	}
	row.Cells = splitAt(row.Cells, text, line[len(line)-len(text):], d.delimiter[0])
	return end, nil
}

// splitAt appends the cells of text, of which raw has the bytes. It looks at eight at a time, since most cells are too short to
// pay for a call of IndexByte.
func splitAt(cells []string, text string, raw []byte, delimiter byte) []string {
	const ones, low = 0x0101010101010101, 0x7F7F7F7F7F7F7F7F
	start, at := 0, 0
	for ; at+8 <= len(raw); at += 8 {
		word := binary.LittleEndian.Uint64(raw[at:]) ^ ones*uint64(delimiter)
		// zeros has the top bit of each byte that is 0 in word.
		for zeros := ^(word&low + low | word | low); zeros != 0; zeros &= zeros - 1 {
			end := at + bits.TrailingZeros64(zeros)/8
			cells, start = append(cells, text[start:end]), end+1
		}
	}
	for ; at < len(raw); at++ {
		if raw[at] == delimiter {
			cells, start = append(cells, text[start:at]), at+1
		}
	}
	return append(cells, text[start:])
}

// split takes apart a row whose quotes are known to close.
func (s *scanner) split(text string, d dialect, row *table.Row) error {
	row.Spaced, s.tightText = d.spaced, false
	for more := true; more; {
		if len(row.Cells) == maxCells {
			return errTooWide
		}
		var cell string
		if s.noQuotes || !strings.HasPrefix(text, `"`) {
			cell, text, more = d.cut(text)
		} else {
			var stray string
			cell, text = s.unquote(text[1:], d)
			stray, text, more = d.cut(text)
			if stray != "" && row.Err == nil {
				row.Err = row.Bad(errStrayQuote)
			}
		}
		row.Cells = append(row.Cells, cell)
		switch {
		case !d.spaced || text == "":
		case text[0] == ' ':
			text = text[1:]
		default:
			row.Spaced = false
			s.tightText = s.tightText || text[0] != '"'
		}
	}
	return nil
}

// unquote returns the cell that text starts with, and what follows its closing quote.
func (s *scanner) unquote(text string, d dialect) (cell, rest string) {
	doubled := false
	for at := 0; ; {
		next := strings.IndexByte(text[at:], '"')
		if next < 0 {
			return text, ""
		}
		at += next + 1
		rest = text[at:]
		switch {
		case strings.HasPrefix(rest, `"`):
			doubled = true
			at++
		case s.lazy && rest != "" && (d.delimiter == "" || !strings.HasPrefix(rest, d.delimiter)):
		case doubled:
			return strings.ReplaceAll(text[:at-1], `""`, `"`), rest
		default:
			return text[:at-1], rest
		}
	}
}

// frame walks a row's cells, and returns its end past the line ends inside quotes.
func (s *scanner) frame(start, end int, d dialect) (_ int, err error) {
	delimiter := []byte(d.delimiter)
	text := s.text.Window()[:end]
	at := end - len(bytes.TrimPrefix(text[start:], []byte(byteOrderMark)))
	for range maxCells {
		if at < end && text[at] == '"' {
			if at, end, err = s.closeQuote(start, at+1, end, delimiter); err != nil {
				return 0, err
			}
			text = s.text.Window()[:end]
		}
		next := 0
		if len(delimiter) != 1 || at == end || text[at] != delimiter[0] {
			next = bytes.Index(text[at:], delimiter)
		}
		if next < 0 || len(delimiter) == 0 {
			return end, nil
		}
		at += next + len(delimiter)
		if d.spaced && at < end && text[at] == ' ' {
			at++
		}
	}
	return 0, errTooWide
}

// closeQuote returns the offset after the quote that closes a cell whose text starts at an offset, and the end of that line.
func (s *scanner) closeQuote(start, at, end int, delimiter []byte) (_, _ int, err error) {
	for firstEnd := end; ; {
		text := s.text.Window()[:end]
		next := bytes.IndexByte(text[at:], '"')
		if next < 0 {
			// The whole lines before the next quote are passed over at once.
			plain, _, _ := bytes.Cut(s.text.Window()[end:], []byte{'"'})
			at = end + bytes.LastIndexByte(plain, '\n') + 1
			end, err = s.text.LineEnd(start, at)
			switch {
			case errors.Is(err, io.EOF):
				return 0, 0, errOpenQuote
			case errors.Is(err, textio.ErrTooLarge):
				return 0, 0, fmt.Errorf("%w, or %w", err, errOpenQuote)
			case err != nil:
				return 0, 0, err
			}
			continue
		}
		at += next + 1
		switch rest := text[at:]; {
		case len(rest) > 0 && rest[0] == '"':
			at++
		case len(delimiter) > 0 && bytes.HasPrefix(rest, delimiter) || isLineEnd(rest):
			return at, end, nil
		case s.lazy:
		case end != firstEnd:
			// This quote opens a later row's cell, and the rows between cannot be told apart any more.
			return 0, 0, errOpenQuote
		default:
			return at, end, nil
		}
	}
}

func isLineEnd(rest []byte) bool {
	rest = bytes.TrimLeft(rest, "\r")
	return len(rest) == 0 || string(rest) == "\n"
}
