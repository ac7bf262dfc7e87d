package hooks_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/hooks"
	"github.com/loopline/loopline/internal/scripting"
	"github.com/loopline/loopline/internal/scripting/rawvars"
)

func Example() {
	stopAtTrailer := hooks.Func(func(_ context.Context, s *hooks.Scope) error {
		if s.Work.String("id") == "END" {
			return hooks.ExitBranch("Rows")
		}
		return nil
	})
	err := stopAtTrailer.Run(context.Background(), &hooks.Scope{Work: entry.New().Set("id", entry.Text("END"))})
	fmt.Println(err, errors.Is(err, hooks.ExitBranch("Rows")))
	// Output: exitBranch("Rows") true
}

func TestReference(t *testing.T) {
	phones := func(values ...entry.Value) entry.Value {
		return entry.Nested(entry.New().Set("phone", entry.List(values...)))
	}
	s := &hooks.Scope{Work: entry.New().Set("site", entry.List(phones(entry.Int(1), entry.Int(2)), entry.Text("x"), phones(entry.Int(3))))}
	for _, c := range []struct {
		reference hooks.Reference
		want      string
	}{{hooks.Work("SITE", "phone"), "[1,2,3]"}, {hooks.Work("none", "phone"), ""}, {hooks.Conn("site"), ""}} {
		if got, err := c.reference.Eval(t.Context(), s); err != nil || got.String() != c.want {
			t.Errorf("%v = %v, %v; want %s", c.reference, got, err, c.want)
		}
	}
	if a := hooks.Work("site", "phone").Analysis(); !a.ReadOnly || !slices.Equal(a.Reads, []scripting.Attribute{{Root: hooks.RootWork, Name: "site"}}) {
		t.Errorf("got %+v", a)
	}
}

func TestLiteralIsFreshEachTime(t *testing.T) {
	literal := hooks.Literal(entry.Nested(entry.New()))
	first, _ := literal.Eval(t.Context(), nil)
	first.Entry().Set("a", entry.Int(1))
	if second, _ := literal.Eval(t.Context(), nil); second.String() != "{}" {
		t.Errorf("got %v", second)
	}
}

func TestInnermostItemWins(t *testing.T) {
	s := hooks.Scope{Loop: &hooks.Loop{Outer: &hooks.Loop{ItemName: "item", Item: entry.Int(1), Outer: &hooks.Loop{ItemName: "item", Item: entry.Int(2)}}}}
	item, _ := s.Item("item")
	if _, found := s.Item("page"); found || item.Int() != 1 {
		t.Errorf("got the item %v, and a page: %v", item, found)
	}
}

type counter struct{ n int64 }

func (c *counter) Value() entry.Value     { return entry.Int(c.n) }
func (c *counter) Copy() scripting.Object { return &counter{c.n} }

func TestVarsCloneSharesNothing(t *testing.T) {
	var vars hooks.Vars
	nested, object := entry.New(), &counter{1}
	vars.Set("a", entry.Nested(nested))
	rawvars.Of(&vars).Store("A", scripting.Variable{Object: object})
	clone := vars.Clone()
	nested.Set("x", entry.Int(1))
	object.n++
	vars.Delete("a")
	if got := fmt.Sprint(clone.Names(), clone.Get("a"), clone.Get("A"), vars.Names(), vars.Get("A")); got != "[A a] {} 1 [A] 2" {
		t.Errorf("got %s", got)
	}
}
