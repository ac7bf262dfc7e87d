package csvparser

import (
	"errors"
	"strings"

	"github.com/loopline/loopline/internal/errorreport"
	"github.com/loopline/loopline/internal/formula"
	"github.com/loopline/loopline/parsers/internal/table"
	"github.com/loopline/loopline/parsers/internal/textio"
)

var (
	errWholeFile  = errors.New("this is the report on a file that failed whole, so it lacks the other rows; mend and send that file instead")
	errSplitGroup = errors.New("this report lacks rows" + errorreport.SplitGroup)
)

// noticeReport sets aside the settings for the layout of the sender's own files, if the data is an error report that was sent
// back. A report has its header on the first line, ordinary quotes, and no footer unless the sender has added one.
func (r *reader) noticeReport() {
	end, err := r.text.LineEnd(0, 0) // an error comes again when the line is read
	if err != nil {
		return
	}
	// If columns names every cell, then none was added.
	if width := errorreport.HeaderWidth(textio.TrimLineEnd(r.text.Window()[:end])); width == 0 || width == len(r.config.Columns) {
		return
	}
	r.isReport = true
	r.config.SkipRows, r.config.NoHeader, r.config.Quote, r.scanner.noQuotes = 0, false, `"`, false
	r.options.NoHeader, r.options.Skipped = false, true
	r.options.Footer = r.options.Footer.Optional()
}

// restoreReportRow takes out the apostrophes that the report put before formulas. It refuses a report that cannot stand in for its file.
func restoreReportRow(row *table.Row) error {
	for i, cell := range row.Cells {
		switch {
		case strings.Contains(cell, errorreport.WholeFile):
			return errWholeFile
		case strings.Contains(cell, errorreport.SplitGroup):
			return errSplitGroup
		}
		row.Cells[i] = formula.Unescape(cell)
	}
	return nil
}
