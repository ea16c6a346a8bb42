package tests

import (
	"slices"
	"testing"

	"github.com/backsolve/backsolve/cuda"
	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/ops/sparse"
	"github.com/backsolve/backsolve/vjp"
)

func TestCUDASparseProductsStayAndFactorizationsAreCounted(t *testing.T) {
	const n = 12
	r, p := newSource(f64, 1), meshPattern([]int{4 * n})
	in := valuesOf(f64, []array{r.Uniform(4 * n).Scaled(0.1), r.Normal(n)})
	for name, c := range map[string]struct {
		use       func(a sparse.Matrix, x expr) expr
		fallbacks int64 // for a factorization, a solve and its adjoint
	}{
		"products": {func(a sparse.Matrix, x expr) expr {
			return sparse.MatMul(sparse.Product(sparse.Transpose(a), sparse.Product(sparse.Diagonal(x), a)), x)
		}, 0},
		"LU":       {func(a sparse.Matrix, x expr) expr { return sparse.Solve(a, x) }, 3},
		"Cholesky": {func(a sparse.Matrix, x expr) expr { return sparse.Cholesky(a).Solve(x) }, 3},
	} {
		gradients := func(in []expr) []expr {
			a := sparse.Add(sparse.New(p, in[0]), sparse.Diagonal(ops.Literal(slices.Repeat([]float64{3}, n))))
			return vjp.Grad(ops.Sum(ops.Abs2(c.use(a, in[1]))), in...)
		}
		gpu, want := openGPU(t, cuda.Config{}), must(ops.Compile(name, gradients).Call(in...))
		for i, got := range must(ops.CompileOn(gpu, name, gradients).Call(in...)) {
			near(t, name, read(t, got), read(t, want[i]), 1e-12)
		}
		if got := gpu.Stats().Fallbacks; got != c.fallbacks {
			t.Errorf("%s: %d fallbacks, want %d", name, got, c.fallbacks)
		}
	}
}
