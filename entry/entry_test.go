package entry_test

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/loopline/loopline/entry"
)

func Example() {
	e := entry.New().SetString("uid", "test1").Set("mail", entry.Texts("a@example.com"))
	e.Append("MAIL", entry.Text("b@example.com"))
	fmt.Println(e.String("Mail"), e.Get("mail").Len())
	fmt.Println(entry.Nested(e))
	// Output:
	// a@example.com 2
	// {"uid":"test1","mail":["a@example.com","b@example.com"]}
}

func TestEntriesOfOneLayoutActAsSeparateMaps(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var names []string
		for i := range rapid.SampledFrom([]int{0, 2, 47, 60}).Draw(t, "width") {
			names = append(names, fmt.Sprint("c", i))
		}
		layout := entry.NewLayout(names...)
		entries, models := []*entry.Entry{layout.New(nil), layout.New(nil)}, []map[string]string{{}, {}}
		for step := range 60 {
			i, name := rapid.IntRange(0, 1).Draw(t, "entry"), rapid.StringMatching(`[cCéÉ][0-4]`).Draw(t, "name")
			switch rapid.IntRange(0, 5).Draw(t, "action") {
			case 0:
				entries[i].Remove(name)
				delete(models[i], strings.ToLower(name))
			case 1:
				entries[i].Clone().Set(name, entry.Text("only in the clone"))
			default:
				entries[i].Set(name, entry.Int(int64(step)))
				models[i][strings.ToLower(name)] = fmt.Sprint(step)
			}
			for j, e := range entries {
				if got, want := e.String(strings.ToUpper(name)), models[j][strings.ToLower(name)]; got != want {
					t.Fatalf("entry %d has %s = %q, want %q", j, name, got, want)
				}
			}
		}
		if !slices.Equal(layout.Names(), names) {
			t.Fatalf("the layout changed to %v", layout.Names())
		}
	})
}

func TestLayoutGrowsFromManyGoroutines(t *testing.T) {
	layout := entry.NewLayout("id")
	var group sync.WaitGroup
	for g := range 8 {
		group.Go(func() {
			for i := range 500 {
				want := []string{"id", fmt.Sprint("a", g), fmt.Sprint("b", i)}
				if got := layout.New(nil).Set(want[1], entry.Int(1)).Set(want[2], entry.Int(2)).Names(); !slices.Equal(got, want) {
					t.Errorf("got %v, want %v", got, want)
				}
			}
		})
	}
	group.Wait()
}

func TestNullIsNotRemoved(t *testing.T) {
	e := entry.New().Set("Null", entry.Value{}).Set("gone", entry.Int(1)).Set("list", entry.List(entry.Value{}, entry.Int(1)))
	e.Remove("GONE")
	if _, ok := e.Lookup("gone"); ok || !slices.Equal(e.Names(), []string{"Null", "list"}) || e.Get("list").Len() != 1 {
		t.Errorf("got %v with the names %v", entry.Nested(e), e.Names())
	}
	if !e.Equal(entry.New().Set("LIST", entry.Int(1))) || e.Equal(nil) || (*entry.Entry)(nil).Equal(e) {
		t.Error("Equal must compare values, and only values")
	}
}

func TestCloneIsDeep(t *testing.T) {
	inner := entry.New().Set("city", entry.Text("Rome"))
	clone := entry.New().Set("addresses", entry.List(entry.Nested(inner))).Clone()
	inner.Set("city", entry.Text("Oslo"))
	if got := clone.Get("addresses").At(0).Entry().String("city"); got != "Rome" {
		t.Errorf("the clone has %s", got)
	}
}

func TestDecimal(t *testing.T) {
	for text, valid := range map[string]bool{
		"1.10": true, "-0.5e-3": true, "0": true, "2E+10": true,
		"": false, "01": false, "1.": false, ".5": false, "+1": false, "1e": false, "1,5": false, "--1": false,
	} {
		if v, err := entry.Decimal(text); (err == nil) != valid || valid && v.String() != text {
			t.Errorf("%q: got %v, %v", text, v, err)
		}
	}
}

func TestJSON(t *testing.T) {
	when := time.Date(2021, 3, 25, 23, 30, 0, 0, time.FixedZone("", -5*3600))
	got := entry.List(entry.Value{}, entry.Int(math.MaxInt64), entry.Float(1e21), entry.Float(math.NaN()), entry.Bool(true),
		entry.Time(when), entry.Date(when), entry.Bytes([]byte{0, 255}), entry.Text("\x01\xff")).String()
	if want := `[null,9223372036854775807,1e+21,"NaN",true,"2021-03-25T23:30:00-05:00","2021-03-25","AP8=","\u0001` + "\ufffd" + `"]`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.String().Draw(t, "text")
		var back string
		if err := json.Unmarshal(entry.Text(text).AppendJSON(nil), &back); err != nil || back != text {
			t.Fatalf("got %q, %v", back, err)
		}
	})
}

func TestArrayKeepsItsShape(t *testing.T) {
	months := entry.Array(entry.Int(10), entry.Value{}, entry.Nested(entry.New().Set("gone", entry.JSONNull()).Set("unset", entry.Value{})))
	copied := entry.New().Set("months", months).Clone().Get("months")
	if got, want := copied.String(), `[10,null,{"gone":null}]`; got != want || !copied.IsArray() {
		t.Errorf("got %s, an array: %v; want the array %s", got, copied.IsArray(), want)
	}
	if entry.Texts("a").IsArray() || !entry.JSONNull().Equal(entry.Value{}) {
		t.Error("several values are no array, and all nulls are equal")
	}
}
