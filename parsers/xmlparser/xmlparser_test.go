package xmlparser_test

import (
	"strings"
	"testing"

	"github.com/loopline/loopline/parsers/internal/readtest"
	"github.com/loopline/loopline/parsers/xmlparser"
)

func cases() []readtest.Case {
	return []readtest.Case{
		{Parser: xmlparser.Config{}, In: `<r xmlns:x="u"><x:u id="1"><m>a</m><m>b</m><p t="w">2</p><a><c>O</c></a></x:u></r>`, Want: `{"id":"1","m":["a","b"],"p":"2","p@t":"w","a":{"c":"O"}}`},
		{Parser: xmlparser.Config{Record: "u", Fields: map[string]string{"d": "p[@t='w']", "g": "../@g"}}, In: `<r g="x"><u><p>1</p><p t="w">2</p></u></r>`, Want: `{"p":["1","2"],"p@t":"w","d":"2","g":"x"}`},
		{Parser: xmlparser.Config{}, In: "<?xml version='1.0' encoding='ISO-8859-1'?><r><n>\xeb</n></r>", Want: `{"n":"ë"}`},
		{Parser: xmlparser.Config{}, In: "\ufeff<?xml version='1.0' encoding='ISO-8859-1'?><r><n>ë</n></r>", Want: `{"n":"ë"}`},
		{Parser: xmlparser.Config{Record: "user"}, In: "<r><made>x</made><users/></r>", Want: ``},
		{Parser: xmlparser.Config{Record: "user"}, In: "<r><person/></r>", Want: `broken@1: …matches no element…`},
		{Parser: xmlparser.Config{}, In: "<r/>\n<r/>", Want: `broken@2: …second root…`},
		{Parser: xmlparser.Config{}, In: `<!DOCTYPE r [<!ENTITY e SYSTEM "other.txt">]><r><n>&e;</n></r>`, Want: `broken@1: …&e;…`},
		{Parser: xmlparser.Config{}, In: strings.Repeat("<a>", 101), Want: `broken@1: …deeper than 100…`},
		{Parser: xmlparser.Config{Fields: map[string]string{"d": "p[='"}}, In: "", Want: `settings: fields.d…`},
	}
}

func TestRead(t *testing.T) { readtest.Check(t, cases()) }

func FuzzRead(f *testing.F) { readtest.Fuzz(f, cases()) }

func BenchmarkRead(b *testing.B) {
	in := "<r>" + strings.Repeat(`<u id="1"><name>some text</name><mail>a@example.com</mail><city>Oslo</city></u>`, b.N) + "</r>"
	reader, err := xmlparser.Config{}.NewReader(strings.NewReader(in))
	b.ReportAllocs()
	b.ResetTimer()
	for i := 0; i < b.N && err == nil; i++ {
		_, _, err = reader.Read()
	}
	if err != nil {
		b.Fatal(err)
	}
}
