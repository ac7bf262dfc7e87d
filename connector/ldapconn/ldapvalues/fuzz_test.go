package ldapvalues_test

import (
	"bytes"
	"testing"

	"github.com/loopline/loopline/connector/ldapconn/ldapvalues"
)

func FuzzIdentifiers(f *testing.F) {
	f.Add([]byte{1, 2, 0, 0, 0, 0, 0, 5, 32, 0, 0, 0, 32, 2, 0, 0})
	f.Add(append([]byte{1, 16}, make([]byte, 6+4*16)...))
	f.Fuzz(func(t *testing.T, raw []byte) {
		if text, err := ldapvalues.FormatSID(raw); err == nil {
			if again, err := ldapvalues.ParseSID(text); err != nil || !bytes.Equal(again, raw) {
				t.Errorf("the SID %s reads back as %x, %v", text, again, err)
			}
		}
		if text, err := ldapvalues.FormatGUID(raw); err == nil {
			if again, err := ldapvalues.ParseGUID(text); err != nil || !bytes.Equal(again, raw) {
				t.Errorf("the GUID %s reads back as %x, %v", text, again, err)
			}
		}
	})
}
