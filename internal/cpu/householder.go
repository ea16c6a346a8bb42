package cpu

import (
	"math"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
	"github.com/backsolve/backsolve/internal/cpu/pool"
	"github.com/backsolve/backsolve/internal/cpu/scalar"
)

// reflect sets C ← (I − V·T·Vᴴ)·C, or the same with Tᴴ, for n reflectors and k columns of C.
func (e *blocked[T]) reflect(f qrFactor[T], n int, adjoint bool, k int, c mat[T], workers int) {
	w, buffer := e.scratch(2*n, k)
	tw := w.from(n, 0)
	e.multiply(&gemm[T]{m: n, n: k, k: f.m, c: w, a: f.v.transposed(), b: c, scale: 1, mode: kernel.ConjA}, workers)
	e.multiply(&gemm[T]{m: n, n: k, k: n, c: tw, a: f.t.transposedIf(adjoint), b: w, scale: 1, mode: conjIf(adjoint, kernel.ConjA)}, workers)
	e.multiply(&gemm[T]{m: f.m, n: k, k: n, c: c, a: f.v, b: tw, scale: -1, mode: kernel.Add}, workers)
	pool.Put(buffer)
}

// householder factors the n columns of one panel by halves, and joins the
// halves' reflectors with T₁₂ = −T₁·(V₁ᴴ·V₂)·T₂.
func (e *blocked[T]) householder(f qrFactor[T], n, workers int) {
	leaf := min(max(e.kernels.Lanes, 4), 8)
	if n <= leaf {
		e.householderColumns(f, n)
		return
	}
	n1 := halve(n, leaf, 2*leaf)
	n2, second := n-n1, f.inner(n1)
	e.householder(f, n1, workers)
	e.reflect(f, n1, true, n2, f.v.from(0, n1), workers)
	e.copy(n1, n2, f.r.from(0, n1), f.v.from(0, n1))
	f.v.from(0, n1).clear(n1, n2)
	e.householder(second, n2, workers)

	w, buffer := e.scratch(n1, n2)
	corner := f.t.from(0, n1)
	e.multiply(&gemm[T]{m: n1, n: n2, k: second.m, c: corner, a: f.v.from(n1, 0).transposed(), b: second.v, scale: 1, mode: kernel.ConjA}, workers)
	e.multiply(&gemm[T]{m: n1, n: n2, k: n1, c: w, a: f.t, b: corner, scale: 1}, 1)
	e.multiply(&gemm[T]{m: n1, n: n2, k: n2, c: corner, a: w, b: second.t, scale: -1}, 1)
	pool.Put(buffer)
}

// householderColumns is householder a column at a time. One product of each new
// vector with all n columns serves both T, on its left, and the update, on its right.
func (e *blocked[T]) householderColumns(f qrFactor[T], n int) {
	dots := pool.Get[T](n)
	w := rowMajor(dots, 0, n)
	for j := range n {
		for i := range j {
			*f.r.at(i, j), *f.v.at(i, j) = *f.v.at(i, j), 0
		}
		m, v := f.m-j, f.v.from(j, j)
		beta, tau := reflector(m, v)
		*f.r.at(j, j), *f.t.at(j, j) = beta, tau
		e.multiply(&gemm[T]{m: 1, n: n, k: m, c: w, a: v.transposed(), b: f.v.from(j, 0), scale: 1, mode: kernel.ConjA}, 1)
		for i := range j {
			var sum T
			for k := i; k < j; k++ {
				sum += *f.t.at(i, k) * scalar.Conj(dots[k])
			}
			*f.t.at(i, j) = -tau * sum
		}
		for k := j + 1; k < n; k++ {
			dots[k] *= scalar.Conj(tau)
		}
		e.subtractSmall(m, n-j-1, 1, v.from(0, 1), v, w.from(0, j+1), 0)
	}
	pool.Put(dots)
}

// reflector replaces the first column x of a matrix of m rows with v, v₀ = 1, such that
// (I − τ·v·vᴴ)ᴴ·x = β·e₀ for a real β.
func reflector[T backend.Number](m int, x mat[T]) (beta, tau T) {
	alpha, tail := *x.at(0, 0), norm(m-1, x.from(1, 0))
	*x.at(0, 0) = 1
	if tail == 0 && scalar.Imag(alpha) == 0 {
		return alpha, 0
	}
	// v and τ do not depend on the scale of x, so an extreme one is first taken out.
	size, exponent := math.Hypot(scalar.Abs(alpha), tail), 0
	if size < 0x1p-100 || size > 0x1p100 {
		exponent = scalar.Exponent(size)
		alpha = scalar.Ldexp(alpha, -exponent)
		for i := 1; i < m; i++ {
			*x.at(i, 0) = scalar.Ldexp(*x.at(i, 0), -exponent)
		}
		size = math.Hypot(scalar.Abs(alpha), norm(m-1, x.from(1, 0)))
	}
	beta = scalar.New[T](-math.Copysign(size, scalar.Real(alpha)), 0)
	inverse := 1 / (alpha - beta)
	for i := 1; i < m; i++ {
		*x.at(i, 0) *= inverse
	}
	tau = scalar.Shrink(beta-alpha, beta)
	if exponent != 0 {
		beta = scalar.Ldexp(beta, exponent)
	}
	return beta, tau
}

// norm returns the Euclidean length of the first column of a matrix of m rows.
func norm[T backend.Number](m int, x mat[T]) float64 {
	const run = 128 // summing in runs slows the growth of rounding errors
	var sum float64
	for lo := 0; lo < m; lo += run {
		var part float64
		for i := lo; i < min(lo+run, m); i++ {
			re, im := scalar.Real(*x.at(i, 0)), scalar.Imag(*x.at(i, 0))
			part += re*re + im*im
		}
		sum += part
	}
	if sum > 0x1p-900 && sum < 0x1p900 {
		return math.Sqrt(sum)
	}
	// Squares may have overflowed or underflowed.
	var largest float64
	for i := range m {
		largest = max(largest, scalar.Abs(*x.at(i, 0)))
	}
	if largest == 0 {
		return 0
	}
	sum = 0
	for i := range m {
		ratio := scalar.Abs(*x.at(i, 0)) / largest
		sum += ratio * ratio
	}
	return largest * math.Sqrt(sum)
}
