package postgres

import (
	"context"

	"github.com/loopline/loopline/connector/sqlconn/internal/dialect"
	"github.com/loopline/loopline/internal/sqltx"
)

// listWriters counts a transaction that has not written yet, since now() is its start. Any role may read all of this.
// A replica's primary and prepared transactions have no session to list, so the snapshot must tell when they have ended.
const listWriters = `SELECT
	(SELECT coalesce(string_agg(l.pid || ':' || l.virtualxid, ' '), '') FROM pg_locks l
		WHERE l.locktype = 'virtualxid' AND l.mode = 'ExclusiveLock'
		AND (l.pid <> pg_backend_pid() OR txid_current_if_assigned() IS NOT NULL)
		AND NOT EXISTS (SELECT FROM pg_stat_activity a WHERE a.pid = l.pid
			AND (a.datname IS DISTINCT FROM current_database() OR a.usesysid IS NULL))),
	CASE WHEN pg_is_in_recovery() OR EXISTS (SELECT FROM pg_prepared_xacts WHERE database = current_database())
		THEN txid_snapshot_xmin(s) ELSE txid_snapshot_xmax(s) END,
	txid_snapshot_xmax(s)
	FROM txid_current_snapshot() AS s`

func (postgresDialect) Writers(ctx context.Context, c *dialect.Session) (w dialect.Writers, err error) {
	err = c.Tx.Read(ctx, c.Statement(listWriters), sqltx.ScanRow(&w.Sessions, &w.First, &w.End))
	return w, err
}

func (postgresDialect) Cursor(_ context.Context, _ *dialect.Session, _ *dialect.Source, cur *dialect.Cursor, _ any) error {
	cur.Exact = cur.Quoted + "::text"
	return nil
}
