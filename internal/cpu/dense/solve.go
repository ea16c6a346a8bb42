package dense

import (
	"slices"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/host"
	"github.com/backsolve/backsolve/internal/cpu/parallel"
	"github.com/backsolve/backsolve/internal/cpu/scalar"
	"github.com/backsolve/backsolve/internal/shape"
)

func (e *engine[T]) TriangularSolve(a, b backend.Array, t backend.Triangle, op backend.Op, check bool) (backend.Array, error) {
	if !e.suitsTriangular(a, b) {
		return e.blockedTriangularSolve(a, b, t, op, check)
	}
	return host.Compute(a.Type, host.ResultShape(a, b, host.Columns(a)), func(x backend.Array) error {
		return e.lanes.TriangularSolve(x, a, b, t, op, check)
	})
}

func (e *engine[T]) blockedTriangularSolve(a, b backend.Array, t backend.Triangle, op backend.Op, check bool) (backend.Array, error) {
	batch, n, _ := shape.Split(a.Shape)
	data := backend.Slice[T](a)
	return e.MapColumns(ColumnMap[T]{batch, n, n * n / 2, func(member, k int, x Mat[T], workers int) int {
		a := RowMajor(data, member*n*n, n)
		e.Substitute(NewTriangle(n, a, t, op), k, x, workers)
		if t.IsStrict() {
			return NoPivot
		}
		return a.BadPivot(n) // now that it is in cache
	}}, b, check)
}

func (e *engine[T]) Solve(lu, b backend.Array, op backend.Op, check bool) (backend.Array, error) {
	if f, ok := lu.Handle.(*laneLU[T]); ok && suitsSolve(lu, b) {
		return host.Compute(lu.Type, host.ResultShape(lu, b, host.Columns(lu)), func(x backend.Array) error { return f.Solve(x, b, op, check) })
	}
	defer e.separate(&lu)()
	return e.blockedSolve(lu, b, op, check)
}

func (e *engine[T]) blockedSolve(lu, b backend.Array, op backend.Op, check bool) (backend.Array, error) {
	batch, n, _ := shape.Split(lu.Shape)
	factors := lu.Handle.(*luBatch[T])
	return e.MapColumns(ColumnMap[T]{batch, n, n * n, func(member, k int, x Mat[T], workers int) int {
		f := factors.member(member)
		if *f.bad == NoPivot {
			e.solve(f, op, k, x, workers)
		}
		return *f.bad
	}}, b, check)
}

// solve sets X ← op(A)⁻¹·X, for A = Pᵀ·L·U.
func (e *Blocked[T]) solve(f luFactor[T], op backend.Op, k int, x Mat[T], workers int) {
	n := len(f.pivots)
	l, u := NewTriangle(n, f.Mat, backend.Lower|backend.Strict, op), NewTriangle(n, f.Mat, backend.Upper, op)
	part := backend.Full
	if k == n && n > e.Whole && x.isIdentity(n) {
		part = backend.Lower // an inverse, of which the zeros save up to a third
	}
	switch {
	case op.Transposes():
		e.substitutePart(u, k, x, part, workers)
		e.Substitute(l, k, x, workers)
		e.Permute(n-1, 0, f.pivots, k, x, workers)
	case part == backend.Lower: // U⁻¹·L⁻¹·P, with P last so as to keep the zeros together
		e.substitutePart(l, k, x, part, workers)
		e.Substitute(u, k, x, workers)
		parallel.For(n, n, func(lo, hi int) {
			for i := lo; i < hi; i++ {
				row := x.Row(i, n)
				for j, pivot := range slices.Backward(f.pivots) {
					row[j], row[pivot] = row[pivot], row[j]
				}
			}
		})
	default:
		e.Permute(0, n-1, f.pivots, k, x, workers)
		e.Substitute(l, k, x, workers)
		e.Substitute(u, k, x, workers)
	}
}

// isIdentity reports whether a matrix of order n is the identity. It stops at the first element that differs.
func (a Mat[T]) isIdentity(n int) bool {
	for i := range n {
		for j, x := range a.Row(i, n) {
			if x != 0 && i != j || x != 1 && i == j {
				return false
			}
		}
	}
	return true
}

func (b *small[T]) TriangularSolve(out, a, rhs backend.Array, t backend.Triangle, op backend.Op, check bool) func() error {
	return eachMember(b.few, func(m []member[T]) func() error { return b.triangularSolve(m[0], m[1], m[2].data, t, op, check) }, out, a, rhs)
}

func (b *small[T]) triangularSolve(out, a member[T], given []T, t backend.Triangle, op backend.Op, check bool) func() error {
	x, n, k, matrix, result := out.mat(), out.rows, out.cols, a.mat(), out.data
	solve := b.substitution(NewTriangle(n, matrix, t, op), k, x)
	return func() error {
		if !t.IsStrict() {
			if pivot := matrix.BadPivot(n); pivot != NoPivot {
				return failed(result, a.index, pivot, check)
			}
		}
		copy(result, given)
		solve()
		return nil
	}
}

func (b *small[T]) Solve(out, lu, rhs backend.Array, op backend.Op, check bool) func() error {
	factors := lu.Handle.(*luBatch[T])
	return eachMember(b.few, func(m []member[T]) func() error { return b.solve(m[0], factors, m[1].index, m[2].data, op, check) }, out, lu, rhs)
}

func (b *small[T]) solve(out member[T], factors *luBatch[T], index int, given []T, op backend.Op, check bool) func() error {
	x, n, k, f, result := out.mat(), out.rows, out.cols, factors.member(index), out.data
	l := b.substitution(NewTriangle(n, f.Mat, backend.Lower|backend.Strict, op), k, x)
	u := b.substitution(NewTriangle(n, f.Mat, backend.Upper, op), k, x)
	swap := func(i int) {
		for j, other := 0, f.pivots[i]; j < k; j++ {
			result[i*k+j], result[other*k+j] = result[other*k+j], result[i*k+j]
		}
	}
	return func() error {
		switch again := factors.find(index); {
		case check && factors.refused != nil:
			return factors.refused
		case again != nil:
			copy(result, given)
			again.solveScaled(b.e, op, k, x, 1)
			return nil
		case *f.bad != NoPivot:
			scalar.FillNaN(result)
			return nil
		}
		if copy(result, given); op.Transposes() {
			u()
			l()
			for i := n - 1; i >= 0; i-- {
				swap(i)
			}
			return nil
		}
		for i := range n {
			swap(i)
		}
		l()
		u()
		return nil
	}
}
