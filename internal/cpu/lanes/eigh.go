package lanes

import "github.com/backsolve/backsolve/internal/backend"

// Eigh sets the first result to the eigenvalues and the second, if there is one, to the
// eigenvectors. It calls fail for each member that has none.
func (e *Solver) Eigh(results []backend.Array, a backend.Array, upper bool, fail func(int, backend.Fault)) {
	s := e.newSpectrum(results, fail)
	n, in := s.n, e.operand(a, a.Shape[:len(a.Shape)-2], triangle(upper))
	s.run(e, in, (4*n*len(results)+60)*n*n, func(b reduced) {
		a := b.load(in)
		b.mirror(a.transposedIf(upper), n)
		b.onColumns(e.kernels.Normalize, a.transposed(), n, n, b.factor.row(0, 0))
		reflectors := b.tridiagonalize(a)
		v := b.identity(1, false)
		b.accumulate(v, a.from(1, 0), 1, reflectors)
		b.iterate(a.transposed(), e.kernels.Deflate, e.kernels.Chase, 1, v)
		b.sort(false, v)
		if v.rows > 0 {
			b.onColumns(e.kernels.Phase, v.grid, n, n, b.tau.row(0, 0))
			b.store(s.results[1], v.grid)
		}
	})
}

// reflectors is the number that make a band real, where they have the given length and less.
// One of length 1 only takes away a phase.
func (e *Solver) reflectors(length int) int {
	if e.typ.IsComplex() {
		return length
	}
	return max(0, length-1)
}

// tridiagonalize leaves Qᴴ·A·Q on a's diagonal and the one below, and Q's
// reflectors under those. It returns their number.
func (b reduced) tridiagonalize(a grid) int {
	m, below, above := b.n-1, a.from(1, 0), a.transposed().from(1, 0)
	count := b.reflectors(m)
	for j := range count {
		b.householder(below, b.tau, j, m, m-j)
		// X·H is the transpose of Hᵀ·Xᵀ, and Hᵀ reflects in the conjugate of H's vector.
		b.copy(above.column(j, j), below.column(j, j), m-j, b.imaginarySign(backend.Adjoint))
		b.reflect(above.from(0, j+1), above, b.tau, j, m, m-j, 1)
	}
	return count
}
