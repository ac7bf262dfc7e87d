package mapping

import (
	"context"
	"fmt"
	"slices"

	"github.com/loopline/loopline/assemblyline/internal/diff"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/hooks"
)

// evalPartial evaluates the item on an entry that names only what changes. An item that reads none of that sets nothing,
// since its null would clear the target's values.
func (item *Item) evalPartial(ctx context.Context, scope *hooks.Scope, root hooks.Root, set func(string, entry.Value)) error {
	source, names := scope.Entry(root), item.From.Usage.Names(root)
	if mentions(source, names) {
		value, err := item.Eval(ctx, scope)
		if err != nil {
			return err
		}
		set(item.To, value)
	}
	for _, name := range names {
		from, to := diff.ChangeNames(name), diff.ChangeNames(item.To)
		for i := range from {
			values, there := source.Lookup(from[i])
			switch {
			case !there:
			case item.From.Reference != nil && item.Convert == nil && len(from) == len(to):
				set(to[i], values.Clone())
			case len(from) > 1:
				return item.cannotPassOn(from[i])
			}
		}
	}
	return nil
}

// supplyPartial is evalPartial for a supplied item, which can pass on no added or deleted values.
func (item *Item) supplyPartial(ctx context.Context, scope *hooks.Scope, index int, supply Supplier, set func(string, entry.Value)) error {
	names := item.From.Usage.Names(hooks.RootWork)
	for _, name := range names {
		changes := diff.ChangeNames(name)
		for _, change := range changes {
			if _, there := scope.Work.Lookup(change); there && len(changes) > 1 {
				if applies, err := item.Applies(ctx, scope); !applies {
					return err
				}
				return item.cannotPassOn(change)
			}
		}
	}
	if !mentions(scope.Work, names) {
		return nil
	}
	return item.supply(ctx, scope, index, supply, set)
}

// mentions reports whether a change record has any of the attributes that an item reads, or the item needs none.
func mentions(source *entry.Entry, names []string) bool {
	return len(names) == 0 || slices.ContainsFunc(names, func(name string) bool {
		_, there := source.Lookup(name)
		return there || name == All
	})
}

func (item *Item) cannotPassOn(change string) error {
	return fmt.Errorf("%s: the change record gives only %s, which just a plain copy of the attribute can pass on", item.To, change)
}
