package dense

import (
	"math"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
	"github.com/backsolve/backsolve/internal/cpu/pool"
	"github.com/backsolve/backsolve/internal/cpu/scalar"
)

// Reflect sets C ← (I − V·T·Vᴴ)·C, or the same with Tᴴ, for n reflectors and k columns of C.
func (e *Blocked[T]) Reflect(f QRFactor[T], n int, adjoint bool, k int, c Mat[T], workers int) {
	w, buffer := e.Scratch(2*n, k)
	tw := w.From(n, 0)
	e.Multiply(&Gemm[T]{M: n, N: k, K: f.M, C: w, A: f.V.Transposed(), B: c, Scale: 1, Mode: kernel.ConjA}, workers)
	e.Multiply(&Gemm[T]{M: n, N: k, K: n, C: tw, A: f.T.TransposedIf(adjoint), B: w, Scale: 1, Mode: ConjIf(adjoint, kernel.ConjA)}, workers)
	e.Multiply(&Gemm[T]{M: f.M, N: k, K: n, C: c, A: f.V, B: tw, Scale: -1, Mode: kernel.Add}, workers)
	pool.Put(buffer)
}

// householder factors the n columns of one panel by halves, and joins the
// halves' reflectors with T₁₂ = −T₁·(V₁ᴴ·V₂)·T₂.
func (e *Blocked[T]) householder(f QRFactor[T], n, workers int) {
	leaf := min(max(e.Kernels.Lanes, 4), 8)
	if n <= leaf {
		e.householderColumns(f, n)
		return
	}
	n1 := halve(n, leaf, 2*leaf)
	n2, second := n-n1, f.inner(n1)
	e.householder(f, n1, workers)
	e.Reflect(f, n1, true, n2, f.V.From(0, n1), workers)
	e.Copy(n1, n2, f.R.From(0, n1), f.V.From(0, n1))
	f.V.From(0, n1).Clear(n1, n2)
	e.householder(second, n2, workers)

	w, buffer := e.Scratch(n1, n2)
	corner := f.T.From(0, n1)
	e.Multiply(&Gemm[T]{M: n1, N: n2, K: second.M, C: corner, A: f.V.From(n1, 0).Transposed(), B: second.V, Scale: 1, Mode: kernel.ConjA}, workers)
	e.Multiply(&Gemm[T]{M: n1, N: n2, K: n1, C: w, A: f.T, B: corner, Scale: 1}, 1)
	e.Multiply(&Gemm[T]{M: n1, N: n2, K: n2, C: corner, A: w, B: second.T, Scale: -1}, 1)
	pool.Put(buffer)
}

// householderColumns is householder a column at a time. One product of each new
// vector with all n columns serves both T, on its left, and the update, on its right.
func (e *Blocked[T]) householderColumns(f QRFactor[T], n int) {
	dots := pool.Get[T](n)
	w := RowMajor(dots, 0, n)
	for j := range n {
		for i := range j {
			*f.R.At(i, j), *f.V.At(i, j) = *f.V.At(i, j), 0
		}
		m, v := f.M-j, f.V.From(j, j)
		beta, tau := Reflector(m, v)
		*f.R.At(j, j), *f.T.At(j, j) = beta, tau
		e.Multiply(&Gemm[T]{M: 1, N: n, K: m, C: w, A: v.Transposed(), B: f.V.From(j, 0), Scale: 1, Mode: kernel.ConjA}, 1)
		for i := range j {
			var sum T
			for k := i; k < j; k++ {
				sum += *f.T.At(i, k) * scalar.Conj(dots[k])
			}
			*f.T.At(i, j) = -tau * sum
		}
		for k := j + 1; k < n; k++ {
			dots[k] *= scalar.Conj(tau)
		}
		e.SubtractSmall(m, n-j-1, 1, v.From(0, 1), v, w.From(0, j+1), 0)
	}
	pool.Put(dots)
}

// Reflector replaces the first column x of a matrix of m rows with v, v₀ = 1, such that
// (I − τ·v·vᴴ)ᴴ·x = β·e₀ for a real β.
func Reflector[T backend.Number](m int, x Mat[T]) (beta, tau T) {
	alpha, tail := *x.At(0, 0), norm(m-1, x.From(1, 0))
	*x.At(0, 0) = 1
	if tail == 0 && scalar.Imag(alpha) == 0 {
		return alpha, 0
	}
	// v and τ do not depend on the scale of x, so an extreme one is first taken out.
	size, exponent := math.Hypot(scalar.Abs(alpha), tail), 0
	if size < 0x1p-100 || size > 0x1p100 {
		exponent = scalar.Exponent(size)
		alpha = scalar.Ldexp(alpha, -exponent)
		for i := 1; i < m; i++ {
			*x.At(i, 0) = scalar.Ldexp(*x.At(i, 0), -exponent)
		}
		size = math.Hypot(scalar.Abs(alpha), norm(m-1, x.From(1, 0)))
	}
	beta = scalar.New[T](-math.Copysign(size, scalar.Real(alpha)), 0)
	inverse := 1 / (alpha - beta)
	for i := 1; i < m; i++ {
		*x.At(i, 0) *= inverse
	}
	tau = scalar.Shrink(beta-alpha, beta)
	if exponent != 0 {
		beta = scalar.Ldexp(beta, exponent)
	}
	return beta, tau
}

// norm returns the Euclidean length of the first column of a matrix of m rows.
func norm[T backend.Number](m int, x Mat[T]) float64 {
	const run = 128 // summing in runs slows the growth of rounding errors
	var sum float64
	for lo := 0; lo < m; lo += run {
		var part float64
		for i := lo; i < min(lo+run, m); i++ {
			re, im := scalar.Real(*x.At(i, 0)), scalar.Imag(*x.At(i, 0))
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
		largest = max(largest, scalar.Abs(*x.At(i, 0)))
	}
	if largest == 0 {
		return 0
	}
	sum = 0
	for i := range m {
		ratio := scalar.Abs(*x.At(i, 0)) / largest
		sum += ratio * ratio
	}
	return largest * math.Sqrt(sum)
}
