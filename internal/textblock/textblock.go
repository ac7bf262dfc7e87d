// Package textblock makes many short strings with few allocations.
package textblock

import "unsafe"

// blockSize is small, since a text that is kept keeps its whole block alive.
const blockSize = 2 << 10

// Block makes strings in memory that it allocates for many at once. No byte is handed out twice, so each string may be kept.
// The zero Block is ready. It is for one goroutine at a time, and must not be copied.
type Block struct {
	free []byte
	// size is that of the last block. The first are smaller, as many sources have only a record or two.
	size int
}

// String returns a copy of text. A nil Block allocates it alone.
func (b *Block) String(text []byte) string {
	if b == nil || len(text) == 0 || len(text) > blockSize/4 {
		return string(text)
	}
	if len(b.free) < len(text) {
		b.size = min(blockSize, 2*max(b.size, len(text)))
		b.free = make([]byte, b.size)
	}
	copied := unsafe.String(&b.free[0], copy(b.free, text))
	b.free = b.free[len(text):]
	return copied
}
