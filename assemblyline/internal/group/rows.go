package group

import (
	"encoding/binary"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/loopline/loopline/assemblyline/internal/packed"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/internal/entrycodec"
)

// maxShapes bounds the lists of names that are kept for a source whose records all differ.
const maxShapes = 1024

var errDamaged = errors.New("the temporary file of the groups is damaged")

// codec packs the records of one source, with each list of names kept once. One goroutine may pack while any unpack.
type codec struct {
	// last is the number of the latest shape, which the next record will mostly have too.
	last int
	// lastLayout, if set, is a layout that is known to have that shape.
	lastLayout *entry.Layout
	numbers    map[string]int
	scratch    []byte

	mu sync.Mutex
	// shapes only grows. A record's number counts from 1, and is 0 if it brings its own names.
	shapes []shape
}

type shape struct {
	names  []string
	layout *entry.Layout
}

func (c *codec) pack(out []byte, e *entry.Entry) []byte {
	if layout, _ := e.Row(); layout == nil || layout != c.lastLayout {
		c.last, c.lastLayout = c.numberOf(e), layout
	}
	number := c.last
	out = binary.AppendUvarint(out, uint64(number))
	if number == 0 {
		return c.packWhole(out, e)
	}
	for _, value := range e.All() {
		switch kind := value.Kind(); {
		case kind == entry.KindText:
			out = packed.AppendPart(append(out, byte(kind)), value.String())
		case kind == entry.KindInt:
			out = binary.AppendUvarint(append(out, byte(kind)), uint64(value.Int()))
		case kind == entry.KindDecimal:
			out = packed.AppendPart(append(out, byte(kind)), value.String())
		case kind == entry.KindNull && !value.IsJSONNull():
			out = append(out, byte(kind))
		default:
			out = c.packWhole(append(out, byte(entry.KindNested)), entry.New().Set("", value))
		}
	}
	return out
}

func (c *codec) packWhole(out []byte, e *entry.Entry) []byte {
	c.scratch = entrycodec.Append(c.scratch[:0], e)
	return packed.AppendPart(out, c.scratch)
}

func (c *codec) numberOf(e *entry.Entry) int {
	if c.last > 0 && hasNames(e, c.shapes[c.last-1].names) {
		return c.last
	}
	names := e.Names()
	key := strings.Join(names, "\x00")
	if known := c.numbers[key]; known > 0 && slices.Equal(names, c.shapes[known-1].names) {
		return known
	}
	if layout := entry.NewLayout(names...); len(c.shapes) < maxShapes && slices.Equal(layout.Names(), names) {
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.numbers == nil {
			c.numbers = map[string]int{}
		}
		c.shapes = append(c.shapes, shape{names, layout})
		c.numbers[key] = len(c.shapes)
		return len(c.shapes)
	}
	return 0
}

func hasNames(e *entry.Entry, names []string) bool {
	at := 0
	for name := range e.All() {
		if at == len(names) || names[at] != name {
			return false
		}
		at++
	}
	return at == len(names)
}

// unpacker reads what was packed. Its texts share the bytes of data.
type unpacker struct {
	packed.Reader[string]
	shapes []shape
}

func (c *codec) unpacker(data string) *unpacker {
	c.mu.Lock()
	defer c.mu.Unlock()
	return &unpacker{packed.NewReader(data), c.shapes}
}

func (u *unpacker) whole() *entry.Entry {
	e, err := entrycodec.Decode([]byte(u.Part()))
	if err != nil {
		u.Fail()
	}
	return e
}

func (u *unpacker) entry() *entry.Entry {
	number := u.Number()
	if number == 0 || number > uint64(len(u.shapes)) {
		return u.whole()
	}
	e, values := u.shapes[number-1].layout.Blank()
	for i := range values {
		switch entry.Kind(u.Number()) {
		case entry.KindNull:
		case entry.KindText:
			values[i] = entry.Text(u.Part())
		case entry.KindInt:
			values[i] = entry.Int(int64(u.Number()))
		case entry.KindDecimal:
			values[i], _ = entry.Decimal(u.Part()) // it was one
		default:
			values[i] = u.whole().Get("")
		}
	}
	return e
}
