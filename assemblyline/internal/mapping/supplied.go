package mapping

import (
	"context"
	"fmt"
	"slices"

	"github.com/loopline/loopline/assemblyline/internal/code"
	"github.com/loopline/loopline/assemblyline/internal/diff"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/hooks"
)

// Fresh makes an item give a value that nobody has had: the next number of a sequence, or else its result made unique.
type Fresh struct {
	Sequence string
	Start    int64
	// MaxLength is 0 for no limit.
	MaxLength int
}

// Ref makes an item give an attribute of the entries that a link finds.
type Ref struct {
	Link *Link
	// In is the connector to look in, and InStep the name of the step whose connector it is. With neither, it is the step's own.
	In     connector.Connector
	InStep string
	// Take is "" for the attribute that identifies an entry.
	Take         string
	SkipsMissing bool
}

// Gather makes an item give its values to a group, which holds them all after the run.
type Gather struct {
	// Default stands in for no values.
	Default    entry.Value
	MaxDeletes string
}

// IsSupplied reports whether the item needs more than the entry in hand, so that [Map.BuildWith] leaves it to a [Supplier].
func (item *Item) IsSupplied() bool {
	return item.Fresh != nil || item.Ref != nil || item.Gather != nil
}

// Has reports whether the map, which may be nil, has such an item.
func (m *Map) Has(match func(*Item) bool) bool {
	return m != nil && slices.ContainsFunc(m.Items, match)
}

// Supplier works out the values of the item at an index. With set false, the item is left out.
type Supplier func(ctx context.Context, index int) (value entry.Value, set bool, err error)

// BuildWith is [Map.Build] for a map that has supplied items.
func (m *Map) BuildWith(ctx context.Context, scope *hooks.Scope, modify bool, supply Supplier) error {
	partial, conn := modify && scope.Work.Partial, entry.New()
	if !m.Whole && !partial {
		conn, _ = m.layout.Blank()
	}
	scope.Conn, conn.Operation = conn, scope.Work.Operation
	var leftOut []string
	for i, item := range m.Items {
		isSet, onlyAdds := false, modify && item.Policy == diff.Create
		set := func(name string, value entry.Value) {
			conn.Set(name, value)
			isSet = true
		}
		var err error
		switch {
		case onlyAdds && item.Fresh == nil:
		case !item.IsSupplied():
			err = m.one(ctx, scope, i, partial, set)
		case partial && item.Fresh == nil:
			err = item.supplyPartial(ctx, scope, i, supply, set)
		default:
			err = item.supply(ctx, scope, i, supply, set)
		}
		if err != nil {
			return err
		}
		if onlyAdds || !isSet {
			leftOut = append(leftOut, item.To)
		}
	}
	for _, name := range leftOut {
		conn.Remove(name)
	}
	return nil
}

func (item *Item) supply(ctx context.Context, scope *hooks.Scope, index int, supply Supplier, set func(string, entry.Value)) error {
	if applies, err := item.Applies(ctx, scope); !applies {
		return err
	}
	value, isSet, err := supply(ctx, index)
	if isSet && err == nil {
		set(item.To, value)
	}
	return err
}

// Meaning spells out what makes the item a supplied one, and is empty for any other. The state holds a digest of it.
func (item *Item) Meaning() (meaning string) {
	if fresh := item.Fresh; fresh != nil {
		meaning = fmt.Sprintf("fresh %q %d %d", fresh.Sequence, fresh.Start, fresh.MaxLength)
	}
	if ref := item.Ref; ref != nil {
		meaning = fmt.Sprintf("ref %q %q %q %t", ref.Link.Meaning(), ref.InStep, ref.Take, ref.SkipsMissing)
	}
	return meaning
}

// Sought is what a ref looks for: a link for each result.
type Sought struct {
	Links []connector.Link
	// Array means that the results are an array, even if there is one or none.
	Array bool
}

// Seek evaluates the ref's link. A link with alternatives seeks one entry, and any other one for each of its values.
func (r *Ref) Seek(ctx context.Context, scope *hooks.Scope) (sought Sought, err error) {
	if len(r.Link.Groups) > 1 {
		link, _, err := r.Link.Eval(ctx, scope)
		if len(link) > 0 {
			sought.Links = []connector.Link{link}
		}
		return sought, err
	}
	sought.Links = []connector.Link{{nil}}
	for _, criterion := range r.Link.Groups[0] {
		values, err := criterion.From.Eval(ctx, scope)
		if err != nil {
			return sought, fmt.Errorf("%s: %w", criterion.Attribute, err)
		}
		var longer []connector.Link
		for value := range values.Values() {
			for i := 0; i < len(sought.Links) && !value.IsEmpty(); i++ {
				next := connector.Criterion{Attribute: criterion.Attribute, Operator: criterion.Operator, Values: value}
				longer = append(longer, connector.Link{append(slices.Clip(sought.Links[i][0]), next)})
			}
		}
		sought.Links, sought.Array = longer, sought.Array || values.IsArray()
	}
	return sought, nil
}

// Result returns the values that were found for it as one.
func (s Sought) Result(values []entry.Value) entry.Value {
	switch {
	case s.Array:
		return entry.Array(values...)
	case len(values) == 0:
		return entry.Value{}
	case len(values) == 1:
		return values[0]
	default:
		return entry.List(values...)
	}
}

// Usage covers the code of an item that sets one attribute.
func (item *Item) Usage() (usage code.Usage) {
	if item.When != nil {
		usage.Add(item.When.Usage)
	}
	usage.Add(item.From.Usage)
	return usage
}
