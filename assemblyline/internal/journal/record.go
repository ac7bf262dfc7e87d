// Package journal records a line's changes in its state database, and finds them again.
//
// Records are stored in blocks, which never change. A block is stored before a target can hold its changes, and their outcomes
// are stored afterwards. A block without outcomes is in doubt. Nothing is written for each record alone, not even its place in
// the index, since that would cost as much as the change itself.
package journal

import (
	"encoding/binary"
	"errors"
	"strings"
	"time"

	"github.com/loopline/loopline/assemblyline/internal/packed"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/internal/entrycodec"
)

var errDamaged = errors.New("a stored change is damaged")

// Record is one change, without its secrets.
type Record struct {
	Time         time.Time
	Step, Target string
	Operation    entry.Operation
	Key, Source  string
	// Terms are the values, beside Key, by which a search finds it.
	Terms []string
	// Edits lose their Added and Removed, which follow from Old and New.
	Edits []connector.Edit
}

// Encoded is a record as it is stored: its heading, which many records share, and then its body.
type Encoded []byte

// Append appends the record's encoding.
func (r *Record) Append(out Encoded) Encoded {
	var space [256]byte
	heading := packed.AppendPart(packed.AppendPart(packed.AppendPart(space[:0], r.Step), r.Target), r.Operation)
	for i := range r.Edits {
		heading = packed.AppendPart(heading, r.Edits[i].Name)
	}
	out = binary.BigEndian.AppendUint64(packed.AppendPart(out, heading), uint64(r.Time.UnixNano()))
	out = binary.AppendUvarint(packed.AppendPart(out, r.Key), uint64(len(r.Terms)))
	for _, term := range r.Terms {
		out = packed.AppendPart(out, term)
	}
	out = packed.AppendPart(out, r.Source)
	for i := range r.Edits {
		out = entrycodec.AppendExact(entrycodec.AppendExact(out, r.Edits[i].Old), r.Edits[i].New)
	}
	return out
}

// cursor reads encoded data.
type cursor = packed.Reader[[]byte]

// readFixed reads a big-endian number of so many bytes.
func readFixed(c *cursor, size uint64) (n uint64) {
	for _, b := range c.Take(size) {
		n = n<<8 | uint64(b)
	}
	return n
}

// readOpening reads the start of a body: its time, and then the key and each term, which it gives to visit.
func readOpening(c *cursor, visit func(term []byte)) (nanoseconds int64) {
	nanoseconds = int64(readFixed(c, 8))
	visit(c.Part())
	for n := c.Number(); n > 0 && !c.Damaged; n-- {
		visit(c.Part())
	}
	return nanoseconds
}

func decodeRecord(heading, body []byte) (Record, error) {
	h, b := cursor{Rest: heading}, cursor{Rest: body}
	r := Record{Step: string(h.Part()), Target: string(h.Part()), Operation: entry.Operation(h.Part())}
	r.Time = time.Unix(0, readOpening(&b, func(term []byte) { r.Terms = append(r.Terms, string(term)) })).UTC()
	r.Key, r.Terms, r.Source = r.Terms[0], r.Terms[1:], string(b.Part())
	values, err := entrycodec.DecodeValues(b.Rest)
	for ; len(values) >= 2; values = values[2:] {
		r.Edits = append(r.Edits, connector.Edit{Name: string(h.Part()), Old: values[0], New: values[1]})
	}
	if err != nil || h.Damaged || b.Damaged || len(h.Rest)+len(values) > 0 {
		return Record{}, errDamaged
	}
	return r, nil
}

// fold gives one spelling to the terms that differ only in letter case or, as DNs may, in the spaces after commas.
func fold(term string) string {
	return strings.ReplaceAll(strings.ToLower(strings.TrimSpace(term)), ", ", ",")
}
