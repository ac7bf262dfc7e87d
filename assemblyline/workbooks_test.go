package assemblyline_test

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/loopline/loopline/assemblyline/report"
)

const (
	// twoSheets lacks the map of its second sheet.
	twoSheets = fromFile + `flow:
  - {add: {type: file, filePath: out.xlsx, parser: {type: xlsx, sheet: A}}, map: {id: work.id}}
  - add: {type: file, filePath: out.xlsx, parser: {type: xlsx, sheet: B}}
    map: `
	allSheets  = "feed: {iterate: {type: file, filePath: out.xlsx, parser: {type: xlsx, sheet: '*'}}}\n"
	showSheets = allSheets + "flow: [{script: console.log(work.$sheet + work.id)}]"
)

func TestAFailedCycleLeavesNoRowOnAnySheet(t *testing.T) {
	const line = twoSheets + "{id: work.id}\n  - validate: {id: {matches: '[24]'}}"
	f := newFolder(t)
	f.write("in.csv", "id\n1\n2\n3\n4\n")
	f.run("errors: {max: -1}\n"+line).is(report.Partial, "")
	f.run(showSheets).is(report.Succeeded, "A2|A4|B2|B4")

	f.write("in.csv", "id\n22\n3\n")
	f.run(line).is(report.Failed, "")
	f.run(showSheets).is(report.Succeeded, "A2|A4|B2|B4")
}

func TestASecretOnALaterSheetMakesTheWorkbookPrivate(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("files have no mode bits")
	}
	for _, items := range []string{"{password: work.password}", "{pass: work.password}"} {
		f := newFolder(t)
		f.write("in.csv", "id,password\n1,opensesame\n")
		f.run(twoSheets+items).is(report.Succeeded, "")
		info, err := os.Stat(filepath.Join(f.dir, "out.xlsx"))
		if err != nil {
			t.Fatal(err)
		}
		same(t, info.Mode().Perm(), 0o600)
	}
}

func TestEachSheetHasItsOwnErrorReport(t *testing.T) {
	f := newFolder(t)
	f.write("in.csv", "id,note\n1,fine\n2,n/a\n")
	f.run(twoSheets+"{id: work.id, note: work.note}").is(report.Succeeded, "")
	f.run(`errors: {max: -1, report: refused}
feed: {iterate: {type: file, filePath: out.xlsx, parser: {type: xlsx, sheet: '*', nulls: [n/a]}}}
flow: [{validate: {id: {max: 1, as: int}}}]`).is(report.Partial, "")
	for sheet, want := range map[string]string{"A": "2 null A 3", "B": "2 n/a B 3"} {
		f.run("feed: {iterate: {type: file, filePath: refused/out-"+sheet+`.csv}}
flow: [{script: 'console.log(work.id, work.getString("note"), work.$sheet, work.line)'}]`).is(report.Succeeded, want)
	}
}
