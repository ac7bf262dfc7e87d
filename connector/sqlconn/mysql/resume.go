package mysql

import (
	"cmp"
	"context"
	"strings"

	"github.com/loopline/loopline/connector/sqlconn/internal/dialect"
	"github.com/loopline/loopline/connector/sqlconn/internal/schema"
	"github.com/loopline/loopline/internal/sqltx"
)

// A cursor value is taken by a statement, and may be committed after higher ones. Listing open transactions needs the PROCESS
// privilege, and the list is often stale. So the rows themselves are looked at, and the statements that have yet to write theirs.

func (mysqlDialect) Cursor(_ context.Context, _ *dialect.Session, _ *dialect.Source, cur *dialect.Cursor, _ any) error {
	cur.Exact = "CAST(" + cur.Selected + " AS CHAR)"
	if cur.Kind == schema.KindInt {
		cur.Exact, cur.Cast = "CAST("+cur.Quoted+" + 0 AS CHAR)", cmp.Or(cur.Cast, "CAST(? AS SIGNED)")
	}
	return nil
}

func (d mysqlDialect) From(b *dialect.Builder, cur *dialect.Cursor, value any) {
	if cur.NotNull { // where IS NULL would find the zero dates
		b.Add(" AND ", cur.Quoted, " >= ").Bind(value, cur.Cast)
	} else {
		d.Standard.From(b, cur, value)
	}
}

// listWriters names the running statements that may write, such as one that waits for a lock. Without the PROCESS privilege, it
// sees only the user's own.
const listWriters = `SELECT concat(id, ':', crc32(info) /*M! , ':', query_id */) FROM information_schema.processlist
	WHERE id <> connection_id() AND lower(info) REGEXP '(^|[^a-z_])(insert|update|replace|load|call)[^a-z_]'`

func (mysqlDialect) Writers(ctx context.Context, c *dialect.Session) (dialect.Writers, error) {
	var name string
	var names []string
	err := c.Tx.Read(ctx, c.Statement(listWriters), sqltx.EachRow(func() error {
		names = append(names, name)
		return nil
	}, &name))
	return dialect.Writers{Sessions: strings.Join(names, " ")}, err
}

// IsCommitted sums the rows up twice: with those that are not committed, and then without them.
func (mysqlDialect) IsCommitted(ctx context.Context, c *dialect.Session, s *dialect.Source, cur *dialect.Cursor, from, to any) (bool, error) {
	identity := []*schema.Column{&cur.Column}
	if s.Keyed {
		identity = append(identity, s.Key...)
	}
	var parts []string
	for _, col := range identity {
		parts = append(parts, "CAST("+col.Quoted+" AS BINARY)")
	}
	b := c.SelectFrom(s, "concat_ws(' ', count(*), sum(crc32(concat_ws(' ', "+strings.Join(parts, ", ")+"))))")
	b.Add(" AND ", cur.Quoted, " <= ").Bind(to, cur.Cast)
	if from != nil {
		b.Add(" AND ", cur.Quoted, " >= ").Bind(from, cur.Cast)
	}
	var written, committed string
	if err := c.Tx.ReadAt(ctx, "SET TRANSACTION ISOLATION LEVEL READ UNCOMMITTED", b.Statement(), sqltx.ScanRow(&written)); err != nil {
		return false, err
	}
	err := c.Tx.ReadAt(ctx, "SET TRANSACTION ISOLATION LEVEL READ COMMITTED", b.Statement(), sqltx.ScanRow(&committed))
	return written == committed, err
}
