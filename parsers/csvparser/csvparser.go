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

const noQuote = "none"

var _ parsers.Adapter = Config{}

// Config is the csv format. The zero Config reads a table with a header and any common delimiter, and writes
// one with commas.
type Config struct {
	Delimiter     string   `setting:"delimiter" doc:"The one character between cells, or tab. Without it, reading tells comma, semicolon, tab and pipe apart, and writing uses a comma."`
	NoHeader      bool     `setting:"header,not" default:"true" doc:"The first row names the columns. Saying true settles a doubt about which row that is."`
	Columns       []string `setting:"columns" doc:"The names of the columns, in order."`
	SkipRows      int      `setting:"skipRows" doc:"How many lines to pass over at the top when reading."`
	Footer        string   `setting:"footer,tuning" doc:"A regular expression for a last row that is no entry, and must be there. A group named count must equal the number of records. With false, a last row of totals is read."`
	Separator     string   `setting:"separator" doc:"The text that joins and splits several values in one cell."`
	Nulls         []string `setting:"nulls" doc:"The texts that mean no value when reading, such as n/a. Letter case counts."`
	Quote         string   `setting:"quote,tuning" doc:"With none, quotes are text like any other. With a double quote, a quoted cell may hold lines that look like rows."`
	LazyQuotes    bool     `setting:"lazyQuotes" doc:"Read a stray quote inside a quoted cell as text."`
	BOM           bool     `setting:"bom" doc:"Start a new file with a byte-order mark, by which Excel knows UTF-8."`
	CRLF          bool     `setting:"crlf" doc:"End written lines as Windows does."`
	KeepFormulas  bool     `setting:"escapeFormulas,not" default:"true" doc:"Write an apostrophe before text that a spreadsheet would run as a formula."`
	Encoding      string   `setting:"encoding" default:"utf-8" doc:"The character set, such as windows-1252. A byte-order mark wins over it."`
	MaxRecordSize int      `setting:"maxRecordSize,tuning" default:"16777216" doc:"The largest record to read, in bytes."`

	// SureHeader is an explicit header: true. Of two rows that could be the header it takes the first, and it lets Columns
	// replace a row that could be a record.
	SureHeader bool `setting:"-,given=header"`
}

// Check reports wrong settings.
func (c Config) Check() error {
	_, err := parseDelimiter(c.Delimiter)
	if c.Quote != "" && c.Quote != `"` && c.Quote != noQuote {
		err = errors.Join(err, fmt.Errorf(`quote is %q; it must be none or '"'`, c.Quote))
	}
	return errors.Join(err, table.Check(c.Columns, c.SkipRows, c.Footer), textio.Check(c.Encoding, c.MaxRecordSize))
}

// NewReader starts reading a table. The reader is [parsers.Columned].
func (c Config) NewReader(r io.Reader) (parsers.Reader, error) {
	return adapted{Config: c}.NewReader(r)
}

// Adapt returns the format for a source that may be live. Its reader then waits for later rows only while the table is in doubt.
func (c Config) Adapt(options parsers.ReadOptions) parsers.Parser {
	return adapted{c, options.Live, options.MayBeReport}
}

type adapted struct {
	Config
	live, mayBeReport bool
}

func (a adapted) NewReader(r io.Reader) (parsers.Reader, error) {
	if err := a.Check(); err != nil {
		return nil, err
	}
	return newReader(a, r)
}

// NewWriter starts a table, or goes on with one in its own columns, delimiter and line ends.
func (c Config) NewWriter(w io.Writer, options parsers.WriteOptions) (parsers.Writer, error) {
	if err := errors.Join(c.Check(), table.CheckWritable(c.Footer)); err != nil {
		return nil, err
	}
	return newWriter(c, w, options)
}

// parseDelimiter returns "" for no delimiter.
func parseDelimiter(text string) (string, error) {
	if text == "" {
		return "", nil
	}
	if text == `\t` || strings.EqualFold(text, "tab") {
		return "\t", nil
	}
	char, size := utf8.DecodeRuneInString(text)
	if size != len(text) || strings.ContainsRune("\"\r\n\x00\uFFFD", char) {
		return "", fmt.Errorf("delimiter is %q; it must be one character, and not a quote or a line end", text)
	}
	return text, nil
}

// MediaType returns the name of the format in HTTP.
func (Config) MediaType() string { return "text/csv" }
