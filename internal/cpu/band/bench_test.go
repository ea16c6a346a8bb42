package band

import (
	"fmt"
	"testing"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/host"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
	"github.com/backsolve/backsolve/internal/ref"
)

// BenchmarkBand times the kernels for banded matrices, with every result recycled.
func BenchmarkBand(b *testing.B) {
	benchmarkBand[float64](b, 4096, 128, 1)
	benchmarkBand[float32](b, 65536, 16, 1)
	benchmarkBand[float64](b, 1, 1e6, 1)
	benchmarkBand[float64](b, 4096, 128, 2)
	benchmarkBand[float64](b, 1, 1e6, 2)
}

func benchmarkBand[T backend.Number](b *testing.B, count, n, side int) {
	b.Run(fmt.Sprintf("%v,%d×%d,side=%d", backend.TypeOf[T](), count, n, side), func(b *testing.B) {
		c := New(kernel.Sets()[0])
		strips := []backend.Strip{{Order: n, Rows: n, Below: side, Width: 2*side + 1}}
		if side == 1 {
			strips = backend.Diagonals(n)
		}
		var arrays []backend.Array
		for i, s := range strips {
			a := ref.Gaussian[T](count+i, s.Rows, s.Width, 0)
			arrays = append(arrays, backend.FromSlice(backend.Slice[T](a)[i*s.Rows*s.Width:], []int{count, s.Rows, s.Width}))
		}
		x, definite := ref.Gaussian[T](count, n, 1, 0), ref.Gaussian[T](count, n, side+1, 0)
		for i := range count * n {
			backend.Slice[T](definite)[i*(side+1)+side] = 100
		}
		lu, _ := c.BandLU(strips, arrays)
		ldl, _ := c.BandLDL(definite, nil)
		run := func(name string, call func() (backend.Array, error)) {
			b.Run(name, func(b *testing.B) {
				for b.Loop() {
					out, err := call()
					if err != nil {
						b.Fatal(err)
					}
					host.Free(out)
				}
			})
		}
		run("LU", func() (backend.Array, error) { return c.BandLU(strips, arrays) })
		run("Solve", func() (backend.Array, error) { return c.BandSolve(lu, x, backend.Plain, false) })
		run("SolveT", func() (backend.Array, error) { return c.BandSolve(lu, x, backend.Transpose, false) })
		run("Outer", func() (backend.Array, error) { return c.StripOuter(strips[0], []int{count}, x, x) })
		run("LDL", func() (backend.Array, error) { return c.BandLDL(definite, nil) })
		run("LogDetGrad", func() (backend.Array, error) { return c.BandLogDetGrad(ldl) })
	})
}
