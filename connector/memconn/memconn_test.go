package memconn_test

import (
	"slices"
	"testing"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/connector/connectortest"
	"github.com/loopline/loopline/connector/memconn"
	"github.com/loopline/loopline/entry"
)

func TestConformance(t *testing.T) {
	for name, build := range map[string]func(*testing.T, []*entry.Entry) connector.Connector{
		"table": func(_ *testing.T, entries []*entry.Entry) connector.Connector {
			table := new(memconn.Table)
			table.Add(entries...)
			return memconn.Config{Table: table}
		},
		"stream": func(_ *testing.T, entries []*entry.Entry) connector.Connector {
			return memconn.From(slices.Values(entries))
		},
	} {
		t.Run(name, func(t *testing.T) {
			connectortest.Run(t, connectortest.Subject{New: build, Key: "id", Text: "name", ReportsGone: true})
		})
	}
}
