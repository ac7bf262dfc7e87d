// Package gather works out what a group must gain and lose to hold just the values that a run gave it, and what the guard makes
// of that. It reads and writes no target.
package gather

import (
	"slices"

	"github.com/loopline/loopline/entry"
)

// Key returns the same text for values that the target takes as equal. That may be slow, so it is asked only about values that
// are not spelt alike.
type Key func(entry.Value) string

// Values are those that a run has given one attribute of one group. The zero Values has none.
type Values struct {
	list []entry.Value
	// given is false for a value that is only spared.
	given map[string]bool
}

// Give adds values that the group must hold.
func (v *Values) Give(values entry.Value) { v.put(values, true) }

// Spare adds values that the group keeps if it has them.
func (v *Values) Spare(values entry.Value) { v.put(values, false) }

// Spared returns the values that were spared and not given.
func (v *Values) Spared() (spared []entry.Value) {
	for _, value := range v.list {
		if !v.given[value.String()] {
			spared = append(spared, value)
		}
	}
	return spared
}

func (v *Values) put(values entry.Value, given bool) {
	for value := range values.Values() {
		if value.IsEmpty() {
			continue
		}
		if v.given == nil {
			v.given = map[string]bool{}
		}
		text := value.String()
		was, known := v.given[text]
		if !known {
			v.list = append(v.list, value)
		}
		v.given[text] = was || given
	}
}

// Join takes over the values that came to the same group by another link.
func (v *Values) Join(other *Values) {
	if len(v.list) == 0 {
		*v = *other
		return
	}
	for _, value := range other.list {
		v.put(value, other.given[value.String()])
	}
}

// Difference is how a group's values compare with those that it was given.
type Difference struct {
	Staying, Joining, Leaving []entry.Value
	// standIns are the default's values, as far as the group holds them.
	standIns []entry.Value
}

// Compare returns the difference. The default is no value of the group's own.
func (v *Values) Compare(held, standIn entry.Value, key Key) (d Difference) {
	spelt := make(map[string]bool, held.Len())
	d.Staying = make([]entry.Value, 0, held.Len())
	var others []entry.Value
	for value := range held.Values() {
		text := value.String()
		if _, known := v.given[text]; known {
			spelt[text], d.Staying = true, append(d.Staying, value)
		} else {
			others = append(others, value)
		}
	}
	var unheld []entry.Value
	for i := 0; len(spelt) < len(v.list) && i < len(v.list); i++ {
		if !spelt[v.list[i].String()] {
			unheld = append(unheld, v.list[i])
		}
	}
	wanted, defaults := keysOf(unheld, key), keysOf(slices.Collect(standIn.Values()), key)
	for _, value := range others {
		switch k := key(value); {
		case wanted[k]:
			d.Staying = append(d.Staying, value)
		case defaults[k]:
			d.standIns = append(d.standIns, value)
		default:
			d.Leaving = append(d.Leaving, value)
		}
	}
	if len(unheld) == 0 {
		return d
	}
	has := keysOf(d.Staying, key)
	for _, value := range unheld {
		if k := key(value); v.given[value.String()] && !has[k] {
			has[k], d.Joining = true, append(d.Joining, value)
		}
	}
	return d
}

func keysOf(values []entry.Value, key Key) map[string]bool {
	keys := make(map[string]bool, len(values))
	for _, value := range values {
		keys[key(value)] = true
	}
	return keys
}

// Wanted returns all that the group is to hold, and whether that is a change. Without removes, the leaving values stay.
func (d Difference) Wanted(standIn entry.Value, removes bool) (values []entry.Value, changes bool) {
	if len(d.Staying) > 0 && len(d.Joining)+len(d.Leaving)+len(d.standIns) == 0 {
		return d.Staying, false
	}
	values = slices.Concat(d.Staying, d.Joining)
	if !removes {
		values = append(values, d.Leaving...)
	}
	changes = len(d.Joining) > 0 || removes && len(d.Leaving) > 0
	if len(values) == 0 {
		return slices.Collect(standIn.Values()), changes || removes && len(d.standIns) < standIn.Len()
	}
	return values, changes || len(d.standIns) > 0
}

// Count is what the guard is told of all the groups of one item.
type Count struct {
	// Before is the number of different values that the groups held, and Lost those of them that none will hold. Both are zero
	// if no value leaves a group.
	Before int
	Lost   []entry.Value
}

// Tally counts over the differences of the groups that were there before the run, and of the new ones. A value that is among
// former is not lost, as it goes on under a new name.
func Tally(old, added []Difference, former []entry.Value, key Key) (count Count) {
	if !slices.ContainsFunc(old, func(d Difference) bool { return len(d.Leaving) > 0 }) {
		return count
	}
	before := map[string]struct{}{}
	var leaving []entry.Value
	for _, d := range old {
		for _, value := range d.Staying {
			before[value.String()] = struct{}{}
		}
		for _, value := range d.Leaving {
			before[value.String()], leaving = struct{}{}, append(leaving, value)
		}
	}
	count.Before = len(before)
	kept := keysOf(former, key)
	for _, d := range slices.Concat(old, added) {
		for _, value := range slices.Concat(d.Staying, d.Joining) {
			kept[key(value)] = true
		}
	}
	for _, value := range leaving {
		if k := key(value); !kept[k] {
			kept[k], count.Lost = true, append(count.Lost, value)
		}
	}
	return count
}
