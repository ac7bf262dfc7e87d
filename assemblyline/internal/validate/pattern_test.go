package validate

import (
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestAPatternMatchesWhatRegexpDoes(t *testing.T) {
	pieces := rapid.SampledFrom(strings.Fields(`a b k @ é . \n \d \w [^@] [a-c] ^ $ \A \z \b | * + ? *? {2} {1,3} (a|b) (?:ab)* (^a|b$) () (?i) (?s) (?m)`))
	texts := rapid.StringOfN(rapid.RuneFrom([]rune("aabbkKA@1 \né\u212a")), 0, 6, -1)
	rapid.Check(t, func(t *rapid.T) {
		for range 20 {
			source := strings.Join(rapid.SliceOfN(pieces, 0, 6).Draw(t, "pattern"), "")
			want, wantErr := regexp.Compile(source)
			got, err := Compile(source)
			if (err == nil) != (wantErr == nil) {
				t.Fatalf("%q: got the error %v, want %v", source, err, wantErr)
			}
			for i := 0; err == nil && i < 20; i++ {
				if text := texts.Draw(t, "text"); got.Matches(text) != want.MatchString(text) {
					t.Fatalf("%q on %q: got %t", source, text, got.Matches(text))
				}
			}
		}
	})
}

func TestWhichPatternsHaveATable(t *testing.T) {
	for source, want := range map[string]bool{`^[^@ ]+@[^@ ]+$`: true, `(?i)^[A-Z]{2}-\d{1,12}$`: true, `\bx`: false, `a[ab]{12}$`: false} {
		if p, err := Compile(source); err != nil || (p.states != nil) != want {
			t.Errorf("%s: got %v, or the wrong kind of matching", source, err)
		}
	}
}
