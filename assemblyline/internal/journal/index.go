package journal

import (
	"context"
	"encoding/binary"
	"slices"

	"github.com/loopline/loopline/internal/sqltx"
)

// The index leads from a term's hash to the blocks that have it. New blocks are searched by their lists of hashes until there
// are enough of them for a segment, which has one row for each bucket. A search reads one bucket.
const (
	// buckets is part of the format.
	buckets = 512
	// A segment needs smallestSegment bytes of hashes or segmentBlocks blocks, and takes no more blocks once it has largestSegment
	// bytes.
	smallestSegment, largestSegment, segmentBlocks = 64 << 10, 4 << 20, 2000
)

// blockRef names a block.
type blockRef struct{ run, id int64 }

// index makes segments of the unindexed blocks, as long as there are enough.
func (t tables) index(ctx context.Context) error {
	for {
		var ref, last blockRef
		var size, bytes, blocks int
		query := t.statement("SELECT run, block, length(hashes) FROM loopline_journal_unindexed WHERE line = $1 ORDER BY run, block LIMIT $2", []any{segmentBlocks})
		err := t.tx.Read(ctx, query, sqltx.EachRow(func() error {
			if bytes < largestSegment {
				last, bytes, blocks = ref, bytes+size, blocks+1
			}
			return nil
		}, &ref.run, &ref.id, &size))
		if err != nil || bytes < smallestSegment && blocks < segmentBlocks {
			return err
		}
		if err := t.addSegment(ctx, last); err != nil {
			return err
		}
	}
}

// addSegment indexes the blocks up to one. A posting is a hash, a run and a block. The segment is named after its latest block,
// and expires with it.
func (t tables) addSegment(ctx context.Context, last blockRef) error {
	var postings [buckets][]byte
	var ref blockRef
	var hashes []byte
	var segment int64
	taking := t.statement("DELETE FROM loopline_journal_unindexed WHERE line = $1 AND (run, block) <= ($2, $3) RETURNING run, block, hashes", []any{last.run, last.id})
	err := t.tx.WriteRows(ctx, taking, sqltx.EachRow(func() error {
		segment = max(segment, ref.id)
		place := binary.BigEndian.AppendUint64(binary.AppendUvarint(nil, uint64(ref.run)), uint64(ref.id))
		for four := range slices.Chunk(hashes[:len(hashes)&^3], 4) {
			bucket := &postings[binary.BigEndian.Uint32(four)%buckets]
			*bucket = append(append(*bucket, four...), place...)
		}
		return nil
	}, &ref.run, &ref.id, &hashes))
	for bucket := 0; bucket < buckets && err == nil; bucket++ {
		if postings[bucket] != nil {
			err = t.exec(ctx, "INSERT INTO loopline_journal_index VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING", bucket, segment, postings[bucket])
		}
	}
	return err
}

// search returns the blocks that may have a term with that hash. It reads the index last, as a run may be adding to it.
func (t tables) search(ctx context.Context, wanted uint32) (refs []blockRef, err error) {
	var ref blockRef
	var data []byte
	err = t.tx.Read(ctx, t.statement("SELECT run, block, hashes FROM loopline_journal_unindexed WHERE line = $1", nil), sqltx.EachRow(func() error {
		if hasHash(data, wanted) {
			refs = append(refs, ref)
		}
		return nil
	}, &ref.run, &ref.id, &data))
	if err != nil {
		return nil, err
	}
	query := t.statement("SELECT postings FROM loopline_journal_index WHERE line = $1 AND bucket = $2", []any{int64(wanted % buckets)})
	err = t.tx.Read(ctx, query, sqltx.EachRow(func() error {
		c := cursor{Rest: data}
		for len(c.Rest) > 0 {
			if own, run, id := readFixed(&c, 4), c.Number(), readFixed(&c, 8); uint32(own) == wanted {
				refs = append(refs, blockRef{int64(run), int64(id)})
			}
		}
		if c.Damaged {
			return errDamaged
		}
		return nil
	}, &data))
	return refs, err
}
