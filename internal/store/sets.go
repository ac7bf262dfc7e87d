package store

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/loopline/loopline/internal/sqltx"
)

// Set describes one position or snapshot.
type Set struct {
	Key
	Count   int
	Written time.Time
}

// Sets lists the line's positions, snapshots and leavers, by step.
func (s *Store) Sets(ctx context.Context) ([]Set, error) {
	var sets []Set
	var set Set
	var name []byte
	var written string
	err := s.read(ctx, `SELECT step, kind, name, written,
		(SELECT count(*) FROM loopline_marks WHERE set_id = s.id) + (SELECT count(*) FROM loopline_rows WHERE set_id = s.id)
		FROM loopline_sets AS s WHERE line = $1 AND kind IN ($2, $3, $4, $5) ORDER BY step, kind, name`, []any{s.line, Position, Snapshot, Leavers, Given}, func() (err error) {
		set.Name = string(name)
		set.Written, err = time.Parse(time.RFC3339, written)
		sets = append(sets, set)
		return err
	}, &set.Step, &set.Kind, &name, &written, &set.Count)
	if err != nil {
		return nil, err
	}
	return s.withDoubted(ctx, sets)
}

// withDoubted adds the sets that only the log of doubts has, as after a first run that was killed. The next run takes them
// in, so they too must be there to be reset.
func (s *Store) withDoubted(ctx context.Context, sets []Set) ([]Set, error) {
	batches, _, err := s.doubtBatches(ctx)
	listed := map[Key]bool{}
	for _, set := range sets {
		listed[set.Key] = true
	}
	for _, batch := range slices.Backward(batches) {
		for _, doubt := range batch.Doubts {
			if !listed[doubt.Of] && doubt.Of.Kind != Renames {
				listed[doubt.Of] = true
				sets = append(sets, Set{Key: doubt.Of, Written: batch.Written})
			}
		}
	}
	slices.SortStableFunc(sets, func(a, b Set) int { return strings.Compare(a.Step, b.Step) })
	return sets, err
}

// Names returns the names of a step's sets of one kind.
func (s *Store) Names(ctx context.Context, kind, step string) (names []string, err error) {
	var name []byte
	err = s.read(ctx, "SELECT name FROM loopline_sets WHERE line = $1 AND step = $2 AND kind = $3 ORDER BY written DESC, name", []any{s.line, step, kind}, func() error {
		names = append(names, string(name))
		return nil
	}, &name)
	return names, err
}

// Drop deletes one set.
func (s *Store) Drop(ctx context.Context, set Key) error { return s.drop(ctx, "id = $1", s.setID(set)) }

// Forget deletes all that a step has stored, and commits that. It needs the lock.
func (s *Store) Forget(ctx context.Context, step string) error {
	if err := s.drop(ctx, "line = $1 AND step = $2", s.line, step); err != nil {
		return err
	}
	// The doubts go last, since a snapshot that outlived them would be wrong.
	if err := s.tx.Commit(ctx); err != nil {
		return err
	}
	return s.forgetDoubts(ctx, step)
}

func (s *Store) drop(ctx context.Context, condition string, args ...any) error {
	sets := "FROM loopline_sets WHERE " + condition
	var statements []string
	for _, t := range []table{marksTable(), digestsTable(), rowsTable(), claimsTable()} {
		statements = append(statements, "DELETE FROM "+t.name+" WHERE set_id IN (SELECT id "+sets+")")
	}
	for _, statement := range append(statements, "DELETE "+sets) {
		if _, err := s.tx.Write(ctx, sqltx.Statement{SQL: statement, Args: args, Long: true}); err != nil {
			return err
		}
	}
	return nil
}
