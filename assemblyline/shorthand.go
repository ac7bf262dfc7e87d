package assemblyline

import (
	"context"
	"slices"

	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/hooks"
	"github.com/loopline/loopline/internal/scripting"
)

// When returns a condition on work. The function may be called again for the same entry, and from several goroutines, so it must
// depend on nothing else, change nothing and not keep the entry.
func When(holds func(work *entry.Entry) bool) hooks.Expr {
	if holds == nil {
		return nil
	}
	return &condition{holds}
}

type condition struct{ holds func(*entry.Entry) bool }

func (c *condition) Eval(_ context.Context, s *hooks.Scope) (entry.Value, error) {
	return entry.Bool(c.holds(s.Work)), nil
}

func (*condition) Analysis() scripting.Analysis {
	return scripting.Analysis{Whole: []hooks.Root{hooks.RootWork}, Pure: true, ReadOnly: true, Simple: true}
}

// ExitBranch returns the step that leaves the loop or the branch of that name, as [hooks.ExitBranch] does.
func ExitBranch(name string) Step { return &Script{Hook: hooks.ExitBranch(name)} }

// And returns the link in which, besides, the target's attribute equals work's attribute from.
func (l Link) And(attribute, from string) Link {
	criterion := Criterion{Attribute: attribute, Value: hooks.Work(from)}
	if len(l) == 0 {
		return Link{{criterion}}
	}
	narrowed := make(Link, len(l))
	for i, group := range l {
		narrowed[i] = append(slices.Clip(group), criterion)
	}
	return narrowed
}

// Param returns the Params that give a connector's setting the value of work's attribute from.
func Param(setting, from string) Map { return Map{{To: setting, From: hooks.Work(from)}} }

// Field is [Copy] for an attribute that keeps its name.
func Field(name string) Item { return Copy(name, name) }

// Int returns the item with As set to "int".
func (item Item) Int() Item { return item.as("int") }

// Decimal returns the item with As set to "decimal".
func (item Item) Decimal() Item { return item.as("decimal") }

// Date returns the item with As set to "date".
func (item Item) Date() Item { return item.as("date") }

func (item Item) as(kind string) Item {
	item.As = kind
	return item
}

// Text returns the item with a Convert that passes each value, as text, through change. It follows any Convert that the item has,
// and also its As, in whichever order the methods are called.
func (item Item) Text(change func(string) string) Item {
	first := item.Convert
	item.Convert = func(value entry.Value) (_ entry.Value, err error) {
		if first != nil {
			if value, err = first(value); err != nil || value.IsNull() {
				return value, err
			}
		}
		return entry.Text(change(value.String())), nil
	}
	return item
}
