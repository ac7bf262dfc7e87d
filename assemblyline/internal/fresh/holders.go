package fresh

import (
	"context"
	"sync"
	"time"

	"github.com/loopline/loopline/assemblyline/internal/gate"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
)

// lookupsBeforeScan is how many values are looked up one by one. A run that needs more is a load, and reads them all at once.
const lookupsBeforeScan = 64

// column is one attribute of one system.
type column struct{ system, attribute string }

// holders knows which values of a column some entry holds. It is safe for concurrent use.
type holders struct {
	attribute string

	mu sync.Mutex
	// written counts the run's own writes of each value, which a lookup may not see yet.
	written map[string]int
	// scanned has all the values as they were. Others write too, so it is trusted only for a while.
	scanned     map[string]bool
	until       time.Time
	scans       int
	lookups     int
	unscannable bool
}

// add counts a write of the run, and returns what takes that back.
func (h *holders) add(values entry.Value) (undo func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.count(values, 1)
	scansBefore := h.scans
	return func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.count(values, -1)
		if h.scans != scansBefore {
			h.scanned = nil // it may have seen the write
		}
	}
}

func (h *holders) count(values entry.Value, n int) {
	for value := range values.Values() {
		h.written[keyOf(value)] += n
	}
}

// isTaken reports whether some entry has the value. Set lookupsMiss if the target's lookups are case-sensitive, and so could miss
// it: the target is then scanned.
func (h *holders) isTaken(ctx context.Context, g *gate.Gate, wide *gate.Conn, value entry.Value, lookupsMiss bool) (bool, error) {
	key := keyOf(value)
	h.mu.Lock()
	isScanned := h.scanned != nil && time.Now().Before(h.until)
	held := h.written[key] > 0 || isScanned && h.scanned[key]
	scans := !h.unscannable && (lookupsMiss || h.lookups >= lookupsBeforeScan)
	if !isScanned {
		h.lookups++
	}
	h.mu.Unlock()
	if held || isScanned {
		return held, nil
	}
	if scans {
		if scanned, err := h.scan(ctx, g, wide); err != nil || scanned != nil {
			return scanned[key], err
		}
	}
	found, err := g.Find(ctx, wide, connector.Link{{{Attribute: h.attribute, Operator: connector.Equals, Values: value}}})
	return len(found) > 0, err
}

// scan returns nil if the target cannot be read whole.
func (h *holders) scan(ctx context.Context, g *gate.Gate, wide *gate.Conn) (map[string]bool, error) {
	began, scanned := time.Now(), map[string]bool{}
	whole, err := g.TryScan(ctx, wide, func(record connector.Record) bool {
		for value := range record.Entry.Get(h.attribute).Values() {
			scanned[keyOf(value)] = true
		}
		return true
	})
	if err != nil {
		return nil, err
	}
	if !whole {
		scanned = nil
	}
	// Reading again takes at most a twentieth of the run.
	const timesAsLong = 20
	h.mu.Lock()
	defer h.mu.Unlock()
	h.scanned, h.unscannable, h.lookups = scanned, !whole, 0
	h.scans++
	h.until = time.Now().Add(max(time.Minute, timesAsLong*time.Since(began)))
	return scanned, nil
}
