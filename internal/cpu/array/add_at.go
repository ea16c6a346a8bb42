package array

import (
	"math/bits"
	"sync/atomic"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/host"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
	"github.com/backsolve/backsolve/internal/cpu/parallel"
	"github.com/backsolve/backsolve/internal/cpu/pool"
	"github.com/backsolve/backsolve/internal/cpu/scalar"
	"github.com/backsolve/backsolve/internal/shape"
)

// AddAt implements backend.Indexer. A complex array is a real one with a last axis of two.
func (b *Routines) AddAt(x backend.Array, axis int, indices []int, length int) (backend.Array, error) {
	out, err := host.Alloc(x.Type, shape.With(x.Shape, axis, length))
	if err != nil {
		return out, err
	}
	add := addAt[float64]
	if x.Type.Real() == backend.Float32 {
		add = addAt[float32]
	}
	if !add(b.set, out, x, shape.Size(x.Shape[:axis]), length, indices) {
		pool.Put(out.Host)
		return backend.Array{}, backend.CheckIndices(indices, axis, length)
	}
	return out, nil
}

// A scattering adds, in each of outer blocks, row k of src to row indices[k] of dst, which has length of them.
// Its sums are in float64. Its methods report whether every index is in range.
type scattering[F float32 | float64] struct {
	set                 kernel.Set
	dst, src            []F
	outer, length, cols int
	indices             []int
}

// bucketSums is how many sums of rows are worked on at a time, so that they stay in the first cache.
const bucketSums = 1 << 12

// addAt chooses byTerms by the shapes alone, since it changes the order of a sum. The other ways keep that of the indices.
func addAt[F float32 | float64](set kernel.Set, out, x backend.Array, outer, length int, indices []int) bool {
	s := scattering[F]{set: set, dst: backend.Slice[F](out), src: backend.Slice[F](x), outer: outer, length: length, indices: indices}
	s.cols = len(s.dst) / (outer * length)
	// A run of terms must be worth a task, and far outnumber its own sums.
	switch runs := min(16/outer, len(indices)*s.cols>>15, len(indices)/(64*length)); {
	case runs > 1:
		return s.byTerms(runs)
	case s.cols > 1:
		return s.byRows()
	}
	return s.byBlocks() // Sorting single elements, or picking out a thread's own, takes longer than adding them all.
}

func (s *scattering[F]) terms(block int) []F { return s.src[block*len(s.indices)*s.cols:] }

// add adds consecutive rows of src to the listed rows of sums.
func (s *scattering[F]) add(sums []float64, indices []int, src []F) bool {
	if s.cols == 1 {
		return addElements(sums, indices, src)
	}
	if !within(indices, s.length) {
		return false
	}
	kernel.AddRows(s.set, s.cols, sums, indices, src, nil)
	return true
}

func addElements[F float32 | float64](sums []float64, indices []int, src []F) bool {
	for k, term := range src[:len(indices)] {
		i := indices[k]
		if uint(i) >= uint(len(sums)) {
			return false
		}
		sums[i] += float64(term)
	}
	return true
}

// eachBucket cuts each block of the result into buckets of so many rows, and sets each to what add adds to zeros.
func (s *scattering[F]) eachBucket(rows int, add func(sums []float64, block, bucket int)) {
	buckets := scalar.CeilDiv(s.length, rows)
	parallel.For(s.outer*buckets, s.cost()/(s.outer*buckets), func(lo, hi int) {
		for task := lo; task < hi; task++ {
			block, first := task/buckets, task%buckets*rows
			own := s.dst[(block*s.length+first)*s.cols:][:min(rows, s.length-first)*s.cols]
			sums, wide := any(own).([]float64)
			if !wide {
				sums = pool.Get[float64](len(own))
			}
			clear(sums)
			add(sums, block, task%buckets)
			if narrow, ok := any(own).([]float32); ok {
				kernel.Narrow(s.set, narrow, sums)
				pool.Put(sums)
			}
		}
	})
}

// cost is roughly the time of the whole, in nanoseconds.
func (s *scattering[F]) cost() int { return s.outer*len(s.indices) + (len(s.src)+len(s.dst))/4 }

// byBlocks gives each thread whole blocks.
func (s *scattering[F]) byBlocks() bool {
	var failed atomic.Bool
	s.eachBucket(s.length, func(sums []float64, block, _ int) {
		if !s.add(sums, s.indices, s.terms(block)) {
			failed.Store(true)
		}
	})
	return !failed.Load()
}

// byRows deals the terms' positions into buckets that fit the cache, and are enough for every thread.
func (s *scattering[F]) byRows() bool {
	most := min(bucketSums/s.cols, s.length)
	if workers := parallel.Workers(s.cost()); workers > 1 {
		most = min(most, s.length/scalar.CeilDiv(4*workers, s.outer))
	}
	if most == s.length {
		return s.byBlocks()
	}
	shift := uint(bits.Len(uint(most)|1) - 1)
	d, ok := deal(s.indices, s.length, shift)
	defer d.release()
	if ok {
		s.eachBucket(1<<shift, func(sums []float64, block, bucket int) {
			for to, from := range d.bucket(bucket) {
				kernel.AddRows(s.set, s.cols, sums, to, s.terms(block), from)
			}
		})
	}
	return ok
}

// byTerms cuts the terms into runs that have sums of their own, and adds those in order.
func (s *scattering[F]) byTerms(runs int) bool {
	const line = 8 // Threads write cache lines of their own.
	size := s.length * s.cols
	stride := scalar.RoundUp(size, line)
	sums := pool.Get[float64](s.outer * runs * stride)
	defer pool.Put(sums)
	var failed atomic.Bool
	parallel.For(s.outer*runs, s.cost()/(s.outer*runs), func(lo, hi int) {
		for task := lo; task < hi; task++ {
			first, end := parallel.Part(len(s.indices), 1, runs, task%runs)
			own := sums[task*stride:][:size]
			if clear(own); !s.add(own, s.indices[first:end], s.terms(task / runs)[first*s.cols:]) {
				failed.Store(true)
			}
		}
	})
	for block := range s.outer {
		total := sums[block*runs*stride:][:size]
		for run := 1; run < runs; run++ {
			kernel.AddRows(s.set, size, total, []int{0}, sums[(block*runs+run)*stride:], nil)
		}
		for i, sum := range total {
			s.dst[block*size+i] = F(sum)
		}
	}
	return !failed.Load()
}
