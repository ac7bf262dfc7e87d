package linefile

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/hooks/js"
	"github.com/loopline/loopline/internal/settings"
	"github.com/loopline/loopline/internal/suggest"
)

func (l *loader) checkInputs(n *node, names []string) []string {
	for _, item := range n.oneOrMore() {
		if _, declared := l.variables[item.text]; !declared && !item.rejected {
			l.reject(item, "the input %q is not declared in vars; %s", item.text, suggest.Hint(item.text, sortedKeys(l.variables)))
		}
	}
	return names
}

// isInput looks at the file itself, since variables are worked out before its inputs are read.
func (l *loader) isInput(name string) bool {
	listed := l.root.get("inputs")
	return listed != nil && slices.ContainsFunc(listed.oneOrMore(), func(item *node) bool { return item.text == name })
}

// confined returns the text that stands in n, with the caller's inputs as values in it.
func (l *loader) confined(n *node, expanded pieces, syntax settings.Syntax) string {
	text, err := expanded.confine(syntax)
	if err != nil && n.key != nil {
		l.reject(n, "%s: %v", n.name(), err)
	} else if err != nil {
		l.reject(n, "%v", err)
	}
	return text
}

// expandedAs is text in which ${...} is replaced, and which has a syntax that inputs must not change.
func (l *loader) expandedAs(syntax settings.Syntax) form[string] {
	return converted(l.text(), func(n *node, text string) string { return l.confined(n, l.pieces(n, text), syntax) })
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
func (l *loader) checkJoinedInputs() {
	if len(l.file.Inputs) == 0 {
		return
	}
	connectors := map[*node]connector.Connector{}
	for _, s := range l.sites {
		connectors[s.node] = *s.value
	}
	var walk func(n *node)
	walk = func(n *node) {
		for _, item := range n.items {
			if connectors[item] != nil {
				l.checkChosenHosts(item, connectors[item], n.get("params"))
			}
			switch {
			case connectors[item] != nil && n.get("params") != nil:
				for _, param := range n.get("params").items {
					field, _ := settings.Lookup(connectors[item], param.name()) // the engine reports an unknown one
					l.checkExpression(param, field.Syntax())
				}
			case strings.EqualFold(item.name(), "$dn") && n.name() != "link":
				l.checkExpression(item, settings.DN)
			case n.name() == "move":
				l.checkExpression(item, settings.Path)
			}
			walk(item)
		}
	}
	walk(l.root)
}

// checkExpression refuses an expression that joins an input into text whose structure it could change. Nothing escapes the
// input there, so one that would need that is refused too.
func (l *loader) checkExpression(item *node, syntax settings.Syntax) {
	if syntax == "" {
		return
	}
	l.eachVariableUse(item, string(syntax), func(n *node, use js.VarUse, v *variable) {
		joined := slices.Concat(pieces{{text: use.Before}}, v.pieces)
		text, err := joined.confine(syntax)
		if err == nil && text != joined.String() {
			err = fmt.Errorf("the input %s would change its structure; escape it with the tag %s`...`", joined[joined.firstGiven()].input, syntax)
		}
		if err != nil {
			l.reject(n, "%s: %v", item.name(), err)
		}
	})
}

// eachVariableUse visits the variables whose text may reach the result of an item's expression, other than through the tag.
func (l *loader) eachVariableUse(item *node, tag string, visit func(expression *node, use js.VarUse, v *variable)) {
	n := cmp.Or(item.get("from"), item)
	if !n.isText() {
		return
	}
	for _, use := range js.UnescapedVars(n.text, tag) {
		for _, name := range sortedKeys(l.variables) {
			if use.Name == name || use.Name == "" {
				visit(n, use, l.variables[name])
			}
		}
	}
}
