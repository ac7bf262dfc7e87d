package sqlite

import (
	"context"
	"database/sql"
	"slices"

	"github.com/loopline/loopline/connector/sqlconn/internal/dialect"
	"github.com/loopline/loopline/connector/sqlconn/internal/schema"
	"github.com/loopline/loopline/internal/sqltx"
)

func (d sqliteDialect) Describe(ctx context.Context, c *dialect.Session, t *schema.Table) error {
	_, name := d.SplitTable(t.Label)
	var columns []*schema.Column
	var columnName, declared, byDefault string
	var notNull bool
	var position, hidden int
	positions := map[*schema.Column]int{}
	const query = `SELECT c.name, c.type, c.pk, c.hidden, c."notnull", coalesce(c.dflt_value, ''), t.type = 'view',
		NOT t.wr AND NOT EXISTS (SELECT 1 FROM pragma_index_list(t.name) WHERE origin = 'pk')
		FROM pragma_table_list(?) AS t, pragma_table_xinfo(t.name) AS c WHERE c.hidden <> 1 ORDER BY c.cid`
	err := c.Tx.Read(ctx, c.Statement(query, name), sqltx.EachRow(func() error {
		col := sqliteColumn(columnName, declared)
		col.Computed, col.NotNull, col.HasDefault, col.ByDefault = hidden != 0, notNull, byDefault != "", byDefault
		columns = append(columns, col)
		if position > 0 {
			t.Key, positions[col] = append(t.Key, col), position
		}
		return nil
	}, &columnName, &declared, &position, &hidden, &notNull, &byDefault, &t.View, &t.Rowid))
	if err != nil || len(columns) == 0 {
		return err
	}
	if err := t.SetColumns(columns); err != nil {
		return err
	}
	slices.SortFunc(t.Key, func(a, b *schema.Column) int { return positions[a] - positions[b] })
	t.Missing, t.Keyed = false, len(t.Key) > 0
	switch {
	case t.View:
		t.Key, t.Rowid, t.Uncounted = columns, false, true
	case !t.Keyed:
		t.Key = []*schema.Column{{Name: "rowid", Quoted: "_rowid_", Selected: "_rowid_", Index: -1, Codec: codec{}, Kind: schema.KindAny}}
	}
	return readKeys(ctx, c, t, name)
}

// listSQLiteKeys leaves out the indexes that have a condition or an expression.
const listSQLiteKeys = `SELECT i.name, c.name FROM pragma_index_list(?) AS i, pragma_index_info(i.name) AS c
	WHERE i."unique" AND NOT i.partial AND NOT EXISTS (SELECT 1 FROM pragma_index_info(i.name) WHERE cid < 0)`

func readKeys(ctx context.Context, c *dialect.Session, t *schema.Table, table string) error {
	if t.Keyed {
		t.Indexes = []schema.Index{{Columns: t.Key, Unique: true, Whole: true}}
	}
	var indexName, columnName, last string
	return c.Tx.Read(ctx, c.Statement(listSQLiteKeys, table), sqltx.EachRow(func() error {
		if indexName != last {
			t.Indexes = append(t.Indexes, schema.Index{Unique: true, Whole: true})
			last = indexName
		}
		col, err := t.Column(columnName)
		index := &t.Indexes[len(t.Indexes)-1]
		index.Columns = append(index.Columns, col)
		return err
	}, &indexName, &columnName))
}

func (sqliteDialect) ResultColumn(typed *sql.ColumnType) *schema.Column {
	return sqliteColumn(typed.Name(), typed.DatabaseTypeName())
}

func (sqliteDialect) Parameters(_ context.Context, _ *dialect.Session, _ string, names []string) ([]*schema.Column, error) {
	columns := make([]*schema.Column, len(names))
	for i, name := range names {
		columns[i] = sqliteColumn(name, "")
	}
	return columns, nil
}
