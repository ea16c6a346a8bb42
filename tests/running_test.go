package tests

import (
	"fmt"
	"math"
	"runtime"
	"slices"
	"testing"

	"gorgonia.org/tensor"

	"github.com/backsolve/backsolve/internal/exact"
	"github.com/backsolve/backsolve/internal/ref"
	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/vjp"
)

// withGradient returns f(x) and the gradient of the sum of its first count elements.
func withGradient(t *testing.T, tg target, dt tensor.Dtype, f func(x expr, axis int) expr, x array, count int) (y, grad array) {
	t.Helper()
	got := must(ops.CompileOn(tg.engine, "F", func(in []expr) []expr {
		y := f(in[0], 0)
		return []expr{y, vjp.Grad(ops.Sum(ops.Slice(y, 0, 0, count)), in[0])[0]}
	}).Call(denseOf(x, dt)))
	return read(t, got[0]), read(t, got[1])
}

// withinUlps holds each element to its own size.
func withinUlps(t *testing.T, what string, dt tensor.Dtype, got, want array, ulps float64) {
	t.Helper()
	for i, x := range want.Data {
		if !vector(x).Identical(vector(got.Data[i])) && !(exact.Ulps(typeOf(dt), got.Data[i], x) <= ulps) {
			t.Errorf("%s in %v: element %d is %v, want %v", what, dt, i, real(got.Data[i]), real(x))
			return
		}
	}
}

func TestLogCumSumExpAtItsLimits(t *testing.T) { onEachCPU(t, runLogCumSumExpLimits) }

func runLogCumSumExpLimits(t *testing.T, tg target) {
	inf, nan, tiny := complex(math.Inf(1), 0), complex(math.NaN(), 0), complex(math.Exp(-50), 0)
	for _, dt := range []tensor.Dtype{f32, f64} {
		_, greatest := exact.Range(typeOf(dt))
		huge := complex(greatest, 0)
		for _, c := range []struct {
			x, y, grad array
			used       int
		}{
			{vector(-inf, -1000, 1000), vector(-inf, -1000, 1000), vector(0, 1, 1), 3},
			{vector(-inf, -inf, 0), vector(-inf, -inf, 0), vector(0, 0, 1), 3},
			{vector(0, -inf, 0), vector(0, 0, math.Ln2), vector(2.5, 0, 0.5), 3},
			{vector(1, inf, inf), vector(1, inf, inf), vector(1, 0, 0), 3},
			{vector(-huge, -huge, huge), vector(-huge, -huge, huge), vector(1.5, 0.5, 1), 3},
			{vector(-50, 0, -50), vector(-50, tiny, 2*tiny), vector(1, 2, tiny), 3},
			{vector(2, nan, 3), vector(2, nan, nan), vector(1, 0, 0), 1},
		} {
			y, grad := withGradient(t, tg, dt, ops.LogCumSumExp, c.x, c.used)
			withinUlps(t, fmt.Sprint("the value at ", c.x.Data), dt, y, c.y, sweepUlps)
			withinUlps(t, fmt.Sprint("the gradient at ", c.x.Data), dt, grad, c.grad, sweepUlps)
		}
	}
}

// The ramp raises the running maximum at every step, by less than float32 can tell from a factor of 1.
func TestLongRunningSumsKeepTheirDigits(t *testing.T) {
	const n = 200_000
	ramp := ref.Tabulate(dims(n), func(i []int) complex128 { return complex(0.1+float64(i[0])*2e-8, 0) }).Rounded(typeOf(f32))
	sums, logs, logGrad, counts := ref.Zeros(n), ref.Zeros(n), ref.Zeros(n), ref.Zeros(n)
	var sum, exps, weights float64
	for i, x := range ramp.Data {
		sum, exps = sum+real(x), exps+math.Exp(real(x))
		sums.Data[i], logs.Data[i], counts.Data[i] = complex(sum, 0), complex(math.Log(exps), 0), complex(float64(n-i), 0)
	}
	for i, x := range slices.Backward(ramp.Data) {
		weights += math.Exp(-real(logs.Data[i]))
		logGrad.Data[i] = complex(weights*math.Exp(real(x)), 0)
	}
	y, grad := withGradient(t, cpuTargets()[0], f32, ops.CumSum, ramp, n)
	withinUlps(t, "CumSum", f32, y, sums, 1)
	withinUlps(t, "its gradient", f32, grad, counts, 0)
	y, grad = withGradient(t, cpuTargets()[0], f32, ops.LogCumSumExp, ramp, n)
	withinUlps(t, "LogCumSumExp", f32, y, logs, sweepUlps)
	withinUlps(t, "its gradient", f32, grad, logGrad, sweepUlps)
}

func TestSumsRepeatOnAnyNumberOfThreads(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	r := newSource(f64, 1)
	x := r.Normal(1500, 200)
	labels := positions(len(x.Data), func(int) int { return r.IntN(1000) })
	f := ops.Compile("F", func(in []expr) []expr {
		x := in[0]
		return []expr{
			ops.CumSum(x, 0), ops.CumSum(x, 1), ops.CumSum(x.As(x.Size()), 0), ops.LogCumSumExp(x, 0),
			ops.SegmentSum(x, 0, ops.Literal(labels, 1500, 200), 1000), ops.SegmentSum(x, 0, ops.Literal(labels[:1500]), 1000),
		}
	})
	runtime.GOMAXPROCS(1)
	want := must(f.Call(denseOf(x, f64)))
	for _, threads := range []int{2, 7} {
		runtime.GOMAXPROCS(threads)
		for i, got := range must(f.Call(denseOf(x, f64))) {
			if !slices.Equal(got.Raw, want[i].Raw) {
				t.Errorf("result %d differs on %d threads", i, threads)
			}
		}
	}
}

// These shapes reach each way to walk the lines, and the joins between stretches and between tiles.
func TestRunningSumsOfLongAndWideArrays(t *testing.T) {
	for _, s := range [][]int{{1101, 1}, {401, 3}, {37, 131}} {
		x, n := newSource(f64, 1).Normal(s...), s[0]
		// The product with a triangle of ones is the running sum.
		byProduct := func(x expr, _ int) expr {
			return ops.MatMul(ops.Tril(ops.BroadcastTo(ops.Constant(ops.Float64, 1), n, n), 0), x)
		}
		for name, f := range map[string][2]func(expr, int) expr{
			"CumSum":       {ops.CumSum, byProduct},
			"LogCumSumExp": {ops.LogCumSumExp, func(x expr, _ int) expr { return ops.Log(byProduct(ops.Exp(x), 0)) }},
		} {
			y, grad := withGradient(t, cpuTargets()[0], f64, f[0], x, n)
			want, wantGrad := withGradient(t, cpuTargets()[0], f64, f[1], x, n)
			near(t, fmt.Sprint(name, s), y, want, 1e-13)
			near(t, fmt.Sprint("the gradient of ", name, s), grad, wantGrad, 1e-13)
		}
	}
}
