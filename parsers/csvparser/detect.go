package csvparser

import (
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
	// maxMisfits is how many bad rows may follow a header before it is doubted.
	maxMisfits = 3
)

var errOneColumn = errors.New("this is either one column or a title above a header; set delimiter, or skipRows to pass over the title, " +
	"or name the one column in columns")

// reading is the top of the table as one delimiter would have it.
type reading struct {
	dialect
	start, end int      // of the row that is being considered for the header
	cells      []string // of that row
	titles     int      // filled rows passed over
	setOff     bool     // an empty row or empty cells mark those as titles
	padded     bool     // the first filled row has several cells
	tight      bool     // the row has a delimiter without a space
	done       bool     // the row is wide, or there can be none

	wide    bool
	misfits int // rows below the header before one that fits it
}

// detect chooses the delimiter and finds the header's offset. All delimiters move down the rows together,
// so that a clean table is known once its first record is there.
func (r *reader) detect(given rune) (reading, error) {
	delimiters := commonDelimiters
	if given != 0 {
		delimiters = string(given)
	}
	readings := make([]reading, 0, len(commonDelimiters))
	for _, delimiter := range delimiters {
		readings = append(readings, reading{dialect: dialect{delimiter: delimiter}})
	}
	var doubted []reading
	for range table.MaxTitles + 1 {
		var wide []reading
		for i := range readings {
			if candidate := &readings[i]; !candidate.done {
				if err := r.nextCandidate(candidate); err != nil {
					return reading{}, err
				}
				if candidate.wide {
					wide = append(wide, *candidate)
				}
			}
		}
		if len(wide) == 1 && r.config.NoHeader && !r.spacedAllOver(wide[0]) {
			return wide[0], nil
		}
		if fitting := r.confirm(wide); len(fitting) > 0 {
			return r.choose(fitting, given)
		}
		if len(doubted) == 0 {
			doubted = wide
		}
		if r.config.NoHeader || len(r.config.Columns) == 1 && len(doubted) == 0 {
			break
		}
	}
	return settle(doubted, readings, given)
}

// choose returns the one reading that fits, unless its bare title may as well head one column: of DNs, of numbers with a
// decimal comma, or of values that the separator joins.
func (r *reader) choose(fitting []reading, given rune) (reading, error) {
	c := fitting[0]
	all := func(is func(string) bool) bool {
		return !slices.ContainsFunc(c.cells, func(cell string) bool { return !is(cell) })
	}
	joined := string(c.delimiter) == r.config.Separator
	switch {
	case given != 0 || c.titles == 0 || c.setOff:
	case joined && c.misfits > 0:
		return reading{dialect: dialect{delimiter: noDelimiter}}, nil // the rows differ in width
	case joined, all(isPartOfDN), len(c.cells) == 2 && all(isDigits):
		return reading{}, errOneColumn
	}
	return only(fitting)
}

func isPartOfDN(cell string) bool { return strings.Contains(cell, "=") }

func isDigits(cell string) bool { return cell != "" && strings.Trim(cell, "0123456789.- ") == "" }

// spacedAllOver reports whether the next row must tell if spaces belong to the delimiter.
func (r *reader) spacedAllOver(candidate reading) bool {
	return !candidate.tight && candidate.delimiter != ' '
}

// settle decides where no row fits a header.
func settle(doubted, readings []reading, given rune) (reading, error) {
	if len(doubted) > 0 {
		first := doubted[0]
		if first.titles == 0 || first.setOff || given != 0 && first.titles == 1 && first.misfits == 0 {
			return only(doubted)
		}
		if first.titles == 1 && first.misfits == 0 {
			return reading{}, errOneColumn
		}
	}
	for _, candidate := range readings {
		if candidate.padded {
			return reading{dialect: dialect{delimiter: candidate.delimiter}}, nil
		}
	}
	return reading{dialect: dialect{delimiter: cmp.Or(given, noDelimiter)}}, nil
}

func only(readings []reading) (reading, error) {
	if len(readings) > 1 {
		return reading{}, fmt.Errorf("both %q and %q could separate the cells; set delimiter",
			readings[0].delimiter, readings[1].delimiter)
	}
	return readings[0], nil
}

// nextCandidate moves a reading to its next filled row.
func (r *reader) nextCandidate(c *reading) error {
	above := c.cells
	aboveStart := c.start
	found, start, err := r.filledRow(c.end, c.delimiter)
	if errors.Is(err, io.EOF) || errors.Is(err, errStrayQuote) || errors.Is(err, errOpenQuote) {
		c.done = true // if this is the delimiter, reading the row reports the fault
		return nil
	} else if err != nil {
		c.done = true
		if above == nil {
			return err
		}
		return nil
	}
	switch {
	case above == nil:
		c.padded = len(found.cells) > 1
	case c.titles == 0 && start == c.end && table.IsIndexHeader(above, found.cells):
		c.start, c.wide, c.done = aboveStart, true, true
		return nil
	default:
		c.titles++
		c.setOff = c.setOff || len(above) > 1 || start > c.end
	}
	c.start, c.end, c.cells, c.tight = start, found.end, slices.Clone(found.cells), found.tight
	c.wide = !table.IsTitle(c.cells) || r.config.NoHeader && len(c.cells) > 1
	if r.config.NoHeader && len(r.config.Columns) > 0 {
		c.wide = c.wide && len(r.config.Columns) > 1 && table.Width(c.cells) <= len(r.config.Columns) &&
			len(c.cells) >= len(r.config.Columns)
	}
	c.done = c.wide
	c.spaced = c.wide && r.spacedAllOver(*c)
	return nil
}

// filledRow returns the first row from an offset on that is not empty, and its start.
func (r *reader) filledRow(from int, delimiter rune) (row, int, error) {
	for start := from; ; {
		found, err := r.rows.read(start, dialect{delimiter, delimiter != ' '})
		if err == nil {
			err = r.text.CheckSize(start - from)
		}
		if err != nil || table.Width(found.cells) > 0 {
			return found, start, err
		}
		start = found.end
	}
}

// confirm returns the readings whose header is soonest followed by a row that fits it.
func (r *reader) confirm(wide []reading) (fitting []reading) {
	for range maxMisfits {
		for i := range wide {
			c := &wide[i]
			found, _, err := r.filledRow(c.end, c.delimiter)
			if errors.Is(err, io.EOF) {
				continue
			}
			width := table.Width(c.cells)
			if r.config.NoHeader {
				width = len(c.cells)
			}
			if err == nil && len(found.cells) >= width && table.Width(found.cells) <= width {
				c.spaced = c.spaced && !found.tightText
				fitting = append(fitting, *c)
			}
			if err == nil || errors.Is(err, errStrayQuote) {
				c.end = found.end
			}
			c.misfits++
		}
		if len(fitting) > 0 {
			break
		}
	}
	return fitting
}
