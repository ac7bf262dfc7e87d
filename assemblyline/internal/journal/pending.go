package journal

import (
	"cmp"
	"math/big"
	"sync"

	"github.com/loopline/loopline/assemblyline/internal/packed"
	"github.com/loopline/loopline/internal/spool"
)

const recentBytes = 1 << 20

// Pending has the records of changes that have yet to take effect, and may be undone first. One cycle may have millions. The zero
// Pending is empty, and safe for concurrent use.
type Pending struct {
	mu sync.Mutex
	// The latest records are in recent. The older ones are in earlier, many to each record of that spool.
	recent  []byte
	earlier spool.Spool
	count   int
	// dropped has a bit for each record.
	dropped big.Int
	// failed is why a record could not be added.
	failed error
}

// Add adds a copy of a record, and returns its number. A failure is reported by Records.
func (p *Pending) Add(record Encoded) int {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.recent) >= recentBytes {
		p.failed = cmp.Or(p.failed, p.earlier.Append(p.recent))
		p.recent = p.recent[:0]
	}
	p.recent = packed.AppendPart(p.recent, record)
	p.count++
	return p.count - 1
}

// Drop takes a record back.
func (p *Pending) Drop(number int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.dropped.SetBit(&p.dropped, number, 1)
}

// Records visits the records that were not dropped. It can be called only once.
func (p *Pending) Records(visit func(Encoded) error) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	number, err := 0, p.failed
	for i := 0; i <= p.earlier.Len() && err == nil; i++ {
		c := cursor{Rest: p.recent}
		if i < p.earlier.Len() {
			c.Rest, err = p.earlier.Next()
		}
		for ; len(c.Rest) > 0 && err == nil; number++ {
			if record := c.Part(); p.dropped.Bit(number) == 0 {
				err = visit(record)
			}
		}
	}
	return err
}

// Clear drops all the records.
func (p *Pending) Clear() {
	p.mu.Lock()
	defer p.mu.Unlock()
	_ = p.earlier.Close() // only a temporary file is at stake
	p.dropped.SetInt64(0)
	p.recent, p.count, p.failed = p.recent[:0], 0, nil
}
