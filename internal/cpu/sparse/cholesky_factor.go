package sparse

import (
	"math"
	"runtime"
	"sync"
	"unsafe"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/host"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
	"github.com/backsolve/backsolve/internal/cpu/scalar"
)

// A factor is the U of one matrix, as a jet. Each part holds the fronts' panels, and then the diagonal once more.
type factor[T backend.Number] struct {
	*tree
	jets[T]
	data []T
}

// partSize is the number of elements in a part of a factor.
func (t *tree) partSize() int { return scalar.RoundUp(t.size+len(t.order), lineElements) }

func (u *factor[T]) panel(f *front) jet[T] {
	return newJet(u.data, f.panel, int(f.stride), u.partSize())
}

// smallPanelBytes is the size up to which a panel is too short for the hardware to prefetch by itself.
const smallPanelBytes = 64 << 10

// fetch reads a small panel into cache, from its end. A walk down the tree then reads memory in one direction, which the hardware can foresee.
func (u *factor[T]) fetch(f *front) {
	if size := int(f.pivots) * int(f.stride); size*u.dense.Size <= smallPanelBytes {
		var seen byte
		panel := unsafe.Slice((*byte)(unsafe.Pointer(&u.data[f.panel])), size*u.dense.Size)
		for i := len(panel) - 1; i >= 0; i -= host.LineBytes {
			seen |= panel[i]
		}
		runtime.KeepAlive(seen)
	}
}

func (u *factor[T]) diagonal() []T { return u.data[u.size:][:len(u.order)] }

// A factoring finds one part of a factor by the multifrontal method.
type factoring[T backend.Number] struct {
	*factor[T]
	part   int
	values []T // that part of the matrix, or nil if it is zero

	mutex sync.Mutex
	bad   int // the first pivot that is not positive and finite
}

// eliminate returns the matrix's own row for the first bad pivot, or none. Nothing stops at a bad pivot:
// it spoils only later ones, so the first is the same in whatever order the fronts are taken.
func (u *factor[T]) eliminate(part int, values []T, workers int) int {
	e := &factoring[T]{factor: u, part: part, values: values, bad: len(u.order)}
	w := walk[T]{u.tree, updateBlock, 1, e.open, e.visit, e.extend}
	if w.up(workers); e.bad == len(u.order) {
		return none
	}
	return int(u.order[e.bad])
}

// updateOf returns a front's update. Whatever part is asked for, it is the one being found.
func updateOf[T backend.Number](f *front, block []T) jet[T] {
	return newJet(block, 0, padded(int(f.rest)), 0)
}

// open sets a front to the matrix's own entries.
func (e *factoring[T]) open(f *front, block []T, workers int) {
	panel := e.panel(f)
	if thin := e.isThin(f); thin || f.width() < longRow {
		if clear(panel.row(e.part, 0, int(f.pivots*f.stride))); !thin {
			clear(block)
		}
	} else {
		clearUpper(e.part, int(f.pivots), f.width(), panel, workers)
		clearUpper(e.part, int(f.rest), int(f.rest), updateOf(f, block), workers)
	}
	if e.values == nil {
		return
	}
	for _, at := range e.entriesOf(f) {
		value := e.values[at.source]
		if scalar.IsComplex[T]() && at.row > at.col {
			value = scalar.Conj(value)
		}
		*panel.at(e.part, int(min(at.row, at.col)), int(max(at.row, at.col))) = value
	}
}

// clearUpper clears the upper triangle of an m×n matrix, and what the kernels may read beside it.
func clearUpper[T backend.Number](part, m, n int, a jet[T], workers int) {
	inRanges(m, n/2, workers, func(lo, hi int) {
		for i := lo; i < hi; i++ {
			clear(a.row(part, i, n)[max(0, i-3*lineElements):])
		}
	})
}

// extend adds a child's update to its parent's front.
func (e *factoring[T]) extend(child *front, below, above []T, workers int) {
	switch n := int(child.rest); {
	case e.isThin(child):
	case workers > 1 && n >= longRow:
		inRanges(n, n/2, workers, func(lo, hi int) { e.extendRows(child, below, above, lo, hi) })
	default:
		e.extendRows(child, below, above, 0, n)
	}
}

func (e *factoring[T]) extendRows(child *front, below, above []T, lo, hi int) {
	f, places, split := &e.fronts[child.parent], e.placesOf(child), lo
	for split < hi && places[split] < f.pivots {
		split++
	}
	update := updateOf(child, below)
	scatterUpper(e.part, places, lo, split, 0, e.panel(f), update)
	scatterUpper(e.part, places, split, hi, int(f.pivots), updateOf(f, above), update)
}

// visit turns a front's first rows into a panel of U, and subtracts their product from the rest.
func (e *factoring[T]) visit(f *front, block []T, workers int) {
	panel, n, rest := e.panel(f), int(f.pivots), int(f.rest)
	if f.width() >= wideFront {
		e.takeThin(f, block, workers)
	}
	e.factorRows(int(f.first), n, n+rest, panel, workers)
	if right := panel.from(0, n); !e.isThin(f) {
		e.subtract(e.part, rest, rest, n, updateOf(f, block), right.transposed(), right, kernel.ConjA|upperOnly, workers)
	}
	for i := 0; i < n && e.part != 0; i++ {
		clear(panel.row(e.part, i, i))
	}
}

// stripRows is the most rows that are factored without halving them.
const stripRows = 8 * kernel.TileRows

// factorRows factors the n rows of u, of which the first holds the given pivot.
func (e *factoring[T]) factorRows(first, n, width int, u jet[T], workers int) {
	switch {
	case n > stripRows:
		top := scalar.RoundUp(n/2, 4*kernel.TileRows)
		e.factorRows(first, top, width, u, workers)
		above, below := u.from(0, top), u.from(top, top)
		e.subtract(e.part, n-top, width-top, top, below, above.transposed(), above, kernel.ConjA|upperOnly, workers)
		e.factorRows(first+top, n-top, width-top, below, workers)
	case width >= longRow:
		e.factorRows(first, n, n, u, 1)
		e.substitute(e.part, n, width-n, u, u.from(0, n), true, workers)
	default:
		for top := 0; top < n; top += kernel.TileRows {
			rows, above, corner := min(kernel.TileRows, n-top), u.from(0, top), u.from(top, top)
			if top > 0 {
				e.subtract(e.part, rows, width-top, top, corner, above.transposed(), above, kernel.ConjA, 1)
			}
			if e.part == 0 {
				e.factorCorner(first+top, rows, corner)
			} else {
				e.differentiateCorner(rows, corner)
				for i := range rows {
					clear(u.row(e.part, top+i, top+i))
				}
			}
			e.substitute(e.part, rows, width-top-rows, corner, corner.from(0, rows), true, 1)
		}
	}
}

// factorCorner factors a square of a few rows.
func (e *factoring[T]) factorCorner(first, n int, u jet[T]) {
	diagonal := e.diagonal()[first:][:n]
	for i := range diagonal {
		row := u.row(0, i, n)
		square := scalar.Real(row[i])
		if !(square > 0 && square <= math.MaxFloat64) {
			e.mutex.Lock()
			e.bad = min(e.bad, first+i)
			e.mutex.Unlock()
		}
		root := scalar.New[T](math.Sqrt(square), 0)
		row[i], diagonal[i] = root, root
		for j := i + 1; j < n; j++ {
			row[j] = scalar.Shrink(row[j], root)
		}
		for k := i + 1; k < n; k++ {
			later, weight := u.row(0, k, n), scalar.Conj(row[k])
			for j := k; j < n; j++ {
				later[j] -= weight * row[j]
			}
		}
	}
}

// differentiateCorner is factorCorner for a later part, D. Given R, it solves Uᴴ·D + Dᴴ·U = R − the terms without U.
func (e *factoring[T]) differentiateCorner(n int, u jet[T]) {
	e.subtract(e.part, n, n, n, u, u.transposed(), u, kernel.ConjA|skipFirst|skipLast, 1)
	for i := range n {
		row, d := u.row(0, i, n), u.row(e.part, i, n)
		d[i] = scalar.New[T](scalar.Real(d[i])/2/scalar.Real(row[i]), 0)
		for j := i + 1; j < n; j++ {
			d[j] = scalar.Shrink(d[j]-d[i]*row[j], row[i])
		}
		for k := i + 1; k < n; k++ {
			later := u.row(e.part, k, n)
			for j := k; j < n; j++ {
				later[j] -= scalar.Conj(row[k])*d[j] + scalar.Conj(d[k])*row[j]
			}
		}
	}
}

// logDet sums the pivots' logarithms as one product, whose exponent it keeps apart.
func (u *factor[T]) logDet() float64 {
	product, exponent := 1.0, 0
	for _, root := range u.diagonal() { // A square root is within 2^±538.
		if product *= scalar.Real(root); product < 0x1p-400 || product > 0x1p400 {
			fraction, e := math.Frexp(product)
			product, exponent = fraction, exponent+e
		}
	}
	return 2 * (math.Log(product) + float64(exponent)*math.Ln2)
}
