package schur

import (
	"math"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/dense"
	"github.com/backsolve/backsolve/internal/cpu/scalar"
)

// Balance overwrites A with D⁻¹·A·D for the D = diag(2^exponents) that brings the norm of each row near to that of
// its column, and reports whether D is other than I. The norms include the diagonal, which keeps a nearly triangular
// matrix from being scaled to the harm of its vectors (James, Langou and Lowery, 2014). Rows and columns that are not finite stay so.
func Balance[T backend.Number](n int, a dense.Mat[T], exponents []int) (scaled bool) {
	clear(exponents[:n])
	for again := true; again; {
		again = false
		for i := range n {
			row, column := a.From(i, 0), a.From(0, i).Transposed()
			e := imbalance(n, row, column)
			if e == 0 {
				continue
			}
			for j := range n {
				if j != i {
					*row.At(0, j), *column.At(0, j) = dense.TimesPower(*row.At(0, j), -e), dense.TimesPower(*column.At(0, j), e)
				}
			}
			exponents[i] += e
			again, scaled = true, true
		}
	}
	return scaled
}

// imbalance returns the power of two to move from a row to its column, or 0 if their norms are within a factor of 4.
func imbalance[T backend.Number](n int, row, column dense.Mat[T]) int {
	var r, c float64
	for j := range n {
		r += square(*row.At(0, j))
		c += square(*column.At(0, j))
	}
	if r < 16*c && c < 16*r && safe(r) {
		return 0
	}
	if min(r, c) > 0x1p-200 && max(r, c) < 0x1p200 {
		e := (dense.Exponent(max(r, c)/min(r, c)) - 1) / 4
		return e * (1 - 2*count(r < c))
	}
	// Both norms move towards their geometric mean, which must not be near overflow.
	r, c = logNorm(n, row), logNorm(n, column)
	if math.Abs(r-c) >= 2 && (r+c)/2 < float64(dense.Ceiling[T]()+24) {
		return int((r - c) / 2)
	}
	return 0
}

// logNorm returns log₂ of the length of x's first row, whatever its scale, or NaN if that is 0 or not finite.
func logNorm[T backend.Number](n int, x dense.Mat[T]) float64 {
	var most, sum float64
	for j := range n {
		most = max(most, scalar.GreaterPart(*x.At(0, j)))
	}
	for j := range n {
		re, im := scalar.Real(*x.At(0, j))/most, scalar.Imag(*x.At(0, j))/most
		sum += re*re + im*im
	}
	return math.Log2(most) + math.Log2(sum)/2
}

// isolate permutes A to be upper triangular outside rows and columns [lo, hi), whose eigenvalues are then exact.
func isolate[T backend.Number](n int, a dense.Mat[T], order []int) (lo, hi int) {
	for i := range n {
		order[i] = i
	}
	hi = n
	alone := func(a dense.Mat[T], i int) bool {
		for j := lo; j < hi; j++ {
			if j != i && *a.At(i, j) != 0 {
				return false
			}
		}
		return true
	}
	exchange := func(i, j int) {
		order[i], order[j] = order[j], order[i]
		scalar.Exchange(a.Row(i, n), a.Row(j, n))
		for k := range n {
			*a.At(k, i), *a.At(k, j) = *a.At(k, j), *a.At(k, i)
		}
	}
	for i := hi - 1; i >= 0; i-- {
		if alone(a, i) {
			hi--
			exchange(i, hi)
			i = hi
		}
	}
	for j := lo; j < hi; j++ {
		if alone(a.Transposed(), j) {
			exchange(j, lo)
			j = lo
			lo++
		}
	}
	return lo, hi
}

// restoreRows puts the rows of z in the order that A's had before isolate.
func (w *Workspace[T]) restoreRows(z dense.Mat[T]) {
	for i := range w.n {
		for j := w.order[i]; j != i; j = w.order[i] {
			scalar.Exchange(z.Row(i, w.n), z.Row(j, w.n))
			w.order[i], w.order[j] = w.order[j], j
		}
	}
}

// greatest returns the greatest real or imaginary part in A, which is NaN if any is.
func greatest[T backend.Number](n int, a dense.Mat[T]) float64 {
	var most uint64 // Sizes are ordered as their bits are, and the max of integers is quicker.
	for i := range n {
		for _, x := range a.Row(i, n) {
			if most = max(most, math.Float64bits(scalar.Real(x))<<1); scalar.IsComplex[T]() {
				most = max(most, math.Float64bits(scalar.Imag(x))<<1)
			}
		}
	}
	return math.Float64frombits(most >> 1)
}

func finite[T backend.Number](n int, a dense.Mat[T]) bool { return scalar.IsFinite(greatest(n, a)) }

// normalize brings the norm of a finite A near to 1, and returns the power of two that it divided by.
func normalize[T backend.Number](n int, a dense.Mat[T]) (exponent int) {
	return normalizeFrom(n, a, greatest(n, a))
}

// normalizeFrom is normalize, given A's greatest part.
func normalizeFrom[T backend.Number](n int, a dense.Mat[T], most float64) (exponent int) {
	if most == 0 || most > 0x1p-8 && most < 0x1p8 {
		return 0
	}
	exponent = scalar.Exponent(most)
	scale(n, a, -exponent)
	return exponent
}

// scale multiplies A by a power of two.
func scale[T backend.Number](n int, a dense.Mat[T], exponent int) {
	for i := range n {
		row := a.Row(i, n)
		for j, x := range row {
			row[j] = dense.TimesPower(x, exponent)
		}
	}
}
