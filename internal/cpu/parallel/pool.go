package parallel

import (
	"math/bits"
	"strings"
	"sync"
	"unsafe"
)

const (
	cacheLine = 64
	// Buffers come in 2^classBits sizes per doubling, which wastes at most an eighth.
	classBits = 3
)

// pools holds the first byte of each idle buffer, by size class.
var pools [bits.UintSize << classBits]sync.Pool

// class returns the size class of a buffer of n > 0 bytes, and the size of that class.
func class(n int) (index, size int) {
	lines := uint(n-1) / cacheLine
	shift := max(0, bits.Len(lines)-classBits-1)
	top := int(lines >> shift)
	return shift<<classBits + top, (top + 1) << shift * cacheLine
}

// Get returns n elements of arbitrary content, aligned to a cache line. T must hold no pointer
// and have a size that divides the line's. The slice may go back through Put, or be left to the garbage collector.
func Get[T any](n int) []T {
	if n == 0 {
		return nil
	}
	width := int(unsafe.Sizeof(*new(T)))
	index, size := class(n * width)
	first, ok := pools[index].Get().(*byte)
	if !ok {
		first = fresh(size)
	}
	return unsafe.Slice((*T)(unsafe.Pointer(first)), size/width)[:n]
}

// Put takes back a slice that Get returned. It ignores one whose capacity has been cut.
func Put[T any](s []T) {
	if held := cap(s) * int(unsafe.Sizeof(*new(T))); held > 0 {
		if index, size := class(held); size == held {
			pools[index].Put((*byte)(unsafe.Pointer(unsafe.SliceData(s))))
		}
	}
}

// fresh allocates without clearing, which among Go's allocators only a Builder does.
// That saves a pass over the memory, and leaves its first touch to the workers.
func fresh(size int) *byte {
	var b strings.Builder
	b.Grow(size)
	b.WriteByte(0)
	return unsafe.StringData(b.String())
}
