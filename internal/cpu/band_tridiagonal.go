package cpu

import (
	"math"
	"unsafe"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/scalar"
)

// One long tridiagonal system is a chain of dependent steps, so its time is that chain's latency.
// These loops keep the chain in registers, and keep divisions and row exchanges off it where they can.

// A tridiagonalRow is a row of a tridiagonal matrix's bandLU: the multiplier to the left of the diagonal, and U's three.
type tridiagonalRow[T backend.Number] struct{ l, u0, u1, u2 T }

// reinterpret returns the same memory as elements of another type.
func reinterpret[S any, T backend.Number](x []T) []S {
	return unsafe.Slice((*S)(unsafe.Pointer(&x[0])), len(x)*int(unsafe.Sizeof(x[0]))/int(unsafe.Sizeof(*new(S))))
}

func (f bandLU[T]) tridiagonalRows() []tridiagonalRow[T] {
	return reinterpret[tridiagonalRow[T]](f.data)
}

// factorDiagonals factors a real tridiagonal matrix that is given by its diagonals.
func (f bandLU[T]) factorDiagonals(sub, diag, super []T) (bad int) {
	if double, ok := any(&f).(*bandLU[float64]); ok {
		return factorTridiagonal(*double, reinterpret[float64](sub), reinterpret[float64](diag), reinterpret[float64](super))
	}
	return factorTridiagonal(*any(&f).(*bandLU[float32]), reinterpret[float32](sub), reinterpret[float32](diag), reinterpret[float32](super))
}

// factorTridiagonal is place and factor for a matrix given by its diagonals.
// It is for real numbers, whose comparisons and quotients need no call.
func factorTridiagonal[T float32 | float64](f bandLU[T], sub, diag, super []T) (bad int) {
	rows, pivots, last := f.tridiagonalRows(), f.pivots, f.Order-1
	var l T
	d, e := diag[0], super[0] // what is left of row j
	for j, s := range sub[:last] {
		var beyond T
		if j+1 < last {
			beyond = super[j+1]
		}
		row, next := &rows[j], diag[j+1]
		if math.Float64bits(float64(s))<<1 > math.Float64bits(float64(d))<<1 { // as merit ranks them
			pivots[j], row.l, row.u0, row.u1, row.u2 = 1, l, s, next, beyond
			l = d / s
			d, e = e-l*next, -l*beyond
		} else {
			pivots[j], row.l, row.u0, row.u1, row.u2 = 0, l, d, e, 0
			l = s / d
			d, e = next-l*e, beyond
		}
		if isBadPivot(row.u0) {
			return j
		}
	}
	f.pivots[last], rows[last] = 0, tridiagonalRow[T]{l: l, u0: d}
	if isBadPivot(d) {
		return last
	}
	return noPivot
}

// hasReciprocal reports whether d is real and 1/d is a normal number. That need not wait for the dividend.
func hasReciprocal[T backend.Number](d T) bool {
	size := math.Abs(scalar.Real(d))
	return !scalar.IsComplex[T]() && size > 0x1p-125 && size < 0x1p125
}

func (f bandLU[T]) solveTridiagonal(x []T) {
	rows, pivots := f.tridiagonalRows()[:len(x)], f.pivots[:len(x)]
	// An exchange picks from pairs, since no branch predictor can learn it.
	y := x[0]
	for j := 1; j < len(x); j++ {
		swap, pair, weights := pivots[j-1]&1, [2]T{y, x[j]}, [2]T{-rows[j].l, 1}
		y = weights[swap]*y + weights[swap^1]*x[j]
		x[j-1] = pair[swap]
	}
	x[len(x)-1] = y
	var x1, x2 T
	for i := len(x) - 1; i >= 0; i-- {
		row := &rows[i]
		if y := x[i] - row.u2*x2 - row.u1*x1; hasReciprocal(row.u0) {
			x1, x2 = y*(1/row.u0), x1
		} else {
			x1, x2 = quotient(y, row.u0), x1
		}
		x[i] = x1
	}
}

func (f bandLU[T]) solveTridiagonalTransposed(x []T) {
	rows, pivots := f.tridiagonalRows()[:len(x)], f.pivots[:len(x)]
	var y, less1, less2 T // what the unknowns so far take from the next two equations
	for i := range x {
		row := &rows[i]
		if y = x[i] - less1; hasReciprocal(row.u0) {
			y *= 1 / row.u0
		} else {
			y = quotient(y, row.u0)
		}
		x[i], less1, less2 = y, less2+row.u1*y, row.u2*y
	}
	for j := len(x) - 1; j > 0; j-- {
		swap, l := pivots[j-1]&1, rows[j].l
		pair, weights, addends := [2]T{y, x[j-1] - l*y}, [2]T{-l, 1}, [2]T{x[j-1], 0}
		y = weights[swap]*y + addends[swap]
		x[j] = pair[swap]
	}
	x[0] = y
}
