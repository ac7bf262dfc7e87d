package csvparser

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/parsers"
	"github.com/loopline/loopline/parsers/internal/record"
	"github.com/loopline/loopline/parsers/internal/table"
	"github.com/loopline/loopline/parsers/internal/textio"
)

var errNoHeader = errors.New("the data is empty: it has no header row")

type reader struct {
	config  Config
	text    *textio.Reader
	rows    *rowReader
	dialect dialect
	header  *table.Header
	end     record.End
	anyFit  bool
}

func newReader(config Config, source io.Reader) (*reader, error) {
	text, err := textio.NewReader(source, config.Encoding, config.MaxRecordSize)
	if err != nil {
		return nil, err
	}
	return &reader{config: config, text: text, rows: newRowReader(text, config.LazyQuotes)}, nil
}

func (r *reader) Columns() []string { return r.header.Attributes() }

func (r *reader) Read() (*entry.Entry, int, error) { return r.end.Read(r.read) }

func (r *reader) read() (*entry.Entry, int, error) {
	if r.header == nil {
		if err := r.readHeader(); err != nil {
			return nil, r.text.LineOfError(err), err
		}
	}
	for {
		found, err := r.rows.read(0, r.dialect)
		if err != nil && !errors.Is(err, errStrayQuote) {
			return nil, r.text.LineOfError(err), err
		}
		line, raw := r.text.Line(), r.text.Window()[:found.end]
		r.text.Advance(found.end)
		filled := table.Width(found.cells)
		if err == nil && filled == 0 {
			continue
		}
		if err == nil && (filled > r.header.Width() || len(found.cells) < r.header.Width()) {
			err = r.misfit(len(found.cells))
		}
		if err != nil {
			return nil, line, &parsers.BadRecord{Raw: string(textio.TrimLineEnd(raw)), Err: err}
		}
		r.anyFit = true
		values := r.header.Row()
		for i := range values {
			values[i] = entry.Text(found.cells[i])
		}
		return r.header.Entry(values), line, nil
	}
}

func (r *reader) misfit(cells int) error {
	hint := ""
	if !r.anyFit {
		hint = "; if the columns were misread, set delimiter or skipRows"
	}
	return fmt.Errorf("the row has %s, but the table has %s%s",
		counted(cells, "cell"), counted(r.header.Width(), "column"), hint)
}

func counted(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// readHeader passes over all that comes before the first record.
func (r *reader) readHeader() error {
	cells, end, err := r.firstRow()
	switch {
	case errors.Is(err, io.EOF) && !r.config.NoHeader:
		return errNoHeader
	case r.config.NoHeader && len(r.config.Columns) > 0 && (errors.Is(err, io.EOF) || errors.Is(err, errStrayQuote)):
	case err != nil:
		return err
	}
	if r.config.NoHeader {
		r.header = table.Numbered(len(cells), r.config.Columns, r.config.Separator)
		return nil
	}
	if r.header, err = table.NewHeader(cells, r.config.Columns, r.config.Separator); err != nil {
		return err
	}
	r.text.Advance(end)
	return nil
}

// firstRow learns the dialect, and advances to the table's first row.
func (r *reader) firstRow() (cells []string, end int, err error) {
	given, _ := parseDelimiter(r.config.Delimiter)
	r.dialect.delimiter = cmp.Or(given, noDelimiter)
	declared, err := r.skipPreamble()
	if err != nil {
		return nil, 0, err
	}
	top, err := r.detect(cmp.Or(given, declared))
	if err != nil {
		return nil, 0, err
	}
	r.dialect = top.dialect
	for skip := top.start; ; {
		r.text.Advance(skip)
		found, err := r.rows.read(0, r.dialect)
		if err != nil || table.Width(found.cells) > 0 {
			return found.cells, found.end, err
		}
		skip = found.end
	}
}

// skipPreamble passes over skipRows, empty lines, Excel's sep= and PowerShell's #TYPE. It returns the
// delimiter that sep= declares.
func (r *reader) skipPreamble() (declared rune, err error) {
	for skipped := 0; ; skipped++ {
		end, err := r.text.LineEnd(0, 0)
		if err != nil {
			return 0, err
		}
		line := textio.TrimLineEnd(r.text.Window()[:end])
		if delimiter := declaredDelimiter(line); delimiter != 0 {
			declared = delimiter
		} else if skipped >= r.config.SkipRows && len(line) > 0 && !bytes.HasPrefix(line, []byte("#TYPE ")) {
			return declared, nil
		}
		r.text.Advance(end)
	}
}

func declaredDelimiter(line []byte) rune {
	const prefix = "sep="
	line = bytes.Trim(line, `"`)
	if len(line) <= len(prefix) || !bytes.EqualFold(line[:len(prefix)], []byte(prefix)) {
		return 0
	}
	chars := bytes.Runes(line[len(prefix):])
	for _, char := range chars {
		if char != chars[0] { // a spreadsheet pads the line with empty cells
			return 0
		}
	}
	delimiter, _ := parseDelimiter(string(chars[0]))
	return delimiter
}
