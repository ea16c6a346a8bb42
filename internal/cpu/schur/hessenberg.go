package schur

import (
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/dense"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
	"github.com/backsolve/backsolve/internal/cpu/parallel"
	"github.com/backsolve/backsolve/internal/cpu/pool"
	"github.com/backsolve/backsolve/internal/cpu/scalar"
)

const (
	// panelSteps is the number of reflectors that are applied as one.
	panelSteps = 24
	// leastPanelled is the least order that repays panels.
	leastPanelled = 16
)

// reduce brings T to upper Hessenberg form by Householder reflections.
func (s *Solver[T]) reduce(f form[T], workers int) {
	if f.n >= leastPanelled {
		s.reduceByPanels(f, workers)
		return
	}
	var spare [2 * leastPanelled]T
	for k := range f.n - 2 {
		m := f.n - k - 1
		v := spare[:m]
		for i := range v {
			v[i], *f.t.At(k+1+i, k) = *f.t.At(k+1+i, k), 0
		}
		beta, tau := dense.Reflector(m, dense.RowMajor(v, 0, 1))
		*f.t.At(k+1, k) = beta
		if tau == 0 {
			continue
		}
		sums := spare[m : 2*m]
		clear(sums)
		for i, x := range v {
			scalar.SubtractMultiple(sums, -scalar.Conj(x), f.t.From(k+1, k+1).Row(i, m))
		}
		for i, x := range v {
			scalar.SubtractMultiple(f.t.From(k+1, k+1).Row(i, m), scalar.Conj(tau)*x, sums)
		}
		reflectColumns(f.n, f.t.From(0, k+1), v, tau)
		if f.whole() {
			reflectColumns(f.n, f.z.From(0, k+1), v, tau)
		}
	}
}

// reflectColumns sets the m rows of X to X·(I − τ·v·vᴴ).
func reflectColumns[T backend.Number](m int, x dense.Mat[T], v []T, tau T) {
	for i := range m {
		row := x.Row(i, len(v))
		var sum T
		for j, a := range v {
			sum += row[j] * a
		}
		sum *= tau
		for j, a := range v {
			row[j] -= sum * scalar.Conj(a)
		}
	}
}

// A reduction holds back the changes that a panel of reflectors, Q = I − V·S·Vᴴ, makes to A, and applies them as
// products. In between, each step takes one pass over A.
// The rows of a and w are padded with zeros to whole vectors.
type reduction[T backend.Number] struct {
	*Solver[T]
	n, padded, workers int
	a                  dense.Mat[T]
	w, y               dense.Mat[T] // Vᴴ, and the transpose of A·V·S
	s, dots            dense.Mat[T]
}

func (s *Solver[T]) reduceByPanels(f form[T], workers int) {
	n := f.n
	a, buffer := s.blocked.Scratch(n+2*panelSteps, n)
	small, smallBuffer := s.blocked.Scratch(panelSteps+2, panelSteps)
	r := &reduction[T]{s, n, scalar.RoundUp(n, s.blocked.Kernels.Lanes), workers, a, a.From(n, 0), a.From(n+panelSteps, 0), small, small.From(panelSteps, 0)}
	a.From(0, n).Clear(n, r.padded-n)
	s.blocked.Copy(n, n, a, f.t)
	for first := 0; first < n-2; first += panelSteps {
		steps, top := min(panelSteps, n-2-first), first+1
		r.w.Clear(steps, r.padded)
		r.s.Clear(steps, steps)
		for j := range steps {
			r.step(top, j)
		}
		next := first + steps
		r.product(dense.Gemm[T]{M: n - top, N: n - next, K: steps, C: a.From(top, next), A: r.y.From(0, top).Transposed(), B: r.w.From(0, next), Scale: -1, Mode: kernel.Add})
		r.fromLeft(top, steps, n-next, a.From(top, next))
		r.fromRight(top, steps, top, a.From(0, top))
		if f.whole() {
			r.fromRight(top, steps, n, f.z.From(0, top))
		}
	}
	s.blocked.Copy(n, n, f.t, a)
	pool.Put(buffer)
	pool.Put(smallBuffer)
}

// step finishes column j of the panel whose reflectors start at row top, and adds its reflector to V, S and Y.
func (r *reduction[T]) step(top, j int) {
	n, k, v, y := r.n, top-1+j, r.w.From(j, 0), r.y.From(j, 0)
	row, dots, weights := v.Row(0, n), r.dots.Row(0, panelSteps), r.dots.Row(1, panelSteps)
	// The column is brought up to date in v, conjugated.
	for i := top; i < n; i++ {
		row[i] = scalar.Conj(*r.a.At(i, k))
	}
	r.subtractRows(v, top, j, r.w.From(0, k), r.y, kernel.ConjA|kernel.ConjB)
	r.dotRows(dots, top, j, r.w, v)
	clear(weights)
	for i, dot := range dots[:j] {
		scalar.SubtractMultiple(weights, -scalar.Conj(dot), r.s.Row(i, j))
	}
	r.subtractRows(v, top, j, r.dots.From(1, 0).Transposed(), r.w, 0)

	beta, tau := dense.Reflector(n-k-1, v.From(0, k+1).Transposed())
	tau = scalar.Conj(tau)
	for i := top; i <= k; i++ {
		*r.a.At(i, k), row[i] = scalar.Conj(row[i]), 0
	}
	*r.a.At(k+1, k) = beta
	for i := k + 2; i < n; i++ {
		*r.a.At(i, k) = 0
	}

	r.pass(y.Row(0, n), top, k+1, v)
	r.dotRows(dots, k+1, j, r.w, v)
	r.subtractRows(y, top, j, r.dots.Transposed(), r.y, 0)
	for i, x := range y.Row(0, n)[top:] {
		*y.At(0, top+i) = tau * x
	}
	for i := range j {
		var sum T
		for c, x := range r.s.Row(i, j)[i:] {
			sum += x * dots[i+c]
		}
		*r.s.At(i, j) = -tau * sum
	}
	*r.s.At(j, j) = tau
}

// pass sets out, from row top on, to A times the conjugate of the row x, which is 0 before column left.
func (r *reduction[T]) pass(out []T, top, left int, x dense.Mat[T]) {
	const band, sharedBytes = 64, 512 << 10
	if rows := r.n - top; rows*(r.n-left)*r.blocked.Size < sharedBytes {
		r.dotRows(out[top:], left, rows, r.a.From(top, 0), x)
		return
	}
	parallel.Shares(scalar.CeilDiv(r.n-top, band), r.workers, func(i int) {
		lo := top + i*band
		r.dotRows(out[lo:], left, min(band, r.n-lo), r.a.From(lo, 0), x)
	})
}

// dotRows sets out to some rows of m times the conjugate of the row x, which is 0 before column left.
func (r *reduction[T]) dotRows(out []T, left, rows int, m, x dense.Mat[T]) {
	if left &^= r.blocked.Kernels.Lanes - 1; rows > 0 {
		r.passes.Dots(rows, r.padded-left, m.At(0, left), m.Down, x.At(0, left), &out[0])
	}
}

// subtractRows subtracts Σ wᵢ·(row i of m), over some rows, from the row x, from column left on. The weights are the first column of w.
func (r *reduction[T]) subtractRows(x dense.Mat[T], left, rows int, w, m dense.Mat[T], conj kernel.Mode) {
	if k := &r.blocked.Kernels; rows > 0 {
		k.Multiply(1, r.n-left, rows, w.At(0, 0), 0, w.Down, m.At(0, left), m.Down, k.TileCols, x.At(0, left), 0, -1, kernel.Add|conj)
	}
}

func (r *reduction[T]) product(g dense.Gemm[T]) { r.blocked.Multiply(&g, r.workers) }

// fromLeft sets some columns X, whose first row is top, to Qᴴ·X.
func (r *reduction[T]) fromLeft(top, steps, columns int, x dense.Mat[T]) {
	first, buffer := r.blocked.Scratch(2*steps, columns)
	m, w, second := r.n-top, r.w.From(0, top), first.From(steps, 0)
	r.product(dense.Gemm[T]{M: steps, N: columns, K: m, C: first, A: w, B: x, Scale: 1})
	r.product(dense.Gemm[T]{M: steps, N: columns, K: steps, C: second, A: r.s.Transposed(), B: first, Scale: 1, Mode: kernel.ConjA})
	r.product(dense.Gemm[T]{M: m, N: columns, K: steps, C: x, A: w.Transposed(), B: second, Scale: -1, Mode: kernel.Add | kernel.ConjA})
	pool.Put(buffer)
}

// fromRight sets some rows X, whose first column is top, to X·Q.
func (r *reduction[T]) fromRight(top, steps, rows int, x dense.Mat[T]) {
	first, buffer := r.blocked.Scratch(2*rows, steps)
	m, w, second := r.n-top, r.w.From(0, top), first.From(rows, 0)
	r.product(dense.Gemm[T]{M: rows, N: steps, K: m, C: first, A: x, B: w.Transposed(), Scale: 1, Mode: kernel.ConjB})
	r.product(dense.Gemm[T]{M: rows, N: steps, K: steps, C: second, A: first, B: r.s, Scale: 1})
	r.product(dense.Gemm[T]{M: rows, N: m, K: steps, C: x, A: second, B: w, Scale: -1, Mode: kernel.Add})
	pool.Put(buffer)
}
