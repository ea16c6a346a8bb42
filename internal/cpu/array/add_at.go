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
// Its methods report whether every index is in range.
type scattering[F float32 | float64] struct {
	dst, src            []F
	outer, length, cols int
	indices             []int
	add                 elementwise.Func[F]
}

// addAt chooses by the shapes alone, since the order of a sum depends on the way.
func addAt[F float32 | float64](set kernel.Set, out, x backend.Array, outer, length int, indices []int) bool {
	s := scattering[F]{dst: backend.Slice[F](out), src: backend.Slice[F](x), outer: outer, length: length, indices: indices}
	s.cols, s.add = len(s.dst)/(outer*length), elementwise.For[F](set).Fn[backend.Add]
	// A run of terms must be worth a task, and far outnumber its own sums.
	switch runs := min(16/outer, len(indices)*s.cols>>15, len(indices)/(64*length)); {
	case runs > 1:
		return s.byTerms(runs)
	case s.cols >= longRow:
		return s.bySorting()
	}
	return s.byRows()
}

const (
	// longRow is the length from which rows are added in vectors.
	longRow = 16
	// shortSum is the most rows that are added in their own precision, before their total joins a sum in float64.
	shortSum = 16
)

func (s *scattering[F]) terms(block int) []F { return s.src[block*len(s.indices)*s.cols:] }

// bySorting lists the terms of each row of the result, which is then written once.
func (s *scattering[F]) bySorting() bool {
	if !within(s.indices, s.length) {
		return false
	}
	table := backend.SortTerms(s.indices, s.length)
	parallel.For(s.outer*s.length, 10+s.cols*(1+len(s.indices)/s.length)/4, func(lo, hi int) {
		sums := pool.Get[float64](s.cols)
		defer pool.Put(sums)
		for row := lo; row < hi; row++ {
			i := row % s.length
			sumListed(s.add, s.dst[row*s.cols:][:s.cols], s.terms(row/s.length), table[table[i]:table[i+1]], sums)
		}
	})
	return true
}

// byTerms cuts the terms into runs that have sums of their own, and adds those in order.
func (s *scattering[F]) byTerms(runs int) bool {
	const line = 8 // Threads write cache lines of their own.
	size := s.length * s.cols
	stride := (size + line - 1) / line * line
	sums := pool.Get[float64](s.outer * runs * stride)
	defer pool.Put(sums)
	add := addAll[F]
	if s.cols >= longRow {
		add = s.addLongRows
	}
	var failed atomic.Bool
	parallel.For(s.outer*runs, len(s.indices)*(1+s.cols/4)/runs, func(lo, hi int) {
		for task := lo; task < hi; task++ {
			first, end := task%runs*len(s.indices)/runs, (task%runs+1)*len(s.indices)/runs
			if !add(sums[task*stride:][:size], s.terms(task / runs)[first*s.cols:], s.cols, s.indices[first:end]) {
				failed.Store(true)
			}
		}
	})
	for block := range s.outer {
		for i := range size {
			total := 0.0
			for run := range runs {
				total += sums[(block*runs+run)*stride+i]
			}
			s.dst[block*size+i] = F(total)
		}
	}
	return !failed.Load()
}

// addLongRows is addAll in vectors.
func (s *scattering[F]) addLongRows(sums []float64, src []F, cols int, indices []int) bool {
	recent, counts := pool.Get[F](len(sums)), pool.Get[uint8](s.length)
	defer pool.Put(recent)
	defer pool.Put(counts)
	clear(sums)
	clear(recent)
	clear(counts)
	for k, i := range indices {
		if uint(i) >= uint(len(counts)) {
			return false
		}
		row := recent[i*cols:][:cols]
		s.add(row, row, src[k*cols:], nil)
		if counts[i]++; counts[i]%shortSum == 0 {
			addWidened(sums[i*cols:], row)
			clear(row)
		}
	}
	addWidened(sums, recent)
	return true
}

func addWidened[F float32 | float64](sums []float64, terms []F) {
	sums = sums[:len(terms)]
	for j, term := range terms {
		sums[j] += float64(term)
	}
}

// byRows gives each thread rows of the result. Each reads all the indices, so the order of a sum is theirs.
func (s *scattering[F]) byRows() bool {
	work := len(s.src) + len(s.dst)
	parts := min(s.length, (parallel.Workers(work)+s.outer-1)/s.outer)
	if s.cols == 1 { // Picking out a thread's own terms would take longer than adding them all.
		parts = 1
	}
	var added atomic.Int64
	parallel.For(s.outer*parts, work/(s.outer*parts), func(lo, hi int) {
		count := 0
		for task := lo; task < hi; task++ {
			block, part := task/parts, task%parts
			first, end := part*s.length/parts, (part+1)*s.length/parts
			own := s.dst[(block*s.length+first)*s.cols : (block*s.length+end)*s.cols]
			sums, wide := any(own).([]float64)
			if !wide {
				sums = pool.Get[float64](len(own))
			}
			if parts > 1 {
				count += addSome(sums, s.terms(block), s.cols, s.indices, first)
			} else if addAll(sums, s.terms(block), s.cols, s.indices) {
				count += len(s.indices)
			}
			if !wide {
				for i, sum := range sums {
					own[i] = F(sum)
				}
				pool.Put(sums)
			}
		}
		added.Add(int64(count))
	})
	return added.Load() == int64(s.outer*len(s.indices))
}

// sumListed sets dst to the sum of the listed rows of src. It adds short runs in vectors, and their totals in sums.
func sumListed[F float32 | float64](add elementwise.Func[F], dst, src []F, rows []int, sums []float64) {
	sumRun := func(rows []int) {
		copy(dst, src[rows[0]*len(dst):])
		for _, k := range rows[1:] {
			add(dst, dst, src[k*len(dst):], nil)
		}
	}
	switch {
	case len(rows) == 0:
		clear(dst)
	case len(rows) <= shortSum:
		sumRun(rows)
	default:
		clear(sums)
		for some := range slices.Chunk(rows, shortSum) {
			sumRun(some)
			addWidened(sums, dst)
		}
		for j, sum := range sums {
			dst[j] = F(sum)
		}
	}
}

// addAll is addSome for all the rows, and reports whether every index is among them.
func addAll[F float32 | float64](sums []float64, src []F, cols int, indices []int) bool {
	if cols > 1 {
		return addSome(sums, src, cols, indices, 0) == len(indices)
	}
	clear(sums)
	for k, term := range src[:len(indices)] {
		i := indices[k]
		if uint(i) >= uint(len(sums)) {
			return false
		}
		sums[i] += float64(term)
	}
	return true
}

// addSome sets row i of sums to the sum of the rows k of src with indices[k] = first + i, and counts those.
// It first lists them without a branch, because under random indices the processor would guess one wrong half of the time.
func addSome[F float32 | float64](sums []float64, src []F, cols int, indices []int, first int) (added int) {
	clear(sums)
	var own [256]uint8
	for length := len(sums) / cols; len(indices) > 0; {
		n, count := min(len(own), len(indices)), 0
		for k, i := range indices[:n] {
			own[uint8(count)] = uint8(k)
			if uint(i-first) < uint(length) {
				count++
			}
		}
		for _, k := range own[:count] {
			sum := sums[(indices[k]-first)*cols:][:cols]
			for j, term := range src[int(k)*cols:][:cols] {
				sum[j] += float64(term)
			}
		}
		indices, src, added = indices[n:], src[n*cols:], added+count
	}
	return added
}
