package structs_test

import (
	"fmt"
	"log"
	"slices"
	"testing"

	"github.com/loopline/loopline/connector/internal/try"
	"github.com/loopline/loopline/connector/memconn"
	"github.com/loopline/loopline/connector/memconn/structs"
	"github.com/loopline/loopline/entry"
)

type person struct {
	Name  string   `csv:"name"`
	Age   int8     `csv:"age"`
	Score *float64 `csv:"score"`
	Mail  []string `csv:"mail"`
}

func Example() {
	type order struct {
		ID       string `csv:"id"`
		Quantity int    `csv:"qty"`
	}
	var table memconn.Table
	for e, err := range structs.From(slices.Values([]order{{"007", 2}})).Stream {
		if err != nil {
			log.Fatal(err)
		}
		table.Add(e.Set("qty", entry.Text("010")))
	}
	fmt.Println(structs.Collect[order](table.Entries()))
	// Output: [{007 10}] <nil>
}

func TestCollectKeepsValues(t *testing.T) {
	got, err := structs.Collect[person]([]*entry.Entry{try.Entry("NAME", "010", "age", "08", "mail", "a"), try.Entry("score", "1.10")})
	try.Must(t, err)
	try.Equal(t, fmt.Sprint(got[0]), "{010 8 <nil> [a]}")
	try.Equal(t, *got[1].Score, 1.1)
}

func TestCollectRefusesWhatItWouldLose(t *testing.T) {
	for _, e := range []*entry.Entry{
		try.Entry("age", "1.9"), try.Entry("age", "300"), try.Entry("age", "0x10"), try.Entry("score", "1,234"),
		try.Entry("score", "9007199254740993"), try.Entry("name", "a").Append("name", entry.Text("b")),
	} {
		_, err := structs.Collect[person]([]*entry.Entry{e})
		try.Fails(t, err, "entry 1", e.Names()[0])
	}
	_, err := structs.Collect[int](nil)
	try.Fails(t, err, "struct")
}
