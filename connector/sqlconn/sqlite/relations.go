package sqlite

import (
	"context"

	"github.com/loopline/loopline/connector/sqlconn/internal/dialect"
	"github.com/loopline/loopline/connector/sqlconn/internal/schema"
	"github.com/loopline/loopline/internal/sqltx"
)

var _ dialect.Relater = sqliteDialect{}

// tableFacts reads the table's own SQL for what SQLite's catalog does not list. A name that holds such a word only costs time.
const tableFacts = `WITH keys AS (
		SELECT m.name AS child, f."table" AS parent, m.sql, f.on_update, f.on_delete FROM sqlite_schema AS m, pragma_foreign_key_list(m.name) AS f
		WHERE m.type = 'table' AND (m.name = ?1 COLLATE NOCASE OR f."table" = ?1 COLLATE NOCASE)),
	own AS (SELECT type, sql FROM sqlite_schema WHERE tbl_name = ?1 COLLATE NOCASE)
	SELECT CASE
		WHEN NOT EXISTS (SELECT 1 FROM own WHERE type = 'table' AND sql NOT LIKE 'CREATE VIRTUAL%') THEN 'it is a view, or a virtual table'
		WHEN EXISTS (SELECT 1 FROM own WHERE type = 'trigger') THEN 'the table has triggers'
		WHEN EXISTS (SELECT 1 FROM own WHERE type = 'table' AND sql LIKE '%CONFLICT%') THEN 'the table has a conflict clause'
		WHEN EXISTS (SELECT 1 FROM own WHERE type = 'table' AND sql LIKE '%COLLATE%') THEN 'the table has a collation'
		WHEN EXISTS (SELECT 1 FROM keys WHERE child = parent COLLATE NOCASE) THEN 'the table refers to itself'
		WHEN EXISTS (SELECT 1 FROM keys WHERE sql LIKE '%DEFERRED%') THEN 'the table has deferrable constraints'
		ELSE '' END,
	EXISTS (SELECT 1 FROM keys) OR EXISTS (SELECT 1 FROM own WHERE sql LIKE '%last_insert_rowid%' OR sql LIKE '%changes()%'),
	EXISTS (SELECT 1 FROM keys WHERE parent = ?1 COLLATE NOCASE AND (on_update LIKE 'SET%' OR on_delete LIKE 'SET%' OR 'CASCADE' IN (on_update, on_delete)))`

// Relations keeps the writes to related tables in their order, which costs SQLite next to nothing.
func (d sqliteDialect) Relations(ctx context.Context, c *dialect.Session, t *schema.Table) (r schema.Relations, err error) {
	_, name := d.SplitTable(t.Label)
	err = c.Tx.Read(ctx, c.Statement(tableFacts, name), sqltx.ScanRow(&r.Obstacle, &r.Opaque, &r.Cascades))
	return r, err
}
