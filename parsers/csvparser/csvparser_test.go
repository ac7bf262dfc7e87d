package csvparser_test

import (
	"io"
	"strings"
	"testing"

	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/parsers"
	"github.com/loopline/loopline/parsers/csvparser"
	"github.com/loopline/loopline/parsers/internal/readtest"
	"github.com/loopline/loopline/parsers/jsonparser"
)

func cases() []readtest.Case {
	return []readtest.Case{
		{Parser: csvparser.Config{}, In: "\ufeff\"id\",n\r\n010,a\r\n", Want: `{"id":"010","n":"a"}`},
		{Parser: csvparser.Config{}, In: "#,n\r1,a\r", Want: `{"#":"1","n":"a"}`},
		{Parser: csvparser.Config{}, In: "mail,mail,\na,b,\n", Want: `{"mail":["a","b"]}`},
		{Parser: csvparser.Config{}, In: "id; n\n1; \"a; b\"\n", Want: `{"id":"1","n":"a; b"}`},
		{Parser: csvparser.Config{}, In: "id, n, m\n1, a,\"b, c\"\n", Want: `{"id":"1","n":"a","m":"b, c"}`},
		{Parser: csvparser.Config{}, In: "ID; N\n1;Doe, J\n", Want: `{"ID":"1","N":"Doe, J"}`},
		{Parser: csvparser.Config{}, In: "Staff,,\n,,\nid,n,\n1,a,\n,,\n", Want: `{"id":"1","n":"a"}`},
		{Parser: csvparser.Config{}, In: "Staff, March\n\nid\tn\n1\ta\n", Want: `{"id":"1","n":"a"}`},
		{Parser: csvparser.Config{}, In: "#TYPE X\nsep=;\na,b;c\n1,2;3\n", Want: `{"a,b":"1,2","c":"3"}`},
		{Parser: csvparser.Config{}, In: "a,b;c\n1,2;3\n", Want: `broken@1: …set delimiter`},
		{Parser: csvparser.Config{}, In: "n\na\nDoe, J\nb\n", Want: `{"n":"a"} {"n":"Doe, J"} {"n":"b"}`},
		{Parser: csvparser.Config{}, In: ",n\n0,a\n1,b\n", Want: `{"n":"a","column1":"0"} {"n":"b","column1":"1"}`},
		{Parser: csvparser.Config{}, In: "a,b\n1\n1,2,3\n5\",6\n7,8", Want: `bad@2: … bad@3: … bad@4: …lazyQuotes {"a":"7","b":"8"}`},
		{Parser: csvparser.Config{LazyQuotes: true}, In: "a,b\n5\",6\n1,\"x\n2,y\n", Want: `{"a":"5\"","b":"6"} broken@3: …never closes`},
		{Parser: csvparser.Config{}, In: "a,b\n1,2\n3,Zo\xeb\n", Want: `{"a":"1","b":"2"} broken@3: …encoding…`},
		{Parser: csvparser.Config{Encoding: "cp1252"}, In: "a,b\n3,Zo\xeb\n", Want: `{"a":"3","b":"Zoë"}`},
		{Parser: csvparser.Config{Encoding: "cp1252"}, In: "\xff\xfea\x00\n\x00\xeb\x00", Want: `{"a":"ë"}`},
		{Parser: csvparser.Config{}, In: "\xff\xfea\x00\n\x00\x00\xd8a\x00", Want: `broken@2: …encoding…`},
		{Parser: csvparser.Config{NoHeader: true, Separator: "/"}, In: "1;a/b\n", Want: `{"column1":"1","column2":["a","b"]}`},
		{Parser: csvparser.Config{MaxRecordSize: 8}, In: "a,b\n1,2\n123456789,2\n", Want: `{"a":"1","b":"2"} broken@3: …maxRecordSize…`},
		{Parser: csvparser.Config{}, In: "a,b\n", Want: ``},
	}
}

func TestOneColumnWhoseValuesHoldADelimiter(t *testing.T) {
	readtest.Check(t, []readtest.Case{
		{Parser: csvparser.Config{Separator: ";"}, In: "groups\na;b\nc\nd;e\n", Want: `{"groups":["a","b"]} {"groups":"c"} {"groups":["d","e"]}`},
		{Parser: csvparser.Config{Separator: ";"}, In: "Staff\nuid;name\nal;Al\n", Want: `broken@1: …one column…`},
		{Parser: csvparser.Config{}, In: "Sales\n2023,2024,2025\n1,2,3\n", Want: `{"2023":"1","2024":"2","2025":"3"}`},
		{Parser: csvparser.Config{}, In: "dn\nuid=a,o=x\nuid=b,o=x\n", Want: `broken@1: …one column…`},
		{Parser: csvparser.Config{}, In: "price\n1,5\n2,5\n", Want: `broken@1: …one column…`},
		{Parser: csvparser.Config{Columns: []string{"name"}}, In: "name\nDoe, J\nRoe, K\n", Want: `{"name":"Doe, J"} {"name":"Roe, K"}`},
	})
}

func TestRead(t *testing.T) { readtest.Check(t, cases()) }

func FuzzRead(f *testing.F) { readtest.Fuzz(f, cases()) }

func BenchmarkRead(b *testing.B) {
	in := "a,b,c,d,e,f,g,h,i,j\n" + strings.Repeat(strings.Repeat("some text,", 9)+"end\n", b.N) + ""
	reader, err := csvparser.Config{}.NewReader(strings.NewReader(in))
	b.ReportAllocs()
	b.ResetTimer()
	for i := 0; i < b.N && err == nil; i++ {
		_, _, err = reader.Read()
	}
	if err != nil {
		b.Fatal(err)
	}
}

func BenchmarkWrite(b *testing.B) {
	e := entry.New()
	for _, name := range strings.Split("abcdefghij", "") {
		e.Set(name, entry.Text("some text"))
	}
	writer, err := csvparser.Config{}.NewWriter(io.Discard, parsers.WriteOptions{})
	b.ReportAllocs()
	for err == nil && b.Loop() {
		err = writer.Write(e)
	}
	if err != nil {
		b.Fatal(err)
	}
}

func TestARecordNeedsNoLaterInput(t *testing.T) {
	rest := strings.NewReader("2;b\n")
	reader, _ := csvparser.Config{}.NewReader(io.MultiReader(strings.NewReader("id;n\n1;a\n"), rest))
	if e, _, err := reader.Read(); err != nil || e.String("n") != "a" || rest.Len() != 4 {
		t.Errorf("got %v, with %d bytes left", err, rest.Len())
	}
}

func TestAppendKeepsTheTable(t *testing.T) {
	got, err := readtest.Convert(jsonparser.Lines{}, `{"a":"=1+1","b":"+1 555 0100","c":null}`, csvparser.Config{},
		parsers.WriteOptions{Existing: strings.NewReader("b;a\r\n1;2")})
	if want := "\r\n+1 555 0100;'=1+1\r\n"; got != want || err != nil {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}
