package yamltree

import (
	"go.yaml.in/yaml/v3"

	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/internal/yamlvalue"
)

// ValueOf returns a tree of YAML as a value, whose single values come from leaf.
func (c *Checker) ValueOf(n *Node, leaf func(*Node) entry.Value) entry.Value {
	switch {
	case n.IsList():
		values := make([]entry.Value, len(n.Items))
		for i, item := range n.Items {
			values[i] = c.ValueOf(item, leaf)
			n.Rejected = n.Rejected || item.Rejected
		}
		return entry.Array(values...)
	case n.IsMap():
		nested := entry.New()
		for _, item := range n.Items {
			if _, twice := nested.Lookup(item.Name()); twice {
				c.Fault(item.Key, "%q is given twice, as names ignore letter case", item.Name())
			}
			nested.Set(item.Name(), c.ValueOf(item, leaf))
			n.Rejected = n.Rejected || item.Rejected
		}
		return entry.Nested(nested)
	case n.IsNull():
		return entry.Value{}
	default:
		return leaf(n)
	}
}

// Exact reads a single value with the type that YAML gives it.
func (c *Checker) Exact(n *Node) entry.Value {
	value, err := yamlvalue.Scalar(n.Tag, n.Text)
	if err != nil {
		c.Reject(n, "%v", err)
	}
	return value
}

// Entries returns the values of a map. An empty value is an empty map.
func (c *Checker) Entries(n *Node) []*Node {
	if !n.IsMap() && !n.IsNull() {
		c.Wrong(n, "a map")
		return nil
	}
	return n.Items
}

// Scalar returns a single value as it is written.
func (c *Checker) Scalar(n *Node, wanted string) (string, bool) {
	if n.Kind != yaml.ScalarNode || n.IsNull() {
		c.Wrong(n, wanted)
	}
	return n.Text, !n.Rejected
}
