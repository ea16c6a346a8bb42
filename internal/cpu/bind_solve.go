package cpu

import (
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
	"github.com/backsolve/backsolve/internal/cpu/lanes"
	"github.com/backsolve/backsolve/internal/cpu/scalar"
)

// failed deals with a bad pivot as the Backend's methods do.
func failed[T backend.Number](out []T, pivot int, check bool) error {
	if check {
		return &backend.PivotError{Pivot: pivot}
	}
	fillNaN(out)
	return nil
}

// substitution returns the function that sets X ← A⁻¹·X.
func (b *binder[T]) substitution(a triangle[T], k int, x mat[T]) func() {
	n := a.n
	if scalar.IsComplex[T]() || k > 1 && n*n*k > 2*fewTerms {
		return func() { b.e.substituteFrom(0, a, k, x) }
	}
	if a.upper { // Walking both backwards makes it a lower triangle.
		a.mat, x = mat[T]{a.at(n-1, n-1), 0, -a.down, -a.by}, mat[T]{x.at(n-1, 0), 0, -x.down, 1}
	}
	unit := a.mode&kernel.Unit != 0
	return func() {
		for j := range k {
			substituteColumn(n, a.mat, x.from(0, j), unit)
		}
	}
}

func substituteColumn[T backend.Number](n int, a, x mat[T], unit bool) {
	for i := range n {
		row, sum := a.from(i, 0), *x.at(i, 0)
		for j := range i {
			sum -= *row.at(0, j) * *x.at(j, 0)
		}
		if !unit {
			sum /= *row.at(0, i)
		}
		*x.at(i, 0) = sum
	}
}

func (b *binder[T]) TriangularSolve(out, a, rhs backend.Array, t backend.Triangle, op backend.Op, check bool) func() error {
	x, n, k, ok := single[T](out)
	if !ok {
		return nil
	}
	matrix, result, given := rowMajor(backend.Slice[T](a), 0, n), backend.Slice[T](out), backend.Slice[T](rhs)
	solve := b.substitution(newTriangle(n, matrix, t, op), k, x)
	return func() error {
		if !t.IsStrict() {
			if pivot := matrix.badPivot(n); pivot != noPivot {
				return failed(result, pivot, check)
			}
		}
		copy(result, given)
		solve()
		return nil
	}
}

func (b *binder[T]) LU(out *backend.Array, a backend.Array) func() error {
	matrix, n, _, ok := single[T](a)
	if !ok {
		return nil
	}
	factors := b.e.newLUBatch(1, n)
	out.Handle = factors
	f, limits, room := factors.member(0), backend.FullBand(n).Screen(a.Type), b.temporary(b.e.screeningRoom(n))
	return func() error {
		if factors.review = (review[T]{}); b.e.factorScreened(f, matrix, limits, room, 1) != sound {
			factors.review = b.e.reviewLU([]lanes.Suspect{{Pivot: *f.bad}}, backend.Slice[T](a), n)
		}
		return nil
	}
}

func (b *binder[T]) Solve(out, lu, rhs backend.Array, op backend.Op, check bool) func() error {
	x, n, k, ok := single[T](out)
	if !ok {
		return nil
	}
	factors := lu.Handle.(*luBatch[T])
	f, result, given := factors.member(0), backend.Slice[T](out), backend.Slice[T](rhs)
	l := b.substitution(newTriangle(n, f.mat, backend.Lower|backend.Strict, op), k, x)
	u := b.substitution(newTriangle(n, f.mat, backend.Upper, op), k, x)
	swap := func(i int) {
		for j, other := 0, f.pivots[i]; j < k; j++ {
			result[i*k+j], result[other*k+j] = result[other*k+j], result[i*k+j]
		}
	}
	return func() error {
		switch {
		case check && factors.refused != nil:
			return factors.refused
		case factors.redone != nil:
			copy(result, given)
			factors.redone[0].solveScaled(b.e, op, k, x, 1)
			return nil
		case *f.bad != noPivot:
			fillNaN(result)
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

// Cholesky works on the upper factor, in rows, as the blocked algorithm does.
func (b *binder[T]) Cholesky(out, a backend.Array, upper, check bool) func() error {
	_, n, _, ok := single[T](a)
	if !ok {
		return nil
	}
	result, work := backend.Slice[T](out), b.temporary(n*n)
	given, tile, from, to, outside := backend.Slice[T](a), rowMajor(work, 0, n), upperRows(n, !upper), upperRows(n, false), otherTriangle(n, upper)
	return func() error {
		for i, position := range from {
			work[to[i]] = given[position]
		}
		var pivot int
		if n <= fewRows/2 {
			pivot = choleskyCorner(n, tile)
		} else {
			pivot = b.e.choleskyTile(n, tile)
		}
		if pivot != noPivot {
			return failed(result, pivot, check)
		}
		for i, position := range from {
			result[position] = work[to[i]]
		}
		zero(result, outside)
		return nil
	}
}

// upperRows lists the positions of the upper triangle of a matrix, or of its transpose, row by row.
func upperRows(n int, transposed bool) (list []int32) {
	m := mat[float32]{down: n, by: 1}.transposedIf(transposed)
	for i := range n {
		for j := i; j < n; j++ {
			list = append(list, int32(i*m.down+j*m.by))
		}
	}
	return list
}

func otherTriangle(n int, upper bool) []int32 {
	if upper {
		return outsideBand([]int{n, n}, 0, n)
	}
	return outsideBand([]int{n, n}, -n, 0)
}

func (b *binder[T]) CholeskyGrad(out, factor, cotangent backend.Array, upper bool) func() error {
	x, n, _, ok := single[T](out)
	if !ok {
		return nil
	}
	u := triangle[T]{rowMajor(backend.Slice[T](factor), 0, n).transposedIf(!upper), n, true, conjIf(!upper, kernel.ConjA)}
	result, given, from, to := backend.Slice[T](out), backend.Slice[T](cotangent), upperRows(n, !upper), upperRows(n, false)
	half, conjugate := b.fns.FromFloat(0.5), !upper && scalar.IsComplex[T]()
	return func() error {
		for i, position := range from {
			result[to[i]] = half * given[position]
		}
		if conjugate {
			x.conjugate(n, n)
		}
		if n <= kernel.TileRows {
			reverseCorner(u, x)
		} else {
			b.e.reverseDiagonal(u, x)
		}
		return nil
	}
}
