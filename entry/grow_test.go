package entry_test

import (
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"github.com/loopline/loopline/entry"
)

func textsOf(values []entry.Value) (texts []string) {
	for _, value := range values {
		texts = append(texts, value.String())
	}
	return texts
}

func TestListsThatShareABufferNeverChange(t *testing.T) {
	rules := []func(string) string{strings.ToLower, strings.Clone}
	some := rapid.SliceOfN(rapid.StringMatching("[a-fA-F][0-9]"), 0, 12)
	rapid.Check(t, func(t *rapid.T) {
		lists, models := []entry.Value{{}}, [][]string{nil}
		for range 40 {
			from := max(0, len(lists)-rapid.IntRange(1, 3).Draw(t, "back"))
			more := some.Draw(t, "more")
			lists = append(lists, lists[from].Append(append(slices.Collect(entry.Texts(more...).Values()), entry.Value{})...))
			models = append(models, slices.Concat(models[from], more))

			at, rule, asked := rapid.IntRange(0, len(lists)-1).Draw(t, "at"), rapid.IntRange(0, 1).Draw(t, "rule"), some.Draw(t, "asked")
			var want []string
			for _, text := range asked {
				if !slices.ContainsFunc(slices.Concat(models[at], want), func(had string) bool { return rules[rule](had) == rules[rule](text) }) {
					want = append(want, text)
				}
			}
			got := textsOf(lists[at].Lacking(entry.Texts(asked...), rule, func(v entry.Value) string { return rules[rule](v.String()) }))
			if !slices.Equal(got, want) {
				t.Fatalf("%v lacks %v of %v, want %v", lists[at], got, asked, want)
			}
		}
		for i, list := range lists {
			if got := textsOf(slices.Collect(list.Values())); !slices.Equal(got, models[i]) {
				t.Fatalf("list %d is %v, want %v", i, got, models[i])
			}
		}
	})
}

func TestGatheringKeysEachValueAFewTimes(t *testing.T) {
	const count = 5000
	var list entry.Value
	keyed := 0
	for i := range count {
		list = list.Append(list.Lacking(entry.Int(int64(i)), nil, func(v entry.Value) string {
			keyed++
			return v.String()
		})...)
	}
	if list.Len() != count || keyed > 6*count {
		t.Errorf("%d values took %d keys", list.Len(), keyed)
	}
}

func TestClonesAppendOnTheirOwn(t *testing.T) {
	e := entry.New()
	for i := range 100 {
		e.Append("n", entry.Int(int64(i)))
	}
	var group sync.WaitGroup
	for i := range 8 {
		group.Go(func() {
			mine, inner := strconv.Itoa(i), entry.New()
			clone := e.Clone().Append("n", entry.Text(mine)).Append("n", entry.Nested(inner))
			before := clone.Clone()
			inner.SetString("changed", "yes")
			if got := before.Get("n"); got.Len() != 102 || got.At(100).String() != mine || got.At(101).String() != "{}" {
				t.Errorf("clone %s has %v", mine, got)
			}
		})
	}
	group.Wait()
}
