package store

import (
	"context"
	"crypto/sha256"
	"slices"

	"github.com/loopline/loopline/connector"
)

// Marks returns a step's position in a source.
func (s *Store) Marks(ctx context.Context, step, source string) (map[string][]byte, error) {
	marks := map[string][]byte{}
	var key, value []byte
	err := s.read(ctx, "SELECT name, data FROM loopline_marks WHERE set_id = $1", []any{s.set(Position, step, source)}, func() error {
		marks[string(key)] = append([]byte{}, value...)
		return nil
	}, &key, &value)
	return marks, err
}

// PutMarks stores marks. Of several with one key, the last counts.
func (s *Store) PutMarks(ctx context.Context, step, source string, marks []connector.Mark) error {
	if len(marks) == 0 {
		return nil
	}
	set, err := s.touch(ctx, Position, step, source)
	if err != nil {
		return err
	}
	var rows [][]any
	seen := map[string]bool{}
	for _, mark := range slices.Backward(marks) {
		if seen[mark.Key] {
			continue
		}
		seen[mark.Key] = true
		// A key may be too long for an index.
		id := sha256.Sum256([]byte(mark.Key))
		row := []any{id[:len(Digest{})]}
		if mark.Value != nil {
			row = append(row, []byte(mark.Key), mark.Value)
		}
		rows = append(rows, row)
	}
	return s.put(ctx, marksTable(), set, rows)
}
