package schema

import "testing"

// FuzzSchema holds that no definition from a server, and no DN, can keep an entry from getting an ID with a chain of parents.
func FuzzSchema(f *testing.F) {
	f.Add("( 2.5.4.3 NAME ( 'cn' 'commonName' ) SUP name EQUALITY caseIgnoreMatch )", `CN=Doe\, Jo+uid=jo, dc=example`)
	f.Add("( 1.1 NAME 'a' SUP a DESC 'it''s (odd' )", `a=#04024869,=`)
	f.Fuzz(func(t *testing.T, definition, dn string) {
		id := New(OpenLDAP, []string{definition}).ID(dn)
		for id != "" {
			parent := Parent(id)
			if len(parent) >= len(id) {
				t.Fatalf("the parent of %q is %q", id, parent)
			}
			id = parent
		}
	})
}
