package tests

import (
	"fmt"
	"math"
	"math/cmplx"
	"runtime"
	"testing"

	G "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	bs "github.com/backsolve/backsolve"
	"github.com/backsolve/backsolve/cuda"
	"github.com/backsolve/backsolve/internal/exact"
	"github.com/backsolve/backsolve/internal/ref"
	"github.com/backsolve/backsolve/ops"
)

type expr = *ops.Expr

var infinity = complex(math.Inf(1), 0)

func constant(like expr, value float64) expr { return ops.Constant(like.Type(), value) }

// wherePositive is f(x) for a positive x, and 0 elsewhere.
func wherePositive(f func(expr) expr) func(expr) expr {
	return func(x expr) expr { return ops.Where(ops.Less(constant(x, 0), x), f(x), constant(x, 0)) }
}

// weighted multiplies each row by 1, 2, 3 and so on, since a softmax's plain sum has no gradient.
func weighted(x expr) expr {
	return ops.Mul(x, ops.Shift(ops.Sum(ops.Tril(ops.BroadcastTo(constant(x, 1), x.Dim(-1), x.Dim(-1)), -1), -1), 1))
}

// The gradient is that of the sum of the output, and the curvature is the gradient of the gradient's sum.
var elementwiseCases = []struct {
	name                    string
	f                       func(x expr) expr
	x, out, grad, curvature array
}{
	{"the branch not taken", wherePositive(ops.Sqrt), vector(-1, 0, 4), vector(0, 0, 2), vector(0, 0, .25), vector(0, 0, -1./32)},
	{
		"a long branch not taken", wherePositive(func(x expr) expr { return ops.Div(ops.Mul(x, ops.Exp(ops.Log(x))), ops.Pow(x, constant(x, 1.5))) }),
		vector(-1, 0, -infinity, ref.NaN, 4), vector(0, 0, 0, 0, 2), vector(0, 0, 0, 0, .25), vector(0, 0, 0, 0, -1./32),
	},
	{"a stopped factor", func(x expr) expr { return ops.Mul(ops.StopGradient(x), x) }, vector(3), vector(9), vector(3), vector(0)},
	{"Abs at 0", ops.Abs, vector(-2, 0, infinity), vector(2, 0, infinity), vector(-1, 0, 1), vector(0, 0, 0)},
	{"Maximum at a tie", func(x expr) expr { return ops.Maximum(x, constant(x, 1)) }, vector(0, 1, infinity), vector(1, 1, infinity), vector(0, .5, 1), vector(0, 0, 0)},
	{"Minimum at a tie", func(x expr) expr { return ops.Minimum(constant(x, 1), x) }, vector(-infinity, 1, 2), vector(-infinity, 1, 1), vector(1, .5, 0), vector(0, 0, 0)},
	{"Max at ties", func(x expr) expr { return ops.Max(x, 1) }, matrix(3, 3, infinity, 1), vector(3, infinity), matrix(.5, .5, 1, 0), matrix(0, 0, 0, 0)},
	{"Min of a formula", func(x expr) expr { return ops.Min(ops.Mul(x, x)) }, vector(3, -2, 2), ref.Of(nil, 4), vector(0, -2, 2), vector(0, 1, 1)},
	{"Pow at exponent 0", func(x expr) expr { return ops.Pow(x, constant(x, 0)) }, vector(0, 1e-320, 1e-44), vector(1, 1, 1), vector(0, 0, 0), vector(0, 0, 0)},
	{"Pow at base 0", func(x expr) expr { return ops.Pow(x, constant(x, 2)) }, vector(0, -3), vector(0, 9), vector(0, -6), vector(2, 2)},
	{
		"rows at different levels", func(x expr) expr { return weighted(ops.Softmax(x, 1)) }, matrix(0, -1, -1000, -1001),
		matrix(high, 2*low, high, 2*low), matrix(-high*low, high*low, -high*low, high*low), array{},
	},
	{"a weight of nothing", func(x expr) expr { return weighted(ops.Softmax(x, 0)) }, vector(7, -infinity, 7), vector(.5, 0, 1.5), vector(-.5, 0, .5), vector(0, 0, 0)},
	{"LogSoftmax past underflow", func(x expr) expr { return ops.LogSoftmax(x, 0) }, vector(0, -2000), vector(0, -2000), vector(-1, 1), vector(0, 0)},
	{
		"LogSumExp at a high level, and of nothing", func(x expr) expr { return ops.LogSumExp(x, 1) }, matrix(0x1p70, 0x1p70, -infinity, -infinity),
		vector(0x1p70, -infinity), matrix(.5, .5, 0, 0), matrix(0, 0, 0, 0),
	},
	{
		"the same down columns", func(x expr) expr { return ops.LogSumExp(x, 0) }, matrix(0x1p70, -infinity, 0x1p70, -infinity),
		vector(0x1p70, -infinity), matrix(.5, 0, .5, 0), matrix(0, 0, 0, 0),
	},
	{"an infinite logit", func(x expr) expr { return ops.LogSumExp(x) }, vector(1, infinity), vector(infinity), vector(0, 1), vector(0, 0)},
	{"its softmax", func(x expr) expr { return weighted(ops.Softmax(x, 0)) }, vector(0, infinity, -infinity), vector(0, 2, 0), vector(0, 0, 0), vector(0, 0, 0)},
	{"distance 0", func(x expr) expr { return ops.Distances(x, x) }, matrix(1, 1, 4, 5), matrix(0, 5, 5, 0), matrix(-1.2, -1.6, 1.2, 1.6), matrix(0, 0, 0, 0)},
}

// These are the softmax of 0 and −1.
const high, low = 1 / (1 + 1/math.E), 1 / (1 + math.E)

// within compares each element in its own last places.
func within(t *testing.T, what string, dt tensor.Dtype, got, want array, ulps float64) {
	t.Helper()
	for i, w := range want.Data {
		g := got.Data[i]
		if same := g == w || cmplx.IsNaN(g) && cmplx.IsNaN(w); !same && exact.Ulps(typeOf(dt), g, w) > ulps {
			t.Errorf("%v: element %d of %s is %v, want %v", dt, i, what, g, w)
			return
		}
	}
}

func built(f func(expr) expr, x *G.Node) *G.Node {
	return must(ops.Build("Case", func(in []expr) expr { return f(in[0]) }, x))
}

func gradOfSum(y, x *G.Node) *G.Node { return must(bs.Grad(must(bs.Sum(y)), x))[0] }

func TestElementwiseCases(t *testing.T) { onEachCPU(t, runElementwiseCases) }

func runElementwiseCases(t *testing.T, tg target) {
	types := dtypes[:2]
	if tg.maxOrder > 0 { // The emulator takes a second to compile each kernel.
		types = dtypes[1:2]
	}
	if gpu, ok := tg.engine.(*cuda.Engine); ok {
		before := gpu.Stats().Fallbacks
		defer func() {
			if n := gpu.Stats().Fallbacks - before; n != 0 {
				t.Errorf("%d kernels fell back to the CPU", n)
			}
		}()
	}
	for _, c := range elementwiseCases {
		t.Run(c.name, func(t *testing.T) {
			for _, dt := range types {
				for _, r := range routes {
					g := newGraph(dt)
					x := g.input(c.x)
					out := built(c.f, x)
					within(t, r.name+"'s gradient", dt, r.run(t, g, must(bs.Sum(out)), G.Nodes{x}, tg.option(), out)[0], c.grad, 4)
					within(t, "the result", dt, read(t, out.Value()), c.out, 4)
				}
				g := newGraph(dt)
				x := g.input(c.x)
				out := built(c.f, x)
				curvature, slope := gradOfSum(gradOfSum(out, x), x), must(bs.Sum(must(bs.JVP(out, x, g.input(filled(1, c.x.Shape...))))))
				g.run(t, tg.option())
				within(t, "the curvature", dt, read(t, curvature.Value()), c.curvature, 4)
				if got, want := read(t, slope.Value()).Data[0], addUp(c.grad.Data); !(cmplx.Abs(got-want) < 8*epsilon(dt)) {
					t.Errorf("%v: the JVP adds up to %v, want %v", dt, got, want)
				}
			}
		})
	}
	t.Run("the ends of the range", func(t *testing.T) {
		g := newGraph(f64)
		out := G.Nodes{
			must(bs.Log(must(bs.Exp(g.input(vector(-740)))))), must(bs.CholeskyLogDet(g.input(ref.Square(1e-320)))),
			must(bs.Exp(graph{g.ExprGraph, c128}.input(vector(709.7)))), must(bs.Sqrt(graph{g.ExprGraph, c128}.input(vector(-16 - 5e-324i)))),
		}
		g.run(t, tg.option())
		for i, want := range []complex128{-739.9974206648909, -1473.6544817819479, 1.6549840276802644e308, -4i} {
			within(t, fmt.Sprint("result ", i), f64, read(t, out[i].Value()), vector(want), 2)
		}
	})
}

func TestLongSoftmaxRows(t *testing.T) {
	const n = 5001 // The CPU cuts such a row into pieces.
	x := newSource(f32, 1).Normal(5, n).Entries(func(i, j int, x complex128) complex128 {
		return [...]complex128{x + complex(float64(j/1000*8), 0), when(j < n-2, -infinity, x-500), -infinity, when(j == 3000, infinity, x), when(j == 3000, ref.NaN, x)}[i]
	}).Rounded(typeOf(f32))
	peaks, _ := along(x, foldWith(greater, -math.MaxFloat64), 1)
	logs := x.Minus(peaks)
	logTotals, _ := along(logs, logSumExp, 1)
	logs = logs.Minus(logTotals)
	onEachCPU(t, func(t *testing.T, tg target) {
		for _, dt := range dtypes[:2] {
			g := newGraph(dt)
			in := g.input(x)
			out := G.Nodes{must(bs.Softmax(in, 1)), must(bs.LogSoftmax(in, 1)), must(bs.LogSumExp(in, 1))}
			slopes := gradOfSum(out[2], in)
			g.run(t, tg.option())
			got, sums := values(t, out), peaks.Plus(logTotals).Data
			within(t, "Softmax", dt, got[0], vector(logs.Data[:2*n]...).Apply(cmplx.Exp), 64) // x − peak is rounded, and up to 48.
			within(t, "the gradient of LogSumExp", dt, read(t, slopes.Value()), vector(logs.Data[:2*n]...).Apply(cmplx.Exp), 64)
			within(t, "LogSoftmax", dt, got[1], vector(logs.Data[:2*n]...), 4)
			within(t, "LogSumExp", dt, got[2], vector(sums[0], sums[1], -infinity, infinity, ref.NaN), 4)
			within(t, "the Softmax of a row with NaN", dt, vector(got[0].Row(4)...), filled(ref.NaN, n), 0)
		}
	})
}

// TestDistancesNeedLittleScratch needs 6 MB for transposes and gradients. A partial sum for
// every 64 features would add 5 MB, and the differences 330 MB.
func TestDistancesNeedLittleScratch(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1)) // Each thread has scratch of its own.
	const n, features = 200, 2048
	g := newGraph(f32)
	x := g.input(newSource(f32, 1).Normal(n, features))
	gradOfSum(must(bs.Distances(x, x)), x)
	vm := G.NewTapeMachine(g.ExprGraph)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	must(0, vm.RunAll())
	runtime.ReadMemStats(&after)
	if bytes := after.TotalAlloc - before.TotalAlloc; bytes > 9e6 {
		t.Errorf("the run allocated %d bytes", bytes)
	}
}
