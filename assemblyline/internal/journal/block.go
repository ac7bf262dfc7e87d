package journal

import (
	"encoding/binary"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/loopline/loopline/assemblyline/internal/packed"
)

// A search decodes a whole block for one record, so blocks stay small.
const blockRecords, blockBytes = 1000, 256 << 10

// Outcome is what became of a record's change. The numbers are stored.
type Outcome = byte

// The outcomes.
const (
	InDoubt Outcome = iota
	Made
	NotMade
)

// block is consecutive records. The names of its fields are part of the format.
type block struct {
	// ID is the time of its earliest record, in nanoseconds.
	ID int64
	// Data has, for each record, the number of its heading, that heading if it is new, and its body.
	Data []byte
	// Hashes has four bytes for each term.
	Hashes []byte
}

// builder packs records into a block.
type builder struct {
	block
	count    int
	headings map[string]uint64
}

func (b *builder) isFull() bool { return b.count >= blockRecords || len(b.Data) >= blockBytes }

func (b *builder) add(record Encoded) {
	c := cursor{Rest: record}
	heading := c.Part()
	number, known := b.headings[string(heading)]
	if !known {
		if b.headings == nil {
			b.headings = map[string]uint64{}
		}
		number = uint64(len(b.headings))
		b.headings[string(heading)] = number
	}
	b.Data = binary.AppendUvarint(b.Data, number)
	if !known {
		b.Data = packed.AppendPart(b.Data, heading)
	}
	b.Data = packed.AppendPart(b.Data, c.Rest)
	at := readOpening(&c, func(term []byte) {
		if len(term) > 0 {
			b.Hashes = binary.BigEndian.AppendUint32(b.Hashes, hash(fold(string(term))))
		}
	})
	if b.count == 0 || at < b.ID {
		b.ID = at
	}
	b.count++
}

// hash is part of the format.
func hash(folded string) uint32 { return uint32(xxhash.Sum64String(folded)) }

func hasHash(hashes []byte, wanted uint32) bool {
	for four := range slices.Chunk(hashes, 4) {
		if len(four) == 4 && binary.BigEndian.Uint32(four) == wanted {
			return true
		}
	}
	return false
}

// settlement has the outcome of each of a block's records, or one for them all. The names of its fields are part of the format.
type settlement struct {
	Block    int64
	Outcomes []Outcome
}

// decodeBlock returns those changes of a block that were made or are in doubt, and that have the folded term unless it is empty.
func decodeBlock(run int64, data []byte, outcomes []Outcome, term string) (changes []Change, err error) {
	var headings [][]byte
	c := cursor{Rest: data}
	for i := 0; len(c.Rest) > 0; i++ {
		number := c.Number()
		if number == uint64(len(headings)) {
			headings = append(headings, c.Part())
		}
		body := c.Part()
		if c.Damaged || number >= uint64(len(headings)) {
			return nil, errDamaged
		}
		outcome, wanted := InDoubt, term == ""
		if len(outcomes) > 0 {
			outcome = outcomes[min(i, len(outcomes)-1)]
		}
		readOpening(&cursor{Rest: body}, func(own []byte) { wanted = wanted || fold(string(own)) == term })
		if outcome == NotMade || !wanted {
			continue
		}
		record, err := decodeRecord(headings[number], body)
		if err != nil {
			return nil, err
		}
		changes = append(changes, Change{Record: record, Run: run, InDoubt: outcome == InDoubt})
	}
	return changes, nil
}
