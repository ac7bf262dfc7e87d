package schema

import (
	"testing"

	"pgregory.net/rapid"
)

func TestPlainDNsGetTheIDThatParsingGives(t *testing.T) {
	s := New(Other, nil)
	rapid.Check(t, func(t *rapid.T) {
		dn := rapid.StringMatching(`(CN|uid)=[aB =#+\\é,]{1,4}(, ?dc=[xY ]{1,3}){0,2}`).Draw(t, "dn")
		quick, quickErr := s.normalise(dn)
		parsed, parsedErr := s.normaliseParsed(dn)
		if quick != parsed || (quickErr == nil) != (parsedErr == nil) {
			t.Fatalf("%q, %v; parsing gives %q, %v", quick, quickErr, parsed, parsedErr)
		}
	})
}
