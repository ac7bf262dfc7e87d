package main

import (
	"encoding/base64"
	"encoding/xml"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"
)

// format is a way to keep people in a file.
type format struct {
	name string
	// parser is written as in a line file.
	parser string
	// readMap and writeMap stand after the step's connector, for a format that does not hold just the columns.
	readMap, writeMap string
	// start, end and record spell a file without Loopline's help. If record is nil, Loopline writes the file.
	start, end string
	record     func(w io.Writer, i int, person []string)
}

var xmlFormat = format{
	name: "xml", parser: "{type: xml, root: people, record: person}",
	start: xml.Header + "<people>\n", end: "</people>\n", record: xmlRecord,
}

func formatRows() (rows []row) {
	formats := []format{
		{name: "csv", parser: "csv"},
		xmlFormat,
		{name: "json", parser: "json", start: "[", end: "]", record: jsonItem},
		{name: "jsonl", parser: "jsonl", record: jsonLine},
		{
			name: "ldif", parser: "ldif", record: ldifRecord,
			readMap: `map: {"*": {except: [$dn]}}`, writeMap: "map: {$dn: 'dn`uid=${work.uid},dc=example,dc=com`', \"*\": true}",
		},
		{name: "fixed", parser: "{type: fixed, columns: [" + strings.Join(columns, ":28, ") + ":28]}", record: fixedRecord},
	}
	for _, f := range formats {
		rows = append(rows,
			row{id: "read-" + f.name, title: "%s records", size: 1e6, setUp: f.reading, memoryMiB: 100, tenth: timeGrows},
			row{id: "write-" + f.name, title: "%s records", size: 1e6, setUp: f.writing, memoryMiB: 100, tenth: timeGrows})
	}
	// The first two would be the same row.
	rows = rows[1:]
	rows[0].id = "copy-csv"
	workbook := format{name: "xlsx", parser: "xlsx"}
	return append(rows,
		row{id: "copy-lines", title: "%s lines", size: 1e6, setUp: copyLines, memoryMiB: 100, tenth: timeGrows},
		row{id: "read-xlsx", title: "%s rows", size: 100e3, setUp: workbook.reading},
		row{id: "write-xlsx", title: "%s rows", size: 100e3, setUp: workbook.writing})
}

func (f format) readLine(s *site, file string) func() usage {
	return s.line("read.yaml", fmt.Sprintf(`feed:
  iterate: {type: file, filePath: %s, parser: %s}
  %s
flow:
  - add: {type: file, filePath: out.csv}
`, file, f.parser, f.readMap), counts{Added: s.size})
}

func (f format) writeLine(s *site, file string) func() usage {
	return s.line("write.yaml", fmt.Sprintf(peopleFeed+`flow:
  - add: {type: file, filePath: %s, parser: %s}
    %s
`, file, f.parser, f.writeMap), counts{Added: s.size})
}

func (f format) reading(s *site) contest {
	s.peopleCSV()
	file := "people." + f.name
	if f.record == nil {
		f.writeLine(s, file)()
	} else {
		s.generate(file, func(w io.Writer) {
			fmt.Fprint(w, f.start)
			for i := range s.size {
				f.record(w, i, person(i))
			}
			fmt.Fprint(w, f.end)
		})
	}
	return contest{loopline: side{before: s.remove("out.csv"), run: f.readLine(s, file)}, check: s.sameFiles("out.csv", "people.csv")}
}

func (f format) writing(s *site) contest {
	s.peopleCSV()
	file := "written." + f.name
	return contest{
		loopline: side{before: s.remove(file), run: f.writeLine(s, file)},
		check: func() {
			f.readLine(s, file)()
			s.sameFiles("out.csv", "people.csv")()
		},
	}
}

const copyLinesLine = `feed:
  iterate: {type: file, filePath: people.csv, parser: lines}
flow:
  - add: {type: file, filePath: out.txt, parser: lines}
`

func copyLines(s *site) contest {
	s.peopleCSV()
	return contest{
		loopline: side{before: s.remove("out.txt"), run: s.line("line.yaml", copyLinesLine, counts{Added: s.size + 1})},
		check:    s.sameFiles("out.txt", "people.csv"),
	}
}

func xmlRecord(w io.Writer, _ int, person []string) {
	text := []byte("  <person>")
	for i, name := range columns {
		text = append(text, "<"+name+">"+strings.ReplaceAll(person[i], "&", "&amp;")+"</"+name+">"...)
	}
	_, _ = w.Write(append(text, "</person>\n"...))
}

func jsonItem(w io.Writer, i int, person []string) {
	if i > 0 {
		fmt.Fprint(w, ",")
	}
	jsonLine(w, i, person)
}

// jsonLine escapes nothing, as no person needs it.
func jsonLine(w io.Writer, _ int, person []string) {
	text := append(make([]byte, 0, 256), '{')
	for i, name := range columns {
		text = append(text, `"`+name+`":"`+person[i]+`",`...)
	}
	_, _ = w.Write(append(text[:len(text)-1], "}\n"...))
}

func fixedRecord(w io.Writer, _ int, person []string) {
	var text []byte
	for _, value := range person {
		text = append(text, value+strings.Repeat(" ", 28-utf8.RuneCountInString(value))...)
	}
	_, _ = w.Write(append(text, '\n'))
}

func ldifRecord(w io.Writer, _ int, person []string) {
	writeLDIF(w, "dn: uid="+person[colUID]+",dc=example,dc=com\n", columns, person)
}

func writeLDIF(w io.Writer, head string, names, values []string) {
	text := []byte(head)
	for i, value := range values {
		if len(value) == utf8.RuneCountInString(value) {
			text = append(text, names[i]+": "+value+"\n"...)
		} else {
			text = append(text, names[i]+":: "+base64.StdEncoding.EncodeToString([]byte(value))+"\n"...)
		}
	}
	_, _ = w.Write(append(text, '\n'))
}
