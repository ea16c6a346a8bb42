package tests

import (
	"testing"

	"github.com/backsolve/backsolve/cuda"
	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/ops/banded"
	"github.com/backsolve/backsolve/ops/iterative"
	"github.com/backsolve/backsolve/vjp"
)

func TestCUDAStructuredSolvesStayOnTheDevice(t *testing.T) {
	const n = 1000
	// Each solves with a matrix that has diag on its diagonal and −½ beside it.
	solvers := map[string]func(diag, b *ops.Expr) *ops.Expr{
		"tridiagonal": func(diag, b *ops.Expr) *ops.Expr {
			beside := ops.BroadcastTo(ops.Constant(ops.Float64, -0.5), n-1)
			return banded.TridiagonalSolve(beside, diag, beside, b)
		},
		"conjugate gradients": func(diag, b *ops.Expr) *ops.Expr {
			return iterative.ConjugateGradients(func(v *ops.Expr) *ops.Expr {
				padded := ops.Concat(0, ops.Literal([]float64{0}), v, ops.Literal([]float64{0}))
				return ops.Sub(ops.Mul(diag, v), ops.Scale(ops.Add(ops.Slice(padded, 0, 0, n), ops.Slice(padded, 0, 2, n+2)), 0.5))
			}, b, iterative.Config{Tolerance: 1e-13})
		},
	}
	r := newSource(f64, 1)
	in := valuesOf(f64, []array{r.Positive(n).Plus(filled(2, n)), r.Normal(n)})
	var want array
	for name, solve := range solvers {
		gradient := func(in []*ops.Expr) []*ops.Expr { return vjp.Grad(ops.Sum(solve(in[0], in[1])), in[0]) }
		if want.Data == nil {
			want = read(t, must(ops.Compile(name, gradient).Call(in...))[0])
		}
		gpu := openGPU(t, cuda.Config{})
		near(t, name, read(t, must(ops.CompileOn(gpu, name, gradient).Call(in...))[0]), want, 1e-11)
		// Two operands go up and one gradient comes down. One vector more would be 8000 bytes.
		if s := gpu.Stats(); s.Fallbacks != 0 || s.BytesUp > 2*8*n+500 || s.BytesDown > 8*n+500 {
			t.Errorf("%s: %+v", name, s)
		}
	}
}
