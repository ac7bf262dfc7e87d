package cli

import (
	"io"
	"strings"
	"time"

	"github.com/gocarina/gocsv"

	"github.com/loopline/loopline/assemblyline/report"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/internal/formula"
)

// cell is text that a spreadsheet must not take for a formula.
type cell string

// MarshalCSV is called by gocsv.
func (c cell) MarshalCSV() (string, error) { return formula.Escape(string(c)), nil }

// cellOf gives each value a line.
func cellOf(values entry.Value) cell {
	lines := make([]string, values.Len())
	for i := range lines {
		lines[i] = values.At(i).String()
	}
	return cell(strings.Join(lines, "\n"))
}

type runRow struct {
	Run       string        `csv:"run"`
	Started   string        `csv:"started"`
	StartedBy cell          `csv:"startedBy"`
	Status    report.Status `csv:"status"`
	Changes   int           `csv:"changes"`
	Error     cell          `csv:"error"`
	Files     cell          `csv:"files"`
	SHA256    string        `csv:"sha256"`
}

func writeRunsCSV(out io.Writer, runs []report.RecordedRun) error {
	rows := make([]runRow, len(runs))
	for i, run := range runs {
		var names, digests []string
		for _, file := range run.Files {
			names = append(names, file.Name)
			digests = append(digests, file.SHA256)
		}
		rows[i] = runRow{
			run.ID, run.Started.Format(time.RFC3339), cell(run.StartedBy), run.Status, run.Changes, cell(run.Error),
			cell(strings.Join(names, "\n")), strings.Join(digests, "\n"),
		}
	}
	return gocsv.Marshal(rows, out)
}

type changeRow struct {
	Run       string          `csv:"run"`
	Time      string          `csv:"time"`
	Step      cell            `csv:"step"`
	Operation entry.Operation `csv:"operation"`
	Key       cell            `csv:"key"`
	Source    cell            `csv:"source"`
	Target    cell            `csv:"target"`
	Attribute cell            `csv:"attribute"`
	Old       cell            `csv:"old"`
	New       cell            `csv:"new"`
	InDoubt   bool            `csv:"inDoubt"`
}

// changesCSV writes the header, and returns the function that writes a change's rows.
func changesCSV(out io.Writer) (write func(report.RecordedChange) error, err error) {
	return func(c report.RecordedChange) error {
		if len(c.Edits) == 0 {
			c.Edits = []connector.Edit{{}}
		}
		rows := make([]changeRow, len(c.Edits))
		for i, edit := range c.Edits {
			rows[i] = changeRow{
				c.Run, c.Time.Format(time.RFC3339), cell(c.Step), c.Operation, cell(c.Key), cell(c.Source), cell(c.Target),
				cell(edit.Name), cellOf(edit.Old), cellOf(edit.New), c.InDoubt,
			}
		}
		return gocsv.MarshalWithoutHeaders(rows, out)
	}, gocsv.Marshal([]changeRow{}, out)
}
