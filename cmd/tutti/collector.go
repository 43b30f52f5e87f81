package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

const (
	// Garbage may come to the larger of leastGarbage and half the live heap. Go's own
	// rule, all of the live heap or 4 MB, collects during start-up and doubles a large heap.
	leastGarbage = 12 << 20
	leastPercent = 50
	smallHeap    = 4 << 20
)

// paceCollector sets when the next collection comes, and is called again after it.
func paceCollector() {
	if os.Getenv("GOGC") != "" {
		return
	}
	debug.SetGCPercent(100 * leastGarbage / smallHeap)
	var again func(struct{})
	again = func(struct{}) {
		live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
		metrics.Read(live)
		debug.SetGCPercent(max(leastPercent, int(100*leastGarbage/max(live[0].Value.Uint64(), smallHeap))))
		runtime.AddCleanup(new([64]byte), again, struct{}{})
	}
	runtime.AddCleanup(new([64]byte), again, struct{}{})
}
