package linefile

import (
	"github.com/loopline/loopline/assemblyline"
	"github.com/loopline/loopline/assemblyline/linefile/internal/yamltree"
	"github.com/loopline/loopline/hooks"
)

func respondStep(l *loader) stepKeys {
	s := &assemblyline.Respond{}
	itemSchema := anyOf(l.code.values().schema, keysSchema(l.maps.itemLongKeys(&assemblyline.Item{})))
	whole := func(n *yamltree.Node) {
		if item, ok := l.maps.item(n); ok {
			s.Map = append(s.Map, item)
		}
	}
	// A map of its own gives items such as "body.id", which the server puts together.
	wholeOrMap := func(n *yamltree.Node) {
		if !n.IsMap() || n.Get("from") != nil || n.Get("value") != nil {
			whole(n)
			return
		}
		if len(n.Items) == 0 {
			s.Map = append(s.Map, assemblyline.Item{To: n.Name(), From: hooks.Literal(l.forms.literal().read(n))})
		}
		for _, item := range l.maps.mapping().read(n) {
			if item.To == "*" {
				l.check.Reject(n, `%s: takes no "*"; to send everything, write %[1]s: work`, n.Name())
				continue
			}
			item.To = n.Name() + "." + item.To
			s.Map = append(s.Map, item)
		}
	}
	either := shape{label: "map item or attribute map", schema: anyOf(itemSchema, ref("map"))}
	return stepKeys{s, &s.Name, l.forms.group("respond", []key{
		{name: "status", shape: shape{label: "map item", schema: itemSchema}, read: whole, doc: "The status: 200 by default, or 204 with no body."},
		{name: "headers", shape: either, read: wholeOrMap, doc: "The headers, by name."},
		{name: "body", shape: either, read: wholeOrMap, doc: "Text or bytes are sent as they are, and anything else as JSON or as the Content-Type says."},
	}, ""), nil}
}
