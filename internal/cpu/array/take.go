package array

import (
	"slices"
	"sync/atomic"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/elementwise"
	"github.com/backsolve/backsolve/internal/cpu/host"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
	"github.com/backsolve/backsolve/internal/cpu/parallel"
	"github.com/backsolve/backsolve/internal/cpu/pool"
	"github.com/backsolve/backsolve/internal/cpu/scalar"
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

// AddAt implements backend.Indexer. A complex array is a real one with a last axis of two.
func (b *Routines) AddAt(x backend.Array, axis int, indices []int, length int) (backend.Array, error) {
	if !within(indices, length) {
		return backend.Array{}, backend.CheckIndices(indices, axis, length)
	}
	out, err := host.Alloc(x.Type, shape.With(x.Shape, axis, length))
	if err != nil {
		return out, err
	}
	outer, _, inner := shape.Around(x.Shape, axis)
	if x.Type.Real() == backend.Float32 {
		addAt(b.set, backend.Slice[float32](out), backend.Slice[float32](x), outer, inner*x.Type.Size()/4, indices)
	} else {
		addAt(b.set, backend.Slice[float64](out), backend.Slice[float64](x), outer, inner*x.Type.Size()/8, indices)
	}
	return out, nil
}

func addAt[F float32 | float64](set kernel.Set, dst, src []F, outer, cols int, indices []int) {
	length := len(dst) / (outer * cols)
	if cols >= 16 { // Rows of this length repay a sort, after which each is written once.
		table, add := backend.SortTerms(indices, length), elementwise.For[F](set).Fn[backend.Add]
		parallel.For(outer*length, 10+cols*(1+len(indices)/length)/4, func(lo, hi int) {
			sums := pool.Get[float64](cols)
			defer pool.Put(sums)
			for row := lo; row < hi; row++ {
				i := row % length
				sumListed(add, dst[row*cols:][:cols], src[row/length*len(indices)*cols:], table[table[i]:table[i+1]], sums)
			}
		})
		return
	}
	// Threads own rows of the result and each reads all the indices, so the order of a sum is theirs.
	parts := min(length, scalar.CeilDiv(parallel.Workers(len(src)+len(dst)), outer))
	parallel.For(outer*parts, (len(src)+len(dst))/(outer*parts), func(lo, hi int) {
		for task := lo; task < hi; task++ {
			block, part := task/parts, task%parts
			first, end := part*length/parts, (part+1)*length/parts
			own, terms := dst[(block*length+first)*cols:(block*length+end)*cols], src[block*len(indices)*cols:]
			if sums, wide := any(own).([]float64); wide {
				addRows(sums, terms, cols, indices, first)
				continue
			}
			sums := pool.Get[float64](len(own))
			addRows(sums, terms, cols, indices, first)
			for i, sum := range sums {
				own[i] = F(sum)
			}
			pool.Put(sums)
		}
	})
}

// sumListed sets dst to the sum of the listed rows of src. It adds short runs in vectors, and their totals in sums.
func sumListed[F float32 | float64](add elementwise.Func[F], dst, src []F, rows []int, sums []float64) {
	const run = 16
	sumRun := func(rows []int) {
		copy(dst, src[rows[0]*len(dst):])
		for _, k := range rows[1:] {
			add(dst, dst, src[k*len(dst):], nil)
		}
	}
	switch {
	case len(rows) == 0:
		clear(dst)
	case len(rows) <= run:
		sumRun(rows)
	default:
		clear(sums)
		for some := range slices.Chunk(rows, run) {
			sumRun(some)
			for j, v := range dst {
				sums[j] += float64(v)
			}
		}
		for j, sum := range sums {
			dst[j] = F(sum)
		}
	}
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
