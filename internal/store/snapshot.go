package store

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"
)

// A block has one slot for each of 24 consecutive ids: a byte that is 1 if the row exists, then its two digests.
// That size keeps a block inside its page on both databases.
const (
	digestSize = 16
	slotSize   = 1 + 2*digestSize
	blockSlots = 24
	blockSize  = blockSlots * slotSize
)

// Digest stands for a key or for an entry's content.
type Digest [digestSize]byte

// Row is one entry of a snapshot.
type Row struct {
	// ID is not negative.
	ID           int64
	Key, Content Digest
	Data         []byte
}

func damaged(step string) error {
	return fmt.Errorf("the snapshot of step %q is damaged; loopline state --reset forgets it", step)
}

// Scan visits a snapshot's rows in the order of their ids. visit must not use the database.
func (s *Store) Scan(ctx context.Context, step, name string, visit func(id int64, key, content Digest)) error {
	var number int64
	var block []byte
	return s.read(ctx, "SELECT id, data FROM loopline_digests WHERE set_id = $1 ORDER BY id", []any{s.set(Snapshot, step, name)}, func() error {
		if len(block) != blockSize {
			return damaged(step)
		}
		for i := range int64(blockSlots) {
			if slot := block[i*slotSize:]; slot[0] != 0 {
				visit(number*blockSlots+i, Digest(slot[1:]), Digest(slot[1+digestSize:]))
			}
		}
		return nil
	}, &number, &block)
}

// Data returns the data of each of the rows, which must exist.
func (s *Store) Data(ctx context.Context, step, name string, ids []int64) ([][]byte, error) {
	found, err := s.get(ctx, rowsTable(), s.set(Snapshot, step, name), ids)
	if err != nil {
		return nil, err
	}
	data := make([][]byte, len(ids))
	for i, id := range ids {
		if data[i] = found[id]; data[i] == nil {
			return nil, damaged(step)
		}
	}
	return data, nil
}

// PutRows stores rows by their ids, and deletes those with nil Data. Of several with one id, the last counts.
func (s *Store) PutRows(ctx context.Context, step, name string, rows []Row) error {
	if len(rows) == 0 {
		return nil
	}
	set, err := s.touch(ctx, Snapshot, step, name)
	if err != nil {
		return err
	}
	last := make(map[int64]int, len(rows))
	touched := map[int64]bool{}
	for i, row := range rows {
		if row.ID < 0 {
			return fmt.Errorf("state: a snapshot row has the id %d", row.ID)
		}
		last[row.ID], touched[row.ID/blockSlots] = i, true
	}
	numbers := slices.Sorted(maps.Keys(touched))
	blocks, err := s.get(ctx, digestsTable(), set, numbers)
	if err != nil {
		return err
	}
	data := make([][]any, 0, len(last))
	for i, row := range rows {
		if last[row.ID] != i {
			continue
		}
		block, ok := blocks[row.ID/blockSlots]
		if !ok {
			block = make([]byte, blockSize)
			blocks[row.ID/blockSlots] = block
		} else if len(block) != blockSize {
			return damaged(step)
		}
		slot := block[row.ID%blockSlots*slotSize:][:slotSize]
		if row.Data == nil {
			clear(slot)
			data = append(data, []any{row.ID})
			continue
		}
		slot[0] = 1
		copy(slot[1:], row.Key[:])
		copy(slot[1+digestSize:], row.Content[:])
		data = append(data, []any{row.ID, row.Data})
	}
	if err := s.put(ctx, rowsTable(), set, data); err != nil {
		return err
	}
	digests := make([][]any, len(numbers))
	for i, number := range numbers {
		digests[i] = []any{number, blocks[number]}
		if bytes.Count(blocks[number], []byte{0}) == blockSize {
			digests[i] = digests[i][:1]
		}
	}
	return s.put(ctx, digestsTable(), set, digests)
}
