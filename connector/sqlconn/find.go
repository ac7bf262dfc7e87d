package sqlconn

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/internal/sqltx"
)

func (c *conn) Find(ctx context.Context, link connector.Link) ([]connector.Record, error) {
	s, err := c.source(ctx)
	if err != nil || s.missing {
		return nil, err
	}
	b := c.selectFrom(s, s.list).add(" AND (")
	for i, group := range link {
		b.separate(i, " OR ")
		for j, criterion := range group {
			col, err := s.column(criterion.Attribute)
			if err != nil {
				return nil, err
			}
			if err := b.separate(j, " AND ").criterion(ctx, col, criterion); err != nil {
				return nil, err
			}
		}
	}
	statement := b.add(")").orderBy(s.order).window(c.config.Limit, c.config.Offset).statement()
	statement.Long = c.config.Query != "" || s.view || !s.steady
	return c.records(ctx, s.selection, statement)
}

func (c *conn) records(ctx context.Context, s *selection, statement sqltx.Statement) ([]connector.Record, error) {
	var records []connector.Record
	err := c.tx.Read(ctx, statement, eachRow(len(s.read), func(cells []any) (bool, error) {
		records = append(records, s.record(cells))
		return true, nil
	}))
	if err != nil {
		return nil, err
	}
	return records, nil
}

func (b *builder) criterion(ctx context.Context, col *column, criterion connector.Criterion) error {
	operand, closing := col.quoted, ")"
	if criterion.Operator == connector.NotEquals {
		b.add("(")
		closing = ")) IS NOT TRUE"
	}
	if col.array {
		element := *col
		element.array, element.cast = false, strings.TrimSuffix(col.cast, "[]")
		b.add("EXISTS (SELECT FROM unnest(", col.quoted, ") AS elements (element) WHERE ")
		col, operand = &element, "element"
	} else {
		b.add("(")
	}
	defer b.add(closing)
	switch criterion.Operator {
	case connector.Equals, connector.NotEquals:
		return b.equals(ctx, col, operand, criterion.Values)
	case connector.Contains, connector.StartsWith, connector.EndsWith:
		b.like(col, operand, criterion)
		return nil
	}
	return b.compare(ctx, col, operand, criterion)
}

// holdWanted returns a link's value as the column would hold it, or null if it could not.
func (c *conn) holdWanted(ctx context.Context, col *column, v entry.Value) (entry.Value, error) {
	held, err := c.holdExactly(ctx, col, v)
	if _, refused := errors.AsType[refusal](err); refused {
		return entry.Value{}, nil
	}
	return held, err
}

func (b *builder) equals(ctx context.Context, col *column, operand string, values entry.Value) error {
	cells := make([]any, 0, 4)
	for value := range values.Values() {
		held, err := b.conn.holdWanted(ctx, col, value)
		if err != nil {
			return err
		}
		if !held.IsNull() {
			cells = col.otherSpellings(append(cells, col.param(held)), held)
		} else if !col.postgres && value.Kind() == entry.KindText {
			// Another program may have put any text in any SQLite column, but it is not a number here.
			if _, number := sqliteNumber(value.String()); !number {
				cells = append(cells, value.String())
			}
		}
	}
	operand, cast := col.comparable(operand)
	switch {
	case len(cells) == 0:
		b.add("FALSE")
	case len(cells) == 1:
		b.add(operand, " = ").bind(cells[0], cast)
	case col.postgres:
		var array arrayWriter
		for _, cell := range cells {
			array.add(cell.(string))
		}
		b.add(operand, " = ANY (").bind(array.String(), cast+"[]").add(")")
	default:
		b.add(operand, " IN (")
		for i, cell := range cells {
			b.separate(i, ", ").bind(cell, "")
		}
		b.add(")")
	}
	return nil
}

// otherSpellings adds the further ways in which an SQLite column may hold a value.
func (col *column) otherSpellings(cells []any, v entry.Value) []any {
	switch {
	case col.postgres:
	case col.kind == kindTime && v.Kind() == entry.KindTime:
		for _, layout := range []string{time.RFC3339Nano, "2006-01-02T15:04:05.999999999", "2006-01-02T15:04:05.000000000Z07:00",
			"2006-01-02 15:04:05.999999999-07:00", "2006-01-02T15:04:05.999999999-07:00"} {
			cells = append(cells, v.Time().Format(layout))
		}
		if v.Time().Equal(v.Time().Truncate(time.Millisecond)) {
			cells = append(cells, v.Time().Format("2006-01-02 15:04:05.000"), v.Time().Format("2006-01-02T15:04:05.000Z"))
		}
	case col.kind == kindAny && (v.Kind() == entry.KindInt || v.Kind() == entry.KindFloat):
		cells = append(cells, v.String())
	case col.kind == kindAny && v.Kind() == entry.KindText:
		if number, ok := sqliteNumber(v.String()); ok && number.String() == v.String() {
			cells = append(cells, col.param(number))
		}
	}
	return cells
}

var (
	likeEscaper = strings.NewReplacer(`\`, `\\`, "%", `\%`, "_", `\_`)
	globEscaper = strings.NewReplacer("[", "[[]", "*", "[*]", "?", "[?]")
)

// like uses GLOB on SQLite, whose LIKE ignores letter case.
func (b *builder) like(col *column, operand string, criterion connector.Criterion) {
	operator, anything, escaper := " GLOB ", "*", globEscaper
	if col.postgres {
		operator, anything, escaper = "::text LIKE ", "%", likeEscaper
	}
	if col.kind == kindCaseless {
		operator = "::text ILIKE "
	}
	b.add("FALSE")
	for value := range criterion.Values.Values() {
		pattern := escaper.Replace(value.String())
		if checkText(pattern) != nil {
			continue
		}
		if criterion.Operator != connector.StartsWith {
			pattern = anything + pattern
		}
		if criterion.Operator != connector.EndsWith {
			pattern += anything
		}
		b.add(" OR ", operand, operator).bind(pattern, "")
	}
}

func (b *builder) compare(ctx context.Context, col *column, operand string, criterion connector.Criterion) error {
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
	terms := 0
	for value := range criterion.Values.Values() {
		bound := col.bound(value)
		held, err := b.conn.holdWanted(ctx, bound, value)
		if err != nil {
			return err
		}
		if held.IsNull() {
			continue
		}
		b.separate(terms, " OR ")
		terms++
		switch {
		case col.kind == kindTime && !col.postgres && held.Kind() == entry.KindTime:
			b.add("julianday(", operand, ", 'auto')", sign, "julianday(").bind(bound.param(held), "").add(")")
		case col.kind == kindDigits:
			b.add("CAST(", operand, " AS NUMERIC)", sign).bind(bound.param(held), "")
		case col.kind == kindAny && held.Kind() == entry.KindText:
			// Any number sorts before any text, so a number is compared with the value as a number.
			number, _ := sqliteNumber(held.String())
			b.add("iif(typeof(", operand, ") IN ('integer', 'real'), ", operand, sign).bind(bound.param(number), "")
			b.add(", ", operand, sign).bind(held.String(), "").add(")")
		default:
			operand, cast := bound.comparable(operand)
			b.add(operand, sign).bind(bound.param(held), cast)
		}
	}
	if terms == 0 {
		b.add("FALSE")
	}
	return nil
}

// bound returns the column as it takes a bound, which need not fit in it: an integer may be less than 1.5.
func (col *column) bound(v entry.Value) *column {
	switch {
	case col.kind == kindInt:
		if _, err := col.hold(v); err != nil {
			return postgresColumn(col.name, "numeric", -1)
		}
	case col.kind == kindDigits:
		return sqliteColumn(col.name, "NUMERIC")
	case col.kind != kindFloat:
		unsized := *col
		unsized.sized = false
		return &unsized
	}
	return col
}
