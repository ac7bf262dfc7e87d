package csvparser

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/internal/formula"
	"github.com/loopline/loopline/parsers"
	"github.com/loopline/loopline/parsers/internal/table"
	"github.com/loopline/loopline/parsers/internal/textio"
)

var (
	_ parsers.WriteChecker = (*writer)(nil)
	_ parsers.Splicer      = (*writer)(nil)
	_ parsers.Columned     = (*writer)(nil)
)

type writer struct {
	config Config
	out    *textio.Writer
	// rows quotes a row into quoted. It is not asked to end lines in CRLF, as it would change those inside cells too.
	rows       *csv.Writer
	quoted     bytes.Buffer
	header     *table.Header
	owesHeader bool
	values     []entry.Value
	cells      []string
	line       []byte
}

func newWriter(config Config, target io.Writer, options parsers.WriteOptions) (*writer, error) {
	w := &writer{config: config, owesHeader: !config.NoHeader}
	delimiter, _ := parseDelimiter(config.Delimiter)
	columns := config.Columns
	if len(columns) == 0 {
		columns = options.Columns
	}
	out, err := textio.NewWriter(target, config.Encoding, options.Existing, func(existing io.Reader) error {
		old, err := readExisting(config, existing)
		if old == nil {
			return err
		}
		if old.dialect.delimiter != "" {
			delimiter = old.dialect.delimiter
		}
		if !config.NoHeader {
			columns, w.owesHeader = unescaped(old.body.Header().Names()), false
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	if config.CRLF && options.Existing == nil {
		out.Newline = "\r\n"
	}
	if config.BOM {
		if err := out.WriteMark(); err != nil {
			return nil, err
		}
	}
	w.out, w.rows = out, csv.NewWriter(&w.quoted)
	w.rows.Comma, _ = utf8.DecodeRuneInString(cmp.Or(delimiter, ","))
	if len(columns) > 0 {
		return w, w.setColumns(columns)
	}
	return w, nil
}

// readExisting reads the header of a table that is appended to. It returns nil if there is no table yet.
func readExisting(config Config, existing io.Reader) (*reader, error) {
	config.SureHeader = true // rows that an earlier run appended must not put its header in doubt
	old, err := newReader(adapted{Config: config}, existing)
	if err != nil {
		return nil, err
	}
	if line, err := old.open(); errors.Is(err, table.ErrNoHeader) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("line %d: %w", line, err)
	}
	return old, nil
}

func unescaped(names []string) []string {
	names = slices.Clone(names)
	for i, name := range names {
		if rest, ok := strings.CutPrefix(name, "'"); ok && formula.Is(rest) {
			names[i] = rest
		}
	}
	return names
}

func (w *writer) setColumns(names []string) error {
	for _, name := range names {
		if err := w.checkText(name); err != nil {
			return fmt.Errorf("the name of attribute %q: %w", name, err)
		}
	}
	w.header = table.Named(names, w.config.Separator)
	w.values, w.cells = make([]entry.Value, len(names)), make([]string, len(names))
	return nil
}

func (w *writer) Columns() []string {
	if w.header == nil {
		return nil
	}
	return w.header.Names()
}

func (w *writer) CheckWrite(e *entry.Entry, _ int) error { return w.fill(e) }

// fill spreads an entry over the columns, and finds all that would keep it from being written.
func (w *writer) fill(e *entry.Entry) error {
	if w.header == nil {
		names := e.Names()
		if len(names) == 0 {
			return errors.New("the first entry has no attributes to name the columns; set columns")
		}
		if err := w.setColumns(names); err != nil {
			return err
		}
	}
	if err := w.header.Cells(e, w.values); err != nil || w.out.IsUTF8() && w.config.Quote != noQuote {
		return err
	}
	for i, value := range w.values {
		if err := w.checkText(value.String()); err != nil {
			return fmt.Errorf("attribute %q: %w", w.header.Names()[i], err)
		}
	}
	return nil
}

func (w *writer) checkText(text string) error {
	if w.config.Quote == noQuote && (strings.ContainsAny(text, "\r\n") || strings.ContainsRune(text, w.rows.Comma)) {
		return errors.New("it holds the delimiter or a line break, which cannot be written with quote: none")
	}
	return w.out.CheckText(text)
}

func (w *writer) Write(e *entry.Entry) error {
	if err := w.fill(e); err != nil {
		return err
	}
	if err := w.writeHeader(); err != nil {
		return err
	}
	line, err := w.appendValues(w.line[:0])
	if err != nil {
		return err
	}
	w.line = line
	return w.out.WriteLine(line)
}

func (w *writer) NewEncoder() parsers.Encoder {
	if w.owesHeader || w.header == nil || !w.out.IsUTF8() {
		return nil
	}
	// The twin never writes to out.
	twin := &writer{config: w.config, out: w.out}
	twin.rows = csv.NewWriter(&twin.quoted)
	twin.rows.Comma = w.rows.Comma
	if twin.setColumns(w.header.Names()) != nil {
		return nil
	}
	return encoder{twin, w.out.Newline}
}

func (w *writer) Splice(records []byte) error {
	w.out.StartLine()
	_, err := w.out.Write(records)
	return err
}

type encoder struct {
	twin    *writer
	newline string
}

func (c encoder) Append(records []byte, e *entry.Entry) ([]byte, error) {
	if err := c.twin.fill(e); err != nil {
		return nil, err
	}
	records, err := c.twin.appendValues(records)
	return append(records, c.newline...), err
}

func (w *writer) writeHeader() error {
	if !w.owesHeader || w.header == nil {
		return nil
	}
	w.owesHeader = false
	names := slices.Clone(w.header.Names())
	for i, name := range names {
		names[i] = w.escaped(name)
	}
	line, err := w.appendCells(nil, names)
	if err != nil {
		return err
	}
	return w.out.WriteLine(line)
}

// appendValues appends the row that fill has made, without a line end.
func (w *writer) appendValues(out []byte) ([]byte, error) {
	if longer, plain := w.appendPlain(out); plain {
		return longer, nil
	}
	for i, value := range w.values {
		cell := value.String()
		if value.Kind() == entry.KindText {
			cell = w.escaped(cell)
		}
		w.cells[i] = cell
	}
	return w.appendCells(out, w.cells)
}

func (w *writer) appendCells(out []byte, cells []string) ([]byte, error) {
	if w.config.Quote == noQuote {
		return append(out, strings.Join(cells, string(w.rows.Comma))...), nil
	}
	// Unquoted, a lone cell could be read as an empty line, or as several cells.
	if len(cells) == 1 && (cells[0] == "" || strings.ContainsAny(cells[0], commonDelimiters)) {
		return append(out, `"`+strings.ReplaceAll(cells[0], `"`, `""`)+`"`...), nil
	}
	w.quoted.Reset()
	if err := w.rows.Write(cells); err != nil {
		return nil, err
	}
	w.rows.Flush()
	return append(out, bytes.TrimSuffix(w.quoted.Bytes(), []byte{'\n'})...), nil
}

// appendPlain appends the values, if none needs quotes or an escape. Most rows are so.
func (w *writer) appendPlain(out []byte) (_ []byte, plain bool) {
	if len(w.values) == 1 || w.rows.Comma >= utf8.RuneSelf {
		return nil, false
	}
	delimiter, start := byte(w.rows.Comma), len(out)
	for _, value := range w.values {
		cell := value.String()
		if cell != "" && !startsPlainly(cell[0]) {
			if first, _ := utf8.DecodeRuneInString(cell); unicode.IsSpace(first) || cell == `\.` || formula.Is(cell) {
				return nil, false
			}
		}
		out = append(append(out, cell...), delimiter)
	}
	line := out[start:]
	plain = bytes.Count(line, []byte{delimiter}) == len(w.values) &&
		bytes.IndexByte(line, '"') < 0 && bytes.IndexByte(line, '\n') < 0 && bytes.IndexByte(line, '\r') < 0
	return out[:len(out)-1], plain
}

// startsPlainly is true for ASCII letters and digits.
func startsPlainly(first byte) bool { return (first|0x20)-'a' < 26 || first-'0' < 10 }

func (w *writer) Flush() error { return w.out.Flush() }

func (w *writer) Close() error {
	if err := w.writeHeader(); err != nil {
		return err
	}
	return w.out.Close()
}

func (w *writer) escaped(text string) string {
	if !w.config.KeepFormulas && formula.Is(text) {
		return "'" + text
	}
	return text
}
