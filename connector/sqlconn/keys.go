package sqlconn

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/internal/sqltx"
)

// LastingIDs is true of a missing table, which has no row to lose track of. The answer may change once it is created.
func (c *conn) LastingIDs(ctx context.Context) (bool, error) {
	s, err := c.source(ctx)
	return err == nil && (s.missing || s.keyed), err
}

// Unique takes the attributes for those of the step's link, which create makes the key of a missing table.
func (c *conn) Unique(ctx context.Context, attributes []string) (bool, error) {
	s, err := c.source(ctx)
	if err != nil || len(attributes) == 0 || c.config.Table == "" {
		return false, err
	}
	if s.missing {
		return c.config.Create, nil
	}
	keys, err := c.uniqueKeys(ctx, s.table)
	isLeftOut := func(col *column) bool {
		return !slices.ContainsFunc(attributes, func(name string) bool { return strings.EqualFold(name, col.name) })
	}
	return slices.ContainsFunc(keys, func(key []*column) bool { return !slices.ContainsFunc(key, isLeftOut) }), err
}

// listSQLiteKeys leaves out the indexes that have a condition or an expression.
const listSQLiteKeys = `SELECT i.name, c.name FROM pragma_index_list(?) AS i, pragma_index_info(i.name) AS c
	WHERE i."unique" AND NOT i.partial AND NOT EXISTS (SELECT 1 FROM pragma_index_info(i.name) WHERE cid < 0)`

// uniqueKeys returns each set of columns whose values no two rows share.
func (c *conn) uniqueKeys(ctx context.Context, t *table) (keys [][]*column, err error) {
	if c.postgres {
		for _, index := range t.indexes {
			if index.unique && index.whole {
				keys = append(keys, index.columns)
			}
		}
		return keys, nil
	}
	var indexName, columnName string
	byIndex := map[string][]*column{}
	_, tableName := splitTable(c.config.Table, false)
	err = c.tx.Read(ctx, c.statement(listSQLiteKeys, tableName), sqltx.EachRow(func() error {
		col, err := t.column(columnName)
		byIndex[indexName] = append(byIndex[indexName], col)
		return err
	}, &indexName, &columnName))
	if err != nil {
		return nil, err
	}
	if t.keyed {
		keys = append(keys, t.key)
	}
	return slices.AppendSeq(keys, maps.Values(byIndex)), nil
}

// isGone reports whether a table is known to have a row no longer. Under row security, it may only be hidden.
func (c *conn) isGone(ctx context.Context, t *table, row connector.Record) bool {
	b := c.build("SELECT NOT EXISTS (SELECT 1 FROM ", t.quoted)
	if t.keyed || t.rowid {
		if b.whereKey(t, row.ID) != nil {
			return false
		}
	} else if !b.whereUnique(ctx, t, row) {
		return false
	}
	if b.add(")"); c.postgres {
		b.add(" AND NOT row_security_active(").bind(t.quoted, "text").add(")")
	}
	var gone bool
	return c.tx.Read(ctx, b.statement(), sqltx.ScanRow(&gone)) == nil && gone
}

// whereUnique adds the condition for a row by its unique values, as any update moves it to another ctid. It reports
// false if the row has none.
func (b *builder) whereUnique(ctx context.Context, t *table, row connector.Record) bool {
	keys, _ := b.conn.uniqueKeys(ctx, t)
	for _, key := range keys {
		if slices.ContainsFunc(key, func(col *column) bool { return col.array || !col.spelt() || row.Entry.Get(col.name).IsNull() }) {
			continue
		}
		b.add(" WHERE ")
		for i, col := range key {
			b.separate(i, " AND ").add(col.quoted, " = ").bind(col.param(row.Entry.Get(col.name)), col.cast)
		}
		return true
	}
	return false
}
