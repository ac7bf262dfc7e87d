package httpconn

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"strings"
	"testing"
	"testing/iotest"
)

func readWithin(limit int64) func(io.Reader) (envelope, error) {
	return (&envelopeReader{list: "items", limit: limit}).read
}

func FuzzEnvelope(f *testing.F) {
	for _, seed := range []string{
		`{"a": [{"b": "]\"\\"}, [1]], "c": {"d": "[", "e": [ [ {} ] ], "": null}}`, `[1]`, ` {"a": [ ], "b": [ {} ]}`, `{"a": ]`, `"["`, `{} {}`,
		`{"links": [1, {"rel": "next", "href": "/2"}]}`, strings.Repeat(`{"long name":`, 40) + "1" + strings.Repeat("}", 40),
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, document string) {
		whole, err := readWithin(1 << 30)(strings.NewReader(document))
		var members map[string]json.RawMessage
		if isObject := json.Unmarshal([]byte(document), &members) == nil && members != nil; err != nil || isObject && whole[""].kind != object {
			t.Fatalf("got %v, %v", whole, err)
		}
		w := newEnvelopeWriter(readWithin(1 << 30))
		_, err = io.Copy(w, iotest.OneByteReader(strings.NewReader(document)))
		w.Close()
		if err != nil || w.err != nil || !maps.Equal(w.found, whole) {
			t.Errorf("byte by byte it is %v, with %v and %v; whole it is %v", w.found, err, w.err, whole)
		}
	})
}

func longList(entries int) string {
	const entry = `{"id": 12345, "name": "Ada Lovelace", "mail": "ada@example.com", "tags": ["a", "b"], "active": true}, `
	return `{"items": [` + strings.Repeat(entry, entries) + `{}], "Total": 7}`
}

func TestEnvelopeKeepsNoEntries(t *testing.T) {
	found, err := readWithin(40)(strings.NewReader(longList(1000)))
	if want := (envelope{"": {kind: object}, ".items": {path: "items", kind: objectArray}, ".total": {"Total", scalar, "7"}}); err != nil || !maps.Equal(found, want) {
		t.Errorf("got %v, %v", found, err)
	}
	if _, err := readWithin(40)(strings.NewReader(fmt.Sprintf(`{"note": %41q}`, ""))); err == nil {
		t.Error("a long envelope is not refused")
	}
}

func BenchmarkEnvelope(b *testing.B) {
	document := longList(1000)
	b.SetBytes(int64(len(document)))
	for b.Loop() {
		if _, err := readWithin(1 << 20)(strings.NewReader(document)); err != nil {
			b.Fatal(err)
		}
	}
}

func FuzzLinkHeader(f *testing.F) {
	f.Add(`</1>; rel=prev; title="a, \"b\"", </3>; rel="last next"`)
	f.Fuzz(func(t *testing.T, header string) {
		if next, _ := nextLink([]string{header}); next != "" && !strings.Contains(header, "<"+next+">") {
			t.Errorf("the next page is %q", next)
		}
	})
}
