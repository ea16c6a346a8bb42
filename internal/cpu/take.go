package cpu

import (
	"sync/atomic"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/parallel"
	"github.com/backsolve/backsolve/internal/cpu/pool"
	"github.com/backsolve/backsolve/internal/shape"
)

// Take implements backend.Indexer. The loop that uses the indices checks them, which saves a pass.
func (*Backend) Take(x backend.Array, axis int, indices []int) (backend.Array, error) {
	out, err := alloc(x.Type, shape.With(x.Shape, axis, len(indices)))
	if err != nil {
		return out, err
	}
	inRange := [...]func(out, x backend.Array, axis int, indices []int) bool{
		take[float32], take[float64], take[complex64], take[complex128],
	}[x.Type](out, x, axis, indices)
	if !inRange {
		pool.Put(out.Host)
		return backend.Array{}, backend.CheckIndices(indices, axis, x.Shape[axis])
	}
	return out, nil
}

func take[T backend.Number](out, x backend.Array, axis int, indices []int) (inRange bool) {
	dst, src := backend.Slice[T](out), backend.Slice[T](x)
	outer, length, inner := shape.Around(x.Shape, axis)
	var failed atomic.Bool
	parallel.For(outer*len(indices), 1+inner/2, func(lo, hi int) {
		for lo < hi {
			block, first := lo/len(indices), lo%len(indices)
			some := indices[first:min(len(indices), first+hi-lo)]
			if !takeRows(dst[lo*inner:], src[block*length*inner:][:length*inner], inner, some) {
				failed.Store(true)
				return
			}
			lo += len(some)
		}
	})
	return !failed.Load()
}

// takeRows copies the given rows of src to the start of dst, and reports whether src has them all.
func takeRows[T backend.Number](dst, src []T, cols int, rows []int) bool {
	if cols == 1 {
		dst = dst[:len(rows)]
		for k, i := range rows {
			if uint(i) >= uint(len(src)) {
				return false
			}
			dst[k] = src[i]
		}
		return true
	}
	length := len(src) / cols
	for k, i := range rows {
		if uint(i) >= uint(length) {
			return false
		}
		copy(dst[k*cols:], src[i*cols:][:cols])
	}
	return true
}

// AddAt implements backend.Indexer. A complex array is a real one with a last axis of two.
func (*Backend) AddAt(x backend.Array, axis int, indices []int, length int) (backend.Array, error) {
	if err := backend.CheckIndices(indices, axis, length); err != nil {
		return backend.Array{}, err
	}
	out, err := alloc(x.Type, shape.With(x.Shape, axis, length))
	if err != nil {
		return out, err
	}
	outer, _, inner := shape.Around(x.Shape, axis)
	if x.Type.IsComplex() {
		inner *= 2
	}
	// Threads own rows of the result and each reads all the indices, so the order of a sum is theirs.
	parts := min(length, ceilDiv(parallel.Workers(x.Size()+out.Size()), outer))
	parallel.For(outer*parts, (x.Size()+out.Size())/(outer*parts), func(lo, hi int) {
		for task := lo; task < hi; task++ {
			block, part := task/parts, task%parts
			first, end := part*length/parts, (part+1)*length/parts
			to, from, size := (block*length+first)*inner, block*len(indices)*inner, (end-first)*inner
			if x.Type.Real() == backend.Float64 {
				addRows(backend.Slice[float64](out)[to:][:size], backend.Slice[float64](x)[from:], inner, indices, first)
				continue
			}
			sums, dst := pool.Get[float64](size), backend.Slice[float32](out)[to:][:size]
			addRows(sums, backend.Slice[float32](x)[from:], inner, indices, first)
			for i, sum := range sums {
				dst[i] = float32(sum)
			}
			pool.Put(sums)
		}
	})
	return out, nil
}

// addRows sets row i of sums to the sum of the rows k of src with rows[k] = first + i.
func addRows[F float32 | float64](sums []float64, src []F, cols int, rows []int, first int) {
	clear(sums)
	if cols == 1 {
		addElements(sums, src[:len(rows)], rows, first)
		return
	}
	length := len(sums) / cols
	for k, i := range rows {
		if i -= first; uint(i) < uint(length) {
			sum := sums[i*cols:][:cols]
			for j, term := range src[k*cols:][:cols] {
				sum[j] += float64(term)
			}
		}
	}
}

// addElements first lists the terms that belong to sums, without a branch, because
// under random indices the processor would guess one wrong half of the time.
func addElements[F float32 | float64](sums []float64, src []F, indices []int, first int) {
	var own [256]uint8
	for len(indices) > 0 {
		n, count := min(len(own), len(indices)), 0
		for k, i := range indices[:n] {
			own[uint8(count)] = uint8(k)
			if uint(i-first) < uint(len(sums)) {
				count++
			}
		}
		for _, k := range own[:count] {
			sums[indices[k]-first] += float64(src[k])
		}
		indices, src = indices[n:], src[n:]
	}
}
