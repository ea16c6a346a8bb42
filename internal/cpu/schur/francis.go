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
)

// iterate takes a Hessenberg T of norm near 1 to Schur form by Francis's implicit double-shift
// QR iteration, and reports whether that converged. Complex matrices take two shifts at a time too.
func (s *Solver[T]) iterate(f form[T], workers int) bool {
	for hi, sweeps := f.n, 0; hi > 0; {
		lo := s.deflate(f.t, hi, sweeps)
		switch {
		case hi-lo <= 2:
			if hi-lo == 2 {
				f.standardize(lo)
			}
			hi, sweeps = lo, 0
		case sweeps == s.mostSweeps:
			return false
		case f.n >= s.large:
			sweeps++
			if !s.advance(f, lo, hi, sweeps, workers) {
				return false
			}
		default:
			sweeps++
			s.sweep(f, lo, hi, chooseShifts(f.t, lo, hi, sweeps))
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
		c := size(wide(*t.At(k, k-1)))
		if c > floor {
			a, d := wide(*t.At(k-1, k-1)), wide(*t.At(k, k))
			near := size(a) + size(d)
			if near == 0 && k > 1 {
				near = size(wide(*t.At(k-1, k-2)))
			}
			if c > s.epsilon*near || c*size(wide(*t.At(k-1, k))) > max(s.tiny*near, s.epsilon*size(d)*size(a-d)) {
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
		centre, radius := *t.At(k+1, k+1), size(wide(*t.At(k+1, k)))+size(wide(*t.At(k, k-1)))
		if count%(2*oddPeriod) == 0 {
			centre, radius = *t.At(lo, lo), size(wide(*t.At(lo+1, lo)))+size(wide(*t.At(lo+2, lo+1)))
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
	u, c := over(a-s[1], norm), over(c, norm)
	return narrow[T]((a-s[0])*u + wide(*t.At(0, 1))*c), narrow[T](((a - s[0]) + (wide(*t.At(1, 1)) - s[1])) * c), narrow[T](wide(*t.At(2, 1)) * c)
}

// sweep makes a bulge at the top of the block [lo, hi), and chases it off the bottom.
func (s *Solver[T]) sweep(f form[T], lo, hi int, pair shifts) {
	top, right := f.reach(lo, hi)
	for k := lo; k < hi-1; k++ {
		r := nextReflector(f.t, lo, hi, k, pair)
		s.reflectRows(r, right-k, f.t.From(k, k))
		r.columns(min(k+4, hi)-top, f.t.From(top, k))
		if f.whole() {
			s.reflectBasis(r, f.n, f.z.From(0, k))
		}
	}
}
