package array

import (
	"iter"
	"sync/atomic"

	"github.com/backsolve/backsolve/internal/cpu/parallel"
	"github.com/backsolve/backsolve/internal/cpu/pool"
	"github.com/backsolve/backsolve/internal/cpu/scalar"
)

// A dealing holds indices in buckets, by their high bits, as one pass of a stable radix sort leaves them.
// Each hand of consecutive indices is dealt by itself, so threads share nothing.
type dealing struct {
	places    []int // holds the low bits of each index
	positions []int // holds where it was in the list
	ends      []int // holds where each bucket ends, for each hand
	buckets   int
}

// deal makes buckets that are 1<<shift wide. It reports whether every index is in [0, length).
func deal(indices []int, length int, shift uint) (*dealing, bool) {
	buckets := scalar.CeilDiv(length, 1<<shift)
	size := max(1<<12, 128*buckets) // of a hand, so that a bucket's share of it repays a call
	hands := scalar.CeilDiv(len(indices), size)
	d := &dealing{pool.Get[int](len(indices)), pool.Get[int](len(indices)), pool.Get[int](hands * buckets), buckets}
	var failed atomic.Bool
	parallel.For(hands, 3*size, func(lo, hi int) {
		for hand := lo; hand < hi; hand++ {
			first := hand * size
			if !d.dealHand(d.ends[hand*buckets:][:buckets], indices[first:min(first+size, len(indices))], first, length, shift) {
				failed.Store(true)
			}
		}
	})
	return d, !failed.Load()
}

// dealHand deals the indices that are at first in the list, and leaves the buckets' ends in next.
func (d *dealing) dealHand(next, indices []int, first, length int, shift uint) bool {
	shift &= 63
	clear(next)
	for _, i := range indices {
		if uint(i) >= uint(length) {
			return false
		}
		next[i>>shift]++
	}
	start := first
	for b, n := range next {
		next[b], start = start, start+n
	}
	places, positions, low := d.places, d.positions[:len(d.places)], 1<<shift-1
	for k, i := range indices {
		at := next[i>>shift]
		next[i>>shift], places[at], positions[at] = at+1, i&low, first+k
	}
	return true
}

// bucket yields one bucket's places and positions, in order, a hand at a time.
func (d *dealing) bucket(b int) iter.Seq2[[]int, []int] {
	return func(yield func(places, positions []int) bool) {
		for i := b; i < len(d.ends); i += d.buckets {
			start, end := 0, d.ends[i]
			if i > 0 {
				start = d.ends[i-1]
			}
			if start < end && !yield(d.places[start:end], d.positions[start:end]) {
				return
			}
		}
	}
}

func (d *dealing) release() {
	pool.Put(d.places)
	pool.Put(d.positions)
	pool.Put(d.ends)
}
