package csvparser

import (
	"bytes"
	"cmp"
	"errors"
	"io"

	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/parsers/internal/record"
	"github.com/loopline/loopline/parsers/internal/table"
	"github.com/loopline/loopline/parsers/internal/textio"
)

type reader struct {
	config  Config
	options table.Options
	text    *textio.Reader
	scanner scanner
	dialect dialect
	body    *table.Body
	end     record.End
	// mayBeReport and isReport are about an error report that was sent back.
	mayBeReport, isReport bool
}

func newReader(config adapted, source io.Reader) (*reader, error) {
	text, err := textio.NewReader(source, config.Encoding, config.MaxRecordSize)
	footer, footerErr := table.ParseFooter(config.Footer)
	if err := errors.Join(err, footerErr); err != nil {
		return nil, err
	}
	return &reader{
		config: config.Config, mayBeReport: config.mayBeReport, text: text,
		scanner: scanner{text: text, noQuotes: config.Quote == noQuote, lazy: config.LazyQuotes},
		options: table.Options{
			Columns: config.Columns, Separator: config.Separator, Footer: footer, Nulls: config.Nulls, Live: config.live,
			NoHeader: config.NoHeader, SureHeader: config.SureHeader, Skipped: config.SkipRows > 0,
		},
	}, nil
}

func (r *reader) Columns() []string { return r.body.Header().Attributes() }

func (r *reader) Original() *entry.Entry { return r.body.Original() }

func (r *reader) Delimiter() string { return r.dialect.delimiter }

func (r *reader) Read() (*entry.Entry, int, error) { return r.end.Read(r.read) }

func (r *reader) read() (*entry.Entry, int, error) {
	if r.body == nil {
		if line, err := r.open(); err != nil {
			return nil, line, err
		}
	}
	return r.body.Read()
}

// open passes over all that comes before the first record. With an error, it returns the line.
func (r *reader) open() (line int, err error) {
	if r.mayBeReport {
		r.noticeReport()
	}
	declared, err := r.skipPreamble()
	if errors.Is(err, io.EOF) {
		err = nil // whether there may be no rows is for the table to say
	}
	if err != nil {
		return r.text.LineOfError(err), err
	}
	given, _ := parseDelimiter(r.config.Delimiter)
	top := r.detect(cmp.Or(given, declared))
	if top.err != nil {
		return top.line, top.err
	}
	r.dialect = top.dialect
	// The titles go by their lines, since their quotes need not close in the table's dialect.
	for !r.config.NoHeader && r.text.Line() < top.line {
		if _, line, err := r.text.NextLine(); err != nil {
			return line, err
		}
	}
	top.Row = 0
	r.body, line, err = table.Open(table.NewRows(r.readRow), top.Found, r.options)
	return line, err
}

// readRow passes over the next row that is not empty.
func (r *reader) readRow(row *table.Row) error {
	for {
		end, err := r.scanner.scan(0, r.dialect, row)
		if err != nil {
			row.Line = r.text.LineOfError(err)
			return err
		}
		row.Line = r.text.Line()
		r.text.Advance(end)
		if r.scanner.multiline && r.config.Quote == "" && r.body != nil && swallowsRows(row.Cells, r.dialect.delimiter, r.body.Fits) {
			return errSwallowed
		}
		if r.isReport {
			if err := restoreReportRow(row); err != nil {
				return err
			}
		}
		if !row.IsEmpty() && !row.IsRule(r.options.Footer) {
			return nil
		}
	}
}

// skipPreamble passes over skipRows, empty lines, Excel's sep= and PowerShell's #TYPE. It returns the
// delimiter that sep= declares.
func (r *reader) skipPreamble() (declared string, err error) {
	for skipped := 0; ; skipped++ {
		end, err := r.text.LineEnd(0, 0)
		if err != nil {
			return "", err
		}
		line := textio.TrimLineEnd(r.text.Window()[:end])
		if delimiter := declaredDelimiter(line); delimiter != "" {
			declared = delimiter
		} else if skipped >= r.config.SkipRows && len(line) > 0 && !bytes.HasPrefix(line, []byte("#TYPE ")) {
			return declared, nil
		}
		r.text.Advance(end)
	}
}

func declaredDelimiter(line []byte) string {
	const prefix = "sep="
	line = bytes.Trim(line, `"`)
	if len(line) <= len(prefix) || !bytes.EqualFold(line[:len(prefix)], []byte(prefix)) {
		return ""
	}
	chars := bytes.Runes(line[len(prefix):])
	for _, char := range chars {
		if char != chars[0] { // a spreadsheet pads the line with empty cells
			return ""
		}
	}
	delimiter, _ := parseDelimiter(string(chars[0]))
	return delimiter
}
