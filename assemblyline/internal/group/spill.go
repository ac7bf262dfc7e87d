package group

import (
	"container/heap"

	"github.com/loopline/loopline/assemblyline/internal/packed"
	"github.com/loopline/loopline/internal/spool"
)

// blockSize is how much of a list is written and read at once, unless one item is larger.
const blockSize = 32 << 10

// spill keeps a list of items for each partition, all in one temporary file.
type spill struct {
	file  spool.Spool
	lists [partitions]list
}

// list is blocks in the file, and then a tail in memory. No item spans two of them.
type list struct {
	blocks []block
	tail   []byte
	// tailFirst is the position of the tail's first item.
	tailFirst uint64
}

type block struct {
	offset int64
	size   int
	// first is the position of its first item.
	first uint64
}

func (l *list) isEmpty() bool { return len(l.blocks)+len(l.tail) == 0 }

func (l *list) first() uint64 {
	if len(l.blocks) > 0 {
		return l.blocks[0].first
	}
	return l.tailFirst
}

// append adds an item, which has that position in the source, to a list.
func (s *spill) append(i int, position uint64, item []byte) error {
	l := &s.lists[i]
	if len(l.tail) > 0 && len(l.tail)+len(item) > blockSize {
		if err := s.write(l, l.tailFirst, l.tail); err != nil {
			return err
		}
		l.tail = l.tail[:0]
	}
	if len(item) > blockSize {
		return s.write(l, position, item)
	}
	if len(l.tail) == 0 {
		l.tailFirst = position
	}
	l.tail = append(l.tail, item...)
	return nil
}

func (s *spill) write(l *list, first uint64, items []byte) error {
	err := s.file.Append(items)
	l.blocks = append(l.blocks, block{s.file.Size() - int64(len(items)), len(items), first})
	return err
}

// takeBlock removes the first block of a list, or else its tail, and returns its items. It uses buffer if they fit.
func (s *spill) takeBlock(l *list, buffer []byte) ([]byte, error) {
	if len(l.blocks) == 0 {
		tail := l.tail
		l.tail = nil
		return tail, nil
	}
	b := l.blocks[0]
	l.blocks = l.blocks[1:]
	if cap(buffer) < b.size {
		buffer = make([]byte, max(b.size, blockSize))
	}
	_, err := s.file.ReadAt(buffer[:b.size], b.offset)
	return buffer[:b.size], err
}

// close frees the file. The spill may be nil, or closed already.
func (s *spill) close() error {
	if s == nil {
		return nil
	}
	s.lists = [partitions]list{}
	return s.file.Close()
}

// merger gives the groups of a spill whose lists are each in order. An item is a group's position and its records. It reads a
// block only when its turn has come, so that no more than one large group is in memory.
type merger struct {
	from *spill
	// cursors is a heap of the lists that have groups left.
	cursors []*cursor
}

type cursor struct {
	list *list
	// first is the position of the list's next group.
	first uint64
	// rest is what is left of the block in hand, which lies in buffer.
	rest, buffer []byte
}

func newMerger(from *spill) *merger {
	m := &merger{from: from}
	for i := range from.lists {
		if l := &from.lists[i]; !l.isEmpty() {
			heap.Push(m, &cursor{list: l, first: l.first()})
		}
	}
	return m
}

func (m *merger) next() (first uint64, records []byte, err error) {
	if len(m.cursors) == 0 {
		return 0, nil, nil
	}
	c := m.cursors[0]
	if len(c.rest) == 0 {
		if c.rest, err = m.from.takeBlock(c.list, c.buffer); err != nil {
			return 0, nil, err
		}
		if len(c.rest) <= blockSize {
			c.buffer = c.rest
		}
	}
	r := packed.NewReader(c.rest)
	first, records = r.Number(), r.Part()
	switch {
	case r.Damaged:
		return 0, nil, errDamaged
	case len(r.Rest) > 0:
		c.rest = r.Rest
		c.first = r.Number()
	case c.list.isEmpty():
		heap.Pop(m)
		return first, records, nil
	default:
		c.rest, c.first = nil, c.list.first()
	}
	heap.Fix(m, 0)
	return first, records, nil
}

func (m *merger) Len() int           { return len(m.cursors) }
func (m *merger) Less(i, j int) bool { return m.cursors[i].first < m.cursors[j].first }
func (m *merger) Swap(i, j int)      { m.cursors[i], m.cursors[j] = m.cursors[j], m.cursors[i] }
func (m *merger) Push(c any)         { m.cursors = append(m.cursors, c.(*cursor)) }

func (m *merger) Pop() any {
	last := m.cursors[len(m.cursors)-1]
	m.cursors = m.cursors[:len(m.cursors)-1]
	return last
}
