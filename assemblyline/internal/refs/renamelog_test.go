package refs

import (
	"encoding/hex"
	"testing"

	"github.com/loopline/loopline/entry"
)

// A run that fails leaves these bytes in the state, and a later release must read them.
func TestStoredRenamesAreRead(t *testing.T) {
	for stored, want := range map[string]Rename{
		"096469726563746f72790324646e730a636e3d626f730c636e3d626f62": {system: "directory", attribute: "$dn", Old: entry.Text("cn=bo"), New: entry.Text("cn=bob")},
		"086461746162617365026964690e30":                             {system: "database", attribute: "id", Old: entry.Int(7)},
	} {
		data, err := hex.DecodeString(stored)
		if err != nil {
			t.Fatal(err)
		}
		got, ok := decodeRename(data)
		if !ok || got.system != want.system || got.attribute != want.attribute || !got.Old.Equal(want.Old) || !got.New.Equal(want.New) {
			t.Errorf("%s is read as %+v, and not as %+v", stored, got, want)
		}
		if written := hex.EncodeToString(want.encode()); written != stored {
			t.Errorf("%s is now written as %s", stored, written)
		}
		if _, ok := decodeRename(data[:len(data)/2]); ok {
			t.Errorf("half of %s is read", stored)
		}
	}
}
