package lanes

import (
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
	"github.com/backsolve/backsolve/internal/shape"
)

// SVD sets the results to the singular values and, if there are three, to U and Vᴴ. It calls
// fail for each member that has none.
//
// It writes whichever of A and Aᵀ is tall as L·diag(s)·Rᵀ, which needs no conjugates.
func (e *Solver) SVD(results []backend.Array, a backend.Array, fail func(int, backend.Fault)) {
	batch, rows, cols := shape.Split(a.Shape)
	m, n, wide := max(rows, cols), min(rows, cols), rows < cols
	s, in := e.newSpectrum(results, fail), e.operand(a, batch, backend.Full)
	s.run(e, in, (4*m*len(results)+120)*n*n, func(b reduced) {
		a := b.load(in).transposedIf(wide)
		b.onColumns(e.kernels.Normalize, a, m, n, b.factor.row(0, 0))
		u, v := b.identity(1, false), b.identity(2, true)
		left, right := u, v
		if wide {
			left, right = v, u
		}
		b.bidiagonalize(a, m, left, right)
		b.iterate(a, e.kernels.DeflateBidiagonal, e.kernels.ChaseBidiagonal, 2, right, left)

		phases := b.tau.row(0, 0)
		b.copyReal(b.diagonal.row(0, 0), b.diagonal.row(0, 0), n) // a zero's sign must not count
		b.onColumns(e.real.kernels.Phase, b.diagonal, 1, n, phases)
		b.scale(v, phases, e.real)
		b.sort(true, u, v)
		if u.rows > 0 {
			b.onColumns(e.kernels.Phase, u.grid, rows, n, phases)
			b.scale(v, phases, e)
			b.store(s.results[1], u.grid)
			b.store(s.results[2], v.transposed())
		}
	})
}

// scale divides v's columns by numbers of modulus 1, which have the given solver's type.
func (b reduced) scale(v basis, phases kernel.Line, by *Solver) {
	for part := 0; part < b.cell && v.rows > 0; part += by.cell {
		b.args.Im = -1
		b.onColumns(by.kernels.Scale, grid{v.at + uintptr(part), v.down, v.right, v.next}, v.rows, b.n, phases)
	}
}

// bidiagonalize leaves a real B on the diagonal of the tall a and the one above, with A = L·B·Rᵀ.
func (b reduced) bidiagonalize(a grid, m int, left, right basis) {
	n, rows, onRight := b.n, a.transposed().from(1, 0), b
	onRight.tau = b.tau.from(0, n)
	leftCount, rightCount := min(n, b.reflectors(m)), b.reflectors(n-1)
	for j := range leftCount {
		b.householder(a, b.tau, j, m, n-1-j)
		if j < rightCount {
			b.householder(rows, onRight.tau, j, n-1, m-1-j)
		}
	}
	b.accumulate(left, a, 0, leftCount)
	onRight.accumulate(right, rows, 1, rightCount)
}
