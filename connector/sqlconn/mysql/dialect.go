package mysql

import (
	"cmp"
	"context"
	"database/sql"
	"slices"
	"strings"

	"github.com/loopline/loopline/connector/sqlconn/internal/dialect"
	"github.com/loopline/loopline/internal/sqltx"
)

type mysqlDialect struct{ dialect.Standard }

var (
	_ dialect.Batcher   = mysqlDialect{}
	_ dialect.Peeker    = mysqlDialect{}
	_ dialect.Committer = mysqlDialect{}
)

// allRows is the largest limit.
const allRows = "18446744073709551615"

func (mysqlDialect) Traits() dialect.Traits {
	return dialect.Traits{NoLimit: " LIMIT " + allRows, NoValues: " () VALUES ()", DropsInnerOrder: true}
}

func (mysqlDialect) Quote(name string) string { return quote(name) }

func quote(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }

func (d mysqlDialect) Enclosed(s string) (size int, comment bool) {
	switch {
	case s[0] == '`':
		return dialect.Through(s, 1, "`"), false
	case s[0] == '\'' || s[0] == '"':
		return dialect.Escaped(s, 0), false
	case s[0] == '#':
		return dialect.LineLength(s), true
	case strings.HasPrefix(s, "--") && len(s) > 2 && s[2] > ' ': // two minus signs
		return 0, false
	}
	return d.Standard.Enclosed(s)
}

// Placeholder takes a cast that is SQL around a question mark.
func (mysqlDialect) Placeholder(_ int, cast string) string { return cmp.Or(cast, "?") }

func (mysqlDialect) Rules() *sqltx.Rules { return &rules }

var rules = sqltx.Rules{
	Name: "MySQL",
	// At the default level, a lookup would miss what others commit, and gap locks would make threads deadlock.
	Begin:    []string{"SET TRANSACTION ISOLATION LEVEL READ COMMITTED", "START TRANSACTION"},
	BeginOwn: []string{"START TRANSACTION"},
	Commit:   []string{"COMMIT"},
	Identify: identify,
	Connect:  connect,
	// A savepoint outlasts its statement only inside a transaction.
	Dropped: func(run func(...string) error) bool {
		return run("SAVEPOINT loopline_probe", "RELEASE SAVEPOINT loopline_probe") != nil
	},
}

// readProfile tells servers apart that have the same host name. The upper bits of UUID_SHORT are the server's ID and its start.
const readProfile = `SELECT concat_ws(' ', 'mysql', @@hostname, @@port, @@datadir, uuid_short() >> 24, right(uuid(), 12), database()),
	current_user() LIMIT 1`

func identify(ctx context.Context, conn *sql.Conn) (p sqltx.Profile, err error) {
	err = conn.QueryRowContext(ctx, readProfile).Scan(&p.Identity, &p.Session)
	return p, err
}

// sessionSettings are those that reading and writing values relies on, besides sql_mode.
var sessionSettings = [][2]string{
	{"character_set_client", "utf8mb4"}, {"character_set_results", "utf8mb4"}, {"collation_connection", "utf8mb4_general_ci"},
	{"time_zone", "'+00:00'"}, {"autocommit", "1"}, {"completion_type", "0"}, {"sql_auto_is_null", "0"}, {"sql_select_limit", allRows},
}

func connect(ctx context.Context, conn *sql.Conn) (setup sqltx.Setup, err error) {
	var id, mode string
	var logsStatements bool
	const query = "SELECT connection_id(), @@sql_mode, @@log_bin AND @@binlog_format = 'STATEMENT' LIMIT 1"
	if err := conn.QueryRowContext(ctx, query).Scan(&id, &mode, &logsStatements); err != nil {
		return setup, err
	}
	if logsStatements {
		setup.Begin = []string{"START TRANSACTION"} // such a server refuses writes that are read committed
	}
	var adjust, restore []string
	for _, setting := range append(slices.Clip(sessionSettings), [2]string{"sql_mode", "'" + strictMode(mode) + "'"}) {
		name, saved := setting[0], "@loopline_"+setting[0]
		adjust = append(adjust, saved+" = @@"+name, name+" = "+setting[1])
		restore = append(restore, name+" = "+saved)
	}
	if _, err := conn.ExecContext(ctx, "SET "+strings.Join(adjust, ", ")); err != nil {
		return setup, err
	}
	setup.Restore, setup.Interrupt = "SET "+strings.Join(restore, ", "), "KILL QUERY "+id
	return setup, nil
}

// strictMode keeps the modes that decide how the user's SQL is read, and sets those that decide what is stored.
func strictMode(mode string) string {
	modes := slices.DeleteFunc(strings.Split(mode, ","), func(name string) bool {
		return dialect.OneOf(name, "", "EMPTY_STRING_IS_NULL", "PAD_CHAR_TO_FULL_LENGTH", "NO_ZERO_DATE", "NO_ZERO_IN_DATE", "TRADITIONAL")
	})
	return strings.Join(append(modes, "STRICT_ALL_TABLES", "NO_AUTO_VALUE_ON_ZERO", "NO_ENGINE_SUBSTITUTION"), ",")
}
