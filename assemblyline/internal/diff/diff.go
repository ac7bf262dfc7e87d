// Package diff works out what must change for a target's entry to have the values that a map gave.
package diff

import (
	"context"
	"slices"
	"strings"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
)

// Policy says what a modify does with an attribute.
type Policy string

// The policies, as line files spell them.
const (
	Force  Policy = "force"
	Keep   Policy = "keep"
	Merge  Policy = "merge"
	Create Policy = "create"
)

// Insist is [Force] for an item that is meant for a modify, so that it writes even an attribute which cannot be read back.
const Insist Policy = "insist"

// Overwrites reports whether the policy replaces the values that a target has.
func (p Policy) Overwrites() bool { return p == Force || p == Insist }

// Edits returns the changes that give current the values of wanted. Attributes that wanted lacks stay as they are.
func (r Rules) Edits(ctx context.Context, current, wanted *entry.Entry, policy func(name string) Policy) ([]connector.Edit, error) {
	if err := wanted.CheckNames(); err != nil {
		return nil, err
	}
	var edits []connector.Edit
	wanted, err := r.resolvePartial(ctx, current, wanted)
	if err != nil {
		return nil, err
	}
	for name, values := range wanted.All() {
		old := current.Get(name)
		// Equal entries may yet be different documents, as {"a": 1} and {"A": [1]} are.
		same := isPlainlySame(old, values)
		if same && old.Kind() != entry.KindNested && !old.IsArray() {
			continue
		}
		rule, err := r.named(ctx, name)
		if err != nil {
			return nil, err
		}
		how := policy(name)
		old = nullIfUnset(rule.Rule, old)
		// To a target that holds a set, an array is the same as several values.
		same = same || !rule.Ordered && values.Equal(old)
		if same && !rule.Whole || rule.WriteOnly && how != Insist || how == Keep && !old.IsEmpty() {
			continue
		}
		if values, err = hold(rule.Rule, name, values); err != nil {
			return nil, err
		}
		if rule.WriteOnly {
			if !values.IsEmpty() {
				edits = append(edits, connector.Edit{Name: name, New: values})
			}
			continue
		}
		values = nullIfUnset(rule.Rule, values)
		// A target that has no rules shows that it keeps arrays by giving one back.
		rule.Ordered = rule.Ordered && (r.Comparer != nil || old.IsArray())
		merge := how == Merge || rule.Additive
		if rule.Keeps != nil && !merge {
			values = withKept(rule, old, values, func(value entry.Value) bool { return rule.Keeps(current, wanted, value) })
		}
		if edit, differs := compare(rule, old, values, merge); differs {
			edit.Name = name
			edits = append(edits, edit)
		}
	}
	return edits, nil
}

func nullIfUnset(rule connector.Rule, values entry.Value) entry.Value {
	if rule.Unset != nil && values.Len() == 1 && rule.Unset(values.At(0)) {
		return entry.Value{}
	}
	return values
}

// isPlainlySame reports whether there is no need to ask the target.
func isPlainlySame(old, values entry.Value) bool {
	if old.IsArray() || values.IsArray() {
		return values.Equal(old) && old.IsArray() == values.IsArray()
	}
	return values.Equal(old) || values.IsNull() && old.IsNull() || values.Len() == 1 && values.At(0).Equal(old)
}

// withKept adds to values those of the old ones that the target holds on to.
func withKept(rule namedRule, old, values entry.Value, keeps func(entry.Value) bool) entry.Value {
	if rule.Whole || rule.Ordered && old.IsArray() {
		if isAbsent(values) && keeps(old) {
			return old
		}
		return values
	}
	kept := slices.DeleteFunc(without(rule, old, values), func(value entry.Value) bool { return !keeps(value) })
	if len(kept) == 0 {
		return values
	}
	return entry.List(append(slices.Collect(values.Values()), kept...)...)
}

func compare(rule namedRule, old, values entry.Value, merge bool) (connector.Edit, bool) {
	if rule.Whole && !merge && (values.IsArray() || values.Len() <= 1) {
		return compareWhole(rule, old, values)
	}
	if rule.Ordered && !merge && (values.IsArray() || values.IsNull() && old.IsArray()) {
		return compareInOrder(rule, old, values)
	}
	edit := connector.Edit{Old: old, New: values}
	if old.Len() == 1 && values.Len() == 1 && rule.Key(old.At(0)) == rule.Key(values.At(0)) {
		was, is := old.At(0).String(), values.At(0).String()
		return edit, !merge && was != is && (rule.KeepsSpelling || rule.KeepsCase && strings.EqualFold(was, is))
	}
	edit.Added = without(rule, values, old)
	if merge && len(edit.Added) == 0 {
		return edit, false
	}
	if merge && !old.IsEmpty() {
		edit.New = old.Append(edit.Added...)
	} else if !merge {
		edit.Removed = without(rule, old, values)
	}
	return edit, len(edit.Added)+len(edit.Removed) > 0
}

// compareWhole is compare for a document, in which an array of one is not that one value.
func compareWhole(rule namedRule, old, values entry.Value) (connector.Edit, bool) {
	if !values.IsArray() {
		values = values.At(0)
	}
	edit := connector.Edit{Old: old, New: values}
	if isAbsent(old) || isAbsent(values) {
		return edit, isAbsent(old) != isAbsent(values)
	}
	return edit, old.String() != values.String() && rule.Key(old) != rule.Key(values)
}

// compareInOrder is compare for an array, which differs also if its elements only change places.
func compareInOrder(rule namedRule, old, values entry.Value) (connector.Edit, bool) {
	same := old.IsArray() == values.IsArray() && old.Len() == values.Len()
	for i := 0; same && i < old.Len(); i++ {
		was, is := old.At(i), values.At(i)
		same = was.Equal(is) || was.Kind() != entry.KindNull && is.Kind() != entry.KindNull && rule.Key(was) == rule.Key(is)
	}
	if same {
		return connector.Edit{}, false
	}
	return connector.Edit{Old: old, New: values, Added: without(rule, values, old), Removed: without(rule, old, values)}, true
}

// without returns those of values that others lacks, each once. A null is no value.
func without(rule namedRule, values, others entry.Value) []entry.Value {
	return others.Lacking(values, rule.id, rule.Key)
}

// Between lists, exactly, the attributes in which two entries differ. Either may be nil.
func Between(before, after *entry.Entry) []connector.Edit {
	var edits []connector.Edit
	if _, values := after.Row(); before == nil {
		edits = slices.Grow(edits, len(values))
	}
	for name, values := range after.All() {
		if old := before.Get(name); !values.Equal(old) && (!isAbsent(values) || !isAbsent(old)) {
			edits = append(edits, connector.Edit{Name: name, Old: old, New: values})
		}
	}
	for name, old := range before.All() {
		if _, there := after.Lookup(name); !there && !old.IsNull() {
			edits = append(edits, connector.Edit{Name: name, Old: old})
		}
	}
	return edits
}
