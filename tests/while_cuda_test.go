package tests

import (
	"testing"

	"github.com/backsolve/backsolve/cuda"
	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/ops/iterative"
	"github.com/backsolve/backsolve/ops/loop"
)

func TestCUDALoopsWaitNoMoreThanTheyMust(t *testing.T) {
	left := func(c []expr) expr { return ops.Max(c[0]) }
	countDown := func(c []expr) []expr { return []expr{ops.Maximum(ops.Shift(c[0], -1), constant(c[0], 0))} }
	for name, c := range map[string]struct {
		f     func(in []expr) []expr
		want  array
		waits int64 // One of them is for the result.
	}{
		"While":  {func(in []expr) []expr { return loop.While(left, countDown, in, 20) }, vector(0, 0), 22},
		"Settle": {func(in []expr) []expr { return loop.Settle(left, countDown, in, 20) }, vector(0, 0), 4},
		"conjugate gradients": {func(in []expr) []expr {
			return []expr{iterative.ConjugateGradients(func(v expr) expr { return ops.Mul(in[0], v) }, in[0], iterative.Config{})}
		}, vector(1, 1), 5},
		"Mean and Distances": {func(in []expr) []expr {
			x := ops.Scale(in[0], 0x1p1019).As(2, 1)
			return []expr{ops.Scale(ops.Mean(ops.Distances(x, ops.BroadcastTo(constant(x, 0), 4, 1)), -1), 0x1p-1019)}
		}, vector(20, 3), 1},
	} {
		gpu, x := openGPU(t, cuda.Config{}), valueOf(vector(20, 3), f64)
		f := ops.CompileOn(gpu, name, c.f)
		must(f.Call(x))
		before := gpu.Stats()
		near(t, name, read(t, must(f.Call(x))[0]), c.want, 1e-14)
		if s := gpu.Stats(); s.Fallbacks != 0 || s.Waits-before.Waits > c.waits {
			t.Errorf("%s: %d waits and %d fallbacks", name, s.Waits-before.Waits, s.Fallbacks)
		}
	}
}
