package lanes

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
	"github.com/backsolve/backsolve/internal/cpu/pool"
	"github.com/backsolve/backsolve/internal/ref"
	"github.com/backsolve/backsolve/internal/shape"
)

// noise returns a batch of random matrices with shift added to their diagonals.
func noise(t backend.Type, count, rows, cols int, shift float64) backend.Array {
	s := []int{count, rows, cols}
	a := backend.Array{Type: t, Shape: s, Host: pool.Get[byte](shape.Size(s) * t.Size())}
	parts := t.Size() / t.Real().Size()
	for p := range a.Size() * parts {
		x := rand.NormFloat64()
		if e := p / parts; e/cols%rows == e%cols {
			x += shift
		}
		if t.Real() == backend.Float32 {
			backend.Slice[float32](a)[p] = float32(x)
		} else {
			backend.Slice[float64](a)[p] = x
		}
	}
	return a
}

// BenchmarkSolver times each method on 8 MB of matrices.
func BenchmarkSolver(b *testing.B) {
	for _, t := range ref.Types {
		e := New(kernel.Sets()[0], t)
		if e == nil {
			b.Skip("no vector kernels here")
		}
		for _, n := range []int{2, 3, 4, 8, 16, 32} {
			b.Run(fmt.Sprint(t, "/", n), func(b *testing.B) {
				for _, m := range methods(e, n) {
					b.Run(m.name, func(b *testing.B) {
						for b.Loop() {
							m.run()
						}
					})
				}
			})
		}
	}
}

type method struct {
	name string
	run  func()
}

func methods(e *Solver, n int) []method {
	count := 8 << 20 / (n * n * e.typ.Size())
	a, dominant, out := noise(e.typ, count, n, n, 0), noise(e.typ, count, n, n, float64(9*n)), noise(e.typ, count, n, n, 0)
	v, x := noise(e.typ, count, n, 1, 0), noise(e.typ, count, n, 1, 0)
	v3, x3 := noise(e.typ, count, n, 3, 0), noise(e.typ, count, n, 3, 0)
	lu, qr := e.LU(a), e.QR(a)
	outer := backend.Product{B: backend.Adjoint, Scale: -1, Mask: backend.Lower}
	values, vh, ignore := noise(e.typ.Real(), count, n, 1, 0), noise(e.typ, count, n, n, 0), func(int, backend.Fault) {}
	values.Shape = values.Shape[:2]
	return []method{
		{"LU", func() { e.LU(a).Release() }},
		{"Solve", func() { _ = lu.Solve(x, v, backend.Plain, false) }},
		{"SolveThree", func() { _ = lu.Solve(x3, v3, backend.Plain, false) }},
		{"SolveAdjoint", func() { _ = lu.Solve(x, v, backend.Adjoint, false) }},
		{"SolveSquare", func() { _ = lu.Solve(out, a, backend.Plain, false) }},
		{"Triangular", func() { _ = e.TriangularSolve(x, dominant, v, backend.Lower, backend.Plain, false) }},
		{"Cholesky", func() { _ = e.Cholesky(out, dominant, false, false) }},
		{"CholeskyGrad", func() { e.CholeskyGrad(out, dominant, a, false) }},
		{"Outer", func() { e.Product(out, outer, v, x) }},
		{"OuterTwice", func() { e.Product(out, outer, v, x, x, v) }},
		{"Product", func() { e.Product(out, backend.Product{Scale: 1}, a, dominant) }},
		{"QR", func() { e.QR(a).Release() }},
		{"ApplyQ", func() { qr.ApplyQ(x, v, true) }},
		{"Eigh", func() { e.Eigh([]backend.Array{values, out}, a, false, ignore) }},
		{"SVD", func() { e.SVD([]backend.Array{values, out, vh}, a, ignore) }},
	}
}
