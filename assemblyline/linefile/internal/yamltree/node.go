// Package yamltree parses a line file into nodes that know their places, and collects the faults that are found at them.
package yamltree

import (
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/loopline/loopline/internal/settings"
)

// Node is a YAML value with its aliases and merge keys resolved.
type Node struct {
	Kind yaml.Kind
	// Tag is what YAML takes a scalar for, such as !!int.
	Tag, Text string
	Style     yaml.Style
	// InFlow is set inside {} or [].
	InFlow bool
	// Items are a list's, or the values of a map.
	Items []*Node
	// Key is the key that this is the value of, if any.
	Key *Node

	file         string
	Line, Column int

	// Base is the node that supplies the rest of this one's content: the connector that it names, or the file that it calls.
	Base *Node
	// ConnectorType is the registered name of the connector that the node gives.
	ConnectorType string
	// Rejected marks a value that has a fault and gave nothing. Excused lists the keys that a map lacks because of a fault. The
	// engine's faults about either are not shown, as they only repeat the first.
	Rejected bool
	Excused  []string
}

func (n *Node) IsNull() bool { return n.Kind == yaml.ScalarNode && n.Tag == "!!null" }
func (n *Node) IsText() bool { return n.Kind == yaml.ScalarNode && n.Tag == "!!str" }
func (n *Node) IsList() bool { return n.Kind == yaml.SequenceNode }
func (n *Node) IsMap() bool  { return n.Kind == yaml.MappingNode }

// Name returns the key that n is the value of.
func (n *Node) Name() string {
	if n.Key == nil {
		return ""
	}
	return n.Key.Text
}

// Get returns the value of a map's key, or nil.
func (n *Node) Get(name string) *Node {
	if i := slices.IndexFunc(n.Items, func(item *Node) bool { return item.Name() == name }); i >= 0 && n.IsMap() {
		return n.Items[i]
	}
	return nil
}

// OneOrMore returns a list's items, or else n alone.
func (n *Node) OneOrMore() []*Node {
	if n.IsList() {
		return n.Items
	}
	return []*Node{n}
}

// Start returns where a fault about n as a whole is shown.
func (n *Node) Start() *Node {
	if n.Key != nil {
		return n.Key
	}
	return n
}

// Describe names n's kind, and never its text, which may be a secret.
func (n *Node) Describe() string {
	switch {
	case n.IsList():
		return "a list"
	case n.IsMap():
		return "a map"
	case n.IsNull():
		return "an empty value"
	case n.Tag == "!!bool":
		return n.Text
	case n.Tag == "!!int" || n.Tag == "!!float":
		return "a number"
	default:
		return "text"
	}
}

// Child returns the item that one step of a fault's path names: an index, or a key in any letter case, here or in Base.
func (n *Node) Child(name string) *Node {
	if n.IsList() {
		if i, err := strconv.Atoi(name); err == nil && i >= 0 && i < len(n.Items) {
			return n.Items[i]
		}
		return nil
	}
	if item := n.Get(name); item != nil {
		return item
	}
	if i := slices.IndexFunc(n.Items, func(item *Node) bool { return strings.EqualFold(item.Name(), name) }); i >= 0 {
		return n.Items[i]
	}
	if n.Base != nil {
		return n.Base.Child(name)
	}
	return nil
}

// locate follows a path as far as the file goes. It returns nil if the fault only follows from one already reported.
func (n *Node) locate(path []string, message string) *Node {
	for len(path) > 0 && !n.Rejected {
		if child := n.Child(path[0]); child != nil {
			n = child
		} else if path[0] != "0" { // one item may stand for a list of one
			break
		}
		path = path[1:]
	}
	for part := n; part != nil; part = part.Base {
		if part.Rejected || slices.ContainsFunc(part.Excused, func(name string) bool {
			return strings.Contains(message, settings.Missing) && name == "" ||
				name != "" && (len(path) > 0 && path[0] == name || strings.Contains(message, name))
		}) {
			return nil
		}
	}
	return n
}

// IsBlock reports whether n is text that starts on the line after a | or a >.
func (n *Node) IsBlock() bool { return n.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0 }

// LacksSettings reports whether a connector, or one that it uses, has lost a setting to a fault.
func (n *Node) LacksSettings() bool {
	return n != nil && (len(n.Excused) > 0 || n.Base.LacksSettings())
}
