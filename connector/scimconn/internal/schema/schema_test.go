package schema

import (
	"testing"

	"github.com/loopline/loopline/entry"
)

// FuzzPath holds that a path which is accepted can be read and written, and is the same path once it has been spelt.
func FuzzPath(f *testing.F) {
	for _, seed := range []string{"name.givenName", `emails[type eq "work"].value`, Enterprise + ":manager", `emails[not (type pr) or value co "]"]`, "urn:x:y.z"} {
		f.Add(seed)
	}
	users := Standard("Users")
	f.Fuzz(func(t *testing.T, text string) {
		p, err := users.Path(text)
		if err != nil {
			return
		}
		draft := &Draft{Resource: entry.New()}
		if draft.Set(p, entry.Text("x")) == nil {
			p.Values(draft.Resource)
		}
		if again, err := users.Path(p.Name()); err != nil || again.String() != p.String() {
			t.Errorf("%s reads back as %v", p, err)
		}
	})
}
