package linefile

import (
	"regexp"
	"slices"
	"strings"

	"github.com/loopline/loopline/assemblyline/linefile/internal/yamltree"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/internal/js/textflow"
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
func (cs *connectors) checkChosenHosts(owner *yamltree.Node, config connector.Connector, params *yamltree.Node) {
	if !slices.ContainsFunc(settings.Secrets(config), cs.vars.isOwnSecret) && !givesSecret(params, config) {
		return
	}
	refuse := func(n *yamltree.Node, input string) {
		if input != "" {
			cs.check.Reject(n, "%s: the input %s would choose the host that gets the connector's credentials; "+
				"write the host in the line, as in https://api.example.com/${%[2]s} or https://${%[2]s}.example.com", n.Name(), input)
		}
	}
	var walk func(n *yamltree.Node)
	walk = func(n *yamltree.Node) {
		refuse(n, cs.load.hostChoosers[n])
		for _, item := range n.Items {
			walk(item)
		}
	}
	for n := owner; n != nil; n = n.Base {
		walk(n)
	}
	if params == nil {
		return
	}
	for _, param := range params.Items {
		if field, _ := settings.Lookup(config, param.Name()); field.Syntax() == settings.URL {
			cs.vars.eachUse(param, "", func(n *yamltree.Node, use textflow.VarUse, v *variable) {
				refuse(n, slices.Concat(pieces{{text: use.Before}}, v.pieces, pieces{{text: use.After}}).hostChooser())
			})
		}
	}
}

// isOwnSecret leaves out what the caller has given.
func (vs *variables) isOwnSecret(secret string) bool {
	token := secret[strings.LastIndexByte(secret, ' ')+1:] // without a scheme such as Bearer
	for _, given := range vs.inputs {
		if strings.Contains(given, token) {
			return false
		}
	}
	return true
}

func givesSecret(params *yamltree.Node, config connector.Connector) bool {
	return params != nil && slices.ContainsFunc(params.Items, func(param *yamltree.Node) bool {
		field, _ := settings.Lookup(config, param.Name())
		return field.Secret || redact.IsSecret(param.Name())
	})
}
