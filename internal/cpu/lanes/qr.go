package lanes

import (
	"github.com/backsolve/backsolve/internal/backend"
)

// A QR is a batch of factorizations A = H₀·H₁·…·R. Its extras are the reflectors' scales, τ.
type QR struct{ factors }

// QR factors a, whose members have no more columns than rows.
func (e *Solver) QR(a backend.Array) *QR {
	stored, in := e.newFactors(a, e.cell)
	f := &QR{stored}
	m, n := f.rows, f.cols
	e.run(f.count, m*n*n, func(w *worker) {
		a, tau := f.group(w)
		w.loadTo(a, in)
		for j := range n {
			w.householder(a, tau, j, m, n-1-j)
		}
	}, in, &f.operand)
	return f
}

// reflect applies Hⱼ to the m×k matrix b, or Hⱼᴴ if the sign is negative.
func (w *worker) reflect(b, qr, tau grid, j, m, k int, sign float64) {
	a := &w.args
	a.M, a.Across, a.X, a.D = b.column(j, 0), b.right, qr.column(j, j), tau.row(0, j)
	a.Depth, a.Width, a.Im = m-1-j, k, sign
	w.call(w.kernels.Reflect)
}

// ApplyQ sets x to Q·B, or to Qᴴ·B if adjoint, where Q has the shape of A. The batch of A is x's.
func (f *QR) ApplyQ(x, b backend.Array, adjoint bool) {
	e := f.solver
	out, batch := e.result(x)
	in := e.operand(b, batch, backend.Full)
	m, n, k := f.rows, f.cols, out.cols
	e.run(f.count, 2*m*n*k, func(w *worker) {
		qr, tau := f.group(w)
		x := w.load(in)
		if adjoint {
			for j := range n {
				w.reflect(x, qr, tau, j, m, k, -1)
			}
		} else {
			top := x
			x = w.zeros(&out.layout)
			for i := range n {
				w.copy(x.row(i, 0), top.row(i, 0), k, 1)
			}
			for j := n - 1; j >= 0; j-- {
				w.reflect(x, qr, tau, j, m, k, 1)
			}
		}
		w.store(out, x) // under adjoint, the first n rows
	}, &f.operand, in, out)
}

// R sets r to the triangular factors.
func (f *QR) R(r backend.Array) {
	out, _ := f.solver.result(r)
	f.solver.run(f.count, 0, func(w *worker) {
		qr, _ := f.group(w)
		r := w.zeros(&out.layout)
		for i := range f.cols {
			w.copy(r.row(i, i), qr.row(i, i), f.cols-i, 1)
		}
		w.store(out, r)
	}, &f.operand, out)
}

// Tau sets tau, a batch of rows, to the reflectors' scales.
func (f *QR) Tau(tau backend.Array) {
	out, _ := f.solver.result(tau)
	f.solver.run(f.count, 0, func(w *worker) {
		_, scales := f.group(w)
		row := w.reserve(&out.layout)
		w.copy(row.row(0, 0), scales.row(0, 0), f.cols, 1)
		w.store(out, row)
	}, out)
}
