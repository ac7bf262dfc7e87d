package lanes

import (
	"context"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/loopline/loopline/assemblyline/internal/source"
)

// order keeps entries with one link value in the feed's order, whichever lanes they go to. The zero order is empty.
type order struct {
	// latest has the last unfinished batch with each key.
	latest map[uint64]*batch
}

// follow notes that a batch has the keys, and returns the other batches that it must come after.
func (o *order) follow(keys []uint64, b *batch) (earlier []*batch) {
	if o.latest == nil {
		o.latest = map[uint64]*batch{}
	}
	for _, key := range keys {
		if last := o.latest[key]; last != nil && last != b && !slices.Contains(earlier, last) {
			earlier = append(earlier, last)
		}
		o.latest[key] = b
	}
	return earlier
}

func (o *order) forget(keys []uint64, b *batch) {
	for _, key := range keys {
		if o.latest[key] == b {
			delete(o.latest, key)
		}
	}
}

// LooseKey is the same for keys that differ only in letter case, in spaces around them or in leading zeros, as a target may
// take those as equal.
func LooseKey(key string) uint64 {
	return xxhash.Sum64String(strings.TrimLeft(strings.ToLower(strings.TrimSpace(key)), "0"))
}

// MustWait reports whether a batch that the item must come after is still under way.
func MustWait(it *source.Item) bool {
	return slices.ContainsFunc(it.Lane.After, func(done <-chan struct{}) bool {
		select {
		case <-done:
			return false
		default:
			return true
		}
	})
}

// Await waits for the batches that the item must come after. Its lane must hold no lock meanwhile.
func Await(ctx context.Context, it *source.Item) error {
	for _, done := range it.Lane.After {
		select {
		case <-done:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}
