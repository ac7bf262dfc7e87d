package postgres

import (
	"context"
	"database/sql"

	"github.com/loopline/loopline/connector/sqlconn/internal/dialect"
	"github.com/loopline/loopline/internal/sqltx"
)

type postgresDialect struct{ dialect.Standard }

var (
	_ dialect.Batcher    = postgresDialect{}
	_ dialect.Concurrent = postgresDialect{}
)

func (postgresDialect) Traits() dialect.Traits {
	return dialect.Traits{Numbered: true, Returning: true, NoValues: " DEFAULT VALUES"}
}

func (postgresDialect) Rules() *sqltx.Rules { return &rules }

var rules = sqltx.Rules{
	Name:     sqltx.PostgreSQL,
	Begin:    []string{"BEGIN"},
	BeginOwn: []string{"BEGIN ISOLATION LEVEL READ COMMITTED"},
	// COMMIT alone would roll a spoilt transaction back without an error.
	Commit:        []string{"SELECT", "COMMIT"},
	Scripts:       true,
	FailureSpoils: true,
	KeepsPlans:    true,
	Identify:      identify,
	BeginCursor:   beginCursor,
	ListDeferred:  listDeferred,
}

// readProfile also finds the settings that differ from what reading and writing values relies on. They may come from the server,
// the database, the role or the URL. They are not sent on connecting, which a pooler would refuse and an embedder's pool does not allow.
const readProfile = `SELECT
	concat_ws(' ', 'postgres', extract(epoch FROM pg_postmaster_start_time()), current_setting('port'), current_database()),
	concat_ws(' ', current_user, current_setting('search_path')),
	coalesce(string_agg(format('SET %I = %L', name, needed), '; '), ''),
	coalesce(string_agg(format('SET %I = %L', name, current_setting(name)), '; '), ''),
	current_setting('statement_timeout') <> '0' OR coalesce(current_setting('transaction_timeout', true), '0') <> '0'
	FROM (VALUES ('extra_float_digits', '1'), ('bytea_output', 'hex'), ('array_nulls', 'on')) AS settings (name, needed)
	WHERE current_setting(name) <> needed`

func identify(ctx context.Context, conn *sql.Conn) (p sqltx.Profile, err error) {
	err = conn.QueryRowContext(ctx, readProfile).Scan(&p.Identity, &p.Session, &p.Adjust, &p.Restore, &p.LimitsTime)
	return p, err
}

// beginCursor has the whole result planned for, and lets the transaction wait for its reader.
const beginCursor = `BEGIN; SELECT set_config('cursor_tuple_fraction', '1', true), set_config(name, '0', true) FROM pg_settings
	WHERE name IN ('idle_in_transaction_session_timeout', 'transaction_timeout')`

// listDeferred lists what SET CONSTRAINTS must defer again after a check. It takes names, so a name that
// a constraint which cannot be deferred also has is left out.
const listDeferred = `SELECT string_agg(name, ', ') FILTER (WHERE nameable), count(*) FROM (
	SELECT format('%I.%I', n.nspname, c.conname) AS name, bool_and(c.condeferrable) AS nameable
	FROM pg_constraint c JOIN pg_namespace n ON n.oid = c.connamespace
	WHERE has_schema_privilege(n.oid, 'USAGE') AND NOT pg_is_other_temp_schema(n.oid)
	GROUP BY 1 HAVING bool_or(c.condeferred)) AS deferred`

// lostStatement explains a session whose prepared statements are not those that it made.
const lostStatement = "PostgreSQL does not have the statements that this connection prepared, as happens behind a pooler in transaction mode; " +
	"connect to the server itself, or give the pooler session mode (pool_mode = session in PgBouncer)"
