package group_test

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/loopline/loopline/assemblyline/internal/group"
	"github.com/loopline/loopline/assemblyline/internal/program"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
)

func TestGroupsAreTheSameInMemoryAndOnDisk(t *testing.T) {
	price, _ := entry.Decimal("1.10")
	values := rapid.SampledFrom([]entry.Value{
		{}, entry.JSONNull(), entry.Text(""), entry.Text("é"), entry.Text(strings.Repeat("long", 3000)), entry.Int(-300), price, entry.Bool(true), entry.Array(entry.Value{}, entry.Int(1)),
	})
	rapid.Check(t, func(t *rapid.T) {
		var records []connector.Record
		var keys []string
		want := map[string][]entry.Value{}
		for line := range rapid.IntRange(0, 60).Draw(t, "records") {
			a, b := rapid.SampledFrom([]string{"", "x", "xy"}).Draw(t, "a"), rapid.SampledFrom([]string{"", "y", "z"}).Draw(t, "b")
			e := entry.New().SetString("a", a).SetString("b", b).Set(rapid.SampledFrom([]string{"v", "w"}).Draw(t, "name"), values.Draw(t, "value"))
			records = append(records, connector.Record{Entry: e, Place: connector.Place{Source: "page " + b, Line: line + 1}})
			if want[a+","+b] == nil {
				keys = append(keys, a+","+b)
			}
			want[a+","+b] = append(want[a+","+b], entry.Nested(e))
		}
		groups := group.New(group.Of(records), group.Options{
			Group: &program.Group{By: []string{"a", "b"}, Into: "rows"}, KeepsRows: true, Memory: rapid.SampledFrom([]int{0, 1, 700}).Draw(t, "memory"),
			Map: func(_ context.Context, record connector.Record) (*entry.Entry, error) {
				return record.Entry.Clone(), nil
			},
		})
		defer groups.Close()
		given := 0
		for _, key := range keys {
			got, err := groups.Next(t.Context())
			if err != nil || got.Entry.String("a")+","+got.Entry.String("b") != key || got.Entry.Get("rows").String() != entry.Array(want[key]...).String() {
				t.Fatalf("got %v, %v for the group %q", entry.Nested(got.Entry), err, key)
			}
			if given += len(want[key]); groups.Fraction() != float64(given)/float64(len(records)) {
				t.Fatalf("the fraction is %v after %d of %d records", groups.Fraction(), given, len(records))
			}
			rows := groups.Rows(got)
			if len(rows) != len(want[key]) || rows[0].Place != got.Place {
				t.Fatalf("got the rows %v for the group %q at %s", rows, key, got.Place)
			}
			for _, row := range rows {
				if !slices.ContainsFunc(records, func(r connector.Record) bool { return r.Place == row.Place && r.Entry.Equal(row.Entry) }) {
					t.Fatalf("no record is %v", row)
				}
			}
		}
		if _, err := groups.Next(t.Context()); !errors.Is(err, io.EOF) {
			t.Fatalf("got %v after the last group", err)
		}
	})
}
