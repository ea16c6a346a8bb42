package chain

import (
	"cmp"
	"math"
	"slices"
)

// This file gives the buffers their places in a runner's scratch memory.

// allocate places the buffers. A copy of one that is not used again takes its place instead.
func (l *lowering[T]) allocate() {
	var order []*buffer
	for i, in := range l.body {
		for _, b := range in.uses {
			if b.first < 0 && !b.fixed {
				b.first, order = i, append(order, b)
			}
			b.last = max(b.last, i)
		}
		for _, inside := range l.body[i+1:][:in.repeats] { // What a loop takes from outside must outlive every step.
			for _, b := range inside.uses {
				if b.first >= 0 {
					b.last = max(b.last, i+in.repeats+1)
				}
			}
		}
	}
	for i, in := range l.body {
		if in.from == nil {
			continue
		}
		if from := in.from.owner(); !from.fixed && from.last == i && in.to.first == i {
			in.to.home, from.last, from.cells, in.term = from, in.to.last, max(from.cells, in.to.cells), nil
		}
	}
	for _, b := range l.buffers {
		if b.fixed {
			b.offset, l.fixedCells = l.fixedCells, l.fixedCells+b.cells
		}
	}
	l.cells = place(slices.DeleteFunc(order, func(b *buffer) bool { return b.home != nil }), l.fixedCells)
	for _, b := range l.buffers {
		b.offset = b.owner().offset
	}
}

// A gap is the cells from start up to end, which no buffer is using.
type gap struct{ start, end int }

// place gives each buffer its offset, the lowest at which it meets no other that is in use, and returns the cells that all take.
// The buffers are in the order of their first uses.
func place(buffers []*buffer, from int) (end int) {
	gaps, end := []gap{{from, math.MaxInt}}, from
	dying := slices.SortedFunc(slices.Values(buffers), func(a, b *buffer) int { return cmp.Compare(a.last, b.last) })
	for _, b := range buffers {
		for ; dying[0].last < b.first; dying = dying[1:] {
			gaps = widen(gaps, gap{dying[0].offset, dying[0].offset + dying[0].cells})
		}
		i := slices.IndexFunc(gaps, func(g gap) bool { return g.end-g.start >= b.cells })
		b.offset, end = gaps[i].start, max(end, gaps[i].start+b.cells)
		if gaps[i].start += b.cells; gaps[i].start == gaps[i].end {
			gaps = slices.Delete(gaps, i, i+1)
		}
	}
	return end
}

// widen adds g to gaps, which are in order, and merges it with those that it touches.
func widen(gaps []gap, g gap) []gap {
	hi, _ := slices.BinarySearchFunc(gaps, g, func(a, b gap) int { return cmp.Compare(a.start, b.start) })
	lo := hi
	if lo > 0 && gaps[lo-1].end == g.start {
		lo, g.start = lo-1, gaps[lo-1].start
	}
	if gaps[hi].start == g.end {
		hi, g.end = hi+1, gaps[hi].end
	}
	return slices.Replace(gaps, lo, hi, g)
}
