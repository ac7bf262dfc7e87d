// Package packed writes and reads sequences of numbers and parts. A number is a uvarint, and a part is its length and then its bytes.
package packed

import "encoding/binary"

// Data is what can be read. The parts of a string are strings, and share its bytes.
type Data interface{ ~string | ~[]byte }

// AppendPart appends a part.
func AppendPart[D Data](out []byte, part D) []byte {
	return append(binary.AppendUvarint(out, uint64(len(part))), part...)
}

// Reader takes from the front of its data. Past the end it gives zeros, so that a caller checks Damaged only once.
type Reader[D Data] struct {
	Rest    D
	Damaged bool
}

// NewReader returns a reader of data.
func NewReader[D Data](data D) Reader[D] { return Reader[D]{Rest: data} }

// Fail marks the data as damaged, and ends it.
func (r *Reader[D]) Fail() { *r = Reader[D]{Damaged: true} }

// Number reads a number.
func (r *Reader[D]) Number() (n uint64) {
	for i := range min(len(r.Rest), binary.MaxVarintLen64) {
		b := r.Rest[i]
		n |= uint64(b&0x7f) << (7 * i)
		if b < 0x80 {
			r.Rest = r.Rest[i+1:]
			return n
		}
	}
	r.Fail()
	return 0
}

// Take reads so many bytes.
func (r *Reader[D]) Take(size uint64) (taken D) {
	if size > uint64(len(r.Rest)) {
		r.Fail()
		return taken
	}
	taken, r.Rest = r.Rest[:size], r.Rest[size:]
	return taken
}

// Part reads what [AppendPart] wrote.
func (r *Reader[D]) Part() D { return r.Take(r.Number()) }
