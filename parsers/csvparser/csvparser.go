// Package csvparser reads and writes delimited text, as spreadsheets and databases save it.
package csvparser

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/loopline/loopline/parsers"
	"github.com/loopline/loopline/parsers/internal/table"
	"github.com/loopline/loopline/parsers/internal/textio"
)

// Config is the csv format. The zero Config reads a table with a header and any common delimiter, and writes
// one with commas.
type Config struct {
	Delimiter     string   `setting:"delimiter" doc:"The one character between cells, or tab. Without it, reading tells comma, semicolon, tab and pipe apart, and writing uses a comma."`
	NoHeader      bool     `setting:"header,not" default:"true" doc:"The first row names the columns."`
	Columns       []string `setting:"columns" doc:"The names of the columns, in order."`
	SkipRows      int      `setting:"skipRows" doc:"How many lines to pass over at the top when reading."`
	Separator     string   `setting:"separator" doc:"The text that joins and splits several values in one cell."`
	LazyQuotes    bool     `setting:"lazyQuotes" doc:"Read a stray quote inside a cell as text."`
	BOM           bool     `setting:"bom" doc:"Start a new file with a byte-order mark, by which Excel knows UTF-8."`
	CRLF          bool     `setting:"crlf" doc:"End written lines as Windows does."`
	KeepFormulas  bool     `setting:"escapeFormulas,not" default:"true" doc:"Write an apostrophe before text that a spreadsheet would run as a formula."`
	Encoding      string   `setting:"encoding" default:"utf-8" doc:"The character set, such as windows-1252. A byte-order mark wins over it."`
	MaxRecordSize int      `setting:"maxRecordSize,tuning" default:"16777216" doc:"The largest record to read, in bytes."`
}

// Check reports wrong settings.
func (c Config) Check() error {
	_, err := parseDelimiter(c.Delimiter)
	return errors.Join(err, table.Check(c.Columns, c.SkipRows), textio.Check(c.Encoding, c.MaxRecordSize))
}

// NewReader starts reading a table. The reader is [parsers.Columned].
func (c Config) NewReader(r io.Reader) (parsers.Reader, error) {
	if err := c.Check(); err != nil {
		return nil, err
	}
	return newReader(c, r)
}

// NewWriter starts a table, or goes on with one in its own columns, delimiter and line ends.
func (c Config) NewWriter(w io.Writer, options parsers.WriteOptions) (parsers.Writer, error) {
	if err := c.Check(); err != nil {
		return nil, err
	}
	return newWriter(c, w, options)
}

// parseDelimiter returns 0 for no delimiter.
func parseDelimiter(text string) (rune, error) {
	if text == "" {
		return 0, nil
	}
	if text == `\t` || strings.EqualFold(text, "tab") {
		return '\t', nil
	}
	char, size := utf8.DecodeRuneInString(text)
	if size != len(text) || strings.ContainsRune("\"\r\n\x00\uFFFD", char) {
		return 0, fmt.Errorf("delimiter is %q; it must be one character, and not a quote or a line end", text)
	}
	return char, nil
}

// MediaType returns the name of the format in HTTP.
func (Config) MediaType() string { return "text/csv" }
