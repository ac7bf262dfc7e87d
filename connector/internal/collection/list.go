package collection

import (
	"context"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
)

// list is the items of one source, with indexes that are built when they are first needed.
type list struct {
	source   Source
	notWhole string
	err      error
	used     time.Time

	// items keeps the place of one that has gone, without its entry.
	items []Item
	byID  map[string]int
	// indexes has the positions of each key, by attribute. One may list an item that no longer has the key.
	indexes map[string]map[string][]int
}

func (l *list) put(item Item) {
	at, known := l.byID[item.ID]
	if !known {
		at = len(l.items)
		l.items = append(l.items, Item{})
		l.byID[item.ID] = at
	}
	l.items[at] = item
	for attribute := range l.indexes {
		l.index(attribute, at)
	}
}

func (l *list) index(attribute string, at int) {
	if l.items[at].Entry == nil {
		return
	}
	byKey := l.indexes[attribute]
	for _, key := range keys(l.source, attribute, l.source.Values(l.items[at].Entry, attribute)) {
		if places := byKey[key]; len(places) == 0 || places[len(places)-1] != at {
			byKey[key] = append(places, at)
		}
	}
}

func keys(source Source, attribute string, values entry.Value) (keys []string) {
	for value := range values.Values() {
		if key, ok := source.Key(attribute, value); ok {
			keys = append(keys, key)
		}
	}
	return keys
}

func (l *list) find(link connector.Link) (found []Item) {
	var candidates []int
	for _, group := range link {
		candidates = append(candidates, l.candidates(group)...)
	}
	slices.Sort(candidates)
	for _, at := range slices.Compact(candidates) {
		if item := l.items[at]; item.Entry != nil && Matches(l.source, link, item.Entry) {
			found = append(found, item)
		}
	}
	return found
}

// candidates returns the fewest positions that any equality of the group leaves.
func (l *list) candidates(group []connector.Criterion) (fewest []int) {
	indexed := false
	for _, criterion := range group {
		if criterion.Operator != connector.Equals {
			continue
		}
		var listed []int
		for _, key := range keys(l.source, criterion.Attribute, criterion.Values) {
			if places := l.indexOf(criterion.Attribute)[key]; listed == nil {
				listed = slices.Clip(places)
			} else {
				listed = append(listed, places...)
			}
		}
		if !indexed || len(listed) < len(fewest) {
			fewest, indexed = listed, true
		}
	}
	for at := 0; !indexed && at < len(l.items); at++ {
		fewest = append(fewest, at)
	}
	return fewest
}

func (l *list) indexOf(attribute string) map[string][]int {
	if l.indexes[attribute] == nil {
		if l.indexes == nil {
			l.indexes = map[string]map[string][]int{}
		}
		l.indexes[attribute] = map[string][]int{}
		for at := range l.items {
			l.index(attribute, at)
		}
	}
	return l.indexes[attribute]
}

// Matches evaluates a link on an item's entry, with equality as the source has it.
func Matches(source Source, link connector.Link, e *entry.Entry) bool {
	fails := func(c connector.Criterion) bool {
		values := source.Values(e, c.Attribute)
		held, wanted := keys(source, c.Attribute, values), keys(source, c.Attribute, c.Values)
		relate := map[connector.Operator]func(a, b string) bool{
			connector.Contains: strings.Contains, connector.StartsWith: strings.HasPrefix, connector.EndsWith: strings.HasSuffix,
		}[c.Operator]
		switch {
		case c.Operator == connector.Equals || c.Operator == connector.NotEquals:
			equal := slices.ContainsFunc(held, func(key string) bool { return slices.Contains(wanted, key) })
			return equal != (c.Operator == connector.Equals)
		case relate != nil:
			return !slices.ContainsFunc(held, func(key string) bool {
				return slices.ContainsFunc(wanted, func(part string) bool { return relate(key, part) })
			})
		default:
			return !connector.Link{{c}}.Matches(entry.New().Set(c.Attribute, values))
		}
	}
	return slices.ContainsFunc(link, func(group []connector.Criterion) bool { return !slices.ContainsFunc(group, fails) })
}

// Iterator gives items as records.
type Iterator struct {
	Items  []Item
	Record func(Item) connector.Record
}

// Next returns the next one.
func (it *Iterator) Next(ctx context.Context) (connector.Record, error) {
	if err := ctx.Err(); err != nil {
		return connector.Record{}, err
	}
	if len(it.Items) == 0 {
		return connector.Record{}, io.EOF
	}
	next := it.Items[0]
	it.Items = it.Items[1:]
	return it.Record(next), nil
}

// Close does nothing.
func (*Iterator) Close() error { return nil }
