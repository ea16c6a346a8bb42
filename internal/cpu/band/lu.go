package band

import (
	"math"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/dense"
	"github.com/backsolve/backsolve/internal/cpu/parallel"
	"github.com/backsolve/backsolve/internal/cpu/scalar"
)

// A bandLU is the factorization of a banded matrix. Row i of data holds columns i − Below to
// i + Reach. As in LAPACK's gbtrf, an exchange does not reach the earlier columns of L, which so stays banded.
type bandLU[T backend.Number] struct {
	backend.Band
	data   []T
	pivots []int32 // row j was exchanged with row j + pivots[j]
}

// matrix indexes the band as a full matrix.
func (f bandLU[T]) matrix() dense.Mat[T] { return dense.RowMajor(f.data, f.Below, f.FactorWidth()-1) }

func (f bandLU[T]) banded() dense.BandMatrix[T] {
	return dense.BandMatrix[T]{Mat: f.matrix(), Band: f.Band}
}

// factorScreened is factor, and screens the factors.
func (f bandLU[T]) factorScreened(limits backend.Screen, room []T) (bad int, _ dense.Finding) {
	return dense.ScreenBand(f.banded(), f.pivots, limits, room, f.factor)
}

// place copies a strip to where it lies in the band.
func (f bandLU[T]) place(s backend.Strip, strip []T) {
	a := f.matrix()
	for r := range s.Rows {
		lo, hi := s.Row(r)
		copy(a.From(s.Top+r, s.Column(r, lo)).Row(0, hi-lo), strip[r*s.Width+lo:])
	}
}

// merit ranks candidates for a pivot by |re| + |im|, as LAPACK does. NaN ranks highest.
func merit[T backend.Number](x T) uint64 {
	if scalar.IsComplex[T]() {
		return math.Float64bits(math.Abs(scalar.Real(x)) + math.Abs(scalar.Imag(x)))
	}
	return math.Float64bits(scalar.Real(x)) << 1
}

// factor overwrites the matrix with its factors. It stops at a bad pivot and returns it.
func (f bandLU[T]) factor() (bad int) {
	a, n := f.matrix(), f.Order
	last := 0 // the last column that a pivot row has reached
	for j := range n {
		rows, best := min(f.Below, n-1-j), 0
		for i := 1; i <= rows; i++ {
			if merit(*a.At(j+i, j)) > merit(*a.At(j+best, j)) {
				best = i
			}
		}
		f.pivots[j], last = int32(best), max(last, min(j+best+f.Above, n-1))
		top := a.From(j, j).Row(0, last-j+1)
		if best != 0 {
			scalar.Exchange(top, a.From(j+best, j).Row(0, len(top)))
		}
		if scalar.IsBadPivot(top[0]) {
			return j
		}
		for i := 1; i <= rows; i++ {
			row := a.From(j+i, j).Row(0, len(top))
			row[0] = scalar.Quotient(row[0], top[0])
			scalar.SubtractMultiple(row[1:], row[0], top[1:])
		}
	}
	return dense.NoPivot
}

// Solve sets X ← op(A)⁻¹·X, for an X of k columns.
func (f bandLU[T]) Solve(e *dense.Blocked[T], op backend.Op, k int, x dense.Mat[T], workers int) {
	if op.Conjugates() { // conj(A)·X = B is A·conj(X) = conj(B)
		x.Conjugate(f.Order, k)
		defer x.Conjugate(f.Order, k)
	}
	if k == 1 && x.Down == 1 {
		f.solveVector(op.Transposes(), x.Row(0, f.Order))
		return
	}
	unit, blocks := e.ColumnBlocks(k, workers)
	parallel.Each(blocks, workers, func(i int) {
		if lo, hi := parallel.Part(k, unit, blocks, i); op.Transposes() {
			f.solveColumnsTransposed(hi-lo, x.From(0, lo))
		} else {
			f.solveColumns(hi-lo, x.From(0, lo))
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
func lessDot[T backend.Number](sum T, a dense.Mat[T], x []T) T {
	for i, v := range x {
		sum -= *a.At(0, i) * v
	}
	return sum
}

func (f bandLU[T]) solveColumn(x []T) {
	a, n := f.matrix(), f.Order
	for j, below := range f.pivots {
		top := x[j+int(below)]
		x[j+int(below)], x[j] = x[j], top
		for i := j + 1; i <= min(j+f.Below, n-1); i++ {
			x[i] -= *a.At(i, j) * top
		}
	}
	for i := n - 1; i >= 0; i-- {
		x[i] = scalar.Quotient(lessDot(x[i], a.From(i, i+1), x[i+1:min(i+1+f.Reach(), n)]), *a.At(i, i))
	}
}

func (f bandLU[T]) solveColumnTransposed(x []T) {
	a, n := f.matrix().Transposed(), f.Order
	for i := range n {
		first := max(0, i-f.Reach())
		x[i] = scalar.Quotient(lessDot(x[i], a.From(i, first), x[first:i]), *a.At(i, i))
	}
	for j := n - 1; j >= 0; j-- {
		top, other := lessDot(x[j], a.From(j, j+1), x[j+1:min(j+1+f.Below, n)]), j+int(f.pivots[j])
		x[j] = x[other]
		x[other] = top
	}
}

func (f bandLU[T]) solveColumns(k int, x dense.Mat[T]) {
	a, n := f.matrix(), f.Order
	for j, below := range f.pivots {
		if below != 0 {
			scalar.Exchange(x.Row(j, k), x.Row(j+int(below), k))
		}
		for i := j + 1; i <= min(j+f.Below, n-1); i++ {
			scalar.SubtractMultiple(x.Row(i, k), *a.At(i, j), x.Row(j, k))
		}
	}
	for i := n - 1; i >= 0; i-- {
		for j := i + 1; j <= min(i+f.Reach(), n-1); j++ {
			scalar.SubtractMultiple(x.Row(i, k), *a.At(i, j), x.Row(j, k))
		}
		scalar.Divide(x.At(i, 0), k, 1, *a.At(i, i))
	}
}

func (f bandLU[T]) solveColumnsTransposed(k int, x dense.Mat[T]) {
	a, n := f.matrix(), f.Order
	for i := range n {
		for j := max(0, i-f.Reach()); j < i; j++ {
			scalar.SubtractMultiple(x.Row(i, k), *a.At(j, i), x.Row(j, k))
		}
		scalar.Divide(x.At(i, 0), k, 1, *a.At(i, i))
	}
	for j := n - 1; j >= 0; j-- {
		for i := j + 1; i <= min(j+f.Below, n-1); i++ {
			scalar.SubtractMultiple(x.Row(j, k), *a.At(i, j), x.Row(i, k))
		}
		if below := f.pivots[j]; below != 0 {
			scalar.Exchange(x.Row(j, k), x.Row(j+int(below), k))
		}
	}
}
