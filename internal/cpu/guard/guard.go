// Package guard gives tests buffers that fault when assembly strays outside them.
package guard

import (
	"testing"
	"unsafe"
)

// A Side is the end of a buffer that adjoins an inaccessible guard page.
type Side uint8

// The sides.
const (
	After Side = iota
	Before
)

// Copy returns a copy of data, whose elements hold no pointers, with an inaccessible
// page on the given side. It lasts until the test ends.
func Copy[T any](t testing.TB, side Side, data []T) []T {
	t.Helper()
	if len(data) == 0 {
		return nil
	}
	size := len(data) * int(unsafe.Sizeof(data[0]))
	memory := fenced(t, size)
	if side == After {
		memory = memory[len(memory)-size:]
	}
	buffer := unsafe.Slice((*T)(unsafe.Pointer(&memory[0])), len(data))
	copy(buffer, data)
	return buffer
}
