package assemblyline_test

import (
	"context"
	"fmt"
	"log"
	"slices"
	"strings"

	"github.com/loopline/loopline/assemblyline"
	"github.com/loopline/loopline/connector/memconn"
	"github.com/loopline/loopline/connector/memconn/structs"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/hooks"
)

func ExampleMap() {
	lower := func(v entry.Value) (entry.Value, error) { return entry.Text(strings.ToLower(v.String())), nil }
	fullName := hooks.PureExpr(func(_ context.Context, s *hooks.Scope) (entry.Value, error) {
		return entry.Text(s.Work.String("first") + " " + s.Work.String("last")), nil
	})
	person := assemblyline.Map{
		assemblyline.Copy("sn", "last"),
		{To: "cn", From: fullName},
		{To: "mail", From: hooks.Work("email"), Convert: lower, Required: true},
		{To: "objectClass", From: hooks.Literal(entry.Texts("top", "person")), Policy: assemblyline.PolicyCreate},
	}

	ada := entry.New().SetString("first", "Ada").SetString("last", "Example").SetString("email", "Ada@Example.com")
	people := &memconn.Table{}
	line := &assemblyline.Line{
		Feed: []assemblyline.Iterator{{Connector: memconn.Config{Entries: []*entry.Entry{ada}}}},
		Flow: []assemblyline.Step{&assemblyline.Add{Connector: memconn.Config{Table: people}, Map: person}},
	}
	if _, err := line.Run(context.Background(), assemblyline.Options{}); err != nil {
		log.Fatal(err)
	}
	fmt.Println(entry.Nested(people.Entries()[0]))
	// Output: {"sn":"Example","cn":"Ada Example","mail":"ada@example.com","objectClass":["top","person"]}
}

func Example_structs() {
	ctx := context.Background()
	type Person struct {
		ID   int    `csv:"id"`
		City string `csv:"city"`
	}
	in, out := []Person{{1, "Oslo"}, {2, "Rome"}, {1, "Bern"}}, &memconn.Table{}
	line := &assemblyline.Line{
		Feed: []assemblyline.Iterator{{Connector: structs.From(slices.Values(in))}},
		Flow: []assemblyline.Step{&assemblyline.Update{Connector: memconn.Config{Table: out}, Link: assemblyline.On("id")}},
	}
	if _, err := line.Run(ctx, assemblyline.Options{}); err != nil {
		log.Fatal(err)
	}
	people, err := structs.Collect[Person](out.Entries())
	fmt.Println(people, err)
	// Output: [{1 Bern} {2 Rome}] <nil>
}
