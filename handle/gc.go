package handle

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// garbageBytes is how much garbage may build up between collections of a small heap.
const garbageBytes = 48 << 20

// PaceGC sets the pace of Go's collector for a process that is all ours, unless the user
// has set GOGC or GOMEMLIMIT. The heap is mostly buffers without pointers, so a collection
// costs about the same at any size. Go's default would collect a small heap every few
// batches, and let a large one double. Call it once.
func PaceGC() {
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		repaceGC(0)
	}
}

// repaceGC runs after each collection. current is the percentage that it last set.
func repaceGC(current int) {
	heap := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/heap:bytes"}}
	metrics.Read(heap)
	percent := gcPercent(heap[0].Value.Uint64(), heap[1].Value.Uint64())
	if percent != current {
		debug.SetGCPercent(percent)
	}
	runtime.AddCleanup(new(*byte), repaceGC, percent)
}

// gcPercent returns GOGC for a live heap, of which the scanned bytes hold pointers.
func gcPercent(live, scanned uint64) int {
	// The heap can grow by the most before the next adjustment, so that is kept modest.
	// Each adjustment stops the world, so they go in steps.
	const step, most = 25, 800
	percent := 100 * max(garbageBytes, min(scanned, live)) / max(live, 1)
	return int(min(max(percent/step*step, step), most))
}
