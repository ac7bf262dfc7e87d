package ldapconn

import (
	"strings"

	"github.com/loopline/loopline/internal/ability"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/connector/ldapconn/internal/schema"
	"github.com/loopline/loopline/entry"
)

var _ ability.RuleKnower = Config{}

// KnownRule implements [ability.RuleKnower]. It knows the attributes that only Active Directory has by their names.
func (Config) KnownRule(attribute string) connector.Rule {
	rule := connector.Rule{WriteOnly: strings.EqualFold(attribute, "unicodePwd")}
	if strings.EqualFold(attribute, "accountExpires") {
		rule.Unset = func(value entry.Value) bool { return schema.IsNever(schema.Raw(value)) }
	}
	return rule
}
