package main

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

const (
	// headroom is how much garbage may gather between collections, however little is live. A streaming run keeps only a
	// few MiB, and by the default ratio would collect hundreds of times a second.
	headroom = 32 << 20
	// smallestHeap is the heap size that the runtime scales by the percentage when less is live.
	smallestHeap   = 4 << 20
	defaultPercent = 100
)

// tuneCollector sets the collector's ratio from the live heap, now and after each collection.
func tuneCollector() {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(percentFor(live[0].Value.Uint64()))
	// An object with a pointer is allocated alone, so the next collection frees it.
	runtime.AddCleanup(new(*byte), func(struct{}) { tuneCollector() }, struct{}{})
}

func percentFor(live uint64) int {
	return max(defaultPercent, int(headroom*100/max(live, smallestHeap)))
}
