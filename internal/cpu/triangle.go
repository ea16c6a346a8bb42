package cpu

import (
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
	"github.com/backsolve/backsolve/internal/cpu/parallel"
	"github.com/backsolve/backsolve/internal/cpu/pool"
)

// A triangle is a triangular matrix of order n, with any transposition already in its strides.
type triangle[T backend.Number] struct {
	mat[T]
	n     int
	upper bool
	mode  kernel.Mode // Unit and ConjA
}

// newTriangle returns op(A), for A the part t of a.
func newTriangle[T backend.Number](n int, a mat[T], t backend.Triangle, op backend.Op) triangle[T] {
	mode := conjIf(op.Conjugates(), kernel.ConjA)
	if t.IsStrict() {
		mode |= kernel.Unit
	}
	return triangle[T]{a.transposedIf(op.Transposes()), n, t.IsUpper() != op.Transposes(), mode}
}

// block is the triangle on rows and columns [lo, hi).
func (t triangle[T]) block(lo, hi int) triangle[T] {
	return triangle[T]{t.from(lo, lo), hi - lo, t.upper, t.mode}
}

// rows returns the i-th run of rows in the order that substitution solves them.
func (t triangle[T]) rows(side, i int) (lo, hi int) {
	lo, hi = i*side, min((i+1)*side, t.n)
	if t.upper {
		return t.n - hi, t.n - lo
	}
	return lo, hi
}

// substitute sets X ← A⁻¹·X, for an X of k columns. A task finishes one tile of X, and takes
// in the tiles before it as they are finished, so even a single column keeps threads busy.
func (e *blocked[T]) substitute(a triangle[T], k int, x mat[T], workers int) {
	e.substitutePart(a, k, x, backend.Full, workers)
}

// substitutePart is substitute for an X that is zero outside part, which is Full or, with
// a lower A, Lower. The result is too, so tiles above the diagonal cost nothing.
func (e *blocked[T]) substitutePart(a triangle[T], k int, x mat[T], part backend.Triangle, workers int) {
	if a.n <= e.whole && workers == 1 && k*e.size <= e.width {
		e.substituteTile(a, k, x)
		return
	}
	side := e.tileSide(a.n)
	unit, across := e.columnBlocks(k, workers)
	parallel.Graph(ceilDiv(a.n, side)*across, workers, func(task int, progress parallel.Progress) {
		left, right := share(k, unit, across, task%across)
		top, bottom := a.rows(side, task/across)
		tile, first := x.from(top, left), task%across
		if part == backend.Lower {
			first += left / side * across
		}
		if task < first {
			return
		}
		for earlier := first; earlier < task; earlier += across {
			progress.Await(earlier)
			lo, hi := a.rows(side, earlier/across)
			e.subtract(bottom-top, right-left, hi-lo, tile, a.from(top, lo), x.from(lo, left), a.mode&kernel.ConjA)
		}
		e.substituteTile(a.block(top, bottom), right-left, tile)
	})
}

// substituteTile is substitute on one thread, for operands that fit in cache.
func (e *blocked[T]) substituteTile(a triangle[T], k int, x mat[T]) {
	n := a.n
	switch {
	case n <= fewRows:
		e.substituteFrom(0, a, k, x)
	case a.by != 1 && e.far(a.by) && e.narrow(k):
		// Eliminate by columns, which reads A in the order it is stored.
		for i := range ceilDiv(n, fewRows) {
			lo, hi := a.rows(fewRows, i)
			e.substituteFrom(0, a.block(lo, hi), k, x.from(lo, 0))
			top, bottom := hi, n
			if a.upper {
				top, bottom = 0, lo
			}
			e.subtractSmall(bottom-top, k, hi-lo, x.from(top, 0), a.from(top, lo), x.from(lo, 0), a.mode&kernel.ConjA)
		}
	case a.by != 1 && e.far(a.by):
		near, buffer := e.scratch(n, n)
		e.copy(n, n, near, a.mat)
		e.substituteTile(triangle[T]{near, n, a.upper, a.mode}, k, x)
		pool.Put(buffer)
	case e.far(x.down):
		width := min(k, farBytes/2/e.size)
		near, buffer := e.scratch(n, width)
		for j := 0; j < k; j += width {
			cols := min(width, k-j)
			e.copy(n, cols, near, x.from(0, j))
			e.substituteFrom(0, a, cols, near)
			e.copy(n, cols, x.from(0, j), near)
		}
		pool.Put(buffer)
	default:
		e.substituteFrom(0, a, k, x)
	}
}

// substituteFrom runs the kernel on an X of which some rows are already solved:
// the first ones, or for an upper triangle the last.
func (e *blocked[T]) substituteFrom(solved int, a triangle[T], k int, x mat[T]) {
	if last := a.n - 1; a.upper {
		e.kernels.Substitute(solved, a.n, k, a.at(last, last), -a.down, -a.by, x.at(last, 0), -x.down, a.mode)
	} else {
		e.kernels.Substitute(solved, a.n, k, a.at(0, 0), a.down, a.by, x.at(0, 0), x.down, a.mode)
	}
}

// subtractSmall is subtract for operands that need no packing, and a B with contiguous rows.
func (e *blocked[T]) subtractSmall(m, n, k int, c, a, b mat[T], conj kernel.Mode) {
	if m > 0 && n > 0 && k > 0 {
		e.kernels.Multiply(m, n, k, a.at(0, 0), a.down, a.by, b.at(0, 0), b.down, e.kernels.TileCols,
			c.at(0, 0), c.down, -1, kernel.Add|conj)
	}
}
