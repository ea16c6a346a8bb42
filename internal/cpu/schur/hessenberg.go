package schur

import (
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/dense"
	"github.com/backsolve/backsolve/internal/cpu/scalar"
)

// reduce brings T to upper Hessenberg form by Householder reflections.
func (w *Workspace[T]) reduce(f form[T], _ int) {
	for k := range f.n - 2 {
		m := f.n - k - 1
		v := w.spare[:m]
		for i := range v {
			v[i], *f.t.At(k+1+i, k) = *f.t.At(k+1+i, k), 0
		}
		beta, tau := dense.Reflector(m, dense.RowMajor(v, 0, 1))
		*f.t.At(k+1, k) = beta
		if tau == 0 {
			continue
		}
		sums := w.spare[m : 2*m]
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
