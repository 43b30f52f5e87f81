// Package prefault has the kernel map the start of the heap in one call. Left to a
// fault for each page, that delays the first request by 0.7 ms.
//
// It imports so little in order to be set up before the libraries that fill those pages.
package prefault

import (
	"runtime"
	"syscall"
	"unsafe"
)

const (
	// populateWrite is MADV_POPULATE_WRITE, which changes no contents.
	populateWrite = 23
	// startUpHeap is about what the libraries' set-up and the first request take.
	startUpHeap = 3 << 20
)

// edge is large enough to get fresh pages of its own, after which the heap goes on.
var edge []byte

func init() {
	runtime.MemProfileRate = 0 // on because NATS links pprof in; nothing reads the samples
	edge = make([]byte, 40<<10)
	go func() {
		_, _, _ = syscall.Syscall(syscall.SYS_MADVISE, uintptr(unsafe.Pointer(&edge[0])), startUpHeap, populateWrite) // before Linux 5.14 it fails, and pages fault as usual
	}()
}
