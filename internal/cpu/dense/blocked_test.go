package dense

import (
	"cmp"
	"testing"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/scalar"
	"github.com/backsolve/backsolve/internal/ref"
)

// padded returns a copy of a whose rows are padded with zeros, and a function that reads it back.
func padded[T backend.Number](r rig, e *Blocked[T], a ref.Array) (Mat[T], func() ref.Array) {
	m, n := a.Rows(), a.Cols()
	x, buffer := e.Scratch(m, n)
	clear(buffer)
	e.Copy(m, n, x, RowMajor(backend.Slice[T](r.Host(a)), 0, n))
	return x, func() ref.Array {
		return ref.Matrix(m, n, func(i, j int) complex128 { return complex(scalar.Real(*x.At(i, j)), scalar.Imag(*x.At(i, j))) })
	}
}

func TestFactorsInPlace(t *testing.T) {
	eachRig(t, tinyBlocking, func(r rig) { r.typed.(interface{ checkInPlace(rig) }).checkInPlace(r) })
}

func (e *engine[T]) checkInPlace(r rig) {
	for _, n := range []int{1, 5, 12, 13, 37} {
		for _, workers := range []int{1, 3} {
			a := r.Definite(n)
			x, read := padded(r, &e.Blocked, a)
			bad := e.CholeskyInPlace(n, x, workers)
			u := read().Part(backend.Upper, 0)
			r.Near(u.Adjoint().Times(u), a, a.Norm(), "Cholesky", n)

			for _, m := range []int{n, n + 20} {
				a, pivots := r.Normal(m, n), make([]int, n)
				x, read := padded(r, &e.Blocked, a)
				bad = max(bad, e.LUInPlace(m, n, x, pivots, workers))
				f := read()
				l := f.Entries(func(i, j int, v complex128) complex128 { return [...]complex128{0, 1, v}[1+cmp.Compare(i, j)] })
				u := ref.Matrix(n, n, func(i, j int) complex128 { return f.At(i, j) }).Part(backend.Upper, 0)
				x, read = padded(r, &e.Blocked, a)
				e.Permute(0, n-1, pivots, n, x, workers)
				r.Near(l.Times(u), read(), l.Norm()*u.Norm(), "LU", m, n)
			}
			if bad != NoPivot {
				r.Errorf("order %d: bad pivot %d", n, bad)
			}
		}
	}
}
