// Package validate checks an entry's values against rules, and changes nothing.
package validate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/loopline/loopline/assemblyline/internal/mapping"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/hooks"
)

// Rule is what must hold for one attribute.
type Rule struct {
	// Item reads the attribute, and converts it if the rule has as. Min, Max and OneOf have been converted by it.
	Item             *mapping.Item
	Required, Unique bool
	Matches          *Pattern
	Min, Max         entry.Value
	OneOf            []entry.Value
}

// broken is the rules that an entry breaks.
type broken []error

func (b broken) Error() string   { return strings.ReplaceAll(errors.Join(b...).Error(), "\n", "; ") }
func (b broken) Unwrap() []error { return b }

// Repeats is told each value that must be unique, and returns the place of an earlier entry which had it.
type Repeats func(rule int, value string) (first string, repeated bool)

// Check returns one error for all the rules that work breaks.
func Check(ctx context.Context, rules []Rule, scope *hooks.Scope, repeats Repeats) error {
	var all broken
	for i := range rules {
		all = append(all, rules[i].check(ctx, scope, i, repeats)...)
	}
	if all == nil {
		return nil
	}
	return all
}

func (r *Rule) check(ctx context.Context, scope *hooks.Scope, number int, repeats Repeats) (found broken) {
	name := r.Item.To
	given, there := scope.Work.Lookup(name)
	switch {
	case !there && scope.Work.Partial:
		return nil
	case r.Required && isBlank(given):
		return broken{errors.New(name + ": it is required, and has no value")}
	}
	for at := range given.Len() {
		if text := given.At(at); r.Matches != nil && !text.IsEmpty() && !r.Matches.Matches(text.String()) {
			found = append(found, fmt.Errorf("%s: %s does not match %s", name, show(text), r.Matches))
		}
	}
	if r.Item.Convert != nil || !there {
		var err error
		if given, err = r.Item.Eval(ctx, scope); err != nil {
			return append(found, err)
		}
	}
	for at := range given.Len() {
		value := given.At(at)
		if value.IsEmpty() {
			continue
		}
		if why := r.refuses(value); why != "" {
			found = append(found, fmt.Errorf("%s: %s %s", name, show(value), why))
		}
		if !r.Unique {
			continue
		}
		if first, repeated := repeats(number, identity(value)); repeated {
			found = append(found, fmt.Errorf("%s: %s is not unique, as it came first at %s", name, show(value), first))
		}
	}
	return found
}

func isBlank(value entry.Value) bool {
	return value.IsEmpty() || value.Kind() == entry.KindText && strings.TrimSpace(value.String()) == ""
}

func show(value entry.Value) string {
	const longest = 80
	text := []rune(value.String())
	if len(text) > longest {
		text = append(text[:longest], '…')
	}
	return strconv.Quote(string(text))
}

func (r *Rule) refuses(value entry.Value) (why string) {
	equals := func(other entry.Value) bool { return identity(other) == identity(value) }
	switch {
	case !r.Min.IsNull() && Compare(value, r.Min) < 0:
		return "is less than the least allowed, " + r.Min.String()
	case !r.Max.IsNull() && Compare(value, r.Max) > 0:
		return "is more than the most allowed, " + r.Max.String()
	case r.OneOf != nil && !slices.ContainsFunc(r.OneOf, equals):
		return "is none of " + entry.Array(r.OneOf...).String()
	default:
		return ""
	}
}

// identity is the same for two spellings of one number or instant.
func identity(value entry.Value) string {
	switch text := value.String(); {
	case value.Kind() == entry.KindTime:
		return entry.Time(value.Time().UTC()).String()
	case value.Kind() == entry.KindDecimal && strings.Contains(text, ".") && !strings.ContainsAny(text, "eE"):
		return strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
	default:
		return text
	}
}

// Compare orders two numbers or two times of one kind.
func Compare(a, b entry.Value) int {
	switch a.Kind() {
	case entry.KindInt:
		return cmp.Compare(a.Int(), b.Int())
	case entry.KindTime, entry.KindDate:
		return a.Time().Compare(b.Time())
	}
	// Floats tell all but the closest numbers apart, at a fraction of the cost. One that is out of range counts as infinite.
	x, _ := strconv.ParseFloat(a.String(), 64)
	y, _ := strconv.ParseFloat(b.String(), 64)
	if x != y {
		return cmp.Compare(x, y)
	}
	exactX, okX := new(big.Rat).SetString(a.String())
	exactY, okY := new(big.Rat).SetString(b.String())
	if !okX || !okY {
		return 0
	}
	return exactX.Cmp(exactY)
}
