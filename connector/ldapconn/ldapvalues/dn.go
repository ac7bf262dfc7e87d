package ldapvalues

import (
	"fmt"
	"strings"

	"github.com/go-ldap/ldap/v3"
)

// Part is one attribute and value in a DN. Its value is not escaped.
type Part struct{ Type, Value string }

// DN is a distinguished name: its relative names from the entry's own to the top one. Most have one part.
type DN [][]Part

// ParseDN reads a DN.
func ParseDN(text string) (DN, error) {
	parsed, err := ldap.ParseDN(text)
	if err != nil {
		return nil, fmt.Errorf("%q is not a DN: %w", text, err)
	}
	dn := make(DN, len(parsed.RDNs))
	for i, rdn := range parsed.RDNs {
		for _, part := range rdn.Attributes {
			dn[i] = append(dn[i], Part{Type: part.Type, Value: part.Value})
		}
	}
	return dn, nil
}

// RDN returns the entry's own relative name.
func (d DN) RDN() DN { return d[:min(len(d), 1)] }

// Parent returns the name of the entry above, which is empty for a top entry.
func (d DN) Parent() DN { return d[min(len(d), 1):] }

// String returns the DN with its values escaped, and its letter case kept.
func (d DN) String() string {
	names := make([]string, len(d))
	for i, rdn := range d {
		parts := make([]string, len(rdn))
		for j, part := range rdn {
			parts[j] = part.Type + "=" + ldap.EscapeDN(part.Value)
		}
		names[i] = strings.Join(parts, "+")
	}
	return strings.Join(names, ",")
}
