package sqlconn

import (
	"context"
	"slices"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/connector/sqlconn/internal/dialect"
	"github.com/loopline/loopline/connector/sqlconn/internal/schema"
	"github.com/loopline/loopline/internal/sqltx"
)

// LastingIDs is true of a missing table, which has no row to lose track of. The answer may change once it is created.
func (c *conn) LastingIDs(ctx context.Context) (bool, error) {
	s, err := c.resolver.source(ctx)
	return err == nil && (s.Missing || s.Keyed), err
}

// Unique takes the attributes for those of the step's link, which create makes the key of a missing table.
func (c *conn) Unique(ctx context.Context, attributes []string) (bool, error) {
	s, err := c.resolver.source(ctx)
	if err != nil || len(attributes) == 0 || c.config.Table == "" {
		return false, err
	}
	if s.Missing {
		return c.config.Create, nil
	}
	return s.HasUniqueKeyIn(func(col *schema.Column) bool { return containsFold(attributes, col.Name) }), nil
}

// isGone reports whether a table is known to have a row no longer. Under row security, it may only be hidden.
func (wr *writer) isGone(ctx context.Context, t *schema.Table, row connector.Record) bool {
	b := wr.Build("SELECT NOT EXISTS (SELECT 1 FROM ", t.Quoted)
	if t.Keyed || t.Rowid {
		if b.WhereKey(t, row.ID) != nil {
			return false
		}
	} else if !whereUnique(b, t, row) {
		return false
	}
	wr.Dialect.SeesAllRows(b.Add(") AND "), t)
	var gone bool
	return wr.Tx.Read(ctx, b.Statement(), sqltx.ScanRow(&gone)) == nil && gone
}

// whereUnique adds the condition for a row by its unique values, as any update moves it to another ctid. It reports
// false if the row has none.
func whereUnique(b *dialect.Builder, t *schema.Table, row connector.Record) bool {
	for _, key := range t.UniqueKeys() {
		if slices.ContainsFunc(key, func(col *schema.Column) bool {
			return col.Array || !col.RoundTrips() || row.Entry.Get(col.Name).IsNull()
		}) {
			continue
		}
		b.Add(" WHERE ")
		for i, col := range key {
			b.Separate(i, " AND ").Add(col.Quoted, " = ").Bind(col.Param(row.Entry.Get(col.Name)), col.Cast)
		}
		return true
	}
	return false
}
