package diff_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/loopline/loopline/assemblyline/internal/diff"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
)

// caseless counts how often it is asked about a value.
type caseless struct{ asked int }

func (c *caseless) Rule(context.Context, string) (connector.Rule, error) {
	return connector.Rule{
		Key: func(v entry.Value) string {
			c.asked++
			return strings.ToLower(v.String())
		},
		Keeps: func(_, _ *entry.Entry, _ entry.Value) bool {
			c.asked++
			return false
		},
	}, nil
}

func TestAMergeLooksOnlyAtWhatIsNew(t *testing.T) {
	const members = 2000
	target, group := &caseless{}, entry.New()
	merge := func(rules diff.Rules, member string) (changed bool) {
		edits, err := rules.Edits(t.Context(), group, entry.New().SetString("member", member), func(string) diff.Policy { return diff.Merge })
		if err != nil {
			t.Fatal(err)
		}
		for _, edit := range edits {
			group.Set(edit.Name, edit.New)
		}
		return len(edits) > 0
	}
	for i := range members {
		merge(diff.Rules{Comparer: target}, fmt.Sprint("u", i))
	}
	if got := group.Get("member").Len(); got != members || target.asked > 6*members {
		t.Errorf("%d members took %d questions", got, target.asked)
	}
	if merge(diff.Rules{Comparer: target}, "U7") || !merge(diff.Rules{}, "U7") {
		t.Error("U7 should be u7 to the target that ignores case, and to no other")
	}
}
