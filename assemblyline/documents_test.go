package assemblyline_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"

	"github.com/loopline/loopline/assemblyline/report"
)

func TestXMLDocuments(t *testing.T) {
	const (
		head   = `<?xml version="1.0" encoding="UTF-8"?>` + "\n"
		spaces = `namespaces: {"": "urn:a", b: "urn:b&c"}`
		bound  = ` xmlns="urn:a" xmlns:b="urn:b&amp;c"`
		one    = `<b:id b:unit="x">1</b:id>`
	)
	for _, c := range []struct{ parser, entries, want, says string }{
		{"root: b:Doc, single: true, " + spaces, "[{n: 1}]", "<b:Doc" + bound + ">" + one + "</b:Doc>\n", ""},
		{"root: Doc, " + spaces, "[]", "<Doc" + bound + ">\n</Doc>\n", ""},
		{"root: Doc, record: b:row, " + spaces, "[{n: 1}]", "<Doc" + bound + ">\n  <b:row>" + one + "</b:row>\n</Doc>\n", ""},
		{"root: Doc, single: true, " + spaces, "[{n: 1}, {n: 2}]", "", "single entry"},
		{"root: Doc", "[{n: 1}]", "", "do not declare the prefix b"},
	} {
		f := newFolder(t)
		r := f.run(fmt.Sprintf(`
feed: {iterate: {type: memory, entries: %s}}
flow: [{add: {type: file, filePath: out.xml, parser: {type: xml, %s}}, map: {"b:id": work.n, "b:id@b:unit": {value: x}}}]`, c.entries, c.parser))
		if c.says != "" {
			r.is(report.Failed, "").says(c.says)
			same(t, f.read("out.xml"), "missing")
		} else {
			same(t, f.read("out.xml"), head+c.want)
		}
	}
}

func TestEachOfManySingleDocumentsTakesOneEntry(t *testing.T) {
	for _, format := range []string{"xml", "json"} {
		f := newFolder(t)
		f.write("in.csv", people(300)+"1,again\n")
		r := f.run(fromFile + fmt.Sprintf("errors: {max: 1}\nflow: [{add: {type: file, parser: {type: %s, single: true}}, params: {filePath: 'path`out/${work.id}`'}}]", format))
		same(t, r.is(report.Partial, "").says("in.csv:302", "single entry").Failed, 1)
		same(t, strings.Contains(f.read("out/1"), "again"), false)
		f.run(fmt.Sprintf("feed: {iterate: {type: file, filePath: out/1, parser: {type: %s, single: true}}}\nflow: [{script: console.log(work.id)}]", format)).
			is(report.Succeeded, "1")
	}
}

func TestSheets(t *testing.T) {
	f := newFolder(t)
	f.write("in.csv", "id,site,qty\n1,North,n/a\n2,South,5\n3,North,N/A\n")
	f.run(`
feed: {iterate: {type: file, filePath: in.csv, parser: {type: csv, nulls: [n/a]}}}
flow:
  - add: {type: file, filePath: out.xlsx, parser: {type: xlsx}}
    params: {parser.sheet: work.site}
    map: {id: work.id, qty: 'work.qty ?? "none"'}
  - {if: "false", then: [{add: {type: file, filePath: out.xlsx, parser: {type: xlsx, sheet: Unused}}, map: {id: work.id}}]}`).is(report.Succeeded, "")
	const read = `feed: {iterate: {type: file, filePath: out.xlsx, parser: {type: xlsx, sheet: "*", nulls: ["#N/A"]}}}
flow: [{script: 'console.log(work.$sheet, work.id, %s)'}]`
	f.run(fmt.Sprintf(read, "work.qty")).is(report.Succeeded, "North 1 none|North 3 N/A|South 2 5")

	book, err := excelize.OpenFile(filepath.Join(f.dir, "out.xlsx"))
	if err != nil {
		t.Fatal(err)
	}
	defer book.Close()
	same(t, strings.Join(book.GetSheetList(), " "), "Unused North South")
	if _, err := book.NewSheet("Empty"); err != nil || book.SetCellStr("South", "B1", "count") != nil || book.Save() != nil {
		t.Fatal("the workbook cannot be changed")
	}
	f.run(fmt.Sprintf(read, "work.qty")).is(report.Failed, "North 1 none|North 3 N/A").says("out.xlsx[South]:2", "no column qty")
	f.run(fmt.Sprintf(read, `work.getString("qty")`)).is(report.Succeeded, "North 1 none|North 3 N/A|South 2 null")
}
