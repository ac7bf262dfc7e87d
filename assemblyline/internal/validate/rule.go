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
	Attribute *entry.Name
	// Item converts the attribute if the rule has as. Min, Max and the allowed values have been converted by it.
	Item             *mapping.Item
	Required, Unique bool
	Matches          *Pattern
	Min, Max         entry.Value

	// oneOf has the allowed values, and identities has the [identity] of each.
	oneOf      []entry.Value
	identities []string
}

// Allow adds a value to those that the attribute must be one of.
func (r *Rule) Allow(value entry.Value) {
	r.oneOf, r.identities = append(r.oneOf, value), append(r.identities, identity(value))
}

// broken is the rules that an entry breaks.
type broken []error

func (b broken) Error() string   { return strings.ReplaceAll(errors.Join(b...).Error(), "\n", "; ") }
func (b broken) Unwrap() []error { return b }

func (b *broken) add(r *Rule, value entry.Value, why string) {
	*b = append(*b, fmt.Errorf("%s: %s %s", r.Item.To, show(value), why))
}

// Repeats is told each value that must be unique, and returns the place of an earlier entry which had it.
type Repeats func(rule int, value string) (first string, repeated bool)

// Check returns one error for all the rules that work breaks.
func Check(ctx context.Context, rules []Rule, scope *hooks.Scope, repeats Repeats) error {
	var all broken
	for i := range rules {
		rules[i].check(ctx, scope, i, repeats, &all)
	}
	if all == nil {
		return nil
	}
	return all
}

func (r *Rule) check(ctx context.Context, scope *hooks.Scope, number int, repeats Repeats, found *broken) {
	given, there := r.Attribute.Lookup(scope.Work)
	switch {
	case !there && scope.Work.Partial:
		return
	case r.Required && isBlank(given):
		*found = append(*found, errors.New(r.Item.To+": it is required, and has no value"))
		return
	}
	for at := 0; r.Matches != nil && at < given.Len(); at++ {
		if text := given.At(at); !text.IsEmpty() && !r.Matches.Matches(text.String()) {
			found.add(r, text, "does not match "+r.Matches.String())
		}
	}
	var err error
	if !there {
		given, err = r.Item.Eval(ctx, scope) // which reports a misspelt name
	} else if r.Item.Convert != nil {
		given, err = r.Item.Finish(scope, given)
	}
	if err != nil {
		*found = append(*found, err)
		return
	}
	if r.Min.IsNull() && r.Max.IsNull() && r.oneOf == nil && !r.Unique {
		return
	}
	for at := range given.Len() {
		switch value := given.At(at); {
		case value.IsEmpty():
			continue
		case !r.Min.IsNull() && Compare(value, r.Min) < 0:
			found.add(r, value, "is less than the least allowed, "+r.Min.String())
		case !r.Max.IsNull() && Compare(value, r.Max) > 0:
			found.add(r, value, "is more than the most allowed, "+r.Max.String())
		case r.oneOf != nil && !slices.Contains(r.identities, identity(value)):
			found.add(r, value, "is none of "+entry.Array(r.oneOf...).String())
		}
		if !r.Unique {
			continue
		}
		if first, repeated := repeats(number, identity(given.At(at))); repeated {
			found.add(r, given.At(at), "is not unique, as it came first at "+first)
		}
	}
}

func isBlank(value entry.Value) bool {
	if value.Kind() == entry.KindText {
		return strings.TrimSpace(value.String()) == ""
	}
	return value.IsEmpty()
}

func show(value entry.Value) string {
	const longest = 80
	text := []rune(value.String())
	if len(text) > longest {
		text = append(text[:longest], '…')
	}
	return strconv.Quote(string(text))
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
