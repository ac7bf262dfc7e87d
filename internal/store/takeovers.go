package store

import (
	"context"
	"encoding/binary"
	"encoding/hex"
	"slices"
	"strings"
)

// Format 1 had no claims. It stored, as a position with this name and then the snapshot's, the entries that changed keys had
// taken over. A mark's key was the row's key in hex, and its value the byte 1 and eight bytes for each entry.
const takeoverPrefix = "pending deletes "

// FormerTarget is the [Claim.Target] of a claim that was a takeover in format 1. Its Entry has the target mixed in.
const FormerTarget = 0

// takeovers returns a snapshot's takeovers as rows that have only an ID and claims.
func (s *Store) takeovers(ctx context.Context, snapshot Key) ([]Row, error) {
	marks, err := s.Marks(ctx, Key{Position, snapshot.Step, takeoverPrefix + snapshot.Name})
	if err != nil || len(marks) == 0 {
		return nil, err
	}
	var rows []Row
	err = s.Scan(ctx, snapshot, func(row Row) {
		if value := marks[hex.EncodeToString(row.Key[:])]; len(value)%8 == 1 {
			taken := Row{ID: row.ID}
			for entry := range slices.Chunk(value[1:], 8) {
				taken.Claims = append(taken.Claims, Claim{FormerTarget, binary.BigEndian.Uint64(entry)})
			}
			rows = append(rows, taken)
		}
	})
	return rows, err
}

// migrateTakeovers turns the takeovers of all lines into claims.
func (s *Store) migrateTakeovers(ctx context.Context) error {
	var found [][3]string
	var line, step string
	var name []byte
	err := s.read(ctx, "SELECT line, step, name FROM loopline_sets WHERE kind = $1", []any{Position}, func() error {
		if snapshot, ok := strings.CutPrefix(string(name), takeoverPrefix); ok {
			found = append(found, [3]string{line, step, snapshot})
		}
		return nil
	}, &line, &step, &name)
	if err != nil {
		return err
	}
	for _, set := range found {
		s.line = set[0]
		snapshot := Key{Snapshot, set[1], set[2]}
		rows, err := s.takeovers(ctx, snapshot)
		if err == nil {
			err = s.putClaims(ctx, snapshot, rows)
		}
		if err == nil {
			err = s.Drop(ctx, Key{Position, snapshot.Step, takeoverPrefix + snapshot.Name})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// formerClaims is [Store.Claims] for a dry run, which leaves a store of format 1 as it is.
func (s *Store) formerClaims(ctx context.Context, step string, visit func(name string, id int64, claim Claim)) error {
	names, err := s.Names(ctx, Snapshot, step)
	if err != nil {
		return err
	}
	for _, name := range names {
		rows, err := s.takeovers(ctx, Key{Snapshot, step, name})
		if err != nil {
			return err
		}
		for _, row := range rows {
			for _, claim := range row.Claims {
				visit(name, row.ID, claim)
			}
		}
	}
	return nil
}
