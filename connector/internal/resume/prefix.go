package resume

import "hash/crc32"

var byteTable = crc32.MakeTable(crc32.Castagnoli)

// prefix stands for the first bytes of a file.
type prefix struct {
	size uint64
	sum  uint32
}

func (p prefix) with(data []byte) prefix {
	return prefix{p.size + uint64(len(data)), crc32.Update(p.sum, byteTable, data)}
}

// prefixWriter sums the bytes that a parser takes, and notices whether they start with those of an earlier reading.
type prefixWriter struct {
	taken, wanted prefix
	found         bool
}

func (w *prefixWriter) Write(data []byte) (int, error) {
	if w.taken.size < w.wanted.size {
		lacking := min(w.wanted.size-w.taken.size, uint64(len(data)))
		w.found = w.taken.with(data[:lacking]) == w.wanted
	}
	w.taken = w.taken.with(data)
	return len(data), nil
}
