package dense

import (
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
	"github.com/backsolve/backsolve/internal/cpu/parallel"
	"github.com/backsolve/backsolve/internal/cpu/pool"
	"github.com/backsolve/backsolve/internal/cpu/scalar"
)

// A Triangle is a triangular matrix of order n, with any transposition already in its strides.
type Triangle[T backend.Number] struct {
	Mat[T]
	n     int
	upper bool
	mode  kernel.Mode // Unit and ConjA
}

// NewTriangle returns op(A), for A the part t of a, which has contiguous rows or columns. Under a strict t the diagonal is 1.
func NewTriangle[T backend.Number](n int, a Mat[T], t backend.Triangle, op backend.Op) Triangle[T] {
	mode := ConjIf(op.Conjugates(), kernel.ConjA)
	if t.IsStrict() {
		mode |= kernel.Unit
	}
	return Triangle[T]{a.TransposedIf(op.Transposes()), n, t.IsUpper() != op.Transposes(), mode}
}

// Block is the triangle on rows and columns [lo, hi).
func (t Triangle[T]) Block(lo, hi int) Triangle[T] {
	return Triangle[T]{t.From(lo, lo), hi - lo, t.upper, t.mode}
}

// rows returns the i-th run of rows in the order that substitution solves them.
func (t Triangle[T]) rows(side, i int) (lo, hi int) {
	lo, hi = i*side, min((i+1)*side, t.n)
	if t.upper {
		return t.n - hi, t.n - lo
	}
	return lo, hi
}

// Substitute sets X ← A⁻¹·X, for an X of k columns. A task finishes one tile of X, and takes
// in the tiles before it as they are finished, so even a single column keeps threads busy.
func (e *Blocked[T]) Substitute(a Triangle[T], k int, x Mat[T], workers int) {
	e.substitutePart(a, k, x, backend.Full, workers)
}

// substitutePart is Substitute for an X that is zero outside part, which is Full or, with
// a lower A, Lower. The result is too, so tiles above the diagonal cost nothing.
func (e *Blocked[T]) substitutePart(a Triangle[T], k int, x Mat[T], part backend.Triangle, workers int) {
	if a.n <= e.Whole && workers == 1 && k*e.Size <= e.Width {
		e.substituteTile(a, k, x)
		return
	}
	side := e.tileSide(a.n)
	unit, across := e.ColumnBlocks(k, workers)
	parallel.Graph(scalar.CeilDiv(a.n, side)*across, workers, func(task int, progress parallel.Progress) {
		left, right := parallel.Part(k, unit, across, task%across)
		top, bottom := a.rows(side, task/across)
		tile, first := x.From(top, left), task%across
		if part == backend.Lower {
			first += left / side * across
		}
		if task < first {
			return
		}
		for earlier := first; earlier < task; earlier += across {
			progress.Await(earlier)
			lo, hi := a.rows(side, earlier/across)
			e.Subtract(bottom-top, right-left, hi-lo, tile, a.From(top, lo), x.From(lo, left), a.mode&kernel.ConjA)
		}
		e.substituteTile(a.Block(top, bottom), right-left, tile)
	})
}

// substituteTile is Substitute on one thread, for operands that fit in cache.
func (e *Blocked[T]) substituteTile(a Triangle[T], k int, x Mat[T]) {
	n := a.n
	switch {
	case n <= fewRows:
		e.substituteFrom(0, a, k, x)
	case a.By != 1 && e.far(a.By) && e.narrow(k):
		// Eliminate by columns, which reads A in the order it is stored.
		for i := range scalar.CeilDiv(n, fewRows) {
			lo, hi := a.rows(fewRows, i)
			e.substituteFrom(0, a.Block(lo, hi), k, x.From(lo, 0))
			top, bottom := hi, n
			if a.upper {
				top, bottom = 0, lo
			}
			e.SubtractSmall(bottom-top, k, hi-lo, x.From(top, 0), a.From(top, lo), x.From(lo, 0), a.mode&kernel.ConjA)
		}
	case a.By != 1 && e.far(a.By):
		near, buffer := e.Scratch(n, n)
		e.Copy(n, n, near, a.Mat)
		e.substituteTile(Triangle[T]{near, n, a.upper, a.mode}, k, x)
		pool.Put(buffer)
	case e.far(x.Down):
		width := min(k, farBytes/2/e.Size)
		near, buffer := e.Scratch(n, width)
		for j := 0; j < k; j += width {
			cols := min(width, k-j)
			e.Copy(n, cols, near, x.From(0, j))
			e.substituteFrom(0, a, cols, near)
			e.Copy(n, cols, x.From(0, j), near)
		}
		pool.Put(buffer)
	default:
		e.substituteFrom(0, a, k, x)
	}
}

// substituteFrom runs the kernel on an X of which some rows are already solved:
// the first ones, or for an upper triangle the last.
func (e *Blocked[T]) substituteFrom(solved int, a Triangle[T], k int, x Mat[T]) {
	if last := a.n - 1; a.upper {
		e.Kernels.Substitute(solved, a.n, k, a.At(last, last), -a.Down, -a.By, x.At(last, 0), -x.Down, a.mode)
	} else {
		e.Kernels.Substitute(solved, a.n, k, a.At(0, 0), a.Down, a.By, x.At(0, 0), x.Down, a.mode)
	}
}

// SubtractSmall is Subtract for operands that need no packing, and a B with contiguous rows.
func (e *Blocked[T]) SubtractSmall(m, n, k int, c, a, b Mat[T], conj kernel.Mode) {
	if m > 0 && n > 0 && k > 0 {
		e.Kernels.Multiply(m, n, k, a.At(0, 0), a.Down, a.By, b.At(0, 0), b.Down, e.Kernels.TileCols,
			c.At(0, 0), c.Down, -1, kernel.Add|conj)
	}
}

// substitution returns the function that sets X ← A⁻¹·X.
func (b *small[T]) substitution(a Triangle[T], k int, x Mat[T]) func() {
	n := a.n
	if scalar.IsComplex[T]() || k > 1 && n*n*k > 2*fewTerms {
		return func() { b.e.substituteFrom(0, a, k, x) }
	}
	if a.upper { // Walking both backwards makes it a lower triangle.
		a.Mat, x = Mat[T]{a.At(n-1, n-1), 0, -a.Down, -a.By}, Mat[T]{x.At(n-1, 0), 0, -x.Down, 1}
	}
	unit := a.mode&kernel.Unit != 0
	return func() {
		for j := range k {
			substituteColumn(n, a.Mat, x.From(0, j), unit)
		}
	}
}

func substituteColumn[T backend.Number](n int, a, x Mat[T], unit bool) {
	for i := range n {
		row, sum := a.From(i, 0), *x.At(i, 0)
		for j := range i {
			sum -= *row.At(0, j) * *x.At(j, 0)
		}
		if !unit {
			sum /= *row.At(0, i)
		}
		*x.At(i, 0) = sum
	}
}
