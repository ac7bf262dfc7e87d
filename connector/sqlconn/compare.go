package sqlconn

import (
	"context"
	"errors"
	"fmt"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/connector/sqlconn/internal/dialect"
	"github.com/loopline/loopline/connector/sqlconn/internal/schema"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/internal/sqltx"
)

// comparer compares values as the database does: in Go through rules, and in SQL through conditions.
type comparer struct {
	*step
	resolver *resolver
	// rules caches the comparison rules of the columns of rulesSource, by their index.
	rules       []connector.Rule
	rulesSource *dialect.Source
	// spellings caches how the server spells values of types that only it can read.
	spellings map[[2]string]entry.Value
}

func (c *comparer) rule(ctx context.Context, attribute string) (connector.Rule, error) {
	s, err := c.resolver.source(ctx)
	if err != nil {
		return connector.Rule{}, err
	}
	if s.Missing {
		return c.newRule(ctx, s, nil, attribute), nil
	}
	col, err := s.Column(attribute)
	if err != nil {
		return connector.Rule{}, err
	}
	if c.rulesSource != s {
		c.rulesSource, c.rules = s, make([]connector.Rule, len(s.Columns))
	}
	if c.rules[col.Index].Key == nil {
		c.rules[col.Index] = c.newRule(ctx, s, col, attribute)
	}
	return c.rules[col.Index], nil
}

// newRule looks its column up at each use, because the table may be created, or its creation undone, while the rule
// is kept.
func (c *comparer) newRule(ctx context.Context, s *dialect.Source, col *schema.Column, attribute string) connector.Rule {
	ctx = context.WithoutCancel(ctx)
	current := func() *schema.Column {
		if now, err := c.resolver.lastSource(ctx); err == nil && now != s {
			s, col = now, nil
			if !now.Missing {
				col, _ = now.Column(attribute)
			}
		}
		return col
	}
	rule := connector.Rule{
		KeepsSpelling: col != nil && col.Loose,
		KeepsCase:     col != nil && col.Kind == schema.KindCaseless,
		// The first entry's arrays decide the types of a table that is yet to be created.
		Ordered:   col == nil || col.Array || col.IsDocument(),
		Whole:     col != nil && col.IsDocument(),
		WriteOnly: col != nil && col.Unreadable,
		Hold: func(v entry.Value) (entry.Value, error) {
			if current() == nil || col.IsDocument() && v.Kind() == entry.KindList {
				return v, nil
			}
			held, err := c.coerce(ctx, col, v)
			if refusal, ok := errors.AsType[schema.Refusal](err); ok {
				return held, refusal.Err // the engine names the attribute
			}
			return held, err
		},
		Key: func(v entry.Value) string {
			if current() == nil {
				return v.String()
			}
			return col.Key(v)
		},
	}
	if col != nil && col.NotNull && (col.HasDefault || col.Array) {
		rule.Keeps = func(_, wanted *entry.Entry, value entry.Value) bool {
			return current() != nil && col.StandsForNull(wanted.Get(attribute), value)
		}
	}
	return rule
}

// coerce is [schema.Column.Hold], but asks the server about the types that only it can read, such as interval.
func (c *comparer) coerce(ctx context.Context, col *schema.Column, v entry.Value) (entry.Value, error) {
	v, err := col.Hold(v)
	if err != nil || col.Kind != schema.KindOther || col.Element == "" || v.IsNull() || v.Kind() == entry.KindList {
		return v, err
	}
	key := [2]string{col.Element, v.String()}
	if known, ok := c.spellings[key]; ok {
		return known, nil
	}
	var raw any
	err = c.Tx.Read(ctx, c.Statement("SELECT $1::text::"+col.Element, v.String()), sqltx.ScanRow(&raw))
	if sqltx.CauseOf(err) == sqltx.BadValue {
		return v, schema.Refusal{Column: col.Name, Err: err}
	} else if err != nil {
		return v, err
	}
	const most = 4096
	if c.spellings == nil || len(c.spellings) >= most {
		c.spellings = map[[2]string]entry.Value{}
	}
	c.spellings[key] = col.Scalar().Decode(raw)
	return c.spellings[key], nil
}

// coerceLinkValue returns a link's value as the column would hold it, or null if it could not.
func (c *comparer) coerceLinkValue(ctx context.Context, col *schema.Column, v entry.Value) (entry.Value, error) {
	held, err := c.coerce(ctx, col, v)
	if _, refused := errors.AsType[schema.Refusal](err); refused {
		return entry.Value{}, nil
	}
	return held, err
}

func (c *comparer) criterion(ctx context.Context, b *dialect.Builder, col *schema.Column, criterion connector.Criterion) error {
	operand, closing := col.Quoted, ")"
	if criterion.Operator == connector.NotEquals {
		b.Add("(")
		closing = ")) IS NOT TRUE"
	}
	if col.Array {
		b.Add("EXISTS (SELECT FROM unnest(", col.Quoted, ") AS elements (element) WHERE ")
		col, operand = col.Scalar(), "element"
	} else {
		b.Add("(")
	}
	defer b.Add(closing)
	switch criterion.Operator {
	case connector.Equals, connector.NotEquals:
		return c.equals(ctx, b, col, operand, criterion.Values)
	case connector.Contains, connector.StartsWith, connector.EndsWith:
		c.like(b, col, operand, criterion)
		return nil
	}
	return c.compare(ctx, b, col, operand, criterion)
}

func (c *comparer) equals(ctx context.Context, b *dialect.Builder, col *schema.Column, operand string, values entry.Value) error {
	wanted := make([]dialect.Wanted, 0, values.Len())
	for value := range values.Values() {
		held, err := c.coerceLinkValue(ctx, col, value)
		if err != nil {
			return err
		}
		wanted = append(wanted, dialect.Wanted{Given: value, Held: held})
	}
	return c.Dialect.Equals(ctx, b, col, operand, wanted)
}

func (c *comparer) like(b *dialect.Builder, col *schema.Column, operand string, criterion connector.Criterion) {
	way := c.Dialect.Pattern(col)
	var patterns []any
	for value := range criterion.Values.Values() {
		pattern := way.Escaper.Replace(value.String())
		if schema.CheckText(pattern) != nil {
			continue
		}
		if criterion.Operator != connector.StartsWith {
			pattern = way.Anything + pattern
		}
		if criterion.Operator != connector.EndsWith {
			pattern += way.Anything
		}
		patterns = append(patterns, pattern)
	}
	b.AnyCell(operand+way.Operator, patterns, way.Cast)
}

func (c *comparer) compare(ctx context.Context, b *dialect.Builder, col *schema.Column, operand string, criterion connector.Criterion) error {
	var sign string
	switch criterion.Operator {
	case connector.Less:
		sign = " < "
	case connector.LessOrEqual:
		sign = " <= "
	case connector.Greater:
		sign = " > "
	case connector.GreaterOrEqual:
		sign = " >= "
	default:
		return fmt.Errorf("%q is not an operator", criterion.Operator)
	}
	// The cells are gathered by their test, which depends on the value only in a few kinds of column.
	type test struct{ text, cast string }
	var tests []test
	cells := map[test][]any{}
	for value := range criterion.Values.Values() {
		bound := c.Dialect.Bound(col, value)
		held, err := c.coerceLinkValue(ctx, bound, value)
		if err != nil {
			return err
		}
		if held.IsNull() {
			continue
		}
		for _, sides := range c.Dialect.Comparisons(bound, operand, held) {
			t := test{sides.Operand + sign, sides.Cast}
			if cells[t] == nil {
				tests = append(tests, t)
			}
			cells[t] = append(cells[t], sides.Cell)
		}
	}
	for i, t := range tests {
		b.Separate(i, " OR ").AnyCell(t.text, cells[t], t.cast)
	}
	if len(tests) == 0 {
		b.Add("FALSE")
	}
	return nil
}
