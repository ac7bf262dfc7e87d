// Package store keeps lines' positions and snapshots in an SQL database.
//
// A set is one step's marks for one source, or one of its snapshots. A snapshot's digests are packed into blocks
// apart from its data and its claims, so that a scan reads few rows and little else.
package store

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"time"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/internal/sqltx"
)

// The kinds of set. Users see positions, snapshots, leavers and given values. The others are marks that the engine keeps about them.
const (
	Position   = "position"
	Snapshot   = "snapshot"
	Leavers    = "leavers"
	Given      = "given"
	Recipe     = "recipe"
	Feeds      = "feeds"
	FeedClaims = "claims"
	Renames    = "renames"
)

// Key names one of a line's sets. Name is a position's source, or a snapshot's store.
type Key struct{ Kind, Step, Name string }

// Store is one line's state. It is used from one goroutine.
type Store struct {
	tx       *sqltx.Tx
	postgres bool
	line     string
	dryRun   bool
	// version is the store's format, or 0 if it does not exist and was not to be created.
	version int
	// private means that tx and its pool belong to no run.
	private bool
	lock    Lock
	// doubtFile is set for a store in an SQLite file.
	doubtFile *doubtFile
}

// Open joins the run's transaction for db, and creates or upgrades the store unless the run is dry.
func Open(ctx context.Context, env connector.Env, db sqltx.Database, line string) (*Store, error) {
	if err := sqltx.CheckStorage(db); err != nil {
		return nil, fmt.Errorf("state: %w", err)
	}
	tx, err := sqltx.Join(ctx, env, db)
	if err != nil {
		return nil, fmt.Errorf("state: %w", err)
	}
	s := &Store{tx: tx, postgres: tx.Pool().Postgres(), line: line, dryRun: env.DryRun, doubtFile: newDoubtFile(tx.Pool().Path, line)}
	if err = s.readVersion(ctx); err == nil && !env.DryRun {
		err = s.upgrade(ctx)
	}
	if err != nil {
		return nil, fmt.Errorf("state: %w", err)
	}
	return s, nil
}

// Inspect opens a store outside any run. It creates nothing, and reads a missing store as empty.
// A relative SQLite path starts at dir.
func Inspect(ctx context.Context, db sqltx.Database, dir, line string) (*Store, error) {
	if err := sqltx.CheckStorage(db); err != nil {
		return nil, fmt.Errorf("state: %w", err)
	}
	pool, err := sqltx.Open(ctx, db, dir)
	if err != nil {
		return nil, fmt.Errorf("state: %w", err)
	}
	s := &Store{tx: pool.Private(), postgres: pool.Postgres(), line: line, private: true, doubtFile: newDoubtFile(pool.Path, line)}
	if err := s.readVersion(ctx); err != nil {
		_ = s.Close()
		return nil, fmt.Errorf("state: %w", err)
	}
	return s, nil
}

// Edit changes a line's state outside any run, and commits that. It fails while the line runs, and creates no store.
func Edit(ctx context.Context, db sqltx.Database, dir, line string, edit func(*Store) error) error {
	s, err := Inspect(ctx, db, dir, line)
	if err != nil {
		return err
	}
	defer s.Close()
	if s.version == 0 {
		return fmt.Errorf("the line %q has stored nothing", line)
	}
	if err := s.Lock(ctx); err != nil {
		return err
	}
	if err := s.upgrade(ctx); err != nil {
		return fmt.Errorf("state: %w", err)
	}
	if err := edit(s); err != nil {
		return err
	}
	return s.tx.Commit(ctx)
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
	s.lock = nil
	if held != nil {
		return held.Close()
	}
	return nil
}

// hashID names a set or a lock. Stored sets are found by it, so it is part of the format.
func hashID(parts ...string) int64 {
	text := []byte("loopline")
	for _, part := range parts {
		text = append(binary.AppendUvarint(text, uint64(len(part))), part...)
	}
	sum := sha256.Sum256(text)
	return int64(binary.BigEndian.Uint64(sum[:]) >> 1)
}

func (s *Store) setID(key Key) int64 { return hashID(key.Kind, s.line, key.Step, key.Name) }

// touch records that a set is being written.
func (s *Store) touch(ctx context.Context, key Key) error {
	if s.dryRun || s.version == 0 {
		return fmt.Errorf("state: step %q cannot be saved in a dry run", key.Step)
	}
	if err := s.Held(ctx); err != nil {
		return err
	}
	_, err := s.tx.Write(ctx, sqltx.Statement{
		SQL:  "INSERT INTO loopline_sets VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT (id) DO UPDATE SET written = excluded.written",
		Args: []any{s.setID(key), s.line, key.Step, key.Kind, []byte(key.Name), time.Now().UTC().Format(time.RFC3339)},
	})
	return err
}
