package diff

import (
	"context"
	"slices"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
)

// GroupKeys returns each [Rules.LinkKey] that one group of a link asks for. A group that is not all equalities has none.
func (r Rules) GroupKeys(ctx context.Context, group []connector.Criterion) []string {
	if slices.ContainsFunc(group, func(c connector.Criterion) bool { return c.Operator != connector.Equals }) {
		return nil
	}
	if key, ok := r.LinkKey(ctx, connector.Link{group}); ok {
		return []string{key}
	}
	wanted, attributes := entry.New(), make([]string, len(group))
	for i, criterion := range group {
		wanted.Set(criterion.Attribute, criterion.Values)
		attributes[i] = criterion.Attribute
	}
	return r.EntryKeys(ctx, attributes, wanted)
}
