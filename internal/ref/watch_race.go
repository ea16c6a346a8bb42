//go:build race

package ref

import (
	"runtime"
	"unsafe"
)

// watch tells the race detector of a read. CI builds this package without the detector's hooks,
// since all other memory that it touches is its own.
func watch(memory []byte) {
	runtime.RaceReadRange(unsafe.Pointer(unsafe.SliceData(memory)), len(memory))
}
