package linefile

import (
	"github.com/loopline/loopline/assemblyline"
	"github.com/loopline/loopline/hooks"
)

func respondStep(l *loader) stepKeys {
	s := &assemblyline.Respond{}
	itemSchema := anyOf(l.values().schema, keysSchema(l.itemLongKeys(&assemblyline.Item{})))
	whole := func(n *node) {
		if item, ok := l.item(n); ok {
			s.Map = append(s.Map, item)
		}
	}
	// A map of its own gives items such as "body.id", which the server puts together.
	wholeOrMap := func(n *node) {
		if !n.isMap() || n.get("from") != nil || n.get("value") != nil {
			whole(n)
			return
		}
		if len(n.items) == 0 {
			s.Map = append(s.Map, assemblyline.Item{To: n.name(), From: hooks.Literal(l.literal().read(n))})
		}
		for _, item := range l.mapping().read(n) {
			if item.To == "*" {
				l.reject(n, `%s: takes no "*"; to send everything, write %[1]s: work`, n.name())
				continue
			}
			item.To = n.name() + "." + item.To
			s.Map = append(s.Map, item)
		}
	}
	either := shape{label: "map item or attribute map", schema: anyOf(itemSchema, ref("map"))}
	return stepKeys{s, &s.Name, l.group("respond", []key{
		{name: "status", shape: shape{label: "map item", schema: itemSchema}, read: whole, doc: "The status: 200 by default, or 204 with no body."},
		{name: "headers", shape: either, read: wholeOrMap, doc: "The headers, by name."},
		{name: "body", shape: either, read: wholeOrMap, doc: "Text or bytes are sent as they are, and anything else as JSON or as the Content-Type says."},
	}, ""), nil}
}
