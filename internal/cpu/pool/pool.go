// Package pool lends aligned memory and takes it back, so that steady work allocates nothing.
package pool

import (
	"math/bits"
	"sync"
	"unsafe"
	"weak"
)

const (
	cacheLine = 64
	// Buffers come in 2^classBits sizes per doubling, which wastes at most an eighth.
	classBits = 3
	// sharedBytes is the size from which a buffer is seldom scratch memory, and repays a lock.
	sharedBytes = 1 << 20
	// hugeBytes is the least size that is sure to hold an aligned page of 2 MB.
	hugeBytes = 4 << 20
)

// shelves holds the idle buffers, by size class.
var shelves [bits.UintSize << classBits]shelf

// A shelf holds the first bytes of idle buffers until two garbage collections have passed.
//
// A sync.Pool hides a buffer from all threads but the one that returned it. That suits
// scratch memory, but with arrays, each thread that a VM wanders to would make its own.
// So those are listed for all to see, and the sync.Pool only keeps them alive.
type shelf struct {
	local  sync.Pool
	mu     sync.Mutex
	shared []weak.Pointer[box]
}

// A box is emptied when its buffer is lent again, so that the sync.Pool lets go of it.
type box struct{ first *byte }

func (p *shelf) put(first *byte, size int) {
	if size < sharedBytes {
		p.local.Put(first)
		return
	}
	b := &box{first}
	p.local.Put(b)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.shared = append(p.shared, weak.Make(b))
}

// get returns nil if no buffer is idle.
func (p *shelf) get(size int) (first *byte) {
	if size < sharedBytes {
		first, _ = p.local.Get().(*byte)
		return first
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for first == nil && len(p.shared) > 0 {
		last := len(p.shared) - 1
		if b := p.shared[last].Value(); b != nil {
			first, b.first = b.first, nil
		}
		p.shared = p.shared[:last]
	}
	return first
}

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
	first := shelves[index].get(size)
	if first == nil {
		first = fresh(size)
	}
	return unsafe.Slice((*T)(unsafe.Pointer(first)), size/width)[:n]
}

// Put takes back a slice that Get returned. It ignores one whose capacity has been cut.
func Put[T any](s []T) {
	if held := cap(s) * int(unsafe.Sizeof(*new(T))); held > 0 {
		if index, size := class(held); size == held {
			shelves[index].put((*byte)(unsafe.Pointer(unsafe.SliceData(s))), size)
		}
	}
}

// fresh allocates a buffer. Go does not clear pages that are new from the system, so their first touch is left to the workers.
func fresh(size int) *byte {
	buffer := make([]byte, size)
	if size >= hugeBytes {
		preferHugePages(buffer)
	}
	return &buffer[0]
}
