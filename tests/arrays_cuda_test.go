package tests

import (
	"testing"

	"github.com/backsolve/backsolve/cuda"
	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/vjp"
)

func TestCUDALeavesOnlyOrderingToTheCPU(t *testing.T) {
	at, x := ops.Literal([]int{2, 0, 2}), valueOf(vector(0.5, 3, 1.25), f64)
	for name, c := range map[string]struct {
		f         func(x expr) expr
		fallbacks int64
	}{
		"indices":      {func(x expr) expr { return ops.Flip(ops.SegmentSum(ops.TakeAlong(x, 0, at), 0, at, 3), 0) }, 0},
		"running sums": {func(x expr) expr { return ops.CumSum(ops.LogCumSumExp(x, 0), 0) }, 0},
		"special functions": {func(x expr) expr {
			return ops.Atan2(ops.Erf(ops.Lgamma(x)), ops.Erfc(ops.LogNormalCDF(ops.Digamma(x))))
		}, 0},
		"a sort": {func(x expr) expr { return ops.TakeAlong(x, 0, ops.ArgSort(x, 0)) }, 1},
	} {
		slope := func(in []expr) []expr { return vjp.Grad(ops.Sum(ops.Abs2(c.f(in[0]))), in[0]) }
		gpu := openGPU(t, cuda.Config{})
		near(t, name, read(t, must(ops.CompileOn(gpu, name, slope).Call(x))[0]), read(t, must(ops.Compile(name, slope).Call(x))[0]), 1e-13)
		if got := gpu.Stats().Fallbacks; got != c.fallbacks {
			t.Errorf("%s: %d fallbacks, want %d", name, got, c.fallbacks)
		}
	}
}
