package cardconn_test

import (
	"testing"

	"example.com/custom-connector/cardconn"
	"example.com/custom-connector/logfmtparser"

	"github.com/loopline/loopline/assemblyline"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/connector/connectortest"
	"github.com/loopline/loopline/connector/memconn"
	"github.com/loopline/loopline/entry"
)

func TestContract(t *testing.T) {
	connectortest.Run(t, connectortest.Subject{New: folderOf, Key: "id", Text: "name", ReportsGone: true})
}

func folderOf(t *testing.T, entries []*entry.Entry) connector.Connector {
	cards := cardconn.Config{Path: t.TempDir(), Key: "id", Parser: logfmtparser.Config{}}
	fill := &assemblyline.Line{
		Feed: []assemblyline.Iterator{{Connector: memconn.Config{Entries: entries}}},
		Flow: []assemblyline.Step{&assemblyline.Add{Connector: cards}},
	}
	if _, err := fill.Run(t.Context(), assemblyline.Options{}); err != nil {
		t.Fatal(err)
	}
	return cards
}
