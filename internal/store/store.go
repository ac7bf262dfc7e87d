// Package store keeps lines' positions and snapshots in an SQL database.
//
// A set is one step's marks for one source, or one of its snapshots. A snapshot's digests are packed into blocks
// apart from its data, so that a scan reads few rows and little else.
package store

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"strings"
	"time"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/internal/sqltx"
)

const format = 1

// schema is written for SQLite, and respelt for PostgreSQL.
const schema = `CREATE TABLE IF NOT EXISTS loopline_format (version BIGINT PRIMARY KEY) WITHOUT ROWID
CREATE TABLE IF NOT EXISTS loopline_sets (id BIGINT PRIMARY KEY, line TEXT NOT NULL, step TEXT NOT NULL, kind TEXT NOT NULL, name BLOB, written TEXT NOT NULL) WITHOUT ROWID
CREATE TABLE IF NOT EXISTS loopline_marks (set_id BIGINT, id BLOB, name BLOB, data BLOB, PRIMARY KEY (set_id, id)) WITHOUT ROWID
CREATE TABLE IF NOT EXISTS loopline_digests (set_id BIGINT, id BIGINT, data BLOB, PRIMARY KEY (set_id, id)) WITHOUT ROWID
CREATE TABLE IF NOT EXISTS loopline_rows (set_id BIGINT, id BIGINT, data BLOB, PRIMARY KEY (set_id, id)) WITHOUT ROWID`

// The kinds of set.
const (
	Position = "position"
	Snapshot = "snapshot"
)

// Store is one line's state. It is used from one goroutine.
type Store struct {
	tx       *sqltx.Tx
	postgres bool
	line     string
	dryRun   bool
	// absent means that the store does not exist and was not to be created.
	absent bool
	// private means that tx and its pool belong to no run.
	private bool
	lock    Lock
}

// Open joins the run's transaction for db, and creates the store unless the run is dry.
func Open(ctx context.Context, env connector.Env, db sqltx.Database, line string) (*Store, error) {
	tx, err := sqltx.Join(ctx, env, db)
	if err != nil {
		return nil, fmt.Errorf("state: %w", err)
	}
	s := &Store{tx: tx, postgres: tx.Pool().Postgres(), line: line, dryRun: env.DryRun}
	if err = s.check(ctx); err == nil && s.absent && !env.DryRun {
		if err = s.create(ctx); err == nil {
			err = s.check(ctx)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("state: %w", err)
	}
	return s, nil
}

// Inspect opens a store outside any run. It creates nothing, and reads a missing store as empty.
func Inspect(ctx context.Context, db sqltx.Database, line string) (*Store, error) {
	pool, err := sqltx.Open(ctx, db, "")
	if err != nil {
		return nil, fmt.Errorf("state: %w", err)
	}
	s := &Store{tx: pool.Private(), postgres: pool.Postgres(), line: line, private: true}
	if err := s.check(ctx); err != nil {
		_ = s.Close()
		return nil, fmt.Errorf("state: %w", err)
	}
	return s, nil
}

// check finds out whether the store exists, and refuses one that a later release wrote.
func (s *Store) check(ctx context.Context) error {
	if s.absent = s.tx.Pool().Missing(); s.absent {
		return nil
	}
	query := "SELECT count(*) = 0 FROM sqlite_master WHERE name = 'loopline_format'"
	if s.postgres {
		query = "SELECT count(*) = 0 FROM pg_tables WHERE tablename = 'loopline_format' AND schemaname = ANY (current_schemas(false))"
	}
	if err := s.tx.Read(ctx, sqltx.Statement{SQL: query}, sqltx.ScanRow(&s.absent)); err != nil || s.absent {
		return err
	}
	var version int
	if err := s.tx.Read(ctx, sqltx.Statement{SQL: "SELECT coalesce(max(version), 0) FROM loopline_format"}, sqltx.ScanRow(&version)); err != nil {
		return err
	}
	if version > format {
		return fmt.Errorf("it is stored in format %d, and this release reads up to format %d; use a later Loopline", version, format)
	}
	s.absent = version == 0
	return nil
}

func (s *Store) create(ctx context.Context) error {
	// Snapshots hold people's data, so a new file is its owner's alone.
	if err := s.tx.Pool().Create(0o600); err != nil {
		return err
	}
	script := fmt.Sprintf("%s\nINSERT INTO loopline_format VALUES (%d) ON CONFLICT DO NOTHING", schema, format)
	if s.postgres {
		script = fmt.Sprintf("SELECT pg_advisory_xact_lock(%d)\n%s", number("create"),
			strings.NewReplacer("BLOB", "BYTEA", " WITHOUT ROWID", "").Replace(script))
	}
	return s.tx.Apart(ctx, func(tx *sqltx.Tx) error {
		for statement := range strings.Lines(script) {
			if _, err := tx.Write(ctx, sqltx.Statement{SQL: statement}); err != nil {
				return err
			}
		}
		return nil
	})
}

// Transaction returns the transaction that the store's writes belong to.
func (s *Store) Transaction() connector.Transaction { return s.tx }

// Close gives up the lock.
func (s *Store) Close() error {
	if s.private {
		defer s.tx.Pool().Close()
		_ = s.tx.Close()
	}
	held := s.lock
	if s.lock = nil; held != nil {
		return held.Close()
	}
	return nil
}

// number names a set or a lock. Stored sets are found by it, so it is part of the format.
func number(parts ...string) int64 {
	text := []byte("loopline")
	for _, part := range parts {
		text = append(binary.AppendUvarint(text, uint64(len(part))), part...)
	}
	sum := sha256.Sum256(text)
	return int64(binary.BigEndian.Uint64(sum[:]) >> 1)
}

func (s *Store) set(kind, step, name string) int64 { return number(kind, s.line, step, name) }

// touch records that a set is being written, and returns its number.
func (s *Store) touch(ctx context.Context, kind, step, name string) (int64, error) {
	if s.dryRun || s.absent {
		return 0, fmt.Errorf("state: step %q cannot be saved in a dry run", step)
	}
	if s.lock != nil {
		if err := s.lock.Held(ctx); err != nil {
			return 0, err
		}
	}
	set := s.set(kind, step, name)
	_, err := s.tx.Write(ctx, sqltx.Statement{
		SQL:  "INSERT INTO loopline_sets VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT (id) DO UPDATE SET written = excluded.written",
		Args: []any{set, s.line, step, kind, []byte(name), time.Now().UTC().Format(time.RFC3339)},
	})
	return set, err
}
