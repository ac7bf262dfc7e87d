package connectortest_test

import (
	"context"
	"fmt"
	"log"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/connector/connectortest"
	"github.com/loopline/loopline/connector/memconn"
	"github.com/loopline/loopline/entry"
)

func ExampleHost() {
	ctx, host := context.Background(), connectortest.NewHost()
	defer host.Close()
	people := memconn.Config{Entries: []*entry.Entry{entry.New().Set("uid", entry.Text("al"))}}
	conn, err := people.Open(ctx, host.Env(connector.Pages))
	if err != nil {
		log.Panic(err)
	}
	defer conn.Close()
	page, err := conn.(connector.Pager).Page(ctx, connector.Page{Limit: 10})
	fmt.Println(page[0].String("uid"), err)
	// Output: al <nil>
}
