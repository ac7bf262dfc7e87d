package diff

import (
	"context"
	"strings"

	"github.com/loopline/loopline/entry"
)

// A change record, as LDIF has them, names values to add or remove instead of an attribute's final values, and an
// entry's new name beside its old one.
const (
	addSuffix    = ";x-add"
	deleteSuffix = ";x-delete"
	newName      = "$newdn"
	name         = "$dn"
)

// Attribute returns the attribute that a name in a map stands for.
func Attribute(target string) string {
	if target == newName {
		return name
	}
	return strings.TrimSuffix(strings.TrimSuffix(target, addSuffix), deleteSuffix)
}

// ChangeNames returns the other names under which a change record may speak of an attribute.
func ChangeNames(attribute string) []string {
	if attribute == name {
		return []string{newName}
	}
	return []string{attribute + deleteSuffix, attribute + addSuffix}
}

// Renames reports whether an entry is a change record with a new name.
func Renames(e *entry.Entry) bool { return e.Partial && !e.Get(newName).IsEmpty() }

// TakeNewName gives a change record the name that it renames to, until restore is called.
func TakeNewName(e *entry.Entry) (restore func()) {
	old := e.Get(name)
	e.Set(name, e.Get(newName))
	return func() { e.Set(name, old) }
}

// TakeAdded makes the values that a change record adds stand for their whole attribute, as they do in a new entry, until
// restore is called.
func TakeAdded(e *entry.Entry) (restore func()) {
	var taken []string
	for target := range e.All() {
		if attribute, adds := strings.CutSuffix(target, addSuffix); adds {
			if _, there := e.Lookup(attribute); !there {
				taken = append(taken, attribute)
			}
		}
	}
	for _, attribute := range taken {
		e.Set(attribute, e.Get(attribute+addSuffix).Clone())
	}
	return func() {
		for _, attribute := range taken {
			e.Remove(attribute)
		}
	}
}

func hasPartial(e *entry.Entry) bool {
	for target := range e.All() {
		if len(Attribute(target)) != len(target) {
			return true
		}
	}
	return false
}

// resolvePartial returns wanted with final values in place of its partial changes.
func (r Rules) resolvePartial(ctx context.Context, current, wanted *entry.Entry) (*entry.Entry, error) {
	if !hasPartial(wanted) {
		return wanted, nil
	}
	final := wanted.Clone()
	for target, values := range wanted.All() {
		attribute := Attribute(target)
		if attribute == target {
			continue
		}
		final.Remove(target)
		if values.IsEmpty() {
			continue
		}
		rule, err := r.named(ctx, attribute)
		if err == nil {
			values, err = hold(rule.Rule, attribute, values)
		}
		if err != nil {
			return nil, err
		}
		base, there := final.Lookup(attribute)
		if !there {
			base = current.Get(attribute)
		}
		switch {
		case strings.HasSuffix(target, addSuffix):
			values = base.Append(without(rule, values, base)...)
		case strings.HasSuffix(target, deleteSuffix):
			values = entry.List(without(rule, base, values)...)
		}
		final.Set(attribute, values)
	}
	return final, nil
}

// foldPartial replaces, in place, the partial changes of an entry that the target does not have yet with final values.
func foldPartial(e *entry.Entry) {
	if hasPartial(e) {
		// Without a Comparer nothing can fail.
		final, _ := Rules{}.resolvePartial(context.Background(), nil, e)
		*e = *final
	}
}
