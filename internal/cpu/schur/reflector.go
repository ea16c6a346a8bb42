package schur

import (
	"math"
	"unsafe"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/dense"
	"github.com/backsolve/backsolve/internal/cpu/scalar"
)

// A reflector is the Hermitian I − τ·v·vᴴ for v = (1, v₁, v₂), or for v = (1, v₁) if it is short.
type reflector[T backend.Number] struct {
	tau, v1, v2 T
	short       bool
}

// nextReflector returns the one that moves a bulge to row k of the block [lo, hi), and applies it to column k − 1.
func nextReflector[T backend.Number](t dense.Mat[T], lo, hi, k int, s shifts) (r reflector[T]) {
	if k == lo {
		r, _ = newReflector(firstColumn(t.From(k, k), s))
		return r
	}
	var z T
	if k+2 < hi {
		z, *t.At(k+2, k-1) = *t.At(k+2, k-1), 0
	}
	r, *t.At(k, k-1) = newReflector(*t.At(k, k-1), *t.At(k+1, k-1), z)
	*t.At(k+1, k-1), r.short = 0, k+2 == hi
	return r
}

// newReflector returns the one that takes (x, y, z) to (β, 0, 0).
func newReflector[T backend.Number](x, y, z T) (r reflector[T], beta T) {
	if y == 0 && z == 0 {
		return r, x
	}
	sum := square(x) + square(y) + square(z)
	if sum < 0x1p-200 {
		e := scalar.Exponent(size(wide(x)) + size(wide(y)) + size(wide(z)))
		r, beta = newReflector(scalar.Ldexp(x, -e), scalar.Ldexp(y, -e), scalar.Ldexp(z, -e))
		return r, scalar.Ldexp(beta, e)
	}
	norm := math.Sqrt(sum)
	if !scalar.IsComplex[T]() {
		signed := scalar.New[T](math.Copysign(norm, scalar.Real(x)), 0)
		head := x + signed
		return reflector[T]{tau: head / signed, v1: y / head, v2: z / head}, -signed
	}
	length, phase := 0.0, complex(1, 0)
	if square(x) > 0x1p-900 {
		length = math.Sqrt(square(x))
		phase = over(wide(x), length)
	}
	inverse := over(scalar.Conj(phase), length+norm)
	r.tau, r.v1, r.v2 = scalar.New[T](1+length/norm, 0), narrow[T](wide(y)*inverse), narrow[T](wide(z)*inverse)
	return r, narrow[T](phase * complex(-norm, 0))
}

// rows multiplies n > 0 columns of x by the reflector from the left.
func (r reflector[T]) rows(n int, x dense.Mat[T]) {
	c1, c2, t0, t1, t2 := scalar.Conj(r.v1), scalar.Conj(r.v2), r.tau, r.tau*r.v1, r.tau*r.v2
	x0, x1 := x.Row(0, n), x.Row(1, n)
	if r.short {
		for j, a := range x0 {
			sum := a + c1*x1[j]
			x0[j], x1[j] = a-t0*sum, x1[j]-t1*sum
		}
		return
	}
	x2 := x.Row(2, n)
	for j, a := range x0 {
		b, c := x1[j], x2[j]
		sum := a + c1*b + c2*c
		x0[j], x1[j], x2[j] = a-t0*sum, b-t1*sum, c-t2*sum
	}
}

// reflectRows is r.rows, on vectors where there are kernels.
func (s *Solver[T]) reflectRows(r reflector[T], n int, x dense.Mat[T]) {
	if s.francis == nil || r.short {
		r.rows(n, x)
		return
	}
	s.francis.ReflectRows(n, (*byte)(unsafe.Pointer(x.At(0, 0))), x.Down*s.blocked.Size, scalar.Real(r.tau), scalar.Real(r.v1), scalar.Real(r.v2))
}

// reflectBasis is r.columns for a matrix that may have contiguous columns instead of rows, which is faster.
func (s *Solver[T]) reflectBasis(r reflector[T], m int, x dense.Mat[T]) {
	if x.By == 1 {
		r.columns(m, x)
		return
	}
	r.v1, r.v2 = scalar.Conj(r.v1), scalar.Conj(r.v2)
	s.reflectRows(r, m, x.Transposed())
}

// columns multiplies m rows of x by the reflector from the right.
func (r reflector[T]) columns(m int, x dense.Mat[T]) {
	v1, v2, t0, t1, t2 := r.v1, r.v2, r.tau, r.tau*scalar.Conj(r.v1), r.tau*scalar.Conj(r.v2)
	if r.short {
		for i := range m {
			row := (*[2]T)(x.Row(i, 2))
			sum := row[0] + v1*row[1]
			row[0], row[1] = row[0]-t0*sum, row[1]-t1*sum
		}
		return
	}
	first, down := unsafe.Pointer(x.At(0, 0)), x.Down*int(unsafe.Sizeof(t0))
	for at := 0; at < m*down; at += down {
		row := (*[3]T)(unsafe.Add(first, at))
		a, b, c := row[0], row[1], row[2]
		sum := a + v1*b + v2*c
		row[0], row[1], row[2] = a-t0*sum, b-t1*sum, c-t2*sum
	}
}
