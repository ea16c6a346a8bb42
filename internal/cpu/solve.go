package cpu

import (
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/shape"
)

func (e *engine[T]) TriangularSolve(a, b backend.Array, t backend.Triangle, op backend.Op, check bool) (backend.Array, error) {
	batch, n, _ := shape.Split(a.Shape)
	data := backend.Slice[T](a)
	return e.mapColumns(columnMap[T]{batch, n, n * n / 2, func(member, k int, x mat[T], workers int) int {
		a := rowMajor(data, member*n*n, n)
		e.substitute(newTriangle(n, a, t, op), k, x, workers)
		if t.IsStrict() {
			return noPivot
		}
		return a.badPivot(n) // now that it is in cache
	}}, b, check)
}

func (e *engine[T]) Solve(lu, b backend.Array, op backend.Op, check bool) (backend.Array, error) {
	batch, n, _ := shape.Split(lu.Shape)
	factors := lu.Handle.(*luBatch[T])
	return e.mapColumns(columnMap[T]{batch, n, n * n, func(member, k int, x mat[T], workers int) int {
		f := factors.member(member)
		if *f.bad == noPivot {
			e.solve(f, op, k, x, workers)
		}
		return *f.bad
	}}, b, check)
}

// solve sets X ← op(A)⁻¹·X, for A = Pᵀ·L·U.
func (e *engine[T]) solve(f luFactor[T], op backend.Op, k int, x mat[T], workers int) {
	n := len(f.pivots)
	l, u := newTriangle(n, f.mat, backend.Lower|backend.Strict, op), newTriangle(n, f.mat, backend.Upper, op)
	if op.Transposes() {
		e.substitute(u, k, x, workers)
		e.substitute(l, k, x, workers)
		e.permute(n-1, 0, f.pivots, k, x, workers)
	} else {
		e.permute(0, n-1, f.pivots, k, x, workers)
		e.substitute(l, k, x, workers)
		e.substitute(u, k, x, workers)
	}
}
