package structs_test

import (
	"fmt"
	"log"
	"math/big"
	"net"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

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

type Address struct {
	City string   `csv:"city"`
	Tags []string `csv:"tags"`
}

type everything struct {
	Address
	Home    *Address `csv:"home"`
	Note    *string  `csv:"note,omitempty"`
	Count   *int
	Born    time.Time
	Left    *time.Time
	Photo   []byte
	Scores  []float64
	Days    []time.Time
	Maybe   []*string
	Homes   []Address
	Grid    [][]int
	Pair    [2]bool
	Phones  []string `csv:"phone" csv[]:"2"`
	Host    net.IP
	Skipped map[string]int `csv:"-"`
}

func roundTrip[T any](items ...T) ([]T, error) {
	var table memconn.Table
	for e, err := range structs.From(slices.Values(items)).Stream {
		if err != nil {
			return nil, err
		}
		table.Add(e)
	}
	return structs.Collect[T](table.Entries())
}

func TestEveryFieldComesBackAsItWentIn(t *testing.T) {
	noon := time.Date(2024, 3, 4, 12, 0, 0, 5, time.UTC)
	want := []everything{
		{},
		{Address: Address{Tags: []string{}}, Home: &Address{}, Note: new(""), Count: new(0), Photo: []byte{}, Phones: []string{""}},
		{Address: Address{Tags: []string{`["x"]`}}, Note: new("null")},
		{
			Address: Address{" Oslo ", []string{"b", "a", "", "a", "null", "\xff"}}, Home: &Address{Tags: []string{"one"}}, Born: noon, Left: &noon,
			Photo: []byte{0, 255}, Scores: []float64{0.1, 1e30}, Days: []time.Time{noon}, Maybe: []*string{nil, new("")},
			Homes: []Address{{City: "Rome"}}, Grid: [][]int{{1, 2}, nil}, Pair: [2]bool{false, true}, Phones: []string{"1", "2"}, Host: net.ParseIP("::1"),
		},
	}
	got, err := roundTrip(want...)
	try.Must(t, err)
	try.Equal(t, cmp.Diff(want, got), "")
}

func TestAnArrayComesBackFromATextColumn(t *testing.T) {
	got, err := structs.Collect[*person]([]*entry.Entry{try.Entry("mail", `["a","b"]`), entry.New()})
	try.Must(t, err)
	try.Equal(t, cmp.Diff([]*person{{Mail: []string{"a", "b"}}, {}}, got), "")
}

func TestAFieldThatCannotComeBackIsAnError(t *testing.T) {
	_, err := roundTrip(struct{ Sizes map[string]int }{map[string]int{"a": 1}})
	try.Fails(t, err, "Sizes", `csv:"-"`)
	_, err = roundTrip(struct{ person }{})
	try.Fails(t, err, "embedded person")
	_, err = roundTrip(struct{ ID, Id int }{}) //nolint:revive // the clash is the point
	try.Fails(t, err, "two fields")
	_, err = roundTrip(struct{ Any []any }{[]any{1}})
	try.Fails(t, err, "Any")
	_, err = roundTrip(struct {
		Phones []string `csv[]:"1"`
	}{[]string{"1", "2"}})
	try.Fails(t, err, "Phones", "csv[]")
}

func TestAStructThatHoldsItsOwnTypeIsAnError(t *testing.T) {
	type employee struct{ Manager *employee }
	_, err := roundTrip(employee{})
	try.Fails(t, err, "Manager", `csv:"-"`)
	type team struct{ Inner struct{ Teams []team } }
	_, err = roundTrip(team{})
	try.Fails(t, err, "Teams")

	type finite struct {
		Home, Work Address
		Manager    *finite `csv:"-"`
		Reports    []*finite
	}
	want := []finite{{Work: Address{City: "Oslo"}, Reports: []*finite{{}}}}
	got, err := roundTrip(want...)
	try.Must(t, err)
	try.Equal(t, cmp.Diff(want, got), "")
}

func TestNothingIsDroppedInSilence(t *testing.T) {
	_, err := roundTrip(struct{ Size any }{1})
	try.Fails(t, err, "Size", "does not say")
	_, err = roundTrip(struct{ Size entry.Value }{entry.Int(1)})
	try.Fails(t, err, "Size", "lost")
	_, err = roundTrip[*person](nil)
	try.Fails(t, err, "nil")
}

func TestBigNumbersAreDecimalAndKeepTheirDigits(t *testing.T) {
	type sums struct {
		Whole *big.Int
		Part  big.Float
		Parts []*big.Float
	}
	const long = "1.234567890123456789012345678901"
	got, err := structs.Collect[sums]([]*entry.Entry{try.Entry("whole", "010", "part", long, "parts", long)})
	try.Must(t, err)
	try.Equal(t, fmt.Sprint(got[0].Whole, " ", got[0].Part.Text('f', -1), " ", got[0].Parts[0].Text('f', -1)), "10 "+long+" "+long)
	for _, text := range []string{"0x10", "1_0", "1.5"} {
		_, err = structs.Collect[sums]([]*entry.Entry{try.Entry("whole", text)})
		try.Fails(t, err, text)
	}
}

func TestDurationsAndOldTimesComeBack(t *testing.T) {
	type times struct {
		Wait  time.Duration
		Waits []time.Duration
		Born  time.Time
		Days  []time.Time
	}
	old := time.Date(1890, 1, 2, 3, 4, 5, 0, time.FixedZone("LMT", 3208))
	want := []times{{}, {90 * time.Second, []time.Duration{time.Hour}, old, []time.Time{old}}}
	got, err := roundTrip(want...)
	try.Must(t, err)
	try.Equal(t, cmp.Diff(want, got), "")
}

func TestANumberWithAStringMethodIsReadFromItsNumber(t *testing.T) {
	type season struct{ Starts time.Month }
	got, err := structs.Collect[season]([]*entry.Entry{try.Entry("starts", "3")})
	try.Must(t, err)
	try.Equal(t, got[0].Starts, time.March)
	_, err = roundTrip(got...)
	try.Fails(t, err, "March", "UnmarshalText")
}
