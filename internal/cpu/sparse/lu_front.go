package sparse

import (
	"math"
	"unsafe"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/dense"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
	"github.com/backsolve/backsolve/internal/cpu/scalar"
)

// Rows and columns are treated alike, and index the pairs below.
const (
	byRow = iota
	byColumn
)

// A luPanel is the part of L and U that one front computes.
type luPanel[T backend.Number] struct {
	// The front's first rows and columns are fully summed, and so may hold pivots. Those that do not are delayed to the parent.
	pivots, summed int
	lines          [2]dense.Mat[T] // the rows of U, and the columns of L as rows, from the diagonal on
	places         [2][]int32      // of the summed rows and columns, in the tree's order
}

// A luFront is a front on its way to being factored, by threshold rook pivoting in Crout's form. A row or column is brought up to date when it is
// tried, where it will stay if it is taken. So a failed try changes nothing, and the front is updated only by blocks of pivots.
type luFront[T backend.Number] struct {
	*luPanel[T]
	e         *dense.Blocked[T]
	a         dense.Mat[T]
	width     int
	applied   int     // the pivots that the summed rows and columns of a have been updated by
	threshold float64 // is the least ratio of a pivot to the rest of its row and column
}

const (
	pivotBlock = 32
	// summedThreshold holds among the summed rows and columns, where an exchange costs no fill.
	summedThreshold = 1. / 16
)

// run takes pivots until no summed row has one, and leaves the Schur complement in the rest of a. It stops at a row of zeros, and returns its place.
func (x *luFront[T]) run(workers int) (lost int) {
	for i, failures := 0, 0; failures < x.summed-x.pivots; i++ {
		if i < x.pivots || i == x.summed {
			i = x.pivots
		}
		switch row, col, zero := x.search(i); {
		case zero:
			return int(x.places[byRow][i])
		case row == none:
			failures++
		default:
			if failures = 0; x.take(row, col)-x.applied == pivotBlock {
				x.updateSummed(workers)
			}
		}
	}
	x.updateSummed(workers)
	x.update(0, x.summed, x.width, x.summed, x.width, workers)
	return none
}

// search looks for a pivot from row i. It starts on the diagonal, and moves along rows and columns to much greater elements.
// The row is none if it ends at one that is too small beside those that are not summed yet.
func (x *luFront[T]) search(i int) (row, col int, zero bool) {
	at, among := [2]int{i, i}, max(x.threshold, summedThreshold)
	var pivot, rest float64
	for side, settled, tries := byRow, 0, 0; settled < 2; side, tries = 1-side, tries+1 {
		line := x.line(side, at[side])
		summed, across := line[:x.summed-x.pivots], &at[1-side]
		inside, outside := peak(summed), peak(line[len(summed):])
		if tries == 0 && !(max(inside, outside) >= leastNormal[T]()) {
			return none, none, true
		}
		if pivot = max(pivot, scalar.GreaterPart(summed[*across-x.pivots])); pivot < among*inside {
			for *across = x.pivots; scalar.GreaterPart(summed[*across-x.pivots]) != inside; {
				*across++
			}
			pivot, settled, rest = inside, 0, 0
		}
		settled, rest = settled+1, max(rest, outside)
	}
	if !(pivot >= max(x.threshold*rest, leastNormal[T]())) {
		return none, none, false
	}
	return at[byRow], at[byColumn], false
}

// line computes row or column i of the Schur complement, in the place of the next pivot's.
func (x *luFront[T]) line(side, i int) []T {
	k, to := x.pivots, x.lines[side].From(x.pivots, x.pivots)
	line := to.Row(0, x.width-k)
	if side == byRow {
		copy(line, x.a.From(i, k).Row(0, len(line)))
	} else {
		column := x.a.From(k, i).Row(0, (len(line)-1)*x.a.Down+1)
		for j := range line {
			line[j] = column[j*x.a.Down]
		}
	}
	x.e.SubtractSmall(1, len(line), k-x.applied, to, x.lines[1-side].From(x.applied, i).Transposed(), x.lines[side].From(x.applied, k), 0)
	return line
}

// take makes a pivot of the element whose row and column were computed last, and returns the number of pivots.
func (x *luFront[T]) take(row, col int) int {
	k := x.pivots
	for side, i := range [2]int{row, col} {
		if i != k {
			exchangeRows(x.width-k, x.a.TransposedIf(side == byColumn).From(0, k), i, k)
			exchangeRows(k+1, x.lines[1-side].Transposed(), i, k)
			x.places[side][i], x.places[side][k] = x.places[side][k], x.places[side][i]
		}
	}
	if n, l := x.width-k-1, x.lines[byColumn].From(k, k+1); n > 0 {
		if reciprocal := scalar.Quotient(1, *x.lines[byRow].At(k, k)); scalar.IsComplex[T]() {
			for j := range n {
				*l.At(0, j) *= reciprocal
			}
		} else {
			x.e.Scale(1, n, l, l, scalar.Real(reciprocal))
		}
	}
	x.pivots++
	return x.pivots
}

func (x *luFront[T]) updateSummed(workers int) {
	if k := x.pivots; k < x.summed {
		x.update(x.applied, k, x.summed, k, x.width, workers)
		x.update(x.applied, x.summed, x.width, k, x.summed, workers)
		x.applied = k
	}
}

// update applies the pivots from a given one on to a block of a.
func (x *luFront[T]) update(from, top, bottom, left, right, workers int) {
	x.e.Multiply(&dense.Gemm[T]{
		M: bottom - top, N: right - left, K: x.pivots - from, Scale: -1, Mode: kernel.Add,
		C: x.a.From(top, left), A: x.lines[byColumn].From(from, top).Transposed(), B: x.lines[byRow].From(from, left),
	}, workers)
}

func exchangeRows[T backend.Number](n int, a dense.Mat[T], i, k int) {
	for j := range n {
		*a.At(i, j), *a.At(k, j) = *a.At(k, j), *a.At(i, j)
	}
}

// peak returns the greatest real or imaginary part in x, or NaN if there is one.
func peak[T backend.Number](x []T) float64 {
	first, bytes := unsafe.Pointer(unsafe.SliceData(x)), len(x)*int(unsafe.Sizeof(x[0]))
	if unsafe.Alignof(x[0]) == 4 {
		return float64(math.Float32frombits(peakBits(unsafe.Slice((*uint32)(first), bytes/4))))
	}
	return math.Float64frombits(peakBits(unsafe.Slice((*uint64)(first), bytes/8)))
}

// peakBits compares floats by their bits without the sign, which takes no branch.
func peakBits[U uint32 | uint64](x []U) U {
	var a, b U
	for ; len(x) >= 4; x = x[4:] {
		a, b = max(a, max(x[0]<<1, x[1]<<1)), max(b, max(x[2]<<1, x[3]<<1))
	}
	for _, v := range x {
		a = max(a, v<<1)
	}
	return max(a, b) >> 1
}

func leastNormal[T backend.Number]() float64 {
	if backend.TypeOf[T]().Real() == backend.Float32 {
		return 0x1p-126
	}
	return 0x1p-1022
}
