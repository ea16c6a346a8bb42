package cpu

import (
	"slices"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/parallel"
	"github.com/backsolve/backsolve/internal/shape"
)

func (e *blocked[T]) TriangularSolve(a, b backend.Array, t backend.Triangle, op backend.Op, check bool) (backend.Array, error) {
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

func (e *blocked[T]) Solve(lu, b backend.Array, op backend.Op, check bool) (backend.Array, error) {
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
func (e *blocked[T]) solve(f luFactor[T], op backend.Op, k int, x mat[T], workers int) {
	n := len(f.pivots)
	l, u := newTriangle(n, f.mat, backend.Lower|backend.Strict, op), newTriangle(n, f.mat, backend.Upper, op)
	part := backend.Full
	if k == n && n > e.whole && x.isIdentity(n) {
		part = backend.Lower // an inverse, of which the zeros save up to a third
	}
	switch {
	case op.Transposes():
		e.substitutePart(u, k, x, part, workers)
		e.substitute(l, k, x, workers)
		e.permute(n-1, 0, f.pivots, k, x, workers)
	case part == backend.Lower: // U⁻¹·L⁻¹·P, with P last so as to keep the zeros together
		e.substitutePart(l, k, x, part, workers)
		e.substitute(u, k, x, workers)
		parallel.For(n, n, func(lo, hi int) {
			for i := lo; i < hi; i++ {
				row := x.row(i, n)
				for j, pivot := range slices.Backward(f.pivots) {
					row[j], row[pivot] = row[pivot], row[j]
				}
			}
		})
	default:
		e.permute(0, n-1, f.pivots, k, x, workers)
		e.substitute(l, k, x, workers)
		e.substitute(u, k, x, workers)
	}
}

// isIdentity stops at the first element that says no.
func (a mat[T]) isIdentity(n int) bool {
	for i := range n {
		for j, x := range a.row(i, n) {
			if x != 0 && i != j || x != 1 && i == j {
				return false
			}
		}
	}
	return true
}
