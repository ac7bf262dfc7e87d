package csvparser

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/loopline/loopline/parsers/internal/table"
)

const (
	commonDelimiters = ",;\t|"
	// mostAwaited is how many rows of a pipe are waited for, if fewer leave the table in doubt.
	mostAwaited = 11
)

// reading is the top of the data as one delimiter would have it.
type reading struct {
	dialect
	table.Found
	rows []table.Row
	// line is that of the row that was found, and err the reason why it cannot be taken for the table's first.
	line int
	err  error
	// end is the offset after the rows, and ended is set if no more could be read.
	end   int
	ended bool
}

// detect chooses the dialect and finds the table. From a pipe it takes the rows that have arrived, and waits for more only while
// those leave a doubt.
func (r *reader) detect(given string) reading {
	if !r.options.Live {
		return r.bestReading(given, -1)
	}
	for awaited := 1; ; awaited++ {
		best := r.bestReading(given, awaited)
		plain := best.Named || best.NextFits && (best.Width > 1 || r.config.NoHeader || len(r.config.Columns) == 1)
		if best.ended || awaited == mostAwaited || best.err == nil && plain && (!best.spaced || len(best.rows) > 1) {
			return best
		}
	}
}

func (r *reader) bestReading(given string, awaited int) reading {
	single := r.try(given, "", awaited)
	if given != "" {
		return single
	}
	var readings []reading
	for delimiter := range strings.SplitSeq(commonDelimiters, "") {
		seen := r.text.Window()
		if !single.ended {
			seen = seen[:single.end]
		}
		if !bytes.Contains(seen, []byte(delimiter)) {
			continue
		}
		if tried := r.try(delimiter, delimiter, awaited); tried.usesDelimiter() {
			readings = append(readings, tried)
		}
	}
	slices.SortStableFunc(readings, compareReadings)
	switch {
	case len(readings) == 0 || single.Named && !readings[0].Named:
		return single
	case len(readings) > 1 && compareReadings(readings[0], readings[1]) == 0:
		readings[0].err = fmt.Errorf("both %q and %q could separate the cells; set delimiter", readings[0].delimiter, readings[1].delimiter)
	}
	return readings[0]
}

// usesDelimiter reports whether the table that was found has several cells in a row, if only empty ones.
func (c reading) usesDelimiter() bool {
	if len(c.rows) == 0 {
		return false
	}
	row := c.rows[c.Row]
	return c.Width > 1 && (c.Fit > 0 || len(row.Cells) > 1) || len(row.Cells) > 1 && table.Width(row.Cells) == 1
}

// compareReadings puts first the reading that the rows bear out best, and then the one that passes over least.
func compareReadings(a, b reading) int {
	return cmp.Or(cmp.Compare(b.support(), a.support()), cmp.Compare(a.line, b.line), cmp.Compare(b.Fit, a.Fit))
}

func (c reading) support() int {
	const half = 0.5
	switch {
	case c.Named:
		return 4
	case c.Width < 2:
		return 0
	case c.Fit >= half && c.NextFits, len(c.rows) == c.Row+1 && c.err == nil && c.Row == 0:
		return 3
	case c.Fit >= half:
		return 2
	default:
		return 1
	}
}

// try finds the table by one delimiter, and passes over nothing. Unless awaited is negative, it waits for that many rows only.
func (r *reader) try(delimiter, guessed string, awaited int) reading {
	c := reading{dialect: dialect{delimiter: delimiter}}
	loose := dialect{delimiter: delimiter, spaced: delimiter != " "}
	var tightText []bool
	line := r.text.Line()
	rows := table.NewRows(func(row *table.Row) error {
		for from := c.end; ; {
			start := c.end
			end, err := r.scanner.scan(start, loose, row)
			if err == nil {
				err = r.text.CheckSize(start - from)
			}
			if err != nil {
				return err
			}
			row.Line, row.AfterGap, c.end = line, start > from, end
			line += bytes.Count(r.text.Window()[start:end], []byte{'\n'})
			if !row.IsEmpty() && !row.IsRule(r.options.Footer) {
				tightText = append(tightText, r.scanner.tightText)
				return nil
			}
		}
	})
	var ended error
	c.rows, ended = rows.Top(func(count int) bool {
		return awaited < 0 || count < awaited || bytes.IndexByte(bytes.TrimLeft(r.text.Window()[c.end:], "\r\n"), '\n') >= 0
	})
	c.ended, c.line = ended != nil, line
	options := r.options
	options.Guessed = guessed
	c.Found, c.err = table.Find(c.rows, options)
	switch {
	case len(c.rows) > 0:
		first := c.rows[c.Row]
		c.line = first.Line
		c.spaced = first.Spaced && len(first.Cells) > 1 && (c.Row+1 == len(c.rows) || !tightText[c.Row+1])
	case !errors.Is(ended, io.EOF):
		c.line, c.err = max(line, r.text.LineOfError(ended)), ended
	}
	return c
}
