package fixedparser

import (
	"errors"
	"io"
	"strings"

	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/parsers"
	"github.com/loopline/loopline/parsers/internal/record"
	"github.com/loopline/loopline/parsers/internal/table"
	"github.com/loopline/loopline/parsers/internal/textio"
)

type reader struct {
	columns
	text      *textio.Reader
	header    *table.Header
	footer    table.Footer
	body      *table.Body
	end       record.End
	skipRows  int
	hasHeader bool
	// Editors trim trailing spaces, so a short last line shows a cut only after lines that were all full.
	sawFull, sawShort bool
}

func (r *reader) Columns() []string { return r.header.Attributes() }

func (r *reader) Read() (*entry.Entry, int, error) { return r.end.Read(r.read) }

func (r *reader) read() (*entry.Entry, int, error) {
	if r.body == nil {
		var header table.Row
		if r.hasHeader {
			if err := r.readRow(&header); errors.Is(err, io.EOF) {
				return nil, header.Line, errors.New("the data is empty: it has no header line")
			} else if err != nil {
				return nil, header.Line, err
			}
			r.sawFull, r.sawShort = false, false // a header need not be padded as the records are
		}
		r.body = table.NewBody(table.NewRows(r.readRow), r.header, header.Cells, table.Options{Footer: r.footer})
	}
	return r.body.Read()
}

// readRow passes over the next line that is not blank.
func (r *reader) readRow(row *table.Row) error {
	for {
		text, line, err := r.text.NextLine()
		row.Line = line
		if err != nil {
			return err
		}
		row.Raw = string(textio.TrimLineEnd(text))
		whole := table.Row{Cells: []string{row.Raw}}
		if line > r.skipRows && !table.IsBlank(row.Raw) && !whole.IsRule(r.footer) {
			row.Err = r.split(row, len(row.Raw) < len(text))
			return nil
		}
	}
}

// split fills in a row's cells, and leaves those of fillers empty.
func (r *reader) split(row *table.Row, ended bool) error {
	row.Cells = row.Cells[:0]
	rest, lacking := row.Raw, 0
	for i, width := range r.widths {
		var cell string
		cell, rest, lacking = cut(rest, width)
		if r.names[i] == "" {
			cell = ""
		}
		row.Cells = append(row.Cells, strings.TrimSpace(cell))
	}
	if lacking > 0 && !ended && r.sawFull && !r.sawShort {
		return errors.New("the last line is cut short: it is shorter than the others, and has no line end")
	}
	r.sawFull, r.sawShort = r.sawFull || lacking == 0, r.sawShort || lacking > 0
	if !table.IsBlank(rest) {
		return parsers.BadRecordf(row.Raw, "the line goes on after its last column, with %.40q; check the widths in columns", rest)
	}
	return nil
}
