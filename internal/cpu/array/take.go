package array

import (
	"sync/atomic"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/host"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
	"github.com/backsolve/backsolve/internal/cpu/parallel"
	"github.com/backsolve/backsolve/internal/cpu/pool"
	"github.com/backsolve/backsolve/internal/shape"
)

// Take implements backend.Indexer.
func (b *Routines) Take(x backend.Array, axis int, indices []int) (backend.Array, error) {
	out, err := host.Alloc(x.Type, shape.With(x.Shape, axis, len(indices)))
	if err != nil {
		return out, err
	}
	outer, length, inner := shape.Around(x.Shape, axis)
	width := inner * x.Type.Size()
	pick := func(dst, src []byte, rows []int) bool {
		if !within(rows, length) {
			return false
		}
		kernel.CopyRows(b.set, len(rows), width, dst, width, src, width, rows)
		return true
	}
	switch width {
	case 4:
		pick = pickElements[float32]
	case 8:
		pick = pickElements[float64]
	}
	var failed atomic.Bool
	parallel.For(outer*len(indices), 1+width/bytesPerNanosecond, func(lo, hi int) {
		for lo < hi && !failed.Load() {
			block, first := lo/len(indices), lo%len(indices)
			some := indices[first:min(len(indices), first+hi-lo)]
			src := x.Host[block*length*width:][:length*width]
			if len(src) <= warmBytes && len(some)*host.LineBytes >= 4*len(src) {
				warm(src)
			}
			if !pick(out.Host[lo*width:], src, some) {
				failed.Store(true)
			}
			lo += len(some)
		}
	})
	if failed.Load() {
		pool.Put(out.Host)
		return backend.Array{}, backend.CheckIndices(indices, axis, length)
	}
	return out, nil
}

// warmBytes is the most that the second cache is sure to hold beside other work.
const warmBytes = 256 << 10

// warm brings x into the cache in order, which is faster than at random. The sum keeps the loads alive.
//
//go:noinline
func warm(x []byte) (sum byte) {
	for i := 0; i < len(x); i += host.LineBytes {
		sum += x[i]
	}
	return sum
}

// pickElements copies the listed elements of from, and reports whether it has them all.
// So short a loop lets the processor wait for many cache misses at once.
func pickElements[T float32 | float64](to, from []byte, indices []int) bool {
	dst, src := backend.Slice[T](backend.Array{Host: to})[:len(indices)], backend.Slice[T](backend.Array{Host: from})
	for k, i := range indices {
		if uint(i) >= uint(len(src)) {
			return false
		}
		dst[k] = src[i]
	}
	return true
}

// within reports whether every index is in [0, length). One that is not sets a sign bit.
func within(indices []int, length int) bool {
	signs := 0
	for _, i := range indices {
		signs |= i | (length - 1 - i)
	}
	return signs >= 0
}
