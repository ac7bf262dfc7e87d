package ldifparser

import (
	"fmt"
	"strings"

	"github.com/go-ldap/ldap/v3"

	"github.com/loopline/loopline/entry"
)

// cutRDN splits a DN after its first part, and keeps the spelling of both, which ldap.DN does not.
func cutRDN(dn string) (rdn, parent string) {
	for i := 0; i < len(dn); i++ {
		switch dn[i] {
		case '\\':
			i++
		case ',':
			return dn[:i], strings.TrimLeft(dn[i+1:], " ")
		}
	}
	return dn, ""
}

// rdnValues returns the attributes that an RDN names.
func rdnValues(rdn string) ([]line, error) {
	parsed, err := ldap.ParseDN(rdn)
	if err != nil || len(parsed.RDNs) != 1 {
		return nil, fmt.Errorf("%.100q is not of the form name=value", rdn)
	}
	var values []line
	for _, part := range parsed.RDNs[0].Attributes {
		if !isAttributeName(part.Type) {
			return nil, fmt.Errorf("%.100q does not start with an attribute's name", rdn)
		}
		values = append(values, line{name: part.Type, value: entry.Text(part.Value)})
	}
	return values, nil
}
