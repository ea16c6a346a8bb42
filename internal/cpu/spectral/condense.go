package spectral

import (
	"math"
	"math/bits"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/dense"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
	"github.com/backsolve/backsolve/internal/cpu/parallel"
	"github.com/backsolve/backsolve/internal/cpu/pool"
	"github.com/backsolve/backsolve/internal/cpu/scalar"
)

// A condenser holds what Householder reduction to tridiagonal and to bidiagonal form share. It works on
// M = Aᵀ, so that A's columns are contiguous. As in LAPACK, the changes that a panel of steps
// makes are held back and then applied as one product. In between, each step takes one pass over M.
//
// Rows are padded with zeros to whole vectors. A step starts at a whole vector too, and
// its reflector has zeros for the columns that are finished.
type condenser[T backend.Number] struct {
	e          *engine[T]
	m          dense.Mat[T]
	rows, cols int
	padded     int // cols
	// band is the number of rows that a thread takes at a time. A Hermitian
	// M holds what lies on and above its diagonal blocks of this side.
	band      int
	hermitian bool
	d, off    []float64 // the diagonal and the one beside it
	workers   int
	buffers   [][]T

	// A pass adds up a row, to which visit adds the share of rows [lo, hi), which lie in one band.
	visit     func(lo, hi int, sum dense.Mat[T])
	step      int
	parts     int
	sums      dense.Mat[T] // a row for each part
	visitPart func(part int)
}

const (
	panelSteps = 16
	mostParts  = 32
	// partBytes is the least share of M that repays a second thread.
	partBytes = 96 << 10
)

func (e *engine[T]) newCondenser(rows, cols, workers int) *condenser[T] {
	r := &condenser[T]{
		e: e, rows: rows, cols: cols, padded: scalar.RoundUp(cols, e.Kernels.Lanes),
		band: 3 * max(e.Kernels.Lanes, 8), workers: workers, buffers: make([][]T, 0, 8),
	}
	diagonals := pool.Get[float64](2 * rows)
	clear(diagonals)
	r.d, r.off = diagonals[:rows], diagonals[rows:]
	r.m, r.sums, r.visitPart = r.take(rows, cols), r.take(r.partsFrom(0), cols), r.passPart
	return r
}

// take returns scratch memory that lasts until release.
func (r *condenser[T]) take(rows, cols int) dense.Mat[T] {
	m, buffer := r.e.Scratch(rows, cols)
	r.buffers = append(r.buffers, buffer)
	return m
}

func (r *condenser[T]) release() {
	pool.Put(r.d)
	for _, buffer := range r.buffers {
		pool.Put(buffer)
	}
}

// aligned returns the start of the vector that holds a column.
func (e *engine[T]) aligned(column int) int { return column &^ (e.Kernels.Lanes - 1) }

// partsFrom returns the number of parts, a power of two, in a pass over the rows from top on.
// It fixes the order of summation, and so must not depend on the number of threads.
func (r *condenser[T]) partsFrom(top int) int {
	bytes := (r.rows - top) * (r.cols - top) * r.e.Size
	if r.hermitian {
		bytes /= 2
	}
	return min(mostParts, 1<<((bits.Len(uint(bytes/partBytes)))/2))
}

// eachBand visits one part's bands of the rows from top on. Bands are dealt out in turn, which balances
// a triangle and keeps each with its thread. Going backwards every other time finds the last ones in cache.
func (r *condenser[T]) eachBand(top, part, parts int, backwards bool, visit func(lo, hi int)) {
	first := top / r.band
	first += (part - first) & (parts - 1)
	count := scalar.CeilDiv(scalar.CeilDiv(r.rows, r.band)-first, parts)
	for i := range count {
		if backwards {
			i = count - 1 - i
		}
		lo := (first + i*parts) * r.band
		visit(max(lo, top), min(lo+r.band, r.rows))
	}
}

// pass sets the row sum to what visit makes of the rows below the step's.
func (r *condenser[T]) pass(step int, sum dense.Mat[T]) {
	r.step, r.parts = step, r.partsFrom(step+1)
	parallel.Shares(r.parts, r.workers, r.visitPart)
	left := r.e.aligned(step + 1)
	one := T(1)
	r.e.Kernels.Multiply(1, r.padded-left, r.parts, &one, 0, 0, r.sums.At(0, left), r.sums.Down, r.e.Kernels.TileCols, sum.At(0, left), 0, 1, 0)
}

func (r *condenser[T]) passPart(part int) {
	sum, left := r.sums.From(part, 0), r.e.aligned(r.step+1)
	clear(sum.Row(0, r.padded)[left:])
	r.eachBand(r.step+1, part, r.parts, r.step%2 == 1, func(lo, hi int) { r.visit(lo, hi, sum) })
}

// addRows adds scale·Σ wᵢ·(row i of a), over n rows, to a row y of the given width, from column left on.
// The weights are the first column of w.
func (e *engine[T]) addRows(y dense.Mat[T], left, width int, scale float64, n int, w, a dense.Mat[T], conj kernel.Mode) {
	if n > 0 {
		e.Kernels.Multiply(1, width-left, n, w.At(0, 0), 0, w.Down, a.At(0, left), a.Down, e.Kernels.TileCols, y.At(0, left), 0, scale, kernel.Add|conj)
	}
}

// dotRows sets the first n elements of out to a's rows times the conjugate of the row x, from column left on.
func (e *engine[T]) dotRows(out *T, left, width, n int, a, x dense.Mat[T]) {
	if n > 0 {
		e.passes.Dots(n, width-left, a.At(0, left), a.Down, x.At(0, left), out)
	}
}

// applyPanel subtracts Cᵀ·R, of the given number of terms, from the rows and columns of M from top on.
func (r *condenser[T]) applyPanel(top, terms int, c, rows dense.Mat[T], conj kernel.Mode) {
	parts := r.partsFrom(top)
	parallel.Shares(parts, r.workers, func(part int) {
		r.eachBand(top, part, parts, false, func(lo, hi int) {
			left := r.e.aligned(top)
			if r.hermitian {
				left = max(left, lo/r.band*r.band)
			}
			r.e.Kernels.Multiply(hi-lo, r.padded-left, terms, c.At(0, lo), 1, c.Down, rows.At(0, left), rows.Down, r.e.Kernels.TileCols,
				r.m.At(lo, left), r.m.Down, -1, kernel.Add|conj)
		})
	})
}

// safeSquares reports whether a sum of squares is so far inside the type's range that none that matters was lost.
func (e *engine[T]) safeSquares(sum float64) bool {
	if backend.TypeOf[T]().Real() == backend.Float32 {
		return sum > 0x1p-80 && sum < 0x1p80
	}
	return sum > 0x1p-900 && sum < 0x1p900
}

// reflectRow is dense.Reflector for elements [first, n) of the row x, whose padding is zero. It clears the earlier ones.
func (e *engine[T]) reflectRow(x dense.Mat[T], first, n int, spare *T) (beta float64, tau T) {
	alpha, left := *x.At(0, first), e.aligned(first)
	clear(x.Row(0, first+1))
	e.dotRows(spare, left, scalar.RoundUp(n, e.Kernels.Lanes), 1, x, x)
	re, im, tail := scalar.Real(alpha), scalar.Imag(alpha), scalar.Real(*spare)
	if !e.safeSquares(tail) {
		*x.At(0, first) = alpha
		b, tau := dense.Reflector(n-first, x.From(0, first).Transposed())
		return scalar.Real(b), tau
	}
	beta = -math.Copysign(math.Sqrt(re*re+im*im+tail), re)
	square := (re-beta)*(re-beta) + im*im
	*spare = scalar.New[T]((re-beta)/square, -im/square)
	e.Kernels.Multiply(1, scalar.RoundUp(n, e.Kernels.Lanes)-left, 1, spare, 0, 0, x.At(0, left), 0, e.Kernels.TileCols, x.At(0, left), 0, 1, 0)
	*x.At(0, first) = 1
	return beta, scalar.New[T]((beta-re)/beta, -im/beta)
}

// normalize brings a matrix with padded rows well inside the range of its type. It returns the
// power of two that it divided by, and whether every element is finite.
func (e *engine[T]) normalize(rows, cols int, a dense.Mat[T]) (exponent int, finite bool) {
	all := a.Row(0, rows*a.Down)
	squares := pool.Get[T](1)
	defer pool.Put(squares)
	e.passes.Dots(1, len(all), &all[0], 0, &all[0], &squares[0])
	if sum := scalar.Real(squares[0]); sum > 0x1p-10 && sum < 0x1p40 {
		return 0, true
	}
	var most float64
	for _, x := range all {
		most = max(most, math.Abs(scalar.Real(x)), math.Abs(scalar.Imag(x)))
	}
	if !scalar.IsFinite(most) {
		return 0, false
	}
	// The whole factor may be out of range, and half of it never is.
	exponent = scalar.Exponent(most)
	e.Scale(rows, cols, a, a, math.Ldexp(1, -exponent/2))
	e.Scale(rows, cols, a, a, math.Ldexp(1, exponent/2-exponent))
	return exponent, true
}

// load copies a matrix into one with padded rows, and clears the padding.
func (e *engine[T]) load(workers, rows, cols int, dst, src dense.Mat[T]) {
	e.CopyOn(workers, rows, cols, dst, src)
	dst.From(0, cols).Clear(rows, dst.Down-cols)
}
