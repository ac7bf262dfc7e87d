package schema

import (
	"errors"
	"slices"
	"strings"

	"github.com/go-ldap/ldap/v3"
)

// escapeID leaves no comma inside a value, so that an ID splits at its commas.
var escapeID = strings.NewReplacer(`\`, `\5c`, `,`, `\2c`, `+`, `\2b`, `"`, `\22`, `;`, `\3b`, `<`, `\3c`, `>`, `\3e`, `#`, `\23`, "\x00", `\00`)

// ID returns the same text for all spellings of a DN.
func (s *Schema) ID(dn string) string {
	id, err := s.normalise(dn)
	if err != nil {
		return strings.ToLower(dn)
	}
	return id
}

func (s *Schema) normalise(dn string) (string, error) {
	if lower := strings.ToLower(dn); isPlain(lower) {
		return lower, nil
	}
	return s.normaliseParsed(dn)
}

func (s *Schema) normaliseParsed(dn string) (string, error) {
	parsed, err := ldap.ParseDN(dn)
	if err != nil {
		return "", err
	}
	names := make([]string, len(parsed.RDNs))
	for i, rdn := range parsed.RDNs {
		parts := make([]string, len(rdn.Attributes))
		for j, part := range rdn.Attributes {
			if part.Value == "" {
				return "", errors.New(part.Type + " has no value")
			}
			a := s.Given(part.Type)
			parts[j] = a.ID + "=" + escapeID.Replace(a.Key(part.Value))
		}
		slices.Sort(parts)
		names[i] = strings.Join(parts, "+")
	}
	return strings.Join(names, ","), nil
}

// isPlain reports whether a lower-case DN is its own ID, as most are. Parsing costs many times more.
func isPlain(dn string) bool {
	for rdn := range strings.SplitSeq(dn, ",") {
		name, value, _ := strings.Cut(rdn, "=")
		if name != "dc" && name != "ou" && name != "cn" && name != "uid" && name != "o" || value == "" {
			return false
		}
		for i := range len(value) {
			switch c := value[i]; c {
			case '\\', '+', '"', ';', '<', '>', '#':
				return false
			case ' ':
				if i == 0 || i == len(value)-1 || value[i-1] == ' ' {
					return false
				}
			default:
				if c < ' ' || c > '~' {
					return false
				}
			}
		}
	}
	return true
}

// Within reports whether the entry with that ID is the other, or below it.
func Within(id, ancestor string) bool {
	rest, ok := strings.CutSuffix(id, ancestor)
	return ok && (rest == "" || ancestor == "" || rest[len(rest)-1] == ',')
}

// Parent returns the ID of an entry's parent.
func Parent(id string) string {
	_, parent, _ := strings.Cut(id, ",")
	return parent
}
