package store

import (
	"context"
	"time"

	"github.com/loopline/loopline/internal/sqltx"
)

// Set describes one position or snapshot.
type Set struct {
	Step, Kind, Name string
	Count            int
	Written          time.Time
}

// Sets lists all that the line has stored, by step.
func (s *Store) Sets(ctx context.Context) ([]Set, error) {
	var sets []Set
	var set Set
	var name []byte
	var written string
	err := s.read(ctx, `SELECT step, kind, name, written,
		(SELECT count(*) FROM loopline_marks WHERE set_id = s.id) + (SELECT count(*) FROM loopline_rows WHERE set_id = s.id)
		FROM loopline_sets AS s WHERE line = $1 ORDER BY step, kind, name`, []any{s.line}, func() (err error) {
		set.Name = string(name)
		set.Written, err = time.Parse(time.RFC3339, written)
		sets = append(sets, set)
		return err
	}, &set.Step, &set.Kind, &name, &written, &set.Count)
	return sets, err
}

// Forget deletes all that a step has stored.
func (s *Store) Forget(ctx context.Context, step string) error {
	const sets = "FROM loopline_sets WHERE line = $1 AND step = $2"
	for _, from := range []string{
		"FROM loopline_marks WHERE set_id IN (SELECT id " + sets + ")",
		"FROM loopline_digests WHERE set_id IN (SELECT id " + sets + ")",
		"FROM loopline_rows WHERE set_id IN (SELECT id " + sets + ")",
		sets,
	} {
		if _, err := s.tx.Write(ctx, sqltx.Statement{SQL: "DELETE " + from, Args: []any{s.line, step}, Long: true}); err != nil {
			return err
		}
	}
	return nil
}
