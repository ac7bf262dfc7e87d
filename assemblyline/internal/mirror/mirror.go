// Package mirror keeps a copy of a target's entries in memory, under the keys of a link.
package mirror

import (
	"encoding/binary"
	"iter"
	"slices"
	"strings"

	"github.com/loopline/loopline/assemblyline/internal/packed"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
)

const (
	firstBlock, largestBlock = 4 << 10, 256 << 10
	// rowOverhead and keyOverhead are about what the lists and the index take for each.
	rowOverhead, keyOverhead = 24, 56
)

// Mirror holds records packed into blocks of text, which take a third of the space and cost the collector nothing. The zero
// Mirror is empty.
type Mirror struct {
	rows []string
	// asked says of each row whether Find has given it.
	asked []bool
	// last has the latest match of each key, as its position in matches plus one.
	last    map[string]int32
	matches []match
	// others has the values that are not text.
	others []entry.Value

	shapes  []shape
	byNames map[string]int
	// shape is that of the latest row.
	shape int

	block   strings.Builder
	scratch []byte
	names   []string
	size    int
}

// match is a row that has a key. previous is like [Mirror.last].
type match struct{ row, previous int32 }

type shape struct {
	names  []string
	layout *entry.Layout
}

// Size returns about how many bytes the mirror takes.
func (m *Mirror) Size() int { return m.size }

// Add keeps a record under its keys. It reports false for one that could not be given back exactly.
func (m *Mirror) Add(record connector.Record, keys []string) bool {
	if !m.chooseShape(record.Entry) || record.Progress != nil || record.Entry.Operation != "" {
		return false
	}
	row := binary.AppendUvarint(m.scratch[:0], uint64(m.shape))
	row = binary.AppendUvarint(row, uint64(record.Place.Line))
	row = appendText(appendText(row, record.ID), record.Place.Source)
	for _, value := range record.Entry.All() {
		if value.Kind() == entry.KindText {
			row = appendText(row, value.String())
			continue
		}
		row = binary.AppendUvarint(row, uint64(len(m.others))<<1|1)
		m.others = append(m.others, value)
		m.size += 2 * value.Size()
	}
	m.rows, m.asked = append(m.rows, m.keep(row)), append(m.asked, false)
	m.scratch = row
	m.size += rowOverhead
	if m.last == nil {
		m.last = map[string]int32{}
	}
	for _, key := range keys {
		own := match{row: int32(len(m.rows) - 1), previous: m.last[key]}
		if own.previous > 0 && m.matches[own.previous-1].row == own.row {
			continue
		}
		m.matches = append(m.matches, own)
		m.last[m.keep(append(m.scratch[:0], key...))] = int32(len(m.matches))
		m.size += keyOverhead
	}
	return true
}

// appendText starts with an even number. An odd one in its place is a position in others.
func appendText(row []byte, text string) []byte {
	return append(binary.AppendUvarint(row, uint64(len(text))<<1), text...)
}

func (m *Mirror) keep(data []byte) string {
	if m.block.Cap()-m.block.Len() < len(data) {
		size := max(len(data), min(max(2*m.block.Cap(), firstBlock), largestBlock))
		m.block = strings.Builder{}
		m.block.Grow(size)
		m.size += size
	}
	m.block.Write(data)
	return m.block.String()[m.block.Len()-len(data):]
}

// chooseShape reports false for names that differ in letter case alone.
func (m *Mirror) chooseShape(e *entry.Entry) bool {
	m.names = m.names[:0]
	for name := range e.All() {
		m.names = append(m.names, name)
	}
	if len(m.shapes) > 0 && slices.Equal(m.shapes[m.shape].names, m.names) {
		return true
	}
	joined := strings.Join(m.names, "\x00")
	if known, ok := m.byNames[joined]; ok {
		m.shape = known
		return true
	}
	if e.CheckNames() != nil {
		return false
	}
	if m.byNames == nil {
		m.byNames = map[string]int{}
	}
	m.shape = len(m.shapes)
	m.shapes, m.byNames[joined] = append(m.shapes, shape{slices.Clone(m.names), entry.NewLayout(m.names...)}), m.shape
	m.size += len(joined) + len(m.names)*2*keyOverhead
	return true
}

// HasOne reports whether just one record has a key.
func (m *Mirror) HasOne(key string) bool {
	at := m.last[key]
	return at > 0 && m.matches[at-1].previous == 0
}

// Find returns the records with a key, in the order of their adding. The entries are new, but share their lists.
func (m *Mirror) Find(key string) (found []connector.Record) {
	for at := m.last[key]; at > 0; at = m.matches[at-1].previous {
		row := m.matches[at-1].row
		m.asked[row] = true
		found = append(found, m.unpack(m.rows[row]))
	}
	slices.Reverse(found)
	return found
}

// All yields each record.
func (m *Mirror) All() iter.Seq[connector.Record] {
	return func(yield func(connector.Record) bool) {
		for _, row := range m.rows {
			if !yield(m.unpack(row)) {
				return
			}
		}
	}
}

// IDs yields the ID of each record, and whether Find has given it.
func (m *Mirror) IDs() iter.Seq2[string, bool] {
	return func(yield func(string, bool) bool) {
		for i, row := range m.rows {
			r := packed.NewReader(row)
			r.Number()
			r.Number()
			if !yield(readText(&r), m.asked[i]) {
				return
			}
		}
	}
}

func (m *Mirror) unpack(row string) (record connector.Record) {
	r := packed.NewReader(row)
	shape := &m.shapes[r.Number()]
	record.Place.Line = int(r.Number())
	record.ID = readText(&r)
	record.Place.Source = readText(&r)
	values := make([]entry.Value, len(shape.names))
	for i := range values {
		if tag := r.Number(); tag&1 == 0 {
			values[i] = entry.Text(r.Take(tag >> 1))
		} else {
			values[i] = m.others[tag>>1]
		}
	}
	record.Entry = shape.layout.New(values)
	return record
}

// readText reads what appendText wrote.
func readText(r *packed.Reader[string]) string { return r.Take(r.Number() >> 1) }
