package schur

import (
	"github.com/backsolve/backsolve/internal/cpu/dense"
	"github.com/backsolve/backsolve/internal/cpu/pool"
	"github.com/backsolve/backsolve/internal/cpu/scalar"
)

// A large matrix takes the multishift QR iteration with aggressive early deflation (Braman, Byers and Mathias, 2002).
// Both work in a small window on the diagonal, and leave the rest of T and Z to matrix products.

// advance takes one step on the unreduced block [lo, hi), its count-th since a deflation. It reports whether the window converged.
func (s *Solver[T]) advance(f form[T], lo, hi, count, workers int) bool {
	if hi-lo < s.large {
		_, _, ok := s.deflateEarly(f, lo, hi, hi-lo, workers)
		return ok
	}
	bulges := min(max((hi-lo)/32, 3), 24)
	window := min(3*bulges, (hi-lo)/2)
	deflated, values, ok := s.deflateEarly(f, lo, hi, window, workers)
	if hi -= deflated; !ok || 4*deflated > window {
		return ok // Another look is likely to find more, for less than a sweep.
	}
	pairs := s.pair(values, bulges)
	if count%oddPeriod == 0 || len(pairs) == 0 {
		pairs = []shifts{chooseShifts(f.t, lo, hi, count)}
	}
	s.chase(f, lo, hi, pairs, workers)
	return true
}

// pair makes the shifts of up to so many bulges from the first values. In a real matrix, a complex value's conjugate comes next.
func (s *Solver[T]) pair(values []complex128, bulges int) (pairs []shifts) {
	waiting := -1
	for i := 0; i < len(values) && len(pairs) < bulges; i++ {
		switch {
		case !scalar.IsComplex[T]() && imag(values[i]) != 0:
			pairs = append(pairs, shifts{values[i], values[i+1]})
			i++
		case waiting < 0:
			waiting = i
		default:
			pairs, waiting = append(pairs, shifts{values[waiting], values[i]}), -1
		}
	}
	return pairs
}

// chase is sweep for a chain of bulges, three rows apart. The chain moves down by about its own length in each window.
func (s *Solver[T]) chase(f form[T], lo, hi int, pairs []shifts, workers int) {
	tail := 3 * (len(pairs) - 1)
	most := scalar.RoundUp(max(2*tail, 16), 8)
	u, buffer := s.blocked.Scratch(2*most, most)
	transposed, steps := u.From(most, 0), most-tail-2
	for head := lo; head-tail < hi-1; head += steps {
		first, end := max(lo, head-tail), min(head+steps+2, hi)
		m := end - first
		setIdentity(m, transposed)
		for at := head; at < head+steps; at++ {
			filled := min(scalar.RoundUp(at+3-first, 8), m) // U is the identity from here on
			for b, pair := range pairs {
				if k := at - 3*b; k >= lo && k < hi-1 {
					r := nextReflector(f.t, lo, hi, k, pair)
					s.reflectRows(r, end-k, f.t.From(k, k))
					s.reflectBasis(r, filled, transposed.From(k-first, 0).Transposed())
					r.columns(min(k+4, hi)-first, f.t.From(first, k))
				}
			}
		}
		s.blocked.Copy(m, m, u, transposed.Transposed())
		s.turnOutside(f, lo, hi, first, m, u, workers)
	}
	pool.Put(buffer)
}

// deflateEarly finds the Schur form of the last m rows of the block [lo, hi). That turns the one element to their left into a
// spike, and each eigenvalue whose part of the spike is negligible has converged. It returns the number of those, which it
// splits off, and the other eigenvalues, with the nearest to converging first.
func (s *Solver[T]) deflateEarly(f form[T], lo, hi, m, workers int) (deflated int, others []complex128, ok bool) {
	first := hi - m
	// The window has a row and a column before it, for the spike.
	t, buffer := s.blocked.Scratch(3*(m+1), m+1)
	defer pool.Put(buffer)
	z, transposed := t.From(m+1, 0), t.From(2*(m+1), 0)
	window, coupling := form[T]{n: m, t: t.From(1, 1)}, T(0)
	if first > lo {
		coupling = *f.t.At(first, first-1)
	}
	if first > lo || f.whole() {
		setIdentity(m+1, transposed)
		window.z = transposed.Transposed().From(1, 1)
	}
	s.blocked.Copy(m, m, window.t, f.t.From(first, first))
	if !s.iterateWindow(window, z) {
		return 0, nil, false
	}
	left := 0
	if first > lo {
		if left, others = s.sift(window, size(wide(coupling))); left == m {
			return 0, others, true
		}
	}
	if window.whole() {
		s.blocked.Copy(m+1, m+1, z, transposed.Transposed())
	}
	if first > lo {
		clear(t.Row(0, m+1))
		t.Clear(m+1, 1)
		for i := 1; i <= left; i++ {
			*t.At(i, 0) = coupling * scalar.Conj(*z.At(1, i))
		}
		s.reduce(form[T]{m + 1, t, z}, 1)
		*f.t.At(first, first-1) = *t.At(1, 0)
	}
	s.blocked.Copy(m, m, f.t.From(first, first), window.t)
	s.turnOutside(f, lo, hi, first, m, z.From(1, 1), workers)
	return m - left, others, true
}

// iterateWindow is iterate for a Z that is the identity and has contiguous columns. A large window needs rows, and has them in spare.
func (s *Solver[T]) iterateWindow(window form[T], spare dense.Mat[T]) bool {
	if window.n < s.large {
		return s.iterate(window, 1)
	}
	setIdentity(window.n, spare)
	ok := s.iterate(form[T]{window.n, window.t, spare}, 1)
	s.blocked.Copy(window.n, window.n, window.z, spare)
	return ok
}

// sift moves a window's converged eigenvalues to its end, and returns the number of rows before them and the eigenvalues there.
// The iteration has left most of them at the end already, so it stops looking after two in a row that have not converged.
func (s *Solver[T]) sift(window form[T], coupling float64) (left int, others []complex128) {
	const mostMisses = 2
	var values [2]complex128
	left, others = window.n, make([]complex128, 0, window.n)
	kept, misses := 0, 0
	for end := left; end > kept; {
		rows := window.blockBefore(end)
		k := end - rows
		Values(rows, window.t.From(k, k), values[:])
		spike := coupling * max(size(wide(*window.z.At(0, k))), size(wide(*window.z.At(0, end-1))))
		if misses < mostMisses && spike <= max(s.epsilon*size(values[0]), s.tiny) {
			left, end, misses = k, k, 0
			continue
		}
		others, misses = append(others, values[:rows]...), misses+1
		switch {
		case misses >= mostMisses:
			end = k
		case s.raise(window, k, rows, kept):
			kept += rows
		default:
			return left, others
		}
	}
	return left, others
}
