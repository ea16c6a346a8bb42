package lanes

import (
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
)

// The upper case of each algorithm here is the lower one on transposed grids: Uᵀ is the factor of conj(A).

func triangle(upper bool) backend.Triangle {
	if upper {
		return backend.Upper
	}
	return backend.Lower
}

// Cholesky sets factor to L with A = L·Lᴴ, or to U with A = Uᴴ·U.
func (e *Solver) Cholesky(factor, a backend.Array, upper, check bool) error {
	out, batch := e.result(factor)
	in, n := e.operand(a, batch, triangle(upper)), out.rows
	var bad backend.FirstFailure
	e.run(out.count, n*n*n/6, func(w *worker) {
		stored := w.load(in)
		l := stored.transposedIf(upper)
		w.cholesky(l, n)
		w.store(out, stored)
		w.spoil(out, l, n, &bad)
	}, in, out)
	return bad.Err(check)
}

// cholesky overwrites l, of order n, with the factor of its lower triangle.
func (w *worker) cholesky(l grid, n int) {
	for j := range n {
		if j > 0 {
			w.dot(l.column(j, j), l.row(j, 0), l.from(j, 0).transposed(), kernel.Line{}, j, n-j, -1)
		}
		w.args.Y, w.args.X, w.args.Width = l.column(j, j), l.row(j, j), n-j
		w.call(w.kernels.Root)
	}
}

// CholeskyGrad sets grad to the Hermitian S that has tril(2·S·L) = tril(G), but for an imaginary diagonal.
func (e *Solver) CholeskyGrad(grad, factor, cotangent backend.Array, upper bool) {
	out, batch := e.result(grad)
	out.re, out.im = 0.5, 0.5
	lower, given := e.operand(factor, batch, triangle(upper)), e.operand(cotangent, batch, triangle(upper))
	n := out.rows
	e.run(out.count, n*n*n/3, func(w *worker) {
		l, stored := w.load(lower).transposedIf(upper), w.load(given)
		w.choleskyGrad(stored.transposedIf(upper), l, n)
		w.store(out, stored)
	}, lower, given, out)
}

// choleskyGrad overwrites G with 2·S. Column j of their equation gives column j of S from the later ones, in n³/3 steps in all.
func (w *worker) choleskyGrad(s, l grid, n int) {
	for j := n - 1; j >= 0; j-- {
		below, pivot, rest := l.column(j+1, j), l.row(j, j), n-1-j
		if rest > 0 {
			w.dot(s.column(j+1, j), below, s.from(j+1, j+1).transposed(), pivot, rest, rest, 1)
			w.copy(s.row(j, j+1), s.column(j+1, j), rest, -1)
		}
		w.dot(s.row(j, j), below, s.from(j, j+1).transposed(), pivot, rest, 1, 1)
		if w.typ.IsComplex() {
			w.copy(s.row(j, j), s.row(j, j), 1, 0)
		}
	}
}
