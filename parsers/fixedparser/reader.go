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
	text       *textio.Reader
	header     *table.Header
	end        record.End
	skipRows   int
	owesHeader bool
	// Editors trim trailing spaces, so a short last line shows a cut only after lines that were all full.
	sawFull, sawShort bool
}

func (r *reader) Columns() []string { return r.header.Attributes() }

func (r *reader) Read() (*entry.Entry, int, error) { return r.end.Read(r.read) }

func (r *reader) read() (*entry.Entry, int, error) {
	for {
		text, line, err := r.text.NextLine()
		if errors.Is(err, io.EOF) && r.owesHeader {
			err = errors.New("the data is empty: it has no header line")
		}
		if err != nil {
			return nil, line, err
		}
		raw := string(textio.TrimLineEnd(text))
		switch {
		case line <= r.skipRows || table.IsBlank(raw):
		case r.owesHeader:
			r.owesHeader = false
		default:
			e, err := r.split(raw, len(raw) < len(text))
			return e, line, err
		}
	}
}

func (r *reader) split(raw string, ended bool) (*entry.Entry, error) {
	values, rest, lacking := r.header.Row(), raw, 0
	for i, width := range r.widths {
		var cell string
		if cell, rest, lacking = cut(rest, width); r.names[i] != "" {
			values[i] = entry.Text(strings.TrimSpace(cell))
		}
	}
	if lacking > 0 && !ended && r.sawFull && !r.sawShort {
		return nil, errors.New("the last line is cut short: it is shorter than the others, and has no line end")
	}
	r.sawFull, r.sawShort = r.sawFull || lacking == 0, r.sawShort || lacking > 0
	if !table.IsBlank(rest) {
		return nil, parsers.BadRecordf(raw, "the line goes on after its last column, with %.40q; check the widths in columns", rest)
	}
	return r.header.Entry(values), nil
}
