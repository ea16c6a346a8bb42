package schur

import (
	"math"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/dense"
	"github.com/backsolve/backsolve/internal/cpu/scalar"
)

const (
	// oddPeriod is the number of sweeps without a deflation after which one has shifts that break any cycle.
	oddPeriod = 10
	// patience is the number after which an element is negligible if it is so beside the whole block.
	patience = 3 * oddPeriod
	// mostSweeps is the number after which the iteration gives up.
	mostSweeps = 60 * oddPeriod
)

// iterate takes a Hessenberg T of norm near 1 to Schur form by Francis's implicit double-shift
// QR iteration, and reports whether that converged. Complex matrices take two shifts at a time too.
func (s *Solver[T]) iterate(f form[T], _ int) bool {
	for hi, sweeps := f.n, 0; hi > 0; {
		lo := s.deflate(f.t, hi, sweeps)
		switch {
		case hi-lo <= 2:
			if hi-lo == 2 {
				f.standardize(lo)
			}
			hi, sweeps = lo, 0
		case sweeps == mostSweeps:
			return false
		default:
			sweeps++
			f.sweep(lo, hi, chooseShifts(f.t, lo, hi, sweeps))
		}
	}
	return true
}

// deflate returns the start of the unreduced block that ends at hi, and clears the negligible element before it.
// The test is Ahues and Tisseur's (1997), which keeps the small eigenvalues of a graded matrix.
func (s *Solver[T]) deflate(t dense.Mat[T], hi, sweeps int) (lo int) {
	floor := s.tiny
	if sweeps >= patience {
		for lo = hi - 1; lo > 0 && *t.At(lo, lo-1) != 0; {
			lo--
		}
		floor = max(floor, s.epsilon*greatest(hi-lo, t.From(lo, lo)))
	}
	for k := hi - 1; k > 0; k-- {
		c := size(*t.At(k, k-1))
		if c > floor {
			a, d := *t.At(k-1, k-1), *t.At(k, k)
			near := size(a) + size(d)
			if near == 0 && k > 1 {
				near = size(*t.At(k-1, k-2))
			}
			if c > s.epsilon*near || c*size(*t.At(k-1, k)) > max(s.tiny*near, s.epsilon*size(d)*size(a-d)) {
				continue
			}
		}
		*t.At(k, k-1) = 0
		return k
	}
	return 0
}

// shifts are two numbers that, for a real matrix, are both real or are conjugates.
type shifts [2]complex128

// chooseShifts returns those for a block's next sweep, which is its count-th since a deflation.
func chooseShifts[T backend.Number](t dense.Mat[T], lo, hi, count int) shifts {
	k := hi - 2
	if count%oddPeriod == 0 {
		centre, radius := *t.At(k+1, k+1), size(*t.At(k+1, k))+size(*t.At(k, k-1))
		if count%(2*oddPeriod) == 0 {
			centre, radius = *t.At(lo, lo), size(*t.At(lo+1, lo))+size(*t.At(lo+2, lo+1))
		}
		sin, cos := math.Sincos(float64(count) / 12) // The angle is never the same.
		return shifts{wide(centre) + complex(radius*cos, radius*sin), wide(centre) + complex(radius*cos, -radius*sin)}
	}
	far, near, _ := spectrum(t.From(k, k))
	if !scalar.IsComplex[T]() && imag(near) == 0 {
		return shifts{near, near}
	}
	return shifts{far, near}
}

// firstColumn returns a multiple of the first column of (T − s₀)·(T − s₁), which has three elements.
func firstColumn[T backend.Number](t dense.Mat[T], s shifts) (x, y, z T) {
	a, c := wide(*t.At(0, 0)), wide(*t.At(1, 0))
	norm := size(a-s[1]) + size(c)
	if norm == 0 {
		return 0, 0, 0
	}
	u, c := scalar.Shrink(a-s[1], complex(norm, 0)), scalar.Shrink(c, complex(norm, 0))
	return narrow[T]((a-s[0])*u + wide(*t.At(0, 1))*c), narrow[T](((a - s[0]) + (wide(*t.At(1, 1)) - s[1])) * c), narrow[T](wide(*t.At(2, 1)) * c)
}

// sweep makes a bulge at the top of the block [lo, hi), and chases it off the bottom.
func (f form[T]) sweep(lo, hi int, s shifts) {
	top, right := f.reach(lo, hi)
	for k := lo; k < hi-1; k++ {
		r := nextReflector(f.t, lo, hi, k, s)
		r.rows(right-k, f.t.From(k, k))
		r.columns(min(k+4, hi)-top, f.t.From(top, k))
		if f.whole() {
			r.columns(f.n, f.z.From(0, k))
		}
	}
}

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
		e := scalar.Exponent(size(x) + size(y) + size(z))
		r, beta = newReflector(scalar.Ldexp(x, -e), scalar.Ldexp(y, -e), scalar.Ldexp(z, -e))
		return r, scalar.Ldexp(beta, e)
	}
	norm := math.Sqrt(sum)
	if !scalar.IsComplex[T]() {
		norm = math.Copysign(norm, scalar.Real(x))
		head := scalar.Real(x) + norm
		r.tau, r.v1, r.v2 = scalar.New[T](head/norm, 0), scalar.New[T](scalar.Real(y)/head, 0), scalar.New[T](scalar.Real(z)/head, 0)
		return r, scalar.New[T](-norm, 0)
	}
	modulus, phase := 0.0, complex(1, 0)
	if square(x) > 0x1p-900 {
		modulus = math.Sqrt(square(x))
		phase = scalar.Shrink(wide(x), complex(modulus, 0))
	}
	inverse := scalar.Shrink(scalar.Conj(phase), complex(modulus+norm, 0))
	r.tau, r.v1, r.v2 = scalar.New[T](1+modulus/norm, 0), narrow[T](wide(y)*inverse), narrow[T](wide(z)*inverse)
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
	for i := range m {
		row := (*[3]T)(x.Row(i, 3))
		a, b, c := row[0], row[1], row[2]
		sum := a + v1*b + v2*c
		row[0], row[1], row[2] = a-t0*sum, b-t1*sum, c-t2*sum
	}
}
