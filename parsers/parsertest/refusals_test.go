package parsertest_test

import (
	"archive/zip"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/parsers"
	"github.com/loopline/loopline/parsers/csvparser"
	"github.com/loopline/loopline/parsers/fixedparser"
	"github.com/loopline/loopline/parsers/internal/readtest"
	"github.com/loopline/loopline/parsers/jsonparser"
	"github.com/loopline/loopline/parsers/ldifparser"
	"github.com/loopline/loopline/parsers/linesparser"
	"github.com/loopline/loopline/parsers/xlsxparser"
	"github.com/loopline/loopline/parsers/xmlparser"
)

func TestARefusedEntryIsNamedAndLeavesNoTrace(t *testing.T) {
	csv, xlsx, xml, ldif := csvparser.Config{}, xlsxparser.Config{}, xmlparser.Config{}, ldifparser.Config{}
	fixed := fixedparser.Config{Columns: []string{"id:4", "name:8"}}
	x, several := entry.Text("x"), entry.Texts("a", "b/c")
	for _, c := range []struct {
		parser    parsers.Parser
		attribute string
		value     entry.Value
		cause     string
	}{
		{csv, "more", x, "no column"},
		{xlsx, "more", x, "no column"},
		{fixed, "more", x, "no column"},
		{csv, "name", several, "set separator"},
		{xlsx, "name", several, "set separator"},
		{fixed, "name", several, "set separator"},
		{csvparser.Config{Separator: "/"}, "name", several, "holds the separator"},
		{csvparser.Config{Encoding: "windows-1252"}, "name", entry.Text("Ж"), "cannot hold"},
		{fixed, "name", entry.Text("far too long"), "longer than"},
		{fixed, "name", entry.Text("a\nb"), "line break"},
		{linesparser.Config{Attribute: "name"}, "name", entry.Text("a\nb"), "line break"},
		{xml, "name", entry.Text("a\x00"), "U+0000"},
		{xml, "name", entry.Texts("a", "\uffff"), "U+FFFF"},
		{xml, "name", entry.Text("\xff"), "not UTF-8"},
		{xml, "@kind", entry.Text("\x1b"), "U+001B"},
		{xml, "home", entry.Nested(entry.New().SetString("city", "\x01")), "U+0001"},
		{xml, "first name", x, "does not allow this name"},
		{xlsx, "name", entry.Text("a\x01"), "U+0001"},
		{xlsx, "name", entry.Text(strings.Repeat("x", 40_000)), "longer than"},
		{ldif, "first name", x, "does not allow this name"},
		{ldif, "name", entry.Nested(person("a")), "nested"},
	} {
		good := person("Zoë")
		switch c.parser.(type) {
		case ldifparser.Config:
			good.SetString("$dn", "cn=a")
		case linesparser.Config:
			good.Remove("id")
		}
		var with, without strings.Builder
		refusal := writeAround(t, c.parser, &with, good, good.Clone().Set(c.attribute, c.value))
		if refusal == nil || !strings.Contains(refusal.Error(), c.attribute) || !strings.Contains(refusal.Error(), c.cause) {
			t.Errorf("%T, %s: got %v; want %q", c.parser, c.attribute, refusal, c.cause)
		}
		_ = writeAround(t, c.parser, &without, good, nil)
		got, want := readtest.Transcript(c.parser, strings.NewReader(with.String())), readtest.Transcript(c.parser, strings.NewReader(without.String()))
		if got != want || strings.Count(got, "Zoë") != 2 {
			t.Errorf("%T, %s: the document holds %s; want %s", c.parser, c.attribute, got, want)
		}
	}
}

// writeAround writes good before and after bad, if there is one, and returns the error for bad.
func writeAround(t *testing.T, parser parsers.Parser, out io.Writer, good, bad *entry.Entry) (refusal error) {
	t.Helper()
	writer, err := parser.NewWriter(out, parsers.WriteOptions{})
	if err != nil {
		t.Fatal(err)
	}
	if err = writer.Write(good); bad != nil {
		refusal = writer.Write(bad)
	}
	if err := errors.Join(err, writer.Write(good), writer.Close()); err != nil {
		t.Fatalf("%T: %v", parser, err)
	}
	return refusal
}

// endless repeats its text, and counts what is read of it.
type endless struct {
	text string
	read int
}

func (e *endless) Read(p []byte) (int, error) {
	for i := range p {
		p[i] = e.text[(e.read+i)%len(e.text)]
	}
	if e.read += len(p); e.read > 4<<20 {
		return 0, errors.New("reading went on past the limit")
	}
	return len(p), nil
}

func TestInputPastALimitIsRefusedWithoutReadingOn(t *testing.T) {
	const most, large, deep, many = 100_000, "larger than maxRecordSize", "deeper than 100", "262144 elements and attributes"
	csv, xml, ldif := csvparser.Config{MaxRecordSize: most}, xmlparser.Config{MaxRecordSize: most}, ldifparser.Config{MaxRecordSize: most}
	json, jsonl := jsonparser.Config{MaxRecordSize: most}, jsonparser.Lines{MaxRecordSize: most}
	for _, c := range []struct {
		parser             parsers.Parser
		start, rest, cause string
	}{
		{csv, "", "x", large},
		{csv, "a,b\n1,\"", "x\n", large},
		{csv, "\"", "\n", large},
		{csvparser.Config{}, "a,b\n1,2\n" + strings.Repeat(",", 100_001), "\n", "100000 cells"},
		{xml, "<r><u>", "x", large},
		{xml, "<r><!--", "x", large},
		{xml, "", "<a>", deep},
		{xmlparser.Config{}, "<r><u>", "<a/>", many},
		{xmlparser.Config{}, "<r><u ", `a="" `, many},
		{xmlparser.Config{}, "<r>\n<u ", `a="" `, many},
		{json, `[{"a":[`, "0,", large},
		{json, "", `{"a":`, deep},
		{jsonparser.Config{Record: "b"}, `{"a":`, "[", deep},
		{jsonl, `{"a":"`, "x", large},
		{jsonl, `{"a":` + strings.Repeat("[", 100) + strings.Repeat("]", 100) + "}", "\n", deep},
		{ldif, "dn: cn=a\n", "a: b\n", large},
		{ldif, "dn: cn=a\n", " b\n", large},
		{fixedparser.Config{Columns: []string{"a:1"}, MaxRecordSize: most}, "", "x", large},
		{linesparser.Config{MaxRecordSize: most}, "", "x", large},
	} {
		got := readtest.Transcript(c.parser, io.MultiReader(strings.NewReader(c.start), &endless{text: c.rest}))
		if _, fault, _ := strings.Cut(got, "broken@"); !strings.Contains(fault, c.cause) {
			t.Errorf("%T, %.20q and %q without end: got %.200s; want %q", c.parser, c.start, c.rest, got, c.cause)
		}
	}
}

func TestTextIsNotCountedAsXMLAttributes(t *testing.T) {
	text := strings.Repeat("=", 400_000)
	for _, content := range []string{text, "<![CDATA[" + text + "]]>"} {
		if got := readtest.Transcript(xmlparser.Config{}, strings.NewReader("<r><u>"+content+"</u></r>")); got != `{"u":"`+text+`"}` {
			t.Errorf("got %.200s", got)
		}
	}
}

// workbook has a further part that declares padding bytes.
func workbook(t *testing.T, sharedStrings, rows string, padding uint64) string {
	t.Helper()
	var file strings.Builder
	archive := zip.NewWriter(&file)
	for name, text := range map[string]string{
		"_rels/.rels":     "<Relationships/>",
		"xl/workbook.xml": `<workbook><sheet name="S" id="1"/></workbook>`,
		"xl/_rels/workbook.xml.rels": `<Relationships><Relationship Id="1" Type="worksheet" Target="sheet.xml"/>` +
			`<Relationship Id="2" Type="sharedStrings" Target="strings.xml"/></Relationships>`,
		"xl/strings.xml": "<sst>" + sharedStrings + "</sst>",
		"xl/sheet.xml":   "<worksheet><sheetData>" + rows + "</sheetData></worksheet>",
	} {
		part, err := archive.Create(name)
		if err == nil {
			_, err = io.WriteString(part, text)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	_, err := archive.CreateRaw(&zip.FileHeader{Name: "padding", UncompressedSize64: padding})
	if err := errors.Join(err, archive.Close()); err != nil {
		t.Fatal(err)
	}
	return file.String()
}

func TestWorkbookLimits(t *testing.T) {
	long, shared := "<si><t>"+strings.Repeat("x", 1000)+"</t></si>", `<c t="s"><v>0</v></c>`
	small := xlsxparser.Config{MaxRecordSize: 5000, NoHeader: true}
	readtest.Check(t, []readtest.Case{
		{Parser: small, In: "", Want: "broken@1: the data is empty…"},
		{Parser: small, In: workbook(t, long, "<row>"+shared+"</row>", 0), Want: `{"column1":"x…x"}`},
		{Parser: small, In: workbook(t, long, "<row>"+strings.Repeat(shared, 6)+"</row>", 0), Want: "broken@1: …maxRecordSize…"},
		{Parser: small, In: workbook(t, "", "<row><c><v>"+strings.Repeat("1", 6000)+"</v></c></row>", 0), Want: "broken@1: …maxRecordSize…"},
		{Parser: small, In: workbook(t, "", strings.Repeat("<a>", 100), 0), Want: "broken@1: …deeper than 100…"},
		{Parser: small, In: workbook(t, "", "", 40<<20), Want: "broken@1: …300 times…maxUnpackedSize"},
		{Parser: xlsxparser.Config{MaxUnpackedSize: 50 << 20, NoHeader: true}, In: workbook(t, "", "", 40<<20), Want: ""},
	})
}
