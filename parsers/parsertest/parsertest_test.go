package parsertest_test

import (
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/parsers"
	"github.com/loopline/loopline/parsers/csvparser"
	"github.com/loopline/loopline/parsers/fixedparser"
	"github.com/loopline/loopline/parsers/internal/readtest"
	"github.com/loopline/loopline/parsers/jsonparser"
	"github.com/loopline/loopline/parsers/ldifparser"
	"github.com/loopline/loopline/parsers/linesparser"
	"github.com/loopline/loopline/parsers/parsertest"
	"github.com/loopline/loopline/parsers/xlsxparser"
	"github.com/loopline/loopline/parsers/xmlparser"
)

func person(text string) *entry.Entry {
	return entry.New().Set("id", entry.Text("007")).Set("name", entry.Text(text))
}

func TestFormats(t *testing.T) {
	plain := []*entry.Entry{person("Zoë"), person(`a, "b" <c>`)}
	rich := []*entry.Entry{person(" two\nlines _x0041_"), person("Zoë")}
	day := entry.Date(time.Date(2021, 3, 25, 0, 0, 0, 0, time.UTC))
	typed := person("=1+1 _x0041_").Set("n", entry.Int(-5)).Set("ok", entry.Bool(true)).Set("day", day).
		Set("at", entry.Time(day.Time().Add(time.Hour+time.Second)))
	for name, subject := range map[string]parsertest.Subject{
		"csv":    {Parser: csvparser.Config{}, Entries: rich, RefusesEmpty: true},
		"utf-16": {Parser: csvparser.Config{Encoding: "utf-16"}, Entries: rich, RefusesEmpty: true},
		"xml":    {Parser: xmlparser.Config{}, Entries: rich, RefusesEmpty: true, ShowsCuts: true},
		"json":   {Parser: jsonparser.Config{Record: "a.b"}, Entries: rich, RefusesEmpty: true, ShowsCuts: true},
		"jsonl":  {Parser: jsonparser.Lines{}, Entries: rich},
		"ldif":   {Parser: ldifparser.Config{}, Entries: []*entry.Entry{person(strings.Repeat("ë", 90)).Set("$dn", entry.Text("cn=a"))}},
		"xlsx":   {Parser: xlsxparser.Config{}, Entries: []*entry.Entry{typed}, RefusesEmpty: true, ShowsCuts: true},
		"fixed":  {Parser: fixedparser.Config{Columns: []string{"id:4", "name:12"}}, Entries: plain},
		"lines":  {Parser: linesparser.Config{}, Entries: []*entry.Entry{entry.New().Set("line", entry.Text("Zoë"))}},
	} {
		t.Run(name, func(t *testing.T) { parsertest.Run(t, subject) })
	}
}

func TestAnyTextSurvives(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringOfN(rapid.RuneFrom([]rune("aë ,;|\t\n\"'<&:=\\#")), 1, 90, -1).Draw(t, "text")
		for _, parser := range []parsers.Parser{csvparser.Config{KeepFormulas: true}, xmlparser.Config{}, jsonparser.Config{}} {
			want := entry.Nested(person(text)).String()
			document, err := readtest.Convert(jsonparser.Lines{}, want, parser, parsers.WriteOptions{})
			if got := readtest.Transcript(parser, strings.NewReader(document)); err != nil || got != want {
				t.Fatalf("%T: got %s, %v; want %s", parser, got, err, want)
			}
		}
	})
}
