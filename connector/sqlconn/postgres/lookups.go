package postgres

import (
	"context"
	"slices"
	"strconv"

	"github.com/loopline/loopline/connector/sqlconn/internal/dialect"
	"github.com/loopline/loopline/connector/sqlconn/internal/schema"
)

func (postgresDialect) FindAll(ctx context.Context, c *dialect.Session, lookup dialect.Lookup) error {
	s := lookup.Source
	arrays := make([]arrayWriter, len(lookup.Columns))
	for link := range lookup.Len() {
		for i, v := range lookup.Link(link) {
			arrays[i].addValue(lookup.Columns[i], v)
		}
	}
	return c.Tx.Read(ctx, joinLinks(c, s, lookup.Columns, arrays).Statement(), schema.EachRow(1+len(s.Read), func(cells []any) (bool, error) {
		lookup.Found(int(cells[0].(int64))-1, cells[1:])
		return true, nil
	}))
}

// joinLinks selects each link's number with its matches. Its own names have a space, to keep clear of the table's.
func joinLinks(c *dialect.Session, s *dialect.Source, columns []*schema.Column, arrays []arrayWriter) *dialect.Builder {
	// With an index, each link is probed. Left to itself, the planner often scans the whole table for each batch.
	indexed := slices.ContainsFunc(s.Indexes, func(i schema.Index) bool { return i.Whole && slices.Contains(columns, i.Columns[0]) })
	list := s.List
	if indexed {
		list = "matches.*"
	}
	b := c.Build(`SELECT "link number", `, list, " FROM ").Over(s)
	unnest(b, arrays).Add(` WITH ORDINALITY AS "the links" (`)
	for i := range columns {
		b.Add(field(i), ", ")
	}
	b.Add(`"link number"), `)
	if indexed {
		b.Add("LATERAL (SELECT ", s.List, " FROM ")
	}
	b.Add(s.From, " WHERE ", s.Where)
	for i, col := range columns {
		operand, cast := col.Comparable(col.Quoted)
		b.Add(" AND ", operand, " = ", field(i), "::", cast)
	}
	if !s.Keyed || slices.ContainsFunc(s.Key, func(col *schema.Column) bool { return !slices.Contains(columns, col) }) {
		b.OrderBy(s.Order)
	}
	if indexed {
		b.Add(" OFFSET 0) AS matches")
	}
	return b
}

func field(i int) string { return `"field ` + strconv.Itoa(i) + `"` }

// unnest adds a function that gives one row for each position in the arrays, as text.
func unnest(b *dialect.Builder, arrays []arrayWriter) *dialect.Builder {
	b.Add("unnest(")
	for i := range arrays {
		b.Separate(i, ", ").Bind(arrays[i].String(), "text[]")
	}
	return b.Add(")")
}
