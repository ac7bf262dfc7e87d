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
}
