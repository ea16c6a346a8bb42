package tests

import (
	"errors"
	"math"
	"testing"

	"gorgonia.org/tensor"

	bs "github.com/backsolve/backsolve"
	"github.com/backsolve/backsolve/cuda"
	"github.com/backsolve/backsolve/internal/ref"
	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/ops/qr"
	"github.com/backsolve/backsolve/ops/solve"
	"github.com/backsolve/backsolve/vjp"
)

// solveAndGradients returns X, and the gradients of its sum.
func solveAndGradients(by func(a, b *ops.Expr, options ...ops.Option) *ops.Expr, options ...ops.Option) func([]*ops.Expr) []*ops.Expr {
	return func(in []*ops.Expr) []*ops.Expr {
		x := by(in[0], in[1], options...)
		return append(vjp.Grad(ops.Sum(ops.Real(x)), in...), x)
	}
}

// grows returns a system for which partial pivoting loses every digit, with the results of solveAndGradients by QR.
func grows(t *testing.T, dt tensor.Dtype, n int) (in, want []array) {
	t.Helper()
	r := newSource(dt, 1)
	in = []array{ref.Wilkinson(n), r.Normal(n, 1)}
	for _, v := range must(ops.Compile("QR", solveAndGradients(qr.Lstsq)).Call(valuesOf(dt, in)...)) {
		want = append(want, read(t, v))
	}
	return in, want
}

// Order 20 takes the path of tiny arrays.
func TestPivotGrowth(t *testing.T) {
	for _, dt := range dtypes {
		for _, n := range []int{20, 26, 60} {
			in, want := grows(t, dt, n)
			tolerance := float64(n) * 4 * epsilon(dt)
			for i, v := range must(ops.Compile("Solve", solveAndGradients(solve.Solve)).Call(valuesOf(dt, in)...)) {
				near(t, "Solve", read(t, v), want[i], tolerance*want[i].Largest())
			}
			// Powers of two would hide the growth from Inv.
			a := in[0].Entries(func(i, _ int, x complex128) complex128 { return x * complex(1-float64(i)/700, 0) }).Rounded(typeOf(dt))
			inverse := must(ops.Compile("Inv", func(in []*ops.Expr) []*ops.Expr { return []*ops.Expr{solve.Inv(in[0])} }).Call(valueOf(a, dt)))
			near(t, "Inv", a.Times(read(t, inverse[0])), ref.Identity(n), tolerance)
		}
	}
}

// One compiled function meets all of these in turn, so no finding may outlast its run.
func TestSingularButForRounding(t *testing.T) {
	checked, unchecked := ops.Compile("checked", solveAndGradients(solve.Solve)), ops.Compile("unchecked", solveAndGradients(solve.Solve, ops.NoCheck))
	singular, b := ref.Square(.1, .2, .3, .4, .5, .6, .7, .8, .9), vector(1, 0, 0)
	for _, dt := range dtypes {
		for _, a := range []array{singular, ref.Square(1, 2, 3, 4, 5, 6, 7, 8, 9)} {
			_, err := checked.Call(valuesOf(dt, []array{a, b})...)
			if _, ok := errors.AsType[*bs.SingularError](err); !ok {
				t.Errorf("%v, %v: got %v", dt, a.Data, err)
			}
			near(t, "afterwards", read(t, must(checked.Call(valuesOf(dt, []array{ref.Identity(3), b})...))[2]), b, 0)
		}
	}
	// Inverse iteration finds the null vector.
	x := read(t, must(unchecked.Call(valuesOf(f64, []array{singular, b})...))[2])
	near(t, "NoCheck", x.Turned(1/x.Data[0]), vector(1, -2, 1), 1e-12)
}

func TestIllConditionedAndScaledSystemsAreSolved(t *testing.T) {
	f := ops.Compile("Solve", func(in []*ops.Expr) []*ops.Expr { return []*ops.Expr{solve.Solve(in[0], in[1])} })
	solved := func(a, b array) array { return read(t, must(f.Call(valuesOf(f64, []array{a, b})...))[0]) }
	hilbert, ones := ref.Hilbert(10), filled(1, 10, 1)
	near(t, "Hilbert", solved(hilbert, hilbert.Times(ones)), ones, 1e-2)
	for _, e := range []int{100, -100, 200} {
		s := complex(math.Pow10(e), 0)
		near(t, "rows", solved(matrix(s, 2*s, 3/s, 4/s), vector(3*s, 7/s)), vector(1, 1), 1e-14)
		x := solved(matrix(s, 2/s, 3*s, 4/s), vector(3, 7))
		near(t, "columns", vector(x.Data[0]*s, x.Data[1]/s), vector(1, 1), 1e-14)
	}
	near(t, "a misleading row", solved(matrix(1, 1e20, 1, 1), vector(1e20, 2)), vector(1, 1), 1e-15)
}

func TestCUDALeavesPivotGrowthToTheCPU(t *testing.T) {
	const n = 30
	gpu := openGPU(t, cuda.Config{})
	f := ops.CompileOn(gpu, "Solve", solveAndGradients(solve.Solve))
	call := func(a, b array) (results []array, waits, fallbacks int, err error) {
		before := gpu.Stats()
		out, err := f.Call(valuesOf(f64, []array{a, b})...)
		for _, v := range out {
			results = append(results, read(t, v))
		}
		return results, int(gpu.Stats().Waits - before.Waits), int(gpu.Stats().Fallbacks - before.Fallbacks), err
	}
	in, want := grows(t, f64, n)
	ordinary := newSource(f64, 2).Normal(n, n)
	must(f.Call(valuesOf(f64, []array{ordinary, in[1]})...)) // loads the kernels
	if _, waits, fallbacks, err := call(ordinary, in[1]); waits != 1 || fallbacks != 0 || err != nil {
		t.Errorf("an ordinary matrix: %d waits, %d fallbacks, error %v", waits, fallbacks, err)
	}
	for range 2 {
		got, _, fallbacks, err := call(in[0], in[1])
		if fallbacks == 0 || err != nil {
			t.Fatalf("%d fallbacks, error %v", fallbacks, err)
		}
		for i := range want {
			near(t, "growth", got[i], want[i], 1e-13*want[i].Largest())
		}
	}
	_, _, _, err := call(newSource(f64, 3).Deficient(n), in[1])
	if _, ok := errors.AsType[*bs.SingularError](err); !ok {
		t.Errorf("a singular matrix: got %v", err)
	}
}
