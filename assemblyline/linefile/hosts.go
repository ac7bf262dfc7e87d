package linefile

import (
	"regexp"
	"slices"
	"strings"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/hooks/js"
	"github.com/loopline/loopline/internal/redact"
	"github.com/loopline/loopline/internal/settings"
)

// domain finds the last two names of an address's host, which say whose it is.
var domain = regexp.MustCompile(`://(?:[^/?#]*@)?(?:[^/?#@:]*?\.)??(\[[^/?#]*\]|(?:[^/?#@:.]*\.)?[^/?#@:.]+\.?)(?:[:/?#]|$)`)

// hostChooser returns the caller's input that says whose host an address leads to, or "".
func (p pieces) hostChooser() string {
	span := domain.FindStringSubmatchIndex(p.String())
	if span == nil {
		return ""
	}
	start := 0
	for _, part := range p {
		end := start + len(part.text)
		if part.given && part.text != "" && start < span[3] && end > span[2] {
			return part.input
		}
		start = end
	}
	return ""
}

// checkChosenHosts keeps a caller from having the line's credentials sent to a host of their own.
func (l *loader) checkChosenHosts(owner *node, config connector.Connector, params *node) {
	if !slices.ContainsFunc(settings.Secrets(config), l.isOwnSecret) && !givesSecret(params, config) {
		return
	}
	refuse := func(n *node, input string) {
		if input != "" {
			l.reject(n, "%s: the input %s would choose the host that gets the connector's credentials; "+
				"write the host in the line, as in https://api.example.com/${%[2]s} or https://${%[2]s}.example.com", n.name(), input)
		}
	}
	var walk func(n *node)
	walk = func(n *node) {
		refuse(n, l.hostChoosers[n])
		for _, item := range n.items {
			walk(item)
		}
	}
	for n := owner; n != nil; n = n.base {
		walk(n)
	}
	if params == nil {
		return
	}
	for _, param := range params.items {
		if field, _ := settings.Lookup(config, param.name()); field.Syntax() == settings.URL {
			l.eachVariableUse(param, "", func(n *node, use js.VarUse, v *variable) {
				refuse(n, slices.Concat(pieces{{text: use.Before}}, v.pieces, pieces{{text: use.After}}).hostChooser())
			})
		}
	}
}

// isOwnSecret leaves out what the caller has given.
func (l *loader) isOwnSecret(secret string) bool {
	token := secret[strings.LastIndexByte(secret, ' ')+1:] // without a scheme such as Bearer
	for _, given := range l.inputs {
		if strings.Contains(given, token) {
			return false
		}
	}
	return true
}

func givesSecret(params *node, config connector.Connector) bool {
	return params != nil && slices.ContainsFunc(params.items, func(param *node) bool {
		field, _ := settings.Lookup(config, param.name())
		return field.Secret || redact.IsSecret(param.name())
	})
}
