package connector_test

import (
	"fmt"
	"io"
	"os"
	"testing"
	"time"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/connector/internal/try"
	"github.com/loopline/loopline/entry"
)

func ExampleLink_Matches() {
	adults := connector.Link{{{Attribute: "age", Operator: connector.GreaterOrEqual, Values: entry.Int(18)}}}
	fmt.Println(adults, adults.Matches(entry.New().Set("age", entry.Text("9"))))
	// Output: age greaterOrEqual 18 false
}

func ExampleMode() {
	modes := connector.Iterate | connector.Lookup
	fmt.Println(modes, modes.Has(connector.Add))
	// Output: iterate, lookup false
}

func TestCriteria(t *testing.T) {
	text, noon := entry.Text, time.Date(2020, 1, 1, 12, 0, 0, 0, time.UTC)
	both := entry.List(text("a"), text("b"))
	for _, c := range []struct {
		held     entry.Value
		operator connector.Operator
		values   entry.Value
		want     bool
	}{
		{entry.Int(7), connector.Equals, text("7"), true},
		{text("007"), connector.Equals, entry.Int(7), false},
		{both, connector.Equals, text("b"), true},
		{text("b"), connector.NotEquals, both, false},
		{entry.Value{}, connector.NotEquals, text("a"), true},
		{text("9"), connector.Less, text("10"), true},
		{text("9007199254740993"), connector.Greater, entry.Int(9007199254740992), true},
		{text("n/a"), connector.Greater, entry.Int(18), false},
		{text(""), connector.LessOrEqual, text("a"), false},
		{entry.Time(noon.In(time.FixedZone("", 3600))), connector.LessOrEqual, entry.Time(noon), true},
		{text("abc"), connector.Contains, text("*"), false},
		{text("abc"), connector.StartsWith, both, true},
		{text("abc"), connector.EndsWith, both, false},
	} {
		link := connector.Link{{{Attribute: "X", Operator: c.operator, Values: c.values}}}
		if got := link.Matches(entry.New().Set("x", c.held)); got != c.want {
			t.Errorf("%s on %s is %v", link, c.held, got)
		}
	}
}

func TestPlace(t *testing.T) {
	try.Equal(t, fmt.Sprint([]connector.Place{{Source: "a.csv", Line: 2}, {Line: 2}, {Source: "uid=al"}}), "[a.csv:2 line 2 uid=al]")
}

func TestShareRefusesAnotherKindWithoutShowingTheKey(t *testing.T) {
	env := try.Host(t).Env(connector.Iterate)
	_, err := connector.Share(env, "sql secret", func() (io.ReadCloser, error) { return io.NopCloser(nil), nil })
	try.Must(t, err)
	_, err = connector.Share(env, "sql secret", func() (*os.File, error) { return nil, nil })
	try.Fails(t, err, `starts with "sql"`)
}
