package yamltree

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

const maxNesting = 200

// convert returns the node for y, or nil once a limit is passed.
func (d *Document) convert(y *yaml.Node, depth int, inFlow bool) *Node {
	n := &Node{
		Kind: y.Kind, Tag: y.ShortTag(), Text: y.Value, Style: y.Style &^ yaml.TaggedStyle, InFlow: inFlow,
		file: d.Name, Line: y.Line, Column: y.Column,
	}
	if depth > maxNesting {
		d.check.Fault(n, "values are nested more than %d deep, or an anchor holds itself", maxNesting)
		return nil
	}
	if !d.check.Spend(n, 1+len(y.Value)/BytesPerNode) {
		return nil
	}
	if y.Kind == yaml.AliasNode {
		return d.convert(y.Alias, depth+1, inFlow)
	}
	// YAML takes the "!" of a negation for a tag, and would drop it.
	if y.Kind == yaml.ScalarNode || y.Style&yaml.TaggedStyle != 0 {
		if rest := d.TextFrom(n, 2); strings.HasPrefix(rest, "!") && rest != "!!" || y.Style&yaml.TaggedStyle != 0 && !isStandardTag(n.Tag) {
			d.check.Reject(n, "YAML reads a leading ! as a tag; put the value in quotes: %s", d.QuotedFrom(n))
			n.Kind, n.Tag, n.Text = yaml.ScalarNode, "!!str", ""
			return n
		}
	}
	for _, child := range y.Content {
		item := d.convert(child, depth+1, inFlow || y.Style&yaml.FlowStyle != 0)
		if item == nil {
			return nil
		}
		n.Items = append(n.Items, item)
	}
	if n.IsMap() {
		n.Items = d.pair(n.Items)
	}
	return n
}

func isStandardTag(tag string) bool {
	return slices.Contains([]string{"!!str", "!!int", "!!float", "!!bool", "!!null", "!!timestamp", "!!binary", "!!map", "!!seq"}, tag)
}

// pair turns alternating keys and values into values that know their keys. Merged keys take the place of "<<".
func (d *Document) pair(flat []*Node) []*Node {
	seen := map[string]*Node{}
	var written, values []*Node
	for i := 0; i+1 < len(flat); i += 2 {
		key, value := flat[i], flat[i+1]
		value.Key = key
		switch first := seen[key.Text]; {
		case key.Kind != yaml.ScalarNode:
			d.check.Fault(key, "a key must be a name; to use {} or [] in an expression, put the expression in quotes")
		case first != nil && key.Tag != "!!merge":
			d.check.Fault(key, "%q is given twice; the first is on line %d", key.Text, first.Line)
		default:
			seen[key.Text] = key
			written = append(written, value)
		}
	}
	for _, value := range written {
		if value.Key.Tag != "!!merge" {
			values = append(values, value)
			continue
		}
		for _, merged := range value.OneOrMore() {
			if !merged.IsMap() {
				d.check.Fault(value.Key, "<< takes a map, or a list of maps")
				continue
			}
			for _, item := range merged.Items {
				if seen[item.Name()] == nil {
					seen[item.Name()] = item.Key
					values = append(values, item)
				}
			}
		}
	}
	return values
}
