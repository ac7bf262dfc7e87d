package assemblyline_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"

	"github.com/loopline/loopline/assemblyline"
	"github.com/loopline/loopline/assemblyline/report"
)

// workbookOf makes sheets of one column, which has a cell for each word.
func workbookOf(t *testing.T, namesAndTexts ...string) string {
	book := excelize.NewFile()
	for i := 0; i < len(namesAndTexts); i += 2 {
		_, err := book.NewSheet(namesAndTexts[i])
		same(t, err, nil)
		cells := strings.Fields(namesAndTexts[i+1])
		same(t, book.SetSheetCol(namesAndTexts[i], "A1", &cells), nil)
	}
	data, err := book.WriteToBuffer()
	same(t, err, nil)
	return data.String()
}

func TestATableThatHasBecomeEmptyDeletesNobody(t *testing.T) {
	const prune, delta = "{update: db, link: {id: work.id}, map: {}, prune: true}", "{delta: db, link: {id: work.id}, map: {}}"
	lines := map[string]string{
		"prune":         "feed: {iterate: %s}\nflow: [" + prune + "]",
		"prune, groups": "feed: {iterate: %s, group: {by: id}}\nflow: [" + prune + "]",
		"prune, loop":   "flow: [{loop: %s, do: [" + prune + "]}]",
		"delta":         "feed: {name: Rows, iterate: %s, delta: {key: id}}\nflow: [" + delta + "]",
		"delta, loop":   "flow: [{name: Rows, loop: %s, delta: {key: id}, do: [" + delta + "]}]",
	}
	for _, c := range []struct {
		file, settings, empty string
		pack                  func(*testing.T, ...string) string
	}{
		{"in.zip", `member: "*", parser: csv`, "id\n", zipOf},
		{"in.xlsx", `parser: {type: xlsx, sheet: "*"}`, "id\n", workbookOf},
		{"in.xlsx", `parser: {type: xlsx, sheet: "*"}`, "", workbookOf},
	} {
		for name, line := range lines {
			t.Run(c.file+", "+name, func(t *testing.T) {
				f := newFolder(t)
				f.exec("create table t (id int primary key)")
				line := database + fmt.Sprintf(line, "{type: file, filePath: "+c.file+", "+c.settings+"}")
				run := func(east, west string, options assemblyline.Options, want report.Status) ran {
					f.write(c.file, c.pack(t, "east", east, "north", c.empty, "west", west))
					return f.runWith(t.Context(), line, options).is(want, "")
				}
				run("id\n1\n2\n3\n4\n", "id\n9\n", assemblyline.Options{}, report.Succeeded)
				run("id\n1\n2\n3\n", "id\n9\n", assemblyline.Options{}, report.Succeeded)
				run("id\n1\n2\n3\n", c.empty, assemblyline.Options{}, report.Failed).says(c.file + "[west] was empty")
				same(t, f.column(allIDs), "1 2 3 9")
				run("id\n1\n2\n3\n", c.empty, assemblyline.Options{AllowDeletes: true}, report.Succeeded)
				run("id\n1\n2\n", c.empty, assemblyline.Options{}, report.Succeeded)
				same(t, f.column(allIDs), "1 2")
			})
		}
	}
}

func TestASingleDocumentWithNoEntryIsNotWritten(t *testing.T) {
	f := newFolder(t)
	f.write("in.csv", "id\n")
	f.write("old.xml", "delivered")
	f.run(fromFile+`flow:
  - add: {type: file, filePath: old.xml, parser: {type: xml, single: true}}
  - add: {type: file, filePath: new.json, parser: {type: json, single: true}}`).is(report.Succeeded, "").says("old.xml is not written")
	same(t, f.read("old.xml")+" "+f.read("new.json"), "delivered missing")
}

func TestABadNameOfASheetFailsOnlyItsEntry(t *testing.T) {
	f := newFolder(t)
	f.write("in.csv", "id,site\n1,a/b\n2,North\n3,north\n4,'x\n5,"+strings.Repeat("x", 32)+"\n6,South\n")
	f.run("errors: {max: -1}\n"+fromFile+"flow: [{add: {type: file, parser: xlsx}, params: {filePath: '\"out.xlsx\"', parser.sheet: work.site}}]").
		is(report.Partial, "").says("in.csv:2: cannot write out.xlsx: sheet is", "differ only in letter case")
	f.run(`feed: {iterate: {type: file, filePath: out.xlsx, parser: {type: xlsx, sheet: "*"}}}
flow: [{script: 'console.log(work.$sheet + work.id)'}]`).is(report.Succeeded, "North2|South6")
}
