package formentry_test

import (
	"context"
	"fmt"
	"log"
	"testing"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/connector/connectortest"
	"github.com/loopline/loopline/connector/formentry"
	"github.com/loopline/loopline/connector/internal/try"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/parsers/csvparser"
	"github.com/loopline/loopline/parsers/jsonparser"
	"github.com/loopline/loopline/parsers/xmlparser"
)

func Example() {
	ctx := context.Background()
	items := formentry.Config{EntryRawData: entry.Text(`<items><item sku="A1"/></items>`), Parser: xmlparser.Config{}}
	conn, err := items.Open(ctx, connector.Env{Mode: connector.Iterate})
	if err != nil {
		log.Panic(err)
	}
	defer conn.Close()
	it, err := conn.(connector.Iterable).Iterate(ctx)
	if err != nil {
		log.Panic(err)
	}
	defer it.Close()
	record, err := it.Next(ctx)
	fmt.Println(record.Entry.String("sku"), record.Place, err)
	// Output: A1 line 1 <nil>
}

func TestConformance(t *testing.T) {
	connectortest.Run(t, connectortest.Subject{Key: "id", Text: "name", New: func(_ *testing.T, entries []*entry.Entry) connector.Connector {
		return formentry.Config{EntryRawData: entry.Text(try.Lines(entries)), Parser: jsonparser.Lines{}}
	}})
}

func TestValues(t *testing.T) {
	const latin = `<?xml version="1.0" encoding="ISO-8859-1"?>`
	good := entry.Text(`<r><i n="1"/></r>`)
	for want, values := range map[string][]entry.Value{
		"":      {{}, entry.Text(""), entry.Text(" \n"), entry.Bytes([]byte(" ")), entry.List()},
		"é":     {entry.Text(latin + `<r><i n="é"/></r>`), entry.Bytes([]byte(latin + "<r><i n=\"\xe9\"/></r>")), entry.Text("\uFEFF" + `<r><i n="é"/></r>`)},
		"1 ! 1": {entry.List(entry.Text(`<r><i n="1"/><i`), entry.Text(""), good)},
		"!":     {entry.Text("no XML")},
	} {
		for _, value := range values {
			got := try.Read(t, formentry.Config{EntryRawData: value, Parser: xmlparser.Config{}})
			try.Must(t, got.Err)
			try.Equal(t, got.Values("n"), want)
		}
	}
}

func BenchmarkTinyDocument(b *testing.B) {
	config := formentry.Config{EntryRawData: entry.Text(`<items><item sku="A1" qty="2"/><item sku="B2" qty="1"/></items>`), Parser: xmlparser.Config{}}
	b.ReportAllocs()
	for b.Loop() {
		conn, _ := config.Open(b.Context(), connector.Env{})
		it, err := conn.(connector.Iterable).Iterate(b.Context())
		if got := try.Drain(b, it, err); len(got.Records) != 2 {
			b.Fatal(got)
		}
	}
}

func TestLocation(t *testing.T) {
	config := formentry.Config{EntryRawData: entry.Text("a"), Parser: csvparser.Config{NoHeader: true}}
	try.Equal(t, config.Location(), connector.Location{Selection: `entryRawData="a" parser.header="false"`})
}
