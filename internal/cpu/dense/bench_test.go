package dense

import (
	"fmt"
	"testing"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/host"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
	"github.com/backsolve/backsolve/internal/ref"
	"github.com/backsolve/backsolve/internal/shape"
)

// BenchmarkBlocked times each routine without lanes, with every result recycled.
func BenchmarkBlocked(b *testing.B) {
	benchmarkBlocked[float64](b, "single", 1, 1, 8, 1)
	benchmarkBlocked[float32](b, "mid", 512, 512, 48, 4)
	benchmarkBlocked[float64](b, "mid", 32, 32, 128, 16)
	benchmarkBlocked[float64](b, "large", 1, 1, 1024, 64)
	benchmarkBlocked[float32](b, "large", 1, 1, 2048, 256)
	benchmarkBlocked[float64](b, "square", 1, 1, 1024, 1024)
	benchmarkBlocked[float64](b, "vector", 1, 1, 2048, 1)
	benchmarkBlocked[complex128](b, "complex", 1, 1, 512, 64)
	benchmarkBlocked[complex64](b, "complex", 1, 1, 1024, 64)
	benchmarkBlocked[float64](b, "shared", 1, 4096, 64, 1)
}

func benchmarkBlocked[T backend.Number](b *testing.B, class string, matrices, sides, n, k int) {
	b.Run(fmt.Sprintf("%s,%v,n=%d,k=%d", class, backend.TypeOf[T](), n, k), func(b *testing.B) {
		e := newEngine[T](kernel.Sets()[0], kernel.Portable, CacheBlocking)
		a, definite, x := ref.Gaussian[T](matrices, n, n, 0), ref.Gaussian[T](matrices, n, n, float64(2*n)), ref.Gaussian[T](sides, n, k, 0)
		lu, _ := e.LU(a)
		qr, _ := e.QR(a)
		cube, solve := matrices*n*n*n, sides*n*n*k
		run := func(name string, flops int, call func() (backend.Array, error)) {
			b.Run(name, func(b *testing.B) {
				for b.Loop() {
					out, err := call()
					if err != nil {
						b.Fatal(err)
					}
					host.Free(out)
				}
				if a.Type.IsComplex() {
					flops *= 4
				}
				b.ReportMetric(float64(flops)*float64(b.N)/float64(b.Elapsed()), "GFLOP/s")
			})
		}
		run("LU", 2*cube/3, func() (backend.Array, error) { return e.LU(a) })
		run("Cholesky", cube/3, func() (backend.Array, error) { return e.Cholesky(definite, false, true) })
		run("CholeskyGrad", 2*cube/3, func() (backend.Array, error) { return e.CholeskyGrad(definite, a, false) })
		run("QR", 4*cube/3, func() (backend.Array, error) { return e.QR(a) })
		run("ApplyQ", 2*solve, func() (backend.Array, error) { return e.ApplyQ(qr, x, true) })
		for op, suffix := range []string{backend.Plain: "", backend.Transpose: "T"} {
			op := backend.Op(op)
			run("Solve"+suffix, 2*solve, func() (backend.Array, error) { return e.Solve(lu, x, op, true) })
			run("Triangular"+suffix, solve, func() (backend.Array, error) { return e.TriangularSolve(definite, x, backend.Lower, op, true) })
			run("Product"+suffix, 2*solve, func() (backend.Array, error) {
				return e.Product(backend.Product{A: op, Scale: 1, Shape: x.Shape}, a, x)
			})
		}
		outer := backend.Product{B: backend.Adjoint, Scale: -1, Shape: shape.Join(nil, matrices, n, n)}
		run("Outer", 2*solve, func() (backend.Array, error) { return e.Product(outer, x, x) })
		outer.Mask = backend.Lower
		run("Masked", solve, func() (backend.Array, error) { return e.Product(outer, x, x) })
	})
}
