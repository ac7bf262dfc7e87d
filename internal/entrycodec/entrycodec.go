// Package entrycodec is the binary form in which entries are stored and sent. Every value comes back as it left.
//
// Format 1: the byte 1, then an entry. An entry is its operation, a count, and that many pairs of a name and a value.
// A value is a tag byte and its payload. Counts and lengths are varints. Stored data depends on the tags, so they
// never change.
package entrycodec

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/loopline/loopline/entry"
)

const (
	version  = 1
	maxDepth = 1000

	tagNull    = '0'
	tagText    = 's'
	tagInt     = 'i'
	tagDecimal = 'n'
	tagFloat   = 'f'
	tagBool    = 'b'
	tagTime    = 't'
	tagDate    = 'd'
	tagBytes   = 'x'
	tagNested  = 'e'
	tagList    = 'l'
)

// Append appends e.
func Append(out []byte, e *entry.Entry) []byte { return appendEntry(append(out, version), e) }

func appendEntry(out []byte, e *entry.Entry) []byte {
	count := 0
	for range e.All() {
		count++
	}
	out = binary.AppendVarint(appendString(out, string(e.Operation)), int64(count))
	for name, value := range e.All() {
		out = AppendValue(appendString(out, name), value)
	}
	return out
}

func appendString(out []byte, s string) []byte {
	return append(binary.AppendVarint(out, int64(len(s))), s...)
}

// AppendValue appends one value. Different values give different bytes, so the result can serve as a key.
func AppendValue(out []byte, v entry.Value) []byte {
	switch v.Kind() {
	case entry.KindText:
		return appendString(append(out, tagText), v.String())
	case entry.KindInt:
		return binary.AppendVarint(append(out, tagInt), v.Int())
	case entry.KindDecimal:
		return appendString(append(out, tagDecimal), v.String())
	case entry.KindFloat:
		return binary.AppendVarint(append(out, tagFloat), int64(math.Float64bits(v.Float())))
	case entry.KindBool:
		if v.Bool() {
			return binary.AppendVarint(append(out, tagBool), 1)
		}
		return binary.AppendVarint(append(out, tagBool), 0)
	case entry.KindTime:
		_, offset := v.Time().Zone()
		out = binary.AppendVarint(append(out, tagTime), v.Time().Unix())
		return binary.AppendVarint(binary.AppendVarint(out, int64(v.Time().Nanosecond())), int64(offset))
	case entry.KindDate:
		return binary.AppendVarint(append(out, tagDate), v.Time().Unix())
	case entry.KindBytes:
		return appendString(append(out, tagBytes), string(v.Bytes()))
	case entry.KindNested:
		return appendEntry(append(out, tagNested), v.Entry())
	case entry.KindList:
		out = binary.AppendVarint(append(out, tagList), int64(v.Len()))
		for item := range v.Values() {
			out = AppendValue(out, item)
		}
		return out
	default:
		return append(out, tagNull)
	}
}

var errDamaged = errors.New("the stored entry is damaged")

// Decode reads what Append wrote.
func Decode(data []byte) (*entry.Entry, error) {
	if len(data) == 0 {
		return nil, errDamaged
	}
	if data[0] != version {
		return nil, fmt.Errorf("the stored entry has format %d, which needs a later Loopline", data[0])
	}
	d := decoder{data: data[1:]}
	e := d.entry(0)
	if d.damaged || len(d.data) > 0 {
		return nil, errDamaged
	}
	return e, nil
}

type decoder struct {
	data    []byte
	damaged bool
}

func (d *decoder) fail() { d.data, d.damaged = nil, true }

func (d *decoder) int() int64 {
	n, size := binary.Varint(d.data)
	if size <= 0 {
		d.fail()
		return 0
	}
	d.data = d.data[size:]
	return n
}

// count reads a number of things that each take at least a byte.
func (d *decoder) count() int {
	n := d.int()
	if n < 0 || n > int64(len(d.data)) {
		d.fail()
		return 0
	}
	return int(n)
}

func (d *decoder) bytes() []byte {
	n := d.count()
	b := d.data[:n]
	d.data = d.data[n:]
	return b
}

func (d *decoder) entry(depth int) *entry.Entry {
	e := entry.New()
	e.Operation = entry.Operation(d.bytes())
	for range d.count() {
		e.Set(string(d.bytes()), d.value(depth+1))
	}
	return e
}

func (d *decoder) value(depth int) entry.Value {
	if len(d.data) == 0 || depth > maxDepth {
		d.fail()
		return entry.Value{}
	}
	tag := d.data[0]
	d.data = d.data[1:]
	switch tag {
	case tagNull:
		return entry.Value{}
	case tagText:
		return entry.Text(string(d.bytes()))
	case tagInt:
		return entry.Int(d.int())
	case tagDecimal:
		if v, err := entry.Decimal(string(d.bytes())); err == nil {
			return v
		}
	case tagFloat:
		return entry.Float(math.Float64frombits(uint64(d.int())))
	case tagBool:
		return entry.Bool(d.int() == 1)
	case tagTime:
		return entry.Time(time.Unix(d.int(), d.int()).In(time.FixedZone("", int(d.int()))))
	case tagDate:
		return entry.Date(time.Unix(d.int(), 0).UTC())
	case tagBytes:
		return entry.Bytes(d.bytes())
	case tagNested:
		return entry.Nested(d.entry(depth))
	case tagList:
		items := make([]entry.Value, d.count())
		for i := range items {
			items[i] = d.value(depth + 1)
		}
		return entry.List(items...)
	}
	d.fail()
	return entry.Value{}
}
