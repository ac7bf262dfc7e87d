package linefile

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/loopline/loopline/assemblyline/linefile/internal/yamltree"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/internal/js/textflow"
	"github.com/loopline/loopline/internal/settings"
	"github.com/loopline/loopline/internal/suggest"
)

func (vs *variables) checkInputs(n *yamltree.Node, names []string) []string {
	for _, item := range n.OneOrMore() {
		if _, declared := vs.byName[item.Text]; !declared && !item.Rejected {
			vs.check.Reject(item, "the input %q is not declared in vars; %s", item.Text, suggest.Hint(item.Text, sortedKeys(vs.byName)))
		}
	}
	return names
}

// isInput looks at the file itself, since variables are worked out before its inputs are read.
func (vs *variables) isInput(name string) bool {
	listed := vs.doc.Root.Get("inputs")
	return listed != nil && slices.ContainsFunc(listed.OneOrMore(), func(item *yamltree.Node) bool { return item.Text == name })
}

// confined returns the text that stands in n, with the caller's inputs as values in it.
func (vs *variables) confined(n *yamltree.Node, expanded pieces, syntax settings.Syntax) string {
	text, err := expanded.confine(syntax)
	if err != nil && n.Key != nil {
		vs.check.Reject(n, "%s: %v", n.Name(), err)
	} else if err != nil {
		vs.check.Reject(n, "%v", err)
	}
	return text
}

// expandedAs is text in which ${...} is replaced, and which has a syntax that inputs must not change.
func (fm *forms) expandedAs(syntax settings.Syntax) form[string] {
	return converted(fm.text(), func(n *yamltree.Node, text string) string {
		return fm.vars.confined(n, fm.vars.pieces(n, text), syntax)
	})
}

// inputPieces returns each text of an input's value, since a list of one may stand for its item.
func inputPieces(value entry.Value, like piece) pieces {
	all := pieces{like}
	switch value.Kind() {
	case entry.KindList:
		for item := range value.Values() {
			all = append(all, inputPieces(item, like)...)
		}
	case entry.KindNested:
		for _, inner := range value.Entry().All() {
			all = append(all, inputPieces(inner, like)...)
		}
	default:
		all[0].text = value.String()
	}
	return all
}

// checkJoinedInputs applies the rules for inputs to each expression that gives a setting, a $dn or the path of a move.
func (cs *connectors) checkJoinedInputs() {
	configs := map[*yamltree.Node]connector.Connector{}
	for _, s := range cs.inSteps {
		configs[s.node] = *s.value
	}
	var walk func(n *yamltree.Node)
	walk = func(n *yamltree.Node) {
		for _, item := range n.Items {
			if configs[item] != nil {
				cs.checkChosenHosts(item, configs[item], n.Get("params"))
			}
			switch {
			case configs[item] != nil && n.Get("params") != nil:
				for _, param := range n.Get("params").Items {
					field, _ := settings.Lookup(configs[item], param.Name()) // the engine reports an unknown one
					cs.vars.checkExpression(param, field.Syntax())
				}
			case strings.EqualFold(item.Name(), "$dn") && n.Name() != "link":
				cs.vars.checkExpression(item, settings.DN)
			case n.Name() == "move":
				cs.vars.checkExpression(item, settings.Path)
			}
			walk(item)
		}
	}
	walk(cs.doc.Root)
}

// checkExpression refuses an expression that joins an input into text whose structure it could change. Nothing escapes the
// input there, so one that would need that is refused too.
func (vs *variables) checkExpression(item *yamltree.Node, syntax settings.Syntax) {
	if syntax == "" {
		return
	}
	vs.eachUse(item, string(syntax), func(n *yamltree.Node, use textflow.VarUse, v *variable) {
		joined := slices.Concat(pieces{{text: use.Before}}, v.pieces)
		text, err := joined.confine(syntax)
		if err == nil && text != joined.String() {
			err = fmt.Errorf("the input %s would change its structure; escape it with the tag %s`...`", joined[joined.firstGiven()].input, syntax)
		}
		if err != nil {
			vs.check.Reject(n, "%s: %v", item.Name(), err)
		}
	})
}

// eachUse visits the variables whose text may reach the result of an item's expression, other than through the tag.
func (vs *variables) eachUse(item *yamltree.Node, tag string, visit func(expression *yamltree.Node, use textflow.VarUse, v *variable)) {
	n := cmp.Or(item.Get("from"), item)
	if !n.IsText() {
		return
	}
	for _, use := range textflow.UnescapedVars(n.Text, tag) {
		for _, name := range sortedKeys(vs.byName) {
			if use.Name == name || use.Name == "" {
				visit(n, use, vs.byName[name])
			}
		}
	}
}
