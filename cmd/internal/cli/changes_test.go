package cli

import (
	"io"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/loopline/loopline/assemblyline/report"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
)

func TestADryRunShowsCallsMovesAndWithheldDeletes(t *testing.T) {
	var out strings.Builder
	console := newConsole(&out, io.Discard)
	printChange(console.out, report.Change{Step: "Close", Operation: report.Call, Edits: []connector.Edit{
		{Name: "login", New: entry.Text("ada")}, {Name: "note"},
	}})
	printChange(console.out, report.Change{Step: "Archive", Operation: report.Move, Key: "in/a.csv", Edits: []connector.Edit{
		{Name: "path", Old: entry.Text("in/a.csv"), New: entry.Text("done/a.csv")},
	}})
	withheld := withheldPrinter(console.out)
	withheld(report.WithheldDelete{Step: "Save", Key: "uid=bo", Reason: "after a bad record"})
	withheld(report.WithheldDelete{Step: "Copy", Key: "7", Reason: "too many", Refused: true})
	withheld(report.WithheldDelete{Step: "Save", Key: "uid=cy\n- Save", Reason: "after a bad record"})
	withheld(report.WithheldDelete{Step: "Save", Key: "uid=di", Reason: "after a lost lock"})

	const want = `! Close
    login: "ada"
> Archive
    path: "in/a.csv" -> "done/a.csv"
# Save: deletes withheld after a bad record
? Save  uid=bo
# Copy: deletes refused: too many
? Copy  7
? Save  uid=cy\n- Save
# Save: deletes withheld after a lost lock
? Save  uid=di
`
	if diff := cmp.Diff(want, out.String()); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func TestTheClosingTableCountsCallsAndMoves(t *testing.T) {
	got := countRows([]report.Step{{Name: "Close", Counts: report.Counts{Called: 2}}, {Name: "Archive", Counts: report.Counts{Moved: 1}}})
	if diff := cmp.Diff([][]string{{"step", "called", "moved"}, {"Close", "2", "-"}, {"Archive", "-", "1"}}, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}
