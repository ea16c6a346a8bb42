package cpu

import (
	"math"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/parallel"
	"github.com/backsolve/backsolve/internal/cpu/scalar"
)

// A bandLU is the factorization of a banded matrix. Row i of data holds columns i − Below to
// i + Reach. As in LAPACK's gbtrf, an exchange does not reach the earlier columns of L, which so stays banded.
type bandLU[T backend.Number] struct {
	backend.Band
	data   []T
	pivots []int32 // how far under row j the row lay that took its place
}

// matrix indexes the band as a full matrix.
func (f bandLU[T]) matrix() mat[T] { return rowMajor(f.data, f.Below, f.FactorWidth()-1) }

// place copies a strip to where it lies in the band.
func (f bandLU[T]) place(s backend.Strip, strip []T) {
	a := f.matrix()
	for r := range s.Rows {
		lo, hi := s.Row(r)
		copy(a.from(s.Top+r, s.Column(r, lo)).row(0, hi-lo), strip[r*s.Width+lo:])
	}
}

// merit ranks candidates for a pivot by |re| + |im|, as LAPACK does. NaN ranks highest.
func merit[T backend.Number](x T) uint64 {
	if scalar.IsComplex[T]() {
		return math.Float64bits(math.Abs(scalar.Real(x)) + math.Abs(scalar.Imag(x)))
	}
	return math.Float64bits(scalar.Real(x)) << 1
}

// quotient returns x/d, whatever d's scale.
func quotient[T backend.Number](x, d T) T {
	if scalar.IsComplex[T]() {
		return complexQuotient(x, d)
	}
	return x / d
}

func complexQuotient[T backend.Number](x, d T) T {
	scalar.Divide(&x, 1, 1, d)
	return x
}

func isBadPivot[T backend.Number](d T) bool { return d == 0 || d*0 != 0 }

// factor overwrites the matrix with its factors. It stops at a bad pivot and returns it.
func (f bandLU[T]) factor() (bad int) {
	a, n := f.matrix(), f.Order
	last := 0 // the last column that a pivot row has reached
	for j := range n {
		rows, best := min(f.Below, n-1-j), 0
		for i := 1; i <= rows; i++ {
			if merit(*a.at(j+i, j)) > merit(*a.at(j+best, j)) {
				best = i
			}
		}
		f.pivots[j], last = int32(best), max(last, min(j+best+f.Above, n-1))
		top := a.from(j, j).row(0, last-j+1)
		if best != 0 {
			exchange(top, a.from(j+best, j).row(0, len(top)))
		}
		if isBadPivot(top[0]) {
			return j
		}
		for i := 1; i <= rows; i++ {
			row := a.from(j+i, j).row(0, len(top))
			row[0] = quotient(row[0], top[0])
			subtractMultiple(row[1:], row[0], top[1:])
		}
	}
	return noPivot
}

func exchange[T backend.Number](x, y []T) {
	for i := range y[:len(x)] {
		x[i], y[i] = y[i], x[i]
	}
}

// subtractMultiple does y −= c·x.
func subtractMultiple[T backend.Number](y []T, c T, x []T) {
	y = y[:len(x)]
	for i, v := range x {
		y[i] -= c * v
	}
}

// solveBand sets X ← op(A)⁻¹·X, for an X of k columns.
func (e *blocked[T]) solveBand(f bandLU[T], op backend.Op, k int, x mat[T], workers int) {
	if op.Conjugates() { // conj(A)·X = B is A·conj(X) = conj(B)
		x.conjugate(f.Order, k)
		defer x.conjugate(f.Order, k)
	}
	if k == 1 && x.down == 1 {
		f.solveVector(op.Transposes(), x.row(0, f.Order))
		return
	}
	unit, blocks := e.columnBlocks(k, workers)
	parallel.Each(blocks, workers, func(i int) {
		if lo, hi := share(k, unit, blocks, i); op.Transposes() {
			f.solveColumnsTransposed(hi-lo, x.from(0, lo))
		} else {
			f.solveColumns(hi-lo, x.from(0, lo))
		}
	})
}

func (f bandLU[T]) solveVector(transposed bool, x []T) {
	switch {
	case f.hasTridiagonalLoops():
		f.solveTridiagonal(transposed, x)
	case transposed:
		f.solveColumnTransposed(x)
	default:
		f.solveColumn(x)
	}
}

// lessDot returns sum − Σ aᵢ·xᵢ, for the first elements of a's first row.
func lessDot[T backend.Number](sum T, a mat[T], x []T) T {
	for i, v := range x {
		sum -= *a.at(0, i) * v
	}
	return sum
}

func (f bandLU[T]) solveColumn(x []T) {
	a, n := f.matrix(), f.Order
	for j, below := range f.pivots {
		top := x[j+int(below)]
		x[j+int(below)], x[j] = x[j], top
		for i := j + 1; i <= min(j+f.Below, n-1); i++ {
			x[i] -= *a.at(i, j) * top
		}
	}
	for i := n - 1; i >= 0; i-- {
		x[i] = quotient(lessDot(x[i], a.from(i, i+1), x[i+1:min(i+1+f.Reach(), n)]), *a.at(i, i))
	}
}

func (f bandLU[T]) solveColumnTransposed(x []T) {
	a, n := f.matrix().transposed(), f.Order
	for i := range n {
		first := max(0, i-f.Reach())
		x[i] = quotient(lessDot(x[i], a.from(i, first), x[first:i]), *a.at(i, i))
	}
	for j := n - 1; j >= 0; j-- {
		top, other := lessDot(x[j], a.from(j, j+1), x[j+1:min(j+1+f.Below, n)]), j+int(f.pivots[j])
		x[j] = x[other]
		x[other] = top
	}
}

func (f bandLU[T]) solveColumns(k int, x mat[T]) {
	a, n := f.matrix(), f.Order
	for j, below := range f.pivots {
		if below != 0 {
			exchange(x.row(j, k), x.row(j+int(below), k))
		}
		for i := j + 1; i <= min(j+f.Below, n-1); i++ {
			subtractMultiple(x.row(i, k), *a.at(i, j), x.row(j, k))
		}
	}
	for i := n - 1; i >= 0; i-- {
		for j := i + 1; j <= min(i+f.Reach(), n-1); j++ {
			subtractMultiple(x.row(i, k), *a.at(i, j), x.row(j, k))
		}
		scalar.Divide(x.at(i, 0), k, 1, *a.at(i, i))
	}
}

func (f bandLU[T]) solveColumnsTransposed(k int, x mat[T]) {
	a, n := f.matrix(), f.Order
	for i := range n {
		for j := max(0, i-f.Reach()); j < i; j++ {
			subtractMultiple(x.row(i, k), *a.at(j, i), x.row(j, k))
		}
		scalar.Divide(x.at(i, 0), k, 1, *a.at(i, i))
	}
	for j := n - 1; j >= 0; j-- {
		for i := j + 1; i <= min(j+f.Below, n-1); i++ {
			subtractMultiple(x.row(j, k), *a.at(i, j), x.row(i, k))
		}
		if below := f.pivots[j]; below != 0 {
			exchange(x.row(j, k), x.row(j+int(below), k))
		}
	}
}
