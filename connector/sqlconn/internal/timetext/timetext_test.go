package timetext

import "testing"

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"2026-01-31", "2026-01-31T10:00Z", "2026-01-31 10:00:00.5 +0100 CET", "2026-01-31 "} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		read, ok := Parse(text)
		if !ok || read.Year() < 0 || read.Year() > 9999 {
			return
		}
		if again, ok := Parse(Canonical(read)); !ok || !again.Equal(read) {
			t.Errorf("%v reads back as %v", read, again)
		}
	})
}
