package delta

import (
	"encoding/hex"
	"testing"

	"github.com/loopline/loopline/entry"
)

// Users' snapshots hold these. If they changed, every entry would look new, and its old self gone.
func TestStoredDigestsNeverChange(t *testing.T) {
	d := digester{key: []string{"a", "b"}, ignore: []string{"seen"}}
	for _, e := range []*entry.Entry{
		entry.New().Set("a", entry.Text("1")).Set("b", entry.Text("23")).Set("mail", entry.List(entry.Text("x"), entry.Text("y"))),
		entry.New().Set("MAIL", entry.List(entry.Text("y"), entry.Text("x"))).Set("none", entry.Value{}).
			Set("Seen", entry.Bool(true)).Set("B", entry.Int(23)).Set("a", entry.Text("1")),
	} {
		key, err := d.keyOf(e)
		content := d.contentOf(e)
		if got := hex.EncodeToString(key[:]) + " " + hex.EncodeToString(content[:]); err != nil || got != "79b8345f7a53b87aa09b92957e3caa6f a8c28b2bc49f4a7b99f066037138e7bc" {
			t.Errorf("got %s, %v", got, err)
		}
	}
	if got := FingerprintOf("table", "7"); got != 0x8709d088ba8ca490 {
		t.Errorf("got the fingerprint %#x", got)
	}
}

func TestGuard(t *testing.T) {
	for _, c := range []struct {
		maxDeletes       string
		deletes, entries int
		empty, refused   bool
	}{
		{"", 10, 10, false, false}, {"", 11, 55, false, false}, {"", 11, 54, false, true}, {"", 1, 1, true, true}, {"", 0, 0, true, false},
		{"2", 2, 3, false, false}, {"2", 3, 900, false, true}, {"0", 1, 900, false, true}, {"50", 5, 5, true, true},
		{"50%", 20, 40, false, false}, {"50%", 2, 3, false, true}, {"100%", 40, 40, true, false},
	} {
		guard, err := NewGuard(c.maxDeletes)
		if refusal := guard.Check(c.deletes, c.entries, c.empty); err != nil || (refusal != nil) != c.refused {
			t.Errorf("%+v: got %v, %v", c, err, refusal)
		}
	}
	for _, wrong := range []string{"-1", "1.5", "101%", "NaN", "Inf", "many"} {
		if _, err := NewGuard(wrong); err == nil {
			t.Errorf("%q was accepted", wrong)
		}
	}
}
