package ldapconn

import (
	"context"
	"errors"
	"fmt"

	ber "github.com/go-asn1-ber/asn1-ber"
	"github.com/go-ldap/ldap/v3"

	"github.com/loopline/loopline/connector/ldapconn/internal/schema"
	"github.com/loopline/loopline/connector/ldapconn/internal/wire"
)

// filterAttributes returns the attributes that a valid filter tests.
func filterAttributes(filter string) []string {
	compiled, err := ldap.CompileFilter(filter)
	if err != nil {
		return nil
	}
	return appendTested(nil, compiled)
}

func appendTested(names []string, filter *ber.Packet) []string {
	switch filter.Tag {
	case ldap.FilterAnd, ldap.FilterOr, ldap.FilterNot:
		for _, term := range filter.Children {
			names = appendTested(names, term)
		}
	case ldap.FilterPresent:
		names = append(names, filter.Data.String())
	case ldap.FilterExtensibleMatch:
		for _, field := range filter.Children {
			if field.Tag == ldap.MatchingRuleAssertionType {
				names = append(names, field.Data.String())
			}
		}
	default:
		names = append(names, filter.Children[0].Data.String())
	}
	return names
}

// checkFilter refuses an attribute that the directory lacks. A server reports no error for one (RFC 4511, 4.5.1.7), and
// the term hides entries or, if negated, may expose them.
func (sr *searcher) checkFilter(ctx context.Context) error {
	if sr.config.Filter == "" {
		return nil
	}
	for _, name := range filterAttributes(sr.config.filter()) {
		if !schema.IsDescription(name) {
			return fmt.Errorf("filter: %q cannot be the name of an LDAP attribute", name)
		}
		if _, err := sr.schema.Attribute(name); err != nil && !sr.isInUse(ctx, name) {
			return fmt.Errorf("filter: %w", err)
		}
	}
	return nil
}

// isInUse reports whether an entry has the attribute. Servers leave some out of their schema, as OpenLDAP does entryCSN.
func (sr *searcher) isInUse(ctx context.Context, name string) bool {
	if _, seen := sr.pool.facts.unpublished.Load(name); seen {
		return true
	}
	found := errors.New("found")
	search := wire.Search{Base: sr.config.Base, Scope: sr.config.scope(), Filter: "(" + name + "=*)", Attributes: []string{noAttributes}}
	err := sr.pool.use(ctx, func(s *wire.Socket) error {
		_, err := exchange(ctx, s, search, func(m wire.Message) error {
			if m.Kind == wire.KindEntry {
				return found
			}
			return nil
		})
		return err
	})
	if !errors.Is(err, found) {
		return false
	}
	sr.pool.facts.unpublished.Store(name, true)
	return true
}
