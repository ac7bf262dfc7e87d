package mysql

import (
	"context"
	"slices"
	"strings"

	"github.com/loopline/loopline/connector/sqlconn/internal/dialect"
	"github.com/loopline/loopline/connector/sqlconn/internal/schema"
	"github.com/loopline/loopline/internal/sqltx"
)

var _ dialect.Relater = mysqlDialect{}

// listRelations takes a table's database and name three times. It gives the table's side of each foreign key.
const listRelations = `SELECT concat_ws('.', table_schema, table_name, constraint_name),
	if(table_schema = ? AND table_name = ?, column_name, referenced_column_name) FROM information_schema.key_column_usage
	WHERE referenced_table_name IS NOT NULL AND (table_schema = ? AND table_name = ? OR referenced_table_schema = ? AND referenced_table_name = ?)
	ORDER BY 1, ordinal_position`

func (d mysqlDialect) Relations(ctx context.Context, c *dialect.Session, t *schema.Table) (r schema.Relations, err error) {
	r.Cascades = t.Cascades
	// These defaults depend on the writes before them, to whichever table.
	r.Opaque = slices.ContainsFunc(t.Columns, func(col *schema.Column) bool {
		return strings.Contains(col.ByDefault, "val(") || strings.Contains(col.ByDefault, "last_insert_id")
	})
	space, table := d.SplitTable(t.Quoted)
	var id, name string
	err = c.Tx.Read(ctx, c.Statement(listRelations, slices.Repeat([]any{space, table}, 3)...), sqltx.EachRow(func() error {
		col, err := t.Column(name)
		r.Add(id, false, col)
		return err
	}, &id, &name))
	return r, err
}
