package sqlite

import (
	"context"
	"database/sql"
	"fmt"
	"time"

	"github.com/loopline/loopline/connector/sqlconn/internal/dialect"
	"github.com/loopline/loopline/internal/sqltx"
)

type sqliteDialect struct{ dialect.Standard }

var _ dialect.Dialect = sqliteDialect{}

func (sqliteDialect) Traits() dialect.Traits {
	return dialect.Traits{Returning: true, NoLimit: " LIMIT -1", NoValues: " DEFAULT VALUES"}
}

func (sqliteDialect) SplitTable(table string) (space, name string) { return dialect.SplitFlat(table) }

func (d sqliteDialect) Enclosed(s string) (size int, comment bool) {
	switch s[0] {
	case '`':
		return dialect.Through(s, 1, "`"), false
	case '[':
		return dialect.Through(s, 1, "]"), false
	}
	return d.Standard.Enclosed(s)
}

func (sqliteDialect) Rules() *sqltx.Rules { return &rules }

var rules = sqltx.Rules{
	Name:      sqltx.SQLite,
	InProcess: true,
	Begin:     []string{"BEGIN IMMEDIATE"},
	BeginOwn:  []string{"BEGIN IMMEDIATE"},
	Commit:    []string{"COMMIT"},
	Identify:  identify,
	Connect:   connect,
	// BEGIN works only outside a transaction.
	Dropped: func(run func(...string) error) bool { return run("BEGIN") == nil },
}

func identify(ctx context.Context, conn *sql.Conn) (p sqltx.Profile, err error) {
	var number int
	var name string
	err = conn.QueryRowContext(ctx, "PRAGMA database_list").Scan(&number, &name, &p.Path)
	return p, err
}

// busyWait is short because SQLite's own waiting cannot be cancelled. The transaction tries again.
const busyWait = 200 * time.Millisecond

func connect(ctx context.Context, conn *sql.Conn) (setup sqltx.Setup, err error) {
	const pragmas = "PRAGMA busy_timeout = %d; PRAGMA foreign_keys = %d"
	var wait, keys int
	if err := conn.QueryRowContext(ctx, "PRAGMA busy_timeout").Scan(&wait); err != nil {
		return setup, err
	}
	if err := conn.QueryRowContext(ctx, "PRAGMA foreign_keys").Scan(&keys); err != nil {
		return setup, err
	}
	setup.Restore = fmt.Sprintf(pragmas, wait, keys)
	_, err = conn.ExecContext(ctx, fmt.Sprintf(pragmas, busyWait.Milliseconds(), 1))
	return setup, err
}
