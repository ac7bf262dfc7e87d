package delta

import (
	"maps"
	"slices"
	"sync"

	"github.com/cespare/xxhash/v2"
)

// Fingerprint stands for one entry of one system. Two entries with the same one would only spare one more from a delete.
type Fingerprint uint64

// FingerprintOf is the same in every process and every run.
func FingerprintOf(system, id string) Fingerprint {
	const oddMultiplier = 0x9e3779b97f4a7c15
	return Fingerprint(xxhash.Sum64String(system)*oddMultiplier ^ xxhash.Sum64String(id))
}

// With turns the fingerprint of a system's empty ID into that of another ID.
func (f Fingerprint) With(id string) Fingerprint {
	return f ^ FingerprintOf("", "") ^ FingerprintOf("", id)
}

// Links is the set of entries that a run has linked or written, and which no inferred delete may touch. It only grows,
// whatever is undone. The zero Links is empty, and safe for concurrent use.
type Links struct {
	mu  sync.Mutex
	set map[Fingerprint]struct{}
}

// Add adds entries.
func (l *Links) Add(links ...Fingerprint) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.set == nil {
		l.set = map[Fingerprint]struct{}{}
	}
	for _, link := range links {
		l.set[link] = struct{}{}
	}
}

// Has reports whether the entry is in the set.
func (l *Links) Has(link Fingerprint) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	_, ok := l.set[link]
	return ok
}

// All returns the set's entries.
func (l *Links) All() []Fingerprint {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Collect(maps.Keys(l.set))
}
