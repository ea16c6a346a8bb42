package spectral

import (
	"math"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/dense"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
	"github.com/backsolve/backsolve/internal/cpu/parallel"
	"github.com/backsolve/backsolve/internal/cpu/pool"
	"github.com/backsolve/backsolve/internal/cpu/scalar"
)

// reflectors are the Q = H₀·H₁·… of a reduction, where Hⱼ = I − τⱼ·vⱼ·vⱼᴴ and vⱼ starts at row j + shift.
// Each block of them is a narrow matrix of its own, which products can read without copying.
type reflectors[T backend.Number] struct {
	e                   *engine[T]
	order, count, shift int
	block               int // reflectors in one
	data, tau           []T
}

func (e *engine[T]) newReflectors(order, count, shift int) *reflectors[T] {
	q := &reflectors[T]{e: e, order: order, count: count, shift: shift, block: panelSteps}
	if count > e.Whole {
		q.block = 3 * panelSteps
	}
	q.data, q.tau = pool.Get[T](q.offset(q.blocks())), pool.Get[T](count)
	return q
}

func (q *reflectors[T]) release() {
	pool.Put(q.data)
	pool.Put(q.tau)
}

func (q *reflectors[T]) blocks() int { return scalar.CeilDiv(q.count, q.block) }

// offset is where a block starts. Each holds its T and then its V, and is shorter than the one before.
func (q *reflectors[T]) offset(b int) int {
	return (b*(q.block+q.order) - q.block*b*(b-1)/2) * q.block
}

// factor returns a block, its first row, and the number of reflectors in it.
func (q *reflectors[T]) factor(b int) (f dense.QRFactor[T], top, n int) {
	t, top := dense.RowMajor(q.data, q.offset(b), q.block), b*q.block+q.shift
	return dense.QRFactor[T]{M: q.order - top, T: t, V: t.From(q.block, 0)}, top, min(q.block, q.count-b*q.block)
}

// store takes the reflectors from first on out of a panel, whose rows hold them whole. A nil q stores nothing.
func (q *reflectors[T]) store(first int, panel dense.Mat[T], tau []T) {
	if q == nil {
		return
	}
	if n := min(len(tau), q.count-first); n > 0 {
		f, top, _ := q.factor(first / q.block)
		q.e.Copy(f.M, n, f.V.From(0, first%q.block), panel.From(0, top).Transposed())
		copy(q.tau[first:], tau[:n])
	}
}

// prepare forms the T with which each block is I − V·T·Vᴴ. Its inverse has 1/τ on the
// diagonal and Vᴴ·V above, so with D = diag(τ), T solves (I + D·Vᴴ·V)·T = D above the diagonal.
func (q *reflectors[T]) prepare(workers int) {
	parallel.Each(q.blocks(), workers, func(b int) {
		f, _, n := q.factor(b)
		gram, buffer := q.e.Scratch(n, n)
		q.e.Multiply(&dense.Gemm[T]{M: n, N: n, K: f.M, C: gram, A: f.V.Transposed(), B: f.V, Scale: 1, Mode: kernel.ConjA}, 1)
		clear(f.T.Row(0, n*q.block))
		for i, tau := range q.tau[b*q.block:][:n] {
			*f.T.At(i, i) = tau
			for j := i + 1; j < n; j++ {
				*gram.At(i, j) *= tau
			}
		}
		q.e.Kernels.Substitute(0, n, n, gram.At(n-1, n-1), -gram.Down, -1, f.T.At(n-1, 0), -f.T.Down, kernel.Unit)
		pool.Put(buffer)
	})
}

// apply multiplies the k columns of x by Q.
func (q *reflectors[T]) apply(k int, x dense.Mat[T], workers int) {
	for b := q.blocks() - 1; b >= 0; b-- {
		f, top, n := q.factor(b)
		q.e.Reflect(f, n, false, k, x.From(top, 0), workers)
	}
}

// fixPhases gives the k columns of x the phases of backend.Spectral. It leaves the conjugates of its factors in turns.
func fixPhases[T backend.Number](m, k int, x dense.Mat[T], turns []T) {
	square := func(x T) float64 { return scalar.Real(x)*scalar.Real(x) + scalar.Imag(x)*scalar.Imag(x) }
	// Squares are ordered as their bits are, and the max of integers is quicker.
	most, leads := pool.Get[uint64](k), pool.Get[int](k)
	clear(most)
	for i := range m {
		for j, a := range x.Row(i, k) {
			most[j] = max(most[j], math.Float64bits(square(a)))
		}
	}
	for j := range k {
		i := 0
		for i < m-1 && 4*square(*x.At(i, j)) < math.Float64frombits(most[j]) {
			i++
		}
		lead := *x.At(i, j)
		size := scalar.Abs(lead)
		leads[j], turns[j] = i, scalar.New[T](scalar.Real(lead)/size, -scalar.Imag(lead)/size)
	}
	scaleColumns(m, x, turns)
	for j, i := range leads {
		*x.At(i, j), turns[j] = scalar.New[T](scalar.Real(*x.At(i, j)), 0), scalar.Conj(turns[j])
	}
	pool.Put(most)
	pool.Put(leads)
}

func scaleColumns[T backend.Number](m int, x dense.Mat[T], factors []T) {
	for i := range m {
		row := x.Row(i, len(factors))
		for j, factor := range factors {
			row[j] *= factor
		}
	}
}
