package group

import (
	"context"
	"encoding/binary"
	"errors"
	"hash/maphash"

	"github.com/loopline/loopline/assemblyline/internal/packed"
)

// partitions is how many ways a source is divided that memory does not hold.
const partitions = 64

// groups gives whole groups, in the order of their first records.
type groups interface {
	// next returns the position of a group's first record, and all its records, which are valid until the next call. After the last
	// group they are nil.
	next() (first uint64, records []byte, err error)
}

// gatherer brings the records of each key together. If they outgrow its memory, it divides them on disk by a hash of the key,
// gathers each partition by itself, and merges the results.
type gatherer struct {
	memory int
	// buffer has the items while memory holds them. An item is a key, a position in the source, and a record.
	buffer []byte
	// manyKeys means that the buffer has more than one key, so that dividing it can help.
	manyKeys bool

	seed    maphash.Seed
	divided *spill
	results *spill
}

func appendItem(out, key []byte, position uint64, record []byte) []byte {
	return packed.AppendPart(binary.AppendUvarint(packed.AppendPart(out, key), position), record)
}

// add takes any number of items, in the order of the source.
func (g *gatherer) add(items []byte) error {
	for r := packed.NewReader(items); len(r.Rest) > 0; {
		start := r.Rest
		key, position, _ := r.Part(), r.Number(), r.Part()
		if r.Damaged {
			return errDamaged
		}
		if err := g.addItem(key, position, start[:len(start)-len(r.Rest)]); err != nil {
			return err
		}
	}
	return nil
}

func (g *gatherer) addItem(key []byte, position uint64, item []byte) error {
	if g.divided != nil {
		return g.divided.append(int(maphash.Bytes(g.seed, key)%partitions), position, item)
	}
	g.buffer = append(g.buffer, item...)
	if !g.manyKeys {
		first := packed.NewReader(g.buffer)
		g.manyKeys = string(first.Part()) != string(key)
	}
	if len(g.buffer) <= g.memory || !g.manyKeys {
		return nil
	}
	items := g.buffer
	g.buffer, g.seed, g.divided = nil, maphash.MakeSeed(), &spill{}
	return g.add(items)
}

// finish returns the groups, which are valid until close.
func (g *gatherer) finish(ctx context.Context) (groups, error) {
	if g.divided == nil {
		return newTable(g.buffer), nil
	}
	g.results = &spill{}
	var buffer []byte
	for i := range partitions {
		inner := &gatherer{memory: g.memory, buffer: buffer[:0]}
		if err := errors.Join(g.gatherPartition(ctx, i, inner), inner.close()); err != nil {
			return nil, err
		}
		buffer = inner.buffer
	}
	return newMerger(g.results), g.divided.close()
}

// gatherPartition writes the groups of a partition to the list of the same number in results.
func (g *gatherer) gatherPartition(ctx context.Context, i int, inner *gatherer) (err error) {
	var data []byte
	for list := &g.divided.lists[i]; !list.isEmpty(); {
		if data, err = g.divided.takeBlock(list, data); err == nil {
			err = inner.add(data)
		}
		if err != nil {
			return err
		}
	}
	gathered, err := inner.finish(ctx)
	for err == nil {
		first, records, err := gathered.next()
		if records == nil || err != nil {
			return errors.Join(err, ctx.Err())
		}
		data = packed.AppendPart(binary.AppendUvarint(data[:0], first), records)
		if err := g.results.append(i, first, data); err != nil {
			return err
		}
	}
	return err
}

func (g *gatherer) close() error { return errors.Join(g.divided.close(), g.results.close()) }

// table gives the groups of items that are in memory.
type table struct {
	items []byte
	// records has one for each item, and starts the first record of each group that is yet to be given.
	records []span
	starts  []start
	joined  []byte
}

// span is where a record lies among the items. next is the following record of its group, or 0.
type span struct{ from, to, next int }

type start struct {
	position    uint64
	first, last int
}

func newTable(items []byte) *table {
	t := &table{items: items}
	byKey := map[string]int{}
	for r := packed.NewReader(items); len(r.Rest) > 0; {
		key, position, record := r.Part(), r.Number(), r.Part()
		at, end := len(t.records), len(items)-len(r.Rest)
		t.records = append(t.records, span{from: end - len(record), to: end})
		if i, known := byKey[string(key)]; known {
			t.records[t.starts[i].last].next = at
			t.starts[i].last = at
		} else {
			byKey[string(key)] = len(t.starts)
			t.starts = append(t.starts, start{position, at, at})
		}
	}
	return t
}

func (t *table) next() (uint64, []byte, error) {
	if len(t.starts) == 0 {
		return 0, nil, nil
	}
	group := t.starts[0]
	t.starts, t.joined = t.starts[1:], t.joined[:0]
	for at := group.first; ; at = t.records[at].next {
		t.joined = append(t.joined, t.items[t.records[at].from:t.records[at].to]...)
		if at == group.last {
			return group.position, t.joined, nil
		}
	}
}
