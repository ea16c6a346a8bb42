package device

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/bits"
	"runtime"
	"runtime/metrics"
	"slices"
	"weak"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/nvidia"
)

// ErrOutOfMemory is wrapped by the error for an allocation that does not fit.
var ErrOutOfMemory = errors.New("backsolve: cuda: out of device memory")

// A Buffer is device memory, until it is freed or unreachable.
type Buffer struct {
	owner *gpu
	bytes int
	ptr   nvidia.Ptr // 0 once released
	_     [232]byte  // Making a weak pointer walks a list of the others in its page, so a page should hold few.
}

// Bytes is the size that was asked for.
func (b *Buffer) Bytes() int { return b.bytes }

// A pool keeps released blocks by size, since the driver's allocator is slow and synchronizes.
//
// It watches buffers through weak pointers and not cleanups: those are cleared by the time
// runtime.GC returns, so an allocation knows when there is nothing more to wait for.
type pool struct {
	live      map[nvidia.Ptr]block
	spare     map[int][]nvidia.Ptr
	liveBytes int
	heldBytes int    // live and spare
	limit     int    // on heldBytes
	pressure  int    // the liveBytes beyond which growing is worth a collection first
	swept     uint64 // the number of collections before the last sweep
	unpooled  bool
	roomy     bool // the driver had memory to spare, and the pool has not grown since
}

type block struct {
	size   int
	buffer weak.Pointer[Buffer]
}

// minPressure is the fraction of the limit below which garbage is left to Go's own pace.
const minPressure = 64

func newPool(o Options, memory int) pool {
	limit := min(cmp.Or(o.MemoryLimit, math.MaxInt), memory)
	return pool{
		live: map[nvidia.Ptr]block{}, spare: map[int][]nvidia.Ptr{},
		limit: limit, pressure: limit / minPressure, unpooled: o.Unpooled,
	}
}

// class rounds a size up by at most an eighth, or to 512 bytes.
func (p *pool) class(bytes int) int {
	if p.unpooled {
		return bytes
	}
	step := 1 << max(9, bits.Len(uint(bytes))-4)
	return (bytes + step - 1) &^ (step - 1)
}

// Alloc returns memory for a result, which is released only if the session fails.
func (s *Session) Alloc(bytes int) (*Buffer, nvidia.Ptr) {
	b := s.allocate(bytes)
	s.results = append(s.results, b)
	return b, b.ptr
}

// Scratch returns memory that lasts to the end of the session.
func (s *Session) Scratch(bytes int) nvidia.Ptr {
	b := s.allocate(bytes)
	s.scratch = append(s.scratch, b)
	return b.ptr
}

// Scope returns a function that releases the scratch memory taken after this call, so that a loop does not pile it up.
func (s *Session) Scope() (end func()) {
	mark := len(s.scratch)
	return func() {
		for _, b := range s.scratch[mark:] {
			s.release(b)
		}
		s.scratch = slices.Delete(s.scratch, mark, len(s.scratch))
	}
}

// Address returns where b lies, and keeps it there to the end of the session.
func (s *Session) Address(b *Buffer) nvidia.Ptr {
	switch {
	case b.owner != s.gpu:
		s.Fail(errors.New("backsolve: cuda: this value belongs to another engine; download it from that one"))
		return 0
	case b.ptr == 0:
		s.Fail(backend.ErrReleased)
	}
	s.operands = append(s.operands, b)
	return b.ptr
}

// Free releases b. It ignores a buffer that is already released or is another device's.
func (d *Device) Free(b *Buffer) {
	if b.owner != d.gpu {
		return
	}
	if d.pool.unpooled {
		_ = d.Do(func(s *Session) { s.release(b) }) // an error here is sticky, and the next session meets it
		return
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if !d.closed {
		(&Session{Device: d}).release(b) // which makes no call to the driver, so needs no context
	}
}

func (s *Session) allocate(bytes int) *Buffer {
	b, p := &Buffer{owner: s.gpu, bytes: bytes}, &s.pool
	if !s.OK() {
		return b
	}
	size := p.class(max(bytes, 1))
	if bytes >= 0 && bytes <= p.limit {
		b.ptr = s.obtain(size)
	}
	if b.ptr == 0 {
		s.Fail(fmt.Errorf("%w: asked for %d bytes with %d of %d in use", ErrOutOfMemory, bytes, p.liveBytes, p.limit))
		return b
	}
	p.live[b.ptr] = block{size, weak.Make(b)}
	p.liveBytes += size
	return b
}

// obtain tries each source of memory, the cheapest first, and returns 0 if all fail.
func (s *Session) obtain(size int) nvidia.Ptr {
	p := &s.pool
	if ptr := p.reuse(size); ptr != 0 {
		return ptr
	}
	s.sweep()
	if p.liveBytes > p.pressure {
		s.collect()
	}
	if ptr := s.reuseOrGrow(size); ptr != 0 || !s.OK() {
		return ptr
	}
	s.collect()
	if len(p.spare[size]) == 0 {
		s.trim()
	}
	return s.reuseOrGrow(size)
}

func (p *pool) reuse(size int) nvidia.Ptr {
	spare := p.spare[size]
	if len(spare) == 0 {
		return 0
	}
	p.spare[size] = spare[:len(spare)-1]
	return spare[len(spare)-1]
}

func (s *Session) reuseOrGrow(size int) nvidia.Ptr {
	p := &s.pool
	ptr := p.reuse(size)
	if ptr != 0 || size > p.limit-p.heldBytes {
		return ptr
	}
	if r := s.driver.Alloc(&ptr, uint64(size)); r == nvidia.OutOfMemory || !s.check(r, "allocating memory") {
		return 0
	}
	p.heldBytes += size
	p.roomy = false
	return ptr
}

// collect runs Go's collector, which cannot see how much a dead Buffer holds.
func (s *Session) collect() {
	runtime.GC()
	s.sweep()
	s.pool.pressure = max(2*s.pool.liveBytes, s.pool.limit/minPressure)
}

// sweep recycles the buffers that have died. Only a collection clears weak pointers, so it looks once
// after each. Looking more often takes quadratic time, and keeps buffers alive through a collection under way.
func (s *Session) sweep() {
	cycles := []metrics.Sample{{Name: "/gc/cycles/total:gc-cycles"}}
	metrics.Read(cycles)
	if cycles[0].Value.Uint64() == s.pool.swept {
		return
	}
	s.pool.swept = cycles[0].Value.Uint64()
	for ptr, b := range s.pool.live {
		if b.buffer.Value() == nil {
			s.recycle(ptr)
		}
	}
}

func (s *Session) release(b *Buffer) {
	if b.ptr != 0 {
		s.recycle(b.ptr)
		b.ptr = 0
	}
}

func (s *Session) recycle(ptr nvidia.Ptr) {
	p := &s.pool
	size := p.live[ptr].size
	delete(p.live, ptr)
	p.liveBytes -= size
	p.spare[size] = append(p.spare[size], ptr)
	if p.unpooled {
		s.trim()
	}
}

// trim gives the spare blocks back to the driver.
func (s *Session) trim() {
	s.Sync() // queued work may still use them
	for size, spare := range s.pool.spare {
		for _, ptr := range spare {
			s.check(s.driver.Free(ptr), "freeing memory")
			s.pool.heldBytes -= size
		}
	}
	clear(s.pool.spare)
}

// makeRoom frees spare blocks if the device is short of memory, since cuBLAS and cuSOLVER allocate outside the pool.
// It does so before a call, because a routine that fails half way has overwritten its operands and cannot be repeated.
func (s *Session) makeRoom() {
	p := &s.pool
	var free, total uint64
	if p.roomy || !s.check(s.driver.FreeBytes(&free, &total), "measuring free memory") {
		return
	}
	if p.roomy = free >= min(libraryRoom, total/8); p.roomy {
		return
	}
	if s.sweep(); p.heldBytes > p.liveBytes {
		s.trim()
	}
}

// libraryRoom is the free memory, in bytes, under which a library may run short.
const libraryRoom = 512 << 20

func (s *Session) closePool() {
	for ptr := range s.pool.live {
		s.recycle(ptr)
	}
	s.trim()
}
